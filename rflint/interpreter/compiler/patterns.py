"""Compiles the patterns of `match`."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from rflint.interpreter import containers, iteration
from rflint.interpreter.comparisons import conjunction, disjunction, equals, identical
from rflint.interpreter.compiler.expressions import expression
from rflint.interpreter.compiler.scopes import Scope, Storer, storer
from rflint.interpreter.forks import Test
from rflint.interpreter.frames import Frame
from rflint.interpreter.objects import find_attribute
from rflint.interpreter.stdlib.types import is_instance
from rflint.interpreter.values import MISSING, Unknown, Value, has_unknown_items, unboxed
from rflint.syntax import tree

Matcher = Callable[[Frame, Value], Test]


def pattern(scope: Scope, node: tree.Pattern) -> Matcher:
    return _COMPILERS[type(node)](scope, node)


def _capture_into(scope: Scope, name: str | None) -> Storer:
    if name is None:
        return lambda frame, value: None
    scope.local_names.add(name)
    return storer(scope, name)


def _value(scope: Scope, node: tree.ValuePattern) -> Matcher:
    evaluate = expression(scope, node.value)

    def match(frame: Frame, subject: Value) -> Test:
        value = evaluate(frame)
        return (
            identical(subject, value)
            if value is None or type(value) is bool
            else equals(frame.vm, subject, value)
        )

    return match


def _capture(scope: Scope, node: tree.CapturePattern | tree.StarPattern) -> Matcher:
    inner = pattern(scope, node.pattern) if isinstance(node, tree.CapturePattern) and node.pattern else None
    store = _capture_into(scope, node.name)

    def match(frame: Frame, subject: Value) -> Test:
        verdict = inner(frame, subject) if inner else True
        if verdict is not False:
            store(frame, subject)
        return verdict

    return match


def _or(scope: Scope, node: tree.OrPattern) -> Matcher:
    options = [pattern(scope, option) for option in node.options]
    return lambda frame, subject: disjunction(option(frame, subject) for option in options)


def _sequence(scope: Scope, node: tree.SequencePattern) -> Matcher:
    parts = [pattern(scope, item) for item in node.items]
    star = next((i for i, item in enumerate(node.items) if isinstance(item, tree.StarPattern)), None)

    def checks(frame: Frame, subject: Value) -> Iterator[Test]:
        if isinstance(subject, Unknown):
            yield subject.derived()
        else:
            yield type(subject) in (list, tuple)
            fits = len(subject) == len(parts) if star is None else len(subject) >= len(parts) - 1
            yield subject[-1].derived() if has_unknown_items(subject) else fits
        for part, item in zip(parts, iteration.unpack(frame.vm, subject, len(parts), star), strict=True):
            yield part(frame, item)

    return lambda frame, subject: conjunction(checks(frame, unboxed(subject)))


def _mapping(scope: Scope, node: tree.MappingPattern) -> Matcher:
    parts = [(expression(scope, key), pattern(scope, value)) for key, value in node.items]
    store_rest = _capture_into(scope, node.rest)

    def checks(frame: Frame, subject: Value) -> Iterator[Test]:
        yield subject.derived() if isinstance(subject, Unknown) else type(subject) is dict
        rest = frame.vm.fresh(dict(containers.as_dict(frame.vm, subject)))
        for key, part in parts:
            found = containers.look_up(frame.vm, rest, key(frame))
            yield containers.presence(found)
            yield part(frame, found)
            rest.pop(key(frame), None)
        store_rest(frame, rest)

    return lambda frame, subject: conjunction(checks(frame, unboxed(subject)))


def _class(scope: Scope, node: tree.ClassPattern) -> Matcher:
    evaluate = expression(scope, node.cls)
    positional = [pattern(scope, item) for item in node.positional]
    named = [(name, pattern(scope, item)) for name, item in node.keywords]

    def checks(frame: Frame, subject: Value) -> Iterator[Test]:
        vm, cls = frame.vm, evaluate(frame)
        yield is_instance(vm, subject, cls)
        names = find_attribute(vm, cls, "__match_args__")
        if type(names) is not tuple:
            yield from (part(frame, subject) for part in positional)
            names = ()
        for name, part in [*zip(names, positional, strict=False), *named]:
            value = find_attribute(vm, subject, name)
            yield value is not MISSING and part(frame, value)

    return lambda frame, subject: conjunction(checks(frame, subject))


_COMPILERS: dict[type, Callable[[Scope, Any], Matcher]] = {
    tree.ValuePattern: _value,
    tree.CapturePattern: _capture,
    tree.StarPattern: _capture,
    tree.OrPattern: _or,
    tree.SequencePattern: _sequence,
    tree.MappingPattern: _mapping,
    tree.ClassPattern: _class,
}
