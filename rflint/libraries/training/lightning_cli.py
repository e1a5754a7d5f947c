"""`LightningCLI`, which builds a model and its data from a command line and YAML files."""

from __future__ import annotations

import re

from rflint.interpreter.classes import methods, nothing
from rflint.interpreter.command_line import not_given, offer_subcommands, text_of, words_of
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.forks import deliberate
from rflint.interpreter.frames import Function
from rflint.interpreter.iteration import as_list
from rflint.interpreter.objects import call, call_method, get_attribute, store_attribute
from rflint.interpreter.stdlib.dataclasses import FIELDS
from rflint.interpreter.stdlib.files import open_file
from rflint.interpreter.stdlib.functional import dotted_attribute
from rflint.interpreter.stdlib.introspection import parameters_of
from rflint.interpreter.values import MISSING, OBJECT, OPEN, Class, Instance, Keywords, Unknown, Value
from rflint.libraries.configuration.reading import partial_class
from rflint.libraries.configuration.yaml import load_yaml
from rflint.libraries.configuration.yaml_nodes import YAML
from rflint.libraries.training.lightning import STAGES, TRAINER
from rflint.tracing.tracer import Tracer

_LINKS, _DEFAULTS = "<links>", "<defaults>"
_ONE_TYPE = r"(?:Optional\[)?([A-Z]\w*)(?:\]| \| None)?"
_SECTIONS = ("data", "model")


def _merged(old: Value, new: Value) -> Value:
    """The later value over the earlier. Arguments that follow a `class_path` are that class's."""
    if type(old) is not dict or type(new) is not dict:
        return {"class_path": old, **_as_arguments(new)} if type(old) is str and type(new) is dict else new
    if "class_path" in old:
        new = _as_arguments(new)
        if new.get("class_path", old["class_path"]) != old["class_path"]:
            return new
    return old | {key: _merged(old.get(key), value) for key, value in new.items()}


def _as_arguments(entries: Keywords) -> Keywords:
    is_spelled_out = not entries.keys().isdisjoint(("class_path", "init_args", "dict_kwargs"))
    return entries if is_spelled_out else {"init_args": entries}


def _nested(path: str, value: Value) -> Value:
    for key in reversed(path.split(".")):
        value = {key: value}
    return value


def _file(vm: Tracer, path: Value, noted: bool = True) -> Keywords:
    entries = load_yaml(vm, open_file(vm, path), "1.2", noted)
    if type(entries) is not dict:
        raise deliberate(vm.error("SystemExit", "this configuration is no mapping"))
    return entries


def _options(words: list[str]) -> list[tuple[str, str]]:
    """Each option's name and text, in order."""
    found: list[tuple[str, str]] = []
    for word, after in zip(words, [*words[1:], ""], strict=False):
        if word.startswith("--") or word == "-c":
            name, is_joined, text = word.lstrip("-").partition("=")
            found.append(("config" if name == "c" else name, text if is_joined else after))
    return found


def _configuration(vm: Tracer, config: Keywords, words: list[str]) -> Keywords:
    options = _options(words)
    if all(name != "config" for name, _ in options):
        lacking = not_given(vm, "config")
        vm.process.note_option("config", lacking, "--config")
        vm.process.note_configuration(lacking, YAML.suffixes)
    for name, word in options:
        text = text_of(vm, name, word)
        if name == "config":
            vm.process.note_option(name, text, "--config")
            config = _merged(config, _file(vm, text))
        elif type(text) is str and text.endswith(YAML.suffixes) and name in _SECTIONS:
            vm.process.note_option(name, text, f"--{name}")
            config = _merged(config, {name: _file(vm, text)})
        elif name.endswith("+"):
            config = _merged(
                config, _nested(name[:-1], vm.unknown("unmodelled", "appending is not followed"))
            )
        else:
            config = _merged(
                config, _nested(name, load_yaml(vm, text, "1.2", False) if type(text) is str else text)
            )
    if any(name == "config" for name, _ in options) and config.keys().isdisjoint(
        (*_SECTIONS, *STAGES, "trainer")
    ):
        raise deliberate(vm.error("SystemExit", "this is no configuration of `LightningCLI`"))
    return config


def _class_named(vm: Tracer, path: Value) -> Value:
    if type(path) is not str:
        raise NotUnderstoodError(path if isinstance(path, Unknown) else "with this `class_path`")
    module, _, name = path.rpartition(".")
    return dotted_attribute(vm, vm.loader.import_module(vm, module) if module else vm.importer.main, name)


def _instantiated(vm: Tracer, value: Value) -> Value:
    if type(value) is list:
        return vm.fresh([_instantiated(vm, item) for item in value])
    if type(value) is str and "${" in value:
        return vm.unknown("unmodelled", "an interpolation is not followed")
    if type(value) is not dict:
        return value
    if "class_path" not in value:
        return vm.fresh({key: _instantiated(vm, item) for key, item in value.items()})
    given = [value.get(key) or {} for key in ("init_args", "dict_kwargs")]
    if any(type(part) is not dict for part in given):
        raise NotUnderstoodError("with these `init_args`")
    return _built(vm, _class_named(vm, value["class_path"]), given[0] | given[1])


def _built(vm: Tracer, cls: Value, given: Keywords) -> Value:
    parameters = parameters_of(cls) if type(cls) is Class and not vm.process.configurations else None
    required = (p.name for p, default in parameters or () if default is MISSING and p.kind not in ("*", "**"))
    arguments = {name: not_given(vm, name) for name in required} | _instantiated(vm, given)
    for name, record in _record_types(vm, cls).items():
        if type(arguments.get(name)) is dict:
            arguments[name] = _built(vm, record, given[name])
    return call(vm, cls, (), arguments)


def _record_types(vm: Tracer, cls: Value) -> Keywords:
    """The parameters whose annotation names a dataclass, which is built from their entries."""
    method = cls.find("__init__") if type(cls) is Class else None
    if type(method) is not Function:
        return {}
    texts = {each.name: each.annotation for each in method.code.parameters}
    names = {name: match[1] for name, text in texts.items() if (match := re.fullmatch(_ONE_TYPE, text))}
    types = {name: method.frame.module.resolve(vm, written) for name, written in names.items()}
    return {
        name: kind for name, kind in types.items() if type(kind) is Class and kind.find(FIELDS) is not MISSING
    }


def _section(vm: Tracer, cls: Value, entries: Value) -> Value:
    """The model or the data module. The script names its class, or leaves that to the configuration."""
    if type(entries) is str:
        entries = _file(vm, entries, False) if entries.endswith(YAML.suffixes) else {"class_path": entries}
    if isinstance(entries, Unknown):
        return entries
    if type(entries) is dict and "class_path" in entries:
        return _instantiated(vm, entries)
    return cls and _built(vm, cls, entries if type(entries) is dict else {})


def _linked(vm: Tracer, config: Keywords, made: Keywords, source: Value, compute: Value) -> Value:
    """The value that a link passes on: an entry, or else an attribute of what is built already."""
    if type(source) is not str:
        values = [_linked(vm, config, made, each, None) for each in as_list(vm, source)]
        return call(vm, compute, values)
    section, _, rest = source.partition(".")
    value: Value = config
    for key in source.split("."):
        value = (
            value.get(key, value.get("init_args", {}).get(key, MISSING)) if type(value) is dict else MISSING
        )
    if value is MISSING:
        owner = made.get(section)
        value = dotted_attribute(vm, owner, rest.removeprefix("init_args.")) if owner and rest else owner
        value = not_given(vm, source) if owner is None else value
    return value if compute is None else call(vm, compute, (value,))


def _init(
    vm: Tracer,
    cli: Instance,
    model_class: Value = None,
    datamodule_class: Value = None,
    *more: Value,
    args: Value = None,
    run: Value = True,
    parser_kwargs: Value = None,
    **options: Value,
) -> None:
    words = [] if type(args) is dict else words_of(vm, args)
    stage = next((word for word in words if word in STAGES), None)
    if run is not False and stage is None and type(args) is not dict:
        offer_subcommands(vm, STAGES[:1])
        raise deliberate(vm.error("SystemExit", "a subcommand is required"))
    parser = vm.new(_PARSER, {_LINKS: (), _DEFAULTS: {}})
    call_method(vm, cli, "add_arguments_to_parser", parser)
    config = _merged(parser.attrs[_DEFAULTS], args if type(args) is dict else {})
    for settings in (parser_kwargs, parser_kwargs.get(stage)) if type(parser_kwargs) is dict else ():
        for path in as_list(vm, settings.get("default_config_files", ())) if type(settings) is dict else ():
            config = _merged(config, _file(vm, path, True))
    config = _configuration(vm, config, words)
    config = _merged(config, config.get(stage or "") or {})
    if OPEN in config:
        raise NotUnderstoodError(config[OPEN])
    made: Keywords = {}
    for section, cls in zip(_SECTIONS, (datamodule_class, model_class), strict=True):
        for source, target, compute in parser.attrs[_LINKS]:
            if type(target) is str and target.startswith(f"{section}."):
                config = _merged(config, _nested(target, _linked(vm, config, made, source, compute)))
        made[section] = _section(vm, cls, config.get(section))
    trainer = call(vm, TRAINER, ())
    for name, value in (("model", made["model"]), ("datamodule", made["data"]), ("trainer", trainer)):
        store_attribute(vm, cli, name, value)
    vm.note_use(made["model"])
    if stage and run is not False:
        call(vm, get_attribute(vm, trainer, stage), (made["model"],), {"datamodule": made["data"]})


def _link(
    vm: Tracer,
    parser: Instance,
    source: Value,
    target: Value,
    compute_fn: Value = None,
    apply_on: Value = None,
) -> None:
    store_attribute(vm, parser, _LINKS, (*parser.attrs[_LINKS], (source, target, compute_fn)))


def _set_defaults(vm: Tracer, parser: Instance, /, *tables: Value, **named: Value) -> None:
    for table in (*tables, named):
        for path, value in table.items() if type(table) is dict else ():
            store_attribute(
                vm, parser, _DEFAULTS, _merged(parser.attrs[_DEFAULTS], _nested(str(path), value))
            )


_PARSER = partial_class(
    "LightningArgumentParser", OBJECT, methods({"link_arguments": _link, "set_defaults": _set_defaults})
)
_CLI = partial_class("LightningCLI", OBJECT, methods({"__init__": _init, "add_arguments_to_parser": nothing}))
CLASSES: Keywords = {"LightningCLI": _CLI, "LightningArgumentParser": _PARSER}
