"""Compiles statements."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import nullcontext, suppress
from functools import partial
from typing import Any

from rflint.interpreter import containers, operators
from rflint.interpreter.compiler import flow
from rflint.interpreter.compiler.definitions import class_def, function_def
from rflint.interpreter.compiler.expressions import (
    call_statement,
    expression,
    optional,
    target,
    test,
)
from rflint.interpreter.compiler.flow import BREAK, CONTINUE, EXHAUSTED, Ending, Runner, visit_unknown_items
from rflint.interpreter.compiler.functions import GeneratorContext
from rflint.interpreter.compiler.patterns import pattern
from rflint.interpreter.compiler.scopes import Scope, local_key, storer
from rflint.interpreter.errors import RaisedError
from rflint.interpreter.forks import deliberate, require
from rflint.interpreter.frames import Frame, Loop
from rflint.interpreter.objects import (
    NO_KEYWORDS,
    call,
    call_method,
    delete_attribute,
    not_periodic,
    special_method,
)
from rflint.interpreter.stdlib.types import is_instance
from rflint.interpreter.values import MISSING, Class, Instance, Stream, Unknown, UnknownItems, Value, unboxed
from rflint.project.resolver import absolute_name
from rflint.results.places import Site
from rflint.sizes import Condition
from rflint.syntax import tree
from rflint.syntax.walking import bound_names, imported_name, single_targets

# A loop that runs until a map is small never ends on a free size.
_MAX_ROUNDS_ON_FREE_SIZE = 3
_SHORT_LOOP = 8  # fewer iterations are run sooner than shown to be inert
_OBJECTS = frozenset((Instance, Unknown))
_IN_PLACE = {"+": (list, "extend"), "|": ((dict, set), "update")}


def statement(scope: Scope, node: tree.Statement) -> Runner:
    scope.span = node.span
    return _COMPILERS[type(node)](scope, node)


def block(scope: Scope, nodes: tree.Block) -> Runner:
    runners = [statement(scope, node) for node in nodes]

    def run(frame: Frame) -> Ending:
        for runner in runners:
            ending = runner(frame)
            if ending is not None:
                if type(ending) is tuple:
                    return ending
                return flow.after_exit(frame, ending, runners, runners.index(runner) + 1)
        return None

    return runners[0] if len(runners) == 1 else run


def _skipped(frame: Frame) -> None:
    pass


def _evaluate(scope: Scope, node: tree.Evaluate) -> Runner:
    value = node.value
    evaluate = call_statement(scope, value) if type(value) is tree.Call else expression(scope, value)

    def run(frame: Frame) -> None:
        try:
            evaluate(frame)
        except RaisedError as error:
            frame.vm.recover(error)

    return run


def _assign(scope: Scope, node: tree.Assign) -> Runner:
    evaluate = expression(scope, node.value)
    stores = [target(scope, t) for t in node.targets]
    place = scope.place()
    first = node.targets[0]
    name = first.name if isinstance(first, tree.Name | tree.Attribute) else ""

    key, store = local_key(scope, first), stores[0]

    def store_all(frame: Frame, value: Value) -> None:
        for each in stores:
            each(frame, value)

    if len(stores) > 1:
        key, store = None, store_all

    def run(frame: Frame) -> None:
        try:
            value = evaluate(frame)
            if key:
                frame.vars[key] = value
            else:
                store(frame, value)
        except RaisedError as error:
            value = frame.vm.recover(error)
            with suppress(RaisedError):
                store(frame, value)
        if name and type(value) in _OBJECTS and frame.module.notes_assignments:
            frame.vm.on_assignment(place, name, value)

    return run


def _annotated(scope: Scope, node: tree.Annotated) -> Runner:
    assign = (
        _assign(scope, tree.Assign(node.span, (node.target,), node.value))
        if node.value
        else lambda frame: None
    )
    if scope.kind != "class" or not isinstance(node.target, tree.Name):
        return assign
    name = node.target.name

    def run(frame: Frame) -> None:
        frame.vars.setdefault("__annotations__", {})[name] = node.annotation
        assign(frame)

    return run


def _augmented(scope: Scope, node: tree.Augmented) -> Runner:
    load = expression(scope, node.target)
    evaluate = expression(scope, node.value)
    store = target(scope, node.target)
    place, symbol = scope.place(), node.operator
    kinds, method = _IN_PLACE.get(symbol, ((), ""))
    overload = f"__i{operators.ARITHMETIC[symbol][1]}__"

    def run(frame: Frame) -> None:
        try:
            update(frame)
        except RaisedError as error:
            value = frame.vm.recover(error)
            with suppress(RaisedError):
                store(frame, value)

    def update(frame: Frame) -> None:
        vm, current, operand = frame.vm, load(frame), evaluate(frame)
        vm.site = Site(place, frame.site)
        if isinstance(unboxed(current), kinds):  # type: ignore[arg-type]
            call_method(vm, current, method, operand)
        elif isinstance(current, Instance) and current.cls.find(overload) is not MISSING:
            store(frame, call_method(vm, current, overload, operand))
        else:
            store(frame, operators.binary(vm, symbol, current, operand))

    return run


def _delete(scope: Scope, node: tree.Delete) -> Runner:
    parts = list(single_targets(node.target))
    owners = [
        (expression(scope, part.value), part.name) for part in parts if isinstance(part, tree.Attribute)
    ]
    subscripts = [target(scope, part) for part in parts if isinstance(part, tree.Subscript)]

    def run(frame: Frame) -> None:
        for owner, name in owners:
            delete_attribute(frame.vm, owner(frame), name)
        for store in subscripts:
            store(frame, MISSING)

    return run


def _return(scope: Scope, node: tree.Return) -> Runner:
    evaluate = optional(scope, node.value)

    def run(frame: Frame) -> Ending:
        try:
            return (evaluate(frame),)
        except RaisedError as error:
            return (frame.vm.recover(error),)

    return run


def _raise(scope: Scope, node: tree.Raise) -> Runner:
    evaluate, place = optional(scope, node.exception), scope.place()

    def run(frame: Frame) -> None:
        vm, exception = frame.vm, evaluate(frame)
        if exception is None and vm.execution.handling:
            raise vm.execution.handling
        exception = call(vm, exception, ()) if type(exception) is Class else exception
        raise deliberate(RaisedError(exception, Site(place, frame.site)))

    return run


def _assert(scope: Scope, node: tree.Assert) -> Runner:
    decide, place = test(scope, node.test), scope.place()

    def run(frame: Frame) -> None:
        verdict = decide(frame)
        if verdict is not True:
            frame.vm.site = Site(place, frame.site)
            require(frame.vm, verdict)

    return run


def _import(scope: Scope, node: tree.Import) -> Runner:
    place, store = scope.place(), storer(scope, imported_name(node))

    def run(frame: Frame) -> None:
        frame.vm.site = Site(place, frame.site)
        vm, name = frame.vm, absolute_name(frame.module.package, "." * node.level + node.module)
        if node.name is None:
            module = vm.loader.import_whole(vm, name)
            store(frame, module if node.alias else vm.loader.import_module(vm, name.partition(".")[0]))
        elif node.name == "*":
            vm.loader.import_module(vm, name)  # its names are looked for when they are used
        else:
            store(frame, vm.loader.import_name(vm, name, node.name))

    return run


def _if(scope: Scope, node: tree.If) -> Runner:
    decide, then, otherwise = test(scope, node.test), block(scope, node.body), block(scope, node.otherwise)
    has_else = bool(node.otherwise)

    def run(frame: Frame) -> Ending:
        try:
            verdict = decide(frame)
        except RaisedError as error:
            verdict = frame.vm.recover(error)
        if verdict is True:
            return then(frame)
        if verdict is False:
            return otherwise(frame) if has_else else None
        return flow.branch(frame, verdict, lambda: then(frame), lambda: otherwise(frame))

    return run


def _while(scope: Scope, node: tree.While) -> Runner:
    decide, body, otherwise = test(scope, node.test), block(scope, node.body), block(scope, node.otherwise)

    def run(frame: Frame) -> Ending:
        vm, rounds = frame.vm, 0
        seen = vm.execution.assumed_large

        def iteration() -> Ending:
            nonlocal rounds, seen
            seen = seen if node.test == tree.Constant(True) else vm.execution.assumed_large
            verdict = decide(frame)
            rounds, seen = rounds + (vm.execution.assumed_large > seen), vm.execution.assumed_large
            if verdict is True and rounds > _MAX_ROUNDS_ON_FREE_SIZE:
                verdict = not_periodic(vm)
            if isinstance(verdict, Unknown):
                return (
                    flow.leave_loop(frame, flow.repeat_unknown(frame, verdict, lambda: body(frame)))
                    or EXHAUSTED
                )
            if isinstance(verdict, Condition):
                return flow.branch(frame, verdict, lambda: body(frame), lambda: EXHAUSTED)
            return body(frame) if verdict else EXHAUSTED

        return flow.run_loop(frame, iteration, lambda cause: body(frame), otherwise, patience=1)

    return run


def _for(scope: Scope, node: tree.For) -> Runner:
    evaluate, store, place = expression(scope, node.iterable), target(scope, node.target), scope.place()
    body, otherwise = block(scope, node.body), block(scope, node.otherwise)

    def run(frame: Frame) -> Ending:
        try:
            iterable = evaluate(frame)
            frame.vm.site = Site(place, frame.site)
            remaining = iter(containers.iterate(frame.vm, iterable))
        except RaisedError as error:
            iterable = frame.vm.recover(error)
            remaining = iter([UnknownItems(iterable)])
        if type(iterable) is Stream and frame.vm.constructing and _skip_inert_loop(frame, node, iterable):
            return None

        def visit(item: Value) -> Ending:
            try:
                store(frame, item)
            except RaisedError as error:
                store(frame, frame.vm.recover(error))
            return body(frame)

        def iteration() -> Ending:
            item = next(remaining, MISSING)
            if item is MISSING:
                return EXHAUSTED
            return visit_unknown_items(frame, item, visit) if type(item) is UnknownItems else visit(item)

        return flow.run_loop(frame, iteration, visit, otherwise, patience=12)

    return run


def _skip_inert_loop(frame: Frame, node: tree.For, items: Stream) -> bool:
    if len(items.items) < _SHORT_LOOP or not frame.vm.is_inert(Loop(node, frame), items.items, NO_KEYWORDS):
        return False
    skipped = frame.vm.unknown("weights", "this comes from a loop that only sets weights")
    frame.vars.update(dict.fromkeys(bound_names((node,)), skipped))
    return True


def _with(scope: Scope, node: tree.With) -> Runner:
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


def _try(scope: Scope, node: tree.Try) -> Runner:
    body, otherwise, final = block(scope, node.body), block(scope, node.otherwise), block(scope, node.final)
    handlers = [
        (
            handler.exception and expression(scope, handler.exception),
            storer(scope, handler.name or "_'"),
            block(scope, handler.body),
        )
        for handler in node.handlers
    ]
    imports = bool(handlers) and any(isinstance(inner, tree.Import) for inner in node.body)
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


def _match(scope: Scope, node: tree.Match) -> Runner:
    evaluate = expression(scope, node.subject)
    cases = [
        (
            pattern(scope, case.pattern),
            test(scope, case.guard or tree.Constant(True)),
            block(scope, case.body),
        )
        for case in node.cases
    ]

    def from_case(frame: Frame, subject: Value, start: int) -> Ending:
        for index in range(start, len(cases)):
            matches, guard, body = cases[index]
            verdict = matches(frame, subject)
            verdict = verdict is not False and operators.conjunction((verdict, guard(frame)))
            if verdict is not False:
                break
        else:
            return None
        if verdict is True:
            return body(frame)
        return flow.branch(frame, verdict, lambda: body(frame), lambda: from_case(frame, subject, index + 1))

    return lambda frame: from_case(frame, evaluate(frame), 0)


_COMPILERS: dict[type, Callable[[Scope, Any], Runner]] = {
    tree.Evaluate: _evaluate,
    tree.Assign: _assign,
    tree.Annotated: _annotated,
    tree.Augmented: _augmented,
    tree.Delete: _delete,
    tree.Return: _return,
    tree.Raise: _raise,
    tree.Assert: _assert,
    tree.Jump: lambda scope, node: lambda frame: BREAK if node.kind == "break" else CONTINUE,
    tree.Declare: lambda scope, node: _skipped,
    tree.Import: _import,
    tree.If: _if,
    tree.While: _while,
    tree.For: _for,
    tree.With: _with,
    tree.Try: _try,
    tree.Match: _match,
    tree.FunctionDef: partial(function_def, block=block),
    tree.ClassDef: partial(class_def, block=block),
}
