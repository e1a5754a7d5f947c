"""Turns diagnoses into findings. A suggestion's edits are verified by analysing the edited source."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property
from pathlib import PurePath
from typing import TYPE_CHECKING, NamedTuple

from msgspec import structs

from rflint.fixes.applying import apply_edits
from rflint.fixes.behaviour import changes_weights, keeps_sizes
from rflint.graph import operations as ops
from rflint.graph.model import Model
from rflint.graph.nodes import Layer
from rflint.results.findings import Dependencies, Edit, Finding, Fix
from rflint.results.places import Place, Site
from rflint.rules.diagnosis import Diagnosis, Suggestion
from rflint.syntax.errors import UnreadableSourceError

if TYPE_CHECKING:
    from rflint.fixes.parsed_source import ParsedSource
    from rflint.project.resolver import Resolver
    from rflint.project.sources import SourceStore

# A trial analyses the whole file again, so a file with more graph nodes gets fewer.
TRIALS_PER_FINDING = 4
TRIALS_PER_FILE = 24
TRIAL_NODES_PER_FILE = 8_000

_CHECKPOINTS = " (saved checkpoints will no longer load)"
# Their fixes move a model from the size that it was written for to the size that is declared.
_REFITS = ("RF304", "RF306")

_LayerKey = tuple[Site | None, str]


class Analysis(NamedTuple):
    """What the rules found in a file, before or after a trial edit."""

    models: Sequence[Model]
    diagnoses: Sequence[Diagnosis]  # those that no comment silences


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
        self._load = cache(self._parse)
        nodes = sum(len(model.graph.nodes) for model in found.models)
        self._trials_in_file = min(TRIALS_PER_FILE, TRIAL_NODES_PER_FILE // (nodes + 1))
        self._trials = 0
        self.searched_words: list[str] = []

    def finding_for(self, cause: list[Diagnosis]) -> Finding:
        finding = cause[0].finding
        self._trials = min(TRIALS_PER_FINDING, self._trials_in_file)
        concerned = {
            _key(change.layer) for d in cause for suggestion in d.suggestions for change in suggestion.changes
        }
        advice, fix = [], None
        for suggestion in cause[0].suggestions:
            is_valid, found = (
                self._try(suggestion, finding.code, concerned) if suggestion.changes else (True, None)
            )
            if is_valid:
                advice.append(suggestion.text)
            if found and fix is None:
                fix, text = found, suggestion.text
        if fix:
            advice = [fix.title if clause == text else clause for clause in advice]
        return structs.replace(finding, help=_help_line(advice), fix=fix)

    def _try(self, suggestion: Suggestion, code: str, concerned: set[_LayerKey]) -> tuple[bool, Fix | None]:
        """Whether the suggestion holds, and its fix if that is safe."""
        candidates = self._candidates(suggestion)
        origins = [change.layer.origin for change in suggestion.changes]
        if not candidates and not all(origin and self._owns(origin.place) for origin in origins):
            return False, None
        is_valid = suggestion.proved
        for edits in candidates:
            after = self._trial(edits)
            if after is not None and _is_fixed(self._found, after, code):
                is_valid = True
                if self._is_safe(suggestion, code, edits, after, concerned):
                    reshapes = any(map(changes_weights, self._found.models, after.models))
                    return True, Fix(suggestion.text + _CHECKPOINTS * reshapes, edits, reshapes)
            elif after is not None and edits is candidates[-1] and _adds_findings(self._found, after):
                return False, None
        return is_valid, None

    def _is_safe(
        self,
        suggestion: Suggestion,
        code: str,
        edits: tuple[Edit, ...],
        after: Analysis,
        concerned: set[_LayerKey],
    ) -> bool:
        """Whether the edits touch only the layers concerned, and all that worked before works as it did."""
        from rflint.fixes.variability import holds_for_other_arguments

        if not suggestion.is_safe or not _leaves_other_layers(self._found, after, concerned):
            return False
        if any(map(self._is_shared, edits)):
            return False
        if not holds_for_other_arguments(suggestion, edits, self._load, self._owns):
            return False
        refitted = {d.finding.model for d in self._found.diagnoses if d.finding.code == code in _REFITS}
        return all(
            keeps_sizes(
                old,
                new,
                at_other_inputs=old.name not in refitted and not self._has_one_input_size(old),
                same_outputs=old.name not in refitted,
            )
            for old, new in zip(self._found.models, after.models, strict=True)
        )

    def _has_one_input_size(self, model: Model) -> bool:
        """Whether it is a Keras model whose `Input` is a constant, and which refuses any other size."""
        from rflint.fixes.variability import is_constant_call

        if model.framework != "keras" or model.contract.inputs or not model.declared:
            return False
        sites = [node.site for node in model.graph.inputs]
        return all(site and self._owns(site.place) and is_constant_call(site, self._load) for site in sites)

    def _candidates(self, suggestion: Suggestion) -> list[tuple[Edit, ...]]:
        if self._trials <= 0:
            return []
        from rflint.fixes.spelling import candidate_edits  # imports libcst

        try:
            candidates = candidate_edits(suggestion.changes, self._load)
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

    def _parse(self, path: str) -> ParsedSource:
        from rflint.fixes.parsed_source import ParsedSource

        return ParsedSource(path, self._sources.text(path))

    def _owns(self, place: Place) -> bool:
        return self._resolver.is_owned(place.path, self._path)

    def _is_shared(self, edit: Edit) -> bool:
        """Whether the edit lies in a helper or a constant that is also used by code that was not analysed."""
        source = self._load(edit.place.path)
        definition = source.definition_around(edit.place)
        if definition is None:
            return False
        name, extent = definition
        if any(_contains(extent, model.place) for model in self._found.models):
            return False  # the edit is in the faulty model itself, so all its users need it
        users = set(source.statements_using(name)) - {extent}
        if not all(any(_contains(user, place) for place in self._analysed) for user in users):
            return True
        module = PurePath(source.path)
        module_name = module.parent.name if module.stem == "__init__" else module.stem
        self.searched_words += name, module_name
        importers = set(self._resolver.files_mentioning(name))
        importers &= set(self._resolver.files_mentioning(module_name))
        return bool(importers - {source.path} - {place.path for place in self._analysed})

    @cached_property
    def _analysed(self) -> set[Place]:
        """The calls that led to any layer or node."""
        models = self._found.models
        sites = {layer.origin for model in models for layer in model.layers}
        sites |= {node.site for model in models for node in model.graph.nodes}
        return {place for site in sites if site for place in site.chain()}


def _key(layer: Layer) -> _LayerKey:
    """A layer's identity across traces, each of which builds its own `Layer` objects."""
    return layer.origin, layer.name


def _contains(extent: Place, place: Place) -> bool:
    return extent.path == place.path and extent.line <= place.line <= extent.end_line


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


def _leaves_other_layers(before: Analysis, after: Analysis, concerned: set[_LayerKey]) -> bool:
    """Whether the layers that the suggestion is not about are built as they were."""
    return all(
        old == new or _key(layer) in concerned
        for old_model, new_model in zip(before.models, after.models, strict=True)
        for (layer, old), (_, new) in zip(
            _layer_operations(old_model), _layer_operations(new_model), strict=False
        )
    )


def _layer_operations(model: Model) -> Iterator[tuple[Layer, object]]:
    dense = {node.layer: node.operation for node in model.graph.nodes if ops.is_dense(node.operation)}
    return ((layer, dense.get(layer, layer.operation)) for layer in model.layers)


def _help_line(clauses: list[str]) -> str:
    *first, last = list(dict.fromkeys(clauses)) or [""]
    separator = "; " if any(", " in clause or " or " in clause for clause in clauses) else ", "
    return separator.join([*first, f"or {last}"]) if first else last
