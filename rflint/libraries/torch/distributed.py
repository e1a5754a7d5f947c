"""Training in several processes or with copies of a model. The process of rank 0 is followed."""

from __future__ import annotations

from rflint.interpreter.classes import functions, methods, native_class, nothing
from rflint.interpreter.containers import as_dict
from rflint.interpreter.iteration import as_list
from rflint.interpreter.objects import call
from rflint.interpreter.stdlib import processes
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


def _wrapper(name: str, *idle: str) -> Keywords:
    return {name: native_class(name, CLASSES["DataParallel"], methods(dict.fromkeys(idle, nothing)))}


MODULES: dict[str, Keywords] = {
    "torch.distributed": functions(
        {
            "is_initialized": lambda vm: False,
            "get_rank": lambda vm, group=None: 0,
            "barrier destroy_process_group init_process_group": nothing,
        }
    ),
    "torch.distributed.fsdp": _wrapper("FullyShardedDataParallel"),
    "torch.multiprocessing": processes.MODULES["multiprocessing"]
    | functions({"spawn start_processes": _spawn}),
    "torch.nn.parallel.data_parallel": CLASSES | PARALLEL_FUNCTIONS,
    "torch.nn.parallel.distributed": CLASSES,
    "torch.optim.swa_utils": _wrapper("AveragedModel", "update_parameters"),
}
