"""Recurrent layers and cells, and packed sequences."""

from __future__ import annotations

from rflint.graph import operations as ops
from rflint.interpreter.classes import functions, is_a, methods, native_class
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.iteration import as_list
from rflint.interpreter.objects import unmodelled
from rflint.interpreter.operators import binary
from rflint.interpreter.structures import leaves
from rflint.interpreter.values import Instance, Keywords, Unknown, Value
from rflint.libraries.layers import count
from rflint.libraries.tensors import arithmetic, contractions, layout, pads, pieces, reductions
from rflint.libraries.tensors.attention import recur
from rflint.libraries.tensors.indexing import cut
from rflint.libraries.tensors.kernels import kept_in_pass
from rflint.libraries.tensors.values import (
    UNKNOWN_SIZE,
    also_reading,
    as_dim,
    as_int,
    constant,
    differ,
    known,
    ranked,
    refuse_if,
    sizes_of,
    stacked_data,
)
from rflint.libraries.torch.layer_classes import layer_class
from rflint.libraries.torch.modules import MODULE
from rflint.libraries.torch.tensor import TENSOR
from rflint.tracing.tensors import Tensor, nodes_in
from rflint.tracing.tracer import Tracer

_RECURRENT = (
    "input_size hidden_size num_layers=1 {}bias=True batch_first=False dropout=0.0 bidirectional=False "
    "proj_size=0"
)
_PACKED = native_class("PackedSequence")
_PACKED.open = unmodelled("the inside of a packed sequence").derived()
_WEIGHTS = ("weight_ih", "weight_hh", "weight_hr", "bias_ih", "bias_hh")  # how their names start
_STEPS = "<steps>"  # on a packed sequence: the padded one, time first


def time_axis(vm: Tracer, attrs: Keywords, x: Value) -> int:
    if isinstance(attrs["batch_first"], Unknown):
        raise NotUnderstoodError(attrs["batch_first"])
    if len(x.shape) != 3 and (len(x.shape) != 2 or vm.guessing):
        raise vm.refusal("RuntimeError", f"a sequence layer takes 3 axes, and is given {len(x.shape)}")
    return int(bool(attrs["batch_first"]) and len(x.shape) == 3)


def _starts(vm: Tracer, hx: Value, x: Tensor, axis: int) -> list[Value]:
    """The initial states that come from the input, each as one step of `x`."""
    states = [state for state in leaves(hx) if not all(node.is_constant for node in nodes_in([state]))]
    merged = (reductions.reduction()(vm, ranked(vm, TENSOR, state, len(x.shape)), 0) for state in states)
    return [layout.unsqueeze(vm, contractions.dense(vm, state, x.shape[-1]), axis) for state in merged]


def _attribute(vm: Tracer, layer: Instance, name: str) -> Value:
    """A pass keeps the weights that it reads, as it may write the input's values there."""
    if vm.in_script or not name.startswith(_WEIGHTS):
        return MODULE.attrs["__getattr__"].run(vm, layer, name)
    return kept_in_pass(vm, layer, name, constant(vm, TENSOR, (None,) * (1 + name.startswith("weight"))))


def _projected(vm: Tracer, attrs: Keywords, x: Tensor, width: Value) -> Value:
    x = contractions.dense(vm, x, width, attrs["input_size"])
    if Tensor not in map(type, attrs.values()):
        return x
    return also_reading(vm, x, *(value for name, value in attrs.items() if name.startswith(_WEIGHTS)))


def _check_state(vm: Tracer, state: Value, width: int | None, layers: int | None = None) -> None:
    if type(state) is Tensor and state.shape:
        rows, given = state.shape[0], state.shape[-1]
        refuse_if(vm, differ(given, width), f"a state of width {given} is given to a layer of width {width}")
        reason = f"a state for {rows} layers and directions is given to {layers}"
        refuse_if(
            vm, differ(rows, layers), reason, "its first axis is `num_layers`, doubled if `bidirectional`"
        )


def _run(vm: Tracer, attrs: Keywords, x: Tensor, axis: int, hx: Value) -> tuple[Value, Value]:
    """The sequence and the final state."""
    both, depth = attrs["bidirectional"], count(attrs["num_layers"])
    hidden = count(attrs["proj_size"] or attrs["hidden_size"])
    layers = depth * (1 + both) if depth and type(both) is bool else None
    for state, width in zip(leaves(hx), (hidden, count(attrs["hidden_size"])), strict=False):
        _check_state(vm, state, width, layers)
    x = _projected(vm, attrs, x, hidden)
    starts = _starts(vm, hx, x, axis)
    if isinstance(both, Unknown):
        x = contractions.dense(vm, recur(vm, x, axis, None, starts), None)
        last = layout.unsqueeze(vm, contractions.dense(vm, cut(vm, x, axis, -1), hidden), 0)
        return x, vm.apply(ops.Expand((None, *last.shape[1:])), last)
    # Above the first layer, each direction reads the other.
    directions = ("past",) if not both else ("past", "future") if depth == 1 else ("both", "both")
    ways = [recur(vm, x, axis, direction, starts) for direction in directions]
    with vm.graph.unrecorded():
        last = pieces.stack(vm, [cut(vm, way, axis, end) for way, end in zip(ways, (-1, 0), strict=False)])
        state = layout.tile(vm, last, depth or Unknown(UNKNOWN_SIZE), *[1] * (len(last.shape) - 1))
    return pieces.concat(vm, ways, -1), state


def _recurrent(states: int) -> Value:
    def forward(vm: Tracer, attrs: Keywords, x: Value, hx: Value = None) -> Value:
        if is_a(x, _PACKED):
            steps, state = _run(vm, attrs, x.attrs[_STEPS], 0, hx)
            x = vm.new(_PACKED, {_STEPS: steps})
        else:
            x = ranked(vm, TENSOR, x, 3)
            x, state = _run(vm, attrs, x, time_axis(vm, attrs, x), hx)
        if states == 1:
            return x, state
        # A projection narrows the hidden state alone.
        return x, (
            state,
            contractions.dense(vm, state, attrs["hidden_size"]) if attrs["proj_size"] else state,
        )

    return forward


def _cell(states: int) -> Value:
    def forward(vm: Tracer, attrs: Keywords, x: Value, hx: Value = None) -> Value:
        x = ranked(vm, TENSOR, x, 2)
        refuse_if(vm, len(x.shape) > 2, f"a recurrent cell takes 2 axes, and is given {len(x.shape)}")
        x = _projected(vm, attrs, x, attrs["hidden_size"])
        for state in leaves(hx):
            _check_state(vm, state, count(attrs["hidden_size"]))
            if not all(node.is_constant for node in nodes_in([state])):
                x = arithmetic.combine(
                    vm, (x, contractions.dense(vm, ranked(vm, TENSOR, state, 2), x.shape[-1]))
                )
        return (x,) * states if states > 1 else x

    return forward


def _pack(
    vm: Tracer, input: Value, lengths: Value, batch_first: Value = False, enforce_sorted: Value = True
) -> Value:
    """The longest sequence is taken to fill the padded length."""
    x = ranked(vm, TENSOR, input, 3)
    return vm.new(_PACKED, {_STEPS: layout.swap_axes(vm, x, 0, 1) if as_int(batch_first) else x})


def _unpack(
    vm: Tracer,
    sequence: Value,
    batch_first: Value = False,
    padding_value: Value = 0,
    total_length: Value = None,
) -> Value:
    if not is_a(sequence, _PACKED):
        raise NotUnderstoodError(sequence if isinstance(sequence, Unknown) else "on what is not packed")
    x = known(sequence.attrs[_STEPS])
    if total_length is not None and as_dim(total_length) is not None:
        x = pads.padded(vm, x, {0: (0, binary(vm, "-", total_length, sizes_of(x)[0]))})
    return layout.swap_axes(vm, x, 0, 1) if as_int(batch_first) else x, constant(vm, TENSOR, x.shape[1:2])


_CLASSES = [
    layer_class("LSTM", _RECURRENT.format(""), _recurrent(2)),
    layer_class("LSTMCell", "input_size hidden_size bias=True", _cell(2)),
    layer_class("GRUCell", "input_size hidden_size bias=True", _cell(1)),
    layer_class("RNNCell", "input_size hidden_size bias=True nonlinearity=tanh", _cell(1)),
    layer_class("GRU", _RECURRENT.format(""), _recurrent(1)),
    layer_class("RNN", _RECURRENT.format("nonlinearity=tanh "), _recurrent(1)),
]
for _cls in _CLASSES:
    _cls.open = unmodelled(f"the inside of {_cls.name}").derived()
    _cls.attrs |= methods({"__getattr__": _attribute})
CLASSES: Keywords = {cls.name: cls for cls in _CLASSES}


def _pad_sequence(
    vm: Tracer,
    sequences: Value,
    batch_first: Value = False,
    padding_value: Value = 0,
    padding_side: Value = "right",
) -> Value:
    if not vm.is_outside_models():
        raise NotUnderstoodError("inside a model")
    return stacked_data(vm, TENSOR, as_list(vm, sequences), 0 if as_int(batch_first) else 1)


PACKING = functions(
    {"pad_sequence": _pad_sequence, "pack_padded_sequence": _pack, "pad_packed_sequence": _unpack}
) | {"PackedSequence": _PACKED}
