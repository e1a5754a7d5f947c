"""What `show` says about a model. Whatever is unknown is `None`."""

from __future__ import annotations

from typing import Literal

from msgspec import Struct

from rflint.results.places import BlindSpot, Place

# One entry for each spatial axis of the model's input, in the input's order.
Spans = tuple[int | Literal["unbounded"] | None, ...]


class LayerReport(Struct, frozen=True):
    name: str  # "layer1.0.conv1"
    kind: str  # "conv", "conv_transpose", "pool", "merge", ...
    label: str  # as the user wrote it: "Conv2d"
    place: Place | None  # where it was built
    call: Place | None  # where it was applied
    inputs: tuple[int, ...]  # indices into the model's layers
    shape: tuple[int | None, ...] | None
    shape_text: str  # free sizes spelled out: "(1, 64, ⌈h/2⌉, ⌈w/2⌉)"
    size: tuple[int | None, ...] | None  # the spatial part of the shape
    receptive_field: Spans | None
    stride: tuple[float | None, ...] | None  # input steps between neighbouring outputs
    built_from: tuple[Place, ...] = ()  # the calls that led to `place`, innermost first
    called_from: tuple[Place, ...] = ()  # and those that led to `call`

    @property
    def places(self) -> set[Place]:
        """All the calls that built or applied it."""
        return {place for place in (self.place, self.call, *self.built_from, *self.called_from) if place}


class AxisReport(Struct, frozen=True):
    """One spatial axis of the input, as the model's widest output sees it."""

    name: str  # "height", "time"
    axis: int
    smallest_field: int | None = None  # differs from the receptive field where that varies with position
    stride: float | None = None
    effective_field: int | None = None  # an estimate
    positions_read: int | None = None
    read_runs: tuple[tuple[int, int], ...] = ()  # (start, length) within the field
    seconds: float | None = None
    target: int | None = None  # `min-rf`, in steps
    history: int | None = None  # steps before the present that an output reads
    lookahead: int | None = None  # steps after it, away from the start
    smallest_input: int | None = None
    sizes_that_work: str | None = None  # "multiples of 16"
    lookahead_at_start: int | None = None  # if it is larger there, and a contract had that worked out


class InputReport(Struct, frozen=True):
    """What the outputs read of one input, in that input's own steps."""

    name: str
    receptive_field: Spans | None
    axes: tuple[AxisReport, ...]
    rate: float | None


class ModelReport(Struct, frozen=True):
    name: str
    place: Place
    framework: str
    input_text: str
    receptive_field: Spans | None
    axes: tuple[AxisReport, ...]
    rate: float | None
    global_context: tuple[str, ...]  # layers whose pooled statistics reach the output
    layers: tuple[LayerReport, ...]  # in execution order, inputs first
    unknowns: tuple[BlindSpot, ...]
    run: str | None = None  # the command line of the run that builds it
    configs: tuple[str, ...] = ()  # the configuration files that the run read, relative to the project
    other_inputs: tuple[InputReport, ...] = ()  # the further maps that reach an output
    maker: str = ""  # the project's class that it is of, or else the function that returned it
