"""Training in several processes or with copies of a model. The process of rank 0 is followed."""

from __future__ import annotations

from rflint.interpreter.classes import functions, methods, native_class, nothing
from rflint.interpreter.containers import as_dict
from rflint.interpreter.iteration import as_list
from rflint.interpreter.objects import call, call_method
from rflint.interpreter.stdlib import processes
from rflint.interpreter.symbols import symbol
from rflint.interpreter.values import Keywords, Value
from rflint.libraries.torch.containers import CLASSES
from rflint.tracing.tracer import Tracer


def _spawn(vm: Tracer, fn: Value, args: Value = (), *more: Value, **options: Value) -> None:
    call(vm, fn, (0, *as_list(vm, args)))


def _data_parallel(
    vm: Tracer,
    module: Value,
    inputs: Value,
    device_ids: Value = None,
    output_device: Value = None,
    dim: Value = 0,
    module_kwargs: Value = None,
) -> Value:
    return call(vm, module, inputs if type(inputs) is tuple else (inputs,), as_dict(vm, module_kwargs or {}))


PARALLEL_FUNCTIONS = functions({"data_parallel": _data_parallel})


def _world_size(vm: Tracer, group: Value = None) -> Value:
    """A model sees the batch of one process, so what it gathers from the others is left out."""
    return (
        symbol(vm.unknown("environment", "the number of processes is unknown"), True)
        if vm.is_outside_models()
        else 1
    )


def _gather(
    vm: Tracer, tensor_list: Value, tensor: Value, group: Value = None, async_op: Value = False
) -> None:
    for each in as_list(vm, tensor_list):
        call_method(vm, each, "copy_", tensor)


def _wrapper(name: str, *idle: str) -> Keywords:
    return {name: native_class(name, CLASSES["DataParallel"], methods(dict.fromkeys(idle, nothing)))}


MODULES: dict[str, Keywords] = {
    "torch.distributed": functions(
        {
            "is_initialized": lambda vm: False,
            "get_rank": lambda vm, group=None: 0,
            "get_world_size": _world_size,
            "all_gather": _gather,
            "all_reduce barrier broadcast destroy_process_group init_process_group": nothing,
        }
    ),
    "torch.distributed.fsdp": _wrapper("FullyShardedDataParallel"),
    "torch.multiprocessing": processes.MODULES["multiprocessing"]
    | functions({"spawn start_processes": _spawn}),
    "torch.nn.parallel.data_parallel": CLASSES | PARALLEL_FUNCTIONS,
    "torch.nn.parallel.distributed": CLASSES,
    "torch.optim.swa_utils": _wrapper("AveragedModel", "update_parameters"),
}
