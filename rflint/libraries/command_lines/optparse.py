"""`optparse`, whose options mean what those of `argparse` do."""

from __future__ import annotations

from rflint.interpreter.classes import BUILT_IN, methods, native_class, nothing
from rflint.interpreter.objects import call_method
from rflint.interpreter.state import Interpreter
from rflint.interpreter.stdlib.argparse import PARSER, allow_unseen_options
from rflint.interpreter.values import OBJECT, Instance, Keywords, Value

_TYPES: dict[Value, type] = {"int": int, "long": int, "float": float}


def _init(vm: Interpreter, parser: Instance, /, *arguments: Value, **options: Value) -> None:
    PARSER.attrs["__init__"].run(vm, parser, add_help=options.get("add_help_option", True))
    if len(arguments) > 1 or options.keys() & {"option_list", "option_class"}:
        allow_unseen_options(vm, parser)


def _add_option(vm: Interpreter, parser: Instance, /, *flags: Value, **options: Value) -> Value:
    if options.get("action") == "callback" or options.get("nargs", 1) != 1:
        return allow_unseen_options(vm, parser)
    options.pop("nargs", None)
    kind = options.pop("type", None)
    kind = BUILT_IN.get(_TYPES.get(kind, str)) if type(kind) is str else kind
    typed = {"type": kind} if kind else {}
    return call_method(vm, parser, "add_argument", *flags, **{"default": None} | typed | options)


def _init_group(vm: Interpreter, group: Instance, parser: Value, /, *more: Value, **options: Value) -> None:
    vm.touch(group.attrs)
    group.attrs["parser"] = parser


_PARSER = native_class(
    "OptionParser",
    PARSER,
    methods(
        {
            "__init__": _init,
            "add_option": _add_option,
            "add_option_group set_usage": nothing,
            "parse_args": PARSER.attrs["parse_known_args"].run,
        }
    ),
)
_GROUP = native_class(
    "OptionGroup",
    OBJECT,
    methods(
        {
            "__init__": _init_group,
            "add_option": lambda vm, group, /, *a, **k: call_method(
                vm, group.attrs["parser"], "add_option", *a, **k
            ),
        }
    ),
)


def module(name: str) -> Keywords | bool:
    return "." not in name and {"OptionParser": _PARSER, "OptionGroup": _GROUP}
