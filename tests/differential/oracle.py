"""What rflint ought to say about a program: the rules' definitions, applied to measurements."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

from . import gradients, running
from .gradients import Probe
from .program import Axes, Program, Step

RUN_TIME_CODES = ("RF301", "RF303", "RF304", "RF305", "RF307")
FIELD_CODES = ("RF101", "RF102", "RF201")
CODES = (*FIELD_CODES, *RUN_TIME_CODES, "RF403")
ANYWHERE: frozenset[Step] = frozenset()


@dataclass
class Truth:
    # For each rule that can be judged, its causes, each with the steps at which a finding may stand.
    causes: dict[str, set[frozenset[Step]]] = field(default_factory=dict)
    # Real faults that another layer has a share in. One cause gives one finding, so these may go untold.
    shared: dict[str, set[frozenset[Step]]] = field(default_factory=dict)
    fields: dict[Step, Axes] = field(default_factory=dict)
    working_sizes: list[dict[int, bool]] = field(default_factory=list)  # one period of each free axis
    output_shapes: dict[Axes, tuple[int, ...]] = field(default_factory=dict)  # by the free sizes


def establish(program: Program, source: str) -> Truth:
    truth = Truth({code: set() for code in RUN_TIME_CODES})
    last = program.steps[-1]
    # The steps, run one by one, have to be the model that the file holds.
    stepwise = None if last.value is None else tuple(last.value.shape)
    whole = running.output_shape(source, program.shape(program.sizes))
    assert whole == stepwise, f"the file gives {whole}, and its steps give {stepwise}"

    if last.value is None and last.recipe.kind != "merge":
        truth.causes = {code: set() for code in RUN_TIME_CODES if not (program.free and code == "RF301")}
        truth.causes[_refusal(last)] = {frozenset([last])}
        return truth
    if program.free and program.is_measurable:
        _sweep(program, truth)
    elif program.free:
        del truth.causes["RF301"]
    elif last.value is None:
        truth.causes["RF301"].add(frozenset([last]))
    if last.value is not None and program.is_measurable and not (program.free and _varies(program)):
        _measure(program, truth)
    return truth


def _refusal(step: Step) -> str:
    """Why a step raises: a count is wrong, or the map is too small, or it would refuse any map."""
    if step.recipe.kind in ("flatten", "head"):
        return "RF304"
    source = step.inputs[0]
    roomy = list(source.value.shape)
    for axis in step.program.axes:
        roomy[source.dim(axis)] += 24
    if _takes(step, roomy):
        return "RF303"
    # A Keras layer is built for whatever channels it gets first.
    wider = [roomy[0], roomy[1] + 1, *roomy[2:]]
    return "RF307" if step.program.framework == "torch" and _takes(step, wider) else "RF305"


def _takes(step: Step, shape: list[int]) -> bool:
    try:
        step.apply([running.positive(shape)])
    except running.REFUSALS:
        return False
    return True


def _sweep(program: Program, truth: Truth) -> None:
    """Runs one period of sizes: all axes together to find the first merge that fails, then each alone."""
    shifts = [range(0, program.period(axis), program.multiple) for axis in program.axes]
    start = [size + 2 * program.period(axis) for axis, size in enumerate(program.sizes)]
    diagonal = [
        [size + steps[i % len(steps)] for size, steps in zip(start, shifts, strict=True)]
        for i in range(max(map(len, shifts)))
    ]
    failures = [program.first_failure(sizes) for sizes in diagonal]
    for sizes, failure in zip(diagonal, failures, strict=True):
        if not failure:
            truth.output_shapes[tuple(sizes)] = tuple(program.run(sizes)[program.steps[-1]].shape)
    if failing := [step for step in program.steps if step in failures]:
        truth.causes["RF301"].add(frozenset(failing[:1]))
    if None not in failures:
        return
    works = diagonal[failures.index(None)]
    for axis, steps in enumerate(shifts):
        sizes = [start[axis] + shift for shift in steps]
        trials = ([*works[:axis], size, *works[axis + 1 :]] for size in sizes)
        truth.working_sizes.append({t[axis]: not (failing and program.first_failure(t)) for t in trials})


def _varies(program: Program) -> bool:
    """Whether fields may differ between input sizes, so that a free input has no one field."""
    return any(step.recipe.aligned_by_size for step in program.steps) and (
        program.causal or any(step.recipe.kind in ("merge", "resize", "transposed") for step in program.steps)
    )


def _measure(program: Program, truth: Truth) -> None:
    if program.causal:
        size = program.enlarged(0) if program.free else program.sizes[0]
        if (leaks := gradients.leaks(program, size)) is not None:
            truth.causes["RF403"] = {ANYWHERE} if leaks else set()
    probes = [gradients.probe(program, axis) for axis in program.axes]
    if None in probes:
        return
    truth.causes |= {code: set() for code in FIELD_CODES}
    output = program.maps[-1]
    for probe in filter(None, probes):
        fields = {step: probe.fields(step) for step in program.maps[1:]}
        for step, phases in fields.items():
            span = max(row[-1] - row[0] + 1 for row in phases)
            truth.fields[step] = (*truth.fields.get(step, ()), span)
        for cause, is_sole in _skips(probe).items():
            (truth.causes if is_sole else truth.shared).setdefault("RF101", set()).add(cause)
        truth.causes["RF102"] |= _gaps(probe)
        if any(map(_has_inner_holes, fields[output])) and _stacks_dilation(program, probe.axis):
            causes = truth.shared if _has_other_cause_of_holes(probe) else truth.causes
            causes.setdefault("RF201", set()).add(ANYWHERE)


def _skips(probe: Probe) -> dict[frozenset[Step], bool]:
    """Strided windows that pass over positions which no path reads, grouped by their fork.

    False where another reader of the fork does read them, and a later stride drops what it read.
    """
    maps, axis = probe.program.maps, probe.axis
    forks: dict[Step, Step] = {}
    for step in maps:
        sources = {forks[source] for source in _values_of(step)}
        forks[step] = sources.pop() if len(sources) == 1 and _keeps_positions(step, axis) else step
    found = {}
    for fork in set(forks.values()):
        readers = [s for s in maps if forks[s] is s and fork in map(forks.get, _values_of(s))]
        strided = [s for s in readers if s.recipe.kind != "transposed" and s.along(s.recipe.stride, axis) > 1]
        guilty = frozenset(step for step in strided if probe.unread(fork, step))
        if guilty and (unread := probe.unread(fork, maps[-1])):
            # A stride after a fixed filter is meant.
            is_average = fork.recipe.kind == "pool" and not fork.recipe.stand_in
            is_blurred = is_average or "ops.ones" in fork.recipe.call
            is_sole = bool(unread.intersection(*(probe.unread(fork, step) for step in readers)))
            found[guilty] = is_sole and not is_blurred
    return found


def _values_of(step: Step) -> tuple[Step, ...]:
    """Its inputs, but for one that only lends its size."""
    return step.inputs if step.recipe.kind == "merge" else step.inputs[:1]


def _keeps_positions(step: Step, axis: int) -> bool:
    """Whether each output along the axis is made from one input position, and no position is dropped."""
    recipe = step.recipe
    is_narrow = step.along(recipe.kernel, axis) == 1 and recipe.kind != "resize"
    return is_narrow and step.jump[axis] == step.inputs[0].jump[axis]


def _gaps(probe: Probe) -> set[frozenset[Step]]:
    transposed = (step for step in probe.program.maps if step.recipe.kind == "transposed")
    return {frozenset([step]) for step in transposed if probe.unwritten(step)}


def _has_inner_holes(read: list[int]) -> bool:
    tenth = math.ceil((read[-1] - read[0] + 1) / 10)
    return bool(set(range(read[0] + tenth, read[-1] + 1 - tenth)) - set(read))


def _has_other_cause_of_holes(probe: Probe) -> bool:
    """Whether a stride, a stepped slice or a dilated pool makes holes too. One cause gives one finding."""
    for step in probe.program.maps[1:]:
        recipe = step.recipe
        if recipe.kind == "transposed" and probe.unwritten(step):
            return True
        if recipe.kind == "pool" and step.along(recipe.dilation, probe.axis) > 1:
            return True
        if step.jump[probe.axis] > step.inputs[0].jump[probe.axis] and probe.unread(step.inputs[0], step):
            return True
    return False


def _stacks_dilation(program: Program, axis: int) -> bool:
    """Whether a dilated conv lies in series with another that is wider than 1."""
    wide = {s for s in program.maps if s.recipe.kind == "conv" and s.along(s.recipe.kernel, axis) > 1}
    dilated = {step for step in wide if step.along(step.recipe.dilation, axis) > 1}
    return any(step.ancestors & (wide if step in dilated else dilated) for step in wide)
