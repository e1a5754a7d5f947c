"""The models of configuration formats and libraries against the real ones.

In `configurations.txt`, `#$ ...` has a program's arguments, and `--- name` starts a file beside it.
"""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.interpreter.support import interpret

_, *_PARTS = re.split(r"(?m)^## (.*)\n", Path(__file__).with_name("configurations.txt").read_text())
PROGRAMS = dict(zip(_PARTS[::2], _PARTS[1::2], strict=True))
COMMANDS = [
    (name, line) for name, text in PROGRAMS.items() for line in re.findall(r"(?m)^#\$ ?(.*)", text) or [""]
]


@pytest.mark.parametrize(("name", "line"), COMMANDS)
def test_a_program_reads_what_the_library_gives(name: str, line: str, tmp_path: Path) -> None:
    source, *files = re.split(r"(?m)^--- (.*)\n", PROGRAMS[name])
    for path, text in zip(files[::2], files[1::2], strict=True):
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(text)
    computed = interpret(tmp_path, f"result = []\n{source}", tuple(line.split()))
    (tmp_path / "program.py").write_text(f"result = []\n{source}\nprint(result)\n")
    command = [sys.executable, "program.py", *line.split()]
    real = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert computed
    assert repr(computed) == real.stdout.strip(), real.stderr
