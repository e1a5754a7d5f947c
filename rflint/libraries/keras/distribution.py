"""`tf.distribute` and `multi_gpu_model`. One replica is followed, and it gets the whole batch."""

from __future__ import annotations

from rflint.interpreter.classes import first_argument, functions, methods, nothing
from rflint.interpreter.containers import as_dict
from rflint.interpreter.iteration import as_list
from rflint.interpreter.objects import call
from rflint.interpreter.values import OBJECT, Keywords, Value
from rflint.libraries.configuration.reading import partial_class
from rflint.tracing.tracer import Tracer


def _run(
    vm: Tracer, strategy: Value, fn: Value, args: Value = (), kwargs: Value = None, options: Value = None
) -> Value:
    return call(vm, fn, as_list(vm, args), as_dict(vm, kwargs or {}))


def _from_function(vm: Tracer, strategy: Value, dataset_fn: Value, options: Value = None) -> Value:
    return call(vm, dataset_fn, (vm.unknown("unmodelled", "a replica's context is not modelled"),))


_STRATEGY = partial_class(
    "Strategy",
    OBJECT,
    methods(
        {
            "__init__": nothing,
            "experimental_run_v2 run": _run,
            "experimental_distribute_dataset": lambda vm, strategy, dataset, options=None: dataset,
            "distribute_datasets_from_function": _from_function,
        }
    ),
)
_KINDS = ("MirroredStrategy", "MultiWorkerMirroredStrategy", "OneDeviceStrategy", "TPUStrategy")
STRATEGIES: Keywords = {
    **dict.fromkeys(_KINDS, _STRATEGY),
    **functions({"get_strategy": lambda vm: vm.new(_STRATEGY, {})}),
}
UTILITIES = functions({"multi_gpu_model": first_argument})
