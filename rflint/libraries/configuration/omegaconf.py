"""OmegaConf's functions, as of version 2.1 and later."""

from __future__ import annotations

from rflint.interpreter.classes import first_argument, functions, is_a, methods, native_class, nothing
from rflint.interpreter.containers import or_default
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.iteration import as_list
from rflint.interpreter.journal import refill
from rflint.interpreter.state import Interpreter
from rflint.interpreter.stdlib.files import FILE, open_file
from rflint.interpreter.values import OBJECT, Instance, Keywords, Unknown, Value
from rflint.libraries.configuration.omegaconf_nodes import (
    DATA,
    DICT_CONFIG,
    LIST_CONFIG,
    NOT_GIVEN,
    RESOLVERS,
    copy_of,
    data_of,
    is_config,
    merge_with,
    select,
)
from rflint.libraries.configuration.reading import known, partial_class, written_arguments
from rflint.libraries.configuration.trees import entry, put
from rflint.libraries.configuration.yaml import load_yaml
from rflint.results.runs import UNKNOWN_TEXT


def _config(node: Value) -> Instance:
    if not is_config(node):
        raise NotUnderstoodError(node if isinstance(node, Unknown) else "on what is no configuration")
    config: Instance = node
    return config


def _create(vm: Interpreter, obj: Value = None, parent: Value = None, flags: Value = None) -> Value:
    content = load_yaml(vm, obj, "omegaconf") if type(obj) is str or is_a(obj, FILE) else obj
    return copy_of(vm, {} if content is None else content)


def _load(vm: Interpreter, file_: Value) -> Value:
    return _create(vm, file_ if is_a(file_, FILE) else open_file(vm, file_, "rb"))


def _merge(vm: Interpreter, first: Value, /, *others: Value) -> Value:
    result = _config(copy_of(vm, first))
    merge_with(vm, result, *others)
    return result


def _merge_dotlist(vm: Interpreter, node: Instance, dotlist: Value) -> Instance:
    for word in as_list(vm, dotlist):
        if type(word) is not str:
            merge_with(vm, node, word.derived() if isinstance(word, Unknown) else word)
        elif word != UNKNOWN_TEXT:
            key, _, text = word.partition("=")
            is_given = UNKNOWN_TEXT not in text
            put(
                vm,
                node.attrs[DATA],
                key,
                load_yaml(vm, text, "omegaconf") if is_given else NOT_GIVEN,
                is_given,
            )
    return node


def _from_dotlist(vm: Interpreter, dotlist: Value) -> Value:
    return _merge_dotlist(vm, _create(vm), dotlist)


def _from_cli(vm: Interpreter, args_list: Value = None) -> Value:
    return _from_dotlist(vm, written_arguments(vm) if args_list is None else args_list)


def _to_container(vm: Interpreter, cfg: Value, resolve: Value = False, **options: Value) -> Value:
    if "structured_config_mode" in options:
        raise NotUnderstoodError("with this mode")
    return data_of(vm, _config(cfg), known(resolve, bool))


def _resolve(vm: Interpreter, cfg: Value) -> None:
    resolved = data_of(vm, _config(cfg), True)
    vm.touch(cfg.attrs[DATA])
    refill(cfg.attrs[DATA], resolved)


def _select(vm: Interpreter, cfg: Value, key: Value, *, default: Value = None, **options: Value) -> Value:
    relative = known(key, str) if key.startswith(".") else f".{key}"
    found = select(vm, _config(cfg), relative)
    return or_default(found, default)


def _update(
    vm: Interpreter,
    cfg: Value,
    key: Value,
    value: Value = None,
    merge: Value = True,
    force_add: Value = False,
) -> None:
    if isinstance(key, Unknown):
        merge_with(vm, _config(cfg), key)
    else:
        put(vm, _config(cfg).attrs[DATA], known(key, str), data_of(vm, value), merge is True)


def _register(vm: Interpreter, name: Value, resolver: Value, **options: Value) -> None:
    vm.touch(vm.patches)
    vm.patches[RESOLVERS, known(name, str)] = resolver


def _is_missing(vm: Interpreter, cfg: Value, key: Value) -> Value:
    found = entry(_config(cfg).attrs[DATA], known(key, str, int))
    return found if isinstance(found, Unknown) else type(found) is str and found == NOT_GIVEN


def _is(*classes: Value) -> Value:
    return lambda vm, obj: obj.derived() if isinstance(obj, Unknown) else any(is_a(obj, c) for c in classes)


DICT_CONFIG.attrs |= methods(
    {
        "merge_with_dotlist": _merge_dotlist,
        "merge_with_cli": lambda vm, node: _merge_dotlist(vm, node, written_arguments(vm)),
    }
)
OMEGACONF = partial_class(
    "OmegaConf",
    OBJECT,
    functions(
        {
            "create structured": _create,
            "from_cli": _from_cli,
            "from_dotlist": _from_dotlist,
            "has_resolver": lambda vm, name: (RESOLVERS, known(name, str)) in vm.patches,
            "is_config": _is(DICT_CONFIG, LIST_CONFIG),
            "is_dict": _is(DICT_CONFIG),
            "is_list": _is(LIST_CONFIG),
            "is_missing": _is_missing,
            "load": _load,
            "merge unsafe_merge": _merge,
            "register_new_resolver": _register,
            "resolve": _resolve,
            "save set_readonly set_struct": nothing,
            "select": _select,
            "to_container": _to_container,
            "to_object": lambda vm, cfg: _to_container(vm, cfg, True),
            "update": _update,
        }
    ),
)
_CONTEXT = native_class(
    "context", OBJECT, methods({"__enter__": lambda vm, context: context.attrs["value"], "__exit__": nothing})
)


def context(vm: Interpreter, value: Value = None, /, *more: Value) -> Value:
    """A context manager that does nothing but give the value."""
    return vm.new(_CONTEXT, {"value": value})


_MEMBERS = {
    "DictConfig": DICT_CONFIG,
    "ListConfig": LIST_CONFIG,
    "MISSING": NOT_GIVEN,
    "OmegaConf": OMEGACONF,
    **functions(
        {
            "II": lambda vm, key: f"${{{known(key, str)}}}",
            "SI": first_argument,
            "flag_override open_dict read_write": context,
        }
    ),
}


def module(name: str) -> Keywords | bool:
    return name.partition(".")[2] in ("", "dictconfig", "listconfig", "omegaconf") and _MEMBERS
