"""Elementwise operations, reductions and products."""

from __future__ import annotations

import string
from collections.abc import Callable, Sequence

from rflint.graph import operations as ops
from rflint.graph.elements.cells import SINKS
from rflint.graph.nodes import Node
from rflint.graph.sizing import infer
from rflint.interpreter import operators
from rflint.interpreter.classes import BUILT_IN
from rflint.interpreter.errors import NotUnderstoodError, RaisedError
from rflint.interpreter.objects import call
from rflint.interpreter.stdlib.builtins import BUILTINS
from rflint.interpreter.stdlib.host import require_plain
from rflint.interpreter.stdlib.numbers import MODULES
from rflint.interpreter.values import MISSING, Class, OneOf, Unknown, Value
from rflint.libraries.binding import harmless
from rflint.libraries.tensors.indexing import cut
from rflint.libraries.tensors.values import (
    MAX_DATA,
    also_reading,
    as_axes,
    as_axis,
    as_dim,
    as_scalar,
    constant,
    converted,
    data_of,
    fixed,
    from_nested,
    known,
    plain,
    pointwise,
    ranked,
    with_data,
)
from rflint.results.places import BlindSpot
from rflint.tracing.tensors import Tensor, is_constant
from rflint.tracing.tracer import Tracer

_NUMBER_KINDS = ("free-size", "random", "size", "tensor-value", "unknown-size")
Formula = Callable[..., Value]  # takes the machine, then one number from each operand


def _on_numbers(name: str) -> Value:
    return BUILTINS.get(name) or MODULES["math"][name]


def combine(vm: Tracer, operands: Sequence[Value], formula: Formula | None = None, name: str = "") -> Value:
    """An elementwise function of tensors and numbers, with broadcasting. `elements.cells` knows its name."""
    tensors = [operand for operand in operands if type(operand) is Tensor]
    if not tensors:
        unknown = next((operand for operand in operands if isinstance(operand, Unknown)), None)
        if formula is None or unknown:
            raise NotUnderstoodError(unknown or "on what is no tensor")
        return formula(vm, *operands)
    cls, rank = tensors[0].cls, max([len(tensor.shape) for tensor in tensors])
    operands = [from_nested(vm, cls, item) if type(item) in (list, tuple) else item for item in operands]
    unknowns = [operand for operand in operands if isinstance(operand, Unknown)]
    arrays = [unknown for unknown in unknowns if not _is_number(unknown)]
    if (arrays or (unknowns and not rank)) and all(is_constant(tensor.node) for tensor in tensors):
        raise NotUnderstoodError((arrays or unknowns)[0])
    # An unknown that no input went into is a number or a weight: it can only widen axes of size 1.
    terms = [_as_term(vm, cls, item, rank) for item in operands]
    result = vm.tensor(cls, _merged(vm, terms, name))
    if not all(map(_is_statistic, arrays)) and 1 in result.shape:
        return vm.apply(ops.Expand(tuple(None if size == 1 else size for size in result.shape)), result)
    if formula and is_constant(result.node):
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
    if any(_may_mask(term, name, nodes[0]) for term in terms):
        places = [ops.Operand(nodes.index(term)) if isinstance(term, Node) else term for term in terms]
        formula = ops.Formula(name, tuple(places))
    if len(nodes) == 1:
        return vm.add(ops.Pointwise(formula), tuple(nodes)) if formula else nodes[0]
    rank = max([len(node.shape or ()) for node in nodes])
    nodes = [_with_rank(vm, node, rank) for node in nodes]
    varying = [node for node in nodes if not is_constant(node)]
    if len(varying) == 1 and not formula:
        shape, constraints = infer(ops.Merge(), tuple([node.shape for node in nodes]))
        if shape == varying[0].shape and not constraints:
            return varying[0]  # a weight that fits makes no node
    return vm.add(ops.Merge(formula=formula), tuple(nodes))


def _may_mask(term: Node | ops.Scalar, name: str, first: Node) -> bool:
    if isinstance(term, Node):
        return term.has_values
    if isinstance(term, int | float):
        return term <= SINKS or (term == 0 and name == "*" and not first.is_constant)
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
        return [formula(vm, *(column[i % len(column)] for column in filled)) for i in range(count)]
    except RaisedError:
        return None  # where Python raises, a tensor holds inf or nan


def operator(symbol: str, reflected: bool = False) -> Callable[..., Value]:
    apply = operators.binary if symbol in operators.ARITHMETIC else operators.compare

    def formula(vm: Tracer, a: Value, b: Value) -> Value:
        return apply(vm, symbol, a, b)

    def run(vm: Tracer, x: Value, other: Value, /, *more: Value, **options: Value) -> Value:
        if other is None or type(other) is str:
            return NotImplemented
        exact = not more and options.keys() <= {"name"}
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
    table |= {name: operator(symbol) for symbol, (_, name, _) in operators.ORDER.items()}
    others: dict[str, Value] = {
        "__neg__": lambda vm, x: operator("*")(vm, x, -1),
        "__pos__": pointwise(None),
        "__invert__": pointwise("~"),
        "__abs__": scalar_function("abs"),
        "__matmul__": matmul,
        "__rmatmul__": lambda vm, x, other: matmul(vm, other, x),
    }
    return table | others


def scalar_function(name: str, arity: int = 1) -> Callable[..., Value]:
    """A built-in or `math` function, for each element."""
    function = _on_numbers(name)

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


def elementwise(vm: Tracer, /, *arguments: Value, **keywords: Value) -> Value:
    """A function of all the tensors that it is given, whose values don't matter."""
    return combine(
        vm, [value for value in (*arguments, *keywords.values()) if isinstance(value, Tensor | Unknown)]
    )


def reduction(on_numbers: str | None = None) -> Callable[..., Value]:
    """`sum`, `mean` and their kin. `on_numbers` names the function for the values of a small constant."""

    def run(vm: Tracer, x: Value, axis: Value = None, keepdims: Value = False) -> Value:
        x = known(x)
        axes = as_axes(vm, axis, len(x.shape))
        if isinstance(keepdims, Unknown):
            raise NotUnderstoodError(keepdims)
        if x.shape and not axes:  # to some functions that is all of them, and to others none
            raise NotUnderstoodError("with an empty list of axes")
        pooled = vm.apply(ops.Reduce(tuple((axis, 1) for axis in axes)), x)
        if not keepdims:
            pooled = vm.apply(ops.Permute(tuple(a for a in range(len(x.shape)) if a not in axes)), pooled)
        data = data_of(x)
        if on_numbers and data and len(axes) == len(x.shape):
            with_data(vm, pooled, [call(vm, _on_numbers(on_numbers), (data,))])
        return pooled

    return run


def _normalizing(is_softmax: bool) -> Callable[..., Value]:
    def run(vm: Tracer, x: Value, axis: Value = -1) -> Value:
        if type(x) is not Tensor:
            return x
        return vm.apply(ops.Normalize(as_axes(vm, -1 if axis is None else axis, len(x.shape)), is_softmax), x)

    return run


normalize, softmax = _normalizing(False), _normalizing(True)


def cumulative(vm: Tracer, x: Value, axis: Value = 0, *, adds: bool = False) -> Value:
    x = known(x)
    axis = as_axis(vm, axis, len(x.shape))
    return vm.apply(ops.Mix("sum" if adds else "scan", axis, x.shape[axis], direction="past"), x)


def cumulative_sum(vm: Tracer, x: Value, axis: Value = 0) -> Value:
    result, data, totals = cumulative(vm, x, axis, adds=True), data_of(x), [0]
    for value in data if data and len(x.shape) == 1 else ():
        totals.append(operators.binary(vm, "+", totals[-1], value))
    return with_data(vm, result, totals[1:] or None)


def differences(vm: Tracer, x: Value, *, axis: Value = -1) -> Value:
    axis = as_axis(vm, axis, len(known(x).shape))
    return operator("-")(vm, cut(vm, x, axis, slice(1, None)), cut(vm, x, axis, slice(None, -1)))


def unique(vm: Tracer, x: Value, return_counts: Value = False) -> Value:
    data = data_of(known(x))
    if data is None:
        raise NotUnderstoodError("on unknown values")
    require_plain(data)
    values = sorted(set(data))
    counts = [data.count(value) for value in values]
    arrays = tuple(constant(vm, x.cls, (len(values),), items) for items in (values, counts))
    return arrays if return_counts else arrays[0]


def dense(vm: Tracer, x: Value, size: Value, expects: Value = None, axis: int = -1) -> Value:
    """A fully connected layer along one axis."""
    x = known(x)
    size, expects = plain(size), plain(expects)
    axis = as_axis(vm, axis, len(x.shape))
    mix = ops.Mix(
        "dense", axis, size if type(size) is int else None, expects if type(expects) is int else None
    )
    return vm.apply(mix, x)


def linear(vm: Tracer, x: Value, weight: Value, size: Value, expects: Value = None) -> Value:
    """A dense layer whose weight, with the axes (output, input), may be masked or come from the input."""
    if type(weight) is Tensor and len(weight.shape) == 1:
        return matmul(vm, x, weight)
    if (
        type(weight) is Tensor
        and len(weight.shape) == 2
        and (weight.node.has_values or not weight.node.is_constant)
    ):
        sizes = (*known(x).shape[-1:], weight.shape[1])
        if len({size for size in sizes if type(size) is int}) < 2:  # otherwise the dense layer refuses it
            return matmul(vm, x, weight, transpose_b=True)
    return also_reading(vm, dense(vm, x, size, expects), weight)


def matmul(vm: Tracer, a: Value, b: Value, transpose_a: Value = False, transpose_b: Value = False) -> Value:
    a, b = known(a), known(b)
    if not a.shape or not b.shape:
        raise vm.error("RuntimeError", "a matrix product needs at least one axis")
    batch = string.ascii_uppercase[: max(len(a.shape), len(b.shape), 2) - 2]

    def letters(x: Tensor, matrix: str) -> str:
        return "j" if len(x.shape) == 1 else (batch + matrix)[-len(x.shape) :]

    left, right = letters(a, "ji" if transpose_a else "ij"), letters(b, "kj" if transpose_b else "jk")
    return vm.apply(ops.Einsum((left, right), batch + "i" * (left != "j") + "k" * (right != "j")), a, b)


@harmless("* optimize name")
def einsum(vm: Tracer, equation: Value, /, *operands: Value) -> Value:
    if type(equation) is not str or not operands:
        raise NotUnderstoodError("with this equation")
    tensors = [known(x) for x in (operands[0] if type(operands[0]) in (list, tuple) else operands)]
    inputs, arrow, output = equation.replace(" ", "").partition("->")
    terms = inputs.split(",")
    spare = "".join(letter for letter in string.ascii_letters if letter not in equation)
    extra = [
        len(x.shape) - len(term) + 3 if "..." in term else 0 for term, x in zip(terms, tensors, strict=False)
    ]
    batch = spare[: max(extra, default=0)]
    if not arrow:
        output = "..." + "".join(
            sorted(letter for letter in inputs if letter.isalpha() and inputs.count(letter) == 1)
        )
    terms = [term.replace("...", batch[len(batch) - n :]) for term, n in zip(terms, extra, strict=False)]
    if not tensors or [len(term) for term in terms] != [len(x.shape) for x in tensors]:
        raise vm.error("RuntimeError", "the equation of `einsum` does not fit its operands")
    return vm.apply(ops.Einsum(tuple(terms), output.replace("...", batch)), *tensors)


def evenly_spaced(
    vm: Tracer, cls: Value, start: Value, stop: Value, count: Value, endpoint: Value = True
) -> Value:
    start, stop, count = plain(start), plain(stop), plain(count)
    if type(count) is not int or not 0 <= count <= MAX_DATA:
        return constant(vm, cls, (as_dim(count),))
    span = operators.binary(vm, "-", stop, start)
    parts = [operators.binary(vm, "*", span, i / max(count - bool(endpoint), 1)) for i in range(count)]
    return constant(vm, cls, (count,), [operators.binary(vm, "+", start, part) for part in parts])


def arange(vm: Tracer, cls: Value, start: Value, stop: Value = None, step: Value = 1) -> Value:
    start, stop = (0, plain(start)) if stop is None else (plain(start), plain(stop))
    step = plain(step)
    steps = operators.binary(vm, "/", operators.binary(vm, "-", stop, start), step)
    count = call(vm, _on_numbers("ceil"), (steps,))
    if (
        type(count) is int
        and count <= MAX_DATA
        and all(type(value) in (int, float) for value in (start, step))
    ):
        return constant(vm, cls, (max(count, 0),), [start + i * step for i in range(count)])
    ramp = ops.Ramp(as_scalar(start), as_scalar(step))
    return fixed(vm, cls, (None if isinstance(count, Unknown) else count,), ramp)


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
