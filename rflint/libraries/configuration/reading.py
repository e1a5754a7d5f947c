"""What the readers of all formats share: finding the text, parsing it once, and naming a broken file."""

from __future__ import annotations

import codecs
import os
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

from rflint.interpreter.budget import MAX_ITEMS
from rflint.interpreter.classes import is_a, native_class
from rflint.interpreter.errors import NotUnderstoodError, RaisedError
from rflint.interpreter.evaluation import literal_value
from rflint.interpreter.objects import call_method
from rflint.interpreter.state import Interpreter
from rflint.interpreter.stdlib.files import FILE, absent, origin_of
from rflint.interpreter.values import OBJECT, Class, Instance, Keywords, Unknown, Value, unboxed
from rflint.results.places import BlindSpot, Place

MAX_DEPTH = 50
TOO_LARGE = "it is too large or too deeply nested"
BYTE_ORDER_MARK = "it starts with a byte order mark, which its reader refuses"


class ParseFailure(NamedTuple):
    reason: str
    line: int = 1
    column: int = 1


class Format(NamedTuple):
    name: str
    suffixes: tuple[str, ...]
    parse: Callable[[str], Any]  # gives a `ParseFailure` for bad text, and depends on nothing but the text
    takes_byte_order_mark: bool = False


@lru_cache(maxsize=512)
def parsed(format: Format, text: str) -> Any:
    """The text's data, which all runs share and none may change."""
    try:
        return format.parse(text) if len(text) <= MAX_ITEMS else ParseFailure(TOO_LARGE)
    except RecursionError:
        return ParseFailure(TOO_LARGE)
    except ValueError as error:
        return ParseFailure(str(error))


def read(vm: Interpreter, format: Format, source: Value, noted: bool = True) -> Any:
    """The shared data of an open file or a text. Raises `NotUnderstoodError` if there is none."""
    source = unboxed(source)
    text = call_method(vm, source, "read") if isinstance(source, Instance) else source
    origin = origin_of(vm, source)
    if noted and (origin is not None or isinstance(text, Unknown)):
        vm.process.note_configuration(text if origin is None else origin, format.suffixes)
    elif noted and (last := vm.process.last_read).endswith(format.suffixes):
        vm.process.note_configuration(last, format.suffixes)  # the program took its comments out first
    if type(text) is bytes:
        text = text.decode("utf-8-sig", "replace")
    if type(text) is not str:
        raise NotUnderstoodError(text if isinstance(text, Unknown) else "on this")
    if text.startswith("version https://git-lfs"):  # a pointer to data that was not fetched
        raise NotUnderstoodError(absent(vm, text))
    path = vm.process.absolute(origin) if isinstance(origin, str) else None
    is_refused = path and not format.takes_byte_order_mark and _keeps_byte_order_mark(vm, source, path)
    data = ParseFailure(BYTE_ORDER_MARK) if is_refused else parsed(format, text)
    if type(data) is ParseFailure:
        raise _failure(vm, format, path, data)
    return data


def _keeps_byte_order_mark(vm: Interpreter, source: Value, path: str) -> bool:
    if not is_a(source, FILE) or "b" in source.attrs["mode"]:
        return False
    has_mark = (vm.process.files.read(path) or b"").startswith(codecs.BOM_UTF8)
    return has_mark and source.attrs.get("encoding") in (None, "utf-8", "utf8", "UTF-8")


def _failure(vm: Interpreter, format: Format, path: str | None, failure: ParseFailure) -> Exception:
    """A program may try one reader after another, so only a file of this format is broken for certain."""
    if failure.reason == TOO_LARGE:
        return NotUnderstoodError(
            vm.unknown("unreadable-arguments", f"this {format.name} can't be read: {TOO_LARGE}")
        )
    is_attempt = vm.execution.catchers or vm.execution.doubts
    if path is None or (is_attempt and not path.endswith(format.suffixes)):
        return vm.error("ValueError", f"invalid {format.name}")
    return note_broken(vm, path, failure._replace(reason=f"invalid {format.name}: {failure.reason}"))


def note_broken(vm: Interpreter, path: str, failure: ParseFailure) -> NotUnderstoodError:
    """The error to raise for a configuration that the run needs, and that its reader would refuse."""
    reason, line, column = " ".join(failure.reason.split())[:200], failure.line, failure.column
    vm.process.broken[path] = Place(path, line, column, line, column), reason
    where = f"`{os.path.basename(path)}` can't be read at line {line}"
    return NotUnderstoodError(vm.unknown("unreadable-arguments", f"{where}: {reason}"))


def program_data(vm: Interpreter, data: Any, mapping: Callable[[Value], Value] | None = None) -> Value:
    """The program's own copy of shared data. `mapping` is applied to each dict, innermost first."""
    if type(data) is list:
        vm.step(1 + (len(data) >> 4))
        return vm.fresh([program_data(vm, item, mapping) for item in data])
    if type(data) is dict:
        vm.step(1 + (len(data) >> 4))
        entries = vm.fresh({key: program_data(vm, item, mapping) for key, item in data.items()})
        return mapping(entries) if mapping else entries
    return data if isinstance(data, str | int | float | None) else date(vm)


def date(vm: Interpreter) -> Unknown:
    return vm.unknown("unmodelled", "dates are not modelled")


def known(value: Value, *kinds: type) -> Value:
    """The value, without the class around it. Raises `NotUnderstoodError` if it is of no such kind."""
    if type(content := unboxed(value)) not in kinds:
        raise NotUnderstoodError(content if isinstance(content, Unknown) else "with these arguments")
    return content


def partial_class(name: str, base: Class = OBJECT, /, *tables: Keywords) -> Class:
    """A library's class, whose other attributes are unknown."""
    cls = native_class(name, base, *tables)
    cls.open = Unknown(BlindSpot("unmodelled", f"this part of `{name}` is not modelled"))
    return cls


def written_arguments(vm: Interpreter) -> list[Value]:
    """`sys.argv[1:]`. A partly unknown word keeps its text, so that `key=...` spoils only that key."""
    words, given = vm.process.argv[1:], vm.process.run.arguments if vm.process.run else ()
    if len(words) != len(given):
        return words
    return [text if isinstance(word, Unknown) else word for word, text in zip(words, given, strict=True)]


def literal_or_text(vm: Interpreter, value: Value) -> Value:
    """The Python literal that a text spells, or else the value itself."""
    try:
        return literal_value(vm, value) if type(value) is str else value
    except RaisedError:
        return value
