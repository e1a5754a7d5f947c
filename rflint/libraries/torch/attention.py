"""Attention, as a layer and as functions."""

from __future__ import annotations

from rflint.graph import operations as ops
from rflint.interpreter.classes import functions, properties
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.objects import call, unmodelled
from rflint.interpreter.values import Instance, Keywords, Value
from rflint.libraries.binding import declared
from rflint.libraries.channels import with_channels
from rflint.libraries.layers import count
from rflint.libraries.tensors import arithmetic, contractions, layout
from rflint.libraries.tensors.attention import attend, attention_weights
from rflint.libraries.tensors.kernels import kept_in_pass
from rflint.libraries.tensors.values import (
    also_reading,
    as_axis,
    constant,
    differ,
    known,
    ranked,
    refuse_if,
)
from rflint.libraries.torch import layers
from rflint.libraries.torch.layer_classes import layer_class
from rflint.libraries.torch.modules import add_module
from rflint.libraries.torch.recurrent import time_axis
from rflint.libraries.torch.tensor import TENSOR
from rflint.tracing.adapter import LAYER
from rflint.tracing.tensors import Tensor
from rflint.tracing.tracer import Tracer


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
    _check_mask(vm, attn_mask, query.shape[axis], key, -2)
    query, key = _scored(vm, axis, query, key, value)
    x = attend(vm, axis, query, (key, value), attn_mask, "allows", is_causal)
    x = also_reading(vm, x, scale)
    width = known(value).shape[-1]
    return x if width == x.shape[-1] else vm.apply(ops.Mix("transform", len(x.shape) - 1, width), x)


def _scored(vm: Tracer, axis: int, query: Value, key: Value, value: Value) -> list[Value]:
    """The query and the key. A lone key gets all the weight, so then neither changes the result."""
    if type(key) is not Tensor or key.shape[axis : axis + 1] != (1,):
        return [query, key]
    is_value = [type(value) is Tensor and each.node is value.node for each in (query, key)]
    return [
        each if is_read else arithmetic.combine(vm, (each, 0), name="*")
        for each, is_read in zip((query, key), is_value, strict=True)
    ]


def _attended(
    vm: Tracer, attrs: Keywords, query: Value, key: Value, value: Value, mask: Value, hint: Value
) -> Value:
    """In a layer, `is_causal` only says what the mask is. Some paths then put a triangle in its place.

    Without a mask, the fused path ignores the hint, and any other raises.
    """
    query = ranked(vm, TENSOR, query, 3)
    axis = time_axis(vm, attrs, query)
    if hint in (False, None):  # otherwise the mask may go unread
        _check_mask(vm, mask, query.shape[axis], key, axis)
    query = with_channels(vm, query, -1, attrs["embed_dim"])
    if attrs["add_bias_kv"] is attrs["add_zero_attn"] is False:
        query, key = _scored(vm, axis, query, key, value)
    return attend(vm, axis, query, (key, value), mask, "hinted" if hint is True else "hides", False)


def _check_mask(vm: Tracer, mask: Value, queries: Value, key: Value, axis: int) -> None:
    if type(mask) is not Tensor or len(mask.shape) < 2:
        return
    keys = key.shape[axis] if type(key) is Tensor and len(key.shape) > 1 else None
    sides = zip(mask.shape[-2:], ("rows", "columns"), (queries, keys), ("queries", "keys"), strict=True)
    for size, side, needed, what in sides:
        reason = f"a mask with {size} {side} is given for {needed} {what}"
        refuse_if(vm, size != 1 and differ(size, needed), reason, "cut the mask to the sequence's length")


def check_heads(vm: Tracer, module: Instance, width: str, heads: str) -> None:
    sizes = [count(module.attrs[name]) for name in (width, heads)]
    if sizes[0] and sizes[1] and sizes[0] % sizes[1]:
        if vm.execution.catchers:  # the program may go on to another count
            raise vm.error("AssertionError", "embed_dim must be divisible by num_heads")
        layer = module.attrs[LAYER]
        layer.refusal = f"`{heads}` ({sizes[1]}) must divide `{width}` ({sizes[0]})"
        layer.advice = "use a number of heads that divides the width"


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
    takes_hint = need_weights is not True and key_padding_mask is None
    x = _attended(vm, attrs, query, keys, values, attn_mask, takes_hint and is_causal)
    x = also_reading(vm, x, attrs.get("in_proj_weight"), attrs.get("in_proj_bias"))
    if need_weights is False:
        return x, None
    with vm.graph.unrecorded():
        pair = [ranked(vm, TENSOR, each, 3) for each in (query, key)]
        query, key = (layout.move_axes(vm, each, time_axis(vm, attrs, each), -2) for each in pair)
        weights = attention_weights(vm, query, key, attn_mask, "hides", False)
        if average_attn_weights is not True:
            heads = (*[-1] * (len(query.shape) - 2), attrs["num_heads"], -1, -1)
            weights = layout.expand(vm, layout.unsqueeze(vm, weights, -3), heads)
    return x, weights


def _multi_head_function(vm: Tracer, given: Keywords) -> Value:
    if any(given[name] is not None for name in ("static_k", "static_v")):
        raise NotUnderstoodError("with static keys")
    attrs = {"embed_dim": given["embed_dim_to_check"], "num_heads": given["num_heads"], "batch_first": False}
    attrs |= {"add_bias_kv": given["bias_k"] is not None, "add_zero_attn": given["add_zero_attn"]}
    names = "query key value key_padding_mask need_weights attn_mask average_attn_weights is_causal"
    x, weights = _multi_head(vm, attrs, *map(given.get, names.split()))
    x = also_reading(vm, x, [value for name, value in given.items() if "_proj_" in name or "bias" in name])
    return contractions.dense(vm, x, known(given["out_proj_weight"]).shape[0]), weights


def _multi_head_built(vm: Tracer, module: Instance) -> None:
    check_heads(vm, module, "embed_dim", "num_heads")
    width = module.attrs["embed_dim"]
    add_module(vm, module, "out_proj", call(vm, layers.CLASSES["Linear"], (width, width)))


def _projection(name: str, rank: int) -> Keywords:
    return properties(
        {name: lambda vm, module: kept_in_pass(vm, module, name, constant(vm, TENSOR, (None,) * rank))}
    )


MULTI_HEAD = layer_class(
    "MultiheadAttention",
    "embed_dim num_heads dropout=0.0 bias=True add_bias_kv=False add_zero_attn=False kdim=None vdim=None "
    "batch_first=False",
    _multi_head,
    _multi_head_built,
    extra=_projection("in_proj_weight", 2) | _projection("in_proj_bias", 1),
)
MULTI_HEAD.open = unmodelled("the inside of MultiheadAttention").derived()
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
