"""Keras's and TensorFlow's losses. They take the target first."""

from __future__ import annotations

from collections.abc import Callable

from rflint.graph import operations as ops
from rflint.graph.nodes import Layer
from rflint.interpreter.classes import functions, methods, native_class
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.objects import call, call_method, store_attribute
from rflint.interpreter.values import OBJECT, Class, Instance, Keywords, Native, Unknown, Value
from rflint.libraries.binding import declared
from rflint.libraries.configuration.reading import partial_class
from rflint.libraries.tensors import layout
from rflint.libraries.tensors.losses import Comparison, broadcast, by_class_index, exact, merged, over
from rflint.libraries.tensors.values import as_axis, known
from rflint.tracing.tensors import Tensor
from rflint.tracing.tracer import Tracer

_FUNCTION, _OPTIONS = "<function>", "<options>"


def with_one_rank(vm: Tracer, output: Value, target: Value) -> tuple[Value, Value]:
    """Keras evens out a last axis of size 1 that only one of them has."""
    if type(output) is not Tensor or type(target) is not Tensor:
        return output, target
    shorter, longer = sorted((output, target), key=lambda x: len(x.shape))
    if len(longer.shape) != len(shorter.shape) + 1:
        return output, target
    if longer.shape[-1] is None:
        raise NotUnderstoodError("with a last axis of unknown size")
    if longer.shape[-1] != 1:
        return output, target
    grown = layout.unsqueeze(vm, shorter, -1)
    return (grown, target) if shorter is output else (output, grown)


def _elementwise(compare: Comparison, evens_ranks: bool = True) -> Callable[..., Value]:
    def run(vm: Tracer, layer: Layer, output: Value, target: Value, axis: Value) -> Value:
        pair = with_one_rank(vm, output, target) if evens_ranks else (output, target)
        return over(vm, compare(vm, layer, *pair), [axis])

    return run


def _sparse(vm: Tracer, layer: Layer, output: Value, target: Value, axis: Value) -> Value:
    rank = len(known(output).shape)
    at = as_axis(vm, axis, rank)
    if type(target) is Tensor and len(target.shape) == rank and target.shape[at] in (1, None):
        loss = ops.Loss((output.shape, target.shape), False, (at,))
        return over(vm, merged(vm, layer, loss, output, target), [at])
    return by_class_index(vm, layer, output, target, at)


def _function(name: str, compute: Callable[..., Value]) -> Value:
    def run(
        vm: Tracer, y_true: Value, y_pred: Value, *more: Value, axis: Value = -1, **options: Value
    ) -> Value:
        if len(more) > 1:
            raise NotUnderstoodError("with these arguments")
        return compute(vm, Layer(name, vm.site), y_pred, y_true, axis)

    return functions({name: run})[name]


def _init_loss(vm: Tracer, loss: Instance, /, *arguments: Value, **options: Value) -> None:
    store_attribute(vm, loss, _OPTIONS, options)


def _call_loss(
    vm: Tracer, loss: Instance, y_true: Value, y_pred: Value, sample_weight: Value = None
) -> Value:
    each = call_method(vm, loss, "call", y_true, y_pred)
    reduction = loss.attrs.get(_OPTIONS, {}).get("reduction", "mean")
    if isinstance(reduction, Unknown):
        raise NotUnderstoodError(reduction)
    return each if reduction in (None, "none") else over(vm, each)


def _call_function(vm: Tracer, loss: Instance, y_true: Value, y_pred: Value) -> Value:
    output, target = with_one_rank(vm, y_pred, y_true)
    axis = loss.attrs.get(_OPTIONS, {}).get("axis", -1)
    return call(vm, loss.cls.find(_FUNCTION), (target, output), {"axis": axis})


LOSS = partial_class("Loss", OBJECT, methods({"__init__": _init_loss, "__call__": _call_loss}))
_BROADCAST, _EXACT = _elementwise(broadcast), _elementwise(exact)
# The class, the function's names, and what it does.
_LOSSES = (
    ("BinaryCrossentropy", "binary_crossentropy bce BCE", _EXACT),
    ("BinaryFocalCrossentropy", "binary_focal_crossentropy", _EXACT),
    ("CategoricalCrossentropy", "categorical_crossentropy", _EXACT),
    ("CategoricalFocalCrossentropy", "categorical_focal_crossentropy", _EXACT),
    ("CategoricalHinge", "categorical_hinge", _BROADCAST),
    ("CosineSimilarity", "cosine_similarity", _BROADCAST),
    ("Hinge", "hinge", _BROADCAST),
    ("Huber", "huber", _BROADCAST),
    ("KLDivergence", "kl_divergence kld KLD kullback_leibler_divergence", _BROADCAST),
    ("LogCosh", "log_cosh logcosh", _BROADCAST),
    ("MeanAbsoluteError", "mean_absolute_error mae MAE", _BROADCAST),
    ("MeanAbsolutePercentageError", "mean_absolute_percentage_error mape MAPE", _BROADCAST),
    ("MeanSquaredError", "mean_squared_error mse MSE", _BROADCAST),
    ("MeanSquaredLogarithmicError", "mean_squared_logarithmic_error msle MSLE", _BROADCAST),
    ("Poisson", "poisson", _BROADCAST),
    ("SparseCategoricalCrossentropy", "sparse_categorical_crossentropy", _sparse),
    ("SquaredHinge", "squared_hinge", _BROADCAST),
)
MEMBERS: Keywords = {"Loss": LOSS}
for _class_name, _names, _compute in _LOSSES:
    _computing = _function(_names.split()[0], _compute)
    MEMBERS |= dict.fromkeys(_names.split(), _computing)
    MEMBERS[_class_name] = native_class(
        _class_name, LOSS, methods({"call": _call_function}), {_FUNCTION: _computing}
    )


def loss_named(vm: Tracer, identifier: Value) -> Value:
    """What `compile` makes of a loss: something to call."""
    if type(identifier) is not str:
        return identifier
    found = MEMBERS.get(identifier) or vm.unknown("unmodelled", "this loss is not modelled")
    return call(vm, found, ()) if type(found) is Class else found


def is_built_in(loss: Value) -> bool:
    return type(loss) is Native or (isinstance(loss, Instance) and loss.cls in MEMBERS.values())


def _with_logits(name: str, compare: Comparison) -> Keywords:
    def run(vm: Tracer, given: Keywords) -> Value:
        return compare(vm, Layer(name, vm.site), given["logits"], given["labels"])

    return {name: declared(name, "labels logits name=None", run)}


MEMBERS |= functions({"get": loss_named})
REDUCTIONS: Keywords = {name: name.lower() for name in ("AUTO", "NONE", "SUM", "SUM_OVER_BATCH_SIZE")}
TENSORFLOW_FUNCTIONS = _with_logits("sigmoid_cross_entropy_with_logits", exact) | _with_logits(
    "sparse_softmax_cross_entropy_with_logits",
    lambda vm, layer, output, target: by_class_index(vm, layer, output, target, len(known(output).shape) - 1),
)
