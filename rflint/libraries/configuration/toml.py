"""`tomllib`, `tomli` and `toml`."""

from __future__ import annotations

import re
import tomllib
from typing import Any

from rflint.interpreter.classes import functions, is_a
from rflint.interpreter.errors import exception_class
from rflint.interpreter.state import Interpreter
from rflint.interpreter.stdlib.files import FILE, open_file
from rflint.interpreter.values import Keywords, Value
from rflint.libraries.configuration.reading import Format, ParseFailure, program_data, read


def _parse(text: str) -> Any:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        found = re.search(r" \(at line (\d+), column (\d+)\)$", reason := str(error))
        if found is None:
            return ParseFailure(reason, text.rstrip().count("\n") + 1)
        return ParseFailure(reason[: found.start()], int(found[1]), int(found[2]))


TOML = Format("TOML", (".toml",), _parse)


def _loads(vm: Interpreter, source: Value, /) -> Value:
    return program_data(vm, read(vm, TOML, source))


def _load(vm: Interpreter, source: Value, /) -> Value:
    return _loads(vm, source if is_a(source, FILE) else open_file(vm, source))


def module(name: str) -> Keywords | bool:
    errors = dict.fromkeys(("TOMLDecodeError", "TomlDecodeError"), exception_class("ValueError"))
    return "." not in name and errors | functions({"load": _load, "loads": _loads})
