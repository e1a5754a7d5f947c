"""What a call made, as steps that make the same again for another call, at another site."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import fields
from operator import attrgetter

from msgspec import Struct, structs

from rflint.graph.nodes import Layer, Node
from rflint.interpreter.frames import Function, Namespace
from rflint.interpreter.journal import Containers
from rflint.interpreter.values import MISSING, Bound, Boxed, Class, Instance, Native, Unknown, Value
from rflint.results.places import BlindSpot, Site
from rflint.tracing.summaries.keys import ATOMS, UnsummarisableError
from rflint.tracing.tensors import Tensor

Step = Callable[[list[Value]], Value]  # makes one object from the earlier ones

_OTHER_FIELDS = attrgetter(*(field.name for field in fields(Layer)[2:]))


class Template:
    """Objects are numbered: the call's site, its mutable arguments, and then one for each step."""

    __slots__ = ("containers", "links", "steps")

    def __init__(self) -> None:
        self.steps: list[Step] = []
        self.containers: list[int] = []
        # Containers may hold each other in a circle, so their made items are put in last.
        self.links: list[tuple[int, Value, int]] = []

    def fill(self, site: Site | None, given: Sequence[Value], known: Containers) -> list[Value]:
        """All objects by number. The new containers are noted among the journal's `known`."""
        made: list[Value] = [site, *given]
        for step in self.steps:
            made.append(step(made))
        for container, key, item in self.links:
            made[container][key] = made[item]
        for number in self.containers:
            known[id(made[number])] = made[number]
        return made


class TemplateMaker:
    def __init__(
        self,
        site: Site | None,
        given: Sequence[Value],
        made: Containers,
        is_constant: Callable[[Value], bool],
    ) -> None:
        """`made` has the containers that the call made."""
        self.template = Template()
        self._made, self._is_constant = made, is_constant
        self._numbers = {id(each): number for number, each in enumerate((site, *given))}
        self._count = len(given) + 1
        self._unlinked: list[tuple[int, Value]] = []

    def number_of(self, value: Value) -> int:
        """Adds a value with all that it holds. Raises `UnsummarisableError`."""
        number = self._always_numbered(value)
        while self._unlinked:
            container, content = self._unlinked.pop()
            is_dict = type(content) is dict
            if is_dict and not ATOMS.issuperset(map(type, content)):
                raise UnsummarisableError
            for key, item in content.items() if is_dict else enumerate(content):
                if type(item) not in ATOMS and (inner := self._number(item)) is not None:
                    self.template.links.append((container, key, inner))
        return number

    def _always_numbered(self, value: Value) -> int:
        number = self._number(value)
        return self._add(None, lambda made: value) if number is None else number

    def _add(self, value: Value, step: Step) -> int:
        self.template.steps.append(step)
        if value is not None:
            self._numbers[id(value)] = self._count
        self._count += 1
        return self._count - 1

    def _number(self, value: Value) -> int | None:
        """The value's number in the template. None for a value that all copies can share."""
        kind = type(value)
        if kind in ATOMS:
            return None
        if id(value) in self._numbers:
            return self._numbers[id(value)]
        if kind in _MAKERS:
            step = _MAKERS[kind](self, value)
            return step and self._add(value, step)
        if kind is dict or kind is list:
            return self._container(value)
        is_code = kind is Function or kind is Class or kind is Native
        if self._is_constant(value) if is_code else _is_immutable(value):
            return None
        raise UnsummarisableError

    def _container(self, container: Value) -> int:
        if id(container) not in self._made:
            raise UnsummarisableError  # it is not known whether each call would make its own
        content = container.copy()
        number = self._add(container, lambda made: content.copy())
        self.template.containers.append(number)
        self._unlinked.append((number, content))
        return number

    def _tuple(self, items: tuple[Value, ...]) -> Step | None:
        if ATOMS.issuperset(map(type, items)):
            return None
        parts = [(self._number(item), item) for item in items]
        if all(number is None for number, _ in parts):
            return None
        return lambda made: tuple([item if number is None else made[number] for number, item in parts])

    def _instance(self, instance: Instance) -> Step:
        kind, cls, attrs = type(instance), instance.cls, self._number(instance.attrs)
        if (
            attrs is None
            or not self._is_constant(cls)
            or hasattr(instance, "view")
            or hasattr(instance, "views")
        ):
            raise UnsummarisableError
        return lambda made: kind(cls, made[attrs])

    def _boxed(self, boxed: Boxed) -> Step:
        if not self._is_constant(cls := boxed.cls):
            raise UnsummarisableError
        attrs, content = self._always_numbered(boxed.attrs), self._always_numbered(boxed.content)
        return lambda made: Boxed(cls, made[attrs], made[content])

    def _bound(self, bound: Bound) -> Step:
        function, receiver = self._always_numbered(bound.function), self._always_numbered(bound.receiver)
        return lambda made: Bound(made[function], made[receiver])

    def _site(self, site: Site) -> Step | None:
        place, caller = site.place, self._number(site.caller)
        return None if caller is None else lambda made: Site(place, made[caller])

    def _layer(self, layer: Layer) -> Step:
        label, origin, rest = layer.label, self._number(layer.origin), _OTHER_FIELDS(layer)
        if origin is None or layer.handle is not None:
            raise UnsummarisableError
        return lambda made: Layer(label, made[origin], *rest)

    def _blind_spot(self, spot: BlindSpot) -> Step | None:
        site = self._number(spot.site)
        return None if site is None else lambda made: structs.replace(spot, site=made[site])

    def _unknown(self, unknown: Unknown) -> Step | None:
        if unknown.source or unknown.form or unknown.claim:
            raise UnsummarisableError
        spot, argument, name = self._number(unknown.spot), unknown.argument, unknown.name
        return None if spot is None else lambda made: Unknown(made[spot], None, argument, name)

    def _node(self, node: Node) -> Step:
        """A weight or another constant. No finding stands in its recipe, so copies share that."""
        if node.inputs or node.layer or node.blind_spot:
            raise UnsummarisableError
        site, original = self._always_numbered(node.site), copy(node)

        def make(made: list[Value]) -> Node:
            new = copy(original)
            new.site = made[site]
            return new

        return make


def _is_immutable(value: Value) -> bool:
    """Operations are frozen structs."""
    return isinstance(value, Namespace | Struct) or value is MISSING


_MAKERS: dict[type, Callable[[TemplateMaker, Value], Step | None]] = {
    tuple: TemplateMaker._tuple,
    Instance: TemplateMaker._instance,
    Tensor: TemplateMaker._instance,
    Boxed: TemplateMaker._boxed,
    Bound: TemplateMaker._bound,
    Site: TemplateMaker._site,
    Layer: TemplateMaker._layer,
    BlindSpot: TemplateMaker._blind_spot,
    Unknown: TemplateMaker._unknown,
    Node: TemplateMaker._node,
}
