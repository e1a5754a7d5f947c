"""`json`, and the packages that stand in for it."""

from __future__ import annotations

import json
from typing import Any

from rflint.interpreter.classes import functions, nothing
from rflint.interpreter.errors import NotUnderstoodError, exception_class
from rflint.interpreter.objects import call
from rflint.interpreter.operators import is_plain
from rflint.interpreter.state import Interpreter
from rflint.interpreter.stdlib.host import pure
from rflint.interpreter.values import Keywords, Value
from rflint.libraries.configuration.reading import Format, ParseFailure, program_data, read


def _parse(text: str) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        return ParseFailure(error.msg, error.lineno, error.colno)


JSON = Format("JSON", (".json",), _parse)


def load_json(
    vm: Interpreter,
    source: Value,
    /,
    object_hook: Value = None,
    object_pairs_hook: Value = None,
    encoding: Value = None,
) -> Value:
    return built_with_hooks(vm, read(vm, JSON, source), object_hook, object_pairs_hook)


def built_with_hooks(
    vm: Interpreter, data: Any, object_hook: Value = None, object_pairs_hook: Value = None
) -> Value:
    def mapping(entries: Value) -> Value:
        if object_pairs_hook is not None:
            return call(vm, object_pairs_hook, (vm.fresh(list(entries.items())),))
        return entries if object_hook is None else call(vm, object_hook, (entries,))

    return program_data(vm, data, mapping)


def _dumps(vm: Interpreter, value: Value, /, **options: Value) -> Value:
    """Programs copy a configuration by writing and reading it."""
    if not is_plain(value):
        raise NotUnderstoodError("on this value")
    return pure(json.dumps, 100)(vm, value, **options)


def module(name: str) -> Keywords | bool:
    return "." not in name and {
        "JSONDecodeError": exception_class("ValueError"),
        **functions({"load loads": load_json, "dump": nothing, "dumps": _dumps}),
    }
