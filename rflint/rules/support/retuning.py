"""Words for a window's arguments, and the changes that give it others while it keeps its output size."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from rflint.geometry.algebra.reads import Reads
from rflint.geometry.axes.passing import Sliding, numbers_of
from rflint.geometry.faults.gridding import Rung, dilations_without_holes, missing_levels, reads_of
from rflint.geometry.measure import axis_names
from rflint.geometry.paths import ONE_POSITION
from rflint.graph import operations as ops
from rflint.graph.model import Model
from rflint.graph.nodes import Layer, Node
from rflint.records.places import Place
from rflint.rules.diagnosis import Cure, SetArgument
from rflint.rules.support.remedies import per_axis
from rflint.rules.support.wording import counted, figure, listed

MAX_RATES_LISTED = 12
Numbers = tuple[int, int, int]  # kernel, stride, dilation

_SPELLINGS = (("kernel_size", "pool_size", "ksize"), ("stride", "strides"), ("dilation", "dilation_rate"))


def built_layers(model: Model, kind: type[ops.Operation]) -> Iterator[tuple[Node | Layer, ops.Operation]]:
    """Each layer of that kind once: where it is applied, or as it was built if no input reaches it."""
    seen: set[Layer | None] = set()
    for node in model.graph.nodes:
        if type(node.operation) is kind and not (node.layer and node.layer in seen):
            seen.add(node.layer)
            if node.certain and not (node.layer and node.layer.refusal):
                yield node, node.operation
    for layer in model.layers:
        if type(layer.operation) is kind and layer not in seen and not layer.refusal:
            yield layer, layer.operation


def windows_of(operation: ops.Operation | None) -> dict[int, Numbers]:
    """For each axis where they are known."""
    parts = getattr(operation, "taps", ()) or getattr(operation, "spreads", ())
    return {part.axis: numbers for part in parts if (numbers := numbers_of(part))}


def along(operation: ops.Operation, axes: Sequence[int]) -> str:
    """ " along the width", where the layer has more axes than one."""
    own = list(getattr(operation, "taps", ()) or getattr(operation, "spreads", ()))
    names = [name for part, name in zip(own, axis_names(len(own)), strict=True) if part.axis in axes]
    return f" along {listed(names)}" if len(own) > 1 else ""


def in_words(kernel: int, stride: int, dilation: int) -> str:
    return listed([f"kernel {kernel}", *[f"dilation {dilation}"] * (dilation > 1), f"stride {stride}"])


def rates(dilations: Sequence[int]) -> str:
    """ "1, 2, 4", or of a long series "1, 2, 4 (5 times over)"."""
    texts = [figure(dilation).replace(",", "") for dilation in dilations]
    if len(texts) <= MAX_RATES_LISTED:
        return ", ".join(texts)
    for length in range(1, MAX_RATES_LISTED + 1):
        if texts == texts[:length] * (len(texts) // length):
            return f"{', '.join(texts[:length])} ({len(texts) // length} times over)"
    return ", ".join([*texts[: MAX_RATES_LISTED - 2], "…", texts[-1]])


def retuned(
    part: Node | Layer, new: Mapping[int, Numbers], *, repad: bool = True, always: int | None = None
) -> tuple[SetArgument, ...]:
    """The arguments for those numbers, by axis. The one at place `always` is listed even if it stays."""
    layer = part if isinstance(part, Layer) else part.layer
    before = windows_of(part.operation)
    if layer is None or not before:
        return ()
    after, changes = {**before, **new}, []
    for place, spellings in enumerate(_SPELLINGS):
        old, value = (per_axis(numbers[place] for numbers in side.values()) for side in (before, after))
        if old != value or place == always:
            name = next((name for name in spellings if name in layer.parameters), "")
            changes.append(SetArgument(layer, name, value, old))
    return (*changes, *(_repadded(layer, part.operation, before, after) if repad else ()))


def _repadded(
    layer: Layer, operation: ops.Operation | None, before: dict[int, Numbers], after: dict[int, Numbers]
) -> tuple[SetArgument, ...]:
    """Padding that was half of the window's reach, or all of it, stays so."""
    old, new = [], []
    for taps in getattr(operation, "taps", ()):
        if taps.axis not in before or not isinstance(taps.padding, tuple) or len(set(taps.padding)) > 1:
            return ()
        reach, new_reach = ((side[taps.axis][0] - 1) * side[taps.axis][2] for side in (before, after))
        if taps.padding[0] * 2 != reach and taps.padding[0] != reach:
            return ()
        old.append(taps.padding[0])
        new.append(new_reach // 2 if taps.padding[0] * 2 == reach else new_reach)
    if not old or "padding" not in layer.parameters:
        return ()
    if "strides" in layer.parameters:  # Keras pads by name
        return (SetArgument(layer, "padding", "same", "valid"),) if any(new) and not any(old) else ()
    return (SetArgument(layer, "padding", per_axis(new), per_axis(old)),)


def dilation_cures(
    series: Sequence[Sliding], rungs: Sequence[Rung], entering: Reads = ONE_POSITION
) -> list[Cure]:
    """The largest dilations that leave no holes, with the padding changed too and with it left to follow.

    The `rungs` stand for the last of the series. Those before stay, but complete the list to be replaced.
    """
    lowered = dilations_without_holes(rungs, entering)
    if lowered is None:
        return []
    span = reads_of(rungs, lowered, entering).span
    dilations = [sliding.dilation for sliding in series[: -len(rungs)]] + lowered
    changed = [place for place, sliding in enumerate(series) if sliding.dilation != dilations[place]]
    old = [sliding.dilation for sliding in series[changed[0] : changed[-1] + 1]]
    new = dilations[changed[0] : changed[-1] + 1]
    builders = [_builder(sliding.node) for sliding in series]
    if len(changed) == 1:
        alike = [place for place, builder in enumerate(builders) if builder == builders[changed[0]]]
        which = (
            f"of layer {alike.index(changed[0]) + 1} of the {len(alike)} built here" if alike[1:] else "here"
        )
        text = f"lower the dilation {which} from {old[0]} to {new[0]}, the largest that leaves no holes"
    else:
        text = f"use dilations {rates(new)} in place of {rates(old)}, the largest that leave no holes"
    edited = {builders[place] for place in changed}
    cures = []
    for repad in (True, False):
        changes = (
            change
            for sliding, dilation, builder in zip(series, dilations, builders, strict=True)
            if builder in edited
            for change in retuned(sliding.node, _dilated(sliding, dilation), repad=repad, always=2)
        )
        cures.append(
            Cure(f"{text} (the span is then {figure(span)})", tuple(dict.fromkeys(changes)), proved=True)
        )
    if missing := missing_levels(rungs, entering):
        levels = f"{counted(len(missing), 'level')} with dilation {rates(missing)}"
        cures.append(Cure(f"keep the reach by adding {levels}"))
    return list(dict.fromkeys(cures))


def _builder(node: Node) -> Place | None:
    return node.layer.origin.place if node.layer and node.layer.origin else None


def _dilated(sliding: Sliding, dilation: int) -> dict[int, Numbers]:
    """Axes that are dilated alike stay so."""
    windows = windows_of(sliding.node.operation).items()
    return {axis: (*numbers[:2], dilation) for axis, numbers in windows if numbers == sliding[2:]}
