"""The classes and functions of a file that may be models, or may build one."""

from __future__ import annotations

import re
from collections.abc import Container, Iterator
from contextlib import suppress
from typing import NamedTuple

from rflint.interpreter.errors import FAILURES
from rflint.interpreter.frames import Namespace
from rflint.interpreter.modules import SourceModule
from rflint.interpreter.objects import find_attribute
from rflint.interpreter.values import Class, Unbound, Unknown, Value
from rflint.results.places import Place
from rflint.syntax import tree
from rflint.syntax.walking import parts_of, statements_of
from rflint.tracing.adapter import adapter_of
from rflint.tracing.tracer import Tracer

_TEST = re.compile(r"test_|Test[A-Z_]|.*Test(s|Case)?$")


class Candidate(NamedTuple):
    name: str
    place: Place
    builder: Value  # a class or a function
    is_layer_class: bool = False
    method: str | None = None  # of a layer class, the one to call; of another class, the one that builds
    node: tree.FunctionDef | tree.ClassDef | None = None  # of a function


def candidates(vm: Tracer, module: SourceModule, declared: Container[int | str]) -> list[Candidate]:
    """The module's candidates. Likely users come first, so that what they use need not be built again.

    `declared` has the lines of directives, and the names that settings or the command line ask for.
    """
    found: list[Candidate] = []
    for index, statement in enumerate(module.outline.body):
        bound = module.bindings.get(index, {})
        for node in statements_of((statement,)):
            if isinstance(node, tree.FunctionDef | tree.ClassDef) and node.name in bound:
                found += _from_definition(vm, module, node, bound[node.name], declared)
    found.reverse()  # a definition uses those above it
    return sorted(found, key=lambda candidate: candidate.is_layer_class)


def _from_definition(
    vm: Tracer,
    module: SourceModule,
    node: tree.FunctionDef | tree.ClassDef,
    value: Value,
    declared: Container[int | str],
) -> Iterator[Candidate]:
    path = module.path or ""
    if _is_test(node, declared):
        return
    if isinstance(node, tree.FunctionDef) or type(value) is not Class:
        calls = isinstance(node, tree.ClassDef) or any(
            isinstance(part, tree.Call) for part in parts_of(node.body)
        )
        if node.span[0] in declared or (calls and not isinstance(value, Unknown)):
            yield Candidate(node.name, Place(path, *node.span), value, node=node)
        return
    is_layer = adapter_of(value) is not None
    own_methods = [method for method in node.body if isinstance(method, tree.FunctionDef)]
    builds = {method.name for method in own_methods if not is_layer and _builds_model(vm, module, method)}
    if is_layer or "__init__" in builds or node.span[0] in declared:
        yield Candidate(node.name, Place(path, *node.span), value, is_layer)
    for method in own_methods:
        name = f"{node.name}.{method.name}"
        is_declared = method.span[0] in declared or name in declared
        if is_declared or (method.name in builds and method.name != "__init__"):
            called = None if method.name == "__init__" else method.name
            is_factory = type(value.attrs.get(method.name)) is Unbound  # a static method or a class method
            yield Candidate(
                name, Place(path, *method.span), value, is_layer and not is_factory, called, method
            )


def _builds_model(vm: Tracer, module: SourceModule, method: tree.FunctionDef) -> bool:
    """Whether a method of an ordinary class, or a function of the file that it calls, names a model's class.

    There are too many methods to run them all.
    """
    calls = (part.function for part in parts_of(method.body) if isinstance(part, tree.Call))
    called = {callee.name for callee in calls if isinstance(callee, tree.Name)}
    body = module.outline.body
    helpers = [node for node in body if isinstance(node, tree.FunctionDef) and node.name in called]
    layers = (cls for function in (method, *helpers) for cls in called_layers(vm, module, function))
    return any(cls.definition or cls.name in ("Model", "Sequential") for cls in layers)


def called_layers(
    vm: Tracer, module: SourceModule, code: tree.FunctionDef | tree.ClassDef
) -> Iterator[Class]:
    """The layer classes that some code calls by a global name."""
    local = {part.name for part in parts_of(code) if isinstance(part, tree.Parameter)}
    for part in parts_of(code.body):
        if isinstance(part, tree.Call):
            callee = _global(vm, module, part.function, local)
            if type(callee) is Class and adapter_of(callee):
                yield callee


def _global(vm: Tracer, module: SourceModule, node: tree.Expression, local: Container[str]) -> Value:
    if isinstance(node, tree.Attribute):
        owner = _global(vm, module, node.value, local)
        with suppress(*FAILURES):
            return find_attribute(vm, owner, node.name) if isinstance(owner, Namespace) else None
    return module.resolve(vm, node.name) if isinstance(node, tree.Name) and node.name not in local else None


def _is_test(node: tree.FunctionDef | tree.ClassDef, declared: Container[int | str]) -> bool:
    """Tests make faulty models on purpose. What returns a value or is a layer only has such a name."""
    if not _TEST.match(node.name):
        return False
    inside = list(statements_of(node.body))
    returns = any(isinstance(part, tree.Return) and part.value for part in inside)
    computes = any(isinstance(part, tree.FunctionDef) and part.name in ("forward", "call") for part in inside)
    return not returns and not computes and not any(part.span[0] in declared for part in (node, *inside))
