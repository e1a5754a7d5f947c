"""Elementwise operations."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import cycle, repeat

from rflint.graph import operations as ops
from rflint.graph.elements.cells import SINKS
from rflint.graph.nodes import Node
from rflint.graph.sizing import infer
from rflint.interpreter import comparisons, operators
from rflint.interpreter.classes import BUILT_IN
from rflint.interpreter.errors import NotUnderstoodError, RaisedError
from rflint.interpreter.objects import call
from rflint.interpreter.stdlib.builtins import BUILTINS
from rflint.interpreter.stdlib.numbers import MODULES
from rflint.interpreter.values import MISSING, Class, OneOf, Unknown, Value
from rflint.libraries.tensors.contractions import matmul
from rflint.libraries.tensors.values import (
    also_reading,
    as_scalar,
    converted,
    data_of,
    from_nested,
    pointwise,
    ranked,
    with_data,
    with_type_of,
)
from rflint.results.places import BlindSpot
from rflint.tracing.tensors import IS_MASK, NODE, Tensor, is_constant
from rflint.tracing.tracer import Tracer

_NUMBER_KINDS = ("free-size", "random", "size", "tensor-value", "unknown-size")
_GIVE_TRUTH = frozenset(("<", "<=", ">", ">=", "==", "!=", "and", "or"))
_KNOWN_OPERANDS = frozenset((Tensor, int, float, bool))

Formula = Callable[..., Value]  # takes the machine, then one number from each operand


def plain_function(name: str) -> Value:
    return BUILTINS.get(name) or MODULES["math"][name]


def combine(vm: Tracer, operands: Sequence[Value], formula: Formula | None = None, name: str = "") -> Value:
    """An elementwise function of tensors and numbers, with broadcasting. `elements.cells` knows its name."""
    tensors = [operand for operand in operands if type(operand) is Tensor]
    if not tensors:
        unknown = next((operand for operand in operands if isinstance(operand, Unknown)), None)
        if formula is None or unknown:
            raise NotUnderstoodError(unknown or "on what is no tensor")
        return formula(vm, *operands)
    if _KNOWN_OPERANDS.issuperset(map(type, operands)):
        terms = [operand.attrs[NODE] if type(operand) is Tensor else operand for operand in operands]
        return _with_values(vm, vm.tensor(tensors[0].cls, _merged(vm, terms, name)), operands, formula, name)
    cls, rank = tensors[0].cls, max([len(tensor.shape) for tensor in tensors])
    operands = [from_nested(vm, cls, item) if type(item) in (list, tuple) else item for item in operands]
    unknowns = [operand for operand in operands if isinstance(operand, Unknown)]
    arrays = [unknown for unknown in unknowns if not _is_number(unknown)]
    if (arrays or (unknowns and not rank)) and all(is_constant(tensor.node) for tensor in tensors):
        raise NotUnderstoodError((arrays or unknowns)[0])
    if not rank and arrays and vm.is_outside_models() and not all(map(_is_statistic, arrays)):
        raise NotUnderstoodError(arrays[0])
    # An unknown that no input went into is a number or a weight: it can only widen axes of size 1.
    terms = [_as_term(vm, cls, item, rank) for item in operands]
    result = vm.tensor(cls, _merged(vm, terms, name))
    if not all(map(_is_statistic, arrays)) and 1 in result.shape:
        return vm.apply(ops.Expand(tuple(None if size == 1 else size for size in result.shape)), result)
    return _with_values(vm, result, operands, formula, name)


def _with_values(
    vm: Tracer, result: Tensor, operands: Sequence[Value], formula: Formula | None, name: str
) -> Value:
    is_logic = name in ("&", "|") and all(x.attrs.get(IS_MASK) for x in operands if type(x) is Tensor)
    if name in _GIVE_TRUTH or is_logic:
        result.attrs[IS_MASK] = True
    if formula and type(result.attrs[NODE].operation) is ops.Constant:
        return with_data(vm, result, _computed(vm, operands, formula))
    return result


def _is_number(unknown: Unknown) -> bool:
    """A constructor's argument counts as one, like what follows from sizes."""
    if type(unknown) is OneOf:
        options = (option for option in unknown.options if option is not MISSING)
        return all(_is_number(o) if isinstance(o, Unknown) else type(o) is not Tensor for o in options)
    return unknown.source is None and (bool(unknown.argument) or unknown.spot.kind in _NUMBER_KINDS)


def _as_term(vm: Tracer, cls: Class, operand: Value, rank: int) -> Node | ops.Scalar:
    if type(operand) is Tensor:
        return operand.node
    if not isinstance(operand, Unknown):
        return None if operand is None else as_scalar(operand)
    if operand.source is None:
        return None if _is_number(operand) else operand.spot
    if _is_statistic(operand):
        if set(operand.source.shape or (1,)) == {1} and operand.source.shape is not None:
            return vm.add(ops.Permute((None,) * rank), (operand.source,))
        return vm.add(ops.Opaque((1,) * rank), (operand.source,), blind_spot=operand.spot)
    return ranked(vm, cls, operand, rank).node


def _is_statistic(unknown: Unknown) -> bool:
    """Whether it is a number that was read out of a tensor."""
    return type(unknown) is Unknown and unknown.spot.kind == "tensor-value"


def _merged(vm: Tracer, terms: list[Node | ops.Scalar], name: str) -> Node:
    nodes = list(dict.fromkeys([term for term in terms if isinstance(term, Node)]))
    formula = None
    for term in terms:
        if term.has_values if isinstance(term, Node) else _may_mask(term, name, nodes[0]):
            places = [ops.Operand(nodes.index(each)) if isinstance(each, Node) else each for each in terms]
            formula = ops.Formula(name, tuple(places))
            break
    if len(nodes) == 1:
        return vm.add(ops.Pointwise(formula), tuple(nodes)) if formula else nodes[0]
    if len(ranks := {len(node.shape or ()) for node in nodes}) > 1:
        nodes = [_with_rank(vm, node, max(ranks)) for node in nodes]
    varying = [node for node in nodes if type(node.operation) is not ops.Constant]
    if len(varying) == 1 and not formula:
        shape, constraints = infer(ops.Merge(), tuple([node.shape for node in nodes]))
        if shape == varying[0].shape and not constraints:
            return varying[0]  # a weight that fits makes no node
    return vm.add(ops.Merge(formula=formula), tuple(nodes))


def _may_mask(term: ops.Scalar, name: str, first: Node) -> bool:
    if isinstance(term, int | float):
        return term <= SINKS or (term == 0 and name in ("*", "**") and not first.is_constant)
    return isinstance(term, BlindSpot)


def _with_rank(vm: Tracer, node: Node, rank: int) -> Node:
    own = len(node.shape or ())
    return node if own == rank else vm.add(ops.Permute((*[None] * (rank - own), *range(own))), (node,))


def _computed(vm: Tracer, operands: Sequence[Value], formula: Formula) -> list[Value] | None:
    columns = [data_of(operand) if type(operand) is Tensor else [operand] for operand in operands]
    shapes = {
        operand.shape for operand, column in zip(operands, columns, strict=True) if column and len(column) > 1
    }
    if len(shapes) > 1 or not all(columns):
        return None
    filled = [column or [] for column in columns]
    count = max(map(len, filled))
    vm.step(count >> 2)
    try:
        return list(map(formula, repeat(vm, count), *map(cycle, filled)))
    except RaisedError:
        return None  # where Python raises, a tensor holds inf or nan


def operator(symbol: str, reflected: bool = False) -> Callable[..., Value]:
    apply = operators.binary if symbol in operators.ARITHMETIC else comparisons.compare

    def formula(vm: Tracer, a: Value, b: Value) -> Value:
        return apply(vm, symbol, a, b)

    def run(vm: Tracer, /, x: Value, other: Value, *more: Value, **options: Value) -> Value:
        if other is None or type(other) is str:
            return NotImplemented
        if type(options.get("alpha")) in (int, float):
            other = operators.binary(vm, "*", other, options.pop("alpha"))
        exact = not more and (not options or options.keys() == {"name"})
        operands = (other, x) if reflected else (x, other)
        return (
            combine(vm, operands, formula, symbol)
            if exact
            else also_reading(vm, combine(vm, operands), more, options)
        )

    return run


def operator_methods() -> dict[str, Value]:
    table: dict[str, Value] = {
        f"__{name}__": operator(symbol) for symbol, (_, name) in operators.ARITHMETIC.items()
    }
    table |= {f"__r{name}__": operator(symbol, True) for symbol, (_, name) in operators.ARITHMETIC.items()}
    table |= {name: operator(symbol) for symbol, (_, name, _) in comparisons.ORDER.items()}
    others: dict[str, Value] = {
        "__neg__": lambda vm, x: operator("*")(vm, x, -1),
        "__pos__": pointwise(None),
        "__invert__": lambda vm, x: with_type_of(x, pointwise("~")(vm, x)),
        "__abs__": scalar_function("abs"),
        "__matmul__": matmul,
        "__rmatmul__": lambda vm, x, other: matmul(vm, other, x),
    }
    return table | others


def scalar_function(name: str, arity: int = 1) -> Callable[..., Value]:
    """A built-in or `math` function, for each element."""
    function = plain_function(name)

    def formula(vm: Tracer, *numbers: Value) -> Value:
        return call(vm, function, numbers)

    def run(vm: Tracer, /, *arguments: Value, **options: Value) -> Value:
        if len(arguments) < arity:
            raise NotUnderstoodError("with these arguments")
        if len(arguments) == arity and options.keys() <= {"name"}:
            return combine(vm, arguments, formula, name)
        return also_reading(vm, combine(vm, arguments[:arity]), arguments[arity:], options)

    return run


def cast(vm: Tracer, x: Value, dtype: Value = None) -> Value:
    name = dtype if type(dtype) is str else dtype.name if type(dtype) is Class else ""
    if dtype is BUILT_IN[int] or "int" in name:
        return scalar_function("int")(vm, x)
    return x if dtype is None else converted(vm, x, "bool" if "bool" in name else "float")


def named(name: str, arity: int = 2) -> Callable[..., Value]:
    """The elementwise function of that name in `elements.cells`."""

    def run(vm: Tracer, /, *arguments: Value, **keywords: Value) -> Value:
        operands = [*arguments, *(value for key, value in keywords.items() if key != "name")]
        if len(operands) < arity:
            raise NotUnderstoodError("with these arguments")
        if len(operands) != arity or (name == "where" and keywords.keys() - {"name"}):
            return elementwise(vm, *operands)
        return combine(vm, operands, name=name)

    return run


def clamp(vm: Tracer, x: Value, min: Value = None, max: Value = None) -> Value:
    for name, bound in (("max", min), ("min", max)):
        x = x if bound is None else combine(vm, (x, bound), name=name)
    return x


def interpolated(vm: Tracer, x: Value, end: Value, weight: Value) -> Value:
    """`lerp`, which at a weight of 0 or 1 reads only one end."""
    if type(weight) in (int, float) and weight in (0, 1):
        x, end = operator("*")(vm, x, 1 - weight), operator("*")(vm, end, weight)
    return elementwise(vm, x, end, weight)


def elementwise(vm: Tracer, /, *arguments: Value, **keywords: Value) -> Value:
    """A function of all the tensors that it is given, whose values don't matter."""
    return combine(
        vm, [value for value in (*arguments, *keywords.values()) if isinstance(value, Tensor | Unknown)]
    )


POINTWISE_WITH_VALUES: dict[str, Callable[..., Value]] = {
    **{
        name: scalar_function(name)
        for name in "abs ceil cos exp floor log log10 log2 round sin sqrt trunc".split()
    },
    "maximum": scalar_function("max", 2),
    "minimum": scalar_function("min", 2),
    "add": operator("+"),
    "sub subtract": operator("-"),
    "mul multiply": operator("*"),
    "divide true_divide": operator("/"),
    "fix": scalar_function("trunc"),
    "floor_divide": operator("//"),
    "pow power": operator("**"),
    "mod remainder": operator("%"),
    "neg negative": lambda vm, x: operator("*")(vm, x, -1),
    **{
        names: named(symbol)
        for symbol, names in {
            "==": "eq equal",
            "!=": "ne not_equal",
            "<": "lt less",
            "<=": "le less_equal",
            ">": "gt greater",
            ">=": "ge greater_equal",
            "and": "logical_and",
            "or": "logical_or",
            "&": "bitwise_and",
            "|": "bitwise_or",
        }.items()
    },
    "logical_not": pointwise("not"),
    "bitwise_not": pointwise("~"),
    "where": named("where", 3),
}
