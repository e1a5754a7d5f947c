"""Lightning's modules, and a `Trainer` that takes each step once."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from rflint.interpreter.classes import BUILT_IN, functions, is_a, methods, native_class, nothing
from rflint.interpreter.containers import as_dict, look_up, set_item
from rflint.interpreter.errors import NotUnderstoodError, RaisedError
from rflint.interpreter.frames import Function
from rflint.interpreter.iteration import as_list
from rflint.interpreter.objects import call, call_method, get_attribute, store_attribute
from rflint.interpreter.stdlib.argparse import allow_unseen_options
from rflint.interpreter.stdlib.containers import NAMESPACE
from rflint.interpreter.stdlib.introspection import parameters_of
from rflint.interpreter.structures import map_leaves
from rflint.interpreter.values import (
    MISSING,
    OBJECT,
    Boxed,
    Class,
    Instance,
    Keywords,
    Native,
    Property,
    Unbound,
    Unknown,
    Value,
)
from rflint.libraries.batches import some_batch
from rflint.libraries.configuration.reading import partial_class
from rflint.libraries.torch.modules import MODULE
from rflint.tracing.tracer import Tracer

_KEPT = "<hparams>"
_MAX_OPTIMIZERS = 4

_HYPERPARAMETERS = native_class(
    "AttributeDict",
    BUILT_IN[dict],
    methods(
        {
            "__getattr__": lambda vm, kept, name: look_up(vm, kept.content, name),
            "__setattr__": lambda vm, kept, name, value: set_item(vm, kept.content, name, value),
        }
    ),
)


def _hyperparameters(vm: Tracer, owner: Instance) -> Value:
    if _KEPT not in owner.attrs:
        _set_hyperparameters(vm, owner, {})
    return owner.attrs[_KEPT]


def _set_hyperparameters(vm: Tracer, owner: Instance, given: Value) -> None:
    """Other kinds of configuration are kept as they are."""
    entries = given.attrs if is_a(given, NAMESPACE) else given
    if type(entries) is dict:
        given = Boxed(_HYPERPARAMETERS, vm.fresh({}), vm.fresh(dict(entries)))
    store_attribute(vm, owner, _KEPT, given)


def _constructor_arguments(vm: Tracer, owner: Instance) -> Keywords:
    """The present values of the running constructors' parameters. A subclass's come first."""
    values: Keywords = {}
    for function, variables in reversed(vm.stack):
        parameters = [p for p, _ in parameters_of(function) or ()] if function.code.name == "__init__" else []
        if parameters and variables.get(parameters[0].name) is owner:
            for parameter in (p for p in parameters[1:] if p.kind != "*" and p.name in variables):
                value = variables[parameter.name]
                values |= as_dict(vm, value) if parameter.kind == "**" else {parameter.name: value}
    if not values and "__dataclass_fields__" in owner.cls.attrs:
        return {
            name: owner.attrs[name] for name in owner.cls.attrs["__dataclass_fields__"] if name in owner.attrs
        }
    return values


def _save_hyperparameters(
    vm: Tracer, owner: Instance, /, *given: Value, ignore: Value = None, **options: Value
) -> None:
    whole = next((item for item in given if type(item) is not str), None)
    if whole is not None:
        _set_hyperparameters(vm, owner, whole)
        return
    ignored = [ignore] if ignore is None or type(ignore) is str else as_list(vm, ignore)
    for name, value in _constructor_arguments(vm, owner).items():
        if name not in ignored and (name in given or not given):
            set_item(vm, _hyperparameters(vm, owner), name, value)


def _load_from_checkpoint(
    vm: Tracer, cls: Class, checkpoint_path: Value, *more: Value, **options: Value
) -> Value:
    """The checkpoint may hold any argument that the call does not give."""
    own = ("hparams_file", "map_location", "strict", "weights_only")
    given = {name: value for name, value in options.items() if name not in own}
    if any(parameter.name not in given for parameter, _ in parameters_of(cls) or ()):
        raise NotUnderstoodError(vm.unknown("missing-file", "this model's arguments are in a checkpoint"))
    return call(vm, cls, (), given)


def _add_options(vm: Tracer, cls: Class, parent_parser: Value, **options: Value) -> Value:
    if isinstance(parent_parser, Instance):
        allow_unseen_options(vm, parent_parser)
    return parent_parser


def _from_options(vm: Tracer, cls: Class, args: Value, **more: Value) -> Value:
    if TRAINER in cls.mro:
        return call(vm, cls, (), more)
    if not is_a(args, NAMESPACE):
        raise NotUnderstoodError(args if isinstance(args, Unknown) else "on these arguments")
    named = (parameter.name for parameter, _ in parameters_of(cls) or () if parameter.kind not in ("*", "**"))
    return call(vm, cls, (), {name: get_attribute(vm, args, name) for name in named} | more)


def _class_methods(table: Keywords) -> Keywords:
    return {name: Unbound(function, True) for name, function in functions(table).items()}


_OPTIONS = _class_methods({"add_argparse_args": _add_options, "from_argparse_args": _from_options})
_SHARED = {
    "hparams": Property(Native(_hyperparameters), Native(_set_hyperparameters)),
    **methods({"save_hyperparameters": _save_hyperparameters, "prepare_data setup teardown": nothing}),
    **_class_methods({"load_from_checkpoint": _load_from_checkpoint}),
}
LIGHTNING_MODULE = partial_class(
    "LightningModule",
    MODULE,
    _SHARED,
    methods(
        {
            "freeze log log_dict manual_backward print toggle_optimizer unfreeze untoggle_optimizer": nothing,
            "predict_step": lambda vm, module, batch, *more, **options: call(vm, module, (batch,)),
        }
    ),
    {"global_rank": 0, "local_rank": 0},
)
DATA_MODULE = partial_class("LightningDataModule", OBJECT, _SHARED, _OPTIONS, methods({"__init__": nothing}))


class _Loop(NamedTuple):
    loader: str
    step: str
    name: str  # in its hooks, such as `on_train_start`


_TRAINING, _VALIDATION = (
    _Loop("train_dataloader", "training_step", "train"),
    _Loop("val_dataloader", "validation_step", "validation"),
)
_LOOPS = {
    "fit": (_TRAINING, _VALIDATION),
    "validate": (_VALIDATION,),
    "test": (_Loop("test_dataloader", "test_step", "test"),),
    "predict": (_Loop("predict_dataloader", "predict_step", "predict"),),
}
STAGES = tuple(_LOOPS)


def _is_own(owner: Value, name: str) -> bool:
    """Whether the program defines that method."""
    found = owner.attrs.get(name, owner.cls.find(name)) if isinstance(owner, Instance) else MISSING
    return found is not MISSING and type(found) is not Native


def _hook(vm: Tracer, owner: Value, name: str, *arguments: Value, **keywords: Value) -> Value:
    """Calls a method with as many of the arguments as it takes, since versions pass different ones."""
    method = get_attribute(vm, owner, name)
    if type(owner.cls.find(name)) is Function:
        parameters = [parameter for parameter, _ in parameters_of(method) or ()]
        keywords = {p.name: keywords[p.name] for p in parameters[len(arguments) :] if p.name in keywords}
        if all(parameter.kind != "*" for parameter in parameters):
            arguments = arguments[: len(parameters)]
    try:
        return call(vm, method, arguments, keywords)
    except RaisedError as error:  # what the other hooks do to the model still holds
        vm.process.failures.append(error.spot())
        return Unknown(error.spot())


def _notify(vm: Tracer, module: Instance, name: str, *arguments: Value, **keywords: Value) -> None:
    if _is_own(module, name):
        _hook(vm, module, name, *arguments, **keywords)


def _optimizer_count(vm: Tracer, module: Instance) -> int:
    """For the old versions that take the training step once for each optimiser."""
    names = [parameter.name for parameter, _ in parameters_of(module.cls.find("training_step")) or ()]
    if "optimizer_idx" not in names or not _is_own(module, "configure_optimizers"):
        return 1
    made = _hook(vm, module, "configure_optimizers")
    if isinstance(made, Unknown):
        return 2
    if type(made) not in (list, tuple) or not made:
        return 1
    return min(len(made[0] if type(made[0]) is list else made), _MAX_OPTIMIZERS)


def _run_loop(vm: Tracer, module: Instance, source: Value, loop: _Loop, loaders: Value) -> None:
    if module.cls.find(loop.step) is MISSING:
        return
    if loaders is None:
        owner = next((each for each in (source, module) if _is_own(each, loop.loader)), None)
        if owner is None and not isinstance(source, Unknown):
            return
        loaders = _hook(vm, owner, loop.loader) if owner else source
    call_method(vm, module, "train", loop is _TRAINING)
    for moment in ("start", "epoch_start"):
        _notify(vm, module, f"on_{loop.name}_{moment}")
    # Training takes a batch of each loader at once, and the other loops take them in turn.
    in_turn = loaders if type(loaders) in (list, tuple) and loop is not _TRAINING else [loaders]
    for index, each in enumerate(in_turn):
        batch = map_leaves(each, lambda loader: some_batch(vm, loader))
        for name in ("on_before_batch_transfer", "on_after_batch_transfer"):
            if owner := next((each for each in (source, module) if _is_own(each, name)), None):
                batch = _hook(vm, owner, name, batch, index)
        number = vm.unknown("unknown-loop", "this is the number of a batch")
        _notify(vm, module, f"on_{loop.name}_batch_start", batch, number, dataloader_idx=index)
        for optimizer in range(_optimizer_count(vm, module) if loop is _TRAINING else 1):
            _hook(vm, module, loop.step, batch, number, dataloader_idx=index, optimizer_idx=optimizer)


def _stage(stage: str) -> Callable[..., Value]:
    def run(vm: Tracer, trainer: Instance, model: Value = None, *given: Value, **options: Value) -> Value:
        module: Value = model or trainer.attrs.get("lightning_module")
        loops = _LOOPS[stage]
        if not is_a(module, MODULE):
            raise NotUnderstoodError(module if isinstance(module, Unknown) else "on what is no module")
        named = (
            options.get(f"{loop.loader}s", options.get(loop.loader, options.get("dataloaders")))
            for loop in loops
        )
        loaders = [*given[: len(loops)], *list(named)[len(given) :]]
        source = options.get("datamodule")
        if is_a(loaders[0], DATA_MODULE):
            source, loaders[0] = loaders[0], None
        source = source or (trainer.attrs.get("datamodule") if model is None else None)
        vm.note_use(module)
        for name, value in (("lightning_module", module), ("datamodule", source)):
            store_attribute(vm, trainer, name, value)
        for owner in (each for each in (source, module) if isinstance(each, Instance)):
            store_attribute(vm, owner, "trainer", trainer)
            for name in (n for n in ("prepare_data", "setup", "configure_model") if _is_own(owner, n)):
                _hook(vm, owner, name, *[stage] * (name == "setup"))
        if stage == "fit":
            _notify(vm, module, "on_fit_start")
        for loop, its_loaders in zip(loops, loaders, strict=True):
            _run_loop(vm, module, source, loop, its_loaders)
        return None if stage == "fit" else vm.unknown("tensor-value", "this comes from running a model")

    return run


TRAINER = partial_class(
    "Trainer",
    OBJECT,
    _OPTIONS,
    methods({"__init__ save_checkpoint": nothing, **{stage: _stage(stage) for stage in STAGES}}),
    {"global_rank": 0, "local_rank": 0, "is_global_zero": True},
)
CLASSES: Keywords = {cls.name: cls for cls in (LIGHTNING_MODULE, DATA_MODULE, TRAINER)}
