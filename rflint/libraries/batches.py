"""The one batch that stands for all that a loader gives."""

from __future__ import annotations

from rflint.interpreter.errors import RaisedError
from rflint.interpreter.objects import call
from rflint.interpreter.stdlib.builtins import BUILTINS
from rflint.interpreter.values import Value
from rflint.tracing.tracer import Tracer


def some_batch(vm: Tracer, loader: Value) -> Value:
    """The first item. A loader that gives none lacks its files, so its batches are unknown."""
    try:
        return call(vm, BUILTINS["next"], (call(vm, BUILTINS["iter"], (loader,)),))
    except RaisedError:
        return vm.unknown("missing-file", "it is not known what this loader gives")
