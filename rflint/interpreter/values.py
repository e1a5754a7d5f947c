"""The values that programs compute with.

Numbers, strings, None, tuples, lists, dicts, sets, ranges and slices stand for themselves, and a free
size is a `Size`. Everything else is one of the classes here.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar

from rflint.results.places import BlindSpot, Place, Site

if TYPE_CHECKING:
    from rflint.graph.nodes import Node
    from rflint.sizes import Length

T = TypeVar("T")
Value = Any
Keywords = dict[str, Value]

MISSING: Value = type("Missing", (), {"__repr__": lambda self: "MISSING"})()
# A dict with this key may have further keys, and a call with this keyword further arguments.
OPEN = "**\0"  # no real key: tables of operators do have "**"
# The method of a modelled class that is called when one of its objects is given to something unknown.
ON_ESCAPE = "<escape>"
# The method that libraries give an unknown: itself as an array, now that the number of its axes shows.
AS_RANKED = "<as ranked>"
UNKNOWN_RANK = "the number of this array's axes is unknown"  # why it is one of several
# Beside a class's `__annotations__`: the source text of each.
ANNOTATION_TEXTS = "__annotation_texts__"


class Linear(NamedTuple):
    """A sum of multiples of symbols, and a constant."""

    terms: dict[object, int]
    constant: Length
    is_number: bool  # False if it may be an array


class Interval(NamedTuple):
    symbol: object
    low: float
    high: float


class Claim(NamedTuple):
    """What an unknown test says of symbols where it holds, and where it fails."""

    holds: tuple[Interval, ...] = ()
    fails: tuple[Interval, ...] = ()


class Unknown:
    """A value that could not be worked out. What is computed from it is unknown for the same reason."""

    __slots__ = ("argument", "claim", "form", "name", "source", "spot")

    def __init__(
        self, spot: BlindSpot, source: Node | None = None, argument: str = "", name: str = ""
    ) -> None:
        self.spot = spot
        self.source = source  # stands for the tensors that it was computed from
        self.argument = argument  # the model's argument that would settle it: "cfg.depth"
        self.name = name  # the dotted name, for something in a library that was not read
        self.form: Linear | None = None  # see `symbols.py`
        self.claim: Claim | None = None

    def derived(self) -> Unknown:
        return (
            self
            if type(self) is Unknown and not self.name and self.form is None and self.claim is None
            else Unknown(self.spot, self.source, self.argument)
        )

    def __repr__(self) -> str:
        return f"Unknown({self.spot.reason})"


class Argument(Unknown):
    """A required argument of a model that nobody gave, of which some attributes may be declared."""

    __slots__ = ("declared",)

    def __init__(self, path: str, site: Site | None, declared: Keywords) -> None:
        hint = f"declare it: `# rflint: args=({path}=...)`"
        super().__init__(BlindSpot("required-argument", f"`{path}` has no value", site, hint), argument=path)
        self.declared = declared  # by dotted path

    def member(self, name: str) -> Value:
        path = f"{self.argument}.{name}"
        return self.declared[path] if path in self.declared else Argument(path, self.spot.site, self.declared)


class OneOf(Unknown):
    """One of a few values, after a condition that could not be decided. One may be `MISSING`."""

    __slots__ = ("options",)

    def __init__(self, cause: Unknown, options: Sequence[Value], source: Node | None = None) -> None:
        super().__init__(cause.spot, source, cause.argument)
        self.options: list[Value] = [
            inner for option in options for inner in (option.options if type(option) is OneOf else (option,))
        ]


class OneOfMany(Unknown):
    """One of too many objects to follow each. Only what it is called on is noted."""

    __slots__ = ("objects",)

    def __init__(self, cause: Unknown, objects: Sequence[Instance]) -> None:
        super().__init__(cause.spot, None, cause.argument)
        self.objects = objects


class UnknownItems(Unknown):
    """Any number of unknown items in a sequence, or one of a few lists of known ones.

    A list that holds one also ends with one, so that only its last item has to be looked at.
    """

    __slots__ = ("alternatives", "item")

    def __init__(
        self,
        cause: Unknown,
        alternatives: Sequence[Sequence[Value]] = (),
        source: Node | None = None,
        item: Value = MISSING,
    ) -> None:
        super().__init__(cause.spot, source or cause.source, cause.argument)
        self.alternatives = alternatives
        self.item = item  # in a list of data: what each of the items is like


def has_unknown_items(items: Sequence[Value]) -> bool:
    return bool(items) and type(items[-1]) is UnknownItems


def sealed(items: list[Value]) -> list[Value]:
    """The list, made to end with `UnknownItems` if it holds any."""
    if UnknownItems in map(type, items) and type(items[-1]) is not UnknownItems:
        items.append(UnknownItems(next(item for item in items if type(item) is UnknownItems), [()]))
    return items


class Class:
    __slots__ = (
        "attrs",
        "bases",
        "definition",
        "descriptors",
        "lookup",
        "meta",
        "mro",
        "name",
        "open",
        "setter",
    )

    def __init__(self, name: str, bases: Sequence[Class] = (), attrs: Keywords | None = None) -> None:
        self.name = name
        self.bases = tuple(bases)
        self.attrs: Keywords = {} if attrs is None else attrs
        self.mro: tuple[Class, ...] = (self, *_linearised(self.bases))
        self.lookup = [cls.attrs for cls in self.mro]
        self.meta: Class | None = most_derived_meta(bases)
        # Why attributes may be missing from it: a base class that could not be read.
        self.open: Unknown | None = next((base.open for base in bases if base.open), None)
        self.definition: Place | None = None  # None for a modelled class
        self.refresh()

    def refresh(self) -> None:
        """Notes what assignment to an instance's attribute has to go through."""
        self.setter = next(
            (attrs["__setattr__"] for attrs in self.lookup[:-1] if "__setattr__" in attrs), MISSING
        )
        self.descriptors: set[str] = {name for base in self.bases for name in base.descriptors}
        self.descriptors |= {name for name, attr in self.attrs.items() if is_data_descriptor(attr)}

    def find(self, name: str) -> Value:
        for attrs in self.lookup:
            if name in attrs:
                return attrs[name]
        return MISSING

    def __repr__(self) -> str:
        return f"<class '{self.name}'>"


def most_derived_meta(bases: Sequence[Value]) -> Class | None:
    metas = [base.meta for base in bases if type(base) is Class and base.meta]
    return max(metas, key=lambda meta: (meta.definition is not None, len(meta.mro)), default=None)


def _linearised(bases: tuple[Class, ...]) -> Iterable[Class]:
    """C3 order. Where there is none, as stand-in bases can bring about, the first head is taken."""
    if len(bases) == 1:
        return bases[0].mro
    pending = [list(base.mro) for base in bases]
    order = []
    while pending := [classes for classes in pending if classes]:
        heads = (classes[0] for classes in pending)
        head = next((h for h in heads if not any(h in classes[1:] for classes in pending)), pending[0][0])
        order.append(head)
        pending = [[cls for cls in classes if cls is not head] for classes in pending]
    return order


OBJECT = Class("object")


class Instance:
    __slots__ = ("attrs", "cls")

    def __init__(self, cls: Class, attrs: Keywords) -> None:
        self.cls = cls
        self.attrs = attrs

    def __repr__(self) -> str:
        return f"<{self.cls.name} object>"


class Wrapper(Instance, Generic[T]):
    """An instance of a modelled class, around host data that the program can't see and that never changes."""

    __slots__ = ("wrapped",)

    def __init__(self, cls: Class, wrapped: T, attrs: Keywords | None = None) -> None:
        super().__init__(cls, {} if attrs is None else attrs)
        self.wrapped = wrapped


class Boxed(Instance):
    """An instance of a subclass of a built-in type, such as a named tuple. It is a key like its content."""

    __slots__ = ("content",)

    def __init__(self, cls: Class, attrs: Keywords, content: Value) -> None:
        super().__init__(cls, attrs)
        self.content = content

    def __hash__(self) -> int:
        try:
            return hash(self.content)
        except TypeError:  # it is, or holds, something that can change
            return id(self)

    def __eq__(self, other: object) -> bool:
        return self is other or bool(self.content == unboxed(other))


def unboxed(value: Value) -> Value:
    return value.content if type(value) is Boxed else value


class Native:
    """A function that rflint models itself. `run` takes the machine, then the call's arguments."""

    __slots__ = ("attrs", "binds", "name", "number", "parameters", "run")

    count = 0

    def __init__(self, run: Callable[..., Value], name: str = "", binds: bool = False) -> None:
        self.number = Native.count  # one that is older than a build holds nothing that the build made
        Native.count += 1
        self.run = run
        self.name = name or run.__name__
        self.parameters: Keywords | None = None  # with defaults, for a `run` that takes `*args, **kwargs`
        self.binds = binds  # whether it is a method when found on a class
        self.attrs: Keywords = {}

    def __repr__(self) -> str:
        return f"<built-in function {self.name}>"


class Bound:
    __slots__ = ("function", "receiver")

    def __init__(self, function: Value, receiver: Value) -> None:
        self.function = function
        self.receiver = receiver


class Property:
    __slots__ = ("deleter", "getter", "setter")

    def __init__(self, getter: Value, setter: Value = None, deleter: Value = None) -> None:
        self.getter = getter
        self.setter = setter
        self.deleter = deleter


def is_data_descriptor(attr: Value) -> bool:
    if type(attr) is Property:
        return attr.setter is not None
    return type(attr) is Instance and attr.cls.find("__set__") is not MISSING


class Unbound:
    """A static method or a class method."""

    __slots__ = ("function", "takes_class")

    def __init__(self, function: Value, takes_class: bool) -> None:
        self.function = function
        self.takes_class = takes_class


class Super:
    __slots__ = ("after", "receiver")

    def __init__(self, after: Class, receiver: Value) -> None:
        self.after = after
        self.receiver = receiver


class Stream:
    """An iterator. An endless one ends unknown.

    `advance` adds the next items, or all the rest if it is given True, and says whether it may add more.
    """

    __slots__ = ("advance", "items", "state")

    def __init__(self, items: Sequence[Value], advance: Callable[[bool], bool] | None = None) -> None:
        self.items = items
        self.advance = advance
        self.state: Keywords = {"position": 0}

    def rest(self) -> list[Value]:
        """The items that have not been taken yet."""
        if self.advance:
            self.advance(True)
        position = self.state["position"]
        return [UnknownItems(position)] if isinstance(position, Unknown) else list(self.items[position:])
