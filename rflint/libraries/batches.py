"""The one batch that stands for all that a loader gives."""

from __future__ import annotations

from rflint.interpreter.errors import RaisedError
from rflint.interpreter.iteration import stream
from rflint.interpreter.objects import call
from rflint.interpreter.stdlib.builtins import BUILTINS
from rflint.interpreter.structures import map_leaves
from rflint.interpreter.symbols import symbol
from rflint.interpreter.values import OneOf, Unknown, UnknownItems, Value
from rflint.tracing.tensors import Tensor
from rflint.tracing.tracer import Tracer


def unknown_count(vm: Tracer, /, *arguments: Value) -> Unknown:
    """A number that the data decides: a length, a position or a class."""
    return symbol(vm.unknown("missing-file", "this depends on the data"), True)


def once(vm: Tracer, item: Value) -> Value:
    """An iterator of unknown length, all of whose items are like this one. A loop visits only the first."""
    # The program may change the first in place, and the rest come as they are.
    return stream(vm, [item, UnknownItems(unknown_count(vm), [()], item=map_leaves(item, _copy))])


def _copy(leaf: Value) -> Value:
    if type(leaf) is OneOf:
        return OneOf(leaf, [map_leaves(option, _copy) for option in leaf.options], leaf.source)
    return Tensor(leaf.cls, dict(leaf.attrs)) if type(leaf) is Tensor else leaf


def some_batch(vm: Tracer, loader: Value) -> Value:
    """The first item. A loader that gives none lacks its files, so its batches are unknown."""
    try:
        return call(vm, BUILTINS["next"], (call(vm, BUILTINS["iter"], (loader,)),))
    except RaisedError:
        return vm.unknown("missing-file", "it is not known what this loader gives")
