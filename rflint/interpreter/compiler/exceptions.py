"""Compiles `raise`, `assert`, `with` and `try`."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import nullcontext, suppress

from rflint.interpreter.classes import class_of
from rflint.interpreter.comparisons import truth
from rflint.interpreter.compiler import ranks
from rflint.interpreter.compiler.expressions import (
    expression,
    optional,
    target,
    test,
)
from rflint.interpreter.compiler.flow import (
    BlockCompiler,
    Ending,
    Runner,
    settled,
)
from rflint.interpreter.compiler.functions import CATCHES, GeneratorContext
from rflint.interpreter.compiler.scopes import Scope, storer
from rflint.interpreter.errors import RaisedError
from rflint.interpreter.forks import deliberate, require
from rflint.interpreter.frames import Frame
from rflint.interpreter.objects import (
    call,
    special_method,
)
from rflint.interpreter.state import Interpreter
from rflint.interpreter.stdlib.types import is_instance
from rflint.interpreter.values import MISSING, Class, Instance, Unknown, Value
from rflint.results.places import Site
from rflint.syntax import tree
from rflint.syntax.walking import imported_name, parts_of, statements_of


def raise_statement(scope: Scope, node: tree.Raise) -> Runner:
    evaluate, place = optional(scope, node.exception), scope.place()

    def run(frame: Frame) -> None:
        vm, exception = frame.vm, evaluate(frame)
        if exception is None and vm.execution.handling:
            raise vm.execution.handling
        exception = call(vm, exception, ()) if type(exception) is Class else exception
        raise deliberate(RaisedError(exception, Site(place, frame.site)))

    return run


def assert_statement(scope: Scope, node: tree.Assert) -> Runner:
    decide, place = test(scope, node.test), scope.place()
    by_rank = ranks.splitter(scope, node.test, decide)
    asks_for_text = tree.Constant("") in parts_of(node.test)

    def run(frame: Frame) -> None:
        verdict = decide(frame)
        if verdict is False and asks_for_text and frame.vm.process.run and frame.vm.is_outside_models():
            return  # a path that a configuration leaves for its user to fill in
        if verdict is not True:
            frame.vm.site = Site(place, frame.site)
            require(frame.vm, verdict)
            if split := by_rank(frame):
                split.where(True)

    return run


def with_statement(scope: Scope, node: tree.With, block: BlockCompiler) -> Runner:
    evaluate, store = expression(scope, node.manager), target(scope, node.target or tree.Constant(None))
    body = block(scope, node.body)

    def run(frame: Frame) -> Ending:
        vm, endings, is_entered = frame.vm, [], False
        try:
            manager = evaluate(frame)
        except RaisedError as error:
            manager = vm.recover(error)

        def inside(value: Value) -> None:
            nonlocal is_entered
            is_entered = True
            store(frame, value)
            endings.append(body(frame))

        if type(manager) is GeneratorContext:
            manager.wrapped(inside)
        elif isinstance(manager, Instance) and manager.cls.find("__enter__") is not MISSING:
            _manage(vm, manager, inside)
        elif isinstance(manager, Instance) and manager.cls.open:
            inside(manager.cls.open.derived())
        if not is_entered:
            inside(manager)
        return settled(endings[0]) if endings else None

    return run


def _manage(vm: Interpreter, manager: Instance, inside: Callable[[Value], None]) -> None:
    entered = call(vm, special_method(vm, manager, "__enter__"), ())
    try:
        with vm.catching() if CATCHES in manager.cls.attrs else nullcontext():
            inside(entered)
    except RaisedError as error:
        details = (class_of(error.exception), error.exception, None)
        if truth(vm, call(vm, special_method(vm, manager, "__exit__"), details)) is not True:
            raise
    else:
        call(vm, special_method(vm, manager, "__exit__"), (None, None, None))


def _recovers(handler: tree.Handler) -> bool:
    """Whether it catches what a framework raises over sizes, and goes on."""
    caught = handler.exception.items if isinstance(handler.exception, tree.Display) else (handler.exception,)
    names = {None, *map(tree.Name, ("BaseException", "Exception", "RuntimeError", "ValueError"))}
    return not names.isdisjoint(caught) and not any(isinstance(inner, tree.Raise) for inner in handler.body)


def _awaits_error(handler: tree.Handler) -> bool:
    """Whether a handler keeps what it catches, and catches more than an interruption or a lack of memory."""
    raises_again = handler.body and isinstance(last := handler.body[-1], tree.Raise) and not last.exception
    if raises_again and not any(
        isinstance(each, tree.Return | tree.Jump) for each in statements_of(handler.body)
    ):
        return False
    caught = handler.exception.items if isinstance(handler.exception, tree.Display) else (handler.exception,)
    return not {getattr(kind, "name", "") for kind in caught} <= {
        "KeyboardInterrupt",
        "OutOfMemoryError",
        "SystemExit",
    }


def _handler_of(node: tree.Try, *names: str) -> tree.Handler | None:
    """The first handler that names one of those exceptions."""
    wanted = set(map(tree.Name, names))
    return next((h for h in node.handlers if not wanted.isdisjoint(parts_of(h.exception))), None)


def _testing_name(scope: Scope, node: tree.Try, body: Runner) -> Runner:
    """The body of a `try` that asks whether a name exists, as in `try: xrange`. Elsewhere it is unknown."""
    first = getattr(node.body[0], "value", None) if node.body else None
    if not isinstance(first, tree.Name) or not _handler_of(node, "NameError"):
        return body
    load = expression(scope, first)

    def run(frame: Frame) -> Ending:
        if type(value := load(frame)) is Unknown and value.spot.kind == "undefined-name":
            raise frame.vm.error("NameError", value.spot.reason)
        return body(frame)

    return run


def _with_other_imports(scope: Scope, node: tree.Try, body: Runner, block: BlockCompiler) -> Runner:
    """The body of a `try` that imports, which also binds the names that only its handler imports.

    A modelled library has the spellings of all its versions, so code that uses such a name came that way.
    """
    tried = [imported_name(inner) for inner in node.body if isinstance(inner, tree.Import)]
    handler = _handler_of(node, "ImportError", "ModuleNotFoundError", "Exception") or next(
        (each for each in node.handlers if each.exception is None), None
    )
    imports = [inner for inner in handler.body if isinstance(inner, tree.Import)] if tried and handler else []
    others = [
        (expression(scope, tree.Name(name)), block(scope, (inner,)))
        for inner in imports
        if (name := imported_name(inner)) not in (*tried, "*")
    ]

    def run(frame: Frame) -> Ending:
        ending = body(frame)
        for load, bind in others:
            if type(value := load(frame)) is Unknown and value.spot.kind == "undefined-name":
                with suppress(RaisedError):
                    bind(frame)
        return ending

    return run if others else body


def try_statement(scope: Scope, node: tree.Try, block: BlockCompiler) -> Runner:
    body, otherwise, final = block(scope, node.body), block(scope, node.otherwise), block(scope, node.final)
    handlers = [
        (
            handler.exception and expression(scope, handler.exception),
            storer(scope, handler.name or "_'"),
            block(scope, handler.body),
        )
        for handler in node.handlers
    ]
    # A package that the program refuses to go on without is there when it really runs.
    goes_on = any(
        not handler.body or not isinstance(handler.body[-1], tree.Raise) for handler in node.handlers
    )
    imports = goes_on and any(isinstance(inner, tree.Import) for inner in statements_of(node.body))
    recovers = any(map(_recovers, node.handlers))
    body = _testing_name(scope, node, _with_other_imports(scope, node, body, block))
    awaits_error = any(map(_awaits_error, node.handlers))

    def attempt(frame: Frame) -> Ending:
        vm, outer, was_optional = frame.vm, frame.vm.execution.handling, frame.vm.execution.imports_may_fail
        try:
            vm.execution.imports_may_fail, start = imports, vm.execution.recorder.mark()
            with vm.catching() if awaits_error else nullcontext():
                ending = body(frame)
            if recovers:
                vm.execution.recorder.mark_errors_caught(start)
        except RaisedError as error:
            vm.execution.imports_may_fail = was_optional
            for catches, store, handle in handlers:
                if not catches or is_instance(vm, error.exception, catches(frame)) is not False:
                    store(frame, error.exception)
                    vm.execution.handling = error
                    return handle(frame)
            raise
        finally:
            vm.execution.handling, vm.execution.imports_may_fail = outer, was_optional
        return otherwise(frame) if ending is None else ending

    def run(frame: Frame) -> Ending:
        try:
            ending = attempt(frame)
        except RaisedError:
            if (overriding := final(frame)) is not None:
                return overriding
            raise
        return final(frame) or settled(ending)

    return run
