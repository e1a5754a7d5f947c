"""The settings that a program hands to Weights & Biases, and reads back from `wandb.config`."""

from __future__ import annotations

from rflint.interpreter.classes import first_argument, functions, methods, nothing
from rflint.interpreter.containers import as_dict, look_up, or_default, set_item, update
from rflint.interpreter.objects import get_attribute
from rflint.interpreter.values import MISSING, OBJECT, OPEN, Instance, Keywords, Value
from rflint.libraries.configuration.reading import partial_class
from rflint.tracing.tracer import Tracer

_ENTRIES = "wandb.config"  # among the tracer's settings


def _entries(vm: Tracer) -> dict[Value, Value]:
    """A sweep, or a file of defaults, may add any other."""
    if type(vm.settings.get(_ENTRIES)) is not dict:  # or it was begun only under a condition
        vm.touch(vm.settings)
        vm.settings[_ENTRIES] = vm.fresh({OPEN: vm.unknown("environment", "this setting comes from wandb")})
    entries: dict[Value, Value] = vm.settings[_ENTRIES]
    return entries


def _read(vm: Tracer, config: Instance, name: Value, default: Value = MISSING) -> Value:
    entries = _entries(vm)
    found = or_default(look_up(vm, entries, name), entries[OPEN].derived())
    return MISSING if type(name) is str and name.startswith("__") else found


def _update(vm: Tracer, config: Instance, d: Value, allow_val_change: Value = None) -> None:
    if type(d) is str:
        d = vm.unknown("unmodelled", "wandb's own files of settings are not read")
    given = get_attribute(vm, d, "__dict__") if type(d) is Instance else d
    update(vm, _entries(vm), as_dict(vm, given))


def _init(vm: Tracer, /, *arguments: Value, config: Value = None, **options: Value) -> Value:
    vm.touch(vm.settings)
    vm.settings.pop(_ENTRIES, None)
    if config is not None:
        _update(vm, _CONFIG, config)
    return vm.new(_RUN, {"config": _CONFIG})


_METHODS = {
    "__getattr__ __getitem__ get": _read,
    "__setattr__ __setitem__": lambda vm, config, name, value: set_item(vm, _entries(vm), name, value),
    "update": _update,
}
_CONFIG = Instance(partial_class("Config", OBJECT, methods(_METHODS)), {})
_RUN = partial_class("Run", OBJECT, methods({"__enter__": first_argument, "__exit__": nothing}))
_MEMBERS: Keywords = {"config": _CONFIG, **functions({"init": _init})}


def module(name: str) -> Keywords | bool:
    return name == "wandb" and _MEMBERS
