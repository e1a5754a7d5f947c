"""`pathlib`. A path wraps its text, which may be unknown."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import PurePosixPath

from rflint.interpreter.classes import (
    first_argument,
    functions,
    is_a,
    methods,
    native_class,
    nothing,
    properties,
)
from rflint.interpreter.comparisons import equals
from rflint.interpreter.iteration import stream
from rflint.interpreter.state import Interpreter
from rflint.interpreter.stdlib import files
from rflint.interpreter.stdlib.host import pure
from rflint.interpreter.values import OBJECT, Keywords, Unknown, UnknownItems, Value, Wrapper
from rflint.results.places import BlindSpot

Path = Wrapper[str | Unknown]


def new_path(vm: Interpreter, /, *parts: Value) -> Path:
    texts = [files.path_text(vm, part) for part in parts]
    known = [text for text in texts if isinstance(text, str)]
    unknown = next((text for text in texts if isinstance(text, Unknown)), None)
    return Wrapper(PATH, unknown or str(PurePosixPath(*known)))


def _as_value(vm: Interpreter, result: object) -> Value:
    if isinstance(result, PurePosixPath):
        return new_path(vm, str(result))
    return tuple(_as_value(vm, item) for item in result) if isinstance(result, tuple) else result


def _pure_member(name: str, gives_path: bool = False) -> Callable[..., Value]:
    def member(text: str, *arguments: Value) -> object:
        found = getattr(PurePosixPath(text), name)
        return found(*arguments) if callable(found) else tuple(found) if name == "parents" else found

    def run(vm: Interpreter, path: Path, /, *arguments: Value) -> Value:
        texts = [files.path_text(vm, part) for part in (path, *arguments)]
        if unknown := next((text for text in texts if isinstance(text, Unknown)), None):
            return new_path(vm, unknown) if gives_path else unknown.derived()
        return _as_value(vm, pure(member)(vm, *texts))

    return run


def _paths(vm: Interpreter, folder: Value, names: list[Value]) -> Value:
    return stream(vm, [name if type(name) is UnknownItems else new_path(vm, folder, name) for name in names])


def _glob(prefix: str) -> Callable[..., Value]:
    def run(vm: Interpreter, path: Path, pattern: Value) -> Value:
        return _paths(vm, "", files.glob(vm, new_path(vm, path, prefix, pattern), recursive=True))

    return run


PATH = native_class(
    "Path",
    OBJECT,
    functions(
        {
            "__new__": lambda vm, cls, /, *parts: new_path(vm, *parts),
            "cwd": lambda vm: new_path(vm, vm.process.folders[0]),
            "home": lambda vm: new_path(vm, files.absent(vm, "~")),
        }
    ),
    properties({name: _pure_member(name) for name in "name parents parts stem suffix suffixes".split()}),
    properties({"parent": _pure_member("parent", True)}),
    methods(
        {name: _pure_member(name, True) for name in "relative_to with_name with_stem with_suffix".split()}
    ),
    methods(
        {
            "__eq__": lambda vm, path, other: (
                is_a(other, path.cls) and equals(vm, path.wrapped, other.wrapped)
            ),
            "__fspath__ __str__ as_posix": lambda vm, path: path.wrapped,
            "__truediv__ joinpath": new_path,
            "__rtruediv__": lambda vm, path, other: new_path(vm, other, path),
            "absolute resolve": lambda vm, path, strict=False: new_path(vm, files.absolute_path(vm, path)),
            "exists": files.is_kind("file", "folder"),
            "expanduser": first_argument,
            "glob": _glob(""),
            "rglob": _glob("**"),
            "is_absolute": _pure_member("is_absolute"),
            "is_dir": files.is_kind("folder"),
            "is_file": files.is_kind("file"),
            "iterdir": lambda vm, path: _paths(vm, path, files.list_folder(vm, path)),
            "mkdir touch unlink write_bytes write_text": nothing,
            "open": files.open_file,
            "read_bytes": lambda vm, path: files.read_file(vm, path.wrapped, as_bytes=True),
            "read_text": lambda vm, path, *more, **options: files.read_file(vm, path.wrapped),
        }
    ),
)
PATH.open = Unknown(BlindSpot("missing-file", "this use of a path is not followed"))

MODULES: dict[str, Keywords] = {
    "pathlib": dict.fromkeys(("Path", "PosixPath", "PurePath", "PurePosixPath"), PATH)
}
