"""An execution that is traced: its mode, its graph, and the models that it used."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from rflint.interpreter.execution import Execution
from rflint.interpreter.values import Keywords, Value
from rflint.results.places import Place
from rflint.sizes import EVERY_SIZE, Domain
from rflint.tracing.builder import GraphBuilder


class Mode(Enum):
    SCRIPT = auto()  # top-level code or a builder, whose calls of whole models are noted
    PASS = auto()  # one input going through one model
    GUESS = auto()  # a pass whose input has a guessed rank


class ModelUse(NamedTuple):
    """A model that a script bound to a name, called, or handed to code that is not followed."""

    model: Value
    place: Place
    name: str = ""
    arguments: tuple[Value, ...] = ()
    keywords: Keywords | None = None  # None unless it was called
    is_fed: bool = False  # whether it was called on the run's data
    training: bool = False
    domain: Domain = EVERY_SIZE  # the sizes of the data that get to the call
    fails: bool = False  # whether it is on an example that the model did not take
    state: list[Value] | None = None  # of the model, where it is known to have taken the data


@dataclass(slots=True, eq=False)
class Trace(Execution):
    recorder: GraphBuilder = field(default_factory=GraphBuilder)
    mode: Mode = Mode.SCRIPT
    training: bool = False  # of a pass
    evaluated: frozenset[Value] = frozenset()  # in a pass for a target: the layers that `eval()` reaches
    read_training: bool = False  # whether any code asked if it is training
    uses: list[ModelUse] = field(default_factory=list)
    tensor_arguments: list[str] = field(default_factory=list)  # undeclared arguments that went into a layer
