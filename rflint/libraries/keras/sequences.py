"""Keras's recurrent and attention layers."""

from __future__ import annotations

from collections.abc import Callable

from rflint.graph import operations as ops
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.frames import Function
from rflint.interpreter.structures import leaves
from rflint.interpreter.values import Instance, Keywords, Unknown, Value
from rflint.libraries.binding import require_read
from rflint.libraries.keras.base import CALL_ARGUMENTS, CALL_KEYWORDS, layer_class
from rflint.libraries.keras.built import other_channels
from rflint.libraries.keras.operations import attend_under_mask
from rflint.libraries.keras.tensor import TENSOR, format_axes
from rflint.libraries.keras.windows import over_frames
from rflint.libraries.tensors import arithmetic, contractions, layout, pieces
from rflint.libraries.tensors.attention import attend, attention_weights, recur
from rflint.libraries.tensors.indexing import cut
from rflint.libraries.tensors.values import UNKNOWN_VALUE, also_reading, as_items, known, ranked
from rflint.results.places import BlindSpot
from rflint.tracing.adapter import LAYER
from rflint.tracing.tensors import Tensor, is_constant
from rflint.tracing.tracer import Tracer

_FLAGS = "* return_sequences=False return_state=False go_backwards=False"
_CONV_LSTM = (
    f"filters kernel_size strides=1 padding=valid data_format=None dilation_rate=1 activation=None {_FLAGS}"
)
_HEADS = "num_heads key_dim value_dim=None dropout=0 use_bias=True output_shape=None attention_axes=None"


_OWN_CELL = BlindSpot("unmodelled", "what this cell keeps of earlier steps is not followed")


def _flags(attrs: Keywords) -> list[Value]:
    flags = [attrs[name] for name in ("return_sequences", "return_state", "go_backwards")]
    if unknown := next((flag for flag in flags if isinstance(flag, Unknown)), None):
        raise NotUnderstoodError(unknown)
    return flags


def _initial_states(attrs: Keywords) -> list[Value]:
    """The initial states that an input went into."""
    given = leaves([attrs.get(CALL_ARGUMENTS, ())[:1], attrs.get(CALL_KEYWORDS, {}).get("initial_state")])
    return [
        x for x in given if (not is_constant(x.node) if type(x) is Tensor else getattr(x, "source", None))
    ]


def with_step_mask(vm: Tracer, x: Tensor, mask: Value) -> Tensor:
    """The sequence, where each step also reads its entry of a mask that was made from an input."""
    if type(mask) is Tensor and not is_constant(mask.node) and len(mask.shape) == len(x.shape) - 1:
        return known(arithmetic.combine(vm, (x, layout.unsqueeze(vm, mask, -1))))
    return also_reading(vm, x, mask)


def _cells(attrs: Keywords) -> list[Keywords]:
    """The attributes of a recurrent layer's cells, in order."""
    if "units" in attrs:
        return [attrs]
    parts = as_items(attrs.get("cell", attrs.get("cells")))
    if not parts or not all(isinstance(part, Instance) for part in parts):
        raise NotUnderstoodError("with this cell")
    return [cell for part in parts for cell in _cells(part.attrs)]


def _is_own_cell(cell: Keywords) -> bool:
    record = cell[LAYER]
    return "units" not in record.parameters or type(record.handle.cls.find("call")) is Function


def _state_count(cells: list[Keywords]) -> int:
    if len(cells) > 1 or "state_size" in cells[0]:
        raise NotUnderstoodError("with the states of this cell")
    return 2 if "LSTM" in cells[0][LAYER].label else 1


def _recur(vm: Tracer, attrs: Keywords, x: Value, direction: str = "past") -> tuple[Value, list[Value]]:
    """The result of one recurrent layer, and its final states if it returns them."""
    (sequences, with_state, backwards), x = _flags(attrs), ranked(vm, TENSOR, x, 3)
    if len(x.shape) > 3 and "units" not in attrs and not vm.guessing:  # a cell may take any rank
        raise NotUnderstoodError("on more than 3 axes")
    if len(x.shape) != 3:
        hint = (
            "reshape it to (steps, features)"
            if len(x.shape) > 3
            else "keep the steps, as with `return_sequences=True`"
        )
        raise vm.refusal("ValueError", f"a recurrent layer takes 3 axes, and is given {len(x.shape)}", hint)
    require_read(attrs)
    cells = _cells(attrs)
    units = cells[-1]["units"]
    built_for = other_channels(vm, attrs, x, -1)
    x = with_step_mask(vm, x, attrs.get(CALL_KEYWORDS, {}).get("mask"))
    x = contractions.dense(vm, cut(vm, x, 1, slice(None, None, -1)) if backwards else x, units, built_for)
    starts = [layout.unsqueeze(vm, ranked(vm, TENSOR, state, 2), 1) for state in _initial_states(attrs)]
    x = recur(vm, x, 1, direction, [contractions.dense(vm, start, units) for start in starts])
    if any(_is_own_cell(cell) for cell in cells if LAYER in cell and cell is not attrs):
        # A cell of the project's own need not carry its state on.
        x = vm.apply(ops.Pointwise(ops.Formula("*", (ops.Operand(0), _OWN_CELL))), known(x))
    last = cut(vm, x, 1, -1 if direction == "past" else 0) if with_state or not sequences else None
    return x if sequences else last, [last] * (_state_count(cells) if with_state else 0)


def _one_step(vm: Tracer, attrs: Keywords, x: Value) -> Value:
    """A cell that the program calls itself. Its output and its states read the step and the old states."""
    given = [*attrs.get(CALL_ARGUMENTS, ())[:1], attrs.get(CALL_KEYWORDS, {}).get("states")]
    if "units" not in attrs:
        raise NotUnderstoodError("outside an `RNN`")
    parts = [contractions.dense(vm, each, attrs["units"]) for each in leaves([x, given]) if each is not None]
    output = arithmetic.combine(vm, parts)
    return output, vm.fresh([output] * _state_count([attrs]))


def _recurrent(vm: Tracer, attrs: Keywords, x: Value) -> Value:
    result, states = _recur(vm, attrs, x)
    return [result, *states] if states else result


def _bidirectional(vm: Tracer, attrs: Keywords, x: Value) -> Value:
    inner, mode = attrs["layer"], attrs["merge_mode"]
    if not isinstance(inner, Instance) or "return_state" not in inner.attrs or isinstance(mode, Unknown):
        raise NotUnderstoodError("around this layer")
    given = {key: attrs[key] for key in (CALL_ARGUMENTS, CALL_KEYWORDS) if key in attrs}
    back = attrs["backward_layer"] or inner
    if not isinstance(back, Instance) or "return_state" not in back.attrs:
        raise NotUnderstoodError("with this backward layer")
    given["go_backwards"] = inner.attrs["go_backwards"]
    halves = ((inner, "past"), (back, "future"))
    ways, states = zip(*(_recur(vm, half.attrs | given, x, way) for half, way in halves), strict=True)
    if mode:
        ways = (pieces.concat(vm, ways, -1) if mode == "concat" else arithmetic.combine(vm, ways),)
    results = [*ways, *states[0], *states[1]]
    return results if len(results) > 1 else results[0]


def _conv_lstm(dims: int) -> Callable[..., Value]:
    """Its state spreads a little further with every frame, so only time is followed."""

    def apply(vm: Tracer, attrs: Keywords, x: Value) -> Value:
        (sequences, with_state, backwards), x = _flags(attrs), ranked(vm, TENSOR, x, dims + 3)
        x = cut(vm, x, 1, slice(None, None, -1)) if backwards else x
        y = known(over_frames(vm, attrs, layout.flatten(vm, x, 0, 1), dims))
        y = layout.reshaped(vm, y, (*x.shape[:2], *y.shape[1:]))
        y = recur(
            vm, y, 1, "past", [layout.unsqueeze(vm, known(state), 1) for state in _initial_states(attrs)]
        )
        for axis in format_axes(vm, dims, attrs["data_format"])[1]:
            y = vm.apply(ops.Mix("gather", axis + 1, y.shape[axis + 1]), y)
        last = cut(vm, y, 1, -1) if with_state or not sequences else None
        result = y if sequences else last
        return [result, last, last] if with_state else result

    return apply


def _attention(vm: Tracer, attrs: Keywords, inputs: Value) -> Value:
    keywords = attrs.get(CALL_KEYWORDS, {})
    given = [
        *as_items([inputs] if type(inputs) is Tensor else inputs),
        *attrs.get(CALL_ARGUMENTS, ())[:2],
        keywords.get("value"),
        keywords.get("key"),
    ]
    query, *others = [known(x) for x in given if x is not None]
    if attrs.get("attention_axes") is not None or any(len(x.shape) != len(query.shape) for x in others):
        raise NotUnderstoodError("with these arguments")
    if len(query.shape) < 3 and not vm.guessing:
        raise NotUnderstoodError("on what is no sequence")
    listed = keywords["mask"] if type(keywords.get("mask")) in (list, tuple) else ()
    for step_mask in (*listed[:1], keywords.get("query_mask")):
        query = with_step_mask(vm, query, step_mask)
    for step_mask in (*listed[1:], keywords.get("value_mask"), keywords.get("key_mask")):
        others = [with_step_mask(vm, x, step_mask) for x in others]
    mask = keywords.get("attention_mask")
    is_causal = keywords.get("use_causal_mask") or attrs.get("causal") or False
    if len(query.shape) > 3 and (mask is not None or is_causal):
        mask, is_causal = Unknown(UNKNOWN_VALUE), False
    x = query
    for axis in range(1, len(x.shape) - 1):
        # Over several axes, each pass goes on from the last.
        keys = [*others, *[x] * (axis > 1 or not others)]
        if "use_scale" in attrs or attrs.get("dropout"):  # these set the hidden weights to zero
            x = attend(vm, axis, x, keys, mask, "nonzero", is_causal)
        else:
            x = attend_under_mask(vm, axis, x, keys, mask, is_causal)
    if "use_scale" in attrs and others and others[0].shape[-1] != x.shape[-1]:  # it has no projection
        x = contractions.dense(vm, x, others[0].shape[-1])
    if attrs.get("output_shape") is not None:
        if len(sizes := as_items(attrs["output_shape"])) != 1:
            raise NotUnderstoodError("with several output axes")
        x = contractions.dense(vm, x, sizes[0])
    if keywords.get("return_attention_scores"):
        if len(query.shape) != 3 or not others:
            return x, vm.unknown("unmodelled", "these attention scores are not followed", x)
        with vm.graph.unrecorded():
            weights = attention_weights(vm, query, others[-1], mask, "nonzero", is_causal)
            if "num_heads" in attrs:
                weights = layout.expand(vm, layout.unsqueeze(vm, weights, 1), -1, attrs["num_heads"], -1, -1)
        return x, weights
    return x


CLASSES = [
    *(
        layer_class(
            name, f"units activation=None recurrent_activation=None use_bias=True {_FLAGS}", _recurrent
        )
        for name in ("CuDNNGRU", "CuDNNLSTM", "GRU", "LSTM", "SimpleRNN")
    ),
    *(
        layer_class(name, spec, _one_step)
        for name, spec in (
            ("GRUCell", "units ..."),
            ("LSTMCell", "units ..."),
            ("SimpleRNNCell", "units ..."),
            ("StackedRNNCells", "cells"),
        )
    ),
    layer_class("RNN", f"cell {_FLAGS[2:]}", _recurrent),
    layer_class("Bidirectional", "layer merge_mode=concat weights=None backward_layer=None", _bidirectional),
    *(layer_class(f"ConvLSTM{dims}D", _CONV_LSTM, _conv_lstm(dims)) for dims in (1, 2, 3)),
    *(
        layer_class(name, f"use_scale={name != 'Attention'} * score_mode=dot causal=False", _attention)
        for name in ("Attention", "AdditiveAttention")
    ),
    layer_class("MultiHeadAttention", _HEADS, _attention),
    *(
        layer_class(name, "head_dim num_query_heads=None num_key_value_heads=None dropout=0", _attention)
        for name in ("GroupQueryAttention", "GroupedQueryAttention")
    ),
]
