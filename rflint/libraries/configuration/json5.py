"""`json5` and its kin, as far as they are JSON with comments and trailing commas."""

from __future__ import annotations

import re
from typing import Any

from rflint.interpreter.classes import functions, nothing
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.state import Interpreter
from rflint.interpreter.values import Keywords, Value
from rflint.libraries.configuration.json import JSON, built_with_hooks
from rflint.libraries.configuration.reading import Format, ParseFailure, read

_TEXT = r'("(?:[^"\\]|\\.)*")'
_COMMENT = re.compile(rf"{_TEXT}|//[^\n]*|/\*(?s:.*?)(?:\*/|\Z)")
_TRAILING_COMMA = re.compile(rf"{_TEXT}|,(?=\s*[\]}}])")
_OTHER_SYNTAX = object()


def _parse(text: str) -> Any:
    for extra in (_COMMENT, _TRAILING_COMMA):
        text = extra.sub(lambda match: match[1] or " ", text)
    data = JSON.parse(text)
    return _OTHER_SYNTAX if type(data) is ParseFailure else data  # the real reader may well take it


_JSON5 = Format("JSON5", (".json", ".json5", ".jsonc"), _parse)


def _load(vm: Interpreter, source: Value, /, *, encoding: Value = None, **hooks: Value) -> Value:
    if (data := read(vm, _JSON5, source)) is _OTHER_SYNTAX:
        raise NotUnderstoodError("on more than JSON with comments")
    if not hooks.keys() <= {"object_hook", "object_pairs_hook"}:
        raise NotUnderstoodError("with these arguments")
    return built_with_hooks(vm, data, **hooks)


def module(name: str) -> Keywords | bool:
    return "." not in name and functions({"load loads": _load, "dump": nothing})
