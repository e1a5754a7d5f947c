"""How a modelled layer class is declared."""

from __future__ import annotations

from collections.abc import Callable
from operator import is_
from typing import NamedTuple

from rflint.interpreter.binding import is_from_inside
from rflint.interpreter.classes import methods, native_class, nothing
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.frames import Function
from rflint.interpreter.values import (
    Class,
    Instance,
    Keywords,
    Value,
)
from rflint.libraries.binding import declared, parse_parameters
from rflint.libraries.initialisers import reset
from rflint.libraries.layers import refuse_floats
from rflint.libraries.torch.modules import MODULE, children_of, initialise
from rflint.libraries.torch.writing import REPLACED
from rflint.tracing.adapter import LAYER
from rflint.tracing.tensors import Tensor
from rflint.tracing.tracer import Tracer

_SIZES = "<sizes>"  # on a layer: the names of the arguments that sized its weights, and their values


class Helpers(NamedTuple):
    """The methods that a layer's own `forward` calls, and the `forward` for a subclass that overrides one."""

    names: tuple[str, ...]
    forward: Callable[..., Value]


def _overrides(module: Instance, helpers: Helpers) -> bool:
    if not module.cls.definition:
        return not module.attrs.keys().isdisjoint(helpers.names)
    return any(name in module.attrs or type(module.cls.find(name)) is Function for name in helpers.names)


def known_weight(attrs: Keywords) -> Tensor | None:
    weight = attrs.get("weight")
    return weight if type(weight) is Tensor and REPLACED not in weight.attrs else None


def as_built(attrs: Keywords) -> Keywords:
    """A layer's attributes, without changes to those that only sized its weights, which have no effect."""
    sizes = attrs.get(_SIZES)
    if type(sizes) is not tuple or all(map(is_, map(attrs.get, sizes[0]), sizes[1])):
        return attrs
    # They are all that is known of a weight that can't be read.
    return (
        attrs if "weight" in attrs and known_weight(attrs) is None else attrs | dict(zip(*sizes, strict=True))
    )


def layer_class(
    name: str,
    spec: str,
    forward: Callable[..., Value],
    built: Callable[[Tracer, Instance], None] | None = None,
    base: Class = MODULE,
    recorded: bool = True,
    extra: Keywords | None = None,
    sizes: tuple[str, ...] = (),
    helpers: Helpers | None = None,
    takes_module: bool = False,
) -> Class:
    """A layer whose constructor stores its arguments, named in `spec`, as attributes.

    `forward` takes the machine, those attributes and the inputs. A `recorded` layer has a `Layer`. The
    further arguments of any other are harmless. `sizes` names the arguments that only size its weights.
    With `takes_module`, `forward` is given the module itself.
    """
    names = tuple(name for name in parse_parameters(spec) if name not in ("device", "dtype"))
    sizing = tuple(name for name in sizes if name in names)
    stored = set(names) - {"bias"}  # the flag gives way to the weight of that name

    def construct(vm: Tracer, given: Keywords) -> None:
        module = given.pop("self")
        initialise(vm, module)
        vm.touch(module.attrs)
        module.attrs.update(given)
        if recorded:
            module.attrs[LAYER] = vm.new_layer(name, names)
        if built:
            built(vm, module)
        if sizes:
            if recorded:
                refuse_floats(module.attrs, sizing)
            module.attrs[_SIZES] = sizing, tuple(map(module.attrs.get, sizing))

    def run(vm: Tracer, module: Instance, /, *inputs: Value, **keywords: Value) -> Value:
        if not inputs and "input" in keywords:
            inputs = (keywords.pop("input"),)
        is_built = module.attrs.keys() >= stored or (
            takes_module and stored <= {*module.attrs, *children_of(vm, module)}
        )
        if (recorded and LAYER not in module.attrs) or not is_built:
            raise NotUnderstoodError(f"as `{name}.__init__` was not called")
        try:
            if takes_module:
                return forward(vm, module, *inputs, **keywords)
            if helpers and _overrides(module, helpers):
                return helpers.forward(vm, module, *inputs, **keywords)
            return forward(vm, as_built(module.attrs) if sizes else module.attrs, *inputs, **keywords)
        except TypeError as error:
            if is_from_inside(error):
                raise
            raise vm.error("TypeError", f"`{name}` does not take these inputs") from None

    attrs = {"__init__": declared(name, f"self {spec} device=None dtype=None", construct, not recorded)}
    forwards = methods(
        {"forward": run, "reset_parameters": reset, "reset_running_stats flatten_parameters": nothing}
    )
    forwards["forward"].name = name
    return native_class(name, base, attrs, forwards, extra or {})
