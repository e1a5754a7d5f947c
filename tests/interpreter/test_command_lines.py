"""The models of command-line libraries against the real ones. A line `#$ ...` has a program's arguments."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.interpreter.support import interpret

_, *_PARTS = re.split(r"(?m)^## (.*)\n", Path(__file__).with_name("command_lines.txt").read_text())
PROGRAMS = dict(zip(_PARTS[::2], _PARTS[1::2], strict=True))
COMMANDS = [(name, line) for name, text in PROGRAMS.items() for line in re.findall(r"(?m)^#\$ ?(.*)", text)]
SHOW_RESULT = """
import runpy, sys
sys.argv, result = sys.argv[1:], []
try:
    runpy.run_path(sys.argv[0], {"shown": result}, "__main__")
finally:
    print(result)
"""


@pytest.mark.parametrize(("name", "line"), COMMANDS)
def test_a_program_gets_the_values_that_the_library_gives(name: str, line: str, tmp_path: Path) -> None:
    (tmp_path / "settings.txt").write_text(
        "# sizes\ndepth = 4\nwidth = 6  # wide\nfast = True\nsizes = [2, 3]\n"
    )
    source = re.sub(r"(?m)^(?=import |from )", "result = LIST\n", PROGRAMS[name], count=1)
    computed = interpret(tmp_path, source.replace("LIST", "[]"), tuple(line.split()))
    (tmp_path / "program.py").write_text(source.replace("LIST", "shown"))
    command = [sys.executable, "-c", SHOW_RESULT, "program.py", *line.split()]
    real = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert computed
    assert repr(computed) == real.stdout.strip()
