"""`six`, which older model code takes its built-ins from. Its own source is too dynamic to follow."""

from __future__ import annotations

from rflint.interpreter.classes import functions
from rflint.interpreter.objects import call, call_method
from rflint.interpreter.stdlib import functional
from rflint.interpreter.stdlib.builtins import BUILTINS
from rflint.interpreter.values import Keywords, Value


def _iterator_of(view: str) -> Value:
    return lambda vm, mapping: call(vm, BUILTINS["iter"], (call_method(vm, mapping, view),))


_MODULES: dict[str, Keywords] = {
    "six": {
        "PY2": False,
        "PY3": True,
        "string_types": (BUILTINS["str"],),
        "integer_types": (BUILTINS["int"],),
        "binary_type": BUILTINS["bytes"],
        "text_type": BUILTINS["str"],
        **functions({f"iter{view}": _iterator_of(view) for view in ("items", "keys", "values")}),
    },
    "six.moves": BUILTINS | functional.MODULES["functools"] | {"xrange": BUILTINS["range"]},
}


def module(name: str) -> Keywords | bool:
    return _MODULES.get(name, False)
