"""Closures for calls, and for the built-ins that read their caller's variables."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from rflint.interpreter.compiler.scopes import Scope, frame_at, loader
from rflint.interpreter.evaluation import evaluate_text, execute_text
from rflint.interpreter.frames import Evaluator, Frame
from rflint.interpreter.objects import NO_KEYWORDS, call, get_attribute
from rflint.interpreter.state import Interpreter
from rflint.interpreter.values import (
    OPEN,
    Class,
    Keywords,
    Native,
    Super,
    Unknown,
    UnknownItems,
    Value,
)
from rflint.results.places import Site
from rflint.syntax import tree

Caller = Callable[[Interpreter, Value, Sequence[Value], Keywords], Value]


def calling(
    scope: Scope, node: tree.Call, function: Evaluator, arguments: Evaluator, named: Evaluator, call: Caller
) -> Evaluator:
    place = scope.place(node.span)

    def positional_call(frame: Frame) -> Value:
        callee, values, vm = function(frame), arguments(frame), frame.vm
        vm.site = Site(place, frame.site)
        return call(vm, callee, values, NO_KEYWORDS)

    def general_call(frame: Frame) -> Value:
        callee, values, by_name, vm = function(frame), arguments(frame), named(frame), frame.vm
        if values and type(values[-1]) is UnknownItems:
            by_name.setdefault(OPEN, values[-1])
        vm.site = Site(place, frame.site)
        return call(vm, callee, values, by_name)

    plain = not node.keywords and not any(isinstance(argument, tree.Starred) for argument in node.arguments)
    return positional_call if plain else general_call


def call_unless_inert(
    vm: Interpreter, callee: Value, arguments: Sequence[Value], keywords: Keywords
) -> Value:
    if type(callee) is Unknown and not vm.constructing:
        result = call(vm, callee, arguments, keywords)
        vm.on_call_for_effect(callee, [*arguments, *keywords.values()], result)
        return result
    is_skipped = vm.constructing and type(callee) is not Native and vm.is_inert(callee, arguments, keywords)
    return None if is_skipped else call(vm, callee, arguments, keywords)


def reading_frame(scope: Scope, node: tree.Call) -> Evaluator | None:
    """The closure for `super()`, `locals()`, `vars()` or `globals()`. None for any other call."""
    if not isinstance(node.function, tree.Name) or node.arguments or scope.locate(node.function.name):
        return None
    if node.function.name in ("locals", "vars"):
        return lambda frame: frame.vm.fresh({k: v for k, v in frame.vars.items() if k.isidentifier()})
    if node.function.name == "globals":
        return lambda frame: get_attribute(frame.vm, frame.module, "__dict__")
    return _implicit_super(scope) if node.function.name == "super" else None


def evaluating(scope: Scope, evaluate: Evaluator) -> Evaluator:
    """`eval("nn.ReLU")`, which configurations use to name a layer or to compute a number."""
    place = scope.place()

    def look_up(frame: Frame) -> Value:
        vm, text = frame.vm, evaluate(frame)
        vm.site = Site(place, frame.site)
        return evaluate_text(vm, text, partial(_named, scope, frame))

    return look_up


def executing(scope: Scope, evaluate: Evaluator) -> Evaluator:
    """`exec(f"from configs.{name} import Config")`. The built-in takes the text of a whole file."""
    place, built_in = scope.place(), loader(scope, "exec")

    def run(frame: Frame) -> Value:
        vm, text = frame.vm, evaluate(frame)
        vm.site = Site(place, frame.site)

        def bind(name: str, value: Value) -> None:
            if scope.kind == "module":
                frame.module.assign(vm, name, value)
            else:  # in a function, only other texts see it
                frame.vars[f"<exec>{name}"] = value

        is_short = type(text) is str and text not in vm.process.origins and scope.kind != "class"
        if is_short and execute_text(vm, text, partial(_named, scope, frame), bind):
            return None
        return call(vm, built_in(frame), (text,))

    return run


def _named(scope: Scope, frame: Frame, name: str) -> Value:
    if f"<exec>{name}" in frame.vars and not scope.locate(name):
        return frame.vars[f"<exec>{name}"]
    value = loader(scope, name)(frame)
    if frame.vm.execution.catchers and type(value) is Unknown and value.spot.kind == "undefined-name":
        raise frame.vm.error("NameError", f"name `{name}` is not defined")  # a word, such as "nearest"
    return value


def _implicit_super(scope: Scope) -> Evaluator:
    location = scope.locate("__class__")
    method = scope
    while method.parent and method.parent.kind != "class":
        method = method.parent
    if location is None or method.first_parameter is None:
        return lambda frame: frame.vm.unknown("unmodelled", "`super()` outside a method is not modelled")
    receiver = loader(scope, method.first_parameter)

    def implicit_super(frame: Frame) -> Value:
        cls = frame_at(frame, location[0]).vars.get("__class__")
        return (
            Super(cls, receiver(frame)) if type(cls) is Class else frame.vm.unknown("unmodelled", "`super()`")
        )

    return implicit_super
