"""Whether edits that remove a finding are safe to make: all that worked before has to work as it did."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import PurePath

from rflint.fixes import unseen_uses
from rflint.fixes.analysis import Analysis
from rflint.fixes.attribute_reads import are_settings_read
from rflint.fixes.behaviour import changes_weights, keeps_sizes, passes, resized_layers
from rflint.fixes.parsed_source import Load
from rflint.fixes.variability import holds_for_other_arguments, is_constant_call
from rflint.graph import operations as ops
from rflint.graph.model import Model
from rflint.graph.nodes import Layer
from rflint.results.findings import Edit, Finding, Fix
from rflint.results.places import Place, Site
from rflint.rules.diagnosis import Diagnosis, Suggestion

_CHECKPOINTS = " (saved checkpoints will no longer load)"
_CRASHES = ("RF301", "RF303", "RF304", "RF305")
# Their fixes move a model from the size that it was written for to the size that is declared.
_REFITS = ("RF304", "RF306")

_LayerKey = tuple[Site | None, str]


class Safety:
    def __init__(
        self,
        found: Analysis,
        load: Load,
        mentioning: Callable[[str], set[str]],
        owns: Callable[[Place], bool],
    ) -> None:
        """`mentioning` gives the project's files that hold a word."""
        self._found, self.load, self._mentioning, self._owns = found, load, mentioning, owns

    def fix(
        self, suggestion: Suggestion, cause: Sequence[Diagnosis], edits: tuple[Edit, ...], after: Analysis
    ) -> Fix | None:
        """The fix that those edits make, if it is safe."""
        concerned = {_key(change.layer) for d in cause for each in d.suggestions for change in each.changes}
        reshapes = any(map(changes_weights, self._found.models, after.models))
        is_safe = (
            suggestion.is_safe
            and _leaves_other_layers(self._found, after, concerned)
            and not any(map(self._is_shared, edits))
            and holds_for_other_arguments(suggestion, edits, self.load, self._owns)
            and not (reshapes and unseen_uses.sets_weights(_layers(suggestion), self.load, self._owns))
            and not self._may_break_unseen_code(suggestion, cause[0].finding, edits, after)
            and self._keeps_sizes(cause[0].finding.code, after)
            and not are_settings_read(suggestion.changes, self.load, self._owns)
        )
        return Fix(suggestion.text + _CHECKPOINTS * reshapes, edits, reshapes) if is_safe else None

    def _may_break_unseen_code(
        self, suggestion: Suggestion, finding: Finding, edits: Sequence[Edit], after: Analysis
    ) -> bool:
        """Whether a layer takes or gives other sizes, and a branch or method that did not run may use it."""
        resized = {
            layer
            for pair in zip(self._found.models, after.models, strict=True)
            for layer in resized_layers(*pair)
        }
        refits = list(_layers(suggestion)) if finding.code == "RF304" else []
        if refits and unseen_uses.feeds_other_calls(refits, edits, self.load):
            return True
        if unseen_uses.has_unseen_calls([*resized, *refits], self._analysed, self.load, self._owns):
            return True
        nodes = [node for model in self._found.models for node in model.graph.nodes]
        if refits:  # with another branch before it, the count may be right as it is
            uses = [layer.origin for layer in refits] + [node.site for node in nodes if node.layer in refits]
            places = self._own_places(filter(None, uses))
            return any(unseen_uses.has_branches(place, self.load, only_earlier=True) for place in places)
        if not resized:
            return False
        if finding.code in _CRASHES:  # then nothing worked, unless the failing step can be passed by
            sites = (node.site for node in nodes if node.site and node.constraints)
            return any(unseen_uses.is_conditional(place, self.load) for place in self._own_places(sites))
        sites = (node.site for node in nodes if node.site and node.layer in resized)
        return any(unseen_uses.has_branches(place, self.load) for place in self._own_places(sites))

    def _own_places(self, sites: Iterable[Site]) -> set[Place]:
        return {place for site in sites for place in site.chain() if self._owns(place)}

    def _keeps_sizes(self, code: str, after: Analysis) -> bool:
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
        if model.framework != "keras" or model.contract.inputs or not model.declared:
            return False
        sites = [node.site for node in model.graph.inputs]
        return all(site and self._owns(site.place) and is_constant_call(site, self.load) for site in sites)

    def _is_shared(self, edit: Edit) -> bool:
        """Whether the edit lies in a helper or a constant that is also used by code that was not analysed."""
        source = self.load(edit.place.path)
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
        importers = self._mentioning(name) & self._mentioning(module_name)
        return bool(importers - {source.path} - {place.path for place in self._analysed})

    @cached_property
    def _analysed(self) -> set[Place]:
        """The calls that led to any layer or node."""
        models = self._found.models
        sites = {layer.origin for model in models for layer in model.layers}
        sites |= {node.site for model in models for graph in passes(model) for node in graph.nodes}
        return {place for site in sites if site for place in site.chain()}


def _layers(suggestion: Suggestion) -> Iterator[Layer]:
    return (change.layer for change in suggestion.changes)


def _key(layer: Layer) -> _LayerKey:
    """A layer's identity across traces, each of which builds its own `Layer` objects."""
    return layer.origin, layer.name


def _contains(extent: Place, place: Place) -> bool:
    return extent.path == place.path and extent.line <= place.line <= extent.end_line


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
