"""A tree that is made from an earlier one equals a fresh parse, and costs only what changed."""

import random
import sysconfig
from collections.abc import Callable
from pathlib import Path

import pytest

from rflint.project.cache import Cache
from rflint.project.sources import SourceStore
from rflint.syntax import parsing, tree
from rflint.syntax.chunks import chunks
from rflint.syntax.errors import UnreadableSourceError
from rflint.syntax.parsing import parse
from rflint.syntax.reparsing import reparse
from tests.syntax.test_lowering import TRICKY

MODULE = '''\
"""Doc."""
import a; import b

# rflint: causal
@wrap(
1)
# between
@wrap
class Net(Base):
    text = """
def hidden(): ...
"""
    # trailing

try:
    x = f(1)  # rflint: ignore
# above the arm
except E:
    pass
elsewhere = \\
f(2)
async def run(): return g(lambda: 3)
# rflint: last
'''
LINES = [
    *(
        "",
        "# note",
        "    # note",
        "# rflint: ignore",
        "  # rflint: causal",
        "# # rflint: no",
        "'doc'",
        "pass",
    ),
    *("x = f(1)", "    y = g(2)", "@wrap", "else:", "else: h(3)", "if a:", "def f(): pass", "(", ")", '"""'),
    *("\\", "  \\", "\f", "\xa0", "# \0", "# \ud800", "\ufeffz = 1", "# coding: nothing", "\t", "f'{"),
]


def outcome(read: Callable[..., tree.Module], *arguments: object) -> tree.Module | str:
    try:
        return read(*arguments)
    except UnreadableSourceError as error:
        return repr((error, vars(error)))


def edited(text: str, chance: random.Random) -> str:
    by_chunk = chance.random() < 0.3
    parts = [chunk.text for chunk in chunks(text)] if by_chunk else text.splitlines(keepends=True)
    index = chance.choice([0, len(parts), *chance.choices(range(len(parts) + 1), k=8)])
    old = "".join(parts[index : index + 1])
    cut = chance.randrange(len(old) + 1)
    line, other = chance.choice(LINES), chance.choice(parts or [""])
    options = [
        "",
        line + "\n" + old,
        line + "\n" + old,
        other + old,
        old[:cut] + old[cut + 1 :],
        old[:-1] + line,
    ]
    parts[index : index + 1] = [chance.choice(options)]
    return "".join(parts)


def compare_random_edits(text: str, seed: int, count: int) -> int:
    """The number of edited texts that were valid."""
    chance, versions, valid = random.Random(seed), [(text, parse(text))], 0
    for _ in range(count):
        text = edited(chance.choice(versions)[0], chance)
        fresh, reused = outcome(parse, text), outcome(reparse, text, versions)
        assert repr(reused) == repr(fresh), text  # `==` would take 1.0 for 1
        if isinstance(reused, tree.Module):
            versions, valid = [versions[0], (text, reused)], valid + 1
    return valid


@pytest.mark.parametrize("seed", range(3))
def test_random_edits_of_awkward_text(seed: int) -> None:
    tricky = random.Random(seed).sample([text for text in TRICKY if "\f" not in text], 3)
    assert 30 < compare_random_edits(MODULE + "\n".join(tricky), seed, 120) < 110


@pytest.mark.parametrize("name", ["bisect.py", "genericpath.py"])
def test_random_edits_of_real_files(name: str) -> None:
    text = Path(sysconfig.get_path("stdlib"), name).read_text(encoding="utf-8")
    assert compare_random_edits(text, 0, 30) > 10


def test_chunks_are_whole_statements_with_what_is_above_them() -> None:
    found = chunks(MODULE)
    assert "".join(chunk.text for chunk in found) == MODULE
    assert [(chunk.line, chunk.code_line, chunk.name) for chunk in found] == [
        *((1, 1, None), (2, 2, None), (3, 5, "Net"), (13, 15, None)),
        *((20, 20, None), (22, 22, "run"), (23, 24, None)),
    ]


@pytest.fixture
def parsed(monkeypatch: pytest.MonkeyPatch) -> list[str]:
    """The texts that libcst is given."""
    texts: list[str] = []

    def record(text: str) -> tree.Module:
        texts.append(text)
        return parse(text)

    monkeypatch.setattr(parsing, "parse", record)
    return texts


def test_an_unsaved_edit_parses_one_statement_and_keeps_the_others(tmp_path: Path, parsed: list[str]) -> None:
    path = tmp_path / "net.py"
    path.write_text(MODULE)
    store = SourceStore()
    before = store.tree(str(path))
    after = store.with_overlay({str(path): MODULE.replace("f(2)", "f(4)")}).tree(str(path))
    assert parsed == [MODULE, "elsewhere = \\\nf(4)\n"]
    assert [old is new for old, new in zip(before.body, after.body, strict=True)].count(False) == 1
    assert store.tree(str(path)) is before


def test_a_comment_between_statements_needs_no_parser_in_the_next_check(
    tmp_path: Path, parsed: list[str]
) -> None:
    path = tmp_path / "net.py"
    for text in (MODULE, "# new\n\n" + MODULE.replace("try:", "# new\ntry:")):
        path.write_text(text)
        assert SourceStore(Cache(str(tmp_path / "cache"))).tree(str(path)) == parse(text)
    assert parsed == [MODULE]
