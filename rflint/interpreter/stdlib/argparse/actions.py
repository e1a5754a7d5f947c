"""The classes of `argparse`'s actions, and `FileType`."""

from __future__ import annotations

from collections.abc import Callable

from rflint.interpreter.classes import methods, native_class
from rflint.interpreter.command_line import refusal
from rflint.interpreter.iteration import as_list
from rflint.interpreter.objects import call, find_attribute, set_attribute
from rflint.interpreter.operators import binary
from rflint.interpreter.state import Interpreter
from rflint.interpreter.stdlib.files import open_file
from rflint.interpreter.values import MISSING, OBJECT, Class, Instance, Keywords, Value, sealed

SUPPRESS = "==SUPPRESS=="
_FIELDS = "option_strings dest nargs const default type choices required help metavar".split()


def _init(vm: Interpreter, action: Instance, /, *arguments: Value, **keywords: Value) -> None:
    vm.touch(action.attrs)
    action.attrs |= {name: action.cls.find(f"<{name}>") for name in _FIELDS}
    action.attrs |= dict(zip(_FIELDS, arguments, strict=False)) | keywords


def _defaults(**values: Value) -> Keywords:
    return {f"<{name}>": value for name, value in values.items()}


ACTION = native_class(
    "Action", OBJECT, methods({"__init__": _init}), _defaults(**dict.fromkeys(_FIELDS) | {"required": False})
)


def _storing(name: str, new_value: Callable[..., Value], **defaults: Value) -> Class:
    """`new_value` takes the machine, the attributes, the old value, the given one and the flag."""

    def run(
        vm: Interpreter,
        action: Instance,
        parser: Value,
        space: Value,
        values: Value,
        option_string: Value = None,
    ) -> None:
        if type(dest := action.attrs["dest"]) is str:
            old = find_attribute(vm, space, dest)
            new = new_value(vm, action.attrs, None if old is MISSING else old, values, option_string)
            set_attribute(vm, space, dest, new)

    return native_class(name, ACTION, methods({"__call__": run}), _defaults(**defaults))


def _extended(vm: Interpreter, old: Value, more: Value) -> Value:
    return vm.fresh(sealed([*as_list(vm, old or ()), *as_list(vm, more)]))


def _constant(vm: Interpreter, action: Keywords, *rest: Value) -> Value:
    return action["const"]


def _exit(vm: Interpreter, *arguments: Value) -> None:
    raise refusal(vm, "the command only asks for help")


def _init_switch(vm: Interpreter, action: Instance, /, option_strings: Value, **keywords: Value) -> None:
    negated = [f"--no-{flag[2:]}" for flag in option_strings if flag.startswith("--")]
    _init(vm, action, vm.fresh([*option_strings, *negated]), **keywords)


BY_NAME: dict[Value, Class] = {
    "store": _storing("_StoreAction", lambda vm, action, old, new, flag: new),
    "store_const": _storing("_StoreConstAction", _constant, nargs=0),
    "store_true": _storing("_StoreTrueAction", _constant, nargs=0, const=True, default=False),
    "store_false": _storing("_StoreFalseAction", _constant, nargs=0, const=False, default=True),
    "append": _storing("_AppendAction", lambda vm, action, old, new, flag: _extended(vm, old, [new])),
    "extend": _storing("_ExtendAction", lambda vm, action, old, new, flag: _extended(vm, old, new)),
    "append_const": _storing(
        "_AppendConstAction", lambda vm, action, old, *rest: _extended(vm, old, [action["const"]]), nargs=0
    ),
    "count": _storing("_CountAction", lambda vm, action, old, *rest: binary(vm, "+", old or 0, 1), nargs=0),
    "help": _storing("_HelpAction", _exit, nargs=0, default=SUPPRESS),
    "version": _storing("_VersionAction", _exit, nargs=0, default=SUPPRESS),
}
# It stands for a class that was not read, which has no say unless its option is given.
UNREAD = _storing("Action", lambda vm, *rest: vm.unknown("unmodelled", "this option's action was not read"))
SWITCH = _storing(
    "BooleanOptionalAction", lambda vm, action, old, new, flag: not str(flag).startswith("--no-"), nargs=0
)
SWITCH.attrs |= methods({"__init__": _init_switch})


def _init_file_type(
    vm: Interpreter, kind: Instance, mode: Value = "r", *more: Value, **options: Value
) -> None:
    set_attribute(vm, kind, "_mode", mode)


FILE_TYPE = native_class(
    "FileType",
    OBJECT,
    methods(
        {
            "__init__": _init_file_type,
            "__call__": lambda vm, kind, path: open_file(vm, path, kind.attrs["_mode"]),
        }
    ),
)


def new_action(vm: Interpreter, kind: Value, options: Keywords) -> Value:
    """`kind` is what `add_argument` takes as `action`."""
    return call(vm, BY_NAME.get(kind or "store", kind) if isinstance(kind, str | None) else kind, (), options)
