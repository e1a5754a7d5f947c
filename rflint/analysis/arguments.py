"""The arguments that a model is built with: those declared, the defaults, and unknowns for the rest."""

from __future__ import annotations

import json
import tomllib
from typing import Any

from rflint.frameworks.tracer import Tracer
from rflint.interpreter.classes import BUILT_IN, methods, native_class
from rflint.interpreter.containers import look_up, set_item
from rflint.interpreter.limits import MAX_ITEMS
from rflint.interpreter.objects import call, get_attribute, set_attribute
from rflint.interpreter.stdlib.containers import deep_copy
from rflint.interpreter.stdlib.introspection import parameters_of
from rflint.interpreter.stdlib.scalars import boxed
from rflint.interpreter.values import MISSING, Argument, Boxed, Keywords, RaisedError, Unknown, Value, unboxed
from rflint.project.sources import SourceStore
from rflint.records.contract import DataFile
from rflint.records.places import BlindSpot, Site
from rflint.syntax.errors import UnreadableSourceError

_MAX_INHERITED_ARGUMENTS = 12
_MAX_DEPTH = 50

# Programs read a configuration by key or by attribute, as their library for it allows.
_CONFIG = native_class(
    "config",
    BUILT_IN[dict],
    methods(
        {
            "__getattr__": lambda vm, config, name: look_up(vm, config.content, name),
            "__setattr__": lambda vm, config, name, value: set_item(vm, config.content, name, value),
        }
    ),
)


def build(vm: Tracer, builder: Value, declared: dict[str, Any], sources: SourceStore) -> Value:
    """Calls a class or function. Required arguments that are not declared are unknown."""
    site = vm.site
    given = {path: _value(vm, value, sources) for path, value in declared.items()}
    dotted = {path: value for path, value in given.items() if "." in path}
    keywords = {name: value for name, value in given.items() if "." not in name}
    arguments = []
    for parameter, default in parameters_of(builder) or ():
        name = parameter.name
        if parameter.kind in ("*", "**"):
            continue
        if any(path.startswith(f"{name}.") for path in dotted):
            keywords[name] = _with_members(vm, name, keywords.get(name, default), dotted, site)
        elif default is MISSING:
            keywords.setdefault(name, Argument(name, site, vm.fresh({})))
        if parameter.kind == "positional-only":
            arguments.append(keywords.pop(name, default))
    for _ in range(_MAX_INHERITED_ARGUMENTS):
        vm.site = site
        try:
            return call(vm, builder, arguments, keywords)
        except RaisedError as error:
            # `**kwargs` may be the way to a required argument of a base class.
            if not error.missing or error.missing in keywords or not _takes_any_keyword(builder):
                raise
            keywords[error.missing] = Argument(error.missing, site, vm.fresh({}))
            vm.layers.clear()
    return call(vm, builder, arguments, keywords)


def _takes_any_keyword(builder: Value) -> bool:
    return any(parameter.kind == "**" for parameter, _ in parameters_of(builder) or ())


def _with_members(vm: Tracer, name: str, base: Value, dotted: Keywords, site: Site | None) -> Value:
    """The argument's default or declared value, with `name.member=...` put over it."""
    if base is MISSING or base is None or isinstance(base, Unknown):
        return Argument(name, site, dict(dotted))
    base = deep_copy(vm, base)
    for path, value in dotted.items():
        root, *inner, last = path.split(".")
        if root == name:
            owner = base
            for step in inner:
                owner = look_up(vm, owner, step) if type(owner) is dict else get_attribute(vm, owner, step)
            (set_item if type(unboxed(owner)) is dict else set_attribute)(vm, owner, last, value)
    return base


def _value(vm: Tracer, declared: Any, sources: SourceStore) -> Value:
    if not isinstance(declared, DataFile):
        return deep_copy(vm, declared)
    vm.importer.data_files.add(declared.path)
    try:
        data = _parse(declared.path, sources.data(declared.path))
        return _configuration(vm, data, data, 0)
    except (UnreadableSourceError, ValueError, RecursionError) as error:
        reason = error.reason if isinstance(error, UnreadableSourceError) else " ".join(str(error).split())
        return Unknown(BlindSpot("unreadable-arguments", f"{declared.path} can't be read: {reason}", vm.site))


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
        return vm.unknown("unreadable-arguments", f"the interpolation `{data}` is not followed")
    return data if isinstance(data, str | int | float | None) else str(data)
