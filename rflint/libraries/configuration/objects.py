"""Configurations: JSON, TOML and YAML text, and the libraries that make a dict readable by attribute."""

from __future__ import annotations

import json
import tomllib
from typing import Any

from rflint.interpreter.budget import MAX_ITEMS
from rflint.interpreter.classes import BUILT_IN, functions, methods, native_class
from rflint.interpreter.containers import as_dict, look_up, set_item
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.objects import call, call_method
from rflint.interpreter.stdlib.scalars import boxed
from rflint.interpreter.values import MISSING, OBJECT, Boxed, Instance, Keywords, Unknown, Value
from rflint.results.places import BlindSpot
from rflint.tracing.tracer import Tracer

_MAX_DEPTH = 50
_MAX_TEXT = 20_000  # characters of a configuration that stands in a program's source


def _by_attribute(vm: Tracer, value: Value, depth: int = 0) -> Value:
    """A dict, and those in it, as configurations."""
    vm.step()
    if depth > _MAX_DEPTH:
        raise NotUnderstoodError("on so deep a configuration")
    if type(value) is dict:
        return boxed(vm, _CONFIG, vm.fresh({k: _by_attribute(vm, v, depth + 1) for k, v in value.items()}))
    if type(value) is list:
        return vm.fresh([_by_attribute(vm, item, depth + 1) for item in value])
    return _interpolation(vm, value) if type(value) is str and "${" in value else value


def _interpolation(vm: Tracer, text: str) -> Unknown:
    return vm.unknown("unreadable-arguments", f"the interpolation `{text}` is not followed")


def _merge(vm: Tracer, config: Boxed, /, *others: Value) -> None:
    call_method(vm, config.content, "update", vm.unknown("unmodelled", "this merge is not followed"))


def _store(vm: Tracer, config: Boxed, name: Value, value: Value) -> None:
    set_item(vm, config.content, name, _by_attribute(vm, value))


def _fill(vm: Tracer, config: Boxed, entries: Value = None, /, **more: Value) -> None:
    for name, value in (({} if entries is None else as_dict(vm, entries)) | more).items():
        _store(vm, config, name, value)


# Programs read a configuration by key or by attribute, as their library for it allows.
_CONFIG = native_class(
    "config",
    BUILT_IN[dict],
    methods(
        {
            "__init__": _fill,
            "merge_with merge_with_cli merge_with_dotlist": _merge,
            "__getattr__": lambda vm, config, name: look_up(vm, config.content, name),
            "__setattr__ __setitem__": _store,
        }
    ),
)


def read_configuration(vm: Tracer, path: str, content: bytes) -> Value:
    """The suffix of the path says the format. Raises `ValueError` or `RecursionError` on bad content."""
    data = _parse(path, content)
    return _configuration(vm, data, data, 0)


def _parse(path: str, data: bytes) -> Any:
    if path.lower().endswith(".json"):
        return json.loads(data)
    if path.lower().endswith(".toml"):
        return tomllib.loads(data.decode("utf-8-sig"))
    import yaml

    try:
        return yaml.safe_load(data)
    except yaml.YAMLError as error:
        raise ValueError(str(error)) from None


def _referred_to(root: Any, text: str) -> Any:
    """The entry that OmegaConf's `${model.depth}` stands for, or `MISSING`."""
    if not (text.startswith("${") and text.endswith("}")):
        return MISSING
    for key in text[2:-1].split("."):
        root = root.get(key, MISSING) if isinstance(root, dict) else MISSING
    return root


def _configuration(vm: Tracer, root: Any, data: Any, depth: int) -> Value:
    vm.step()  # YAML's aliases can make a small file a huge tree
    if depth > _MAX_DEPTH or (isinstance(data, list | dict) and len(data) > MAX_ITEMS):
        raise ValueError("it is too large or too deeply nested")
    if isinstance(data, list):
        return [_configuration(vm, root, item, depth + 1) for item in data]
    if isinstance(data, dict):
        config: Boxed = boxed(
            vm, _CONFIG, {key: _configuration(vm, root, item, depth + 1) for key, item in data.items()}
        )
        return config
    if isinstance(data, str) and (target := _referred_to(root, data)) is not MISSING:
        return _configuration(vm, root, target, depth + 1)
    if isinstance(data, str) and "${" in data:
        return _interpolation(vm, data)
    return data if isinstance(data, str | int | float | None) else str(data)


def _loader(suffix: str) -> Value:
    def load(vm: Tracer, text: Value, /, *more: Value, **options: Value) -> Value:
        if type(text) is not str or len(text) > _MAX_TEXT or "object_hook" in options:
            raise NotUnderstoodError(text if isinstance(text, Unknown) else "on this")
        try:
            return read_configuration(vm, suffix, text.encode())
        except (ValueError, RecursionError):
            raise NotUnderstoodError("on this text") from None

    return load


def _create(vm: Tracer, content: Value = None) -> Value:
    if content is None or type(content) in (dict, list):
        return _by_attribute(vm, content or {})
    return _loader(".yaml")(vm, content)


_OMEGACONF = native_class("OmegaConf")
_OMEGACONF.attrs |= functions({"create": _create})
_OMEGACONF.open = Unknown(BlindSpot("unmodelled", "this part of `OmegaConf` is not modelled"))


def _init_record(vm: Tracer, record: Instance, /, **given: Value) -> None:
    """Pydantic's fields: the defaults are class attributes, and the keywords go over them."""
    vm.touch(record.attrs)
    record.attrs.update(given)


def _field(vm: Tracer, default: Value = ..., default_factory: Value = None, **options: Value) -> Value:
    if default_factory is not None:
        return call(vm, default_factory, ())
    return vm.unknown("required-argument", "this field has no default") if default is ... else default


_RECORD = native_class("BaseModel", OBJECT, methods({"__init__": _init_record}))
_RECORD.open = Unknown(BlindSpot("unmodelled", "this part of `pydantic` is not modelled"))
_MODULES: dict[str, Keywords] = {
    "easydict": {"EasyDict": _CONFIG},
    "omegaconf": {"OmegaConf": _OMEGACONF},
    "pydantic": {"BaseModel": _RECORD, **functions({"Field": _field})},
}


def module(name: str) -> Keywords | bool:
    return _MODULES.get(name, False)
