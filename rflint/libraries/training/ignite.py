"""Ignite's engine, which calls a function on each batch. Its handlers are not run."""

from __future__ import annotations

from rflint.interpreter.classes import first_argument, functions, methods, nothing
from rflint.interpreter.iteration import unpack
from rflint.interpreter.objects import call, call_method, store_attribute
from rflint.interpreter.values import OBJECT, Instance, Keywords, Native, Value
from rflint.libraries.batches import some_batch
from rflint.libraries.configuration.reading import partial_class
from rflint.tracing.tracer import Tracer

_STEP = "_process_function"


def _run(vm: Tracer, engine: Instance, data: Value = None, *more: Value, **options: Value) -> Value:
    call(vm, engine.attrs[_STEP], (engine, None if data is None else some_batch(vm, data)))
    return vm.unknown("unmodelled", "an engine's state is not followed")


def _supervised(vm: Tracer, mode: str, model: Value, loss_fn: Value, options: Keywords) -> Value:
    def step(vm: Tracer, engine: Value, batch: Value) -> None:
        call_method(vm, model, mode)
        if "prepare_batch" in options:
            placing = {"device": options.get("device"), "non_blocking": False}
            batch = call(vm, options["prepare_batch"], (batch,), placing)
        x, target = unpack(vm, batch, 2)
        output = call(vm, options["model_fn"], (model, x)) if "model_fn" in options else call(vm, model, (x,))
        if "model_transform" in options:
            output = call(vm, options["model_transform"], (output,))
        if loss_fn is not None:
            call(vm, loss_fn, (output, target))

    return call(vm, _ENGINE, (Native(step, "step"),))


def _trainer(
    vm: Tracer, model: Value, optimizer: Value, loss_fn: Value, device: Value = None, **options: Value
) -> Value:
    return _supervised(vm, "train", model, loss_fn, options)


def _evaluator(
    vm: Tracer, model: Value, metrics: Value = None, device: Value = None, **options: Value
) -> Value:
    return _supervised(vm, "eval", model, None, options)


_ENGINE = partial_class(
    "Engine",
    OBJECT,
    methods(
        {
            "__init__": lambda vm, engine, process_function: store_attribute(
                vm, engine, _STEP, process_function
            ),
            "run": _run,
            "on": lambda vm, engine, /, *events, **options: Native(first_argument, "on"),
            "add_event_handler": nothing,
        }
    ),
)
ENGINE: Keywords = {
    "Engine": _ENGINE,
    **functions({"create_supervised_trainer": _trainer, "create_supervised_evaluator": _evaluator}),
}
