"""Sacred, whose settings are the variables of functions, and are passed to other functions by name."""

from __future__ import annotations

from rflint.interpreter.classes import forwarding, methods
from rflint.interpreter.command_line import offer_subcommands, refusal, words_of
from rflint.interpreter.containers import as_dict
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.frames import Frame, Function
from rflint.interpreter.iteration import as_list
from rflint.interpreter.objects import call
from rflint.interpreter.stdlib.files import open_file
from rflint.interpreter.stdlib.loading import locate
from rflint.interpreter.values import MISSING, OBJECT, OPEN, Instance, Keywords, Native, Unknown, Value
from rflint.libraries.configuration.reading import known, literal_or_text, partial_class
from rflint.results.runs import UNKNOWN_TEXT
from rflint.tracing.tracer import Tracer

_SOURCES, _NAMED, _COMMANDS, _CONFIG = "<sources>", "<named>", "<commands>", "<config>"
_HOOKS = "<hooks>"
_SUPPLIED = ("_log", "_rnd", "_run", "_seed", "seed")
_FLAGS_WITHOUT_VALUE = "-d -e -f -p -u -D --debug --enforce_clean --force --pdb --print-config --unobserved"


def _init(
    vm: Tracer, own: Instance, path: Value = None, ingredients: Value = (), /, **options: Value
) -> None:
    own.attrs |= {
        "path": options.get("path", path),
        "ingredients": vm.fresh(list(as_list(vm, options.get("ingredients", ingredients)))),
        "default_command": None,
        _SOURCES: vm.fresh([]),
        _NAMED: vm.fresh({}),
        _COMMANDS: vm.fresh({}),
    }


def _store(vm: Tracer, table: Keywords, name: str, value: Value) -> None:
    vm.touch(table)
    table[name] = value


def _config(vm: Tracer, own: Instance, source: Value) -> Value:
    vm.touch(own.attrs[_SOURCES])
    own.attrs[_SOURCES].append(source)
    return source


def _named_config(vm: Tracer, own: Instance, func: Value) -> Value:
    _store(vm, own.attrs[_NAMED], known(func, Function).code.name, func)
    return func


def _given(vm: Tracer, source: Value, entries: Keywords) -> Value:
    """The entries of a dict or of a file."""
    if type(source) is not str:
        return entries if source is None else source
    reader = "yaml.safe_load" if source.endswith((".yaml", ".yml")) else "json.load"
    return call(vm, locate(vm, reader), (open_file(vm, source),))


def _add_config(vm: Tracer, own: Instance, cfg_or_file: Value = None, **entries: Value) -> None:
    _config(vm, own, _given(vm, cfg_or_file, entries))


def _add_named(vm: Tracer, own: Instance, name: Value, cfg_or_file: Value = None, **entries: Value) -> None:
    _store(vm, own.attrs[_NAMED], known(name, str), _given(vm, cfg_or_file, entries))


def _overridden(value: Value, fixed: Value) -> Value:
    if type(value) is not dict or type(fixed) is not dict:
        return fixed
    return value | {key: _overridden(value.get(key), each) for key, each in fixed.items()}


class _Variables(dict[str, Value]):
    """A function's variables, in which an assignment can't change what the command line has set."""

    def __init__(self, fixed: Keywords) -> None:
        self._fixed = fixed

    def __setitem__(self, name: str, value: Value) -> None:
        super().__setitem__(name, _overridden(value, self._fixed[name]) if name in self._fixed else value)


def _entries(vm: Tracer, source: Value, fixed: Keywords, earlier: Keywords) -> Keywords:
    """What one source sets. A function's parameters name earlier entries."""
    if type(source) is not Function:
        found = dict(as_dict(vm, source))
        return found | {key: _overridden(found[key], fixed[key]) for key in found.keys() & fixed.keys()}
    variables = _Variables(fixed)

    def run(frame: Frame) -> None:
        variables.update(frame.vars)
        source.code.run(Frame(vm, variables, frame.parent, frame.module, frame.site))

    absent = vm.unknown("unmodelled", "no earlier configuration is known to set this")
    call(vm, source.around(run), [earlier.get(name, absent) for name in source.code.signature.names])
    is_entry = (name for name in variables if name.isidentifier() and name[0] != "_")
    return {name: _normalised(vm, variables[name]) for name in is_entry}


def _normalised(vm: Tracer, value: Value) -> Value:
    if type(value) in (list, tuple):
        return vm.fresh([_normalised(vm, item) for item in value])
    return vm.fresh({k: _normalised(vm, each) for k, each in value.items()}) if type(value) is dict else value


def _settle(vm: Tracer, own: Instance, updates: Keywords, names: list[str], is_top: bool) -> Value:
    """Works out the entries of an experiment or an ingredient, with its ingredients' under their paths."""
    parts = {known(known(each, Instance).attrs["path"], str): each for each in own.attrs["ingredients"]}
    prefix = "" if is_top else f"{own.attrs['path']}."
    fixed = dict(updates if is_top else known(updates.get(own.attrs["path"], {}), dict))
    config: Keywords = {}
    for name in (name.removeprefix(prefix) for name in names if name.startswith(prefix)):
        is_file = is_top and name.endswith((".json", ".yaml", ".yml"))
        if (source := _given(vm, name, {}) if is_file else own.attrs[_NAMED].get(name)) is not None:
            config = _overridden(config, _entries(vm, source, fixed, config))
        elif is_top and name.partition(".")[0] not in parts:
            raise refusal(vm, f"no configuration is named `{name}`")
    fixed = _overridden(config, fixed)
    inner = {
        path: _settle(vm, part, fixed if is_top else updates, names, False) for path, part in parts.items()
    }
    for source in own.attrs[_SOURCES]:
        config = _overridden(config, _entries(vm, source, fixed, inner | config))
    config = _normalised(vm, _overridden(config, fixed) | inner)
    for hook in own.attrs.get(_HOOKS, ()):
        unknown = vm.unknown("unmodelled", "Sacred supplies this")
        changes = call(vm, hook, (_normalised(vm, config), unknown, unknown))
        config = _normalised(vm, _overridden(_overridden(config, as_dict(vm, changes or {})), fixed))
    _store(vm, own.attrs, _CONFIG, config)
    return config


def _capture(vm: Tracer, own: Instance, function: Value = None, prefix: Value = None, **more: Value) -> Value:
    if function is None:
        return Native(lambda vm, function: _capture(vm, own, function, prefix), "capture")
    signature = known(function, Function).code.signature

    @forwarding
    def captured(vm: Tracer, /, *arguments: Value, **keywords: Value) -> Value:
        config = own.attrs.get(_CONFIG, {OPEN: vm.unknown("unmodelled", "the experiment has not started")})
        for key in known(prefix, str).split(".") if prefix else ():
            config = as_dict(vm, config.get(key, config.get(OPEN, {})))
        supplied = dict.fromkeys(_SUPPLIED, vm.unknown("unmodelled", "Sacred supplies this"))
        options = supplied | config | {"_config": config}
        free = (name for name in signature.keywords if name not in signature.positional[: len(arguments)])
        filled = {name: options.get(name, options.get(OPEN, MISSING)) for name in sorted(free)}
        return call(vm, function, arguments, {k: v for k, v in filled.items() if v is not MISSING} | keywords)

    return Native(captured, function.code.name, binds=True)


def _command(vm: Tracer, own: Instance, function: Value = None, prefix: Value = None, **more: Value) -> Value:
    if function is None:
        return Native(lambda vm, function: _command(vm, own, function, prefix), "command")
    _store(vm, own.attrs[_COMMANDS], known(function, Function).code.name, _capture(vm, own, function, prefix))
    return own.attrs[_COMMANDS][function.code.name]


def _main(vm: Tracer, own: Instance, function: Value) -> Value:
    _store(vm, own.attrs, "default_command", known(function, Function).code.name)
    return _command(vm, own, function)


def _automain(vm: Tracer, own: Instance, function: Value) -> Value:
    captured = _main(vm, own, function)
    if vm.process.run and function.frame.module is vm.importer.main:
        _run_commandline(vm, own)
    return captured


def _run(
    vm: Tracer,
    own: Instance,
    command_name: Value = None,
    config_updates: Value = None,
    named_configs: Value = (),
    **options: Value,
) -> Unknown:
    updates: Keywords = {}
    for path, value in as_dict(vm, config_updates or {}).items():
        for key in reversed(known(path, str).split(".")):
            value = {key: value}
        updates = _overridden(updates, value)
    if OPEN in updates:
        raise NotUnderstoodError(updates[OPEN])
    if (name := command_name or own.attrs["default_command"]) not in own.attrs[_COMMANDS]:
        raise refusal(vm, f"no command is named `{name}`")
    _settle(vm, own, updates, [known(each, str) for each in as_list(vm, named_configs)], True)
    call(vm, own.attrs[_COMMANDS][name], ())
    return vm.unknown("unmodelled", "Sacred's record of a run is not modelled")


def _run_commandline(vm: Tracer, own: Instance, argv: Value = None) -> Value:
    """`[COMMAND] [with NAME... KEY=VALUE...]`, among flags that choose where results are recorded."""
    pending, words = words_of(vm) if argv is None else words_of(vm, argv)[1:], []
    while pending:
        if not (word := pending.pop(0)).startswith("-"):
            words.append(word)
        elif (
            word not in _FLAGS_WITHOUT_VALUE.split()
            and "=" not in word
            and (len(word) == 2 or word[1] == "-")
        ):
            del pending[:1]
    command = words.pop(0) if words and words[0] != "with" else None
    if command is None and own.attrs["default_command"] is None:
        offer_subcommands(vm, own.attrs[_COMMANDS])
    updates = {
        key: vm.unknown("command-line", f"the command line does not say what `{key}` is")
        if UNKNOWN_TEXT in text
        else literal_or_text(vm, text)
        for key, _, text in (word.partition("=") for word in words[1:] if "=" in word)
    }
    return _run(vm, own, command, updates, [word for word in words[1:] if "=" not in word])


def _config_hook(vm: Tracer, own: Instance, func: Value) -> Value:
    _store(vm, own.attrs, _HOOKS, (*own.attrs.get(_HOOKS, ()), func))
    return func


_INGREDIENT = partial_class(
    "Ingredient",
    OBJECT,
    methods(
        {
            "__init__": _init,
            "config": _config,
            "named_config": _named_config,
            "add_config": _add_config,
            "add_named_config": _add_named,
            "config_hook": _config_hook,
            "capture": _capture,
            "command": _command,
        }
    ),
)
_EXPERIMENT = partial_class(
    "Experiment",
    _INGREDIENT,
    methods({"main": _main, "automain": _automain, "run": _run, "run_commandline": _run_commandline}),
)


def module(name: str) -> Keywords | bool:
    return name == "sacred" and {"Experiment": _EXPERIMENT, "Ingredient": _INGREDIENT}
