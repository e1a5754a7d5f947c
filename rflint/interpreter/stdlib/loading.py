"""Code that is loaded by path or by name: `importlib`, `runpy`, `pkgutil` and `pydoc`."""

from __future__ import annotations

import os
from contextlib import suppress

from rflint.interpreter.classes import BUILT_IN, functions, methods, native_class, nothing
from rflint.interpreter.containers import update
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.frames import Namespace
from rflint.interpreter.iteration import as_list
from rflint.interpreter.objects import find_attribute, get_attribute
from rflint.interpreter.state import Interpreter
from rflint.interpreter.stdlib.containers import make_named_tuple
from rflint.interpreter.stdlib.files import absent, absolute_path, origin_of, path_text
from rflint.interpreter.values import (
    MISSING,
    OBJECT,
    OPEN,
    Class,
    Instance,
    Keywords,
    Unknown,
    Value,
    unboxed,
)
from rflint.project.resolver import absolute_name
from rflint.results.places import BlindSpot
from rflint.syntax.errors import UnreadableSourceError

_TEMPORARY = BlindSpot("missing-file", "this is a temporary file")


def _text(value: Value) -> str:
    if type(text := unboxed(value)) is not str:
        raise NotUnderstoodError(text if isinstance(text, Unknown) else "with this name")
    return text


def module_at(vm: Interpreter, path: Value) -> Value:
    """The module of a Python file that serves as a configuration."""
    written = path_text(vm, path)
    vm.process.note_configuration(written, (".py",))
    file = vm.process.absolute(written) if isinstance(written, str) else None
    if file is None or vm.process.files.kind(file) != "file":
        return absent(vm, written)
    return vm.loader.import_file(vm, file)


def module_named(vm: Interpreter, name: Value, package: Value = None) -> Value:
    """`importlib.import_module`. A module that an option names is a configuration."""
    if isinstance(name, Unknown) and name.spot is _TEMPORARY and _TEMPORARY in vm.process.origins:
        return module_at(vm, vm.process.origins[_TEMPORARY])
    dotted = absolute_name(_text(package or ""), name) if type(name) is str else name
    module = vm.loader.import_whole(vm, dotted) if type(dotted) is str else MISSING
    vm.process.note_module(dotted, getattr(module, "path", None))
    return _text(name) if module is MISSING else module


def _copy_file(vm: Interpreter, src: Value, dst: Value, **options: Value) -> Value:
    """A configuration may be copied to a temporary file, to be imported under a name that is free."""
    if isinstance(dst, Unknown) and dst.spot is _TEMPORARY:
        vm.process.origins[_TEMPORARY] = path_text(vm, src)
    return dst


def locate(vm: Interpreter, path: Value) -> Value:
    """The object that a dotted name stands for, importing what it needs."""
    first, *rest = _text(path).split(".")
    found, name = vm.loader.import_module(vm, first), first
    for part in rest:
        name += f".{part}"
        inner = find_attribute(vm, found, part)
        is_module = inner is MISSING and isinstance(found, Namespace)
        found = vm.loader.import_module(vm, name) if is_module else get_attribute(vm, found, part)
    return found


def import_by_name(
    vm: Interpreter,
    name: Value,
    globals: Value = None,
    locals: Value = None,
    fromlist: Value = (),
    level: Value = 0,
) -> Value:
    """`__import__`."""
    if level != 0:
        raise NotUnderstoodError("with a level")
    module = module_named(vm, name)
    return module if fromlist else vm.loader.import_module(vm, name.partition(".")[0])


def members_of(vm: Interpreter, module: Value) -> Value:
    if not isinstance(module, Namespace):
        return module
    values = {
        name: find_attribute(vm, module, name) for name in (*module.starred_names(vm), *module.names(vm))
    }
    return vm.fresh({name: value for name, value in values.items() if value is not MISSING})


class _Globals(Namespace):
    """A dict that the program gave to `exec`."""

    def __init__(self, values: Keywords) -> None:
        self.name, self.values = "<exec>", values

    def member(self, vm: Interpreter, name: str) -> Value:
        return self.values.get(name, vm.loader.import_module(vm, "builtins").values.get(name, MISSING))

    def names(self, vm: Interpreter) -> list[str]:
        return list(self.values)


def execute_file(vm: Interpreter, source: Value, globals: Value = None, locals: Value = None) -> None:
    """`exec` of a file's text."""
    target, origin = globals if locals is None else locals, origin_of(vm, source)
    if origin is not None:
        vm.process.note_configuration(origin, (".py",))
    if isinstance(origin, str) and type(source) is str and (target is not None or not vm.stack):
        module = _Globals(target) if type(target) is dict else getattr(target, "wrapped", None)
        with suppress(UnreadableSourceError):
            return vm.loader.execute(vm, vm.process.absolute(origin), source, module)
    cause = source if isinstance(source, Unknown) else vm.unknown("unmodelled", "this `exec` is not followed")
    if type(target) is dict:
        update(vm, target, {OPEN: cause})
    return None


def _init_loader(vm: Interpreter, loader: Instance, fullname: Value, path: Value) -> None:
    loader.attrs |= {"name": fullname, "path": path}


_LOADER = native_class(
    "SourceFileLoader",
    OBJECT,
    methods(
        {
            "__init__": _init_loader,
            "exec_module": nothing,  # a module's statements run when their names are needed
            "load_module": lambda vm, loader, name=None: module_at(vm, loader.attrs["path"]),
        }
    ),
)
_SPEC = native_class("ModuleSpec")
_MODULE_INFO = make_named_tuple(
    Class("ModuleInfo", [BUILT_IN[tuple]]), ["module_finder", "name", "ispkg"], {}
)


def _spec_from_file(vm: Interpreter, name: Value, location: Value, **options: Value) -> Value:
    loader = vm.new(_LOADER, {"name": name, "path": location})
    return vm.new(_SPEC, {"name": name, "origin": location, "loader": loader})


def _module_from_spec(vm: Interpreter, spec: Value) -> Value:
    return module_at(vm, get_attribute(vm, get_attribute(vm, spec, "loader"), "path"))


def _find_spec(vm: Interpreter, name: Value, package: Value = None) -> Value:
    module = vm.loader.import_whole(vm, absolute_name(_text(package or ""), _text(name)))
    path = getattr(module, "path", None) or absent(vm, "")
    return None if isinstance(module, Unknown) else _spec_from_file(vm, name, path)


def _installed_version(vm: Interpreter, distribution_name: Value) -> Value:
    """Known for a modelled library, which is installed under its own name."""
    module = vm.loader.find(_text(distribution_name))
    if not isinstance(module, Namespace) or getattr(module, "path", None):
        raise NotUnderstoodError("for this package")
    return unboxed(get_attribute(vm, module, "__version__"))


def _iter_modules(vm: Interpreter, path: Value, prefix: Value = "") -> Value:
    found, files = [], vm.process.files
    finder = vm.unknown("unmodelled", "a module's finder is not modelled")
    for folder in (_text(absolute_path(vm, each)) for each in as_list(vm, path)):
        for name in (files.listing(folder) or ([],))[0]:
            is_package = files.kind(os.path.join(folder, name, "__init__.py")) == "file"
            if is_package or (name.endswith(".py") and name != "__init__.py"):
                row = finder, _text(prefix) + name.removesuffix(".py"), is_package
                found.append(_MODULE_INFO.attrs["__new__"].run(vm, _MODULE_INFO, *row))
    return vm.fresh(found)


MODULES: dict[str, Keywords] = {
    "imp": functions({"load_source": lambda vm, name, path: module_at(vm, path)}),
    "importlib": functions({"import_module": module_named, "__import__": import_by_name}),
    "shutil": functions({"copy copyfile": _copy_file}),
    "tempfile": functions(
        {"NamedTemporaryFile TemporaryDirectory mkdtemp": lambda vm, *given, **options: Unknown(_TEMPORARY)}
    ),
    "importlib.machinery": {"SourceFileLoader": _LOADER},
    "importlib.metadata": functions({"version": _installed_version}),
    "importlib.util": functions(
        {
            "find_spec": _find_spec,
            "module_from_spec": _module_from_spec,
            "spec_from_file_location": _spec_from_file,
            "spec_from_loader": lambda vm, name, loader: vm.new(_SPEC, {"name": name, "loader": loader}),
        }
    ),
    "pkgutil": functions({"iter_modules": _iter_modules}),
    "pydoc": functions({"locate": locate}),
    "runpy": functions({"run_path": lambda vm, path_name: members_of(vm, module_at(vm, path_name))}),
}
