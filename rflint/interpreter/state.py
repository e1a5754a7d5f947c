"""The interpreter's state, and the points at which tracing joins in."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple, Protocol, TypeVar

from rflint.interpreter.budget import MAX_STEPS, Budget
from rflint.interpreter.errors import RaisedError, exception_class
from rflint.interpreter.execution import Execution, Usage
from rflint.interpreter.journal import Journal
from rflint.interpreter.process import Process
from rflint.interpreter.values import MISSING, Bound, Class, Instance, Keywords, OneOf, Unknown, Value
from rflint.results.places import BlindSpot, Place, Site, UnknownKind
from rflint.sizes import Condition

if TYPE_CHECKING:
    from rflint.graph.nodes import Node

E = TypeVar("E", bound=Execution)


class Loader(Protocol):
    """What running code needs of the importer."""

    def find(self, name: str) -> Value: ...

    def import_module(self, vm: Interpreter, name: str) -> Value: ...

    def import_whole(self, vm: Interpreter, name: str) -> Value:
        """The module, for `import name`, which may be done only for its effect."""

    def execute(self, vm: Interpreter, path: str, text: str, module: Value) -> None: ...

    def import_file(self, vm: Interpreter, path: str) -> Value: ...

    def import_name(self, vm: Interpreter, module: str, name: str) -> Value: ...

    def may_be_registry(self, vm: Interpreter, mapping: dict[Value, Value]) -> None: ...

    def is_registry(self, mapping: dict[Value, Value]) -> bool: ...

    def fill_registry(self, vm: Interpreter, mapping: dict[Value, Value], key: str) -> None: ...


class Construction(NamedTuple):
    """A running call of `__init__`."""

    instance: Instance
    method: Value
    arguments: Sequence[Value]
    keywords: Keywords


class Interpreter:
    """The state of one program. Nothing that a program does is seen by another."""

    entry_method = ""  # the name of the methods that `stands_for_call` is asked about

    def __init__(self, loader: Loader, process: Process) -> None:
        self.loader = loader
        self.process = process
        self.journal = Journal()
        self.touch, self.fresh = self.journal.touch, self.journal.fresh
        # Attributes that the program gave to modelled classes and functions, which themselves never change.
        self.patches: dict[tuple[object, str], Value] = {}
        self.keys: dict[Class, list[Instance]] = {}  # objects that are keys by value, one of each value
        self.site: Site | None = None  # the call being made
        self.stack: list[tuple[Value, Keywords]] = []  # the running functions, with their variables
        self.constructing: list[Construction] = []
        self.usages: set[Usage] = set()  # of all executions
        self.inspected: set[Place] = set()  # the functions whose bodies were read without being run
        self.repetitive_loops: set[object] = set()  # that were left, as their rounds did the same to data
        self.lazy_items: dict[int, Value] = {}  # by `id`: the lists that iterators fill as they are asked
        self.is_summarising = False
        self.unsummarised: set[object] = set()  # the code and the classes whose calls are not worth it
        self.unrepeatable = 0  # counts what a summary could not do again, such as reading a caller's frame
        self.execution = self.new_execution(Budget(MAX_STEPS))
        self.budget = self.execution.budget
        self.usages.add(self.execution.usage)

    @contextmanager
    def executing(self, execution: E, site: Site | None = None) -> Iterator[E]:
        outer, outer_site = self.execution, self.site
        self._switch_to(execution)
        self.usages.add(execution.usage)
        self.site = site or outer_site
        try:
            yield execution
        finally:
            self._switch_to(outer)
            self.site = outer_site

    def _switch_to(self, execution: Execution) -> None:
        self.execution, self.budget = execution, execution.budget

    @contextmanager
    def catching(self) -> Iterator[None]:
        """Marks that a modelled function catches the program's exceptions meanwhile."""
        execution = self.execution
        execution.catchers += 1
        try:
            yield
        finally:
            execution.catchers -= 1

    def step(self, count: int = 1) -> None:
        self.budget.spend(count)

    def new(self, cls: Class, attrs: Keywords) -> Instance:
        return Instance(cls, self.fresh(attrs))

    def error(self, name: str, message: str = "") -> RaisedError:
        return RaisedError(Instance(exception_class(name), {"args": (message,)}), self.site)

    def unpacking_error(self, items: Sequence[Value], count: int) -> RaisedError:
        return self.error("ValueError", f"expected {count} values to unpack, got {len(items)}")

    def unknown(self, kind: UnknownKind, reason: str, *causes: Value) -> Unknown:
        return self.computed_from(Unknown(BlindSpot(kind, reason, self.site)), causes)

    def computed_from(self, cause: Unknown, values: Iterable[Value]) -> Unknown:
        """The result of an operation on those values that is unknown because of `cause`."""
        source = self.source_of(cause, values)
        return cause.derived() if source is cause.source else Unknown(cause.spot, source, cause.argument)

    # What the tracer overrides.

    def new_execution(self, budget: Budget, continued: bool = False) -> Execution:
        """An execution for a top-level statement. One that is `continued` adds to the present log."""
        return Execution(budget)

    def call_once(
        self,
        run: Callable[..., Value],
        code: object,
        callee: Value,
        arguments: Sequence[Value],
        keywords: Keywords,
    ) -> Value:
        """`run(self, callee, arguments, keywords)`, or a copy of what that gave before."""
        return run(self, callee, arguments, keywords)

    def copied(self, value: Value) -> Value:
        """A deep copy of one of the tracer's own records."""
        return value

    def source_of(self, cause: Unknown, values: Iterable[Value]) -> Node | None:
        """The node that records that something unknown read those values."""
        return cause.source

    def join_tensors(self, a: Value, b: Value, test: Condition | Unknown, repeated: bool) -> Value:
        """One value for two arms of a fork, or `MISSING` if they are no tensors."""
        return MISSING

    def stands_for(self, sample: Value, other: Value) -> bool:
        """Whether it is data that the other may be just like, but of which more is known."""
        return False

    def typical_item(self, items: Sequence[Value], cause: Unknown) -> Value:
        """A value that stands for any of those items of data, or `MISSING` where data is not followed."""
        return MISSING

    def narrowed(self, value: Value, numbers: dict[object, int]) -> Value:
        """The value, now that those symbols are known."""
        return value

    def is_unranked(self, value: Value) -> bool:
        """Whether it is an array of data with a tensor for each rank that it may have."""
        return False

    def is_outside_models(self) -> bool:
        return False

    def is_data(self, *values: Value) -> bool:
        return False

    def of_rank(self, value: Value, rank: int) -> Value:
        """The value, now that it is known to have so many axes."""
        return value

    def with_option(self, value: Value, either: OneOf, option: Value) -> Value:
        """The value, now that `either` is known to be that option."""
        return value

    def note_rounding(self, divisor: int) -> None:
        """Notes that an unknown size is divided by that number."""

    def unwrapped(self, callee: Value) -> Value:
        """The object that a wrapper only passes its calls on to, or else the callee itself."""
        return callee

    def call_with_each(
        self, either: OneOf, callee: Value, arguments: Sequence[Value], keywords: Keywords
    ) -> Value:
        """The result of a script's call for each option of an argument that stopped it, or else `MISSING`."""
        return MISSING

    def library_attribute(self, owner: Value, name: str) -> Value:
        """An attribute of a library's type, for a plain or unknown value that must be of it. Or `MISSING`."""
        return MISSING

    def stand_in_base(self, attrs: Keywords) -> Class | None:
        """What a base class that could not be read must be, to judge by its subclass's attributes."""
        return None

    def stands_for_call(self, method: Bound) -> bool:
        """Whether a call of that bound method is to be taken as a call of its object."""
        return False

    def is_inert(self, code: Value, arguments: Sequence[Value], keywords: Keywords) -> bool:
        """Whether a call in a constructor would change nothing that is modelled, so that it need not run."""
        return False

    def on_escape(self, callee: Unknown, arguments: Sequence[Value]) -> None:
        """Called when something unknown is called, as in `trainer.fit(Net())`."""

    def on_call_of_any(
        self, objects: Sequence[Instance], arguments: Sequence[Value], keywords: Keywords
    ) -> None:
        """Called when one of these is called, and it is not known which."""

    def on_call_for_effect(self, callee: Unknown, arguments: Sequence[Value], result: Value) -> None:
        """Called after something unknown was called in a statement of its own."""

    def recover(self, error: RaisedError) -> Unknown:
        """The value of an expression that raised, if the program is followed past that. Else raises it."""
        raise error

    def on_built(self, construction: Construction) -> None:
        """Called when an object of a class in source has been made."""

    def on_call(self, function: Value, variables: Keywords) -> None:
        """Called when one of the project's functions starts, with its arguments by name."""

    def on_failed_build(self, cls: Class, error: RaisedError) -> None:
        """Called when a constructor raises."""

    def on_return(self, name: str, place: Place, value: Instance) -> None:
        """Called when one of the project's functions returns an object."""

    def on_assignment(self, place: Place, name: str, value: Value, frame: Value) -> None:
        """Called when the project's code binds an object, or something unknown, to a name."""
