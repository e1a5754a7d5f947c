"""Finds the setting behind a run's finding, by changing one number at a time and checking the run again."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from msgspec import structs

from rflint.engine.request import Request
from rflint.project.sources import SourceStore
from rflint.results.findings import Finding, Note
from rflint.results.places import Place
from rflint.results.runs import Run, RunOutcome

_TRIALS = 8  # for one run
_TRIED_ALONE = 2
_SETTINGS_NAMED = 2  # for one finding
_LONGEST_TEXT = 60
_NUMBER = re.compile(r"(?<![\w./-])\d{1,9}(?![\w./-])")
_WORD = re.compile(r"[a-z]{3,}")

Trial = Callable[[Request, SourceStore], list[Finding] | None]


class _Setting(NamedTuple):
    """A whole number in a configuration or on a command line."""

    place: Place
    text: str  # the line or the option that holds it
    value: int
    argument: tuple[int, int, int] | None = None  # which word of the command line, and where in it


def with_settings(
    request: Request, outcome: RunOutcome, findings: list[Finding], sources: SourceStore, trial: Trial
) -> list[Finding]:
    """The findings, with a note at each setting that was seen to bear on them."""
    assert request.run
    about_models = [finding for finding in findings if finding.model and finding.code != "RF003"]
    if not about_models:
        return findings
    settings = [
        *_in_command(request.run, sources),
        *(s for path in outcome.configs for s in _in_file(path, sources)),
    ]
    rankings = [sorted(settings, key=_unlikeliness(finding, sources)) for finding in about_models]
    notes: dict[Finding, list[Note]] = {finding: [] for finding in about_models}

    def changed_by(settings: Sequence[_Setting]) -> list[Finding] | None:
        after = trial(*_changed(request, sources, settings))
        return None if after is None else [each for each in notes if _gist(each) not in map(_gist, after)]

    likeliest = list(
        islice(dict.fromkeys(each for row in zip(*rankings, strict=True) for each in row), _TRIALS)
    )
    for at, setting in enumerate(likeliest):
        # Most of the rest bear on nothing, which one trial of them all shows.
        if at == _TRIED_ALONE < len(likeliest) - 1 and changed_by(likeliest[at:]) == []:
            break
        for own in map(notes.__getitem__, changed_by([setting]) or ()):
            if len(own) < _SETTINGS_NAMED and all(note.text != _note(setting).text for note in own):
                own.append(_note(setting))
        if all(len(own) == _SETTINGS_NAMED for own in notes.values()):
            break
    return [structs.replace(finding, notes=(*notes.get(finding, ()), *finding.notes)) for finding in findings]


def _note(setting: _Setting) -> Note:
    return Note(setting.place, f"it follows from this setting: `{setting.text[:_LONGEST_TEXT]}`")


def _gist(finding: Finding) -> tuple[object, ...]:
    """What tells a finding from the same one at other numbers. A loss's shapes begin with the batch."""
    return finding.code, finding.place, re.sub(r"\(\d+,", "(", finding.message)


def _in_file(path: str, sources: SourceStore) -> Iterator[_Setting]:
    for number, line in enumerate(sources.text_or_empty(path).split("\n"), 1):
        code = re.split(r"(?:^|\s)[#;]", line)[0]
        for match in _NUMBER.finditer(code):
            key = re.search(r"""[\w."']+\s*[:=][^:=]*$""", code[: match.end()])
            text = code.strip().rstrip(",") if len(code) <= _LONGEST_TEXT or not key else key[0]
            yield _Setting(
                Place(path, number, match.start() + 1, number, match.end() + 1), text, int(match[0])
            )


def _in_command(run: Run, sources: SourceStore) -> Iterator[_Setting]:
    if run.origin is None:
        return
    lines = sources.text_or_empty(run.origin.path).split("\n")
    for index, word in enumerate(run.arguments):
        flag = next((each for each in run.arguments[index::-1] if re.match(r"--?\D|\w.*=", each)), word)
        name = flag.partition("=")[0]
        numbers = range(run.origin.line, min(run.origin.end_line, len(lines)) + 1)
        line = next(
            (n for n in numbers if re.search(rf"(?<![\w-]){re.escape(name)}(?![\w-])", lines[n - 1])), None
        )
        column = lines[line - 1].index(name) + 1 if line else 0
        place = Place(run.origin.path, line, column, line, column + len(name)) if line else run.origin
        for match in _NUMBER.finditer(word):
            yield _Setting(
                place, word if flag is word else f"{flag} {word}", int(match[0]), (index, *match.span())
            )


def _unlikeliness(finding: Finding, sources: SourceStore) -> Callable[[_Setting], tuple[int, ...]]:
    """Orders the trials: numbers that the finding names, under words that its lines of code use."""
    places = (finding.place, *(note.place for note in finding.notes))
    lines = (
        line
        for place in places
        for line in sources.text_or_empty(place.path).split("\n")[place.line - 1 : place.end_line]
    )
    said = " ".join([finding.message, finding.label, *(note.text for note in finding.notes)])
    numbers, words = (
        set(map(int, re.findall(r"\d+", said.replace(",", "")))),
        set(_WORD.findall(" ".join([said, *lines]).lower())),
    )

    def key(setting: _Setting) -> tuple[int, ...]:
        shared = len(words.intersection(_WORD.findall(setting.text.lower())))
        is_named = setting.value in numbers
        return -(is_named * (1 + (setting.value > 4)) + min(shared, 2)), setting.value < 2

    return key


def _changed(
    request: Request, sources: SourceStore, settings: Sequence[_Setting]
) -> tuple[Request, SourceStore]:
    """Doubling keeps the multiples that channels and groups have to be."""
    assert request.run
    words = list(request.run.arguments)
    # From the end, so that the places of the others hold.
    for setting in sorted(settings, key=lambda each: (each.argument or (), each.place), reverse=True):
        new, place = str(setting.value * 2 or 1), setting.place
        if setting.argument:
            index, start, end = setting.argument
            words[index] = words[index][:start] + new + words[index][end:]
        else:
            lines = sources.text(place.path).split("\n")
            line = lines[place.line - 1]
            lines[place.line - 1] = line[: place.column - 1] + new + line[place.end_column - 1 :]
            sources = sources.with_overlay({place.path: "\n".join(lines)})
    return structs.replace(request, run=structs.replace(request.run, arguments=tuple(words))), sources
