"""Which scope each name belongs to, and the closures that read and write it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from rflint.interpreter.frames import Evaluator, Frame
from rflint.interpreter.values import MISSING, Unknown, Value
from rflint.results.places import BlindSpot, Place, Site
from rflint.syntax import tree
from rflint.syntax.walking import bound_names, statements_of

Storer = Callable[[Frame, Value], None]


@dataclass
class Scope:
    path: str
    kind: Literal["module", "class", "function"]
    parent: Scope | None = None
    local_names: set[str] = field(default_factory=set)
    global_names: set[str] = field(default_factory=set)
    first_parameter: str | None = None  # for `super()`
    # A comprehension runs in the frame around it, with its variables under other names.
    renamed: dict[str, str] = field(default_factory=dict)
    span: tree.Span = (1, 1, 1, 1)  # of the statement being compiled
    class_name: str = ""  # of the class that the code stands in
    postpones_annotations: bool = False

    def mangled(self, name: str) -> str:
        """`_Net__conv` for `__conv` in the class `Net`."""
        is_private = name[:2] == "__" and name[-2:] != "__" and self.class_name.strip("_")
        return f"_{self.class_name.lstrip('_')}{name}" if is_private else name

    def place(self, span: tree.Span | None = None) -> Place:
        return Place(self.path, *(span or self.span))

    def enter(
        self,
        kind: Literal["class", "function"],
        body: tree.Block,
        parameters: tuple[str, ...] = (),
        name: str = "",
    ) -> Scope:
        declared = [statement for statement in statements_of(body) if type(statement) is tree.Declare]
        outside = {name for statement in declared for name in statement.names}
        global_names = {
            name for statement in declared if statement.kind == "global" for name in statement.names
        }
        local_names = {*parameters, *bound_names(body)} - outside
        return Scope(
            self.path,
            kind,
            self,
            local_names,
            global_names,
            next(iter(parameters), None),
            span=self.span,
            class_name=name or self.class_name,
            postpones_annotations=self.postpones_annotations,
        )

    def locate(self, name: str) -> tuple[int, str] | None:
        """How many frames out the variable is, and its key there. None for a global."""
        scope: Scope | None = self
        distance = 0
        while scope is not None and name not in scope.global_names:
            if name in scope.renamed:
                return distance, scope.renamed[name]
            visible = scope.kind == "function" or (scope.kind == "class" and not distance)
            if (visible and name in scope.local_names) or (scope.kind == "class" and name == "__class__"):
                return distance, scope.mangled(name) if scope.kind == "class" else name
            scope, distance = scope.parent, distance + 1
        return None


def loader(scope: Scope, name: str) -> Evaluator:
    place, location = scope.place(), scope.locate(name)

    def undefined(frame: Frame) -> Value:
        vm = frame.vm
        # `try: next(batches)`, with a handler that makes them, is a way to start a loop.
        is_awaited = vm.execution.catchers and vm.process.run and not vm.execution.imports_may_fail
        if is_awaited and (location or (scope.kind == "module" and name in frame.module.names(vm))):
            vm.site = Site(place, frame.site)
            raise vm.error("UnboundLocalError" if location else "NameError", f"`{name}` has no value yet")
        return Unknown(BlindSpot("undefined-name", f"`{name}` is not defined", Site(place, frame.site)))

    def load_global(frame: Frame) -> Value:
        value = frame.module.values.get(name, MISSING)
        if value is MISSING:
            value = frame.module.resolve(frame.vm, name)
        return undefined(frame) if value is MISSING else value

    if location is None and scope.kind != "module":
        return load_global
    distance, key = location or (0, name)
    unbound = undefined if scope.kind == "function" else load_global
    if scope.kind == "class" and scope.parent and not distance:
        outer = loader(scope.parent, name)
        return lambda frame: frame.vars[key] if key in frame.vars else outer(frame_at(frame, 1))

    def load_local(frame: Frame) -> Value:
        try:
            return frame.vars[key]
        except KeyError:
            return unbound(frame)

    return (lambda frame: load_local(frame_at(frame, distance))) if distance else load_local


def local_key(scope: Scope, node: tree.Expression) -> str | None:
    """Where a plain variable of the running function is among its frame's, for closures that skip a call."""
    location = scope.locate(node.name) if isinstance(node, tree.Name) else None
    return location[1] if location and not location[0] else None


def storer(scope: Scope, name: str) -> Storer:
    location = scope.locate(name)
    if location is None and name in scope.global_names:
        return lambda frame, value: frame.module.assign(frame.vm, name, value)
    distance, key = location or (0, name)

    def store_local(frame: Frame, value: Value) -> None:
        frame.vars[key] = value

    def store_outer(frame: Frame, value: Value) -> None:
        variables = frame_at(frame, distance).vars
        frame.vm.touch(variables)
        variables[key] = value

    return store_outer if distance else store_local


def frame_at(frame: Frame, distance: int) -> Frame:
    for _ in range(distance):
        assert frame.parent is not None
        frame = frame.parent
    return frame
