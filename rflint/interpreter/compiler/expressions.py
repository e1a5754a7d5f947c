"""Compiles expressions, and the targets that are assigned to."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from rflint.interpreter import comparisons, containers, iteration, operators
from rflint.interpreter.comparisons import truth
from rflint.interpreter.compiler import calls, comprehensions
from rflint.interpreter.compiler.functions import emit
from rflint.interpreter.compiler.infix import arithmetic, comparison
from rflint.interpreter.compiler.scopes import Scope, Storer, loader, local_key, storer
from rflint.interpreter.forks import Test, fork
from rflint.interpreter.frames import Code, Evaluator, Frame, Function, Namespace
from rflint.interpreter.objects import call, find_attribute, get_attribute, set_attribute
from rflint.interpreter.operators import SCALARS
from rflint.interpreter.text import concatenate, to_text
from rflint.interpreter.values import (
    MISSING,
    Instance,
    Keywords,
    OneOf,
    Unknown,
    Value,
    has_unknown_items,
    sealed,
)
from rflint.results.places import Site
from rflint.syntax import tree
from rflint.syntax.walking import single_targets

Tester = Callable[[Frame], Test]


def expression(scope: Scope, node: tree.Expression) -> Evaluator:
    return _COMPILERS[type(node)](scope, node)


def optional(scope: Scope, node: tree.Expression | None) -> Evaluator:
    return expression(scope, node or tree.Constant(None))


def test(scope: Scope, node: tree.Expression) -> Tester:
    """An expression of which only the truth is wanted, so that `unknown and False` is false."""
    if isinstance(node, tree.Boolean):
        left, right = test(scope, node.left), test(scope, node.right)
        deciding = node.operator == "or"
        combine = comparisons.disjunction if deciding else comparisons.conjunction

        def boolean(frame: Frame) -> Test:
            first = left(frame)
            if type(first) is bool:
                return first if first is deciding else right(frame)
            reached = comparisons.negation(first) if deciding else first
            seconds: list[Test] = []  # stays empty if the right side raises
            fork(frame.vm, reached, lambda: seconds.append(right(frame)), lambda: None, frame.vars)
            return truth(frame.vm, combine([first, *seconds])) if seconds else deciding

        return boolean
    if isinstance(node, tree.Unary) and node.operator == "not":
        operand = test(scope, node.operand)
        return lambda frame: (
            (not held) if type(held := operand(frame)) is bool else comparisons.negation(held)
        )
    evaluate = expression(scope, node)
    if isinstance(node, tree.Compare) and node.comparisons[0][0] in ("is", "is not", "in", "not in"):
        return evaluate

    def value_truth(frame: Frame) -> Test:
        value = evaluate(frame)
        return bool(value) if type(value) in SCALARS else truth(frame.vm, value)

    return value_truth


def target(scope: Scope, node: tree.Expression) -> Storer:
    if isinstance(node, tree.Name):
        return storer(scope, node.name)
    if isinstance(node, tree.Attribute):
        owner, name = expression(scope, node.value), scope.mangled(node.name)
        return lambda frame, value: set_attribute(frame.vm, owner(frame), name, value)
    if isinstance(node, tree.Subscript):
        container = expression(scope, node.value)
        index = expression(scope, node.index)
        place = scope.place(node.span)

        def store_item(frame: Frame, value: Value) -> None:
            into, key = container(frame), index(frame)
            frame.vm.site = Site(place, frame.site)
            containers.set_item(frame.vm, into, key, value)

        return store_item
    if isinstance(node, tree.Display):
        stores, place = [target(scope, item) for item in node.items], scope.place()
        star = next((i for i, item in enumerate(node.items) if isinstance(item, tree.Starred)), None)

        def store_each(frame: Frame, value: Value) -> None:
            if (
                type(value) is not tuple
                or len(value) != len(stores)
                or star is not None
                or has_unknown_items(value)
            ):
                frame.vm.site = Site(place, frame.site)
                value = iteration.unpack(frame.vm, value, len(stores), star)
            for store, item in zip(stores, value):  # noqa: B905
                store(frame, item)

        return store_each
    return target(scope, node.value) if isinstance(node, tree.Starred) else lambda frame, value: None


def _constant(scope: Scope, node: tree.Constant) -> Evaluator:
    value = node.value
    return lambda frame: value


def _rare_constant(scope: Scope, node: tree.RareConstant) -> Evaluator:
    if node.kind == "imaginary":
        return _unsupported(scope, tree.Unsupported("a complex number"))
    if node.kind == "ellipsis":
        return lambda frame: ...
    value = node.text.encode("latin-1") if node.kind == "bytes" else int(node.text, 16)
    return lambda frame: value


def _unsupported(scope: Scope, node: tree.Unsupported) -> Evaluator:
    return lambda frame: frame.vm.unknown("unmodelled", f"{node.what} is not modelled")


def _attribute(scope: Scope, node: tree.Attribute) -> Evaluator:
    evaluate, name, place = expression(scope, node.value), scope.mangled(node.name), scope.place()

    key = local_key(scope, node.value)

    def attribute(frame: Frame) -> Value:
        variables = frame.vars
        owner = variables[key] if key in variables else evaluate(frame)
        if type(owner) is Instance:
            if name in owner.attrs:
                found = owner.attrs[name]
                return found if type(found) is not OneOf else get_attribute(frame.vm, owner, name)
        elif isinstance(owner, Namespace) and name in owner.values:
            return owner.values[name]
        vm = frame.vm
        vm.site = Site(place, frame.site)
        value = find_attribute(vm, owner, name)
        return get_attribute(vm, owner, name) if value is MISSING else value

    return attribute


def _subscript(scope: Scope, node: tree.Subscript) -> Evaluator:
    evaluate = expression(scope, node.value)
    index = expression(scope, node.index)
    place = scope.place(node.span)

    def subscript(frame: Frame) -> Value:
        container, key = evaluate(frame), index(frame)
        frame.vm.site = Site(place, frame.site)
        return containers.get_item(frame.vm, container, key)

    return subscript


def _slice(scope: Scope, node: tree.Slice) -> Evaluator:
    lower, upper, step = (optional(scope, bound) for bound in (node.lower, node.upper, node.step))
    return lambda frame: slice(lower(frame), upper(frame), step(frame))


def items(scope: Scope, nodes: Sequence[tree.Expression]) -> Callable[[Frame], list[Value]]:
    """The items of a display or the arguments of a call, with `*iterable` spread out."""
    stars = [isinstance(node, tree.Starred) for node in nodes]
    parts = [expression(scope, node.value if isinstance(node, tree.Starred) else node) for node in nodes]

    def spread(frame: Frame) -> list[Value]:
        values: list[Value] = []
        for part, starred in zip(parts, stars, strict=True):
            values += iteration.as_list(frame.vm, part(frame)) if starred else (part(frame),)
        return sealed(values)

    if any(stars):
        return spread
    if len(parts) == 1:
        (only,) = parts
        return lambda frame: [only(frame)]
    if len(parts) == 2:
        first, second = parts
        return lambda frame: [first(frame), second(frame)]
    if len(parts) == 3:
        first, second, third = parts
        return lambda frame: [first(frame), second(frame), third(frame)]
    return (lambda frame: [part(frame) for part in parts]) if parts else lambda frame: []


def keywords(
    scope: Scope, nodes: Sequence[tuple[str | None, tree.Expression]]
) -> Callable[[Frame], Keywords]:
    parts = [(name, local_key(scope, node), expression(scope, node)) for name, node in nodes]

    def spread(frame: Frame) -> Keywords:
        values: Keywords = {}
        variables = frame.vars
        for name, key, part in parts:
            value = variables[key] if key in variables else part(frame)
            if name is None:
                values.update(value if type(value) is dict else containers.as_dict(frame.vm, value))
            else:
                values[name] = value
        return values

    return spread


def call_statement(scope: Scope, node: tree.Call) -> Evaluator:
    """A call whose result is not used."""
    may_be_inert = getattr(node.function, "name", "") != "__init__"
    return _call(scope, node, calls.call_unless_inert if may_be_inert else call)


def _call(scope: Scope, node: tree.Call, caller: calls.Caller = call) -> Evaluator:
    if frame_reader := calls.reading_frame(scope, node):
        return frame_reader
    if node.function == tree.Name("eval") and len(node.arguments) == 1 and not scope.locate("eval"):
        return calls.evaluating(scope, expression(scope, node.arguments[0]))
    if node.function == tree.Name("exec") and len(node.arguments) == 1 and not scope.locate("exec"):
        return calls.executing(scope, expression(scope, node.arguments[0]))
    function, arguments = expression(scope, node.function), items(scope, node.arguments)
    return calls.calling(scope, node, function, arguments, keywords(scope, node.keywords), caller)


def _unary(scope: Scope, node: tree.Unary) -> Evaluator:
    if node.operator == "not":
        return test(scope, node)
    if (
        node.operator == "-"
        and isinstance(node.operand, tree.Constant)
        and isinstance(node.operand.value, int | float)
    ):
        return _constant(scope, tree.Constant(-node.operand.value))
    operand = expression(scope, node.operand)
    return lambda frame: operators.unary(frame.vm, node.operator, operand(frame))


def _binary(scope: Scope, node: tree.Binary) -> Evaluator:
    return arithmetic(scope, node, expression(scope, node.left), expression(scope, node.right))


def _boolean(scope: Scope, node: tree.Boolean) -> Evaluator:
    left, right, deciding = expression(scope, node.left), expression(scope, node.right), node.operator == "or"

    def boolean(frame: Frame) -> Value:
        first = left(frame)
        verdict = truth(frame.vm, first)
        if type(verdict) is bool:
            return first if verdict is deciding else right(frame)
        stops = verdict if deciding else comparisons.negation(verdict)
        kept = deciding if first is verdict and not isinstance(first, Unknown) else first
        return fork(frame.vm, stops, lambda: kept, lambda: right(frame), frame.vars)

    return boolean


def _compare(scope: Scope, node: tree.Compare) -> Evaluator:
    left = expression(scope, node.left)
    return comparison(scope, node, left, [expression(scope, operand) for _, operand in node.comparisons])


def _conditional(scope: Scope, node: tree.Conditional) -> Evaluator:
    decide = test(scope, node.test)
    then = expression(scope, node.then)
    otherwise = expression(scope, node.otherwise)

    def conditional(frame: Frame) -> Value:
        verdict = decide(frame)
        if type(verdict) is bool:
            return then(frame) if verdict else otherwise(frame)
        return fork(frame.vm, verdict, lambda: then(frame), lambda: otherwise(frame), frame.vars)

    return conditional


def _display(scope: Scope, node: tree.Display) -> Evaluator:
    values = items(scope, node.items)
    literal = tuple([item.value for item in node.items if isinstance(item, tree.Constant)])
    if node.kind == "tuple" and len(literal) == len(node.items):
        return lambda frame: literal
    if node.kind == "tuple":
        return lambda frame: tuple(values(frame))
    return lambda frame: comprehensions.collect(frame, node.kind, values(frame))


def _dict_display(scope: Scope, node: tree.DictDisplay) -> Evaluator:
    parts = [
        (None if key is None else expression(scope, key), expression(scope, value))
        for key, value in node.items
    ]

    def display(frame: Frame) -> Value:
        vm = frame.vm
        entries: dict[Value, Value] = vm.fresh({})
        for key, value in parts:
            if key is None:
                containers.update(vm, entries, containers.as_dict(vm, value(frame)))
            elif type(name := key(frame)) is str:
                entries[name] = value(frame)
            else:
                containers.set_item(vm, entries, name, value(frame))
        if not parts:
            vm.loader.may_be_registry(vm, entries)
        return entries

    return display


def _comprehension(scope: Scope, node: tree.Comprehension) -> Evaluator:
    outer, clauses = scope.renamed, []
    mark = id(node) if node.kind == "generator" else ""  # it may run in the middle of another
    for clause in node.clauses:
        iterable = expression(scope, clause.iterable)
        names = [part.name for part in single_targets(clause.target) if isinstance(part, tree.Name)]
        scope.renamed = scope.renamed | {name: f"{scope.renamed.get(name, name)}'{mark}" for name in names}
        clauses.append((iterable, target(scope, clause.target), [test(scope, c) for c in clause.conditions]))
    element = expression(scope, node.element)
    scope.renamed = outer
    return comprehensions.producing(node.kind, clauses, element)


def _formatted(scope: Scope, node: tree.Formatted) -> Evaluator:
    value, spec = expression(scope, node.value), expression(scope, node.spec or tree.Constant(""))
    return lambda frame: to_text(frame.vm, value(frame), node.conversion, spec(frame))


def _joined(scope: Scope, node: tree.Joined) -> Evaluator:
    parts = items(scope, node.parts)
    return lambda frame: concatenate(frame.vm, parts(frame))


def function_maker(scope: Scope, code: Code, parameters: Sequence[tree.Parameter]) -> Evaluator:
    defaults = [(p.name, expression(scope, p.default)) for p in parameters if p.default is not None]
    return lambda frame: Function(code, frame, {name: default(frame) for name, default in defaults})


def _lambda(scope: Scope, node: tree.Lambda) -> Evaluator:
    # Compiled now, while the variables of comprehensions around it still have their other names.
    inner = scope.enter("function", (), tuple(parameter.name for parameter in node.parameters))
    body = expression(inner, node.body)
    return function_maker(
        scope,
        Code(
            "<lambda>",
            scope.place(node.span),
            node.parameters,
            (tree.Return(node.span, node.body),),
            lambda: body,
        ),
        node.parameters,
    )


def _walrus(scope: Scope, node: tree.Walrus) -> Evaluator:
    if scope.locate(node.name) is None and node.name not in scope.global_names:
        scope.local_names.add(node.name)
    evaluate, store = expression(scope, node.value), storer(scope, node.name)

    def walrus(frame: Frame) -> Value:
        store(frame, value := evaluate(frame))
        return value

    return walrus


def _yield(scope: Scope, node: tree.Yield) -> Evaluator:
    evaluate = optional(scope, node.value)

    def produce(frame: Frame) -> None:
        value = evaluate(frame)
        for item in iteration.as_list(frame.vm, value) if node.delegates else (value,):
            emit(frame, item)

    return produce


_COMPILERS: dict[type, Callable[[Scope, Any], Evaluator]] = {
    tree.Constant: _constant,
    tree.RareConstant: _rare_constant,
    tree.Name: lambda scope, node: loader(scope, node.name),
    tree.Attribute: _attribute,
    tree.Subscript: _subscript,
    tree.Slice: _slice,
    tree.Starred: lambda scope, node: _unsupported(scope, tree.Unsupported("a starred expression here")),
    tree.Call: _call,
    tree.Unary: _unary,
    tree.Binary: _binary,
    tree.Boolean: _boolean,
    tree.Compare: _compare,
    tree.Conditional: _conditional,
    tree.Display: _display,
    tree.DictDisplay: _dict_display,
    tree.Comprehension: _comprehension,
    tree.Formatted: _formatted,
    tree.Joined: _joined,
    tree.Lambda: _lambda,
    tree.Walrus: _walrus,
    tree.Yield: _yield,
    tree.Unsupported: _unsupported,
}
