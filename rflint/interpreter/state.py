"""The state of one interpretation, and the points at which a framework joins in."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Any, TypeVar

from rflint.interpreter.classes import exception_class
from rflint.interpreter.journal import Journal
from rflint.interpreter.limits import MAX_STEPS, LimitError
from rflint.interpreter.values import MISSING, Class, Instance, Keywords, RaisedError, Unknown, Value
from rflint.results.places import BlindSpot, Place, Site
from rflint.sizes import EVERY_SIZE, Condition, Variable

if TYPE_CHECKING:
    from rflint.interpreter.importer import Importer

T = TypeVar("T")


class Interpreter(Journal):
    importer: Importer
    entry_method = ""  # the name of the methods that `stands_for_call` is asked about

    def __init__(self) -> None:
        super().__init__()
        self.site: Site | None = None  # the call being made
        self.fuel = MAX_STEPS
        self.calls: list[tuple[Value, Keywords]] = []  # the running functions, with their variables
        self.constructing: list[tuple[Value, Sequence[Value], Keywords]] = []  # running `__init__` calls
        self.forks = 0  # undecided conditions around the code that is running
        self.doubts = 0  # those of them that do not follow from the input size
        self.recursions: list[Any] = []  # functions entered under a doubt
        self.domain = EVERY_SIZE  # the input sizes at which execution gets here
        self.pins: dict[Variable, int] = {}  # values that free sizes were compared with
        self.taken_as_large = 0  # comparisons that came out as they do only because a free size is large
        self.not_periodic = False
        self.unknown_guard: BlindSpot | None = None  # an assert or raise whose test is unknown
        self.log: list[Any] = []  # what the framework did; a fork drops entries or clears their `certain`
        self.used: set[Any] = set()  # the `Code` of each function and class that was called
        self.called: set[Any] = set()  # the same, for the whole file
        self.counts: set[str] = set()  # the model's arguments that a loop count was waiting for
        self.sequences: set[str] = set()  # those whose length was
        self.put_off = 0  # calls of whole models that were noted instead of run
        self.handling: RaisedError | None = None

    def start(self, fuel: int, site: Site | None) -> None:
        """Begins a build or a pass, with nothing known about the input size."""
        self.fuel, self.site, self.domain, self.pins = fuel, site, EVERY_SIZE, {}
        self.not_periodic, self.unknown_guard = False, None

    def step(self, count: int = 1) -> None:
        self.fuel -= count
        if self.fuel < 0:
            self.out_of_fuel()

    def out_of_fuel(self) -> None:
        raise LimitError(f"it takes more than {MAX_STEPS:,} steps")

    def fresh(self, container: T) -> T:
        """Says that a list, dict or set is new: nothing to undo, and no version in a fork's other arm."""
        self.level[id(container)] = container, None
        return container

    def new(self, cls: Class, attrs: Keywords) -> Instance:
        self.level[id(attrs)] = attrs, None
        return Instance(cls, attrs)

    def error(self, name: str, message: str = "") -> RaisedError:
        return RaisedError(Instance(exception_class(name), {"args": (message,)}), self.site)

    def unknown(self, kind: str, reason: str, *causes: Value) -> Unknown:
        return self.computed_from(Unknown(BlindSpot(kind, reason, self.site)), causes)

    def computed_from(self, cause: Unknown, values: Iterable[Value]) -> Unknown:
        """The result of an operation on those values that is unknown because of `cause`."""
        source = self.source_of(cause, values)
        return cause.derived() if source is cause.source else Unknown(cause.spot, source, cause.argument)

    # What a framework overrides.

    def fork_steps(self) -> int:
        """What an undecided condition counts for."""
        return 20

    def progress(self) -> int:
        """A number that changes whenever something is added to a model."""
        return len(self.log)

    def excuse(self, start: int) -> None:
        """Says that the code recovers from any error in what was logged from `start` on."""

    def copied(self, value: Value) -> Value:
        """A deep copy of one of the framework's own records."""
        return value

    def aside(self) -> AbstractContextManager[None]:
        """Keeps what an imported module does as it loads out of the model that made it load."""
        return nullcontext()

    def source_of(self, cause: Unknown, values: Iterable[Value]) -> Any:
        """Records that something unknown read those values, for `Unknown.source`."""
        return cause.source

    def join_tensors(self, a: Value, b: Value, test: Condition | Unknown, repeated: bool) -> Value:
        """One value for two arms of a fork, or `MISSING` if they are not the framework's."""
        return MISSING

    def method_of_unknown(self, name: str) -> Value:
        """A method that tells something whatever it is called on, or `MISSING`."""
        return MISSING

    def stand_in_base(self, attrs: Keywords) -> Class | None:
        """What a base class that could not be read must be, to judge by its subclass's attributes."""
        return None

    def stands_for_call(self, method: Value) -> bool:
        """Whether a call of that bound method is to be taken as a call of its object."""
        return False

    def handed_over(self, arguments: Iterable[Value]) -> None:
        """Called with the arguments of an unknown function, as in `trainer.fit(Net())`."""

    def assigned(self, place: Place, name: str, value: Value) -> None:
        """Called when the checked file binds an object, or something unknown, to a name."""
