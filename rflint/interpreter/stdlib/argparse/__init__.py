"""`argparse`: how a parser is put together."""

from __future__ import annotations

import argparse

from rflint.interpreter.classes import methods, native_class, nothing
from rflint.interpreter.command_line import not_given, require_none_left, words_of
from rflint.interpreter.containers import set_item
from rflint.interpreter.errors import RaisedError, exception_class
from rflint.interpreter.forks import deliberate
from rflint.interpreter.iteration import as_list
from rflint.interpreter.objects import call, call_method, set_attribute
from rflint.interpreter.process import word_value
from rflint.interpreter.state import Interpreter
from rflint.interpreter.stdlib.argparse.actions import (
    ACTION,
    BY_NAME,
    FILE_TYPE,
    SUPPRESS,
    SWITCH,
    UNREAD,
    new_action,
)
from rflint.interpreter.stdlib.argparse.parsing import UNSEEN, Parse
from rflint.interpreter.stdlib.containers import NAMESPACE
from rflint.interpreter.values import (
    MISSING,
    OBJECT,
    ON_ESCAPE,
    OPEN,
    Class,
    Instance,
    Keywords,
    OneOf,
    Unknown,
    Value,
    sealed,
)
from rflint.results.places import BlindSpot

_SETTINGS: Keywords = {
    **dict.fromkeys(("prog", "usage", "description", "epilog")),
    "parents": (),
    "formatter_class": None,
    "prefix_chars": "-",
    "fromfile_prefix_chars": None,
    "argument_default": None,
    "conflict_handler": "error",
    "add_help": True,
    "allow_abbrev": True,
}
_SHARED_WITH_GROUPS = (
    "_actions _defaults _registries _action_groups prefix_chars argument_default conflict_handler"
)
_ARGUMENT_ERROR = Class("ArgumentError", [exception_class("Exception")])


def _init_parser(vm: Interpreter, parser: Instance, /, *arguments: Value, **options: Value) -> None:
    attrs = parser.attrs
    vm.touch(attrs)
    attrs |= _SETTINGS | dict(zip(_SETTINGS, arguments, strict=False)) | options
    attrs |= {name: vm.fresh([]) for name in ("_actions", "_action_groups")}
    attrs |= {name: vm.fresh({}) for name in ("_defaults", "_registries")}
    attrs |= {name: _add_group(vm, parser, name[1:]) for name in ("_positionals", "_optionals")}
    if attrs["add_help"] is True and attrs["prefix_chars"] == "-":
        _add_argument(vm, parser, "-h", "--help", action="help")
    for parent in as_list(vm, attrs.pop("parents")):
        if isinstance(parent, Instance) and "_actions" in parent.attrs:
            for action in parent.attrs["_actions"]:
                _add_action(vm, parser, action)
            attrs["_defaults"] |= parent.attrs["_defaults"]
        else:
            allow_unseen_options(vm, parser, parent)


def allow_unseen_options(vm: Interpreter, parser: Instance, cause: Value = None) -> None:
    """Notes that code that is not followed may have added options. They are unknown, and none is stale."""
    if "_defaults" in parser.attrs:
        known = cause if isinstance(cause, Unknown) else not_given(vm, "this option")
        set_item(vm, parser.attrs["_defaults"], UNSEEN, known.derived())


def _add_group(
    vm: Interpreter, owner: Instance, /, title: Value = None, description: Value = None, **options: Value
) -> Instance:
    shared = {name: owner.attrs[name] for name in _SHARED_WITH_GROUPS.split()}
    group = vm.new(
        _GROUP, shared | {"title": title, "description": description, "_group_actions": vm.fresh([])}
    )
    _append(vm, owner.attrs["_action_groups"], group)
    return group


def _append(vm: Interpreter, items: list[Value], item: Value) -> None:
    vm.touch(items)
    items.append(item)
    sealed(items)


def _add_argument(
    vm: Interpreter,
    owner: Instance,
    /,
    *flags: Value,
    action: Value = None,
    default: Value = MISSING,
    **options: Value,
) -> Value:
    options |= {} if default is MISSING else {"default": default}
    attrs, flags = owner.attrs, flags or (options.pop("dest", None),)
    if any(type(flag) is not str or not flag for flag in flags) or type(attrs["prefix_chars"]) is not str:
        allow_unseen_options(vm, owner, flags[0])
        return not_given(vm, "this option")
    if flags[0][0] in attrs["prefix_chars"]:
        spelled = next((flag for flag in flags if flag[1:2] in tuple(attrs["prefix_chars"])), flags[0])
        dest = options.get("dest") or spelled.lstrip(attrs["prefix_chars"]).replace("-", "_")
    else:
        dest, flags = flags[0], ()
        options["required"] = options.get("nargs") not in ("?", "*")
    if "default" not in options and dest in attrs["_defaults"]:
        options["default"] = attrs["_defaults"][dest]
    elif "default" not in options and attrs["argument_default"] is not None:
        options["default"] = attrs["argument_default"]
    kind = attrs["_registries"].get(("action", action), action) if type(action) is str else action
    options |= {"option_strings": vm.fresh(list(flags)), "dest": dest}
    made = new_action(vm, kind, options)
    if type(made) is not OneOf and not (isinstance(made, Instance) and "dest" in made.attrs):
        made = new_action(vm, UNREAD, {"nargs": "*" if flags else None} | options)
    return _add_action(vm, owner, made)


def _flags(action: Value) -> list[Value]:
    flags = action.attrs.get("option_strings") if isinstance(action, Instance) else None
    return flags if type(flags) is list else []


def _add_action(vm: Interpreter, owner: Instance, action: Value) -> Value:
    """An action takes its flags from earlier ones."""
    actions, flags = owner.attrs["_actions"], set(_flags(action))
    vm.step(len(actions) >> 5)
    for earlier in [each for each in actions if not flags.isdisjoint(_flags(each))]:
        if owner.attrs["conflict_handler"] == "error" and vm.execution.catchers:
            raise deliberate(RaisedError(vm.new(_ARGUMENT_ERROR, {"args": ()}), vm.site))
        kept = [flag for flag in _flags(earlier) if flag not in flags]
        vm.touch(actions)
        at = actions.index(earlier)
        actions[at : at + 1] = [vm.new(earlier.cls, earlier.attrs | {"option_strings": kept})] * bool(kept)
    group = owner if owner.cls is _GROUP else owner.attrs["_optionals" if flags else "_positionals"]
    _append(vm, actions, action)
    _append(vm, group.attrs["_group_actions"], action)
    return action


def _with_dest(owner: Instance, dest: Value) -> list[Instance]:
    return [a for a in owner.attrs["_actions"] if isinstance(a, Instance) and a.attrs.get("dest") == dest]


def _set_defaults(vm: Interpreter, owner: Instance, /, **defaults: Value) -> None:
    for dest, value in defaults.items():
        set_item(vm, owner.attrs["_defaults"], dest, value)
        for action in _with_dest(owner, dest):
            set_attribute(vm, action, "default", value)


def _get_default(vm: Interpreter, owner: Instance, dest: Value) -> Value:
    if type(dest) is not str:
        return not_given(vm, "this option")
    defaults = (action.attrs["default"] for action in _with_dest(owner, dest))
    fallback = owner.attrs["_defaults"].get(dest, owner.attrs["_defaults"].get(UNSEEN))
    return next((default for default in defaults if default is not None), fallback)


def _add_subparsers(vm: Interpreter, parser: Instance, /, **options: Value) -> Value:
    fields = {"option_strings": [], "dest": SUPPRESS, "parser_class": parser.cls, **options}
    action = call(vm, _SUBPARSERS, (), fields | {"nargs": argparse.PARSER, "choices": vm.fresh({})})
    return _add_action(vm, parser, action)


def _add_parser(
    vm: Interpreter,
    action: Instance,
    /,
    name: Value,
    aliases: Value = (),
    help: Value = None,
    **options: Value,
) -> Value:
    parser = call(vm, action.attrs["parser_class"], (), options)
    for each in (name, *as_list(vm, aliases)):
        set_item(vm, action.attrs["choices"], each, parser)
    return parser


def _parse_known(vm: Interpreter, parser: Instance, args: Value = None, namespace: Value = None) -> Value:
    parse = Parse(vm, parser, namespace)
    left = parse.run(words_of(vm, args))
    if isinstance(args, Unknown) and isinstance(parse.space, Instance):  # it may give any option
        for dest in [name for name in parse.space.attrs if name != OPEN]:
            set_attribute(vm, parse.space, dest, args.derived())
    return parse.space, vm.fresh([] if parse.unseen else [word_value(word) for word in left])


def _parse(vm: Interpreter, parser: Instance, args: Value = None, namespace: Value = None) -> Value:
    parsed = call_method(vm, parser, "parse_known_args", args, namespace)
    if type(parsed) is not tuple:
        return parsed
    require_none_left(vm, words_of(vm, parsed[1]))
    return parsed[0]


def _exit(vm: Interpreter, /, *arguments: Value, **keywords: Value) -> None:
    raise deliberate(vm.error("SystemExit"))


_CONTAINER = methods(
    {
        ON_ESCAPE: allow_unseen_options,
        "_add_action": _add_action,
        "_get_optional_actions": lambda vm, owner: vm.fresh(
            [action for action in owner.attrs["_actions"] if _flags(action) or isinstance(action, Unknown)]
        ),
        "add_argument": _add_argument,
        "add_argument_group add_mutually_exclusive_group": _add_group,
        "get_default": _get_default,
        "register": lambda vm, owner, table, key, value: set_item(
            vm, owner.attrs["_registries"], (table, key), value
        ),
        "set_defaults": _set_defaults,
    }
)
_GROUP = native_class("_ArgumentGroup", OBJECT, _CONTAINER)
_SUBPARSERS = native_class("_SubParsersAction", ACTION, methods({"add_parser": _add_parser}))
PARSER = native_class(
    "ArgumentParser",
    OBJECT,
    _CONTAINER,
    methods(
        {
            "__init__": _init_parser,
            "add_subparsers": _add_subparsers,
            "convert_arg_line_to_args": lambda vm, parser, line: vm.fresh([line]),
            "error exit": _exit,
            "parse_args parse_intermixed_args": _parse,
            "parse_known_args parse_known_intermixed_args": _parse_known,
            "print_help print_usage": nothing,
        }
    ),
)
PARSER.open = _GROUP.open = Unknown(BlindSpot("unmodelled", "this part of `argparse` is not modelled"))

MODULES: dict[str, Keywords] = {
    "argparse": {
        **{
            cls.name: cls
            for cls in (ACTION, FILE_TYPE, PARSER, SWITCH, _GROUP, _SUBPARSERS, *BY_NAME.values())
        },
        **{
            name: getattr(argparse, name)
            for name in ("ONE_OR_MORE", "OPTIONAL", "PARSER", "REMAINDER", "SUPPRESS", "ZERO_OR_MORE")
        },
        "ArgumentError": _ARGUMENT_ERROR,
        "ArgumentTypeError": Class("ArgumentTypeError", [exception_class("Exception")]),
        "Namespace": NAMESPACE,
    }
}
