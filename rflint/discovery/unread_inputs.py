"""The inputs of a model that a run calls on several values, of which some come from what was not read."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import islice, product

from rflint.discovery.data_inputs import trace_on_data
from rflint.discovery.forward_pass import Traced, TraceTarget
from rflint.graph import operations as ops
from rflint.graph.constraints import Broadcast, Fixed, Guard, Mismatch
from rflint.graph.dataflow import Graph
from rflint.graph.nodes import Layer, Node
from rflint.interpreter.structures import leaves, map_leaves
from rflint.interpreter.symbols import is_number
from rflint.interpreter.values import OneOf, Unknown, UnknownItems, Value
from rflint.tracing.execution import ModelUse
from rflint.tracing.samples import options_of
from rflint.tracing.tensors import NODE, Tensor

_MOST_UNREAD = 6
_MOST_TRIALS = 6
_FOLLOW_FROM_INPUT = ("required-argument", "size")


def with_unread_inputs(
    traced: Traced, target: TraceTarget, call: ModelUse, layers: Sequence[Layer]
) -> Traced:
    """The pass in which those values are tensors of free sizes, if some ranks let it be traced fully."""
    given = leaves([call.arguments, call.keywords])
    unread = list(filter(_may_be_tensor, given))
    reasons = {each.spot.reason for each in unread}
    spots = traced.graph.blind_spots
    is_cause = spots and all(spot.reason in reasons or spot.kind in _FOLLOW_FROM_INPUT for spot in spots)
    axes = next((len(ops.spatial_axes(layer.operation)) for layer in layers if layer.operation), 0)
    if not is_cause or not axes or len(given) < 2 or not 0 < len(unread) <= _MOST_UNREAD:
        return traced
    # Another map is the likeliest; then a label or a time step, a vector, and a map without channels.
    ranks = dict.fromkeys((axes + 2, 1, 2, axes + 1))
    choices = [[axes + 2] if at == 0 and given[0] is each else ranks for at, each in enumerate(unread)]
    whole = []
    for chosen in islice(product(*choices), _MOST_TRIALS):
        trial = trace_on_data(target, _with_tensors(target, call, chosen))
        if _is_whole(trial.graph):
            whole.append(trial)
            if _widest_rank(trial) <= axes + 2:
                break
    return min(whole, key=_widest_rank, default=traced)


def _widest_rank(traced: Traced) -> int:
    """An input with too many axes often broadcasts without a fault, but makes tensors with more still."""
    return max(len(node.shape or ()) for node in traced.graph.nodes)


def _may_be_tensor(value: Value) -> bool:
    if type(value) is OneOf:
        return any(type(option) is Tensor or _may_be_tensor(option) for option in options_of(value))
    is_unknown = isinstance(value, Unknown) and type(value) is not UnknownItems
    return is_unknown and not is_number(value) and value.spot.kind != "command-line"


def _with_tensors(target: TraceTarget, call: ModelUse, ranks: Sequence[int]) -> ModelUse:
    left = iter(ranks)

    def as_tensor(leaf: Value) -> Value:
        if not _may_be_tensor(leaf):
            return leaf
        return Tensor(target.adapter.tensor, {NODE: Node(ops.Input((None,) * next(left), is_data=True))})

    arguments, keywords = map_leaves((call.arguments, call.keywords), as_tensor)
    return call._replace(arguments=arguments, keywords=keywords)


def _is_whole(graph: Graph) -> bool:
    """Whether nothing is unknown, and nothing fails for certain, as it may at a wrong rank."""
    unmet = (each for node in graph.nodes for each in node.constraints)
    fits = all(
        each.agree is not False if isinstance(each, Mismatch) else isinstance(each, Broadcast | Fixed | Guard)
        for each in unmet
    )
    return fits and bool(graph.outputs) and not graph.blind_spots and not graph.raised
