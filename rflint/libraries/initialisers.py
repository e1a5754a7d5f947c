"""Recognises code that only sets the values of weights, which is a quarter of a constructor's work.

Weights have no values here, so running such code changes nothing. The verdict rests on what each name in
the body resolves to. Whatever can't be resolved is run.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property

from rflint.interpreter.classes import first_argument, is_a, nothing
from rflint.interpreter.frames import Frame, Function, Loop, Namespace
from rflint.interpreter.objects import find_attribute
from rflint.interpreter.stdlib.builtins import BUILTINS
from rflint.interpreter.stdlib.functional import PARTIAL, transparent_decorator
from rflint.interpreter.stdlib.numbers import MODULES
from rflint.interpreter.values import MISSING, Bound, Class, Instance, Keywords, Native, Unknown, Value
from rflint.syntax import tree
from rflint.syntax.walking import bound_names, parts_of, statements_of, targets_of
from rflint.tracing.adapter import adapter_of
from rflint.tracing.tensors import DATA, Tensor, is_constant
from rflint.tracing.tracer import Tracer

_PURE_BUILTINS = "abs float getattr hasattr int isinstance issubclass len max min print range str sum type"
_PURE = {*(BUILTINS[name] for name in _PURE_BUILTINS.split()), *MODULES["math"].values()}
# Methods of strings, tensors and modules.
_PURE_METHODS = frozenset(
    "children dim endswith find join lower modules named_children named_modules named_parameters numel "
    "parameters size split startswith".split()
)
_VALUE_SETTERS = frozenset("add_ clamp_ copy_ div_ erfinv_ fill_ mul_ normal_ uniform_ zero_".split())
_CONTROL = (tree.If, tree.For, tree.With, tree.Jump, tree.Return, tree.Evaluate, tree.FunctionDef)
_MAX_DEPTH = 8
_BY_LAYERS = object()  # in place of a verdict that depends on the classes of the layers


def is_inert(vm: Tracer, code: Value, arguments: Sequence[Value], keywords: Keywords) -> bool:
    """For a call whose result is not used, or for a `Loop` over those items."""
    if type(code) is Loop:
        layers = [item[-1] if type(item) is tuple and item else item for item in arguments]
        return all(map(adapter_of, layers)) and _Judge(vm, layers).loop(code)
    given = [*arguments, *keywords.values(), *([code.receiver] if type(code) is Bound else ())]
    if any(type(value) is Tensor and not _is_weight(value) for value in given):
        return False
    return _Judge(vm, given).callee(code, arguments, keywords)


def is_inert_on_each(vm: Tracer, function: Value, layers: Sequence[Instance]) -> bool:
    return _Judge(vm, layers[:1]).callee(function, (), {})


def _is_weight(x: Tensor) -> bool:
    return is_constant(x.node) and DATA not in x.attrs and not x.node.has_values


class _Body:
    """What the text of a function's or a loop's body says, before any name is resolved."""

    def __init__(self, block: tree.Block, parameters: Sequence[str], loop: tree.For | None) -> None:
        self.block = block
        self.assigned = set(bound_names((loop,) if loop else block))
        self.parameters = set(parameters) - self.assigned
        self.has_harmless_statements = all(map(self._is_harmless, statements_of(block)))
        parts = list(parts_of(block)) if self.has_harmless_statements else []
        self.has_harmless_statements &= all(map(self._is_harmless, parts))
        self.calls = [part for part in parts if isinstance(part, tree.Call)]
        self.functions = {part.name for part in parts if isinstance(part, tree.FunctionDef)}
        self.constants = {part.value for part in parts if isinstance(part, tree.Constant)}  # as for `hasattr`

    def _is_harmless(self, part: tree.Syntax) -> bool:
        if isinstance(part, tree.Assign | tree.Augmented):
            return all(_sets_no_layer(target, part) for target in targets_of(part))
        return isinstance(part, _CONTROL) or not isinstance(part, tree.Statement | tree.Yield)


class _Judge:
    def __init__(self, vm: Tracer, given: Sequence[Value]) -> None:
        self._vm, self._given = vm, given
        self._entered: list[object] = []
        self._is_general = True  # whether the verdict holds whatever the layers are

    @cached_property
    def _classes(self) -> frozenset[Class]:
        """The classes of all layers that the code can reach."""
        adapters = ((value, adapter_of(value)) for value in self._given if type(value) is Instance)
        return frozenset(
            part.cls for value, adapter in adapters if adapter for _, part in adapter.parts(value)
        )

    def loop(self, loop: Loop) -> bool:
        node, variables = loop.node, loop.frame.vars
        body = self._body(node.body, (), node)
        statements = {type(part) for part in statements_of(node.body)}
        # A variable that is carried from one iteration to the next may be wanted afterwards.
        is_closed = (
            tree.Return not in statements and not node.otherwise and body.assigned.isdisjoint(variables)
        )
        return is_closed and tree.Evaluate in statements and self._block(body, loop.frame, variables)

    def callee(self, callee: Value, arguments: Sequence[Value], keywords: Keywords) -> bool:
        if type(callee) is Bound:
            return self.callee(callee.function, (callee.receiver, *arguments), keywords)
        if is_a(callee, PARTIAL):
            fixed = callee.attrs
            return self.callee(fixed["func"], (*fixed["args"], *arguments), fixed["keywords"] | keywords)
        if type(callee) is Function:
            return self._function(
                callee, dict(zip(callee.code.signature.positional, arguments, strict=False)) | keywords
            )
        if type(callee) is Unknown:
            return callee.spot.kind == "unmodelled" and callee.name.startswith("torch.nn.init.")
        if type(callee) is Native and callee.run in (first_argument, nothing, transparent_decorator):
            return True
        return type(callee) in (Native, Class) and callee in _PURE

    def _body(self, block: tree.Block, parameters: Sequence[str], loop: tree.For | None = None) -> _Body:
        memo = self._vm.inert
        if id(block) not in memo:
            memo[id(block)] = _Body(block, parameters, loop)
        body: _Body = memo[id(block)]
        return body

    def _function(self, function: Function, given: Keywords) -> bool:
        body, memo = self._body(function.code.body, function.code.signature.names), self._vm.inert
        if not body.has_harmless_statements:
            return False
        known = {name: value for name, value in given.items() if name in body.parameters and _identity(value)}
        key = (function, *map(_identity, known.values()))
        if memo.get(key) is _BY_LAYERS:
            self._is_general, key = False, (*key, self._classes)
        if key in memo or key in self._entered:
            return memo.get(key) is not False
        if len(self._entered) > _MAX_DEPTH:
            return False
        self._entered.append(key)
        verdict = self._block(body, function.frame, known)
        self._entered.pop()
        if not verdict or not self._entered:  # or it may rest on an outer call that is not yet judged
            if not self._is_general and key[-1] is not self._classes:
                memo[key], key = _BY_LAYERS, (*key, self._classes)
            memo[key] = verdict
        return verdict

    def _block(self, body: _Body, frame: Frame, known: Keywords) -> bool:
        """`known` has the variables whose values are known."""

        def value_of(node: tree.Expression) -> Value:
            if isinstance(node, tree.Name):
                is_local = node.name in known or node.name in body.assigned or node.name in body.parameters
                return known.get(node.name, MISSING) if is_local else self._outer(frame, node.name)
            owner = value_of(node.value) if isinstance(node, tree.Attribute) else None
            if isinstance(node, tree.Attribute) and isinstance(owner, Namespace):
                return find_attribute(self._vm, owner, node.name)
            return MISSING

        def is_harmless(call: tree.Call) -> bool:
            callee = call.function
            if (value := value_of(callee)) is not MISSING:
                named = {name: value_of(node) for name, node in call.keywords if name}
                return self.callee(value, list(map(value_of, call.arguments)), named)
            if not isinstance(callee, tree.Attribute):
                return isinstance(callee, tree.Name) and callee.name in body.functions
            if callee.name in _VALUE_SETTERS:
                return _names_weight(callee.value, body.parameters)
            return callee.name in _PURE_METHODS or self._method(callee, callee.name in body.constants)

        return body.has_harmless_statements and all(map(is_harmless, body.calls))

    def _outer(self, frame: Frame | None, name: str) -> Value:
        while frame and frame.parent:
            if name in frame.vars and "__class__" not in frame.vars:
                return frame.vars[name]
            frame = frame.parent
        return frame.module.resolve(self._vm, name) if frame else MISSING

    def _method(self, callee: tree.Attribute, may_be_absent: bool) -> bool:
        """A method of some layer, which is inert if each layer's method of that name is."""
        if not isinstance(callee.value, tree.Name) or callee.name in ("append", "extend", "insert", "update"):
            return False
        self._is_general = False
        found = {
            id(method): method for cls in self._classes if (method := cls.find(callee.name)) is not MISSING
        }
        return (bool(found) or may_be_absent) and all(
            self.callee(method, (), {}) for method in found.values()
        )


def _identity(value: Value) -> object:
    """What decides the verdict on a call of an argument. None if it is not callable code."""
    if type(value) is Bound:
        return _identity(value.function)
    if type(value) is Instance and value.cls is PARTIAL:
        fixed: Iterable[Value] = (
            value.attrs["func"],
            *value.attrs["args"],
            *value.attrs["keywords"].values(),
        )
        return tuple(map(_identity, fixed))
    return value if type(value) in (Function, Native, Class) else None


def _sets_no_layer(target: tree.Expression, statement: tree.Statement) -> bool:
    if isinstance(target, tree.Name):  # `+=` changes a list in place
        return not (isinstance(statement, tree.Augmented) and statement.operator in "+|")
    if isinstance(target, tree.Subscript):
        return _names_weight(target.value, set())
    return isinstance(target, tree.Attribute) and (
        target.name == "requires_grad"
        or (isinstance(statement, tree.Augmented) and _names_weight(target, set()))
    )


def _names_weight(node: tree.Expression, parameters: set[str]) -> bool:
    """Whether it is a layer's weight or bias, or a parameter, which is known not to hold values."""
    while isinstance(node, tree.Subscript) or (isinstance(node, tree.Attribute) and node.name == "data"):
        node = node.value
    if isinstance(node, tree.Name):
        return node.name in parameters
    return isinstance(node, tree.Attribute) and node.name in ("weight", "bias")
