"""Attention, and the transformer's layers."""

from __future__ import annotations

import math

from rflint.graph import operations as ops
from rflint.interpreter.classes import functions, methods, properties
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.frames import Function
from rflint.interpreter.objects import call, call_method, get_attribute, unmodelled
from rflint.interpreter.values import Instance, Keywords, Value
from rflint.libraries.binding import declared
from rflint.libraries.channels import with_channels
from rflint.libraries.layers import count
from rflint.libraries.tensors import arithmetic, contractions, layout, masks
from rflint.libraries.tensors.attention import MaskKind, attend, attention_weights
from rflint.libraries.tensors.values import (
    also_reading,
    as_axis,
    as_dim,
    constant,
    differ,
    filled,
    known,
    plain,
    ranked,
    refuse_if,
)
from rflint.libraries.torch import layers
from rflint.libraries.torch.layer_classes import Helpers, layer_class
from rflint.libraries.torch.modules import CHILDREN, add_module
from rflint.libraries.torch.recurrent import time_axis
from rflint.libraries.torch.tensor import TENSOR
from rflint.tracing.adapter import LAYER
from rflint.tracing.tensors import Tensor
from rflint.tracing.tracer import Tracer

_LAYER = (
    "dim_feedforward=2048 dropout=0 activation=relu {}layer_norm_eps=0 batch_first=False norm_first=False "
    "bias=True"
)
_PARTS = ("self_attn", "multihead_attn", "linear", "norm", "dropout")
_MAX_DEPTH = 256


def _scaled_dot_product(
    vm: Tracer,
    query: Value,
    key: Value,
    value: Value,
    attn_mask: Value = None,
    dropout_p: Value = 0,
    is_causal: Value = False,
    *,
    scale: Value = None,
    enable_gqa: Value = False,
) -> Value:
    axis = as_axis(vm, -2, len(known(query).shape))
    _check_mask(vm, attn_mask, query.shape[axis])
    x = attend(vm, axis, query, (key, value), attn_mask, "allows", is_causal)
    x = also_reading(vm, x, scale)
    width = known(value).shape[-1]
    return x if width == x.shape[-1] else vm.apply(ops.Mix("transform", len(x.shape) - 1, width), x)


def _attended(
    vm: Tracer, attrs: Keywords, query: Value, others: tuple[Value, ...], mask: Value, hint: Value
) -> Value:
    """In a layer, `is_causal` only says what the mask is. Some paths then put a triangle in its place."""
    query = ranked(vm, TENSOR, query, 3)
    axis = time_axis(vm, attrs, query)
    if hint in (False, None):  # otherwise the mask may go unread
        _check_mask(vm, mask, query.shape[axis])
    query = with_channels(vm, query, -1, attrs.get("embed_dim", attrs.get("d_model")))
    kind: MaskKind = "hinted" if hint is True else "hides"
    return attend(vm, axis, query, others, mask, kind, mask is None and hint)


def _check_mask(vm: Tracer, mask: Value, queries: Value) -> None:
    if type(mask) is Tensor and len(mask.shape) > 1 and (rows := mask.shape[-2]) != 1:
        reason = f"a mask with {rows} rows is given for {queries} queries"
        refuse_if(vm, differ(rows, queries), reason, "cut the mask to the sequence's length")


def _check_heads(vm: Tracer, module: Instance, width: str, heads: str) -> None:
    sizes = [count(module.attrs[name]) for name in (width, heads)]
    if sizes[0] and sizes[1] and sizes[0] % sizes[1]:
        if vm.execution.catchers:  # the program may go on to another count
            raise vm.error("AssertionError", "embed_dim must be divisible by num_heads")
        layer = module.attrs[LAYER]
        layer.refusal = f"`{heads}` ({sizes[1]}) must divide `{width}` ({sizes[0]})"
        layer.advice = "use a number of heads that divides the width"


def _layer_built(vm: Tracer, module: Instance) -> None:
    _check_heads(vm, module, "d_model", "nhead")


def _padded(vm: Tracer, attrs: Keywords, keys: Value, mask: Value) -> Value:
    """The keys without those that a fixed padding mask hides. Each reads its entry of any other mask."""
    if type(keys) is not Tensor or type(mask) is not Tensor or len(mask.shape) != 2:
        return keys
    if mask.node.is_constant and not mask.node.has_values:
        return keys
    steps = layout.permuted(vm, mask, (0, 1, None) if time_axis(vm, attrs, keys) else (1, 0, None))
    if mask.node.is_constant:
        return arithmetic.combine(vm, (steps, 0.0, keys), name="where")
    return arithmetic.combine(vm, (keys, steps))


def _own_parts(vm: Tracer, attrs: Keywords, x: Value) -> Value:
    """The result of a layer, after the activation and the norms that the program put in place of its own."""
    replaced = {name: part for name, part in attrs[CHILDREN].items() if name.rstrip("123") in _PARTS}
    if any(not name.startswith(("norm", "dropout")) for name in replaced):
        raise NotUnderstoodError("as the program has replaced a part of it")
    for part in replaced.values():
        x = call(vm, part, (x,))
    return call(vm, attrs["activation"], (x,)) if type(attrs["activation"]) in (Function, Instance) else x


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
    keys = _padded(vm, attrs, key, key_padding_mask)
    values = keys if value is key else _padded(vm, attrs, value, key_padding_mask)
    takes_hint = attn_mask is None or (need_weights is not True and key_padding_mask is None)
    x = _attended(vm, attrs, query, (keys, values), attn_mask, takes_hint and is_causal)
    if need_weights is False:
        return x, None
    with vm.graph.unrecorded():
        pair = [ranked(vm, TENSOR, each, 3) for each in (query, key)]
        query, key = (layout.move_axes(vm, each, time_axis(vm, attrs, each), -2) for each in pair)
        weights = attention_weights(vm, query, key, attn_mask, "hides", attn_mask is None and is_causal)
        if average_attn_weights is not True:
            heads = (*[-1] * (len(query.shape) - 2), attrs["num_heads"], -1, -1)
            weights = layout.expand(vm, layout.unsqueeze(vm, weights, -3), heads)
    return x, weights


def _multi_head_function(vm: Tracer, given: Keywords) -> Value:
    if any(given[name] is not None for name in ("static_k", "static_v")):
        raise NotUnderstoodError("with static keys")
    attrs = {"embed_dim": given["embed_dim_to_check"], "num_heads": given["num_heads"], "batch_first": False}
    names = "query key value key_padding_mask need_weights attn_mask average_attn_weights is_causal"
    x, weights = _multi_head(vm, attrs, *map(given.get, names.split()))
    x = also_reading(vm, x, [value for name, value in given.items() if "_proj_" in name or "bias" in name])
    return contractions.dense(vm, x, known(given["out_proj_weight"]).shape[0]), weights


def _multi_head_built(vm: Tracer, module: Instance) -> None:
    _check_heads(vm, module, "embed_dim", "num_heads")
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
    """The residual connection is in the query, which each output reads."""
    keys = _padded(vm, attrs, src, src_key_padding_mask)
    return _own_parts(vm, attrs, _attended(vm, attrs, src, (keys,), src_mask, is_causal))


def _self_attention_block(
    vm: Tracer, layer: Instance, x: Value, attn_mask: Value, key_padding_mask: Value, is_causal: Value = False
) -> Value:
    return _encoder_layer(vm, layer.attrs, x, attn_mask, key_padding_mask, is_causal)


def _through_blocks(
    vm: Tracer,
    layer: Instance,
    src: Value,
    src_mask: Value = None,
    src_key_padding_mask: Value = None,
    is_causal: Value = False,
) -> Value:
    block = get_attribute(vm, layer, "_sa_block")
    attended = call(vm, block, (src, src_mask, src_key_padding_mask), {"is_causal": is_causal})
    x = _own_parts(vm, layer.attrs, arithmetic.combine(vm, (src, attended)))
    return arithmetic.combine(vm, (x, call_method(vm, layer, "_ff_block", x)))


def _overridden(vm: Tracer, layer: Instance, /, *inputs: Value, **keywords: Value) -> Value:
    raise NotUnderstoodError("as the program has overridden one of its blocks")


def _decoder_layer(
    vm: Tracer,
    attrs: Keywords,
    tgt: Value,
    memory: Value,
    tgt_mask: Value = None,
    memory_mask: Value = None,
    tgt_key_padding_mask: Value = None,
    memory_key_padding_mask: Value = None,
    tgt_is_causal: Value = False,
    memory_is_causal: Value = False,
) -> Value:
    x = _attended(vm, attrs, tgt, (_padded(vm, attrs, tgt, tgt_key_padding_mask),), tgt_mask, tgt_is_causal)
    keys = _padded(vm, attrs, memory, memory_key_padding_mask)
    return _own_parts(vm, attrs, _attended(vm, attrs, x, (keys,), memory_mask, memory_is_causal))


def _stack(vm: Tracer, attrs: Keywords, layer: Value, x: Value, *more: Value, **keywords: Value) -> Value:
    """The copies of a layer, then the norm. Without a mask, two layers read as much as any number."""
    depth = plain(attrs["num_layers"])
    if type(depth) is not int:
        masks_given = (*more[1:3], *(keywords.get(f"{name}_mask") for name in ("src", "tgt", "memory")))
        if any(mask is not None for mask in masks_given):
            raise NotUnderstoodError("with a mask and an unknown number of layers")
        depth = 1
    for _ in range(min(depth, _MAX_DEPTH)):
        x = call(vm, layer, (x, *more), keywords)
    return x if attrs["norm"] is None else call(vm, attrs["norm"], (x,))


def _encoder(
    vm: Tracer,
    attrs: Keywords,
    src: Value,
    mask: Value = None,
    src_key_padding_mask: Value = None,
    is_causal: Value = None,
) -> Value:
    return _stack(
        vm,
        attrs,
        attrs["encoder_layer"],
        src,
        src_mask=mask,
        src_key_padding_mask=src_key_padding_mask,
        is_causal=is_causal or False,
    )


def _decoder(
    vm: Tracer, attrs: Keywords, tgt: Value, memory: Value, *more: Value, **keywords: Value
) -> Value:
    return _stack(vm, attrs, attrs["decoder_layer"], tgt, memory, *more, **keywords)


def _transformer_built(vm: Tracer, module: Instance) -> None:
    attrs = module.attrs
    for part in ("encoder", "decoder"):
        stack = attrs[f"custom_{part}"]
        if stack is None:
            name, sizes = f"Transformer{part.title()}", (attrs["d_model"], attrs["nhead"])
            layer = call(vm, CLASSES[f"{name}Layer"], sizes, {"batch_first": attrs["batch_first"]})
            stack = call(vm, CLASSES[name], (layer, attrs[f"num_{part}_layers"]))
        add_module(vm, module, part, stack)


def _transformer(
    vm: Tracer,
    attrs: Keywords,
    src: Value,
    tgt: Value,
    src_mask: Value = None,
    tgt_mask: Value = None,
    memory_mask: Value = None,
    src_key_padding_mask: Value = None,
    tgt_key_padding_mask: Value = None,
    memory_key_padding_mask: Value = None,
    src_is_causal: Value = None,
    tgt_is_causal: Value = None,
    memory_is_causal: Value = False,
) -> Value:
    parts = attrs[CHILDREN]
    hints = {"is_causal": src_is_causal} if src_is_causal else {}
    memory = call(
        vm,
        parts["encoder"],
        (src,),
        {"mask": src_mask, "src_key_padding_mask": src_key_padding_mask, **hints},
    )
    given = {
        "tgt_mask": tgt_mask,
        "memory_mask": memory_mask,
        "tgt_key_padding_mask": tgt_key_padding_mask,
        "memory_key_padding_mask": memory_key_padding_mask,
    }
    hints = {"tgt_is_causal": tgt_is_causal, "memory_is_causal": memory_is_causal}
    return call(
        vm, parts["decoder"], (tgt, memory), given | {key: hint for key, hint in hints.items() if hint}
    )


def _subsequent_mask(vm: Tracer, sz: Value, device: Value = None, dtype: Value = None) -> Value:
    return masks.upper(vm, filled(vm, TENSOR, (as_dim(sz),) * 2, -math.inf), 1)


_PROJECTIONS = properties(
    {"in_proj_weight in_proj_bias": lambda vm, module: constant(vm, TENSOR, (None, None))}
)
_CLASSES = [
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
    layer_class(
        "TransformerEncoderLayer",
        f"d_model nhead {_LAYER.format('')}",
        _encoder_layer,
        _layer_built,
        sizes=("d_model",),
        extra=methods(
            {
                "_sa_block": _self_attention_block,
                "_ff_block": lambda vm, layer, x: _own_parts(vm, layer.attrs, x),
            }
        ),
        helpers=Helpers(("_sa_block", "_ff_block"), _through_blocks),
    ),
    layer_class(
        "TransformerDecoderLayer",
        f"d_model nhead {_LAYER.format('')}",
        _decoder_layer,
        _layer_built,
        sizes=("d_model",),
        helpers=Helpers(("_sa_block", "_mha_block", "_ff_block"), _overridden),
    ),
    layer_class(
        "TransformerEncoder",
        "encoder_layer num_layers norm=None enable_nested_tensor=True mask_check=True",
        _encoder,
    ),
    layer_class("TransformerDecoder", "decoder_layer num_layers norm=None", _decoder),
    layer_class(
        "Transformer",
        "d_model=512 nhead=8 num_encoder_layers=6 num_decoder_layers=6 "
        + _LAYER.format("custom_encoder=None custom_decoder=None "),
        _transformer,
        _transformer_built,
        extra=functions({"generate_square_subsequent_mask": _subsequent_mask}),
    ),
]
for _cls in _CLASSES:
    _cls.open = unmodelled(f"the inside of {_cls.name}").derived()
CLASSES: Keywords = {cls.name: cls for cls in _CLASSES}
FUNCTIONS = functions({"scaled_dot_product_attention": _scaled_dot_product}) | {
    "multi_head_attention_forward": declared(
        "multi_head_attention_forward",
        "query key value embed_dim_to_check num_heads in_proj_weight in_proj_bias bias_k bias_v "
        "add_zero_attn dropout_p out_proj_weight out_proj_bias training=True key_padding_mask=None "
        "need_weights=True attn_mask=None use_separate_proj_weight=False q_proj_weight=None "
        "k_proj_weight=None v_proj_weight=None static_k=None static_v=None average_attn_weights=True "
        "is_causal=False",
        _multi_head_function,
    )
}
