"""Compiles `raise`, `assert`, `with` and `try`."""

from __future__ import annotations

from contextlib import nullcontext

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
)
from rflint.interpreter.compiler.functions import GeneratorContext
from rflint.interpreter.compiler.scopes import Scope, storer
from rflint.interpreter.errors import RaisedError
from rflint.interpreter.forks import deliberate, require
from rflint.interpreter.frames import Frame
from rflint.interpreter.objects import (
    call,
    special_method,
)
from rflint.interpreter.stdlib.functional import SUPPRESS
from rflint.interpreter.stdlib.types import is_instance
from rflint.interpreter.values import MISSING, Class, Instance, Value
from rflint.results.places import Site
from rflint.syntax import tree
from rflint.syntax.walking import statements_of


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

    def run(frame: Frame) -> None:
        verdict = decide(frame)
        if verdict is not True:
            frame.vm.site = Site(place, frame.site)
            require(frame.vm, verdict)

    return run


def with_statement(scope: Scope, node: tree.With, block: BlockCompiler) -> Runner:
    evaluate, store = expression(scope, node.manager), target(scope, node.target or tree.Constant(None))
    body = block(scope, node.body)

    def run(frame: Frame) -> Ending:
        vm, endings = frame.vm, []
        try:
            manager = evaluate(frame)
        except RaisedError as error:
            manager = vm.recover(error)

        def inside(value: Value) -> None:
            store(frame, value)
            endings.append(body(frame))

        if type(manager) is GeneratorContext:
            manager.wrapped(inside)
        elif type(manager) is Instance and manager.cls is SUPPRESS:
            try:
                with vm.catching():
                    inside(None)
            except RaisedError as error:
                if is_instance(vm, error.exception, manager.attrs["exceptions"]) is False:
                    raise
                return None
        elif (
            isinstance(manager, Instance)
            and (enter := special_method(vm, manager, "__enter__")) is not MISSING
        ):
            entered = call(vm, enter, ())
            try:
                inside(entered)
            finally:
                call(vm, special_method(vm, manager, "__exit__"), (None, None, None))
        if not endings:
            inside(manager)
        return endings[0]

    return run


def _recovers(handler: tree.Handler) -> bool:
    """Whether it catches what a framework raises over sizes, and goes on."""
    caught = handler.exception.items if isinstance(handler.exception, tree.Display) else (handler.exception,)
    names = {None, *map(tree.Name, ("BaseException", "Exception", "RuntimeError", "ValueError"))}
    return not names.isdisjoint(caught) and not any(isinstance(inner, tree.Raise) for inner in handler.body)


def _awaits_error(handler: tree.Handler) -> bool:
    """False for one that waits for an interruption or for memory to run out, as those around training do."""
    caught = handler.exception.items if isinstance(handler.exception, tree.Display) else (handler.exception,)
    return not {getattr(kind, "name", "") for kind in caught} <= {
        "KeyboardInterrupt",
        "OutOfMemoryError",
        "SystemExit",
    }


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
        return final(frame) or ending

    return run
