"""`torchvision.utils`. Its pictures are for logs, and its source would draw each sample in turn."""

from __future__ import annotations

from rflint.interpreter.classes import functions, nothing
from rflint.interpreter.objects import call
from rflint.interpreter.values import Value
from rflint.libraries.torch import n_tuple
from rflint.tracing.tracer import Tracer


def _make_tuple(vm: Tracer, x: Value, n: Value) -> Value:
    return call(vm, n_tuple(vm, n), (x,))


MODULES = {
    "torchvision.utils": functions({"_log_api_usage_once save_image": nothing, "_make_ntuple": _make_tuple})
}
