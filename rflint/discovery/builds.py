"""What running a script or a candidate left behind, and which of its objects are models."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from rflint.discovery.contracts import Contracts
from rflint.graph.nodes import Layer
from rflint.interpreter.execution import Usage
from rflint.interpreter.journal import Contents
from rflint.interpreter.structures import entries_of
from rflint.interpreter.values import Instance, Unknown, Value, unboxed
from rflint.results.places import BlindSpot
from rflint.tracing.adapter import LAYER, adapter_of
from rflint.tracing.execution import ModelUse


@dataclass
class Build:
    uses: list[ModelUse]
    layers: list[Layer]
    usage: Usage = field(default_factory=Usage)
    changes: Contents = field(default_factory=dict)
    result: Value = None
    failure: BlindSpot | None = None
    steps: int = 0
    tensor_arguments: list[str] = field(default_factory=list)  # undeclared arguments that went into a layer

    @property
    def why_no_result(self) -> BlindSpot | None:
        return self.failure or (self.result.spot if isinstance(self.result, Unknown) else None)

    @cached_property
    def calls(self) -> dict[Value, list[ModelUse]]:
        """The calls of each model, once the code has run. A loop may build thousands of models."""
        calls: dict[Value, list[ModelUse]] = {}
        for use in self.uses:
            if use.keywords is not None and type(use.model) is Instance:
                calls.setdefault(use.model, []).append(use)
        return calls

    def declared_uses(self, contracts: Contracts) -> list[ModelUse]:
        """The assignments that have a directive."""
        assigned = (
            use for use in self.uses if use.name and use.place.line in contracts.of_file(use.place.path)
        )
        return list(
            {u.place: u for u in assigned if isinstance(u.model, Unknown) or adapter_of(u.model)}.values()
        )

    def distinct_uses(self, contracts: Contracts) -> list[ModelUse]:
        """The declared uses, and one use of each other model that is judged on its own."""
        declared = self.declared_uses(contracts)
        first: dict[Instance, ModelUse] = {}
        for use in sorted(self.uses, key=lambda use: (not use.name, not contracts.is_main(use.place))):
            if _is_model(use.model):
                first.setdefault(use.model, use)
        left_out = _seen_in_others(first, [use for use in self.uses if _is_model(use.model)])
        left_out.update(use.model for use in declared if type(use.model) is Instance)
        return [*declared, *(use for model, use in first.items() if model not in left_out)]


def _seen_in_others(models: Collection[Instance], uses: Sequence[ModelUse]) -> set[Instance]:
    """The models that are parts or holders of others. One that gets the script's data never is."""
    parts = {model: [part for _, part in layers_in(model)] for model in models}
    windows = {model: set(filter(_is_window, below)) for model, below in parts.items()}
    fed = {use.model for use in uses if use.is_fed and not _is_primitive(use.model)}
    in_fed = set().union(*(windows[model] for model in fed))
    # Keras wraps a subclass's layers in a model of its own class.
    in_wrappers = set().union(*(windows[model] for model in models if not model.cls.definition))
    only_built = set(models) - {use.model for use in uses if use.name or use.keywords is not None}
    seen = {part for model, below in parts.items() for part in below if part is not model}
    for model in filter(windows.get, models):
        is_wrapped = model in only_built and model.cls.definition and windows[model] <= in_wrappers
        if is_wrapped or windows[model] <= in_fed:
            seen.add(model)
    return seen - fed


def layers_in(model: Instance) -> Iterable[tuple[str, Instance]]:
    adapter = adapter_of(model)
    return adapter.parts(model) if adapter else ()


def _is_window(part: Instance) -> bool:
    return LAYER in part.attrs and part.attrs[LAYER].operation is not None


def _is_primitive(model: Instance) -> bool:
    return not model.cls.definition and _is_window(model)


def models_in(result: Value, depth: int = 0) -> list[Instance]:
    """The model that a function returned, or those in the container or object that it returned."""
    result = unboxed(result)
    if adapter_of(result) or depth == 2:
        return [result] if _is_model(result) else []
    content = result.attrs if type(result) is Instance else result
    return list(
        dict.fromkeys(model for _, item in entries_of(content) for model in models_in(item, depth + 1))
    )


def _is_model(value: Value) -> bool:
    adapter = adapter_of(value)
    return type(value) is Instance and adapter is not None and adapter.is_model(value)
