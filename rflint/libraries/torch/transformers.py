"""The transformer's layers and stacks. They hold PyTorch's own parts, which programs change and replace."""

from __future__ import annotations

import math
from collections.abc import Callable

from rflint.interpreter.classes import functions, is_a, methods
from rflint.interpreter.comparisons import truth
from rflint.interpreter.containers import get_item
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.forks import fork
from rflint.interpreter.iteration import as_list
from rflint.interpreter.objects import call, call_method, get_attribute, unmodelled
from rflint.interpreter.stdlib.containers import deep_copy
from rflint.interpreter.values import Instance, Keywords, Unknown, Value, has_unknown_items
from rflint.libraries.channels import with_channels
from rflint.libraries.layers import count
from rflint.libraries.tensors import arithmetic, contractions, kinds, masks
from rflint.libraries.tensors.values import as_dim, filled, pointwise, ranked
from rflint.libraries.torch import containers, functional, layers
from rflint.libraries.torch.attention import MULTI_HEAD, check_heads
from rflint.libraries.torch.layer_classes import layer_class
from rflint.libraries.torch.modules import CHILDREN, add_module, is_module, named_modules
from rflint.libraries.torch.tensor import TENSOR
from rflint.tracing.adapter import LAYER
from rflint.tracing.tensors import Tensor
from rflint.tracing.tracer import Tracer

_LAYER = (
    "dim_feedforward=2048 dropout=0.1 activation=relu {}layer_norm_eps=0.00001 batch_first=False "
    "norm_first=False bias=True"
)
_SHARED = (
    "d_model nhead dim_feedforward dropout activation layer_norm_eps batch_first norm_first bias".split()
)
_TYPICAL = "<typical layer>"  # on a stack of unknown depth: what each of its layers is like
_MAX_DEPTH = 256

Block = Callable[[Value], Value]


def _layer_built(*attentions: str) -> Callable[[Tracer, Instance], None]:
    def built(vm: Tracer, layer: Instance) -> None:
        check_heads(vm, layer, "d_model", "nhead")
        attrs, first = dict(layer.attrs), len(vm.graph.layers)
        width, hidden, bias = attrs["d_model"], attrs["dim_feedforward"], attrs["bias"]

        def add(name: str, kind: str, *arguments: Value, **keywords: Value) -> None:
            add_module(vm, layer, name, call(vm, layers.CLASSES.get(kind, MULTI_HEAD), arguments, keywords))

        for name in attentions:
            add(
                name,
                "MultiheadAttention",
                width,
                attrs["nhead"],
                attrs["dropout"],
                bias,
                batch_first=attrs["batch_first"],
            )
        add("linear1", "Linear", width, hidden, bias)
        add("dropout", "Dropout", attrs["dropout"])
        add("linear2", "Linear", hidden, width, bias)
        for number in range(1, len(attentions) + 2):
            add(f"norm{number}", "LayerNorm", width, attrs["layer_norm_eps"], bias=bias)
            add(f"dropout{number}", "Dropout", attrs["dropout"])
        # The program wrote one call, so findings and suggestions are about that.
        del vm.graph.layers[first:]
        for _, part in named_modules(layer):
            if LAYER in part.attrs:
                part.attrs[LAYER] = attrs[LAYER]
        if is_module(activation := attrs["activation"]):
            add_module(vm, layer, "activation", activation)
        elif type(activation) is str:
            layer.attrs["activation"] = functional.FUNCTIONS["gelu" if activation == "gelu" else "relu"]

    return built


def _through(vm: Tracer, layer: Instance, x: Value, *names: str) -> Value:
    return vm.in_turn([get_attribute(vm, layer, name) for name in names], x)


def _attention_block(name: str, dropout: str) -> Callable[..., Value]:
    def run(
        vm: Tracer,
        layer: Instance,
        x: Value,
        mem: Value,
        attn_mask: Value,
        key_padding_mask: Value,
        is_causal: Value = False,
    ) -> Value:
        masked = {"attn_mask": attn_mask, "key_padding_mask": key_padding_mask, "is_causal": is_causal}
        pair = call_method(vm, layer, name, x, mem, mem, need_weights=False, **masked)
        return _through(vm, layer, get_item(vm, pair, 0), dropout)

    return run


def _blocks(last_dropout: str) -> Keywords:
    attend = _attention_block("self_attn", "dropout1")

    def feed_forward(vm: Tracer, layer: Instance, x: Value) -> Value:
        x = _through(vm, layer, x, "linear1")
        activation = get_attribute(vm, layer, "activation")
        # An unknown one is most likely the name of a pointwise function, but a target may not rest on that.
        is_name = str in map(type, getattr(activation, "options", ()))
        if not isinstance(activation, Unknown) or (vm.execution.evaluated and not is_name):
            x = call(vm, activation, (x,))
        return _through(vm, layer, x, "dropout", "linear2", last_dropout)

    return methods(
        {
            "_sa_block": lambda vm, layer, x, *more, **named: attend(vm, layer, x, x, *more, **named),
            "_ff_block": feed_forward,
        }
    )


def _fitted(vm: Tracer, layer: Instance, x: Tensor) -> Value:
    """The input at the layer's width, so that a wrong one is reported once and not by each part."""
    attention = get_attribute(vm, layer, "self_attn")
    width = attention.attrs.get("embed_dim") if is_a(attention, MULTI_HEAD) else None
    checked = with_channels(vm, x, -1, width)
    return x if checked is x else contractions.dense(vm, checked, width)


def _residuals(vm: Tracer, layer: Instance, x: Value, *blocks: Block) -> Value:
    """The blocks and then the dense one, each with its norm and its residual connection."""

    def dense(x: Value) -> Value:
        return call_method(vm, layer, "_ff_block", x)

    def run(x: Value, norm_first: bool) -> Value:
        for number, block in enumerate([*blocks, dense], 1):
            norm = f"norm{number}"
            x = arithmetic.combine(vm, (x, block(_through(vm, layer, x, norm) if norm_first else x)))
            x = x if norm_first else _through(vm, layer, x, norm)
        return x

    x, order = _fitted(vm, layer, ranked(vm, TENSOR, x, 3)), truth(vm, layer.attrs["norm_first"])
    if isinstance(order, Unknown) and not vm.execution.evaluated:  # only a target may hang on it
        order = False
    return fork(vm, order, lambda: run(x, True), lambda: run(x, False))


def _may_be_fused(vm: Tracer, layer: Instance) -> bool:
    """Whether, without gradients, one kernel takes the place of the layer's parts."""
    attention, activation = (get_attribute(vm, layer, name) for name in ("self_attn", "activation"))
    if not is_a(attention, MULTI_HEAD) or (count(attention.attrs.get("num_heads")) or 0) % 2:
        return False
    is_plain = any(
        activation is functional.FUNCTIONS[name.lower()] or is_a(activation, layers.CLASSES[name])
        for name in ("ReLU", "GELU")
    )
    return is_plain and all(attention.attrs.get(name) is not False for name in ("batch_first", "bias"))


def _encoder_layer(
    vm: Tracer,
    layer: Instance,
    src: Value,
    src_mask: Value = None,
    src_key_padding_mask: Value = None,
    is_causal: Value = False,
) -> Value:
    is_fused = bool(vm.execution.evaluated) and _may_be_fused(vm, layer)  # which only a target hangs on
    if is_fused and type(src_mask) is Tensor and src_mask.node.is_constant and not kinds.is_boolean(src_mask):
        src_mask = pointwise("fused")(vm, src_mask)

    def through(block: Value, *given: Value) -> Value:
        masked = src_mask, src_key_padding_mask
        return _residuals(
            vm, layer, src, lambda x: call(vm, block, (*given, x, *masked), {"is_causal": is_causal})
        )

    block, standard = get_attribute(vm, layer, "_sa_block"), _ENCODER_BLOCKS["_sa_block"]
    if not is_fused or getattr(block, "function", None) is standard:
        return through(block)
    doubt = vm.unknown("unmodelled", "without gradients, PyTorch may skip this layer's own `_sa_block`")
    return fork(vm, doubt, lambda: through(block), lambda: through(standard, layer))


def _decoder_layer(
    vm: Tracer,
    layer: Instance,
    tgt: Value,
    memory: Value,
    tgt_mask: Value = None,
    memory_mask: Value = None,
    tgt_key_padding_mask: Value = None,
    memory_key_padding_mask: Value = None,
    tgt_is_causal: Value = False,
    memory_is_causal: Value = False,
) -> Value:
    own = tgt_mask, tgt_key_padding_mask, tgt_is_causal
    across = memory, memory_mask, memory_key_padding_mask, memory_is_causal
    return _residuals(
        vm,
        layer,
        tgt,
        lambda x: call_method(vm, layer, "_sa_block", x, *own),
        lambda x: call_method(vm, layer, "_mha_block", x, *across),
    )


def _stack_built(argument: str) -> Callable[[Tracer, Instance], None]:
    def built(vm: Tracer, stack: Instance) -> None:
        layer, depth = stack.attrs[argument], count(stack.attrs["num_layers"])
        if depth is None or depth > _MAX_DEPTH:
            add_module(vm, stack, _TYPICAL, deep_copy(vm, layer))
        else:
            copies = vm.fresh([deep_copy(vm, layer) for _ in range(depth)])
            add_module(vm, stack, "layers", call(vm, containers.CLASSES["ModuleList"], (copies,)))
        if is_module(stack.attrs["norm"]):
            add_module(vm, stack, "norm", stack.attrs["norm"])

    return built


def _stack(vm: Tracer, stack: Instance, x: Value, *more: Value, **keywords: Value) -> Value:
    """The layers, then the norm. Without a mask, one layer reads as much as any number."""
    held = get_attribute(vm, stack, "layers")
    if isinstance(held, Unknown) and _TYPICAL in stack.attrs[CHILDREN]:
        masks_given = (*more[1:3], *(keywords.get(f"{name}_mask") for name in ("src", "tgt", "memory")))
        if any(mask is not None for mask in masks_given):
            raise NotUnderstoodError("with a mask and an unknown number of layers")
        held = [stack.attrs[CHILDREN][_TYPICAL]]
    if has_unknown_items(held := as_list(vm, held)):
        raise NotUnderstoodError(held[-1].derived())
    for layer in held:
        x = call(vm, layer, (x, *more), keywords)
    norm = get_attribute(vm, stack, "norm")
    return x if norm is None else call(vm, norm, (x,))


def _encoder(
    vm: Tracer,
    stack: Instance,
    src: Value,
    mask: Value = None,
    src_key_padding_mask: Value = None,
    is_causal: Value = None,
) -> Value:
    return _stack(
        vm, stack, src, src_mask=mask, src_key_padding_mask=src_key_padding_mask, is_causal=is_causal or False
    )


def _decoder(
    vm: Tracer, stack: Instance, tgt: Value, memory: Value, *more: Value, **keywords: Value
) -> Value:
    return _stack(vm, stack, tgt, memory, *more, **keywords)


def _transformer_built(vm: Tracer, module: Instance) -> None:
    attrs = module.attrs
    for part in ("encoder", "decoder"):
        stack = attrs[f"custom_{part}"]
        if stack is None:
            name = f"Transformer{part.title()}"
            layer = call(vm, CLASSES[f"{name}Layer"], [attrs[key] for key in _SHARED])
            norm = call(vm, layers.CLASSES["LayerNorm"], (attrs["d_model"],))
            stack = call(vm, CLASSES[name], (layer, attrs[f"num_{part}_layers"], norm))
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


_ENCODER_BLOCKS = _blocks("dropout2")
_CLASSES = [
    layer_class(
        "TransformerEncoderLayer",
        f"d_model nhead {_LAYER.format('')}",
        _encoder_layer,
        _layer_built("self_attn"),
        extra=_ENCODER_BLOCKS,
        takes_module=True,
    ),
    layer_class(
        "TransformerDecoderLayer",
        f"d_model nhead {_LAYER.format('')}",
        _decoder_layer,
        _layer_built("self_attn", "multihead_attn"),
        extra=_blocks("dropout3") | methods({"_mha_block": _attention_block("multihead_attn", "dropout2")}),
        takes_module=True,
    ),
    layer_class(
        "TransformerEncoder",
        "encoder_layer num_layers norm=None enable_nested_tensor=True mask_check=True",
        _encoder,
        _stack_built("encoder_layer"),
        takes_module=True,
    ),
    layer_class(
        "TransformerDecoder",
        "decoder_layer num_layers norm=None",
        _decoder,
        _stack_built("decoder_layer"),
        takes_module=True,
    ),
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
