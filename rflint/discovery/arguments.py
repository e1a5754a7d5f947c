"""The arguments that a model is built with: those declared, the defaults, and unknowns for the rest."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from rflint.directives.contract import DataFile
from rflint.interpreter.containers import look_up, set_item
from rflint.interpreter.errors import RaisedError
from rflint.interpreter.objects import call, get_attribute, set_attribute
from rflint.interpreter.stdlib.containers import deep_copy
from rflint.interpreter.stdlib.introspection import parameters_of
from rflint.interpreter.values import MISSING, Argument, Instance, Keywords, Unknown, Value, unboxed
from rflint.results.places import BlindSpot, Site
from rflint.results.wording import near_miss
from rflint.tracing.tracer import Tracer

_MAX_UNLISTED_ARGUMENTS = 24


def build(vm: Tracer, builder: Value, declared: dict[str, Any]) -> Value:
    """Calls a class or function. Required arguments that are not declared are unknown."""
    site = vm.site
    given = {path: _value(vm, value) for path, value in declared.items()}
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
    for _ in range(_MAX_UNLISTED_ARGUMENTS):
        vm.site = site
        try:
            return call(vm, builder, arguments, keywords)
        except RaisedError as error:
            # `**kwargs` may be the way to a required argument: a base class's, or one that is read by key.
            if not error.missing or error.missing in keywords or not _takes_any_keyword(builder):
                raise
            keywords[error.missing] = Argument(error.missing, site, vm.fresh({}))
            vm.graph.layers.clear()
    return call(vm, builder, arguments, keywords)


def refused_argument(name: str, builder: Value, given: Iterable[str]) -> BlindSpot | None:
    """Why the class or function does not take arguments of those names, if its signature says so."""
    parameters = parameters_of(builder)
    if parameters is None or _takes_any_keyword(builder):
        return None
    for path in given:
        owner, known = name, {each.name: default for each, default in parameters if each.kind != "*"}
        for step in path.split("."):
            if step not in known:
                meant = near_miss(step, known)
                hint = f"did you mean `{meant}`?" if meant else f"it takes {', '.join(known) or 'none'}"
                return BlindSpot("unknown-argument", f"{owner} takes no argument `{step}`", None, hint)
            value = known[step]
            if type(value) is not Instance or value.cls.find("__dataclass_fields__") is MISSING:
                break  # any other object may be given new attributes
            owner, known = value.cls.name, value.attrs
    return None


def mistyped_argument(name: str, builder: Value, declared: Iterable[str]) -> BlindSpot | None:
    """The directive's argument that a build must have failed on, if there is one."""
    spot = refused_argument(name, builder, (path for path in declared if "." not in path))
    return spot and BlindSpot("bad-directive", f"bad `args`: {spot.reason}", hint=spot.hint)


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


def _value(vm: Tracer, declared: Any) -> Value:
    if not isinstance(declared, DataFile):
        return deep_copy(vm, declared)
    from rflint.libraries.configuration.declared import read_configuration

    try:
        if (content := vm.process.files.read(declared.path)) is None:
            raise ValueError("it is too large, or outside the project")
        return read_configuration(vm, declared.path, content)
    except (ValueError, RecursionError) as error:
        reason = " ".join(str(error).split())
        return Unknown(BlindSpot("unreadable-arguments", f"{declared.path} can't be read: {reason}", vm.site))
