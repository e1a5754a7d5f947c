"""`# rflint: ignore[...]`: what it silences, when it is unused, and how to write it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from itertools import takewhile
from typing import NamedTuple

from rflint.directives import keys
from rflint.directives.sources import Sources
from rflint.results.findings import Edit, Finding
from rflint.results.places import Place
from rflint.syntax import tree
from rflint.syntax.errors import UnreadableSourceError
from rflint.syntax.masking import Masked, logical_lines

_FIXED_BY_HAND = ("RF001", "RF002", "RF004")


class Ignore(NamedTuple):
    """One rule named in one comment."""

    comment: tree.Comment
    selector: str  # a code, a name or a prefix; empty for a bare `ignore`
    place: Place


def _ignores_in(path: str, sources: Sources, is_rule: Callable[[str], object] = bool) -> Iterator[Ignore]:
    try:
        comments = sources.tree(path).comments
    except UnreadableSourceError:
        return
    for comment in comments:
        entries = list(keys.entries(comment.text))
        for after, entry in enumerate(entries, 1):
            if keys.canonical(entry.key) != keys.IGNORE:
                continue
            if not entry.value:
                unbracketed = list(takewhile(lambda each: is_rule(each.key), entries[after:]))
                for each in unbracketed or [entry._replace(key="")]:
                    yield Ignore(comment, each.key, keys.entry_place(path, comment, each))
            end = entry.start + len(entry.key)
            for written in keys.ignored_rules(entry):
                start = comment.text.index(written, end)
                end = start + len(written)
                place = keys.entry_place(path, comment, entry._replace(start=start, end=end))
                yield Ignore(comment, written, place)


class Ignores:
    """The ignore comments of any file, and which of them have silenced a finding so far."""

    def __init__(self, sources: Sources, expand: Callable[[str], frozenset[str]]) -> None:
        """`expand` gives the rule codes that a selector stands for."""
        self.used: set[Place] = set()
        self._sources, self._expand = sources, expand
        self._by_file: dict[str, list[tuple[Ignore, frozenset[str]]]] = {}
        self._statements: dict[str, list[int]] = {}

    def _of(self, path: str) -> list[tuple[Ignore, frozenset[str]]]:
        """A file's ignores, each with the codes that it silences."""
        if path not in self._by_file:
            self._by_file[path] = [
                (each, self._codes(each)) for each in _ignores_in(path, self._sources, self._is_rule)
            ]
        return self._by_file[path]

    def _is_rule(self, word: str) -> bool:
        """Whether a word after a bare `ignore` names a rule, and starts no reason."""
        return word.upper() != "ALL" and bool(self._expand(word))

    def _codes(self, ignore: Ignore) -> frozenset[str]:
        return self._expand(ignore.selector) if ignore.selector else self._expand("ALL") - {"RF004"}

    def silence(self, finding: Finding, chain: Iterable[Place] = ()) -> bool:
        """Whether a comment silences the finding. Every comment that does is marked as used."""
        matches = {
            ignore.place
            for place in (finding.place, *chain)
            for ignore, codes in self._of(place.path)
            if finding.code in codes and self._covers(ignore.comment, place)
        }
        self.used |= matches
        return bool(matches)

    def _covers(self, comment: tree.Comment, place: Place) -> bool:
        """Whether a place is in the simple statement or header that a comment stands in or above.

        A formatter moves a comment within those, and no further.
        """
        if place.path not in self._statements:
            self._statements[place.path] = logical_lines(self._sources.text(place.path))
        firsts = self._statements[place.path]
        covered = firsts[comment.covers], comment.attached_to  # the latter reaches past decorators
        return place.line < len(firsts) and firsts[place.line] in covered

    def invalid(self, path: str) -> list[Ignore]:
        """The ignores that name no known rule."""
        return [ignore for ignore, codes in self._of(path) if not codes]

    def unused(self, path: str, enabled: Set[str]) -> list[Ignore]:
        """The ignores of enabled rules that silenced nothing. Others may be needed where their rule is on."""
        return [
            ignore
            for ignore, codes in self._of(path)
            if ignore.place not in self.used and codes & enabled - {"RF004"}
        ]


def ignore_edits(findings: Iterable[Finding], sources: Sources) -> list[Edit]:
    """The edits that silence those findings, each at the end of its line."""
    by_file: dict[str, list[Finding]] = {}
    for finding in findings:
        if finding.code not in _FIXED_BY_HAND:
            by_file.setdefault(finding.place.path, []).append(finding)
    return [edit for path, found in by_file.items() for edit in _edits_in(path, found, sources)]


def _edits_in(path: str, findings: Sequence[Finding], sources: Sources) -> Iterator[Edit]:
    text = sources.text(path)
    lines, closed = text.split("\n"), _lines_that_take_a_comment(text)
    firsts = logical_lines(text)
    wanted: dict[tuple[int, bool], set[str]] = {}  # by line, and whether the comment goes above it
    for finding in findings:
        first, last = finding.place.line, finding.place.end_line
        line = next((line for line in range(first, last + 1) if line in closed), None)
        # Of statements that share a line, a formatter gives the last one the comment at its end.
        is_first_of_several = ";" in Masked(lines[last - 1][finding.place.end_column - 1 :]).code.rstrip("; ")
        above = line is None or (is_first_of_several and ";" not in lines[first - 1][: finding.place.column])
        wanted.setdefault((firsts[first] if line is None or above else line, above), set()).add(finding.code)
    listed = {
        i.place.line: i.place for i in _ignores_in(path, sources) if i.selector and _is_listed(i, lines)
    }
    for (line, above), codes in sorted(wanted.items()):
        names, written = ", ".join(sorted(codes)), lines[line - 1]
        if above:
            indent = written[: len(written) - len(written.lstrip())]
            column, addition = 1, f"{indent}# rflint: ignore[{names}]\n"
        elif line in listed:
            column, addition = listed[line].end_column, f", {names}"
        else:
            column, addition = len(written.rstrip()) + 1, f"  # rflint: ignore[{names}]"
        yield Edit(Place(path, line, column, line, column), addition)


def _is_listed(ignore: Ignore, lines: list[str]) -> bool:
    return lines[ignore.place.line - 1][ignore.place.end_column - 1 :].lstrip().startswith("]")


def _lines_that_take_a_comment(text: str) -> set[int]:
    """The numbers of the lines that end neither inside a string nor in a backslash."""
    code, end, numbers = Masked(text + "\n").code, -1, set()
    for number, line in enumerate(text.split("\n"), 1):
        end += len(line) + 1
        if code[end] == "\n" and code[end - 1] != "\\":
            numbers.add(number)
    return numbers
