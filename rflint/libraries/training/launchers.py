"""Helpers that place a model and its loaders on devices. What they give back computes the same."""

from __future__ import annotations

from rflint.interpreter.classes import first_argument, functions, methods, nothing
from rflint.interpreter.iteration import as_list
from rflint.interpreter.objects import call, call_method
from rflint.interpreter.values import OBJECT, Keywords, Value
from rflint.libraries.configuration.reading import partial_class
from rflint.libraries.torch.containers import CLASSES
from rflint.tracing.tracer import Tracer


def _each_of_them(vm: Tracer, helper: Value, /, *objects: Value, **options: Value) -> Value:
    return objects[0] if len(objects) == 1 else objects


def _the_same(vm: Tracer, helper: Value, /, *objects: Value, **named: Value) -> Value:
    return first_argument(vm, *objects, *named.values())


def _launch(vm: Tracer, fabric: Value, function: Value = None, /, *more: Value, **options: Value) -> Value:
    return function and call(vm, function, (fabric, *more), options)


def _launch_from_notebook(
    vm: Tracer, function: Value, args: Value = (), *more: Value, **options: Value
) -> None:
    call(vm, function, as_list(vm, args))


def _initialize(vm: Tracer, models: Value, optimizers: Value = None, *more: Value, **options: Value) -> Value:
    return models if optimizers is None else (models, optimizers)


def _start_engine(
    vm: Tracer, args: Value = None, model: Value = None, *more: Value, **options: Value
) -> Value:
    """The engine computes what the model does. An optimiser, a loader and a schedule come with it."""
    other = vm.unknown("unmodelled", "this part of `deepspeed` is not modelled")
    cls = partial_class("DeepSpeedEngine", CLASSES["DataParallel"], methods({"backward step": nothing}))
    return call(vm, cls, (model,)), other, other, other


def _add_options(vm: Tracer, parser: Value) -> Value:
    for flag in ("--deepspeed", "--deepscale"):
        call_method(vm, parser, "add_argument", flag, action="store_true")
        call_method(vm, parser, "add_argument", f"{flag}_config")
    return parser


# Of several processes, the first is followed.
_FABRIC = partial_class(
    "Fabric",
    OBJECT,
    methods(
        {
            "setup setup_dataloaders setup_optimizers": _each_of_them,
            "setup_module to_device": _the_same,
            "launch": _launch,
            "__init__ backward barrier clip_gradients load log log_dict print save seed_everything": nothing,
        }
    ),
    {"global_rank": 0, "local_rank": 0, "is_global_zero": True},
)
_ACCELERATOR = partial_class(
    "Accelerator",
    OBJECT,
    methods(
        {
            "prepare": _each_of_them,
            "prepare_data_loader prepare_model unwrap_model": _the_same,
            "__init__ backward load_state log print save save_state wait_for_everyone": nothing,
        }
    ),
    {"is_main_process": True, "is_local_main_process": True, "process_index": 0, "local_process_index": 0},
)
FABRIC: Keywords = {"Fabric": _FABRIC}
ACCELERATE: Keywords = {
    "Accelerator": _ACCELERATOR,
    **functions({"notebook_launcher": _launch_from_notebook}),
}
APEX = functions({"initialize": _initialize})
APEX_PARALLEL: Keywords = {
    "DistributedDataParallel": CLASSES["DistributedDataParallel"],
    **functions({"convert_syncbn_model": first_argument}),
}
DEEPSPEED = functions({"initialize": _start_engine, "add_config_arguments": _add_options})
