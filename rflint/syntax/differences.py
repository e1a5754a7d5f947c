"""How a module's text differs from an earlier one, in terms of what running it can notice."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from msgspec import structs

from rflint.syntax import limits, tree
from rflint.syntax.chunks import Chunk, chunks
from rflint.syntax.comments import MARKER
from rflint.syntax.errors import UnreadableSourceError
from rflint.syntax.import_time import import_time
from rflint.syntax.masking import Masked


class Difference(NamedTuple):
    """The top-level definitions that changed, by their old lines. All else is the same but for comments."""

    bodies: list[range]  # those in which only the bodies of functions changed
    interfaces: list[range]  # those with other parameters, bases or class attributes
    lines: dict[int, int]  # where each unchanged line of code is now

    @property
    def has_code(self) -> bool:
        return bool(self.bodies or self.interfaces)

    def reaches(self, entered: Iterable[int], defined: Iterable[int] = ()) -> bool:
        """Whether it matters to a program that ran the functions, and the statements, at those lines."""
        changed = self.bodies + self.interfaces
        return bool(changed) and (
            any(line in lines for line in entered for lines in changed)
            or any(line in lines for line in defined for lines in self.interfaces)
        )


class _Row(NamedTuple):
    """A line of code without its comment. It goes on to the end of a string that spans lines."""

    line: int
    code: str


def difference(old: str, new: str) -> Difference | None:
    """The definitions that changed. None if any program that imports the module may notice the edit."""
    before, after = ([chunk for chunk in chunks(text) if _counts(chunk)] for text in (old, new))
    is_odd = "\0" in new or len(new) > limits.MAX_TOKENS or new.count("\n") > limits.MAX_LINES
    if is_odd or [chunk.name for chunk in before] != [chunk.name for chunk in after]:
        return None
    found = Difference([], [], {})
    try:
        if not all(_compare(*pair, found) for pair in zip(before, after, strict=True)):
            return None
    except (UnreadableSourceError, RecursionError):
        return None
    return None if found.has_code and import_time(old) != import_time(new) else found


def _counts(chunk: Chunk) -> bool:
    return bool(chunk.code or MARKER.search(chunk.text))


def _compare(old: Chunk, new: Chunk, found: Difference) -> bool:
    """Adds to `found`. False for a change that it can't tell."""
    if old.text != new.text and (MARKER.search(old.text) or MARKER.search(new.text)):
        return False  # what a directive covers may hang on the blank lines and comments around it
    lines = range(old.line, old.line + old.text.count("\n") + (not old.text.endswith("\n")))
    if old.code == new.code:
        shift = new.code_line - old.code_line
        start = old.line if old.text == new.text else old.code_line
        found.lines.update((line, line + shift) for line in range(start, lines.stop))
        return True
    before, after = list(_rows(old)), list(_rows(new))
    if [row.code for row in before] == [row.code for row in after]:
        for a, b in zip(before, after, strict=True):
            found.lines.update((a.line + n, b.line + n) for n in range(a.code.count("\n") + 1))
        return True
    return old.name is not None and _compare_definitions(old, new, lines, found)


def _compare_definitions(old: Chunk, new: Chunk, lines: range, found: Difference) -> bool:
    from rflint.syntax.parsing import parse  # imports libcst

    match parse(old.code).body + parse(new.code).body:
        case (tree.FunctionDef() | tree.ClassDef() as a, tree.FunctionDef() | tree.ClassDef() as b):
            (found.bodies if _interface(a) == _interface(b) else found.interfaces).append(lines)
            found.lines.update((line, line + new.code_line - old.code_line) for line in _same_start(old, new))
            return type(a) is type(b) and _interface(a.decorators) == _interface(b.decorators)
    return False


def _same_start(old: Chunk, new: Chunk) -> Iterator[int]:
    """The lines up to the first change, which mostly include the one that names the definition."""
    for number, (a, b) in enumerate(zip(old.code.split("\n"), new.code.split("\n"), strict=False)):
        if a != b:
            return
        yield old.code_line + number


def _rows(chunk: Chunk) -> Iterator[_Row]:
    start, line, is_continued = 0, chunk.code_line, False
    for masked in Masked(chunk.code).code.split("\n"):
        written, code = chunk.code[start : start + len(masked)], masked.rstrip(" \t")
        if is_continued or code.endswith("\\"):
            yield _Row(line, written)
        elif code:
            yield _Row(line, written[: len(code)])
        start, line, is_continued = (
            start + len(masked) + 1,
            line + written.count("\n") + 1,
            code.endswith("\\"),
        )


def _interface(node: object) -> object:
    """The syntax without its positions, and without the bodies of its functions."""
    if isinstance(node, tuple):
        return tuple(map(_interface, node))
    if not isinstance(node, tree.Syntax):
        return type(node), node
    left_out = ("span", "body", "is_generator") if isinstance(node, tree.FunctionDef) else ("span",)
    return type(node), [
        _interface(part) for name, part in structs.asdict(node).items() if name not in left_out
    ]
