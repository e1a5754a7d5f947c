"""Keras's recurrent and attention layers."""

from __future__ import annotations

from collections.abc import Callable

from rflint.graph import operations as ops
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.operators import binary
from rflint.interpreter.structures import leaves
from rflint.interpreter.values import Instance, Keywords, Unknown, Value
from rflint.libraries.keras.base import CALL_ARGUMENTS, CALL_KEYWORDS, LAYER_CLASS, layer_class
from rflint.libraries.keras.tensor import TENSOR
from rflint.libraries.keras.windows import over_frames
from rflint.libraries.layers import attention_direction
from rflint.libraries.tensors import arithmetic, layout
from rflint.libraries.tensors.indexing import cut
from rflint.libraries.tensors.values import as_items, known, ranked, unfollowed
from rflint.tracing.adapter import LAYER
from rflint.tracing.tensors import Tensor, is_constant
from rflint.tracing.tracer import Tracer

_FLAGS = "return_sequences=False return_state=False go_backwards=False"
_CONV_LSTM = (
    f"filters kernel_size strides=1 padding=valid data_format=None dilation_rate=1 activation=None {_FLAGS}"
)
_HEADS = "num_heads key_dim value_dim=None dropout=0 use_bias=True output_shape=None attention_axes=None"


def _flags(attrs: Keywords) -> list[Value]:
    flags = [attrs[name] for name in ("return_sequences", "return_state", "go_backwards")]
    if unknown := next((flag for flag in flags if isinstance(flag, Unknown)), None):
        raise NotUnderstoodError(unknown)
    return flags


def _initial_states(attrs: Keywords) -> list[Value]:
    """Those that an input went into."""
    given = leaves([attrs.get(CALL_ARGUMENTS, ())[:1], attrs.get(CALL_KEYWORDS, {}).get("initial_state")])
    return [
        x for x in given if (not is_constant(x.node) if type(x) is Tensor else getattr(x, "source", None))
    ]


def _cells(attrs: Keywords) -> list[Keywords]:
    """The attributes of a recurrent layer's cells, in order."""
    if "units" in attrs:
        return [attrs]
    parts = as_items(attrs.get("cell", attrs.get("cells")))
    if not parts or not all(isinstance(part, Instance) for part in parts):
        raise NotUnderstoodError("with this cell")
    return [cell for part in parts for cell in _cells(part.attrs)]


def _state_count(cells: list[Keywords]) -> int:
    if len(cells) > 1 or "state_size" in cells[0]:
        raise NotUnderstoodError("with the states of this cell")
    return 2 if "LSTM" in cells[0][LAYER].label else 1


def _recur(vm: Tracer, attrs: Keywords, x: Value, units: Value, both_ways: bool = False) -> Value:
    (sequences, with_state, backwards), x = _flags(attrs), ranked(vm, TENSOR, x, 3)
    if len(x.shape) != 3:
        raise vm.error("ValueError", f"a recurrent layer takes 3 axes, and is given {len(x.shape)}")
    x = arithmetic.dense(vm, cut(vm, x, 1, slice(None, None, -1)) if backwards else x, units)
    starts = [layout.unsqueeze(vm, ranked(vm, TENSOR, state, 2), 1) for state in _initial_states(attrs)]
    x = arithmetic.combine(vm, [x, *(arithmetic.dense(vm, start, units) for start in starts)])
    x = vm.apply(ops.Mix("recurrent", 1, x.shape[1], direction="both" if both_ways else "past"), x)
    result = x if sequences else cut(vm, x, 1, -1)
    if not with_state:
        return result
    cells = _cells(attrs)
    state = arithmetic.dense(vm, cut(vm, x, 1, -1), cells[-1]["units"])
    return [result, *[state] * (_state_count(cells) * (1 + both_ways))]


def _recurrent(vm: Tracer, attrs: Keywords, x: Value) -> Value:
    return _recur(vm, attrs, x, _cells(attrs)[-1]["units"])


def _bidirectional(vm: Tracer, attrs: Keywords, x: Value) -> Value:
    inner = attrs["layer"]
    if not isinstance(inner, Instance) or "return_state" not in inner.attrs or not attrs["merge_mode"]:
        raise NotUnderstoodError("around this layer")
    units = binary(vm, "*", _cells(inner.attrs)[-1]["units"], 2 if attrs["merge_mode"] == "concat" else 1)
    given = {key: attrs[key] for key in (CALL_ARGUMENTS, CALL_KEYWORDS) if key in attrs}
    return _recur(vm, inner.attrs | given, x, units, both_ways=True)


def _conv_lstm(dims: int) -> Callable[..., Value]:
    """Its state spreads a little further with every frame, so only the sizes are known."""

    def apply(vm: Tracer, attrs: Keywords, x: Value) -> Value:
        (sequences, with_state, _), x = _flags(attrs), ranked(vm, TENSOR, x, dims + 3)
        y = known(over_frames(vm, attrs, layout.flatten(vm, x, 0, 1), dims))
        sources = y, *map(known, _initial_states(attrs))

        def output(leading: int) -> Value:
            return unfollowed(vm, attrs[LAYER].label, (*x.shape[:leading], *y.shape[1:]), *sources)

        result = output(2 if sequences else 1)
        return [result, *[output(1)] * 2] if with_state else result

    return apply


def _attention(vm: Tracer, attrs: Keywords, inputs: Value) -> Value:
    keywords = attrs.get(CALL_KEYWORDS, {})
    given = [
        *as_items([inputs] if type(inputs) is Tensor else inputs),
        *attrs.get(CALL_ARGUMENTS, ())[:2],
        keywords.get("value"),
        keywords.get("key"),
    ]
    tensors = list({known(x).node: x for x in given if x is not None}.values())
    if attrs.get("attention_axes") is not None or len({len(x.shape) for x in tensors}) > 1:
        raise NotUnderstoodError("with these arguments")
    direction = attention_direction(keywords.get("use_causal_mask"), keywords.get("attention_mask"))
    x = tensors[0]
    for axis in range(1, len(x.shape) - 1):
        x = vm.apply(ops.Mix("attention", axis, x.shape[axis], direction=direction), x, *tensors[1:])
    if attrs.get("output_shape") is not None:
        if len(sizes := as_items(attrs["output_shape"])) != 1:
            raise NotUnderstoodError("with several output axes")
        x = arithmetic.dense(vm, x, sizes[0])
    if keywords.get("return_attention_scores"):
        return x, vm.unknown("unmodelled", "attention scores are not followed", x)
    return x


CLASSES = [
    *(
        layer_class(name, f"units activation=None recurrent_activation=None {_FLAGS}", _recurrent)
        for name in ("CuDNNGRU", "CuDNNLSTM", "GRU", "LSTM", "SimpleRNN")
    ),
    *(
        layer_class(name, spec, LAYER_CLASS.attrs["call"].run)
        for name, spec in (
            ("GRUCell", "units"),
            ("LSTMCell", "units"),
            ("SimpleRNNCell", "units"),
            ("StackedRNNCells", "cells"),
        )
    ),
    layer_class("RNN", f"cell {_FLAGS}", _recurrent),
    layer_class("Bidirectional", "layer merge_mode=concat", _bidirectional),
    *(layer_class(f"ConvLSTM{dims}D", _CONV_LSTM, _conv_lstm(dims)) for dims in (1, 2, 3)),
    *(layer_class(name, "", _attention) for name in ("Attention", "AdditiveAttention")),
    layer_class("MultiHeadAttention", _HEADS, _attention),
    *(layer_class(name, "head_dim", _attention) for name in ("GroupQueryAttention", "GroupedQueryAttention")),
]
