"""Turns diagnoses into findings. A suggestion's edits are verified by analysing the edited source."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec import structs

from rflint.fixes.analysis import Analysis
from rflint.fixes.applying import apply_edits
from rflint.graph.model import Model
from rflint.results.findings import Dependencies, Edit, Finding, Fix
from rflint.results.places import Place
from rflint.rules.diagnosis import Diagnosis, Suggestion
from rflint.syntax.errors import UnreadableSourceError

if TYPE_CHECKING:
    from rflint.fixes.safety import Safety
    from rflint.project.resolver import Resolver
    from rflint.project.sources import SourceStore

# A trial analyses the whole file again, so a file with more graph nodes gets fewer.
TRIALS_PER_FINDING = 4
TRIALS_PER_FILE = 24
TRIAL_NODES_PER_FILE = 8_000


def verify_suggestions(
    path: str,
    found: Analysis,
    sources: SourceStore,
    resolver: Resolver,
    reanalyze: Callable[[SourceStore], Analysis],
) -> tuple[list[Finding], Dependencies]:
    """One finding for each cause, with its help and its fix, and the words that the project was searched for.

    `reanalyze` analyses the file again, on edited sources.
    """
    causes: dict[tuple[str, Place], list[Diagnosis]] = {}
    for diagnosis in found.diagnoses:
        causes.setdefault((diagnosis.finding.code, diagnosis.finding.place), []).append(diagnosis)
    if not causes:
        return [], Dependencies()
    verifier = _Verifier(path, found, sources, resolver, reanalyze)
    findings = [verifier.finding_for(cause) for cause in causes.values()]
    return findings, Dependencies(mentions=tuple(verifier.searched_words))


class _Verifier:
    """Tries the suggestions of one file, within its limits on trials."""

    def __init__(
        self,
        path: str,
        found: Analysis,
        sources: SourceStore,
        resolver: Resolver,
        reanalyze: Callable[[SourceStore], Analysis],
    ) -> None:
        self._path, self._found = path, found
        self._sources, self._resolver, self._reanalyze = sources, resolver, reanalyze
        nodes = sum(len(model.graph.nodes) for model in found.models)
        self._trials_in_file = min(TRIALS_PER_FILE, TRIAL_NODES_PER_FILE // (nodes + 1))
        self._trials = 0
        self.searched_words: list[str] = []

    def finding_for(self, cause: list[Diagnosis]) -> Finding:
        finding = cause[0].finding
        self._trials = min(TRIALS_PER_FINDING, self._trials_in_file)
        advice, fix = [], None
        for suggestion in cause[0].suggestions:
            is_valid, found = self._try(suggestion, cause) if suggestion.changes else (True, None)
            if is_valid:
                advice.append(suggestion.text)
            if found and fix is None:
                fix, text = found, suggestion.text
        if fix:
            advice = [fix.title if clause == text else clause for clause in advice]
        return structs.replace(finding, help=_help_line(advice), fix=fix)

    def _try(self, suggestion: Suggestion, cause: list[Diagnosis]) -> tuple[bool, Fix | None]:
        """Whether the suggestion holds, and its fix if that is safe."""
        candidates = self._candidates(suggestion)
        origins = [change.layer.origin for change in suggestion.changes]
        if not candidates and not all(origin and self._owns(origin.place) for origin in origins):
            return False, None
        is_valid = suggestion.proved
        for edits in candidates:
            after = self._trial(edits)
            if after is not None and _is_fixed(self._found, after, cause[0].finding.code):
                is_valid = True
                if fix := self._safety.fix(suggestion, cause, edits, after):
                    return True, fix
            elif after is not None and edits is candidates[-1] and _adds_findings(self._found, after):
                return False, None
        return is_valid, None

    def _candidates(self, suggestion: Suggestion) -> list[tuple[Edit, ...]]:
        if self._trials <= 0:
            return []
        from rflint.fixes.spelling import candidate_edits

        try:
            candidates = candidate_edits(suggestion.changes, self._safety.load)
        except RecursionError:  # libcst's visitors give up on nesting that its parser takes
            return []
        return [edits for edits in candidates if all(self._owns(edit.place) for edit in edits)]

    def _trial(self, edits: tuple[Edit, ...]) -> Analysis | None:
        if self._trials <= 0:
            return None
        self._trials -= 1
        self._trials_in_file -= 1
        try:
            texts = {
                path: apply_edits(self._sources.text(path), [e for e in edits if e.place.path == path])
                for path in {edit.place.path for edit in edits}
            }
        except ValueError:  # two layers need different values from one expression
            return None
        try:
            return self._reanalyze(self._sources.with_overlay(texts))
        except UnreadableSourceError:
            return None

    @cached_property
    def _safety(self) -> Safety:
        from rflint.fixes.safety import Safety  # imports libcst

        return Safety(self._found, self._sources, self._resolver, self._owns, self.searched_words)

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
