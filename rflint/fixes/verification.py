"""Turns diagnoses into findings. A suggestion's edits are verified by analysing the edited source."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from msgspec import structs

from rflint.fixes.analysis import Analysis, Trials
from rflint.fixes.applying import apply_edits
from rflint.graph.model import Model
from rflint.results.findings import Edit, Finding, Fix
from rflint.results.places import Place
from rflint.rules.diagnosis import Diagnosis, Suggestion
from rflint.syntax.errors import UnreadableSourceError

if TYPE_CHECKING:
    from rflint.fixes.parsed_source import ParsedSource
    from rflint.project.resolver import Resolver
    from rflint.project.sources import SourceStore

TRIALS_PER_FINDING = 4


def verify_suggestions(
    path: str, diagnoses: Sequence[Diagnosis], sources: SourceStore, resolver: Resolver, trials: Trials
) -> list[Finding]:
    """One finding for each cause, with its help and its fix."""
    causes: dict[tuple[str, Place], list[Diagnosis]] = {}
    for diagnosis in diagnoses:
        causes.setdefault((diagnosis.finding.code, diagnosis.finding.place), []).append(diagnosis)
    return list(map(_Verifier(path, sources, resolver, trials).finding_for, causes.values()))


class _Verifier:
    """Tries the suggestions of one file, within its limits on trials."""

    def __init__(self, path: str, sources: SourceStore, resolver: Resolver, trials: Trials) -> None:
        self._path, self._sources, self._resolver, self._trials = path, sources, resolver, trials
        self._parsed: dict[str, ParsedSource] = {}
        self._trials_left = 0  # for the finding at hand

    def finding_for(self, cause: list[Diagnosis]) -> Finding:
        finding = cause[0].finding
        self._trials_left = TRIALS_PER_FINDING
        advice, fix = [], None
        for suggestion in cause[0].suggestions:
            try:
                is_valid, found = self._try(suggestion, cause) if suggestion.changes else (True, None)
            except UnreadableSourceError:
                is_valid, found = suggestion.proved, None
            if is_valid:
                advice.append(suggestion.text)
            if found and fix is None:
                fix, text = found, suggestion.text
        if fix:
            advice = [fix.title if clause == text else clause for clause in advice]
        return structs.replace(finding, help=_help_line(advice), fix=fix)

    def _try(self, suggestion: Suggestion, cause: list[Diagnosis]) -> tuple[bool, Fix | None]:
        """Whether the suggestion holds, and its fix if that is safe."""
        candidates = (
            self._candidates(suggestion) if self._trials_left and self._trials.can_afford(cause) else []
        )
        origins = [change.layer.origin for change in suggestion.changes]
        if not candidates and not all(origin and self._owns(origin.place) for origin in origins):
            return False, None
        is_valid = suggestion.proved
        for edits in candidates:
            if (trial := self._trial(edits)) is None:
                continue
            before, after = trial
            if _is_fixed(before, after, cause[0].finding.code):
                from rflint.fixes.safety import Safety

                is_valid, safety = True, Safety(before, self._load, self._mentioning, self._owns)
                if fix := safety.fix(suggestion, cause, edits, after):
                    return True, fix
            elif edits is candidates[-1] and _adds_findings(before, after):
                return False, None
        return is_valid, None

    def _candidates(self, suggestion: Suggestion) -> list[tuple[Edit, ...]]:
        from rflint.fixes.spelling import candidate_edits

        try:
            candidates = candidate_edits(suggestion.changes, self._load)
        except RecursionError:  # libcst's visitors give up on nesting that its parser takes
            return []
        return [edits for edits in candidates if all(self._owns(edit.place) for edit in edits)]

    def _trial(self, edits: tuple[Edit, ...]) -> tuple[Analysis, Analysis] | None:
        if not self._trials_left:
            return None
        self._trials_left -= 1
        try:
            texts = {
                path: apply_edits(self._sources.text(path), [e for e in edits if e.place.path == path])
                for path in {edit.place.path for edit in edits}
            }
        except ValueError:  # two layers need different values from one expression
            return None
        try:
            return self._trials.run(texts)
        except UnreadableSourceError:
            return None

    def _load(self, path: str) -> ParsedSource:
        from rflint.fixes.parsed_source import ParsedSource  # imports libcst

        if path not in self._parsed:
            self._parsed[path] = ParsedSource(path, self._sources.text(path))
            self._trials.note_search([path], ())
        return self._parsed[path]

    def _mentioning(self, word: str) -> set[str]:
        self._trials.note_search((), [word])
        return set(self._resolver.files_mentioning(word))

    def _owns(self, place: Place) -> bool:
        return self._resolver.is_owned(place.path, self._path)


def _count_by_code(analysis: Analysis) -> Counter[str]:
    return Counter(code for code, _ in {(d.finding.code, d.finding.place) for d in analysis.diagnoses})


def _adds_findings(before: Analysis, after: Analysis) -> bool:
    return bool(_count_by_code(after) - _count_by_code(before))


def _is_fixed(before: Analysis, after: Analysis, code: str) -> bool:
    """Whether the finding is gone, none is new, and every model is still traced as far as before."""
    if _count_by_code(after)[code] >= _count_by_code(before)[code] or _adds_findings(before, after):
        return False
    return len(before.models) == len(after.models) and all(map(_traced_as_far, before.models, after.models))


def _traced_as_far(before: Model, after: Model) -> bool:
    old, new = before.graph, after.graph
    if len(after.layers) < len(before.layers):
        return False
    if old.raised:
        return not new.raised or new.raised.reason == old.raised.reason
    return not new.raised and len(new.blind_spots) <= len(old.blind_spots)


def _help_line(clauses: list[str]) -> str:
    *first, last = list(dict.fromkeys(clauses)) or [""]
    separator = "; " if any(", " in clause or " or " in clause for clause in clauses) else ", "
    return separator.join([*first, f"or {last}"]) if first else last
