"""`compile`, `fit` and their kin, which take one step on one batch."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from operator import attrgetter

from rflint.interpreter.classes import functions, methods
from rflint.interpreter.errors import NotUnderstoodError, RaisedError
from rflint.interpreter.frames import Function
from rflint.interpreter.objects import call, call_method, store_attribute
from rflint.interpreter.structures import is_nested, leaves, map_leaves
from rflint.interpreter.values import OBJECT, Instance, Keywords, Unknown, Value
from rflint.libraries.configuration.reading import partial_class
from rflint.libraries.keras.base import invoke, is_layer
from rflint.libraries.keras.data.elements import batch_of, in_batches_of
from rflint.libraries.keras.functional import GRAPH, by_name
from rflint.libraries.keras.losses import is_built_in, loss_named
from rflint.libraries.keras.models import MODEL, accepted
from rflint.libraries.keras.own_losses import apply_own_loss
from rflint.libraries.keras.tensor import TENSOR
from rflint.libraries.numpy.arrays import ARRAY
from rflint.tracing.calls import call_from_script
from rflint.tracing.samples import is_unranked
from rflint.tracing.tensors import Tensor, nodes_in
from rflint.tracing.tracer import Tracer

_LOSS = "<loss>"
_DEFAULT_BATCH = 32


def _compile(
    vm: Tracer, model: Instance, optimizer: Value = None, loss: Value = None, *more: Value, **options: Value
) -> None:
    store_attribute(vm, model, _LOSS, loss)


def _parts(vm: Tracer, data: Value) -> tuple[Value, Value, Value]:
    """A batch's inputs, targets and weights."""
    if isinstance(data, Unknown) and not is_unranked(data):
        return data.derived(), data.derived(), data.derived()
    x, y, weights, *_ = (*data, None, None, None) if type(data) in (tuple, list) else (data, None, None)
    return x, y, weights


def _is_whole(x: Value) -> bool:
    """Whether it is arrays of all samples, rather than something that gives batches."""
    return is_nested(x) or type(x) is Tensor or is_unranked(x)


def _batch(vm: Tracer, x: Value, y: Value, size: Value) -> Value:
    """One batch of arrays, or of what gives batches."""
    if y is not None or _is_whole(x):
        size, first = _DEFAULT_BATCH if size is None else size, next(iter(leaves(x)), None)
        if type(size) is int and type(first) is Tensor and first.shape and type(first.shape[0]) is int:
            size = min(size, first.shape[0]) or size
        batch = in_batches_of(vm, (x, y), size)
        return batch[:1] if y is None else batch
    return batch_of(vm, x)


def _in_order(model: Instance, x: Value) -> Value:
    """A functional model takes a dict by the names of its inputs."""
    own = model.attrs[GRAPH][0] if GRAPH in model.attrs else None
    if type(x) is not dict or own is None or type(own) is dict:
        return x
    if (entries := by_name(own, x)) is None:
        raise NotUnderstoodError("with these names of inputs")
    return entries


def _output(vm: Tracer, model: Instance, x: Value) -> Value:
    x = map_leaves(x, lambda leaf: vm.tensor(TENSOR, leaf.node) if type(leaf) is Tensor else leaf)
    x = _in_order(model, x[0] if type(x) in (list, tuple) and len(x) == 1 else x)
    x = accepted(vm, model, x, "data")
    _feed_models_within(vm, model, x)
    return call_from_script(vm, model, invoke, (x,), {})


def _feed_models_within(vm: Tracer, model: Instance, x: Value) -> None:
    """Functional models on the same `Input` get the same data, as the one under a training head does."""
    own = list(nodes_in([model.attrs[GRAPH][0]])) if GRAPH in model.attrs else []
    fed = (
        dict(zip(own, leaves(x), strict=True))
        if len(own) == len(leaves(x)) and model not in vm.outputs
        else {}
    )
    others = dict.fromkeys(map(attrgetter("model"), vm.execution.uses if fed else ()))
    for other in (each for each in others if each is not model and is_layer(each) and GRAPH in each.attrs):
        starts = list(nodes_in([other.attrs[GRAPH][0]]))
        if starts and fed.keys() >= {*starts}:
            vm.note_use(other, ([fed[start] for start in starts],), {})


def _for_each_output(model: Instance, outputs: Value, given: Value) -> list[Value]:
    """A loss or a target for each output, from a list or by name. None stands for one that is not found."""
    count = len(leaves(outputs))
    if type(given) is not dict:
        return leaves(given) if len(leaves(given)) == count else [None] * count
    if type(outputs) is dict and len(outputs) == count:
        return [given.get(key) for key in outputs]
    layers = (x.node.layer.handle if type(x) is Tensor and x.node.layer else None for x in leaves(outputs))
    return [given.get(layer.attrs.get("name")) if isinstance(layer, Instance) else None for layer in layers]


def _apply_loss(vm: Tracer, loss: Value, output: Tensor, target: Tensor) -> None:
    if is_built_in(loss) or isinstance(loss, Unknown):
        call(vm, loss, (target, output))
    else:
        apply_own_loss(vm, loss, output, target)


def _step(vm: Tracer, model: Instance, data: Value) -> Value:
    x, y, _ = _parts(vm, data)
    outputs, losses = _output(vm, model, x), model.attrs.get(_LOSS)
    if not any(type(model.cls.find(name)) is Function for name in ("compute_loss", "_compute_loss")):
        losses = losses if is_nested(losses) else [losses] * len(leaves(outputs))
        rows = (_for_each_output(model, outputs, part) for part in (losses, y))
        for output, loss, target in zip(leaves(outputs), *rows, strict=True):
            if loss is not None and type(output) is type(target) is Tensor:
                with suppress(RaisedError):
                    _apply_loss(vm, loss_named(vm, loss), output, vm.tensor(TENSOR, target.node))
    return vm.fresh({"loss": vm.unknown("tensor-value", "this comes from running a model")})


def _take(vm: Tracer, model: Instance, step: str, make_batch: Callable[[], Value]) -> Value:
    """A step that fails on the data leaves the model to be judged as it was built."""
    vm.note_use(model)
    try:
        call_method(vm, model, step, make_batch())
    except RaisedError as error:
        vm.process.failures.append(error.spot())
    return vm.unknown("tensor-value", "this comes from running a model")


def _fit(
    vm: Tracer,
    model: Instance,
    x: Value = None,
    y: Value = None,
    batch_size: Value = None,
    *more: Value,
    validation_data: Value = None,
    **options: Value,
) -> Value:
    result = _take(vm, model, "train_step", lambda: _batch(vm, x, y, batch_size))
    if validation_data is not None:
        held_out = (
            _parts(vm, validation_data)[:2]
            if type(validation_data) in (list, tuple)
            else (validation_data, None)
        )
        _evaluate(vm, model, *held_out, batch_size)
    return result


def _evaluate(
    vm: Tracer,
    model: Instance,
    x: Value = None,
    y: Value = None,
    batch_size: Value = None,
    *more: Value,
    **options: Value,
) -> Value:
    return _take(vm, model, "test_step", lambda: _batch(vm, x, y, batch_size))


def _predict(vm: Tracer, model: Instance, x: Value, *more: Value, **options: Value) -> Value:
    if type(model.cls.find("predict_step")) is Function:
        return _take(vm, model, "predict_step", lambda: _batch(vm, x, None, None))
    is_whole = _is_whole(x)
    outputs = _output(vm, model, x if is_whole else _parts(vm, _batch(vm, x, None, None))[0])
    outputs = outputs if is_whole else in_batches_of(vm, outputs, None)
    return map_leaves(outputs, lambda leaf: vm.tensor(ARRAY, leaf.node) if type(leaf) is Tensor else leaf)


def _on_batch(step: str) -> Callable[..., Value]:
    def run(vm: Tracer, model: Instance, x: Value, y: Value = None, *more: Value, **options: Value) -> Value:
        return _take(vm, model, step, lambda: (x, y))

    return run


def _on_generator(method: Callable[..., Value]) -> Callable[..., Value]:
    """Keras 2's methods, whose second argument is a number of steps."""

    def run(vm: Tracer, model: Instance, generator: Value, *more: Value, **options: Value) -> Value:
        return method(vm, model, generator, validation_data=options.get("validation_data"))

    return run


MODEL.attrs |= methods(
    {
        "compile": _compile,
        "fit": _fit,
        "evaluate": _evaluate,
        "predict predict_on_batch": _predict,
        "train_step test_step": _step,
        "train_on_batch": _on_batch("train_step"),
        "test_on_batch": _on_batch("test_step"),
        "fit_generator": _on_generator(_fit),
        "evaluate_generator": _on_generator(_evaluate),
        "predict_generator": _on_generator(_predict),
    }
)
UTILITIES: Keywords = functions({"unpack_x_y_sample_weight": _parts})


def _init_checkpoint(vm: Tracer, checkpoint: Instance, /, *root: Value, **parts: Value) -> None:
    """Its counters change as it is restored, so only its models are kept."""
    checkpoint.attrs |= {name: part for name, part in parts.items() if is_layer(part)}


TENSORFLOW_TRAINING: Keywords = {
    "Checkpoint": partial_class("Checkpoint", OBJECT, methods({"__init__": _init_checkpoint}))
}
