"""`functools.singledispatch`: a function that picks its body by the class of an argument."""

from __future__ import annotations

import ast

from rflint.interpreter.classes import class_of, forwarding, functions
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.evaluation import evaluate_text, parse_expression
from rflint.interpreter.forks import distribute
from rflint.interpreter.frames import Frame, Function
from rflint.interpreter.objects import call
from rflint.interpreter.state import Interpreter
from rflint.interpreter.stdlib.types import is_subclass
from rflint.interpreter.structures import leaves
from rflint.interpreter.values import (
    MISSING,
    Native,
    OneOf,
    Unknown,
    Value,
)


def dispatcher(vm: Interpreter, default: Value, position: int) -> Native:
    """`position` is that of the argument that decides, which is 1 in a method."""
    if type(default) is not Function:
        raise NotUnderstoodError("on this")
    table: list[tuple[Value, Value]] = vm.fresh([])

    def register(vm: Interpreter, cls: Value, func: Value = None) -> Value:
        if func is None and type(cls) is not Function:
            return Native(lambda vm, func: register(vm, cls, func), "register")
        kinds, func = (_annotated(vm, cls, position), cls) if func is None else (cls, func)
        vm.touch(table)
        table.extend((kind, func) for kind in leaves(kinds))
        return func

    def choose(vm: Interpreter, cls: Value) -> Value:
        if isinstance(cls, Unknown) or any(isinstance(entry, Unknown) for entry in table):
            return vm.unknown("unknown-value", "which overload is called is unknown")
        verdicts = [(is_subclass(vm, cls, kind), kind, func) for kind, func in table]
        if doubts := [verdict for verdict, _, _ in verdicts if type(verdict) is not bool]:
            return doubts[0]
        fitting = {kind: func for verdict, kind, func in verdicts if verdict}
        # The most specific class: the one that is a subclass of all the others that fit.
        best = [kind for kind in fitting if all(is_subclass(vm, kind, other) is True for other in fitting)]
        if len(fitting) > 1 and not best:
            best = [base for base in cls.mro if base in fitting and fitting.keys() <= set(cls.mro)]
            return (
                fitting[best[0]]
                if best
                else vm.unknown("unmodelled", "the order of these overloads is unknown")
            )
        return fitting[(best or [*fitting])[0]] if fitting else default

    @forwarding
    def run(vm: Interpreter, /, *arguments: Value, **keywords: Value) -> Value:
        if len(arguments) <= position:
            raise vm.error("TypeError", f"`{made.name}` needs a positional argument")
        before, (value, *after) = arguments[:position], arguments[position:]
        if type(value) is OneOf:
            return distribute(vm, value, lambda option: run(vm, *before, option, *after, **keywords))
        chosen = value.derived() if isinstance(value, Unknown) else choose(vm, class_of(value))
        return call(vm, chosen, arguments, keywords)

    made = Native(run, default.code.name, binds=True)
    made.attrs |= functions({"register": register, "dispatch": choose})
    return made


def _annotated(vm: Interpreter, function: Function, position: int) -> Value:
    """The class or classes that a parameter's annotation names."""

    def named(name: str) -> Value:
        frame: Frame | None = function.frame
        while frame and name not in frame.vars:
            frame = frame.parent
        value = frame.vars[name] if frame else function.frame.module.resolve(vm, name)
        return vm.unknown("undefined-name", f"`{name}` is not defined") if value is MISSING else value

    def classes(node: ast.expr | None) -> Value:
        match node:
            case ast.Constant(str(text)):
                return classes(parse_expression(text))
            case ast.BinOp(left, ast.BitOr(), right):
                return classes(left), classes(right)
            case ast.Subscript(ast.Name("Union") | ast.Attribute(_, "Union"), ast.Tuple(options)):
                return tuple(map(classes, options))
            case ast.Name() | ast.Attribute() | ast.Constant():
                return evaluate_text(vm, ast.unparse(node), named)
        return vm.unknown("unmodelled", "this annotation is not evaluated")

    texts = [
        parameter.annotation for parameter in function.code.parameters[position:] if parameter.annotation
    ]
    return classes(parse_expression(texts[0]) if texts else None)
