"""Kernels whose size does not say what they read: masked, extended by zeros, or made from the input."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec import structs

from rflint.graph import operations as ops
from rflint.graph.dataflow import upstream
from rflint.graph.elements import cells, tables
from rflint.graph.elements.evaluation import value_of
from rflint.graph.nodes import Node, folded
from rflint.interpreter.objects import store_attribute
from rflint.interpreter.structures import leaves
from rflint.interpreter.values import Instance, Value
from rflint.libraries.tensors.values import UNKNOWN_VALUE
from rflint.results.places import BlindSpot
from rflint.tracing.adapter import adapter_of
from rflint.tracing.tensors import DATA, FROZEN, IMPLICIT, LEARNED, NODE, Tensor
from rflint.tracing.tracer import Tracer

_LOST = BlindSpot("unknown-mask", "which zeros this weight has kept is not followed")


def own_weight(vm: Tracer, layer: Instance, name: str, weight: Tensor) -> Tensor:
    """The weight, kept on its layer so that the layer sees what is done to it in place."""
    weight.attrs |= {LEARNED: weight.node, IMPLICIT: weight.node}
    store_attribute(vm, layer, name, weight)
    return weight


def kept_in_pass(vm: Tracer, layer: Instance, name: str, vector: Tensor) -> Tensor:
    """A bias or a statistic. A pass keeps it on its layer, as it may write the input's values there."""
    if not vm.in_script:
        store_attribute(vm, layer, name, vector)
    return vector


def write(vm: Tracer, x: Tensor, node: Node) -> None:
    """Gives a tensor new values. Those that a weight gets before any call last only until it is trained."""
    vm.touch(x.attrs)
    if LEARNED in x.attrs and node.is_constant and vm.in_script and not vm.graph.applying:
        x.attrs[LEARNED] = _on_start(x, node)
        formula = node.recipe and getattr(node.recipe.operation, "formula", None)
        is_masked = formula and formula.name in ("*", "where", "keep") and _is_learned(node)
        node = Node(ops.Constant(node.shape, UNKNOWN_VALUE if is_masked else None))
    x.attrs[NODE] = node


def _on_start(x: Tensor, node: Node) -> Node:
    """New values of a weight, as they follow from those that it starts from and not from its stand-in."""
    start, recipe = x.attrs[LEARNED], node.recipe
    if recipe is None or not isinstance(start, Node) or not start.has_values:
        return node
    if x.node in recipe.inputs:
        inputs = tuple(start if each is x.node else each for each in recipe.inputs)
        return folded(Node(recipe.operation, inputs))
    return Node(ops.Constant(x.shape, _LOST)) if x.node in upstream([node], through_recipes=True) else node


def freeze(vm: Tracer, x: Tensor) -> None:
    if isinstance(start := x.attrs.get(LEARNED), Node):
        vm.touch(x.attrs)
        del x.attrs[LEARNED]
        x.attrs |= {NODE: start, FROZEN: True}


def thaw(vm: Tracer, x: Tensor) -> None:
    if FROZEN in x.attrs and x.node.is_constant:
        vm.touch(x.attrs)
        del x.attrs[FROZEN]
        x.attrs.pop(DATA, None)
        x.attrs |= {LEARNED: x.node, NODE: Node(ops.Constant(x.shape))}


def has_pattern(x: Tensor) -> bool:
    """Whether it is a weight that has, or starts from, values which may single out some taps."""
    node = x.node if FROZEN in x.attrs else x.attrs.get(LEARNED)
    if type(node) is not Node or not node.has_values or not isinstance(node.operation, ops.Constant):
        return False
    is_uniform = node.recipe is None and type(node.operation.values) in (bool, int, float, str)
    return not is_uniform and (FROZEN in x.attrs or len(x.shape) > 1)


def reinitialise(vm: Tracer, x: Tensor, start: Node | None = None) -> None:
    """Replaces all the values of a constant, by ordinary ones unless `start` has others."""
    plain = Node(ops.Constant(x.shape))
    vm.touch(x.attrs)
    x.attrs.pop(DATA, None)
    x.attrs |= {LEARNED: start or plain, NODE: plain} if LEARNED in x.attrs else {NODE: start or plain}


def lose_pattern(vm: Tracer, x: Tensor) -> None:
    reinitialise(vm, x, Node(ops.Constant(x.shape, _LOST)))


def _is_learned(kernel: Node) -> bool:
    """Whether a weight of the kernel's rank went into it."""
    parts = upstream([kernel], through_recipes=True)
    rank = len(kernel.shape or ())
    return any(part.is_constant and not part.has_values and len(part.shape or ()) == rank for part in parts)


def _is_fixed_filter(vm: Tracer) -> bool:
    """Whether the running module holds tensors but no weight, as one with a tapered Fourier basis does."""
    layer = vm.graph.applying[-1] if vm.graph.applying else None
    adapter = adapter_of(layer)
    if layer is None or adapter is None or adapter.name != "torch" or len(list(adapter.parts(layer))) > 1:
        return False
    held = [each for each in leaves(list(layer.attrs.values())) if type(each) is Tensor]
    return bool(held) and not any(LEARNED in each.attrs for each in held)


def with_kernel(
    vm: Tracer, layer: ops.Operation, x: Tensor, kernel: Value, axes: Sequence[int]
) -> tuple[ops.Operation, Tensor, list[Tensor]]:
    """The layer without the zeros at its kernel's ends, its input, and the kernel if that has more zeros.

    `axes` are those of the kernel that hold the output channels, the input channels and then the taps.
    """
    if type(kernel) is not Tensor or not kernel.node.has_values or len(kernel.shape) != len(axes):
        return layer, x, []
    if not kernel.node.is_constant or not isinstance(layer, ops.Window | ops.Transposed):
        return layer, x, []
    if kernel.node.operation == ops.Constant(kernel.shape, _LOST):
        return layer, _behind_unknown_mask(vm, x), []
    is_learned = _is_learned(kernel.node) or (kernel.node.recipe is None and LEARNED in kernel.attrs)
    is_learned = is_learned and not _is_fixed_filter(vm)
    kernel = vm.apply(ops.Permute(tuple(axes)), kernel)
    table = value_of(kernel.node)
    if isinstance(layer, ops.Window) and not is_learned and kernel.shape[1] == 1:
        values = table.cells if table else ()
        layer = structs.replace(layer, smooths=not any(isinstance(v, int | float) and v < 0 for v in values))
    if table is None or cells.UNKNOWN in table.cells:
        return layer, _behind_unknown_mask(vm, x) if is_learned else x, []
    if 0 not in table.cells or not any(table.cells):
        return layer, x, []
    if isinstance(layer, ops.Window):
        layer, x, kernel = _trimmed(vm, layer, x, kernel, table)
        table = value_of(kernel.node) or table
    if 0 not in table.cells:
        return layer, x, []
    is_plain = layer.groups == 1 or list(axes) == sorted(axes) or tables.compacted(table).counts[:2] == (1, 1)
    return (layer, x, [kernel]) if is_plain else (layer, _behind_unknown_mask(vm, x), [])


def _behind_unknown_mask(vm: Tracer, x: Tensor) -> Tensor:
    spot = BlindSpot("unknown-mask", "which taps the mask of this kernel leaves is not followed", vm.site)
    hidden: Tensor = vm.apply(ops.Opaque(x.shape), x, blind_spot=spot)
    return hidden


def _trimmed(
    vm: Tracer, window: ops.Window, x: Tensor, kernel: Tensor, table: tables.Table
) -> tuple[ops.Window, Tensor, Tensor]:
    parts = []
    for own_axis, part in enumerate(window.axes, 2):
        size, dilation = table.shape[own_axis], part.dilation or 0
        is_used = list(map(any, tables.slices(table, own_axis)))
        used = [tap for tap, each in enumerate(table.classes[own_axis]) if is_used[each]]
        zeros, reach = (used[0], size - 1 - used[-1]), (size - 1) * dilation
        sides: Value = part.padding
        if sides == "same":
            sides = (reach // 2, reach - reach // 2) if part.stride == 1 else None
        is_known = dilation and sides and all(type(side) is int for side in sides) and part.kernel == size
        if not any(zeros) or not is_known or window.pad_mode != "constant":
            parts.append(part)
            continue
        left, right = (side - count * dilation for side, count in zip(sides, zeros, strict=True))
        parts.append(structs.replace(part, kernel=size - sum(zeros), padding=(max(left, 0), max(right, 0))))
        kernel = vm.apply(ops.Slice(own_axis, used[0], used[-1] + 1), kernel)
        if min(left, right) < 0:  # only the zeros would read these positions
            x = vm.apply(ops.Pad(((part.axis, min(left, 0), min(right, 0)),)), x)
    return structs.replace(window, axes=tuple(parts)), x, kernel
