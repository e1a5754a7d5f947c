"""Each entry for Python's library and for NumPy has an example, which agrees with the real thing."""

import re
from collections.abc import Iterator
from pathlib import Path

import pytest

from rflint.interpreter.classes import BUILT_IN, TYPE
from rflint.interpreter.stdlib import standard_module
from rflint.interpreter.values import OBJECT, Class, Instance, Native, Property, Unbound, Unknown, Value
from rflint.libraries import LIBRARIES
from tests.interpreter.comparison import Program, disagreements, programs

PROGRAMS = list(programs())
STANDARD = (
    "abc ast bisect builtins collections collections.abc contextlib copy dataclasses enum functools heapq "
    "inspect itertools logging math numbers operator re string sys types typing warnings"
)
# NumPy 2 no longer has the first ones, and Python 3.11 does not yet have the others.
OF_OTHER_VERSIONS = set(
    "numpy.asfarray numpy.cumproduct numpy.float numpy.int numpy.product "
    "typing.deprecated typing.override".split()
)
# They read the project's files, which `tests/cases/configuration` and `tests/cases/runs` have.
READ_FILES = {
    "builtins.__import__",
    "builtins.compile",
    "builtins.exec",
    "builtins.open",
    "numpy.frombuffer",
    "numpy.fromfile",
    "numpy.fromstring",
    "numpy.genfromtxt",
    "numpy.load",
    "numpy.loadtxt",
    "numpy.memmap",
}


def entries(name: str, value: Value, seen: set[int]) -> Iterator[tuple[str, Value]]:
    """The value, and the modelled functions in it."""
    value = value.function if type(value) is Unbound else value.getter if type(value) is Property else value
    if id(value) in seen or isinstance(value, Unknown):
        return
    seen.add(id(value))
    yield name, value
    if type(value) is Instance:
        yield from (entry for entry in entries(name, value.cls, seen) if type(entry[1]) is Native)
    for key, attr in value.attrs.items() if type(value) in (Class, Native) else ():
        if type(attr) in (Native, Property, Unbound):
            yield from entries(f"{name}.{key}", attr, seen)


def all_entries() -> Iterator[tuple[str, Value]]:
    tables = {name: standard_module(name) for name in STANDARD.split()}
    tables |= {name: LIBRARIES.module(name) for name in ("numpy", "packaging.version")}
    tables["os"] = {name: standard_module("os")[name] for name in ("environ", "getenv")}
    seen: set[int] = set()
    for module, members in tables.items():
        for name, value in members.items():
            is_exception = type(value) is Class and value.mro[-2:][0].name == "BaseException"
            if f"{module}.{name}" not in READ_FILES | OF_OTHER_VERSIONS and not is_exception:
                yield from entries(f"{module}.{name}", value, seen)
    for cls in (OBJECT, TYPE, *BUILT_IN.values()):
        yield from (entry for entry in entries(cls.name, cls, seen) if type(entry[1]) is Native)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("program", PROGRAMS, ids=lambda program: program.title)
def test_each_line_has_the_value_that_it_really_has(program: Program, tmp_path: Path) -> None:
    assert not (found := list(disagreements(program, tmp_path))), "\n".join(found)


@pytest.mark.filterwarnings("ignore")
def test_every_entry_has_an_example(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    """A function has to run, and any other entry has to be named."""
    wanted, slot, called = list(all_entries()), Native.run, set()
    monkeypatch.setattr(
        Native, "run", property(lambda own: called.add(own) or slot.__get__(own), slot.__set__)
    )
    for number, program in enumerate(PROGRAMS):
        (folder := tmp_path / str(number)).mkdir()
        list(disagreements(program, folder))
    words = {word for program in PROGRAMS for word in re.findall(r"\w+", program.source)}
    lacking = [
        name
        for name, value in wanted
        if not (
            value in called or _is_only_unknown(value)
            if type(value) is Native
            else name.rpartition(".")[2] in words
        )
    ]
    assert len(wanted) > 700
    assert not lacking, " ".join(lacking)


def _is_only_unknown(native: Native) -> bool:
    return native.run.__qualname__.startswith(("unknown_members", "unknown_text", "not_constructed"))
