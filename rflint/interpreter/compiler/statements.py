"""Compiles statements."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from msgspec import structs

from rflint.interpreter import comparisons, operators
from rflint.interpreter.compiler import exceptions, flow, loops, ranks
from rflint.interpreter.compiler.definitions import class_def, function_def
from rflint.interpreter.compiler.expressions import (
    call_statement,
    expression,
    optional,
    target,
    test,
)
from rflint.interpreter.compiler.flow import BREAK, CONTINUE, Ending, Runner
from rflint.interpreter.compiler.patterns import pattern
from rflint.interpreter.compiler.scopes import Scope, loader, local_key, storer
from rflint.interpreter.errors import RaisedError
from rflint.interpreter.frames import Evaluator, Frame
from rflint.interpreter.objects import (
    delete_attribute,
)
from rflint.interpreter.symbols import symbol
from rflint.interpreter.values import ANNOTATION_TEXTS, MISSING, Instance, Unknown, Value
from rflint.project.resolver import absolute_name
from rflint.results.places import Site
from rflint.syntax import tree
from rflint.syntax.walking import imported_name, parts_of, single_targets

_OBJECTS = frozenset((Instance, Unknown))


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
            if type(value) is Unknown and not (value.form or value.name) and frame.vm.process.run:
                value = symbol(value)
            if key:
                frame.vars[key] = value
            else:
                store(frame, value)
        except RaisedError as error:
            value = frame.vm.recover(error)
            with suppress(RaisedError):
                store(frame, value)
        if name and type(value) in _OBJECTS and frame.module.notes_assignments:
            frame.vm.on_assignment(place, name, value, frame)

    return ranks.unpacking(scope, node, run)


def _annotated(scope: Scope, node: tree.Annotated) -> Runner:
    assign = (
        _assign(scope, tree.Assign(node.span, (node.target,), node.value))
        if node.value
        else lambda frame: None
    )
    if scope.kind != "class" or not isinstance(node.target, tree.Name):
        return assign
    name, text, annotation = (
        scope.mangled(node.target.name),
        node.annotation,
        _annotation(scope, node.annotation),
    )

    def run(frame: Frame) -> None:
        assign(frame)
        frame.vars.setdefault(ANNOTATION_TEXTS, {})[name] = text
        frame.vars.setdefault("__annotations__", {})[name] = annotation(frame)

    return run


def _annotation(scope: Scope, text: str) -> Evaluator:
    """Only a plain name is evaluated. The rest would cost imports for what hardly any program reads."""
    if scope.postpones_annotations:
        return lambda frame: text
    if text.isidentifier() and text != "None":
        return loader(scope, text)
    return lambda frame: frame.vm.unknown("unmodelled", "this annotation is not evaluated")


def _augmented(scope: Scope, node: tree.Augmented) -> Runner:
    preparations, changed = _evaluated_once(scope, node.target)
    load, evaluate, store = expression(scope, changed), expression(scope, node.value), target(scope, changed)
    place, operator = scope.place(), node.operator

    def run(frame: Frame) -> None:
        vm = frame.vm
        try:
            for prepare in preparations:
                prepare(frame)
            current, operand = load(frame), evaluate(frame)
            vm.site = Site(place, frame.site)
            result = operators.in_place(vm, operator, current, operand)
            if result is not current or type(result) is not list:
                store(frame, result)
        except RaisedError as error:
            value = vm.recover(error)
            with suppress(RaisedError):
                store(frame, value)

    return run


def _evaluated_once(scope: Scope, node: tree.Expression) -> tuple[list[Runner], tree.Expression]:
    """Assignments of a target's parts to hidden variables, if it has a call, and the target on those."""
    if not isinstance(node, tree.Attribute | tree.Subscript) or tree.Call not in map(type, parts_of(node)):
        return [], node
    hidden = {field: tree.Name(f"{field}'") for field in ("value", "index") if hasattr(node, field)}
    scope.local_names.update(name.name for name in hidden.values())
    assignments = [tree.Assign(scope.span, (name,), getattr(node, field)) for field, name in hidden.items()]
    return [_assign(scope, each) for each in assignments], structs.replace(node, **hidden)


def _delete(scope: Scope, node: tree.Delete) -> Runner:
    deletions = [_deletion(scope, part) for part in single_targets(node.target)]

    def run(frame: Frame) -> None:
        for delete in deletions:
            delete(frame)

    return run


def _deletion(scope: Scope, node: tree.Expression) -> Evaluator:
    if isinstance(node, tree.Attribute):
        owner, name = expression(scope, node.value), scope.mangled(node.name)
        return lambda frame: delete_attribute(frame.vm, owner(frame), name)
    if isinstance(node, tree.Subscript):
        store = target(scope, node)
        return lambda frame: store(frame, MISSING)
    key = local_key(scope, node)  # a global stays, for the statements that run later than they stand
    return lambda frame: key and frame.vars.pop(key, None)


def _return(scope: Scope, node: tree.Return) -> Runner:
    evaluate = optional(scope, node.value)

    def run(frame: Frame) -> Ending:
        try:
            return (evaluate(frame),)
        except RaisedError as error:
            return (frame.vm.recover(error),)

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
    has_else, by_rank = bool(node.otherwise), ranks.splitter(scope, node.test, decide)
    asks_for_text = (
        tree.Raise in map(type, node.body[-1:]) and not has_else and tree.Constant("") in parts_of(node.test)
    )

    def run(frame: Frame) -> Ending:
        try:
            verdict = decide(frame)
        except RaisedError as error:
            verdict = frame.vm.recover(error)
        if verdict is True:
            return None if asks_for_text and _is_left_to_user(frame, node.test) else then(frame)
        if verdict is False:
            return otherwise(frame) if has_else else None
        if split := by_rank(frame):
            return flow.branch(
                frame, split.cause, lambda: then(split.where(True)), lambda: otherwise(split.where(False))
            )
        return flow.branch(frame, verdict, lambda: then(frame), lambda: otherwise(frame))

    return run


def _is_left_to_user(frame: Frame, test: tree.Expression) -> bool:
    """Whether an empty text may be a path that a configuration leaves blank. An option gets its own run."""
    process = frame.vm.process
    names = {getattr(part, "name", None) for part in parts_of(test)}
    is_option = any(option.name in names for option in process.options if option.value == "")
    return bool(process.run and process.configurations) and not is_option and frame.vm.is_outside_models()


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
            verdict = verdict is not False and comparisons.conjunction((verdict, guard(frame)))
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
    tree.Raise: exceptions.raise_statement,
    tree.Assert: exceptions.assert_statement,
    tree.Jump: lambda scope, node: lambda frame: BREAK if node.kind == "break" else CONTINUE,
    tree.Declare: lambda scope, node: _skipped,
    tree.Import: _import,
    tree.If: _if,
    tree.While: partial(loops.while_statement, block=block),
    tree.For: partial(loops.for_statement, block=block),
    tree.With: partial(exceptions.with_statement, block=block),
    tree.Try: partial(exceptions.try_statement, block=block),
    tree.Match: _match,
    tree.FunctionDef: partial(function_def, block=block),
    tree.ClassDef: partial(class_def, block=block),
}
