"""gin: bindings that fill in the arguments of configurable functions and classes."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from rflint.interpreter.classes import functions, methods, native_class, nothing
from rflint.interpreter.evaluation import evaluate_text
from rflint.interpreter.frames import Function
from rflint.interpreter.iteration import as_list
from rflint.interpreter.objects import call, find_attribute
from rflint.interpreter.stdlib.files import path_text, read_file
from rflint.interpreter.stdlib.introspection import parameters_of
from rflint.interpreter.values import OBJECT, OPEN, Class, Keywords, Native, Unknown, Value
from rflint.libraries.configuration.omegaconf import context
from rflint.libraries.configuration.reading import ParseFailure, known, note_broken
from rflint.results.places import BlindSpot
from rflint.tracing.tracer import Tracer

# Keys in `vm.settings`.
_BINDINGS, _CONFIGURABLES, _SCOPE, _UNREAD, _FOLDERS = (
    f"gin {name}" for name in "bindings configurables scope unread folders".split()
)
_MAX_INCLUDES = 20  # inside one another
_REQUIRED = Unknown(BlindSpot("command-line", "no gin file of the run binds this argument"))
_STRING = r"""(?:"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*')"""
_REFERENCE = re.compile(rf"{_STRING}|([@%])([\w./]+)")


class _Binding(NamedTuple):
    scope: tuple[str, ...]
    selector: str  # "" for a macro
    name: str
    value: Value
    is_text: bool


def _set(vm: Tracer, key: str, value: Value) -> None:
    vm.touch(vm.settings)
    vm.settings[key] = value


def _listed(vm: Tracer, key: str) -> tuple[Value, ...]:
    found: tuple[Value, ...] = known(vm.settings.get(key, ()), tuple)
    return found


def _bind(vm: Tracer, key: Value, value: Value, is_text: bool = False) -> None:
    *scope, dotted = known(key, str).lstrip("%").split("/")
    selector, _, name = dotted.rpartition(".")
    _set(vm, _BINDINGS, (*_listed(vm, _BINDINGS), _Binding(tuple(scope), selector, name, value, is_text)))


def _statements(text: str) -> Iterator[tuple[int, str]]:
    """Each logical line without its comments, with its number."""
    pending, start, depth = "", 1, 0
    for number, line in enumerate(text.split("\n"), 1):
        line = re.sub(rf"({_STRING})|#.*", lambda found: found[1] or "", line).rstrip()
        code = re.sub(_STRING, "", line)
        depth += sum(map(code.count, "([{")) - sum(map(code.count, ")]}"))
        pending, start = pending + line.removesuffix("\\"), start if pending else number
        if depth <= 0 and not line.endswith("\\"):
            yield from [(start, pending)] * bool(pending)
            pending, depth = "", 0
    yield from [(start, "(")] * bool(pending)


def _parse(vm: Tracer, text: Value, path: str | None = None, depth: int = 0) -> None:
    if type(text) is not str:
        _set(vm, _UNREAD, text.derived() if isinstance(text, Unknown) else _REQUIRED)
        return
    block = ""
    for number, line in _statements(text):
        vm.step()
        block = block if line[0].isspace() else ""
        if found := re.fullmatch(r"\s*([\w./]+)\s*=(.+)", line):
            _bind(vm, block + found[1], found[2], True)
        elif found := re.fullmatch(rf"include\s+({_STRING})", line):
            _parse_file(vm, found[1][1:-1], depth=depth + 1)
        elif found := re.fullmatch(r"import\s+([\w.]+)", line):
            vm.loader.import_whole(vm, found[1])
        elif re.fullmatch(r"[\w./]+:", line):
            block = line[:-1] + "."
        else:
            _set(vm, _UNREAD, vm.unknown("unmodelled", "a line of a gin file is not understood"))
            if path and not line.startswith(("from ", "import ")):
                note_broken(
                    vm, path, ParseFailure("invalid gin: this is no binding, import or include", number)
                )


def _parse_file(vm: Tracer, config_file: Value, *more: Value, depth: int = 0, **options: Value) -> None:
    written = path_text(vm, config_file)
    if isinstance(written, str):
        paths = [written, *(os.path.join(folder, written) for folder in _listed(vm, _FOLDERS))]
        written = next((p for p in paths if vm.process.files.kind(vm.process.absolute(p))), written)
    vm.process.note_configuration(written, (".gin",))
    path = vm.process.absolute(written) if isinstance(written, str) else None
    _parse(vm, read_file(vm, written) if depth < _MAX_INCLUDES else None, path, depth)


def _parse_config(vm: Tracer, bindings: Value, **options: Value) -> None:
    if type(bindings) in (list, tuple):
        for line in bindings:
            _parse(vm, line)
    elif bindings is not None:
        _parse(vm, bindings if type(bindings) is str else call(vm, find_attribute(vm, bindings, "read"), ()))


def _parse_all(
    vm: Tracer, config_files: Value = None, bindings: Value = None, *more: Value, **options: Value
) -> None:
    for path in as_list(vm, config_files or ()):
        _parse_file(vm, path)
    _parse_config(vm, bindings)


def _value(vm: Tracer, binding: _Binding) -> Value:
    if not binding.is_text:
        return binding.value
    text = _REFERENCE.sub(
        lambda m: f"{'macro' if m[1] == '%' else 'at'}({m[2]!r})" if m[1] else m[0], binding.value
    )
    return evaluate_text(vm, text, lambda name: _SPELLINGS.get(name, _REQUIRED))


def _query(vm: Tracer, key: Value) -> Value:
    """A macro, a constant, or an argument's binding."""
    for binding in reversed(_listed(vm, _BINDINGS)):
        written = "/".join((*binding.scope, f"{binding.selector}.{binding.name}".lstrip(".")))
        if f".{written}".endswith("." + known(key, str).lstrip("%")):
            return _value(vm, binding)
    return _REQUIRED


def _matches(selector: str, full_name: str) -> bool:
    return bool(selector) and f".{full_name}".endswith(f".{selector}")


def _reference(vm: Tracer, written: Value) -> Value:
    *scope, selector = known(written, str).split("/")
    vm.importer.run_definitions(vm, "", selector.rpartition(".")[2])
    found = {id(each): each for name, each in _listed(vm, _CONFIGURABLES) if _matches(selector, name)}
    if len(found) != 1:
        return vm.unknown("missing-import", f"the configurable `{selector[:80]}` was not found")
    (callee,) = found.values()

    def in_scope(vm: Tracer, /, *arguments: Value, **keywords: Value) -> Value:
        outer = _listed(vm, _SCOPE)
        _set(vm, _SCOPE, tuple(scope))
        try:
            return call(vm, callee, arguments, keywords)
        finally:
            _set(vm, _SCOPE, outer)

    return Native(in_scope, selector) if scope else callee


_SPELLINGS = functions({"at": _reference, "macro": _query})


def _with_bindings(callee: Value, full_name: str, binds: bool) -> Native:
    def run(vm: Tracer, /, *arguments: Value, **keywords: Value) -> Value:
        names = [parameter.name for parameter, _ in parameters_of(callee) or () if parameter.kind != "*"]
        keywords = {name: value for name, value in keywords.items() if value is not _REQUIRED}
        scope, given = _listed(vm, _SCOPE), {*names[: len(arguments)], *keywords}
        bindings = [
            b
            for b in _listed(vm, _BINDINGS)
            if _matches(b.selector, full_name) and scope[: len(b.scope)] == b.scope
        ]
        chosen = {b.name: b for b in sorted(bindings, key=lambda b: len(b.scope)) if b.name not in given}
        if _UNREAD in vm.settings:
            return call(vm, callee, arguments, keywords | {OPEN: vm.settings[_UNREAD]})
        return call(vm, callee, arguments, {name: _value(vm, b) for name, b in chosen.items()} | keywords)

    return Native(run, full_name.rpartition(".")[2], binds)


def _make_configurable(vm: Tracer, callee: Value, name: Value, module: Value, in_place: bool) -> Value:
    if isinstance(callee, Unknown) or not vm.process.run:
        return callee
    name, module = (
        name or find_attribute(vm, callee, "__name__"),
        module or find_attribute(vm, callee, "__module__"),
    )
    full_name = f"{module}.{known(name, str)}" if type(module) is str else known(name, str)
    if type(callee) is Class and (callee.definition is None or not in_place):
        callee = Class(callee.name, [callee], vm.fresh({"__module__": module}))
    if type(callee) is Class:
        vm.touch(callee.attrs)
        callee.attrs["__init__"] = _with_bindings(callee.find("__init__"), full_name, True)
    else:
        callee = _with_bindings(callee, full_name, type(callee) is Function)
    _set(vm, _CONFIGURABLES, (*_listed(vm, _CONFIGURABLES), (full_name, callee)))
    return callee


def _decorator(changes_it: bool) -> Value:
    """`gin.configurable`, or `gin.register`, which leaves direct calls as they are."""

    def run(vm: Tracer, name_or_fn: Value = None, module: Value = None, **options: Value) -> Value:
        name = name_or_fn if type(name_or_fn) is str else None

        def decorate(vm: Tracer, callee: Value) -> Value:
            made = _make_configurable(vm, callee, name, module, changes_it)
            return made if changes_it else callee

        return Native(decorate) if name_or_fn is None or name else decorate(vm, name_or_fn)

    return run


def _external(
    vm: Tracer, fn_or_cls: Value, name: Value = None, module: Value = None, **options: Value
) -> Value:
    return _make_configurable(vm, fn_or_cls, name, module, False)


def _enter_scope(vm: Tracer, scope: Value) -> None:
    name, outer = scope.attrs["name"], _listed(vm, _SCOPE)
    inner = (*outer, *name.split("/")) if type(name) is str and name else tuple(as_list(vm, name or ()))
    scope.attrs["outer"] = outer
    _set(vm, _SCOPE, inner)


_SCOPE_CONTEXT = native_class(
    "config_scope",
    OBJECT,
    methods(
        {
            "__enter__": _enter_scope,
            "__exit__": lambda vm, scope, *error: _set(vm, _SCOPE, scope.attrs["outer"]),
        }
    ),
)
_MEMBERS = {
    "REQUIRED": _REQUIRED,
    **functions(
        {
            "add_config_file_search_path": lambda vm, folder: _set(
                vm, _FOLDERS, (*_listed(vm, _FOLDERS), known(path_text(vm, folder), str))
            ),
            "bind_parameter constant": lambda vm, key, value: _bind(vm, key, value),
            "clear_config": lambda vm, **options: _set(vm, _BINDINGS, ()),
            "config_scope": lambda vm, name: vm.new(_SCOPE_CONTEXT, {"name": name}),
            "configurable": _decorator(True),
            "enter_interactive_mode finalize": nothing,
            "external_configurable": _external,
            "get_configurable": _reference,
            "parse_config": _parse_config,
            "parse_config_file": _parse_file,
            "parse_config_files_and_bindings": _parse_all,
            "query_parameter": _query,
            "register": _decorator(False),
            "unlock_config": context,
        }
    ),
}


def module(name: str) -> Keywords | bool:
    return name in ("gin", "gin.config", "gin.tf", "gin.torch") and _MEMBERS
