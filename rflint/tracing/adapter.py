"""What the search for models has to know about a framework."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Literal, NamedTuple

from rflint.interpreter.state import Interpreter
from rflint.interpreter.values import Class, Instance, Value
from rflint.sizes import Shape

LAYER = "<layer>"  # on a framework's layer object, its `Layer`
WRAPPED = "<wrapped>"  # on a class: a function that gives the layer to which an instance passes its calls
ADAPTER = "<adapter>"  # on a framework's base class of layers


class Adapter(NamedTuple):
    name: Literal["torch", "keras"]
    tensor: Class
    method: str  # that a subclass defines its computation in
    is_model: Callable[[Instance], bool]  # whether an object counts as a model when a script builds it
    parts: Callable[[Instance], Iterable[tuple[str, Instance]]]  # it and the layers in it, by name
    has_unknown_part: Callable[[Instance], bool]  # whether something unknown in it may be a layer
    is_training: Callable[[Interpreter, Instance], bool]
    own_inputs: Callable[[Instance], list[Shape] | None]  # the inputs that the model declares itself


def adapter_of(value: Value) -> Adapter | None:
    """The adapter of a layer's or a layer class's framework. None for any other value."""
    cls = value if type(value) is Class else value.cls if type(value) is Instance else None
    found = cls and cls.find(ADAPTER)
    return found if isinstance(found, Adapter) else None
