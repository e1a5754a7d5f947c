"""Dicts that are read by attribute too: EasyDict and Munch, and the base of other libraries' own."""

from __future__ import annotations

from rflint.interpreter.classes import BUILT_IN, functions, methods, native_class, properties
from rflint.interpreter.containers import as_dict, look_up, set_item, update
from rflint.interpreter.frames import Function
from rflint.interpreter.state import Interpreter
from rflint.interpreter.stdlib.scalars import boxed
from rflint.interpreter.values import MISSING, Boxed, Class, Keywords, Native, Unbound, Value, unboxed
from rflint.libraries.configuration.trees import converted, plain

_CONVERTS = "<converts>"  # a class attribute: whether a dict that is stored becomes one of the class too


def by_attribute(vm: Interpreter, cls: Class, value: Value) -> Value:
    """A copy in which each dict is of that class."""
    return converted(vm, value, lambda entries: boxed(vm, cls, entries))


def _stored(vm: Interpreter, config: Boxed, value: Value) -> Value:
    is_converted = config.cls.find(_CONVERTS) and type(value) in (dict, list, tuple)
    if is_converted or (type(value) is Boxed and value.cls.name == "OrderedDict"):
        return by_attribute(vm, config.cls, value)
    return value


def store(vm: Interpreter, config: Boxed, name: Value, value: Value = MISSING) -> None:
    set_item(vm, config.content, name, value := _stored(vm, config, value))
    if type(name) is str and type(config.cls.find(name)) not in (type(MISSING), Native, Function):
        vm.touch(config.attrs)  # or a subclass's default would hide it
        config.attrs[name] = value


def fill(vm: Interpreter, config: Boxed, entries: Value = None, /, **more: Value) -> None:
    given = ({} if entries is None else as_dict(vm, entries)) | more
    update(vm, config.content, {name: _stored(vm, config, value) for name, value in given.items()})


def update_deeply(vm: Interpreter, config: Boxed, entries: Value = (), /, **more: Value) -> None:
    """An `update` that goes into the dicts that both sides have."""
    for key, value in (as_dict(vm, entries) | more).items():
        if (
            type(old := config.content.get(key)) is Boxed
            and type(unboxed(value)) is type(old.content) is dict
        ):
            vm.step()
            update_deeply(vm, old, value)
        else:
            fill(vm, config, {key: value})


ATTRIBUTE_DICT = native_class(
    "config",
    BUILT_IN[dict],
    {_CONVERTS: True},
    methods(
        {
            "__init__ update": fill,
            "__getattr__": lambda vm, config, name: look_up(vm, config.content, name),
            "__delattr__ __setattr__ __setitem__": store,
        }
    ),
    properties({"__dict__": lambda vm, config: config.content}),
)
NOT_CONVERTING = {_CONVERTS: False}


def _init_easy_dict(vm: Interpreter, config: Boxed, d: Value = None, **more: Value) -> None:
    fill(vm, config, d, **more)
    for name, value in config.cls.attrs.items() if config.cls.definition else ():
        if not name.startswith("__") and type(value) is not Function:
            store(vm, config, name, value)


_MUNCH = native_class(
    "Munch",
    ATTRIBUTE_DICT,
    NOT_CONVERTING,
    {"fromDict": Unbound(Native(by_attribute, "fromDict"), True)},
    methods({"toDict": plain, "copy": lambda vm, config: by_attribute(vm, config.cls, config)}),
)
_MODULES: dict[str, Keywords] = {
    "easydict": {
        "EasyDict": native_class("EasyDict", ATTRIBUTE_DICT, methods({"__init__": _init_easy_dict}))
    },
    "munch": {
        "Munch": _MUNCH,
        **functions({"munchify": lambda vm, x: by_attribute(vm, _MUNCH, x), "unmunchify": plain}),
    },
}


def module(name: str) -> Keywords | bool:
    return _MODULES.get(name, False)
