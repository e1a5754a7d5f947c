"""The registries and runners of mmcv and mmengine. Their layers are read from source."""

from __future__ import annotations

from rflint.interpreter.classes import functions, is_a, methods, native_class, properties
from rflint.interpreter.containers import as_dict, get_item, look_up, set_item
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.iteration import as_list
from rflint.interpreter.modules import StandIn
from rflint.interpreter.objects import call, call_method, find_attribute, get_attribute
from rflint.interpreter.stdlib.loading import locate
from rflint.interpreter.values import (
    MISSING,
    OBJECT,
    OPEN,
    Instance,
    Keywords,
    Native,
    Unknown,
    Value,
    unboxed,
)
from rflint.libraries.configuration.omegaconf import context
from rflint.libraries.configuration.openmmlab_config import CONFIG, CONFIG_DICT, DICT_ACTION
from rflint.libraries.configuration.reading import known, partial_class
from rflint.libraries.configuration.trees import entry
from rflint.tracing.tracer import Tracer

_ENTRIES, _CHILDREN = "_module_dict", "<children>"


def _init_registry(
    vm: Tracer,
    registry: Instance,
    name: Value,
    build_func: Value = None,
    parent: Value = None,
    scope: Value = None,
    locations: Value = (),
) -> None:
    has_parent = is_a(parent, _REGISTRY)
    builder = build_func or (parent.attrs["build_func"] if has_parent else _BUILDERS["build_from_cfg"])
    registry.attrs |= {"name": name, "build_func": builder, "parent": parent, _CHILDREN: vm.fresh([])}
    registry.attrs[_ENTRIES] = vm.fresh({})
    vm.loader.may_be_registry(vm, registry.attrs[_ENTRIES])
    if has_parent:
        call_method(vm, parent.attrs[_CHILDREN], "append", registry)


def _register(
    vm: Tracer, registry: Instance, name: Value = None, force: Value = False, module: Value = None
) -> Value:
    def add(vm: Tracer, definition: Value) -> Value:
        for key in names or [get_attribute(vm, definition, "__name__")]:
            if not isinstance(key, Unknown):
                set_item(vm, registry.attrs[_ENTRIES], key, definition)
        return definition

    names = [name] if type(name) is str else list(name) if type(name) in (list, tuple) else []
    definition = name if name is not None and not names else module
    return Native(add, "register_module") if definition is None else add(vm, definition)


def _get(vm: Tracer, registry: Value, key: Value) -> Value:
    """A scope says which package's registry has the name. Without one, it is this one's or a relative's."""
    scope, _, name = known(key, str).rpartition(".")
    if scope:
        owner = vm.importer.find(f"{scope}.registry")
        names = owner.names(vm) if owner is not MISSING else ()
        siblings = (find_attribute(vm, owner, each) for each in names if each.isupper())
        same = (r for r in siblings if is_a(r, _REGISTRY) and r.attrs["name"] == registry.attrs["name"])
        if (registry := next(same, None)) is None:
            return locate(vm, key)
    while is_a(registry, _REGISTRY):
        found = look_up(vm, registry.attrs[_ENTRIES], name)
        below = [child.attrs[_ENTRIES] for child in registry.attrs[_CHILDREN] if is_a(child, _REGISTRY)]
        options = [entries[name] for entries in below if name in entries] if found is MISSING else [found]
        if len(options) == 1:
            return options[0]
        registry = registry.attrs["parent"]
    return vm.unknown("missing-import", f"`{name[:80]}` was not found in its registry")


def _has(vm: Tracer, registry: Instance, key: Value) -> Value:
    found = _get(vm, registry, key)
    return found if isinstance(found, Unknown) else True


def _build_from_cfg(vm: Tracer, cfg: Value, registry: Value, default_args: Value = None) -> Value:
    arguments = dict(as_dict(vm, cfg))
    defaults = as_dict(vm, default_args or {})
    arguments |= {key: value for key, value in defaults.items() if key not in arguments}
    kind, scope = arguments.pop("type", arguments.get(OPEN, MISSING)), arguments.pop("_scope_", None)
    if kind is MISSING:
        raise vm.error("KeyError", "`cfg` must contain the key `type`")
    if type(kind) is str:
        kind = call_method(vm, registry, "get", f"{scope}.{kind}" if type(scope) is str else kind)
    return call(vm, kind, (), arguments)


def _build_model(vm: Tracer, cfg: Value, registry: Value, default_args: Value = None) -> Value:
    if type(cfg) is not list:
        return _build_from_cfg(vm, cfg, registry, default_args)
    layers = [_build_from_cfg(vm, each, registry, default_args) for each in cfg]
    return call(vm, locate(vm, "torch.nn.Sequential"), layers)


def _build(vm: Tracer, registry: Instance, /, *arguments: Value, **keywords: Value) -> Value:
    return call(vm, registry.attrs["build_func"], arguments, keywords | {"registry": registry})


_BUILDERS = functions({"build_from_cfg": _build_from_cfg, "build_model_from_cfg": _build_model})
_REGISTRY = partial_class(
    "Registry",
    OBJECT,
    methods(
        {
            "__init__": _init_registry,
            "__contains__": _has,
            "build": _build,
            "get": _get,
            "register_module": _register,
            "switch_scope_and_registry": context,
        }
    ),
    properties({"module_dict": lambda vm, registry: registry.attrs[_ENTRIES]}),
)


def _init_runner(
    vm: Tracer, runner: Instance, /, model: Value = None, *more: Value, **options: Value
) -> None:
    if type(unboxed(model)) is dict:
        scope = options.get("default_scope")
        package = (
            scope
            if type(scope) is str and vm.importer.find(f"{scope}.registry") is not MISSING
            else "mmengine"
        )
        model = call_method(vm, locate(vm, f"{package}.registry.MODELS"), "build", model)
        vm.note_use(model)
    runner.attrs |= options | {"model": model}


def _from_cfg(vm: Tracer, cfg: Value) -> Value:
    given = {name: entry(cfg, name) for name in ("model", "default_scope", "train_dataloader")}
    return call(vm, _RUNNER, (), {name: value for name, value in given.items() if value is not MISSING})


def _run(vm: Tracer, runner: Instance, data_loaders: Value, *more: Value, **options: Value) -> None:
    """mmcv's loop."""
    model = runner.attrs["model"]
    for batch in as_list(vm, get_item(vm, data_loaders, 0))[:1]:
        call_method(vm, model, "train")
        batch = batch.derived() if isinstance(batch, Unknown) else batch
        call_method(vm, model, "train_step", batch, runner.attrs.get("optimizer"))


def _train(vm: Tracer, runner: Instance) -> Value:
    """mmengine's loop, for a loader that the program made itself."""
    model, loader = runner.attrs["model"], runner.attrs.get("train_dataloader")
    if not isinstance(loader, Instance) or type(unboxed(loader)) is dict:
        raise NotUnderstoodError("with a loader that a configuration describes")
    for batch in as_list(vm, loader)[:1]:
        is_named = type(unboxed(batch)) is dict
        call_method(vm, model, "train")
        call(
            vm,
            model,
            () if is_named else as_list(vm, batch),
            (as_dict(vm, batch) if is_named else {}) | {"mode": "loss"},
        )
    return model


_RUNNER = partial_class(
    "Runner",
    OBJECT,
    functions({"from_cfg": _from_cfg}),
    methods({"__init__": _init_runner, "run": _run, "train": _train}),
)


def _build_runner(vm: Tracer, cfg: Value, default_args: Value = None) -> Value:
    return call(vm, _RUNNER, (), as_dict(vm, default_args or {}))


def _pass_step(vm: Tracer, wrapper: Value, /, *arguments: Value, **keywords: Value) -> Value:
    return call_method(vm, get_attribute(vm, wrapper, "module"), "train_step", *arguments, **keywords)


def _data_container(vm: Tracer, data: Value, stack: Value = False, *more: Value, **options: Value) -> Value:
    """What the model gets for it, as the wrappers take the data out again."""
    return data if stack is True else vm.unknown("unmodelled", "data that is not stacked is not followed")


def _collate(vm: Tracer, batch: Value, samples_per_gpu: Value = 1) -> Value:
    """With the containers taken away, it does what PyTorch's does. Its source is slow on unknown samples."""
    return call(vm, locate(vm, "torch.utils.data.default_collate"), (batch,))


def _wrappers() -> Keywords:
    """The wrappers for several devices, whose source scatters the batch."""
    from rflint.libraries.torch.containers import PARALLEL

    names = ("MMDataParallel", "MMDistributedDataParallel")
    return {name: native_class(name, PARALLEL, methods({"train_step": _pass_step})) for name in names}


_CONFIGS = {
    "Config": CONFIG,
    "ConfigDict": CONFIG_DICT,
    "DictAction": DICT_ACTION,
    **functions({"read_base": context}),
}
_REGISTRIES = {"Registry": _REGISTRY, **_BUILDERS}
_RUNNERS = dict.fromkeys(("EpochBasedRunner", "IterBasedRunner", "Runner"), _RUNNER)
# Nothing in these shapes a model, and following them takes most of a run's time.
_NOT_READ = (
    "mmcv.runner.checkpoint mmcv.runner.optimizer.builder mmcv.utils.env mmcv.utils.logging "
    "mmengine.logging.logger mmengine.runner.checkpoint mmengine.utils.dl_utils.collect_env"
)
_MODULES: dict[str, Keywords] = {
    **{name: {} for name in _NOT_READ.split()},
    **dict.fromkeys(("mmcv.utils.config", "mmengine.config.config"), _CONFIGS),
    **dict.fromkeys(("mmcv.utils.registry", "mmengine.registry.registry"), _REGISTRIES),
    "mmengine.registry.build_functions": _BUILDERS,
    "mmcv.parallel.collate": functions({"collate": _collate}),
    "mmcv.parallel.data_container": functions({"DataContainer": _data_container}),
    "mmcv.runner.builder": functions({"build_runner": _build_runner}),
    "mmcv.runner.epoch_based_runner": _RUNNERS,
    "mmcv.runner.iter_based_runner": _RUNNERS,
    "mmengine.runner.runner": _RUNNERS,
    **dict.fromkeys(
        ("mmcv", "mmcv.utils", "mmengine", "mmengine.config", "mmengine.registry"),
        StandIn(_CONFIGS | _REGISTRIES),
    ),
}


def module(name: str) -> Keywords | None:
    is_wrapper = name in ("mmcv.parallel.data_parallel", "mmcv.parallel.distributed")
    return _wrappers() if is_wrapper else _MODULES.get(name)
