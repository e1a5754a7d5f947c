"""Bounds on the interpreter's work. They are counts, so a result never depends on the machine's speed."""

MAX_STEPS = 1_000_000  # calls and loop iterations, to build one model or to pass through it once
MAX_SCRIPT_STEPS = 150_000  # for one top-level statement, or a function, until it builds a layer
MAX_CALL_DEPTH = 150
MAX_INTEGER_BITS = 4096
MAX_ITEMS = 200_000  # in a container or a string
MAX_STREAM_ITEMS = 2_000  # taken from a generator; the rest is unknown
MAX_OPTIONS = 4  # values that a variable may be one of, before it is plainly unknown
MAX_NESTED_DOUBT = 40  # undecided conditions inside one another


class LimitError(Exception):
    """The work on one model went past a bound. The message names it."""
