"""Nested dicts and lists: copying, merging, and entries by dotted key."""

from __future__ import annotations

import re
from collections.abc import Callable

from rflint.interpreter.containers import set_item, update
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.state import Interpreter
from rflint.interpreter.values import MISSING, OPEN, Unknown, Value, unboxed
from rflint.libraries.configuration.reading import MAX_DEPTH

Tree = dict[Value, Value]


def converted(vm: Interpreter, value: Value, mapping: Callable[[Tree], Value], depth: int = 0) -> Value:
    """A copy in which `mapping` has been applied to each dict."""
    content = unboxed(value) if type(unboxed(value)) is dict else value
    if type(content) not in (dict, list, tuple):
        return value
    vm.step()
    if depth > MAX_DEPTH:
        raise NotUnderstoodError("on so deep a configuration")
    if type(content) is dict:
        return mapping(vm.fresh({k: converted(vm, v, mapping, depth + 1) for k, v in content.items()}))
    items = [converted(vm, item, mapping, depth + 1) for item in content]
    return vm.fresh(items) if type(content) is list else tuple(items)


def plain(vm: Interpreter, value: Value) -> Value:
    return converted(vm, value, lambda entries: entries)


def merged(vm: Interpreter, old: Value, new: Value) -> Value:
    """`new` over `old`, which is changed if both are dicts."""
    if isinstance(old, Unknown) and type(new) is dict:
        old = vm.fresh({OPEN: old.derived()})
    if type(old) is not dict or type(new) is not dict:
        return old if type(new) is str and new == "???" and old is not MISSING else new
    vm.step()
    update(vm, old, {key: merged(vm, old.get(key, MISSING), value) for key, value in new.items()})
    return old


def key_parts(key: str) -> list[str]:
    """The steps of `a.b[0].c`."""
    return re.findall(r"[^.\[\]]+", key)


def position(container: Value, part: str) -> Value:
    """The key or index that a step of a dotted key stands for."""
    is_number = re.fullmatch(r"-?[0-9]{1,9}", part)
    return int(part) if is_number and (type(container) is not dict or int(part) in container) else part


def entry(container: Value, key: Value) -> Value:
    """A dict's or list's entry, or `MISSING`."""
    container = unboxed(container)
    if type(container) is dict:
        return container.get(key, container.get(OPEN, MISSING))
    if type(container) in (list, tuple) and type(key) is int and -len(container) <= key < len(container):
        return container[key]
    return container.derived() if isinstance(container, Unknown) else MISSING


def put(vm: Interpreter, tree: Value, key: str, value: Value, merges: bool = True) -> None:
    """Sets the entry, making the dicts that lead to it. A value of `MISSING` deletes it."""
    *inner, last = key_parts(key) or [""]
    for part in inner:
        child = entry(tree, at := position(tree, part))
        if type(unboxed(child)) not in (dict, list):
            set_item(vm, tree, at, vm.fresh({OPEN: child.derived()} if isinstance(child, Unknown) else {}))
        tree = entry(tree, at)
    old = entry(tree, at := position(tree, last))
    set_item(vm, tree, at, merged(vm, old, value) if merges else value)


def nested(vm: Interpreter, key: str, value: Value) -> Value:
    """`{"a": {"b": value}}` for the key `a.b`."""
    for part in reversed(key_parts(key)):
        value = vm.fresh({part: value})
    return value
