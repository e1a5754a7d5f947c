"""A model that a plain class holds in pieces, such as an encoder and a decoder that a method joins."""

from __future__ import annotations

from contextlib import suppress
from typing import NamedTuple

from rflint.discovery.arguments import build
from rflint.interpreter.budget import MAX_SEARCH_STEPS, Budget
from rflint.interpreter.errors import FAILURES
from rflint.interpreter.frames import Function
from rflint.interpreter.stdlib.introspection import parameters_of
from rflint.interpreter.structures import leaves
from rflint.interpreter.values import MISSING, Bound, Instance, Unknown
from rflint.results.places import Site
from rflint.tracing.adapter import adapter_of
from rflint.tracing.execution import Trace
from rflint.tracing.tracer import Tracer

_MAX_METHODS_TRIED = 6


class Joining(NamedTuple):
    method: Bound
    input: str  # the argument, or the entry of one, that goes into the first piece: "batch.image"


def joining_method(vm: Tracer, holder: Instance) -> Joining | None:
    """The first method that passes an argument through one model, and that one's output through another."""
    functions = (
        each for name, each in holder.cls.attrs.items() if type(each) is Function and name != "__init__"
    )
    methods = [Bound(function, holder) for function in functions]
    with_input = [m for m in methods if any(default is MISSING for _, default in parameters_of(m) or ())]
    found = (Joining(m, path) for m in with_input[:_MAX_METHODS_TRIED] if (path := _input_of(vm, m)))
    return next(found, None)


def _input_of(vm: Tracer, method: Bound) -> str:
    trace, outputs = Trace(Budget(MAX_SEARCH_STEPS)), vm.outputs
    vm.outputs = {}  # each method's calls are its first
    with vm.journal.undone(), vm.executing(trace, Site(method.function.code.place)), suppress(*FAILURES):
        build(vm, method, {})
    vm.outputs = outputs
    calls = [use for use in trace.uses if use.keywords is not None and use.arguments]
    if len({use.model for use in calls}) < 2 or not isinstance(first := calls[0].arguments[0], Unknown):
        return ""
    later = (leaf for use in calls[1:] for leaf in leaves(use.arguments))
    if not any(isinstance(leaf, Unknown) and leaf.spot.kind == "tensor-value" for leaf in later):
        return ""
    path, adapter = first.argument.split("."), adapter_of(calls[0].model)
    while adapter and len(path) > 1 and adapter.tensor.find(path[-1]) is not MISSING:
        path.pop()  # as in `batch["image"].to(device)`
    return ".".join(path) if path[0] in (p.name for p, _ in parameters_of(method) or ()) else ""
