"""`open`, `os.path` and `glob`. What the project does not hold is unknown, and nothing is written."""

from __future__ import annotations

import fnmatch
import posixpath
from collections.abc import Callable, Iterator
from itertools import islice

from rflint.interpreter.budget import MAX_ITEMS
from rflint.interpreter.classes import BUILT_IN, first_argument, functions, methods, native_class, nothing
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.iteration import stream
from rflint.interpreter.objects import call_method
from rflint.interpreter.state import Interpreter
from rflint.interpreter.stdlib.host import pure
from rflint.interpreter.values import (
    MISSING,
    OBJECT,
    Boxed,
    Instance,
    Keywords,
    Unknown,
    UnknownItems,
    Value,
    Wrapper,
    unboxed,
)
from rflint.project.view import CODE_SUFFIXES
from rflint.results.places import BlindSpot

_MAX_MATCHES = 2_000


def path_text(vm: Interpreter, path: Value) -> str | Unknown:
    """`os.fspath`."""
    path = unboxed(path)
    if isinstance(path, Instance) and path.cls.find("__fspath__") is not MISSING:
        path = call_method(vm, path, "__fspath__")
    return path if isinstance(path, str | Unknown) else vm.unknown("missing-file", "this is no path")


def absent(vm: Interpreter, written: str | Unknown) -> Unknown:
    """What comes from a path that the project does not hold."""
    if isinstance(written, Unknown):
        return written.derived()
    name = posixpath.basename(written)
    file = f"`{name[:100]}`, which" if "." in name.strip(".") and name.isprintable() else "a file that"
    return vm.unknown("missing-file", f"this comes from {file} the project does not hold")


def read_file(vm: Interpreter, written: str | Unknown, as_bytes: bool = False) -> Value:
    """The file's content. `Process.origins` can tell afterwards which path it came from."""
    data = vm.process.files.read(vm.process.absolute(written)) if isinstance(written, str) else None
    if data is None or len(data) > MAX_ITEMS:
        content = absent(vm, written)
        vm.process.origins[content.spot] = written
        return content
    vm.step(len(data) >> 9)
    text = data if as_bytes else data.decode("utf-8-sig", "replace").replace("\r\n", "\n")
    vm.process.origins[text] = vm.process.last_read = str(written)
    return text


def origin_of(vm: Interpreter, source: Value) -> str | Unknown | None:
    """The path of an open file, or of the file that a text was read from."""
    if isinstance(source, Wrapper) and source.cls is FILE:
        path: str | Unknown = source.wrapped
        return path
    key = source.spot if isinstance(source, Unknown) else source if type(source) in (str, bytes) else None
    return vm.process.origins.get(key)


def open_file(vm: Interpreter, file: Value, mode: Value = "r", *more: Value, **options: Value) -> Value:
    if type(mode) is not str or set(mode) & set("wax"):
        return vm.unknown("missing-file", "this file is written")
    written = path_text(vm, file)
    encoding = options.get("encoding", next((each for each in more if type(each) is str), None))
    return Wrapper(
        FILE, written, vm.fresh({"name": written, "mode": mode, "encoding": encoding, _POSITION: 0})
    )


def _rest(vm: Interpreter, file: Wrapper[str | Unknown], size: Value = -1, one_line: bool = False) -> Value:
    content, position = read_file(vm, file.wrapped, "b" in file.attrs["mode"]), file.attrs[_POSITION]
    if isinstance(content, Unknown):
        return content
    if type(position) is not int or size not in (-1, None):
        raise NotUnderstoodError("from this position")
    rest = content[position:]
    taken = "".join(rest.splitlines(True)[:1]) if one_line and type(rest) is str else rest
    vm.touch(file.attrs)
    file.attrs[_POSITION] += len(taken)
    return taken


def _lines(vm: Interpreter, file: Wrapper[str | Unknown]) -> list[Value]:
    rest = _rest(vm, file)
    return vm.fresh([UnknownItems(rest)] if isinstance(rest, Unknown) else rest.splitlines(True))


_POSITION = "<position>"
FILE = native_class(
    "TextIOWrapper",
    OBJECT,
    methods(
        {
            "__enter__": first_argument,
            "__exit__ close flush": nothing,
            "__iter__": lambda vm, file: stream(vm, _lines(vm, file)),
            "__next__ readline": lambda vm, file: _rest(vm, file, one_line=True),
            "read": _rest,
            "readlines": _lines,
        }
    ),
)
FILE.open = Unknown(BlindSpot("missing-file", "this use of a file is not followed"))


def is_kind(*kinds: str) -> Callable[..., Value]:
    """A test of a path. Where nothing stands in the project, something may on the machine that trains."""

    def run(vm: Interpreter, path: Value) -> Value:
        written = path_text(vm, path)
        kind = isinstance(written, str) and written and vm.process.files.kind(vm.process.absolute(written))
        return kind in kinds if kind or _lies_elsewhere(vm, written) else absent(vm, written)

    return run


def _lies_elsewhere(vm: Interpreter, written: str | Unknown) -> bool:
    """Whether it is the bare name of a configuration in another folder, which the program will search for."""
    if not isinstance(written, str) or "/" in written or not written.endswith(CODE_SUFFIXES):
        return False
    others = vm.process.files.files_ending((posixpath.splitext(written)[1],))
    return any(posixpath.basename(path) == written for path in others)


def list_folder(vm: Interpreter, path: Value = ".") -> list[Value]:
    written = path_text(vm, path)
    listing = isinstance(written, str) and vm.process.files.listing(vm.process.absolute(written))
    names, has_more = listing or ([], True)
    vm.step(len(names) >> 3)
    if len(names) > _MAX_MATCHES:
        names, has_more = [], True
    return vm.fresh([*names, *[UnknownItems(absent(vm, written))] * has_more])


def _scan_folder(vm: Interpreter, path: Value = ".") -> Value:
    folder = path_text(vm, path)
    entries = [
        vm.new(_ENTRY, {"name": name, "path": posixpath.join(str(folder), name)})
        if type(name) is str
        else name
        for name in list_folder(vm, folder)
    ]
    return Boxed(_ENTRIES, vm.fresh({}), vm.fresh(entries))


_ENTRY = native_class(
    "DirEntry",
    OBJECT,
    methods(
        {
            "__fspath__": lambda vm, entry: entry.attrs["path"],
            "is_dir": is_kind("folder"),
            "is_file": is_kind("file"),
        }
    ),
)
_ENTRY.open = FILE.open
_ENTRIES = native_class(
    "ScandirIterator", BUILT_IN[list], methods({"__enter__": first_argument, "__exit__ close": nothing})
)


def glob(vm: Interpreter, pathname: Value, *, recursive: Value = False) -> list[Value]:
    pattern = path_text(vm, pathname)
    wants_code = isinstance(pattern, str) and pattern.endswith(CODE_SUFFIXES)
    found = []
    if isinstance(pattern, str) and wants_code:
        root = "/" * pattern.startswith("/")
        found = list(
            islice(_matches(vm, root, pattern.removeprefix(root).split("/"), recursive is True), _MAX_MATCHES)
        )
    is_search = isinstance(pattern, str) and _lies_elsewhere(vm, posixpath.basename(pattern))
    is_whole = (found or is_search) and len(found) < _MAX_MATCHES
    return vm.fresh(found if is_whole else [UnknownItems(absent(vm, pattern))])


def _matches(vm: Interpreter, start: str, parts: list[str], recursive: bool) -> Iterator[str]:
    vm.step()
    if not parts:
        yield from [start] * bool(vm.process.files.kind(vm.process.absolute(start)))
    elif not set(parts[0]) & set("*?["):
        yield from _matches(vm, posixpath.join(start, parts[0]), parts[1:], recursive)
    elif listing := vm.process.files.listing(vm.process.absolute(start)):
        is_deep = recursive and parts[0] == "**"
        if is_deep:
            yield from _matches(vm, start, parts[1:], recursive)
        for name in fnmatch.filter((name for name in listing[0] if not name.startswith(".")), parts[0]):
            yield from _matches(vm, posixpath.join(start, name), parts[not is_deep :], recursive)


def absolute_path(vm: Interpreter, path: Value, **options: Value) -> Value:
    written = path_text(vm, path)
    return vm.process.absolute(written) if isinstance(written, str) else written


def _relative_path(vm: Interpreter, path: Value, start: Value = ".") -> Value:
    return pure(posixpath.relpath)(vm, absolute_path(vm, path), absolute_path(vm, start))


def _on_text(function: Callable[..., Value]) -> Callable[..., Value]:
    on_plain = pure(function)
    return lambda vm, /, *paths: on_plain(vm, *(path_text(vm, path) for path in paths))


def _is_archive(vm: Interpreter, path: Value) -> Value:
    written = path_text(vm, path)
    return False if isinstance(written, str) and written.endswith(CODE_SUFFIXES) else absent(vm, written)


def _change_folder(vm: Interpreter, path: Value) -> None:
    if vm.process.run and isinstance(folder := absolute_path(vm, path), str):
        vm.process.folders.insert(0, folder)


def _expand_user(vm: Interpreter, path: Value) -> Value:
    written = path_text(vm, path)
    return absent(vm, written) if isinstance(written, str) and written[:1] in ("~", "$") else written


OS: Keywords = {
    "sep": "/",
    "pardir": "..",
    "curdir": ".",
    "linesep": "\n",
    "name": "posix",
    **functions(
        {
            "chdir": _change_folder,
            "fspath": path_text,
            "getcwd": lambda vm: vm.process.folders[0],
            "listdir": list_folder,
            "scandir": _scan_folder,
            "makedirs mkdir remove rename symlink": nothing,
        }
    ),
}
_TEXT_FUNCTIONS = "basename dirname isabs join normcase normpath split splitext"
MODULES: dict[str, Keywords] = {
    "os.path": {
        **{name: OS[name] for name in ("sep", "pardir", "curdir")},
        **functions({name: _on_text(getattr(posixpath, name)) for name in _TEXT_FUNCTIONS.split()}),
        **functions(
            {
                "abspath realpath": absolute_path,
                "exists lexists": is_kind("file", "folder"),
                "expanduser expandvars": _expand_user,
                "isdir": is_kind("folder"),
                "isfile": is_kind("file"),
                "relpath": _relative_path,
            }
        ),
    },
    **{name: functions({f"is_{name}": _is_archive}) for name in ("tarfile", "zipfile")},
    "glob": functions({"glob iglob": glob}),
    **{name: functions({"open": open_file}) for name in ("codecs", "io")},
}
