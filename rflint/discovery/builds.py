"""What running a script or a candidate left behind, and which of its objects are models."""

from __future__ import annotations

from collections.abc import Container
from dataclasses import dataclass, field

from rflint.graph.nodes import Layer
from rflint.interpreter.execution import Usage
from rflint.interpreter.journal import Level
from rflint.interpreter.structures import entries_of
from rflint.interpreter.values import Instance, Unknown, Value, unboxed
from rflint.results.places import BlindSpot
from rflint.tracing.adapter import adapter_of
from rflint.tracing.execution import ModelUse


@dataclass
class Build:
    uses: list[ModelUse]
    layers: list[Layer]
    usage: Usage = field(default_factory=Usage)
    changes: Level = field(default_factory=dict)
    result: Value = None
    failure: BlindSpot | None = None
    steps: int = 0
    tensor_arguments: list[str] = field(default_factory=list)  # undeclared arguments that went into a layer

    @property
    def why_no_result(self) -> BlindSpot | None:
        return self.failure or (self.result.spot if isinstance(self.result, Unknown) else None)

    def declared_uses(self, declared_lines: Container[int]) -> list[ModelUse]:
        """The assignments that have a directive."""
        assigned = (use for use in self.uses if use.name and use.place.line in declared_lines)
        return list(
            {u.place: u for u in assigned if isinstance(u.model, Unknown) or adapter_of(u.model)}.values()
        )

    def distinct_uses(self, declared_lines: Container[int]) -> list[ModelUse]:
        """Those, and one use of each other model that is no part of another."""
        declared = self.declared_uses(declared_lines)
        first: dict[int, ModelUse] = {}
        for use in sorted(self.uses, key=lambda use: not use.name):
            if _is_model(use.model):
                first.setdefault(id(use.model), use)
        inside = {id(use.model) for use in declared}
        for use in first.values():
            if adapter := adapter_of(use.model):
                inside.update(id(part) for _, part in adapter.parts(use.model) if part is not use.model)
        return [*declared, *(use for key, use in first.items() if key not in inside)]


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
