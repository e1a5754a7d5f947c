"""RF302: merged branches have one size, but are centred a step or more apart."""

from __future__ import annotations

from collections.abc import Iterator

from rflint.geometry.faults.alignment import Misalignment, find_misalignments
from rflint.graph import operations as ops
from rflint.graph.nodes import Node
from rflint.results.wording import counted
from rflint.rules.diagnosis import Diagnosis, Suggestion
from rflint.rules.facts import ModelFacts
from rflint.rules.support.placing import at_call, label_of, note_on
from rflint.rules.support.wording import listed


def check(facts: ModelFacts) -> Iterator[Diagnosis]:
    model = facts.model
    geometry = facts.geometry
    by_merge: dict[Node, list[Misalignment]] = {}
    for misalignment in find_misalignments(geometry):
        by_merge.setdefault(misalignment.merge, []).append(misalignment)
    for merge, (first, *others) in by_merge.items():
        position = at_call(model, merge)
        if position is None:
            continue
        alike = [first, *(other for other in others if other.steps == first.steps)]
        where = f" along {listed(found.axis.name for found in alike)}" * (len(geometry.axes) > 1)
        steps = round(float(first.steps), 2)
        branches = ((first.earlier, "earlier"), (first.later, "later"))
        notes = (
            note_on(branch, f"this branch, which ends in {label_of(branch)}, is centred {side}")
            for branch, side in branches
            if not isinstance(branch.operation, ops.Input)
        )
        yield position.report(
            "RF302",
            f"branches are misaligned here: their centres lie {counted(steps, 'step')} apart{where}",
            label=f"that is {float(first.steps * first.stride):g} in the input",
            notes=[note for pair in notes for note in pair],
            suggestions=[
                Suggestion("pad and crop both ends of each branch equally"),
                Suggestion(f"shift one branch by {counted(round(steps), 'step')}"),
            ],
        )
