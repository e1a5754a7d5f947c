"""What a trial edit does to a model that worked: to its outputs' sizes, and to its weights' shapes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from rflint.geometry.valid_sizes import InputSizes, first_fault, succeeds
from rflint.graph import operations as ops
from rflint.graph.constraints import WrongChannels
from rflint.graph.dataflow import Graph
from rflint.graph.model import Model
from rflint.graph.nodes import Layer, Node
from rflint.sizes import Condition, Dim, Domain, NotPeriodicError, Shape, Size, Variable, compare


def keeps_sizes(before: Model, after: Model, *, at_other_inputs: bool, same_outputs: bool) -> bool:
    """Whether the edited model runs wherever the original did, and perhaps with outputs of the same size.

    `at_other_inputs` frees the spatial axes that the declared input fixes.
    """
    if not _is_edited(before, after) or any(layer.refusal for layer in before.layers):
        return True
    if len(passes(before)) != len(passes(after)) or not _idle_layers_keep_sizes(before, after):
        return False
    pairs = list(zip(passes(before), passes(after), strict=True))
    if (
        at_other_inputs
        and (free := InputSizes(before, before.graph).with_free_axes().graph) is not before.graph
    ):
        pairs.append((free, after.trace_at([node.shape or () for node in free.inputs])))
    return all(
        _still_works(InputSizes(before, old), InputSizes(after, new), same_outputs) for old, new in pairs
    )


def changes_weights(before: Model, after: Model) -> bool:
    """Whether a kernel or a dense layer has another shape, so that saved weights no longer fit."""
    kernels = ([_kernel(layer.operation) for layer in model.layers] for model in (before, after))
    dense = zip(_dense_sizes(before.graph), _dense_sizes(after.graph), strict=False)
    return next(kernels) != next(kernels) or any(old != new and old and new for old, new in dense)


def resized_layers(before: Model, after: Model) -> Iterator[Layer]:
    """The windows that map some size to another than they did."""
    for old, new in zip(before.layers, after.layers, strict=False):
        if not old.refusal and old.operation != new.operation and _size_map(old) != _size_map(new):
            yield old


def _kernel(operation: ops.Operation | None) -> list[Dim | None]:
    if isinstance(operation, ops.Window | ops.Transposed) and operation.kind in ("conv", "conv_transpose"):
        return [part.kernel for part in operation.axes]
    return []


def _dense_sizes(graph: Graph) -> Iterator[Dim | None]:
    for node in graph.nodes:
        if ops.is_dense(operation := node.operation):
            shape = node.inputs[0].shape
            yield operation.expects or (shape[operation.axis] if shape else None)


def passes(model: Model) -> list[Graph]:
    """The passes at the declared input, at examples, at a run's other inputs, and in training mode."""
    return [graph for each in (model, *model.variants) for graph in (each.graph, *each.examples)]


def _is_edited(before: Model, after: Model) -> bool:
    def operations(model: Model) -> list[ops.Operation | None]:
        applied = (node.operation for graph in passes(model) for node in graph.nodes)
        return [*(layer.operation for layer in model.layers), *applied]

    return operations(before) != operations(after)


def _runs(graph: Graph) -> bool:
    certain = (constraint for node in graph.nodes if node.certain for constraint in node.constraints)
    return succeeds(graph) and not any(isinstance(constraint, WrongChannels) for constraint in certain)


def _still_works(old: InputSizes, new: InputSizes, same_outputs: bool) -> bool:
    if not _runs(old.graph) or old.valid.is_empty:
        return True
    lost = ((old.valid[variable] & ~residues).mask for variable, residues in new.valid.limits)
    if not _runs(new.graph) or any(lost):
        return False
    if not same_outputs:
        return True
    shapes = _last_known_shapes(old.graph), _last_known_shapes(new.graph)
    return len(shapes[0]) == len(shapes[1]) and all(
        _same_shape(a, b, old.valid) for a, b in zip(*shapes, strict=True)
    )


def _last_known_shapes(graph: Graph) -> list[Shape | None]:
    """The shapes of the outputs, and of what goes into code that is not understood or fixes a free size."""
    ends = [source for node in graph.nodes if _loses_size(node) for source in node.inputs]
    if graph.blind_spots or not graph.outputs:  # any result that no node reads may have gone there
        read = {source for node in graph.nodes for source in node.inputs}
        ends += [node for node in graph.nodes if node not in read]
    return [node.shape for node in (*ends, *graph.outputs.values())]


def _loses_size(node: Node) -> bool:
    operation = node.operation
    is_fixed = ops.is_dense(operation) and bool(operation.expects)
    return is_fixed or isinstance(operation, ops.Opaque) or node.shape is None or None in node.shape


def _same_shape(a: Shape | None, b: Shape | None, within: Domain) -> bool:
    if a is None or b is None or len(a) != len(b):
        return a == b
    return all(_same_size(old, new, within) for old, new in zip(a, b, strict=True))


def _same_size(a: Dim | None, b: Dim | None, within: Domain) -> bool:
    if a is None or b is None:
        return a == b
    try:
        verdict = compare("==", a, b)
    except NotPeriodicError:
        return False
    return (verdict.within(within) if isinstance(verdict, Condition) else verdict) is True


def _idle_layers_keep_sizes(before: Model, after: Model) -> bool:
    """Whether each edited window that got no input of a known size maps every size as it did."""
    if first_fault(before.graph):
        return True
    nodes = (node for graph in passes(before) if _runs(graph) for node in graph.nodes)
    sized = {node.layer for node in nodes if not _has_unknown_extent(node)}
    return sized.issuperset(resized_layers(before, after))


def _has_unknown_extent(node: Node) -> bool:
    shape = node.shape or ()
    return any(axis >= len(shape) or shape[axis] is None for axis in ops.spatial_axes(node.operation))


def _size_map(layer: Layer) -> Sequence[Dim | None]:
    """The sizes that a window gives for free sizes of its input."""
    if layer.operation is None or not (axes := ops.spatial_axes(layer.operation)):
        return ()
    shape = tuple(Size.of(Variable(0, axis)) if axis in axes else None for axis in range(max(axes) + 2))
    return Node(layer.operation, (Node(ops.Input(shape)),)).shape or ()
