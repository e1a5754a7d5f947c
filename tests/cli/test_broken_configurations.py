"""A configuration that a run needs, and that its reader would refuse, is named with its place and cause."""

from pathlib import Path

import pytest

import rflint

SCRIPT = """\
import configparser, json, tomllib, yaml
from torch import nn

def ini(path):
    parser = configparser.ConfigParser()
    parser.read(path)
    return parser

net = nn.Conv1d(1, 1, 2, stride=int({}["net"]["stride"]))
"""
MARK = b"\xef\xbb\xbf"


def findings(folder: Path, name: str, content: bytes, reading: str) -> list[tuple[str, str, int, str]]:
    (folder / "pyproject.toml").touch()
    (folder / name).write_bytes(content)
    (folder / "train.py").write_text(SCRIPT.format(reading))
    found = rflint.check(str(folder), cache=False).findings
    return [(each.code, Path(each.place.path).name, each.place.line, each.message) for each in found]


@pytest.mark.parametrize(
    ("name", "content", "reading", "line", "cause"),
    [
        ("a.json", b'{"net":\n {"stride": 3,}}', 'json.load(open("a.json"))', 2, "invalid JSON"),
        ("a.json", MARK + b"{}", 'json.load(open("a.json"))', 1, "byte order mark"),
        ("a.toml", b"[net]\nstride = = 3\n", 'tomllib.load(open("a.toml", "rb"))', 2, "invalid TOML"),
        ("a.yaml", b"net:\n  stride: *none\n", 'yaml.safe_load(open("a.yaml"))', 2, "undefined alias"),
        ("a.ini", b"[net]\nstride = 3\nstride = 2\n", 'ini("a.ini")', 3, "already exists"),
    ],
)
def test_a_broken_file_is_named(
    tmp_path: Path, name: str, content: bytes, reading: str, line: int, cause: str
) -> None:
    ((*place, message),) = findings(tmp_path, name, content, reading)
    assert place == ["RF001", name, line]
    assert cause in message


@pytest.mark.parametrize(
    ("name", "content", "reading"),
    [
        ("a.yaml", MARK + b"net:\r\n  stride: 3\r\n", 'yaml.safe_load(open("a.yaml"))'),
        ("a.json", MARK + b'{"net": {"stride": 3}}', 'json.load(open("a.json", encoding="utf-8-sig"))'),
        ("a.ini", b"[net]\r\nstride = 3\r\n", 'ini("a.ini")'),
    ],
)
def test_marks_and_line_ends_that_the_reader_takes(
    tmp_path: Path, name: str, content: bytes, reading: str
) -> None:
    assert [code for code, *_ in findings(tmp_path, name, content, reading)] == ["RF101"]
