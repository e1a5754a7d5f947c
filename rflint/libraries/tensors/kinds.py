"""Whether a tensor holds truth values or numbers. Attention hides by the first, and adds the second."""

from __future__ import annotations

from collections.abc import Sequence

from rflint.graph import operations as ops
from rflint.graph.nodes import Node
from rflint.interpreter.values import Value
from rflint.libraries.tensors.values import converted
from rflint.tracing.tensors import IS_MASK, Tensor
from rflint.tracing.tracer import Tracer

_MOST_STEPS = 64
_GIVES = {
    **dict.fromkeys("< <= > >= == != and or not bool".split(), bool),
    **dict.fromkeys("/ cos exp float log log10 log2 sin sqrt".split(), float),
    "int": int,
}
_BITWISE = ("~", "&", "|", "^")
_PROMOTE = frozenset((*_BITWISE, *"+ - * // % ** abs max min keep where".split()))


def kind_of(x: Value) -> type | None:
    """`bool`, `int` or `float`, where the making of the tensor shows it."""
    if type(x) is not Tensor:
        return None
    if IS_MASK in x.attrs:
        return bool if x.attrs[IS_MASK] else int
    if not x.node.has_values:
        return None
    found: set[object] = set()
    left: list[object] = [x.node]
    for _ in range(_MOST_STEPS):
        if not left or float in found:
            break
        term = left.pop()
        if isinstance(term, Node):
            left += _typed_by(term.recipe or term)
        else:
            found.add(term if term in (bool, int, float) else None)
    if float in found:
        return float
    return None if left or None in found else int if int in found else bool if found else None


def _typed_by(node: Node) -> Sequence[object]:
    """The nodes and the types whose widest type is the node's. Anything else stands for an unknown one."""
    match node.operation:
        case _ if not node.has_values:
            return [None]
        case ops.Constant(values=ops.Ramp(start, step)):
            return [float if float in (type(start), type(step)) else int]
        case ops.Constant(values=tuple(values)):
            return list(set(map(type, values)))
        case ops.Constant(values=value):  # `zeros` and `ones` are filled with an `int`
            return [float if type(value) in (int, str) else type(value)]
        case ops.Merge(formula=formula) | ops.Pointwise(formula=formula) if formula:
            if formula.name not in _PROMOTE:
                return [_GIVES.get(formula.name)]
            given = formula.operands[formula.name in ("keep", "where") :]
            terms = [
                node.inputs[each.place] if isinstance(each, ops.Operand) else type(each) for each in given
            ]
            if formula.name in _BITWISE:  # the other mask may come from the input
                return [term for term in terms if not isinstance(term, Node) or term.has_values]
            return terms
    return node.inputs[:1]


def is_boolean(x: Value) -> bool:
    return kind_of(x) is bool


def stored_in(vm: Tracer, x: Value, value: Value) -> Value:
    """The number or tensor, as `x` holds it: `True` is 1 among floats, and `-inf` is `True` in a mask."""
    is_number = type(value) in (bool, int, float)
    given = type(value) if is_number else kind_of(value)
    if given is None or (own := kind_of(x)) is None or (own is bool) == (given is bool):
        return value
    if is_number:
        return bool(value) if own is bool else int(value)
    return converted(vm, value, "bool" if own is bool else "float")


def of_one_kind(vm: Tracer, parts: list[Tensor]) -> list[Tensor]:
    """The tensors, with truth values as numbers if one of them holds numbers."""
    if not any(part.node.has_values for part in parts) or bool not in (kinds := list(map(kind_of, parts))):
        return parts
    numbers = next((part for part, kind in zip(parts, kinds, strict=True) if kind in (int, float)), None)
    return [stored_in(vm, numbers, part) for part in parts]
