"""Bounds on the interpreter's work. They are counts, so a result never depends on the machine's speed."""

from rflint.interpreter.values import RaisedError
from rflint.results.places import BlindSpot, Site

MAX_STEPS = 1_000_000  # calls and loop iterations, to build one model or to pass through it once
MAX_SCRIPT_STEPS = 150_000  # for one top-level statement, until it builds a layer
MAX_SEARCH_STEPS = 20_000  # for a function, until it builds a layer
MAX_LATE_SEARCH_STEPS = 1_500  # the same, once a file's functions have spent `MAX_SCRIPT_STEPS` in vain
MAX_IDLE_STEPS = 10_000  # in a loop that adds nothing to a model; what it goes on to compute is unknown
MAX_CALL_DEPTH = 150
MAX_INTEGER_BITS = 4096
MAX_ITEMS = 200_000  # in a container or a string
MAX_STREAM_ITEMS = 2_000  # taken from a generator; the rest is unknown
MAX_OPTIONS = 4  # values that a variable may be one of, before it is plainly unknown
MAX_NESTED_DOUBT = 40  # undecided conditions inside one another


class LimitError(Exception):
    """The work on one model went past a bound. The message names it."""

    # "limit" if the model is too large, "undecided" if only the many ways that it may go are.
    kind = "limit"


def failure_spot(error: Exception, site: Site | None) -> BlindSpot:
    """For an exception of the analysed program, a `LimitError` or a `RecursionError`."""
    if isinstance(error, RaisedError):
        return error.spot()
    reason = str(error) if isinstance(error, LimitError) else "its code or data nests too deeply"
    return BlindSpot(getattr(error, "kind", "limit"), reason, site)
