"""Spots a declared shape whose channels stand at the wrong end."""

from __future__ import annotations

from rflint.geometry.valid_sizes import succeeds
from rflint.graph import operations as ops
from rflint.graph.constraints import WrongChannels
from rflint.rules.diagnosis import Suggestion
from rflint.rules.support.witnesses import Witness

MAX_CHANNELS = 4  # grey, colour, colour and alpha
_SET_FORMAT = 'call `keras.backend.set_image_data_format("channels_first")` first'


def looks_swapped(witness: Witness) -> bool:
    """Whether the first input has few positions at one end, and many channels at the other."""
    sizes = witness.shapes[0][1:]
    spatial = [axis for index, axis in witness.inputs.spatial if index == 0]
    if not spatial or len(spatial) != len(sizes) - 1:
        return False
    channels, taken_for_channels = (sizes[0], sizes[-1]) if spatial[0] == 1 else (sizes[-1], sizes[0])
    return channels <= MAX_CHANNELS < taken_for_channels


def data_format(witness: Witness) -> Suggestion | None:
    """The advice for a Keras model whose input and concatenations both have their channels first."""
    operations = [node.operation for node in witness.graph.nodes]
    joins = {each.axis for each in operations if isinstance(each, ops.Concat)}
    if joins == {1} and _reads_keras_default(witness) and looks_swapped(witness):
        return Suggestion(
            f"the model is written channels-first, but Keras takes channels last: {_SET_FORMAT}"
        )
    return None


def _reads_keras_default(witness: Witness) -> bool:
    return witness.inputs.model.framework == "keras" and (0, 1) in witness.inputs.spatial


def swapped_layout(witness: Witness) -> Suggestion | None:
    """The advice to move the channels, if the input looks so and the model then runs."""
    if not looks_swapped(witness):
        return None
    if advice := data_format(witness):
        return advice
    model, (batch, *sizes), *others = witness.inputs.model, *witness.shapes
    reads_last = (0, 1) in witness.inputs.spatial
    moved = (*sizes[1:], sizes[0]) if reads_last else (sizes[-1], *sizes[:-1])
    graph = model.trace_at([(batch, *moved), *others])
    if not succeeds(graph) or any(
        isinstance(d, WrongChannels) for node in graph.nodes for d in node.constraints
    ):
        return None
    given, expected = ("first", "last") if reads_last else ("last", "first")
    shape = moved if model.framework == "keras" and not model.contract.inputs else (batch, *moved)
    text = f"the input looks channels-{given}, but the layers take channels {expected}: use {shape}"
    return Suggestion(f"{text}, or {_SET_FORMAT}" if _reads_keras_default(witness) else text)
