"""Recognises code that only sets the values of weights, which is a quarter of a constructor's work.

Most weights have no values here, so running such code changes nothing. The verdict rests on what each name in
the body resolves to. Whatever can't be resolved is run.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property, partial
from operator import itemgetter
from typing import NamedTuple

from rflint.graph import operations as ops
from rflint.graph.nodes import Node, folded
from rflint.interpreter.classes import first_argument, is_a, nothing
from rflint.interpreter.frames import Frame, Function, Loop, Namespace
from rflint.interpreter.objects import find_attribute
from rflint.interpreter.operators import SCALARS
from rflint.interpreter.stdlib.builtins import BUILTINS
from rflint.interpreter.stdlib.functional import PARTIAL, transparent_decorator
from rflint.interpreter.stdlib.numbers import MODULES
from rflint.interpreter.values import MISSING, OPEN, Bound, Class, Instance, Keywords, Native, Unknown, Value
from rflint.libraries.initialiser_text import VALUE_SETTERS, Body, names_weight
from rflint.libraries.tensors.kernels import has_pattern, reinitialise, write
from rflint.libraries.tensors.values import also_reading
from rflint.syntax import tree
from rflint.syntax.walking import statements_of
from rflint.tracing.adapter import adapter_of
from rflint.tracing.tensors import DATA, Tensor, comes_from_input, is_constant
from rflint.tracing.tracer import Tracer

_PURE_BUILTINS = "abs float getattr hasattr int isinstance issubclass len max min print range str sum type"
_PURE = {PARTIAL, *(BUILTINS[name] for name in _PURE_BUILTINS.split()), *MODULES["math"].values()}
_MODULE_METHODS = frozenset(
    "children modules named_children named_modules named_parameters parameters".split()
)
# Methods of strings and tensors. A class of the program may have others of these names.
_VALUE_METHODS = frozenset("dim endswith find join lower numel size split startswith".split())
_HELD = frozenset((Instance, Tensor))
_MAX_DEPTH = 8
_BY_REACH = object()  # in place of a verdict that depends on a `_Reach`


def initialise(vm: Tracer, /, *arguments: Value, **keywords: Value) -> Value:
    """A function of `nn.init`. A tensor of known values, such as a mask, becomes an ordinary weight."""
    x = first_argument(vm, *arguments, **keywords)
    if type(x) is Tensor and x.node.is_constant and (x.node.has_values or has_pattern(x)):
        reinitialise(vm, x)
    if type(x) is Tensor and (read := list(filter(comes_from_input, (*arguments[1:], *keywords.values())))):
        write(vm, x, also_reading(vm, x, *read).node)
    return x


def reset(vm: Tracer, layer: Instance) -> None:
    """`reset_parameters` of a modelled layer."""
    initialise(vm, layer.attrs.get("weight"))


def _is_kernel(x: Value) -> bool:
    return type(x) is Tensor and x.node.is_constant and len(x.shape) > 2


def zeroed(vm: Tracer, x: Value) -> Value:
    """`zeros_`. As in a buffer, the zeros count only once the code has filled in some taps."""
    if not _is_kernel(x):
        return initialise(vm, x)
    reinitialise(vm, x, Node(ops.Constant(x.shape, "placeholder")))
    return x


def dirac(vm: Tracer, tensor: Value, groups: Value = 1) -> Value:
    """`dirac_`, which leaves only the middle tap."""
    if not _is_kernel(tensor) or not all(type(size) is int for size in tensor.shape[2:]):
        return initialise(vm, tensor)
    middle = tuple(ops.Slice(axis, size // 2, size // 2 + 1) for axis, size in enumerate(tensor.shape[2:], 2))
    parts = Node(ops.Constant(tensor.shape, 0.0)), Node(ops.Constant((1,) * len(tensor.shape)))
    reinitialise(vm, tensor, folded(Node(ops.Assign(middle), parts)))
    return tensor


def is_inert(vm: Tracer, code: Value, arguments: Sequence[Value], keywords: Keywords) -> bool:
    """For a call whose result is not used, or for a `Loop` over those items."""
    if type(code) is Loop:
        layers = [item[-1] if type(item) is tuple and item else item for item in arguments]
        judge = _Judge(vm, layers)
        return all(map(adapter_of, layers)) and judge.loop(code) and not judge.reach.has_patterns
    given = [*arguments, *keywords.values(), *([code.receiver] if type(code) is Bound else ())]
    if SCALARS.issuperset(map(type, given)) and given:  # it is run sooner than judged
        return False
    if any(not _is_weight(value) if type(value) is Tensor else comes_from_input(value) for value in given):
        return False
    if type(code) is Function and OPEN not in keywords:
        passed = code.code.signature.positional[: len(arguments)]
        keywords = {name: value for name, value in code.defaults.items() if name not in passed} | keywords
    judge = _Judge(vm, given)
    return judge.callee(code, arguments, keywords) and not judge.reach.has_patterns


def is_inert_on_each(vm: Tracer, function: Value, layers: Sequence[Instance]) -> bool:
    judge = _Judge(vm, layers[:1])
    return judge.callee(function, (), {}) and not judge.reach.has_patterns


def _is_weight(x: Tensor) -> bool:
    return is_constant(x.node) and DATA not in x.attrs and not x.node.has_values and not has_pattern(x)


class _Reach(NamedTuple):
    """What code can get at through its arguments."""

    layers: frozenset[Class]
    others: frozenset[Class]  # of the objects that are no layers
    masks: frozenset[str]  # the attributes that hold tensors of known values
    has_patterns: bool  # whether a weight has such values, which an initialiser would replace


def _reach_of(given: Sequence[Value]) -> _Reach:
    objects = [value for value in given if type(value) is Instance]
    layers: set[Instance] = set()
    for each in objects:
        if each not in layers and (adapter := adapter_of(each)):
            layers.update(map(itemgetter(1), adapter.parts(each)))
    others, masks, has_patterns = {each.cls for each in objects}, set(), False
    holders = (each for each in layers.union(objects) if not _HELD.isdisjoint(map(type, each.attrs.values())))
    for holder in holders:
        for name, value in holder.attrs.items():
            if type(value) is Instance:
                others.add(value.cls)
            elif type(value) is Tensor and not _is_weight(value):
                masks.add(name)
                has_patterns |= has_pattern(value)
    classes = frozenset(layer.cls for layer in layers)
    return _Reach(classes, frozenset(others - classes), frozenset(masks), has_patterns)


class _Judge:
    """Decides whether one call or loop is inert."""

    def __init__(self, vm: Tracer, given: Sequence[Value]) -> None:
        self._vm, self._given = vm, given
        self._entered: list[object] = []
        self._sees_all = not any(type(value) in (list, tuple, dict) for value in given)  # layers in reach
        self._is_general = True  # whether the verdict holds whatever the layers are

    @cached_property
    def reach(self) -> _Reach:
        return _reach_of(self._given)

    def loop(self, loop: Loop) -> bool:
        node, variables = loop.node, loop.frame.vars
        body = self._body(node.body, (), node)
        self._sees_all &= body.loops_over_calls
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
            given = dict(zip(callee.code.signature.positional, arguments, strict=False))
            return self._function(callee, given | keywords)
        if type(callee) is Unknown:
            return callee.spot.kind == "unmodelled" and callee.name.startswith("torch.nn.init.")
        if type(callee) is Native and callee.run in (
            first_argument,
            initialise,
            nothing,
            reset,
            zeroed,
            transparent_decorator,
        ):
            return True
        return type(callee) in (Native, Class) and callee in _PURE

    def _body(self, block: tree.Block, parameters: Sequence[str], loop: tree.For | None = None) -> Body:
        memo = self._vm.inert
        if id(block) not in memo:
            memo[id(block)] = Body(block, parameters, loop)
        body: Body = memo[id(block)]
        return body

    def _function(self, function: Function, given: Keywords) -> bool:
        body, memo = self._body(function.code.body, function.code.signature.names), self._vm.inert
        self._vm.inspected.add(function.code.place)
        if not body.has_harmless_statements or "cache_clear" in function.attrs:  # a call fills its cache
            return False
        known = {name: value for name, value in given.items() if name in body.parameters and _identity(value)}
        for name, default in body.fallbacks.items():
            value = given.get(name, MISSING)
            value = self._outer(function.frame, default) if value is None else value
            known[name] = value if _identity(value) else MISSING
        self._sees_all &= body.loops_over_calls
        key = (function, self._sees_all, *known, *map(_identity, known.values()))
        if memo.get(key) is _BY_REACH:
            self._is_general, key = False, (*key, self.reach)
        if key in memo or key in self._entered:
            return memo.get(key) is not False
        if len(self._entered) > _MAX_DEPTH:
            return False
        self._entered.append(key)
        verdict = self._block(body, function.frame, known)
        self._entered.pop()
        if not verdict or not self._entered:  # or it may rest on an outer call that is not yet judged
            if not self._is_general and key[-1] is not self.reach:
                memo[key], key = _BY_REACH, (*key, self.reach)
            memo[key] = verdict
        return verdict

    def _block(self, body: Body, frame: Frame, known: Keywords) -> bool:
        """`known` has the variables whose values are known."""
        value_of = partial(self._value_of, body, frame, known)

        def is_harmless(call: tree.Call) -> bool:
            callee = call.function
            value = value_of(callee)
            is_pure = type(value) in (Native, Class) and value in _PURE
            if not is_pure and self._may_be_masks(body.handed_on(call)):
                return False
            if value is not MISSING:
                named = {name: value_of(node) for name, node in call.keywords if name}
                return self.callee(value, list(map(value_of, call.arguments)), named)
            if not isinstance(callee, tree.Attribute):
                return isinstance(callee, tree.Name) and callee.name in body.functions
            if callee.name in VALUE_SETTERS:
                return names_weight(callee.value, body.parameters)
            return self._method(body, callee, value_of(callee.value))

        def is_unreached(call: tree.Call) -> bool:
            """Whether it is only for layers of a class that is not among them."""
            test = body.guards.get(id(call))
            if test is None or not self._sees_all or value_of(test.function) is not BUILTINS["isinstance"]:
                return False
            cls, self._is_general = value_of(test.arguments[1]), False
            is_layer = type(cls) is Class and adapter_of(cls) is not None
            layers = self.reach.layers
            return is_layer and bool(layers) and not any(cls in each.mro or each.open for each in layers)

        return body.has_harmless_statements and all(
            is_harmless(call) or is_unreached(call) for call in body.calls
        )

    def _value_of(self, body: Body, frame: Frame, known: Keywords, node: tree.Expression) -> Value:
        value_of = partial(self._value_of, body, frame, known)
        if isinstance(node, tree.Name):
            is_local = node.name in known or node.name in body.assigned or node.name in body.parameters
            return known.get(node.name, MISSING) if is_local else self._outer(frame, node.name)
        if isinstance(node, tree.Call) and node.arguments and value_of(node.function) is PARTIAL:
            function, *fixed = map(value_of, node.arguments)
            named = {name: value_of(value) for name, value in node.keywords}
            return Instance(PARTIAL, {"func": function, "args": fixed, "keywords": named})
        owner = value_of(node.value) if isinstance(node, tree.Attribute) else None
        if isinstance(node, tree.Attribute) and isinstance(owner, Namespace):
            return find_attribute(self._vm, owner, node.name)
        return MISSING

    def _outer(self, frame: Frame | None, name: str) -> Value:
        while frame and frame.parent:
            if name in frame.vars and "__class__" not in frame.vars:
                return frame.vars[name]
            frame = frame.parent
        return frame.module.resolve(self._vm, name) if frame else MISSING

    def _may_be_masks(self, attributes: set[str]) -> bool:
        if not attributes:
            return False
        self._is_general = False
        return not self._sees_all or not attributes.isdisjoint(self.reach.masks)

    def _method(self, body: Body, callee: tree.Attribute, receiver: Value) -> bool:
        """Where the receiver is not known, each method of that name within reach has to be inert."""
        name = callee.name
        if name in _MODULE_METHODS or (name in _VALUE_METHODS and names_weight(callee.value, set())):
            return True
        self._is_general, classes = False, self.reach.layers | self.reach.others
        if type(receiver) is Instance:
            is_in_reach = receiver.cls in classes and name not in receiver.attrs
            return is_in_reach and self.callee(receiver.cls.find(name), (), {})
        found = (cls.find(name) for cls in classes)
        methods = list({id(method): method for method in found if method is not MISSING}.values())
        if name not in _VALUE_METHODS:
            is_given = isinstance(callee.value, tree.Name) and callee.value.name in body.items
            is_found = bool(methods) or name in body.constants  # which `hasattr` may ask for
            if not (is_given and is_found and self._sees_all) or name in (
                "append",
                "extend",
                "insert",
                "update",
            ):
                return False
        return all(self.callee(method, (), {}) for method in methods)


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
