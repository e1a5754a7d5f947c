"""Compiles `def` and `class`."""

from __future__ import annotations

from rflint.interpreter.class_creation import ClassCell, create_class
from rflint.interpreter.classes import TYPE
from rflint.interpreter.compiler import flow
from rflint.interpreter.compiler.expressions import (
    function_maker,
    items,
    keywords,
)
from rflint.interpreter.compiler.flow import BlockCompiler, Runner
from rflint.interpreter.compiler.generators import generator
from rflint.interpreter.compiler.scopes import Scope, storer
from rflint.interpreter.errors import RaisedError
from rflint.interpreter.frames import Code, Evaluator, Frame
from rflint.interpreter.objects import (
    call,
    find_attribute,
)
from rflint.interpreter.values import Class, Native, Unknown, Value, most_derived_meta
from rflint.results.places import Site
from rflint.syntax import tree


def function_def(scope: Scope, node: tree.FunctionDef, block: BlockCompiler) -> Runner:
    def compile_body() -> Evaluator:
        inner = scope.enter("function", node.body, code.signature.names)
        body = block(inner, node.body)

        def run(frame: Frame) -> Value:
            ending = body(frame)
            return ending[0] if type(ending) is tuple else ending and flow.function_result(frame, ending)

        return generator(inner, node.body, block, run) if node.is_generator else run

    code = Code(node.name, scope.place(node.span), node.parameters, node.body, compile_body)
    return _decorated(scope, node, function_maker(scope, code, node.parameters))


def class_def(scope: Scope, node: tree.ClassDef, block: BlockCompiler) -> Runner:
    evaluate_bases, evaluate_keywords = items(scope, node.bases), keywords(scope, node.keywords)
    code = Code(
        node.name,
        scope.place(node.span),
        (),
        node.body,
        lambda: block(scope.enter("class", node.body, name=node.name), node.body),
    )

    def make(frame: Frame) -> Value:
        vm, options = frame.vm, evaluate_keywords(frame)
        bases = tuple([_as_base(frame, base) for base in evaluate_bases(frame)])
        body = Frame(vm, {}, frame, frame.module, frame.site)
        code.run(body)
        attrs = {
            **body.vars,
            "__module__": frame.module.name,
            "__classcell__": ClassCell(code.place, body.vars),
        }
        inherited = most_derived_meta(bases) or TYPE
        meta = options.pop("metaclass", inherited)
        vm.site = Site(code.place, frame.site)
        meta = meta if type(meta) is Class and TYPE in meta.mro and meta not in inherited.mro else inherited
        if meta.definition:
            made = call(
                vm, find_attribute(vm, meta, "__new__"), (meta, node.name, bases, dict(attrs)), options
            )
            if type(made) is Class:
                call(vm, meta.find("__init__"), (made, node.name, bases, made.attrs), options)
                return made
        return create_class(vm, meta, node.name, bases, attrs, options)

    return _decorated(scope, node, make)


def _decorated(scope: Scope, node: tree.FunctionDef | tree.ClassDef, make: Evaluator) -> Runner:
    """Binds a definition. A decorator that can't be followed is taken to leave it as it is."""
    decorators, store, place = items(scope, node.decorators), storer(scope, node.name), scope.place(node.span)

    def run(frame: Frame) -> None:
        vm = frame.vm
        vm.execution.decorating += 1
        try:
            wrappers, value = decorators(frame), make(frame)
            for wrapper in reversed(wrappers):
                vm.site = Site(place, frame.site)
                try:
                    wrapped = call(vm, wrapper, (value,))
                except RaisedError:
                    continue
                value = value if isinstance(wrapped, Unknown) else wrapped
        finally:
            vm.execution.decorating -= 1
        store(frame, value)

    return run if node.decorators else lambda frame: store(frame, make(frame))


def _as_base(frame: Frame, base: Value) -> Value:
    return frame.vm.unknown("unmodelled", f"`{base.name}` as a base class") if type(base) is Native else base
