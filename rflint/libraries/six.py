"""`six`, which older model code takes its built-ins from. Its own source is too dynamic to follow."""

from __future__ import annotations

from rflint.interpreter.stdlib import functional
from rflint.interpreter.stdlib.builtins import BUILTINS
from rflint.interpreter.values import Keywords

_MODULES: dict[str, Keywords] = {
    "six": {
        "PY2": False,
        "PY3": True,
        "string_types": (BUILTINS["str"],),
        "integer_types": (BUILTINS["int"],),
    },
    "six.moves": BUILTINS | functional.MODULES["functools"] | {"xrange": BUILTINS["range"]},
}


def module(name: str) -> Keywords | bool:
    return _MODULES.get(name, False)
