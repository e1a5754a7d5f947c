"""`configparser`. The real parser holds the texts, and is made anew for each call from what was read."""

from __future__ import annotations

import configparser
from collections.abc import Callable
from functools import cache
from typing import Any

from rflint.interpreter.classes import methods, native_class, nothing
from rflint.interpreter.errors import NotUnderstoodError, exception_class
from rflint.interpreter.iteration import as_list, stream
from rflint.interpreter.objects import set_attribute
from rflint.interpreter.state import Interpreter
from rflint.interpreter.stdlib.files import open_file
from rflint.interpreter.stdlib.host import require_plain
from rflint.interpreter.values import OBJECT, Instance, Keywords, Unknown, Value, Wrapper
from rflint.libraries.configuration.reading import Format, ParseFailure, known, partial_class, read

_SUFFIXES = (".ini", ".cfg", ".conf")
_READ, _OPTIONS = "<read>", "<options>"
Options = tuple[tuple[str, Any], ...]


def _sections(text: str, options: Options) -> Any:
    parser = configparser.RawConfigParser(**dict(options), default_section="\0")
    parser.optionxform = str  # type: ignore[assignment, method-assign]
    try:
        parser.read_string(text, "the file")
    except configparser.Error as error:
        line = getattr(error, "lineno", None) or getattr(error, "errors", [(1,)])[0][0]
        return ParseFailure(error.message.partition("\n")[0], line)
    return {name: dict(parser[name]) for name in parser.sections()}


@cache
def ini_format(options: Options = ()) -> Format:
    return Format("INI", _SUFFIXES, lambda text: _sections(text, options))


class _Bounded(configparser.BasicInterpolation):
    """Refuses values with so many references that expanding them could take long."""

    def __init__(self, inner: Any) -> None:
        self._inner = inner

    def before_get(self, parser: Any, section: str, option: str, value: str, defaults: Any) -> Any:
        if "%" in value or "$" in value:
            texts = (text or "" for name in parser for _, text in parser.items(name, raw=True))
            counts = [count for text in texts if (count := text.count("%(") + text.count("${"))]
            if max(counts, default=0) ** min(len(counts), configparser.MAX_INTERPOLATION_DEPTH) > 100_000:
                raise NotUnderstoodError("with so many references")
        return self._inner.before_get(parser, section, option, value, defaults)

    def before_set(self, parser: Any, section: str, option: str, value: str) -> str:
        return value


def _real(vm: Interpreter, parser: Instance) -> Any:
    style = parser.attrs.get("<interpolation>", parser.cls.find("<interpolation>"))
    inner = style.cls.find("<real>") if isinstance(style, Instance) else configparser.Interpolation
    real = configparser.RawConfigParser(allow_no_value=True, interpolation=_Bounded(inner()))
    if "optionxform" in parser.attrs or type(parser.cls.find("optionxform")).__name__ == "Function":
        real.optionxform = str  # type: ignore[assignment, method-assign]
    for sections in known(parser.attrs.get(_READ, ()), tuple):
        vm.step(len(sections))
        real.read_dict(sections)
    return real


def _add(vm: Interpreter, parser: Instance, sections: Value) -> None:
    before = parser.attrs.get(_READ, ())
    set_attribute(vm, parser, _READ, (*before, sections) if type(before) is tuple else before)


def _init(vm: Interpreter, parser: Instance, defaults: Value = None, **options: Value) -> None:
    if "interpolation" in options:
        set_attribute(vm, parser, "<interpolation>", options.pop("interpolation"))
    simple = ("allow_no_value", "comment_prefixes", "delimiters", "inline_comment_prefixes", "strict")
    try:
        require_plain((defaults, *options.values()))
        if not options.keys() <= {*simple, "empty_lines_in_values"}:
            raise NotUnderstoodError("with these options")
    except NotUnderstoodError:
        set_attribute(
            vm, parser, _READ, vm.unknown("unmodelled", "these options of a parser are not modelled")
        )
        return
    frozen = tuple((name, tuple(value) if type(value) is list else value) for name, value in options.items())
    set_attribute(vm, parser, _OPTIONS, frozen)
    _add(vm, parser, {"DEFAULT": dict(defaults or {})})


def _read_source(vm: Interpreter, parser: Instance, content: Value, /, source: Value = None) -> None:
    try:
        _add(vm, parser, read(vm, ini_format(parser.attrs.get(_OPTIONS, ())), content))
    except NotUnderstoodError as error:
        cause = (
            error.cause if isinstance(error.cause, Unknown) else vm.unknown("text", "this text is unknown")
        )
        set_attribute(vm, parser, _READ, cause)


def _read(vm: Interpreter, parser: Instance, filenames: Value, encoding: Value = None) -> Value:
    paths = as_list(vm, filenames if type(filenames) in (list, tuple) else (filenames,))
    for path in paths:
        _read_source(vm, parser, open_file(vm, path, encoding=encoding))
    return paths


def _set(vm: Interpreter, parser: Instance, section: Value, option: Value, value: Value = None) -> None:
    _read_dict(vm, parser, {section: {option: value}})


def _read_dict(vm: Interpreter, parser: Instance, dictionary: Value) -> None:
    try:
        require_plain((dictionary,))
        _add(
            vm,
            parser,
            {name: dict(known(entries, dict)) for name, entries in known(dictionary, dict).items()},
        )
    except NotUnderstoodError:
        set_attribute(
            vm, parser, _READ, vm.unknown("unknown-value", "an unknown value was put in this parser")
        )


def _query(name: str) -> Callable[..., Value]:
    def run(vm: Interpreter, owner: Instance, /, *arguments: Value, **keywords: Value) -> Value:
        parser, section = owner.wrapped if isinstance(owner, Wrapper) else (owner, None)
        require_plain((*arguments, *keywords.values()))
        real = _real(vm, parser)
        try:
            result = getattr(real if section is None else real[section], name)(*arguments, **keywords)
            return _result(vm, parser, result)
        except (configparser.Error, KeyError, ValueError, TypeError) as error:
            raise vm.error("ValueError" if type(error) is ValueError else "KeyError", str(error)) from None

    return run


def _result(vm: Interpreter, parser: Instance, result: Any) -> Value:
    if isinstance(result, configparser.SectionProxy):
        return Wrapper(_SECTION, (parser, result.name), {"name": result.name})
    if isinstance(result, str | int | float | None):
        return result
    if isinstance(result, dict):
        return vm.fresh(dict(result))
    items = [_result(vm, parser, item) for item in result]
    return tuple(items) if type(result) is tuple else vm.fresh(items)


_QUERIES = "__contains__ __getitem__ __len__ get getboolean getfloat getint items keys values"
_MAPPING = methods({name: _query(name) for name in _QUERIES.split()})
_MAPPING |= methods({"__iter__": lambda vm, owner: stream(vm, _query("keys")(vm, owner))})
_SECTION = partial_class(
    "SectionProxy",
    OBJECT,
    _MAPPING,
    methods({"__setitem__": lambda vm, view, *entry: _set(vm, view.wrapped[0], view.wrapped[1], *entry)}),
)
_STYLES = {
    style.__name__: native_class(style.__name__, OBJECT, {"<real>": style})
    for style in (configparser.BasicInterpolation, configparser.ExtendedInterpolation)
}
_RAW = partial_class(
    "RawConfigParser",
    OBJECT,
    _MAPPING,
    methods({name: _query(name) for name in "defaults has_option has_section options sections".split()}),
    methods(
        {
            "__init__": _init,
            "__setitem__": lambda vm, parser, name, entries: _read_dict(vm, parser, {name: entries}),
            "add_section": lambda vm, parser, name: _read_dict(vm, parser, {name: {}}),
            "read": _read,
            "read_dict": _read_dict,
            "read_file read_string readfp": _read_source,
            "set": _set,
            "write": nothing,
        }
    ),
)
_PARSER = native_class("ConfigParser", _RAW, {"<interpolation>": Instance(_STYLES["BasicInterpolation"], {})})


def ini_data(vm: Interpreter, sections: Any) -> Instance:
    """A parser that has read those sections."""
    return vm.new(_PARSER, {_READ: (sections,)})


def module(name: str) -> Keywords | bool:
    errors = dict.fromkeys(("Error", "NoOptionError", "NoSectionError"), exception_class("KeyError"))
    parsers = {"ConfigParser": _PARSER, "RawConfigParser": _RAW, "SafeConfigParser": _PARSER}
    return "." not in name and errors | parsers | _STYLES
