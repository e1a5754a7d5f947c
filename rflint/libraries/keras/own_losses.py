"""A loss of the program's own, as a compiled model calls it."""

from __future__ import annotations

from contextlib import suppress

from rflint.graph import operations as ops
from rflint.graph.constraints import Mismatch
from rflint.graph.dataflow import upstream
from rflint.graph.nodes import Layer, Node
from rflint.interpreter.classes import is_a
from rflint.interpreter.errors import RaisedError
from rflint.interpreter.frames import Function
from rflint.interpreter.objects import call
from rflint.interpreter.values import Instance, Value
from rflint.libraries.keras.losses import LOSS
from rflint.libraries.keras.tensor import TENSOR
from rflint.libraries.tensors import layout
from rflint.libraries.tensors.losses import exact
from rflint.tracing.tensors import Tensor
from rflint.tracing.tracer import Tracer


def apply_own_loss(vm: Tracer, loss: Value, output: Tensor, target: Tensor) -> None:
    """Where its arithmetic can't pair the two, the loss as a whole refuses them, as Keras's own do."""
    if target.node.is_constant:  # arithmetic on constants leaves no node that could fail
        target = vm.tensor(TENSOR, vm.add(ops.Opaque(target.shape)))
    if not (pair := _evened(vm, output, target, squeezes=not is_a(loss, LOSS))):
        return
    mark = vm.graph.mark()
    with suppress(RaisedError):
        call(vm, loss, (pair[1], pair[0]))
    failed = next(filter(_clashes, vm.graph.nodes[mark:]), None)
    if failed and not ops.loss_of(failed.operation) and _differ(*pair):
        ends = {output.node, target.node}
        if ends <= {source for node in upstream([failed], ends) for source in node.inputs}:
            vm.graph.discard(mark)
            exact(vm, Layer(_name_of(loss), vm.site), *pair)


def _evened(vm: Tracer, output: Tensor, target: Tensor, squeezes: bool) -> tuple[Tensor, Tensor] | None:
    """The two without a last axis of size 1 that only one has, if that is known. A row gains one instead."""
    shorter, longer = sorted((output, target), key=lambda x: len(x.shape))
    if len(longer.shape) != len(shorter.shape) + 1 or longer.shape[-1] not in (1, None):
        return output, target
    if longer.shape[-1] is None:
        return None
    if len(shorter.shape) == 1:
        grown = layout.unsqueeze(vm, shorter, -1)
        return (grown, target) if shorter is output else (output, grown)
    cut = layout.squeeze(vm, longer, -1) if squeezes else longer
    return (cut, target) if longer is output else (output, cut)


def _clashes(node: Node) -> bool:
    return node.certain and any(
        type(unmet) is Mismatch and unmet.agree is False for unmet in node.constraints
    )


def _differ(output: Tensor, target: Tensor) -> bool:
    sizes = zip(output.shape, target.shape, strict=False)
    return len(output.shape) != len(target.shape) or any(
        type(a) is type(b) is int and a != b for a, b in sizes
    )


def _name_of(loss: Value) -> str:
    if type(loss) is Function and loss.code.name.isidentifier():
        return loss.code.name
    return loss.cls.name if type(loss) is Instance and loss.cls.definition else "the loss"
