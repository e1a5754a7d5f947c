"""OmegaConf's `DictConfig` and `ListConfig`: views of plain data that resolve `${...}` when it is read."""

from __future__ import annotations

from collections.abc import Callable

from rflint.interpreter.classes import BUILT_IN, functions, is_a, methods, native_class, nothing
from rflint.interpreter.comparisons import equals
from rflint.interpreter.containers import as_key, look_up, or_default, presence, set_item
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.iteration import as_list, length, stream
from rflint.interpreter.objects import call, call_method, find_attribute
from rflint.interpreter.state import Interpreter
from rflint.interpreter.stdlib.abstract import ABSTRACT
from rflint.interpreter.stdlib.dataclasses import FIELDS
from rflint.interpreter.stdlib.introspection import parameters_of
from rflint.interpreter.text import concatenate, to_text
from rflint.interpreter.values import MISSING, Boxed, Class, Instance, Unknown, Value, unboxed
from rflint.libraries.configuration.grammar import element, pieces, split
from rflint.libraries.configuration.reading import MAX_DEPTH, known
from rflint.libraries.configuration.trees import entry, key_parts, merged, position

DATA, PARENT = "<data>", "<parent>"
NOT_GIVEN = "???"
RESOLVERS = "<resolver>"  # with a name, the key in `vm.patches` of one that the program registered
_MAX_REFERENCES = 25  # that lead to one another


def view(vm: Interpreter, data: Value, parent: Value = None, depth: int = 0) -> Value:
    """What the program gets for an entry of `parent`."""
    if type(data) is dict:
        return vm.new(DICT_CONFIG, {DATA: data, PARENT: parent})
    if type(data) is list:
        node = Boxed(LIST_CONFIG, vm.fresh({DATA: data, PARENT: parent}), data)
        vm.step(len(data) >> 3)
        if any(type(item) in (dict, list) or _is_special(item) for item in data):
            node.content = vm.fresh([view(vm, item, node, depth + 1) for item in data])
        return node
    if not _is_special(data):
        return data
    if data == NOT_GIVEN:
        return vm.unknown("command-line", "the run does not give this mandatory value")
    return _interpolated(vm, data, parent, depth + 1)


def _is_special(data: Value) -> bool:
    return type(data) is str and (data == NOT_GIVEN or "${" in data)


def is_config(value: Value) -> bool:
    return is_a(value, DICT_CONFIG) or is_a(value, LIST_CONFIG)


def data_of(vm: Interpreter, value: Value, resolves: bool = False, depth: int = 0) -> Value:
    """A copy as plain data, of a configuration, a container or a dataclass."""
    if depth > MAX_DEPTH:
        raise NotUnderstoodError("on so deep a configuration")
    parent = value if is_config(value) else None
    content = value.attrs[DATA] if parent else _fields(vm, value) or unboxed(value)
    if type(content) not in (dict, list, tuple):
        return value
    vm.step()

    def copied(item: Value) -> Value:
        is_resolved = resolves and parent and not (type(item) is str and item == NOT_GIVEN)
        return data_of(vm, view(vm, item, parent) if is_resolved else item, resolves, depth + 1)

    if type(content) is dict:
        return vm.fresh({key: copied(item) for key, item in content.items()})
    return vm.fresh([copied(item) for item in content])


def _fields(vm: Interpreter, value: Value) -> Value:
    cls = value.cls if isinstance(value, Instance) else value
    if type(cls) is not Class or (fields := cls.find(FIELDS)) is MISSING:
        return None

    def field(name: str) -> Value:
        found, factory = find_attribute(vm, value, name), fields[name].attrs["default_factory"]
        return (
            found
            if found is not MISSING
            else NOT_GIVEN
            if type(factory) is Instance
            else call(vm, factory, ())
        )

    return {name: field(name) for name in fields}


def _not_followed(vm: Interpreter, text: str) -> Unknown:
    return vm.unknown("unreadable-arguments", f"the interpolation `{text[:80]}` is not followed")


def _interpolated(vm: Interpreter, text: str, parent: Value, depth: int) -> Value:
    vm.step(1 + (len(text) >> 7))
    if depth > _MAX_REFERENCES:
        return _not_followed(vm, text)
    parts = pieces(text)
    values = [
        _reference(vm, part.strip(), parent, depth) if at % 2 else part for at, part in enumerate(parts)
    ]
    if len(parts) == 3 and not parts[0] and not parts[2]:
        return values[1]
    return concatenate(vm, [to_text(vm, value) for value in values])


def _reference(vm: Interpreter, text: str, parent: Value, depth: int) -> Value:
    written, *rest = split(text, ":")
    name = _interpolated(vm, written, parent, depth + 1) if "${" in written else written
    if type(name) is not str:
        return name if isinstance(name, Unknown) else _not_followed(vm, f"${{{text}}}")
    if rest:
        texts = split(":".join(rest), ",") if any(rest) else []
        arguments = [unboxed(view(vm, element(each), parent, depth)) for each in texts]
        found = _resolve(vm, name, arguments, parent, depth)
    else:
        found = select(vm, parent, name, depth)
    return _not_followed(vm, f"${{{text}}}") if found is MISSING else found


def _root(node: Value) -> Value:
    while is_config(node) and node.attrs[PARENT] is not None:
        node = node.attrs[PARENT]
    return node


def select(vm: Interpreter, node: Value, key: str, depth: int = 0) -> Value:
    """The value of a key, which counts from the root unless it starts with a dot. Or `MISSING`."""
    dots = len(key) - len(key.lstrip("."))
    node = node if dots else _root(node)
    for _ in range(dots - 1):
        node = node.attrs[PARENT] if is_config(node) else None
    for part in key_parts(key):
        data = node.attrs[DATA] if is_config(node) else node
        node = view(vm, entry(data, position(data, part)), node, depth)
    return node


def _resolve(vm: Interpreter, name: str, arguments: list[Value], parent: Value, depth: int) -> Value:
    if (own := vm.patches.get((RESOLVERS, name))) is not None:
        context = {"_parent_": parent, "_root_": _root(parent)}
        wanted = {p.name: context[p.name] for p, _ in parameters_of(own) or () if p.name in context}
        return call(vm, own, arguments, wanted)
    first, default = (*arguments, MISSING, MISSING)[:2]
    if type(first) is not str:
        return first if name == "oc.decode" or isinstance(first, Unknown) else MISSING
    if name in ("env", "oc.env"):
        if name == "oc.env" and default not in (None, MISSING):
            default = to_text(vm, default)
        found = vm.process.environment.get(first, default)
        return (
            vm.unknown("environment", "this comes from an environment variable")
            if found is MISSING
            else found
        )
    if name == "oc.select":
        return or_default(select(vm, parent, first, depth), None if default is MISSING else default)
    if name == "oc.decode":
        return view(vm, element(first), parent, depth)
    return vm.process.folders[0] if (name, first) == ("hydra", "runtime.cwd") else MISSING


def _get(vm: Interpreter, node: Instance, key: Value, default_value: Value = None) -> Value:
    found = look_up(vm, node.attrs[DATA], key)
    return default_value if found is MISSING else view(vm, or_default(found, default_value), node)


def _item(vm: Interpreter, node: Instance, key: Value) -> Value:
    if (found := _get(vm, node, key, MISSING)) is MISSING:
        raise vm.error("KeyError", repr(key))
    return found


def _store(vm: Interpreter, node: Instance, key: Value, value: Value = MISSING) -> None:
    set_item(vm, node.attrs[DATA], key, data_of(vm, value))


def _pop(vm: Interpreter, node: Instance, key: Value, default: Value = MISSING) -> Value:
    value = _item(vm, node, key) if default is MISSING else _get(vm, node, key, default)
    call_method(vm, node.attrs[DATA], "pop", key, None)
    return value


def _set_default(vm: Interpreter, node: Instance, key: Value, default: Value = None) -> Value:
    call_method(vm, node.attrs[DATA], "setdefault", key, data_of(vm, default))
    return _item(vm, node, key)


def _contains(vm: Interpreter, node: Instance, key: Value) -> Value:
    found = look_up(vm, node.attrs[DATA], as_key(vm, key))
    return not (type(found) is str and found == NOT_GIVEN) and presence(found)


def _pairs(vm: Interpreter, node: Instance) -> list[Value]:
    pairs = as_list(vm, call_method(vm, node.attrs[DATA], "items"))
    return vm.fresh([(pair[0], view(vm, pair[1], node)) if type(pair) is tuple else pair for pair in pairs])


def _update(vm: Interpreter, node: Instance, entries: Value = (), /, **more: Value) -> None:
    call_method(vm, node.attrs[DATA], "update", data_of(vm, entries), **data_of(vm, more))


def merge_with(vm: Interpreter, node: Instance, /, *others: Value) -> None:
    for other in others:
        data = data_of(vm, other)
        if isinstance(data, Unknown):
            call_method(vm, node.attrs[DATA], "update", data)
        else:
            merged(vm, known(node.attrs[DATA], dict), known(data, dict))


def copy_of(vm: Interpreter, node: Value) -> Value:
    return view(vm, data_of(vm, node), node.attrs[PARENT] if is_config(node) else None)


def _changing(name: str) -> Callable[..., Value]:
    """A method of a list, applied to the items that the program sees and to the data behind them."""

    def run(vm: Interpreter, node: Boxed, /, *arguments: Value) -> Value:
        result = call_method(vm, node.attrs[DATA], name, *(data_of(vm, each) for each in arguments))
        node.content = view(vm, node.attrs[DATA], node.attrs[PARENT]).content
        return view(vm, result, node)

    return run


_NEW = functions({"__new__": lambda vm, cls, content, **options: copy_of(vm, content)})
_SHARED = methods(
    {
        "__init__ _set_flag": nothing,
        "__eq__": lambda vm, node, other: equals(vm, data_of(vm, node, True), data_of(vm, other, True)),
        "copy": copy_of,
        "pretty": lambda vm, node, **options: vm.unknown("text", "this text is not worked out"),
    }
)
DICT_CONFIG = native_class(
    "DictConfig",
    ABSTRACT["MutableMapping"],
    _NEW,
    _SHARED,
    methods(
        {
            "__contains__": _contains,
            "__delattr__ __delitem__ __setattr__ __setitem__": _store,
            "__getattr__": lambda vm, node, name: _get(vm, node, name, MISSING),
            "__getitem__": _item,
            "__iter__": lambda vm, node: stream(vm, as_list(vm, node.attrs[DATA])),
            "__len__": lambda vm, node: length(vm, node.attrs[DATA]),
            "get": _get,
            "items": _pairs,
            "merge_with": merge_with,
            "pop": _pop,
            "setdefault": _set_default,
            "update": _update,
        }
    ),
)
_READING = "__contains__ __getitem__ __iter__ __len__ count index"
LIST_CONFIG = Class(
    "ListConfig",
    [ABSTRACT["MutableSequence"], ABSTRACT["Sequence"]],
    _NEW
    | _SHARED
    | {name: BUILT_IN[list].attrs[name] for name in _READING.split()}
    | methods(
        {name: _changing(name) for name in "__delitem__ __setitem__ append extend insert pop remove".split()}
    ),
)
