"""The findings on a built Keras model that is given another shape than its `Input` has."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal

from rflint.geometry.valid_sizes import first_fault
from rflint.graph import operations as ops
from rflint.graph.constraints import WrongShape
from rflint.graph.model import Model
from rflint.rules.diagnosis import Diagnosis, Suggestion
from rflint.rules.support.placing import at_call, label_of, note_on
from rflint.rules.support.witnesses import declared_passes
from rflint.rules.support.wording import shape_text


def refused_inputs(model: Model, of: Literal["call", "data"], code: str) -> Iterator[Diagnosis]:
    for node, wrong in filter(None, map(first_fault, declared_passes(model))):
        expects = node.operation.expects if isinstance(node.operation, ops.Pointwise) else None
        position = expects and expects.of == of and at_call(model, node, breaks_contract=True)
        if position and isinstance(wrong, WrongShape):
            given, expected = shape_text(wrong.given[1:]), shape_text(wrong.expected[1:])
            yield position.report(
                code,
                f"{label_of(node)} is built for samples of {expected}, but gets {given}",
                label=f"gets {given}",
                notes=note_on(node, f"its input is {expected}"),
                suggestions=[Suggestion(f"build the model for {given}"), Suggestion(f"feed {expected}")],
            )
