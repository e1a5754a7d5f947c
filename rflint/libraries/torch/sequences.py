"""Recurrent and attention layers."""

from __future__ import annotations

from typing import Any

from rflint.graph import operations as ops
from rflint.interpreter.classes import functions, properties
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.objects import call, unmodelled
from rflint.interpreter.values import Instance, Keywords, Unknown, Value
from rflint.libraries.layers import attention_direction, count
from rflint.libraries.tensors import arithmetic, layout
from rflint.libraries.tensors.indexing import cut
from rflint.libraries.tensors.values import as_axis, constant, known, ranked
from rflint.libraries.torch import layers
from rflint.libraries.torch.modules import add_module, layer_class
from rflint.libraries.torch.tensor import TENSOR
from rflint.tracing.tensors import Tensor
from rflint.tracing.tracer import Tracer

_RECURRENT = (
    "input_size hidden_size num_layers=1 {}bias=True batch_first=False dropout=0 bidirectional=False "
    "proj_size=0"
)
_TRANSFORMER = (
    "d_model nhead dim_feedforward=2048 dropout=0 activation=relu layer_norm_eps=0 batch_first=False "
    "norm_first=False bias=True"
)


def _time_axis(vm: Tracer, attrs: Keywords, x: Value) -> int:
    if isinstance(attrs["batch_first"], Unknown):
        raise NotUnderstoodError(attrs["batch_first"])
    if len(x.shape) != 3 and (len(x.shape) != 2 or vm.guessing):
        raise vm.error("RuntimeError", f"a sequence layer takes 3 axes, and is given {len(x.shape)}")
    return int(bool(attrs["batch_first"]) and len(x.shape) == 3)


def _recurrent(states: int) -> Value:
    def forward(vm: Tracer, attrs: Keywords, x: Value, hx: Value = None) -> Value:
        x = ranked(vm, TENSOR, x, 3)
        axis, both = _time_axis(vm, attrs, x), attrs["bidirectional"]
        hidden = count(attrs["proj_size"] or attrs["hidden_size"])
        direction: Any = None if isinstance(both, Unknown) else "both" if both else "past"
        ways = direction and 1 + bool(both)
        x = arithmetic.dense(vm, x, hidden and ways and hidden * ways, attrs["input_size"])
        x = vm.apply(ops.Mix("recurrent", axis, x.shape[axis], direction=direction), x)
        last = layout.unsqueeze(vm, arithmetic.dense(vm, cut(vm, x, axis, -1), hidden), 0)
        depth = count(attrs["num_layers"])
        state = vm.apply(ops.Expand((depth and ways and depth * ways, *last.shape[1:])), last)
        return x, (state,) * states if states > 1 else state

    return forward


def _cell(states: int) -> Value:
    def forward(vm: Tracer, attrs: Keywords, x: Value, hx: Value = None) -> Value:
        x = arithmetic.dense(vm, ranked(vm, TENSOR, x, 2), attrs["hidden_size"], attrs["input_size"])
        x = arithmetic.combine(vm, (x, *(hx if type(hx) in (tuple, list) else (hx,))))
        return (x,) * states if states > 1 else x

    return forward


def attend(
    vm: Tracer, axis: int, query: Value, others: tuple[Value, ...], mask: Value, is_causal: Value
) -> Value:
    inputs = {x.node: x for x in (query, *(ranked(vm, query.cls, x, len(query.shape)) for x in others))}
    direction = attention_direction(is_causal, mask)
    size = query.shape[axis]
    # A mask or bias of one size leaves the input no choice of its own.
    rows = mask.shape[-2] if type(mask) is Tensor and len(mask.shape) > 1 else None
    expects = rows if type(rows) is int and rows > 1 and type(size) is not int else None
    return vm.apply(ops.Mix("attention", axis, size, expects, direction), *inputs.values())


def _scaled_dot_product(
    vm: Tracer,
    query: Value,
    key: Value,
    value: Value,
    attn_mask: Value = None,
    dropout_p: Value = 0,
    is_causal: Value = False,
    **options: Value,
) -> Value:
    x = attend(vm, as_axis(vm, -2, len(known(query).shape)), query, (key, value), attn_mask, is_causal)
    width = known(value).shape[-1]
    return x if width == x.shape[-1] else vm.apply(ops.Mix("transform", len(x.shape) - 1, width), x)


def _multi_head(
    vm: Tracer,
    attrs: Keywords,
    query: Value,
    key: Value,
    value: Value,
    key_padding_mask: Value = None,
    need_weights: Value = True,
    attn_mask: Value = None,
    average_attn_weights: Value = True,
    is_causal: Value = False,
) -> Value:
    query = ranked(vm, TENSOR, query, 3)
    x = attend(vm, _time_axis(vm, attrs, query), query, (key, value), attn_mask, is_causal)
    return x, vm.unknown("unmodelled", "attention weights are not followed")


def _multi_head_built(vm: Tracer, module: Instance) -> None:
    width = module.attrs["embed_dim"]
    add_module(vm, module, "out_proj", call(vm, layers.CLASSES["Linear"], (width, width)))


def _encoder_layer(
    vm: Tracer,
    attrs: Keywords,
    src: Value,
    src_mask: Value = None,
    src_key_padding_mask: Value = None,
    is_causal: Value = False,
) -> Value:
    src = ranked(vm, TENSOR, src, 3)
    return attend(vm, _time_axis(vm, attrs, src), src, (), src_mask, is_causal)


def _decoder_layer(
    vm: Tracer, attrs: Keywords, tgt: Value, memory: Value, /, *masks: Value, **named: Value
) -> Value:
    tgt = ranked(vm, TENSOR, tgt, 3)
    return attend(vm, _time_axis(vm, attrs, tgt), tgt, (memory,), (masks or named) or None, False)


def _encoder(
    vm: Tracer,
    attrs: Keywords,
    src: Value,
    mask: Value = None,
    src_key_padding_mask: Value = None,
    is_causal: Value = None,
) -> Value:
    """One layer stands for the whole stack, as it already reads everything."""
    return call(vm, attrs["encoder_layer"], (src, mask, None, is_causal))


_PROJECTIONS = properties(
    {"in_proj_weight in_proj_bias": lambda vm, module: constant(vm, TENSOR, (None, None))}
)


def _decoder(vm: Tracer, attrs: Keywords, tgt: Value, memory: Value, *masks: Value, **named: Value) -> Value:
    return call(vm, attrs["decoder_layer"], (tgt, memory, *masks), named)


_CLASSES = [
    layer_class("LSTM", _RECURRENT.format(""), _recurrent(2)),
    layer_class("LSTMCell", "input_size hidden_size bias=True", _cell(2)),
    layer_class("GRUCell", "input_size hidden_size bias=True", _cell(1)),
    layer_class("RNNCell", "input_size hidden_size bias=True nonlinearity=tanh", _cell(1)),
    layer_class("GRU", _RECURRENT.format(""), _recurrent(1)),
    layer_class("RNN", _RECURRENT.format("nonlinearity=tanh "), _recurrent(1)),
    layer_class(
        "MultiheadAttention",
        (
            "embed_dim num_heads dropout=0 bias=True add_bias_kv=False add_zero_attn=False kdim=None "
            "vdim=None batch_first=False"
        ),
        _multi_head,
        _multi_head_built,
        extra=_PROJECTIONS,
    ),
    layer_class("TransformerEncoderLayer", _TRANSFORMER, _encoder_layer),
    layer_class("TransformerDecoderLayer", _TRANSFORMER, _decoder_layer),
    layer_class(
        "TransformerEncoder",
        "encoder_layer num_layers norm=None enable_nested_tensor=True mask_check=True",
        _encoder,
    ),
    layer_class(
        "TransformerDecoder",
        "decoder_layer num_layers norm=None",
        _decoder,
    ),
]
for _cls in _CLASSES:
    _cls.open = unmodelled(f"the inside of {_cls.name}").derived()
CLASSES: Keywords = {cls.name: cls for cls in _CLASSES}
FUNCTIONS = functions({"scaled_dot_product_attention": _scaled_dot_product})
