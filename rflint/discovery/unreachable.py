"""What a pass did not reach, and the proof from the source that no other pass reaches such a layer."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence, Set

from rflint.discovery.forward_pass import TraceTarget
from rflint.graph.dataflow import Graph
from rflint.graph.nodes import Layer
from rflint.interpreter.frames import Code, Function
from rflint.interpreter.structures import leaves
from rflint.interpreter.values import Bound, Instance, Unknown, Wrapper, unboxed
from rflint.results.places import Place
from rflint.syntax import tree
from rflint.syntax.walking import names_in, parts_of, single_targets
from rflint.tracing.adapter import LAYER

_CHILDREN = "_modules"
_CONSTRUCTORS = ("__init__", "build")
# Attributes through which a method gets at layers that it does not name.
_ALL_PARTS = frozenset({_CHILDREN, "__dict__", "children", "get_layer", "get_submodule", "named_children"})
_BUILDING = frozenset({"add", "add_module", "append", "apply", "bias", "extend", "insert", "weight"})
_BRANCHES = (tree.If, tree.Conditional, tree.Boolean, tree.While, tree.Try, tree.Match, tree.Compare)
_COUNTING = frozenset({"enumerate", "len", "list", "range", "reversed", "zip"})


def classes_not_reached(parts: Sequence[tuple[str, Instance]], graph: Graph) -> set[Place]:
    """The classes of a model's named parts that hold windows, none of which surely runs."""
    applied = {node.layer for node in graph.nodes if node.certain}
    reached: dict[str, bool] = {}
    for path, part in parts:
        if (layer := part.attrs.get(LAYER)) and layer.operation:
            while path := path.rpartition(".")[0]:
                reached[path] = reached.get(path) or layer in applied
    classes: dict[bool, set[Place]] = {True: set(), False: set()}
    for path, part in parts:
        classes[reached.get(path, True)].update(base.definition for base in part.cls.mro if base.definition)
    return classes[False] - classes[True]


def unreachable(target: TraceTarget, idle: Sequence[Layer], reached: Set[Layer]) -> list[Layer]:
    """The `idle` layers that no method, mode or argument reaches. A pass `reached` the others."""
    with target.vm.journal.undone():
        target.vm.journal.restore(target.changes)
        holdings = _Holdings(target, reached)
        return [layer for layer in idle if holdings.is_unreachable(layer)]


class _Holdings:
    """Which of a model's parts holds which, and under what name."""

    def __init__(self, target: TraceTarget, reached: Set[Layer]) -> None:
        self._target, self._reached = target, reached
        parts = [part for _, part in target.adapter.parts(target.instance)]
        self._parts = {part.attrs[LAYER]: part for part in parts if LAYER in part.attrs}
        self._holders: dict[Instance, list[tuple[Instance, str]]] = defaultdict(list)
        seen = set(parts)
        for holder in parts:  # which grows by the other objects that they hold, such as a `partial`
            for name, value in _attributes(holder).items():
                for part in leaves(value):
                    if type(part) is Instance:
                        self._holders[part].append((holder, name))
                        parts += [part] * (part not in seen)
                        seen.add(part)

    def is_unreachable(self, layer: Layer) -> bool:
        part = self._parts.get(layer)
        path: list[tuple[Instance, str]] = []
        while part is not self._target.instance:
            if part is None or len(self._holders[part]) != 1 or len(path) > len(self._holders):
                return False
            path += self._holders[part]
            part = path[-1][0]
        own = [(holder, name) for holder, name in path if holder.cls.definition]
        # An edit of a method that never runs can change the verdict.
        self._target.vm.inspected.update(method.place for holder, _ in own for method in _methods(holder))
        if any(_hides_reads(holder, name) for holder, name in own):
            return False
        is_certain = True  # that the layer would have run, had the part at hand been called
        for holder, name in own:
            readers = [method for method in _methods(holder) if _reads(method, name)]
            is_certain = is_certain and (not readers or self._always_runs_alike(holder, readers))
            # Only a method that was run shows what it leaves out.
            if (
                (is_certain and self._has_run(_attributes(holder)[name]))
                if readers
                else self._has_run(holder)
            ):
                return not self._is_used_elsewhere(holder, name)
        return False

    def _has_run(self, value: object) -> bool:
        held = (leaf for leaf in leaves(value) if type(leaf) is Instance)
        parts = (part for each in held for _, part in self._target.adapter.parts(each))
        return any(part.attrs.get(LAYER) in self._reached for part in parts)

    def _always_runs_alike(self, holder: Instance, readers: list[Code]) -> bool:
        """Whether only `forward` reads the attribute, and nothing can change which layers that calls."""
        method = holder.cls.find(self._target.adapter.method)
        if type(method) is not Function or readers != [method.code] or len(method.code.parameters) != 2:
            return False
        syntax, own = list(parts_of(method.code.body)), _own_name(method.code)
        if any(isinstance(part, _BRANCHES) or getattr(part, "conditions", ()) for part in syntax):
            return False
        loops = [part for part in syntax if isinstance(part, tree.For | tree.Clause)]
        counters = {name for loop in loops for each in single_targets(loop.target) for name in names_in(each)}
        choices = [loop.iterable for loop in loops] + [
            part.index for part in syntax if isinstance(part, tree.Subscript) and own in names_in(part.value)
        ]
        layers = {name for name, value in _attributes(holder).items() if self._is_layers(value)}
        named = [part for part in syntax if isinstance(part, tree.Attribute) and part.value == tree.Name(own)]
        # A layer that is handed on or taken apart may run, or lend its weights, where that is not seen.
        called = [_container(part.function) for part in syntax if isinstance(part, tree.Call)]
        followed = {id(part) for part in (*called, *parts_of(tuple(choices)))}
        chosen_by = {part.name for part in parts_of(tuple(choices)) if isinstance(part, tree.Attribute)}
        return (
            names_in(tuple(choices)) <= {own, *counters, *_COUNTING}
            and chosen_by <= layers
            and all(id(part) in followed for part in named if part.name in layers)
            and not any(_is_handed_on(part, counters) for part in syntax)
        )

    def _is_layers(self, value: object) -> bool:
        return any(type(leaf) is Instance for leaf in leaves(value))

    def _is_used_elsewhere(self, holder: Instance, name: str) -> bool:
        """Whether the project reads that attribute of another object, or extends one of the classes."""
        view, classes = self._target.vm.process.files, [cls for cls in holder.cls.mro if cls.definition]
        from_outside = re.compile(rf"(?<!\bself)\.{re.escape(name)}\b|getattr\(.*[\"']{re.escape(name)}[\"']")
        if any(map(from_outside.search, view.texts_mentioning(name))):
            return True
        known = {cls.name for cls in classes}
        for cls in classes:
            heir = re.compile(rf"\bclass\s+(\w+)\s*\([^)]*\b{re.escape(cls.name)}\b")
            if any(set(heir.findall(text)) - known for text in view.texts_mentioning(cls.name)):
                return True
        return False


def _attributes(part: Instance) -> dict[str, object]:
    children = unboxed(part.attrs.get(_CHILDREN))
    held = part.attrs | (children if type(children) is dict else {})
    return {str(name): value for name, value in held.items() if name != _CHILDREN}


def _methods(holder: Instance) -> Iterator[Code]:
    """The code of all its classes' functions, be they overridden, properties or decorated."""
    pending = [value for cls in holder.cls.mro if cls.definition for value in cls.attrs.values()]
    for value in pending:
        if type(value) is Function:
            yield value.code
            pending += [each for each in value.frame.vars.values() if _is_wrapped(each, value, pending)]
        else:
            inner = (getattr(value, slot, None) for slot in ("function", "getter"))
            pending += [each for each in inner if type(each) is Function]


def _is_wrapped(value: object, wrapper: Function, seen: list[object]) -> bool:
    return type(value) is Function and wrapper.frame.parent is not None and all(value is not s for s in seen)


def _own_name(method: Code) -> str:
    return method.parameters[0].name if method.parameters else ""


def _container(callee: tree.Expression) -> tree.Expression:
    return _container(callee.value) if isinstance(callee, tree.Subscript) else callee


def _is_handed_on(part: tree.Syntax, counters: set[str]) -> bool:
    """Whether a loop's variable, which may be a layer, is an argument or has an attribute read."""
    given = part.arguments if isinstance(part, tree.Call) else ()
    given = (part.value,) if isinstance(part, tree.Attribute) else given
    return any(isinstance(each, tree.Name) and each.name in counters for each in given)


def _reads(method: Code, name: str) -> bool:
    """Whether it mentions the attribute, other than to build it."""
    syntax = list(parts_of(method.body))
    building: list[tree.Expression] = []
    for part in syntax if method.name in _CONSTRUCTORS else ():
        if isinstance(part, tree.Assign):
            building += [_container(each) for target in part.targets for each in single_targets(target)]
        elif isinstance(part, tree.Attribute) and part.name in _BUILDING:
            building.append(_container(part.value))
        elif isinstance(part, tree.For):  # a layer that is stored from there has a second holder
            building.append(part.iterable)
    mentions = {id(part) for part in syntax if isinstance(part, tree.Attribute) and part.name == name}
    return bool(mentions - set(map(id, building)))


def _hides_reads(holder: Instance, name: str) -> bool:
    """Whether its code may read the attribute in a way that a search for the name would miss."""
    members = (value for cls in holder.cls.mro if cls.definition for value in cls.attrs.values())
    has_unread_base = any(cls.open and cls.open.spot.kind != "unmodelled" for cls in holder.cls.mro)
    if "__" in name or has_unread_base or any(isinstance(member, Unknown) for member in members):
        return True
    held = leaves([value for key, value in holder.attrs.items() if not str(key).startswith("<")])
    if any(isinstance(value, Function | Bound | Wrapper) for value in held):  # which may enclose a layer
        return True
    return any(map(_takes_all_parts, _methods(holder)))


def _takes_all_parts(method: Code) -> bool:
    """Whether it may get at layers without naming them: `getattr(self, name)`, `self.children()`."""
    syntax, own = list(parts_of(method.body)), tree.Name(_own_name(method))
    attributes = [part for part in syntax if isinstance(part, tree.Attribute)]
    if method.name in _CONSTRUCTORS:
        return tree.Name("getattr") in syntax
    is_bare = syntax.count(own) > sum(part.value == own for part in attributes)
    return is_bare or tree.Name("super") in syntax or any(part.name in _ALL_PARTS for part in attributes)
