"""Bounds on the interpreter's work. They are counts, so a result never depends on the machine's speed."""

from typing import NoReturn

from rflint.interpreter.errors import LimitError

MAX_STEPS = 1_000_000  # calls and loop iterations, to build one model or to pass through it once
MAX_SCRIPT_STEPS = 150_000  # for one top-level statement, until it builds a layer
MAX_SEARCH_STEPS = 20_000  # for a function, until it builds a layer
MAX_LATE_SEARCH_STEPS = 1_500  # the same, once a file's functions have spent `MAX_SCRIPT_STEPS` in vain
MAX_IDLE_STEPS = 10_000  # in a loop that adds nothing to a model; what it goes on to compute is unknown
MUCH_WORK = 2_000  # operations of a script on its data, past which even short loops and generators are cut
MAX_CALL_DEPTH = 150
MAX_INTEGER_BITS = 4096
MAX_ITEMS = 200_000  # in a container or a string
MAX_STREAM_ITEMS = 2_000  # taken from a generator; the rest is unknown
MAX_OBJECT_KEYS = 200  # unequal objects of one class that are keys by value
MAX_STEPS_DRAWN = 24  # functions among which a script picks by chance, such as augmentations
MAX_OPTIONS = 4  # values that a variable may be one of, before it is plainly unknown
MAX_RANKS = 6  # the same, for an array with an unknown number of axes
MAX_NESTED_DOUBT = 64  # undecided conditions inside one another
MAX_PACKAGE_DOUBT = 3  # those of them in installed packages, under which their chores are not followed


class Budget:
    """The steps that one execution may take: calls, iterations, forks, and long work inside one operation.

    Running out raises `LimitError`. Whoever catches that makes unknown what the rest might have written.
    """

    __slots__ = ("left", "limit")

    def __init__(self, limit: int) -> None:
        self.limit = self.left = limit

    @property
    def spent(self) -> int:
        return self.limit - self.left

    @property
    def is_full_size(self) -> bool:
        return self.limit == MAX_STEPS

    @property
    def fork_steps(self) -> int:
        """The cost of an undecided condition. Code with many before its first layer is hardly a model's."""
        return 20 if self.is_full_size else 200

    def spend(self, steps: int = 1) -> None:
        self.left -= steps
        if self.left < 0:
            self.give_up()

    def give_up(self) -> NoReturn:
        if self.is_full_size:
            raise LimitError(f"it takes more than {self.limit:,} steps")
        raise LimitError(f"it builds no layer in its first {self.limit:,} steps", "unfinished")

    def extend(self) -> None:
        """Grants the full number of steps, which code earns by building a layer."""
        self.left += MAX_STEPS - self.limit
        self.limit = MAX_STEPS
