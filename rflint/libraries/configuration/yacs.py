"""yacs's `CfgNode`."""

from __future__ import annotations

from rflint.interpreter.classes import is_a, methods, native_class, nothing
from rflint.interpreter.containers import set_item, update
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.iteration import as_list
from rflint.interpreter.objects import call, store_attribute
from rflint.interpreter.state import Interpreter
from rflint.interpreter.stdlib.containers import deep_copy
from rflint.interpreter.stdlib.files import open_file
from rflint.interpreter.values import MISSING, OPEN, Boxed, Keywords, Native, Unbound, Unknown, Value, unboxed
from rflint.libraries.configuration.attribute_dicts import ATTRIBUTE_DICT, NOT_CONVERTING, by_attribute
from rflint.libraries.configuration.reading import known, literal_or_text
from rflint.libraries.configuration.trees import entry
from rflint.libraries.configuration.yaml import load_yaml

_NEW_ALLOWED = "<new allowed>"


def _init(
    vm: Interpreter, node: Boxed, init_dict: Value = None, key_list: Value = None, new_allowed: Value = False
) -> None:
    store_attribute(vm, node, _NEW_ALLOWED, new_allowed)
    if init_dict is not None:
        _merge(vm, node, init_dict, is_raw=True)


def _set_new_allowed(vm: Interpreter, node: Boxed, is_new_allowed: Value) -> None:
    store_attribute(vm, node, _NEW_ALLOWED, is_new_allowed)
    for child in node.content.values():
        if is_a(child, _NODE):
            vm.step()
            _set_new_allowed(vm, child, is_new_allowed)


def _assign(vm: Interpreter, node: Boxed, key: Value, value: Value) -> None:
    """A text is read as a literal, and a list or tuple takes the type of the default."""
    old, value = entry(node, key), literal_or_text(vm, value)
    if old is MISSING and node.attrs.get(_NEW_ALLOWED, False) is False:
        error = vm.error("KeyError", f"Non-existent config key: {key}")
        error.is_deliberate = True
        raise error
    if is_a(old, _NODE) and type(unboxed(value)) is dict:
        _merge(vm, old, value)
        return
    if {type(old), type(value)} == {list, tuple}:
        value = type(old)(value)
    set_item(vm, node.content, key, _as_node(vm, node, value))


def _as_node(vm: Interpreter, node: Boxed, value: Value) -> Value:
    return by_attribute(vm, node.cls, value) if type(unboxed(value)) is dict else value


def _merge(vm: Interpreter, node: Boxed, other: Value, is_raw: bool = False) -> None:
    vm.step()
    if isinstance(other, Unknown):
        update(vm, node.content, {OPEN: other})
        return
    for key, value in known({} if other is None else other, dict).items():
        if is_raw or key == OPEN:
            update(vm, node.content, {key: _as_node(vm, node, value)})
        else:
            _assign(vm, node, key, value)


def _merge_from_file(vm: Interpreter, node: Boxed, cfg_filename: Value) -> None:
    _merge(vm, node, call(vm, Native(load_yaml, "merge_from_file"), (open_file(vm, cfg_filename),)))


def _merge_from_list(vm: Interpreter, node: Boxed, cfg_list: Value) -> None:
    words = as_list(vm, cfg_list)
    for key, value in zip(words[::2], [*words[1::2], None], strict=False):
        if isinstance(key, Unknown):
            return _merge(vm, node, key.derived())
        *inner, last = known(key, str).split(".")
        owner = node
        for part in inner:
            owner = entry(owner, part)
        if not is_a(owner, _NODE):
            raise NotUnderstoodError("with this key")
        _assign(vm, owner, last, value)
    return None


_NODE = native_class(
    "CfgNode",
    ATTRIBUTE_DICT,
    NOT_CONVERTING,
    {
        "load_cfg": Unbound(
            Native(lambda vm, cls, source: call(vm, cls, (load_yaml(vm, source),)), "load_cfg"), True
        )
    },
    methods(
        {
            "__init__": _init,
            "clone": deep_copy,
            "defrost freeze": nothing,
            "dump is_frozen": lambda vm, node, **options: vm.unknown(
                "unmodelled", "this part of yacs is not modelled"
            ),
            "merge_from_file": _merge_from_file,
            "merge_from_list": _merge_from_list,
            "merge_from_other_cfg": _merge,
            "set_new_allowed": _set_new_allowed,
        }
    ),
)


def module(name: str) -> Keywords | bool:
    return {"yacs": {}, "yacs.config": {"CfgNode": _NODE}}.get(name, False)
