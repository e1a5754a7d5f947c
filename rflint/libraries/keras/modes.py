"""Whether a Keras layer is called in training mode. In a pass, only the model's own code can say so."""

from __future__ import annotations

from rflint.graph import operations as ops
from rflint.graph.dataflow import upstream
from rflint.interpreter.objects import store_attribute
from rflint.interpreter.values import Instance, Value
from rflint.tracing.tensors import nodes_in
from rflint.tracing.tracer import Tracer

_TRAINING = "<training>"  # on a layer: the mode that the model's own code gave to the running call, or None


def note_mode(vm: Tracer, layer: Instance, training: Value, inputs: Value) -> None:
    """Keeps the `training` of a call, which holds for the layers that it calls in turn."""
    if _TRAINING in layer.attrs:
        store_attribute(vm, layer, _TRAINING, None)
    if _is_part_of_model(vm, inputs) if training is True else training is False and in_training(vm):
        store_attribute(vm, layer, _TRAINING, training)


def _is_part_of_model(vm: Tracer, inputs: Value) -> bool:
    """Whether the running call is made by a model or in wiring one, rather than by a training loop."""
    if not vm.in_script:
        return len(vm.graph.applying) > 1
    sources = upstream(nodes_in([inputs]))
    return not vm.is_data(inputs) and any(isinstance(node.operation, ops.Input) for node in sources)


def in_training(vm: Tracer) -> bool:
    """Whether the nearest running call that was given a mode has `training=True`."""
    for layer in reversed(vm.graph.applying):
        if type(mode := layer.attrs.get(_TRAINING)) is bool:
            return mode
    return False
