"""One execution: a top-level statement, a build of a model or a pass through it, and what it saw."""

from __future__ import annotations

from dataclasses import dataclass, field

from rflint.interpreter.budget import Budget
from rflint.interpreter.errors import RaisedError
from rflint.interpreter.values import Class, Interval, Value
from rflint.results.places import BlindSpot, Place
from rflint.sizes import EVERY_SIZE, Domain, Variable
from rflint.sizes.thresholds import Thresholds


class Recorder:
    """The log of what a program does to tensors, as far as control flow edits it. This one is empty."""

    def __init__(self) -> None:
        self.model_calls = 0  # that a script made, each with other arguments
        self.own_work = 0  # operations on data that no model made
        self.repeats: list[int] = []  # for each call that was made again, its number among those

    def mark(self) -> int:
        """The log's present end."""
        return 0

    def progress(self) -> int:
        """A number that grows whenever something is added to a model."""
        return 0

    def layer_mark(self) -> int:
        """The present end of its list of layers."""
        return 0

    def builds_window(self, mark: int) -> bool:
        """Whether a layer with a window was built since the mark."""
        return False

    def loads_batch(self, mark: int) -> bool:
        """Whether data was read since the mark."""
        return False

    def work_on_arrays(self, mark: int) -> object:
        """A digest of what was logged since the mark, or None if any of it may be a part of a model."""
        return None

    def discard(self, mark: int) -> None:
        """Drops what was logged since the mark, as it led to an exception."""

    def mark_uncertain(self, mark: int, cause: BlindSpot, second_arm: int | None) -> None:
        """Notes that what was logged since the mark ran under an undecided condition.

        `second_arm` marks where the other arm began. A loop of unknown length has none.
        """

    def mark_errors_caught(self, mark: int) -> None:
        """Notes that the program recovers from any error in what was logged since the mark."""


@dataclass(slots=True, eq=False)
class Usage:
    """What a model's build and its passes needed."""

    definitions: set[Place] = field(default_factory=set)  # the functions and classes that were called
    classes: set[Class] = field(default_factory=set)  # that were instantiated
    # The model's unknown arguments that a loop count waited for, and whether it was for their length.
    counts: dict[str, bool] = field(default_factory=dict)
    # Those that picked from a table, with its keys.
    keys: dict[str, list[Value]] = field(default_factory=dict)

    def add(self, other: Usage) -> None:
        self.definitions |= other.definitions
        self.classes |= other.classes
        self.counts |= other.counts
        self.keys |= other.keys


@dataclass(slots=True, eq=False)
class Execution:
    budget: Budget
    recorder: Recorder = field(default_factory=Recorder)
    usage: Usage = field(default_factory=Usage)

    # Where control stands.
    domain: Domain = EVERY_SIZE  # the input sizes at which it gets here
    forks: int = 0  # undecided conditions around the running code
    doubts: int = 0  # those of them that do not follow from the input size
    bounds: tuple[Interval, ...] = ()  # what the unknown conditions around this point say of symbols
    recursions: list[tuple[Place, int]] = field(default_factory=list)  # functions entered under n doubts
    handling: RaisedError | None = None
    catchers: int = 0  # `try` blocks and built-ins around the running code that wait for an exception
    decorating: int = 0  # decorated definitions that are being made
    is_collating: bool = False  # inside the program's function that makes a batch
    imports_may_fail: bool = False  # inside a `try` that imports, where a missing package raises

    # What it saw.
    pins: dict[Variable, int] = field(default_factory=dict)  # values that free sizes were compared with
    thresholds: Thresholds = field(default_factory=Thresholds)
    assumed_large: int = 0  # comparisons that were decided only by taking a free size to be large
    kept_sizes: int = 0  # lists whose items were given a number by one round of a loop
    not_periodic: bool = False  # a size was lost that a concrete input would give
    unknown_guard: BlindSpot | None = None  # an assert or raise on a size, whose test is unknown
