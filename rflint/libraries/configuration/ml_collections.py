"""ml_collections: `ConfigDict`, and the flags that load one from a file."""

from __future__ import annotations

from rflint.interpreter.classes import first_argument, functions, methods, native_class, nothing
from rflint.interpreter.command_line import not_given, text_of, words_of
from rflint.interpreter.containers import as_dict, set_item
from rflint.interpreter.objects import call_method
from rflint.interpreter.stdlib.containers import deep_copy
from rflint.interpreter.stdlib.loading import module_at
from rflint.interpreter.values import Boxed, Instance, Keywords, Unknown, Value, unboxed
from rflint.libraries.command_lines.absl import define
from rflint.libraries.configuration.attribute_dicts import ATTRIBUTE_DICT, by_attribute, fill, update_deeply
from rflint.libraries.configuration.omegaconf import context
from rflint.libraries.configuration.reading import known, literal_or_text
from rflint.libraries.configuration.trees import entry, key_parts, plain, position, put
from rflint.tracing.tracer import Tracer


def _init(
    vm: Tracer, config: Boxed, initial_dictionary: Value = None, *more: Value, **options: Value
) -> None:
    fill(vm, config, initial_dictionary)


def _reference(vm: Tracer, *arguments: Value, **options: Value) -> Unknown:
    return vm.unknown("unmodelled", "a reference between fields is not followed")


def _update_flattened(vm: Tracer, config: Boxed, flattened_dict: Value) -> None:
    for key, value in as_dict(vm, flattened_dict).items():
        put(vm, config, known(key, str), value, False)


_CONFIG_DICT = native_class(
    "ConfigDict",
    ATTRIBUTE_DICT,
    methods(
        {
            "__init__": _init,
            "copy_and_resolve_references": deep_copy,
            "get_oneway_ref get_ref ref to_json to_yaml": _reference,
            "ignore_type unlocked": context,
            "lock unlock": first_argument,
            "to_dict": plain,
            "update": update_deeply,
            "update_from_flattened_dict": _update_flattened,
        }
    ),
)


def _overridden(vm: Tracer, name: str, config: Value) -> Value:
    """The configuration, with each `--name.field=value` of the command line."""
    words = words_of(vm)
    for word, following in zip(words, [*words[1:], "--"], strict=False):
        flag, has_value, text = word.partition("=")
        is_negated = flag.startswith(f"--no{name}.")
        if not (is_negated or flag.startswith(f"--{name}.")):
            continue
        old, key = config, flag.partition(".")[2]
        for part in key_parts(key):
            old = entry(old, position(unboxed(old), part))
        value: Value = text_of(vm, name, text if has_value else following)
        if type(old) is bool:
            value = text.lower() in ("true", "t", "1") if has_value else not is_negated
        elif type(old) is not str:
            value = literal_or_text(vm, value)
        put(vm, config, key, value, False)
    return config


def _define_file(vm: Tracer, name: Value, default: Value = None, *more: Value, **options: Value) -> Instance:
    flag = define(vm, name, default, None)
    if (written := flag.attrs["value"]) is None:
        vm.process.note_option(name, written := not_given(vm, name), f"--{name}")
    path, *arguments = written.split(":", 1) if type(written) is str else (written,)
    config = call_method(vm, module_at(vm, path), "get_config", *arguments)
    set_item(vm, flag.attrs, "value", _overridden(vm, name, config))
    return flag


def _define_dict(vm: Tracer, name: Value, config: Value, *more: Value, **options: Value) -> Instance:
    flag = define(vm, name, "", None)
    set_item(vm, flag.attrs, "value", _overridden(vm, name, config))
    return flag


_MEMBERS = {
    "ConfigDict": _CONFIG_DICT,
    "FrozenConfigDict": _CONFIG_DICT,
    **functions(
        {
            "DEFINE_config_dict": _define_dict,
            "DEFINE_config_file": _define_file,
            "FieldReference required_placeholder": _reference,
            "create": lambda vm, /, **entries: by_attribute(vm, _CONFIG_DICT, entries),
            "placeholder": nothing,
        }
    ),
}


def module(name: str) -> Keywords | bool:
    return set(name.split(".")[1:]) <= {"config_dict", "config_flags"} and _MEMBERS
