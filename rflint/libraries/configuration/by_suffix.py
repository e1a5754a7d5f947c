"""python-box and anyconfig, which read files of several formats."""

from __future__ import annotations

from collections.abc import Callable

from rflint.interpreter.classes import functions, is_a, methods, native_class
from rflint.interpreter.containers import as_dict, update
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.state import Interpreter
from rflint.interpreter.stdlib.files import FILE, open_file, origin_of, path_text
from rflint.interpreter.values import Boxed, Class, Keywords, Native, Unbound, Value
from rflint.libraries.configuration.attribute_dicts import ATTRIBUTE_DICT, by_attribute, fill, update_deeply
from rflint.libraries.configuration.json import load_json
from rflint.libraries.configuration.reading import known
from rflint.libraries.configuration.trees import plain
from rflint.libraries.configuration.yaml import load_yaml

# These change nothing that a program which runs can read.
_HARMLESS = ("box_intact_types", "conversion_box", "frozen_box")


def _load(vm: Interpreter, inputs: Value) -> Value:
    is_open = is_a(inputs, FILE)
    path = origin_of(vm, inputs) if is_open else path_text(vm, inputs)
    read = load_json if type(path) is str and path.endswith(".json") else load_yaml
    if type(path) is str and path and not path.endswith((".json", ".yaml", ".yml")):
        raise NotUnderstoodError("on this kind of file")
    return read(vm, inputs if is_open else open_file(vm, inputs))


def _merge(vm: Interpreter, self: Value, other: Value) -> None:
    """anyconfig's default: it goes into the dicts that both sides have, and replaces all else."""
    for key, value in as_dict(vm, other).items():
        if type(value) is type(old := known(self, dict).get(key)) is dict:
            vm.step()
            _merge(vm, old, value)
        else:
            update(vm, self, {key: value})


def _init_box(vm: Interpreter, box: Boxed, entries: Value = None, /, **more: Value) -> None:
    if any(name.startswith(("box_", "default_box", "camel_")) for name in more.keys() - _HARMLESS):
        raise NotUnderstoodError("with these options")
    fill(vm, box, entries, **{name: value for name, value in more.items() if name not in _HARMLESS})


def _reading(read: Callable[..., Value]) -> Unbound:
    def run(
        vm: Interpreter, cls: Class, text: Value = None, filename: Value = None, **options: Value
    ) -> Value:
        if options.keys() - {"encoding", "Loader", *_HARMLESS}:
            raise NotUnderstoodError("with these options")
        return by_attribute(vm, cls, read(vm, text if filename is None else open_file(vm, filename)))

    return Unbound(Native(run, "Box"), True)


_BOX = native_class(
    "Box",
    ATTRIBUTE_DICT,
    {"from_json": _reading(load_json), "from_yaml": _reading(load_yaml)},
    methods({"__init__": _init_box, "to_dict": plain, "merge_update": update_deeply}),
)
_MODULES: dict[str, Keywords] = {
    "anyconfig": functions({"load": _load, "merge": _merge}),
    "box": {"Box": _BOX, "ConfigBox": _BOX},
}


def module(name: str) -> Keywords | bool:
    return _MODULES.get(name, False)
