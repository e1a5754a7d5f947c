"""Declaring a transform: an object that keeps its arguments, and is called on data."""

from __future__ import annotations

from collections.abc import Callable

from rflint.interpreter.classes import methods, native_class
from rflint.interpreter.objects import call
from rflint.interpreter.values import Class, Instance, Keywords, Unknown, Value
from rflint.libraries.binding import bound, declared, parse_parameters
from rflint.libraries.torch.modules import MODULE, initialise
from rflint.results.places import BlindSpot
from rflint.tracing.tracer import Tracer

_OTHER_SETTING = Unknown(BlindSpot("unmodelled", "this setting of a transform is not followed"))


def _call(vm: Tracer, transform: Instance, /, *arguments: Value, **keywords: Value) -> Value:
    """A script's call of a transform is no call of a model."""
    return call(vm, transform.cls.find("forward"), (transform, *arguments), keywords)


def transform_class(
    name: str, spec: str, forward: Callable[..., Value], base: Class = MODULE, extra: Keywords | None = None
) -> Class:
    """`spec` names the first parameters. `forward` takes the machine, their values and the inputs."""

    def construct(vm: Tracer, given: Keywords) -> None:
        transform = given.pop("self")
        if base is MODULE:
            initialise(vm, transform)
        vm.touch(transform.attrs)
        transform.attrs.update(given)
        if base is MODULE and "Crop" in name and type(given.get("size")) is int:  # as subclasses read it
            transform.attrs["size"] = given["size"], given["size"]

    def run(vm: Tracer, transform: Instance, /, *inputs: Value, **keywords: Value) -> Value:
        return bound(forward)(vm, parse_parameters(spec) | transform.attrs, *inputs, **keywords)

    calls = {"__call__": _call, "forward": run} if base is MODULE else {"__call__": run}
    constructor = declared(name, f"self {spec}", construct, lenient=True)
    made = native_class(name, base, {"__init__": constructor}, methods(calls), extra or {})
    made.open = _OTHER_SETTING  # which a subclass may read
    return made
