"""`rflint server`, through the protocol."""

from __future__ import annotations

import json
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest

from tests.editor.client import Client, Json
from tests.editor.pictured import RESNET50
from tests.editor.support import GRIDDED, RFLINT, ROOT, STALE, run, write

Start = Callable[..., Client]

PROJECT = {
    "config.py": "DILATIONS = [1, 2, 4]\n",
    "model.py": """\
from torch import nn
from config import DILATIONS

# rflint: input=(1, 1, None) min-rf=15
net = nn.Sequential(*[nn.Conv1d(1, 1, 3, dilation=d) for d in DILATIONS])
""",
}
TOO_SHALLOW = "DILATIONS = [1, 2]\n"

BLOCKS = {
    "blocks.py": """\
from torch import nn

def stage(stride):
    return nn.Sequential(nn.Conv1d(1, 1, 3, padding=1), nn.Conv1d(1, 1, 2, stride=stride))
""",
    "model.py": """\
from torch import nn
from blocks import stage

# rflint: input=(1, 1, 64) rate=100Hz
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.stage = stage(2)
        self.tail = nn.Sequential(*[nn.Conv1d(1, 1, 3, padding=1) for _ in range(3)])

    def forward(self, x):
        x = self.stage(x)
        return self.tail(x)
""",
}


@pytest.fixture
def start(tmp_path: Path) -> Iterator[Start]:
    clients = []

    def started(files: dict[str, str], **capabilities: Json) -> Client:
        write(tmp_path, {"pyproject.toml": ""} | files)
        clients.append(Client(tmp_path, capabilities))
        return clients[-1]

    yield started
    assert [client.stop() for client in clients] == [0]


def edited(text: str, action: Json) -> str:
    """For a client that counts code points."""
    [[edit]] = action["edit"]["changes"].values()
    lines, start, end = text.split("\n"), edit["range"]["start"], edit["range"]["end"]
    line = lines[start["line"]]
    lines[start["line"]] = line[: start["character"]] + edit["newText"] + line[end["character"] :]
    return "\n".join(lines)


def test_an_unsaved_buffer_is_checked_as_it_changes_and_cleared_on_close(start: Start) -> None:
    client = start({})
    client.open("new.py", STALE)
    client.expect("new.py", "RF304")
    client.change("new.py", GRIDDED)
    client.expect("new.py", "RF201")
    client.close("new.py")
    client.expect("new.py")


@pytest.mark.parametrize(("encoding", "column"), [("utf-32", 12), ("utf-16", 13), ("utf-8", 15)])
def test_positions_are_in_the_clients_encoding(start: Start, encoding: str, column: int) -> None:
    client = start({}, general={"positionEncodings": [encoding]})
    client.open("net.py", ("\ufeff# a form feed \f is no line break\n" + STALE).replace("\n", "\r\n"))
    [diagnostic] = client.expect("net.py", "RF304")
    assert diagnostic["range"]["start"] == {"line": 7, "character": column}
    assert "Linear" in (client.hover("net.py", 8, column + 1) or "")
    assert "Linear" not in (client.hover("net.py", 8, column) or "")


def test_settings_apply_as_on_the_command_line(start: Start, tmp_path: Path) -> None:
    settings = '[tool.rflint]\nextend-select = ["RF004"]\nignore = ["RF304"]\n'
    text = GRIDDED + STALE.replace("net =", "other =") + "x = 1  # rflint: ignore[RF101]\n"
    client = start({"pyproject.toml": settings, "net.py": text})
    client.open("net.py")
    diagnostics = client.expect("net.py", "RF201", "RF004")  # an unused ignore comes with the help
    findings = json.loads(run(tmp_path, RFLINT, "check", "--output-format", "json").stdout)
    for finding, diagnostic in zip(findings, diagnostics, strict=True):
        assert diagnostic["range"]["start"] == {
            "line": finding["line"] - 1,
            "character": finding["column"] - 1,
        }
        assert diagnostic["message"].startswith(finding["message"])
        assert finding["help"] in diagnostic["message"]


def test_every_fixture_gives_the_findings_of_the_command_line(start: Start, tmp_path: Path) -> None:
    shutil.copytree(ROOT / "fixtures", tmp_path, dirs_exist_ok=True)
    client, names = start({}), [path.relative_to(tmp_path).as_posix() for path in tmp_path.rglob("*.py")]
    for name in names:
        client.open(name)
    findings = json.loads(run(tmp_path, RFLINT, "check", "--output-format", "json").stdout)
    expected = {(Path(f["path"]).as_posix(), f["line"], f["message"]) for f in findings}
    assert expected

    def shown() -> set[tuple[str, int, str]]:
        return {
            (name, diagnostic["range"]["start"]["line"] + 1, diagnostic["message"].split("\n")[0])
            for name in names
            for diagnostic in client.published(name)[-1]
        }

    # A file is published again when a model in another file has a finding in it.
    client.wait(lambda: all(map(client.published, names)) and shown() == expected)


def test_an_excluded_file_is_left_alone(start: Start) -> None:
    client = start({"pyproject.toml": '[tool.rflint]\nexclude = ["old"]\n', "old/net.py": STALE})
    client.open("old/net.py")
    assert client.expect("old/net.py") == []


def test_an_unsaved_import_reaches_the_open_models(start: Start) -> None:
    client = start(PROJECT | {"twin.py": PROJECT["model.py"]})
    for name in ("config.py", "model.py", "twin.py"):
        client.open(name)
    client.expect("twin.py")
    client.change("config.py", TOO_SHALLOW)
    client.expect("model.py", "RF401")
    client.expect("twin.py", "RF401")
    client.close("config.py")  # without saving
    client.expect("model.py")


def test_an_import_that_changes_during_a_check_is_not_missed(start: Start) -> None:
    client = start(PROJECT)
    client.open("config.py")
    client.expect("config.py")
    client.open("model.py")  # a slow check, since it loads the analysis
    client.change("config.py", TOO_SHALLOW)
    client.expect("model.py", "RF401")


def test_saving_checks_importers_that_are_not_open(start: Start) -> None:
    client = start(PROJECT)
    client.open("config.py")
    client.save("config.py", TOO_SHALLOW)
    client.expect("model.py", "RF401")
    client.save("config.py", PROJECT["config.py"])
    client.expect("model.py")
    client.save("config.py", TOO_SHALLOW)
    client.expect("model.py", "RF401")
    client.close("config.py")  # nothing would keep the finding up to date now
    client.expect("model.py")


def test_a_finding_stands_in_the_block_that_another_files_model_misuses(start: Start) -> None:
    client = start(BLOCKS | {"model.py": BLOCKS["model.py"].replace("stage(2)", "stage(3)")})
    client.open("blocks.py")
    [diagnostic] = client.expect("blocks.py", "RF101")
    assert client.uri("model.py") in [note["location"]["uri"] for note in diagnostic["relatedInformation"]]
    client.change("blocks.py", "\n\n" + BLOCKS["blocks.py"])
    client.wait(lambda: [d["range"]["start"]["line"] for d in client.published("blocks.py")[-1]] == [5])
    assert all(client.published("blocks.py")[1:])  # it moves with its line, and never blinks


def test_diagnostics_come_first_and_their_help_follows(start: Start) -> None:
    client = start({"net.py": GRIDDED})
    client.open("net.py")
    client.wait(lambda: len(client.published("net.py")) == 2)
    [first], [second] = client.published("net.py")
    assert "help:" not in first["message"]
    assert second["message"].startswith(first["message"] + "\nhelp: ")


def test_the_command_line_finds_what_was_saved_in_its_cache(start: Start, tmp_path: Path) -> None:
    client = start({"net.py": STALE})
    client.open("net.py")
    client.save("net.py", GRIDDED)
    assert client.actions("net.py", 4) + client.actions("net.py", 5)
    done = run(tmp_path, RFLINT, "check", "net.py", PYTHONPROFILEIMPORTTIME="1")
    assert "RF201" in done.stdout
    assert "rflint.engine.batch" in done.stderr
    assert "rflint.interpreter" not in done.stderr


def test_changes_on_disk_are_seen_by_a_client_that_watches(start: Start, tmp_path: Path) -> None:
    watching = {"didChangeWatchedFiles": {"dynamicRegistration": True}}
    client = start({"model.py": PROJECT["model.py"]}, workspace=watching)
    client.open("model.py")
    client.expect("model.py", "RF003")
    assert client.notifications("client/registerCapability")
    created, changed = 1, 2
    for name, text, kind, codes in [
        ("config.py", PROJECT["config.py"], created, []),
        ("config.py", TOO_SHALLOW, changed, ["RF401"]),
        ("pyproject.toml", '[tool.rflint]\nignore = ["RF401"]\n', changed, []),
    ]:
        write(tmp_path, {name: text})
        client.notify("workspace/didChangeWatchedFiles", changes=[{"uri": client.uri(name), "type": kind}])
        client.expect("model.py", *codes)


def test_bad_settings_are_named_and_the_server_recovers(start: Start, tmp_path: Path) -> None:
    client = start({"pyproject.toml": "[tool.rflint]\nselcet = []\n", "net.py": STALE})
    client.open("net.py")
    assert client.hints("net.py") == {}
    assert "selcet" in client.notifications("window/showMessage")[0]["message"]
    write(tmp_path, {"pyproject.toml": ""})
    client.save("net.py", STALE)
    client.expect("net.py", "RF304")


def test_hints_give_the_shape_and_field_after_each_line(start: Start) -> None:
    client = start(BLOCKS)
    client.open("model.py")
    assert client.hints("model.py") == {
        5: "rf 16 (160 ms)",
        8: "(1, 1, 32) rf 4 (40 ms)",
        9: "(1, 1, 32) rf 8 (80 ms) … 16 (160 ms)",
        12: "(1, 1, 32) rf 4 (40 ms)",
        13: "(1, 1, 32) rf 16 (160 ms)",
    }
    client.change("model.py", BLOCKS["model.py"].replace("range(3)", "range(1)"))
    assert client.hints("model.py")[5] == "rf 8 (80 ms)"  # asked before the pause in typing is over


def test_a_line_that_runs_many_times_gives_its_first_and_last(start: Start) -> None:
    client = start({"net.py": RESNET50})
    client.open("net.py")
    hints = client.hints("net.py")
    assert hints[8] == "(1, 64, 56, 56) … (1, 512, 7, 7) rf 19 … 427"  # the 3×3 of every block
    assert hints[21] == "(1, 2048, 7, 7) rf 427"  # the loop's blocks, with their merges between them


def test_hover_describes_the_layer_or_the_model(start: Start) -> None:
    client = start({"net.py": STALE.replace("100", "144")})
    client.open("net.py")
    assert "shape (1, 4, 6, 6), receptive field 3 × 3, stride 1 × 1" in (client.hover("net.py", 5, 9) or "")
    assert "receptive field: 3 × 3" in (client.hover("net.py", 4, 2) or "")
    assert client.hover("net.py", 1, 2) is None


def test_a_layers_name_cannot_leave_the_hovers_code_block(start: Start) -> None:
    text = (
        "from collections import OrderedDict\nfrom torch import nn\n"
        "net = nn.Sequential(OrderedDict([('\\n```\\n![x](y)', nn.Conv1d(1, 1, 3))]))\n"
    )
    client = start({"net.py": text}, textDocument={"hover": {"contentFormat": ["markdown"]}})
    client.open("net.py")
    first, *inside, last = (client.hover("net.py", 3, 60) or "").split("\n")
    assert first == f"{last}text"
    assert "![x](y)" in inside[-1]
    assert last not in "".join(inside)


def test_the_quick_fix_and_the_ignore_comment_each_clear_the_finding(start: Start) -> None:
    client = start({"net.py": STALE}, general={"positionEncodings": ["utf-32"]})
    client.open("net.py")
    assert client.actions("net.py", 1) == []
    fix, ignore = client.actions("net.py", 7)
    assert "nn.Linear(100, 10),  # rflint: ignore[RF304]\n" in edited(STALE, ignore)
    assert "ignore" not in edited(STALE, fix)
    for action in (fix, ignore):
        client.change("net.py", STALE)
        client.expect("net.py", "RF304")
        client.change("net.py", edited(STALE, action))
        client.expect("net.py")


def test_half_typed_code_never_kills_it(start: Start) -> None:
    client = start(BLOCKS)
    client.open("model.py")
    source = BLOCKS["model.py"]
    hostile = [
        "x = " + "[" * 5000,
        "import torch\nx = " + "1+" * 30_000 + "1",
        "\0",
        "import torch\n'\ud800'",
    ]
    for text in [*(source[:end] for end in range(0, len(source), 7)), *hostile]:
        client.change("model.py", text)
        client.notify("textDocument/didSave", textDocument={"uri": client.uri("model.py")})
        client.hints("model.py")
        client.hover("model.py", 9, 40)
        client.actions("model.py", 1)
    assert [d["message"] for sent in client.published("model.py") for d in sent if "code" not in d] == []
    assert client.notifications("window/showMessage") == []
    client.change("model.py", STALE)
    client.expect("model.py", "RF304")


def test_a_burst_of_typing_is_not_checked_key_by_key(start: Start) -> None:
    client = start({"net.py": STALE})
    client.open("net.py")
    client.expect("net.py", "RF304")
    for end in range(len(GRIDDED) + 1):
        client.change("net.py", GRIDDED[:end])
    client.expect("net.py", "RF201")
    assert len(client.published("net.py")) < len(GRIDDED) / 4
