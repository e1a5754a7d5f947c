"""absl's flags and `app.run`, which TensorFlow 1 also has."""

from __future__ import annotations

import re
from collections.abc import Callable

from rflint.interpreter.classes import BUILT_IN, functions, methods, native_class, nothing, properties
from rflint.interpreter.command_line import converted, not_given, require_none_left, text_of, words_of
from rflint.interpreter.containers import set_item
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.iteration import as_list
from rflint.interpreter.objects import call, get_attribute
from rflint.interpreter.process import word_value
from rflint.interpreter.values import OBJECT, Instance, Keywords, Unknown, Value
from rflint.results.places import BlindSpot
from rflint.tracing.tracer import Tracer

Convert = Callable[[Tracer, str], Value]

_OWN_FLAGS = re.compile(
    "(?:no)?(?:v|verbosity|(?:also)?logtostderr|log_dir|logger_levels|stderrthreshold|showprefixforinfo"
    "|undefok|pdb|pdb_post_mortem|run_with_pdb|run_with_profiling|profile_file)"
)
_TRUTH = {"true": True, "t": True, "1": True, "false": False, "f": False, "0": False}
_PREFIX = "absl flag "  # of a key in `Tracer.settings`


def _words(vm: Tracer) -> list[str]:
    """The command line, with the content of each `--flagfile` in its place."""
    words, expanded = iter(words_of(vm)), []
    for word in words:
        flag, equals, path = word.partition("=")
        if flag in ("--flagfile", "-flagfile"):
            path = vm.process.absolute(path if equals else next(words, ""))
            if (data := vm.process.files.read(path)) is None:
                expanded.append(word)  # which nothing defines
                continue
            vm.process.configurations[path] = None
            lines = map(str.strip, data.decode(errors="replace").splitlines())
            expanded += [line for line in lines if line.startswith("-")]
        else:
            expanded.append(word)
    return expanded[: expanded.index("--")] if "--" in expanded else expanded


def _given(vm: Tracer, names: list[Value], is_switch: bool) -> list[str]:
    words, texts = _words(vm), []
    for word, following in zip(words, [*words[1:], ""], strict=False):
        name, equals, text = word.lstrip("-").partition("=")
        if word.startswith("-") and name in names:
            texts.append(text if equals else "true" if is_switch else following)
        elif word.startswith("-") and is_switch and name.startswith("no") and name[2:] in names:
            texts.append("false")
    return texts


def define(
    vm: Tracer,
    name: Value,
    default: Value,
    convert: Convert | None,
    is_multiple: bool = False,
    **options: Value,
) -> Instance:
    """A new flag, which has its value at once. With no `convert`, that is its text."""
    if type(name) is not str:
        raise NotUnderstoodError("with this name")

    def value_of(given: Value) -> Value:
        text = text_of(vm, name, given) if type(given) is str else given
        if convert is None:
            vm.process.note_option(name, text, f"--{name}")
        return (
            converted(vm, name, text, lambda text: convert(vm, text))
            if convert and type(text) is str
            else text
        )

    texts: list[Value] = _given(vm, [name, options.get("short_name")], convert is _boolean)
    if texts or default is not None:
        defaults = as_list(vm, default) if is_multiple and type(default) in (list, tuple) else [default]
        values = vm.fresh([value_of(each) for each in texts or defaults])
    value = None if not texts and default is None else values if is_multiple else values[-1]
    fields = {"name": name, "value": value, "default": default, "present": len(texts)}
    flag = vm.new(_FLAG, fields | {"boolean": convert is _boolean})
    for each in filter(None, (name, options.get("short_name"))):
        set_item(vm, vm.settings, f"{_PREFIX}{each}", flag)
    if options.get("required"):
        _require(vm, name)
    return flag


def _flag(vm: Tracer, name: Value) -> Value:
    return vm.settings.get(f"{_PREFIX}{name}") or vm.unknown(
        "unknown-value", "this flag's definition was not seen"
    )


def _all_flags(vm: Tracer) -> Keywords:
    return vm.fresh(
        {key.removeprefix(_PREFIX): flag for key, flag in vm.settings.items() if str(key).startswith(_PREFIX)}
    )


def _set(vm: Tracer, flags: Value, name: Value, value: Value) -> None:
    if isinstance(flag := _flag(vm, name), Instance):
        set_item(vm, flag.attrs, "value", value)


def _set_default(vm: Tracer, flags: Value, name: Value, value: Value) -> None:
    if isinstance(flag := _flag(vm, name), Instance) and not flag.attrs["present"]:
        _set(vm, flags, name, value)


def _require(vm: Tracer, name: Value, flag_values: Value = None) -> None:
    flag = name if isinstance(name, Instance) else _flag(vm, name)
    if isinstance(flag, Instance) and flag.attrs.get("value", ...) is None:
        set_item(vm, flag.attrs, "value", value := not_given(vm, flag.attrs["name"]))
        vm.process.note_option(flag.attrs["name"], value, f"--{flag.attrs['name']}")


def _require_all(vm: Tracer, flag_names: Value, flag_values: Value = None) -> None:
    for name in as_list(vm, flag_names):
        _require(vm, name)


def _parse(vm: Tracer, flags: Value, argv: Value = None, known_only: Value = False) -> list[Value]:
    """The program's name and its positionals. Flags have their values already."""
    if argv is not None and (given := words_of(vm, argv)[1:]) and given != words_of(vm):
        for name in _all_flags(vm):
            _set(
                vm,
                flags,
                name,
                vm.unknown("unmodelled", "these flags are parsed from another list"),
            )
        raise NotUnderstoodError("with another command line")
    known, noted = _all_flags(vm), {option.name for option in vm.process.options}
    words, left = iter(_words(vm)), [vm.process.argv[0]]
    for word in words:
        name, equals, _ = word.lstrip("-").partition("=")
        flag = known.get(name) or known.get(name.removeprefix("no"))
        if not word.startswith("-"):
            left.append(word_value(word))
        elif flag or name.partition(".")[0] in noted:
            if not equals and not (flag and get_attribute(vm, flag, "boolean")):
                next(words, None)
        elif known_only:
            left.append(word_value(word))
        elif not _OWN_FLAGS.fullmatch(name) and not vm.importer.missing_packages:
            require_none_left(vm, [word])
    return vm.fresh(left)


def _run(vm: Tracer, main: Value = None, argv: Value = None, flags_parser: Value = None) -> None:
    """With no `main` it is TensorFlow's, which passes on the flags that it does not know."""
    if flags_parser:
        arguments = call(vm, flags_parser, (argv or vm.process.argv,))
    elif argv is None:
        arguments = _parse(vm, _FLAGS, known_only=main is None)
    else:
        arguments = argv
    call(vm, main or get_attribute(vm, vm.importer.main, "main"), (arguments,))


def _boolean(vm: Tracer, text: str) -> Value:
    if text.lower() not in _TRUTH:
        raise vm.error("ValueError")
    return _TRUTH[text.lower()]


def _definer(convert: Convert | None, is_multiple: bool = False) -> Callable[..., Value]:
    def run(vm: Tracer, /, name: Value, default: Value = None, *rest: Value, **options: Value) -> Value:
        return define(vm, name, options.get("default_value", default), convert, is_multiple, **options)

    return run


def _define_enum(
    vm: Tracer, /, name: Value, default: Value, enum_values: Value, *rest: Value, **options: Value
) -> Value:
    def convert(vm: Tracer, text: str) -> Value:
        choices = as_list(vm, enum_values)
        is_refused = text not in choices and all(type(each) is str for each in choices) and text != default
        return not_given(vm, name) if is_refused else text

    return define(vm, name, default, convert, **options)


def _define_other(vm: Tracer, /, name: Value, *rest: Value, **options: Value) -> Value:
    unknown = vm.unknown("unmodelled", "this kind of flag is not modelled")
    return define(vm, name, unknown, lambda vm, text: unknown, **options)


_CONVERSIONS: dict[str, Convert | None] = {
    "string": None,
    "integer": lambda vm, text: call(vm, BUILT_IN[int], (text,)),
    "float": lambda vm, text: call(vm, BUILT_IN[float], (text,)),
    "bool": _boolean,
    "boolean": _boolean,
    "list": lambda vm, text: vm.fresh([part.strip() for part in text.split(",") if text]),
    "spaceseplist": lambda vm, text: vm.fresh(text.split()),
}
_FLAG = native_class("Flag")
_FLAG_VALUES = native_class(
    "FlagValues",
    OBJECT,
    methods(
        {
            "__call__": _parse,
            "__contains__": lambda vm, flags, name: name in _all_flags(vm),
            "__getattr__": lambda vm, flags, name: get_attribute(vm, _flag(vm, name), "value"),
            "__getitem__": lambda vm, flags, name: _flag(vm, name),
            "__setattr__": _set,
            "flag_values_dict": lambda vm, flags: vm.fresh(
                {name: get_attribute(vm, flag, "value") for name, flag in _all_flags(vm).items()}
            ),
            "mark_as_parsed": nothing,
            "set_default": _set_default,
        }
    ),
    properties({"__flags": lambda vm, flags: _all_flags(vm)}),
)
_FLAG.open = Unknown(BlindSpot("unmodelled", "this part of a flag is not modelled"))
_FLAGS = Instance(_FLAG_VALUES, {})
_MODULES: dict[str, Keywords] = {
    "absl": {},
    "app": functions({"run": _run}),
    "flags": {
        "FLAGS": _FLAGS,
        **functions({f"DEFINE_{kind}": _definer(convert) for kind, convert in _CONVERSIONS.items()}),
        **functions(
            {
                f"DEFINE_multi_{kind}": _definer(_CONVERSIONS[kind], True)
                for kind in ("string", "integer", "float")
            }
        ),
        **functions(
            {
                "DEFINE_enum": _define_enum,
                "DEFINE_alias DEFINE_enum_class DEFINE_multi_enum DEFINE_multi_enum_class": _define_other,
                "mark_flag_as_required": _require,
                "mark_flags_as_required": _require_all,
            }
        ),
    },
    "logging": functions({"debug error fatal info set_verbosity warn warning": nothing}),
}


def module(name: str) -> Keywords | bool:
    return _MODULES.get(name.rpartition(".")[2], False)
