"""click: commands, groups and their context."""

from __future__ import annotations

import re
from collections.abc import Callable

from rflint.interpreter.classes import BUILT_IN, functions, methods, native_class, nothing
from rflint.interpreter.command_line import not_given, offer_subcommands, refusal, text_of, words_of
from rflint.interpreter.containers import set_item
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.frames import Function
from rflint.interpreter.iteration import as_list
from rflint.interpreter.objects import call, call_method, get_attribute, set_attribute
from rflint.interpreter.process import word_value
from rflint.interpreter.stdlib.files import open_file
from rflint.interpreter.values import (
    MISSING,
    OBJECT,
    Class,
    Instance,
    Keywords,
    Native,
    Unknown,
    Value,
    Wrapper,
)
from rflint.libraries.command_lines.parameters import Convert, Parameter, parse
from rflint.results.places import BlindSpot
from rflint.tracing.tracer import Tracer

_CURRENT = "click context"  # a key of `Tracer.settings`
_DECLARED = "__click_params__"
_TRUTH = dict.fromkeys("1 true t yes y on".split(), True) | dict.fromkeys("0 false f no n off".split(), False)
_SCALARS: dict[type, Value] = {kind: BUILT_IN[kind] for kind in (bool, int, float, str)}


def conversion(vm: Tracer, kind: Value) -> Convert:
    """What turns text, or a default, into a value of that type."""

    def convert(value: Value) -> Value:
        if kind is _SCALARS[bool] and type(value) is str:
            return _TRUTH[value.lower()] if value.lower() in _TRUTH else not_given(vm, "this option")
        if isinstance(kind, Instance) and kind.cls.find("convert") is not MISSING:
            return call_method(vm, kind, "convert", value, None, None)
        if isinstance(value, Unknown) and kind in _SCALARS.values():
            return value
        return call(vm, kind, (value,))

    return convert


def _parameter(vm: Tracer, declared: Wrapper[tuple[bool, list[str]]], context: Value) -> Parameter:
    (is_option, names), options = declared.wrapped, declared.attrs
    pairs = [re.split(r"\s*/\s*", name.strip()) for name in names if is_option and not name.isidentifier()]
    flags, off_flags = [pair[0] for pair in pairs if pair[0]], [flag for pair in pairs for flag in pair[1:]]
    default, kind, counts = options.get("default"), options.get("type"), options.get("count") is True
    is_multiple, nargs = (
        options.get("multiple") is True,
        options.get("nargs", len(kind) if type(kind) is tuple else 1),
    )
    flag_value = options.get("flag_value", bool(off_flags) or not default)
    if off_flags or counts or options.get("is_flag", "flag_value" in options) is True:
        nargs = 0
        default = (
            (flag_value if default else None)
            if "flag_value" in options
            else default or (0 if counts else False)
        )
    if "cls" in options:
        kind = vm.unknown("unmodelled", "an option of another class is not modelled")
    sample = default
    while type(sample) in (list, tuple) and sample:
        sample = sample[0]
    kind = kind or _SCALARS.get(type(sample), default if isinstance(default, Unknown) else _SCALARS[str])
    is_required = options.get("required", not is_option and nargs != -1) is True or bool(
        options.get("prompt")
    )
    callback = options.get("callback")
    return Parameter(
        options["name"],
        flags,
        [conversion(vm, each) for each in (kind if type(kind) is tuple and kind else [kind])],
        default,
        is_required,
        nargs if type(nargs) is int else 1,
        is_multiple,
        flag_value,
        off_flags,
        counts,
        options.get("envvar"),
        (lambda value: call(vm, callback, (context, declared, value))) if callback else None,
    )


def _declaring(is_option: bool) -> Callable[..., Value]:
    def declare(vm: Tracer, /, *names: Value, **options: Value) -> Value:
        if not names or any(type(name) is not str for name in names):
            raise NotUnderstoodError("with these names")
        spelled = max(names, key=lambda name: (name.isidentifier(), name.startswith("--"))).partition("/")[0]
        name = (
            spelled if spelled.isidentifier() and is_option else spelled.strip(" -").replace("-", "_").lower()
        )
        declared = Wrapper(_PARAMETER, (is_option, list(names)), vm.fresh(options | {"name": name}))

        def decorate(vm: Tracer, target: Value) -> Value:
            set_attribute(vm, target, _DECLARED, (declared, *_declared_on(target)))
            return target

        return Native(decorate)

    return declare


def _declared_on(target: Value) -> tuple[Value, ...]:
    attrs = target.attrs if isinstance(target, Function | Native | Instance) else {}
    inner = attrs.get("__wrapped__")
    return attrs.get(_DECLARED) or (_declared_on(inner) if type(inner) is Function else ())


def _making(cls: Class) -> Callable[..., Value]:
    def make(vm: Tracer, /, name: Value = None, **options: Value) -> Value:
        def decorate(vm: Tracer, function: Value) -> Value:
            own = name if type(name) is str else get_attribute(vm, function, "__name__")
            if type(name) is not str and type(own) is str:
                own = re.sub(r"-(command|cmd|group|grp)$", "", own.lower().replace("_", "-"))
            return call(vm, options.get("cls", cls), (), options | {"name": own, "callback": function})

        return Native(decorate) if name is None or isinstance(name, str | Unknown) else decorate(vm, name)

    return make


def _init_command(vm: Tracer, command: Instance, /, name: Value = None, **options: Value) -> None:
    vm.touch(command.attrs)
    command.attrs |= {"name": name, "callback": None, "commands": vm.fresh({}), **options}
    command.attrs[_DECLARED] = _declared_on(command.attrs["callback"])


def _add_command(vm: Tracer, group: Instance, cmd: Value, name: Value = None) -> Value:
    set_item(vm, group.attrs["commands"], name or get_attribute(vm, cmd, "name"), cmd)
    return cmd


def _adding(cls: Callable[[], Class]) -> Callable[..., Value]:
    def add(vm: Tracer, group: Instance, /, *arguments: Value, **options: Value) -> Value:
        made = _making(cls())(vm, *arguments, **options)
        if type(made) is not Native:
            return _add_command(vm, group, made)
        return Native(lambda vm, function: _add_command(vm, group, made.run(vm, function)), "command")

    return add


def new_context(vm: Tracer, parent: Value, settings: Value = None) -> Instance:
    """A context, which becomes the current one."""
    shared = get_attribute(vm, parent, "obj") if parent else settings.get("obj") if settings else None
    context = vm.new(
        CONTEXT, {"parent": parent, "obj": shared, "invoked_subcommand": None, "resilient_parsing": False}
    )
    set_item(vm, vm.settings, _CURRENT, context)
    return context


def subcommand(vm: Tracer, commands: Keywords, words: list[str]) -> Value:
    """The one that the first word names. None if it names none, and then each is offered as a run."""
    if not words or isinstance(text_of(vm, "the subcommand", words[0]), Unknown):
        offer_subcommands(vm, [] if words else commands)
        return None
    found = commands.get(words[0]) or commands.get(words[0].replace("_", "-"))  # as it was before click 7
    if found is None:
        raise refusal(vm, f"there is no subcommand `{words[0]}`")
    return found


def _invoke(vm: Tracer, command: Value, words: list[str], parent: Value, settings: Keywords) -> Value:
    if not isinstance(command, Instance) or _DECLARED not in command.attrs:
        raise NotUnderstoodError("for this command")
    attrs, is_group = command.attrs, _GROUP in command.cls.mro
    settings = settings | (attrs["context_settings"] if type(attrs.get("context_settings")) is dict else {})
    context = new_context(vm, parent, settings)
    parameters = [_parameter(vm, each, context) for each in attrs[_DECLARED]]
    if "default_map" in settings or (parent and "default_map" in parent.attrs):
        context.attrs["default_map"] = vm.unknown("unmodelled", "`default_map` is not modelled")
    allows_more = bool(settings.get("allow_extra_args") or settings.get("ignore_unknown_options"))
    values, left = parse(vm, parameters, words, is_group, allows_more)
    if "default_map" in context.attrs:  # which a callback may have set
        unknown = vm.unknown("unmodelled", "`default_map` is not modelled")
        values = dict.fromkeys(values, unknown)
    hidden = [each.attrs["name"] for each in attrs[_DECLARED] if each.attrs.get("expose_value") is False]
    values = vm.fresh({name: value for name, value in values.items() if name not in hidden})
    inner = subcommand(vm, attrs["commands"], left) if is_group else None
    context.attrs |= {"params": values, "args": vm.fresh(list(map(word_value, left)))}
    context.attrs["invoked_subcommand"] = left[0] if inner else None
    is_called = attrs["callback"] and (inner or not is_group or attrs.get("invoke_without_command"))
    result = call(vm, attrs["callback"], (), values) if is_called else None
    return _invoke(vm, inner, left[1:], context, {}) if inner else result


def _main(vm: Tracer, command: Instance, /, args: Value = None, *rest: Value, **settings: Value) -> Value:
    return _invoke(vm, command, words_of(vm, args), None, settings)


def _invoke_other(
    vm: Tracer, context: Instance, callee: Value, /, *arguments: Value, **given: Value
) -> Value:
    if isinstance(callee, Instance) and _DECLARED in callee.attrs:
        others = [each for each in callee.attrs[_DECLARED] if each.attrs["name"] not in given]
        given |= parse(vm, [_parameter(vm, each, context) for each in others], [], False)[0]
        callee = callee.attrs["callback"]
    return call(vm, callee, arguments, given)


def _ensure_object(vm: Tracer, context: Instance, kind: Value) -> Value:
    if context.attrs["obj"] is None:
        set_attribute(vm, context, "obj", call(vm, kind, ()))
    return context.attrs["obj"]


def _current(vm: Tracer, silent: Value = False) -> Value:
    return vm.settings.get(_CURRENT) or vm.unknown("unknown-value", "no command is running")


def _passing(first: Callable[[Tracer], Value]) -> Callable[..., Value]:
    def decorate(vm: Tracer, function: Value) -> Value:
        wrapper = Native(lambda vm, /, *a, **k: call(vm, function, (first(vm), *a), k), "command")
        name = get_attribute(vm, function, "__name__")
        return vm.new(_PASSING, {"__name__": name, _DECLARED: _declared_on(function), "run": wrapper})

    return decorate


def _make_pass_decorator(vm: Tracer, object_type: Value, ensure: Value = False) -> Value:
    return Native(_passing(lambda vm: call_method(vm, _current(vm), "ensure_object", object_type)))


def _choice(vm: Tracer, choices: Value, case_sensitive: Value = True) -> Value:
    def convert(vm: Tracer, value: Value) -> Value:
        items = as_list(vm, choices)
        if type(value) is not str or not all(type(each) in _SCALARS for each in items):
            return value
        fold = str if case_sensitive else str.casefold
        return next((each for each in items if fold(str(each)) == fold(value)), not_given(vm, "this option"))

    return Native(convert)


def _path(vm: Tracer, /, *checks: Value, path_type: Value = None, **options: Value) -> Value:
    return path_type or Native(lambda vm, path: path, "Path")


def _refuse(vm: Tracer, /, *arguments: Value, **keywords: Value) -> None:
    raise vm.error("ValueError")


_PARAMETER = native_class("Parameter")
_PASSING = native_class(
    "function", OBJECT, methods({"__call__": lambda vm, own, /, *a, **k: call(vm, own.attrs["run"], a, k)})
)
CONTEXT = native_class("Context", OBJECT, methods({"ensure_object": _ensure_object, "invoke": _invoke_other}))
_COMMAND = native_class("Command", OBJECT, methods({"__init__": _init_command, "__call__ main": _main}))
_GROUP: Class = native_class(
    "Group",
    _COMMAND,
    methods(
        {"add_command": _add_command, "command": _adding(lambda: _COMMAND), "group": _adding(lambda: _GROUP)}
    ),
)
for _class in (_PARAMETER, CONTEXT, _COMMAND, _GROUP):
    _class.open = Unknown(BlindSpot("unmodelled", "this part of `click` is not modelled"))

_MEMBERS: Keywords = {
    **{cls.name: cls for cls in (CONTEXT, _COMMAND, _GROUP)},
    **dict(zip(("BOOL", "INT", "FLOAT", "STRING"), _SCALARS.values(), strict=True)),
    "ParamType": native_class("ParamType", OBJECT, methods({"fail": _refuse})),
    "UNPROCESSED": _SCALARS[str],
    **functions(
        {
            "Choice": _choice,
            "File": lambda vm, mode="r", **options: Native(
                lambda vm, path: open_file(vm, path, mode), "File"
            ),
            "FloatRange": lambda vm, min=None, max=None, min_open=False, max_open=False: _SCALARS[float],
            "IntRange": lambda vm, min=None, max=None, min_open=False, max_open=False: _SCALARS[int],
            "Path": _path,
            "Tuple": lambda vm, types: tuple(as_list(vm, types)),
            "argument": _declaring(False),
            "command": _making(_COMMAND),
            "echo secho": nothing,
            "get_current_context": _current,
            "group": _making(_GROUP),
            "make_pass_decorator": _make_pass_decorator,
            "option": _declaring(True),
            "pass_context": _passing(_current),
            "pass_obj": _passing(lambda vm: get_attribute(vm, _current(vm), "obj")),
        }
    ),
}


def module(name: str) -> Keywords | bool:
    return "." not in name and _MEMBERS
