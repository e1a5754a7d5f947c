"""The interpreter against real Python."""

import re
import runpy
from pathlib import Path

import pytest

from tests.interpreter.support import interpret

_, *_PARTS = re.split(r"^## (.*)\n", Path(__file__).with_name("programs.txt").read_text(), flags=re.MULTILINE)
PROGRAMS = dict(zip(_PARTS[::2], _PARTS[1::2], strict=True))


@pytest.mark.parametrize("name", PROGRAMS)
def test_it_computes_what_python_does(name: str, tmp_path: Path) -> None:
    computed = interpret(tmp_path, PROGRAMS[name])
    assert repr(computed) == repr(runpy.run_path(str(tmp_path / "program.py"))["result"])
