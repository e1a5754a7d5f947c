"""A cell is what is known of one element of a tensor: its value, or bounds on the input steps it reads.

Bounds are plain tuples whose entries only grow, so a union is a maximum of each. That is why the first
step is kept negated.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any

Number = bool | int | float
Bounds = tuple[int, ...]
Cell = Number | Bounds

# The entries of `Bounds`. Pooled statistics give no reach, so only their last step is kept.
MAY_LAST, MAY_FIRST, MUST_LAST, MUST_FIRST, MAY_POOLED, MUST_POOLED, MARK = range(7)
NEVER = -(1 << 29)
# The marks: an ordinary value; one that an unread mask may have set; one that an exponential makes zero.
PLAIN, DOUBTFUL, SUNK = range(3)
# An exponential of anything near this underflows, even in double precision.
SINKS = -1e4
_LARGEST_SCALE = 100  # by which such a score may be divided

WEIGHT: Bounds = (NEVER,) * MARK + (PLAIN,)  # reads no input, and is neither zero nor infinite
UNKNOWN: Bounds = (NEVER,) * MARK + (DOUBTFUL,)  # reads no input, and may be a mask


def input_step(step: int) -> Bounds:
    return (step, -step, step, -step, NEVER, NEVER, PLAIN)


def reads_input(cell: Cell) -> bool:
    return isinstance(cell, tuple) and (cell[MAY_LAST] > NEVER or cell[MAY_POOLED] > NEVER)


def is_exact(cell: Cell) -> bool:
    """Whether the cell must read all that it may."""
    return not isinstance(cell, tuple) or (cell[:2] == cell[2:4] and cell[MAY_POOLED] == cell[MUST_POOLED])


def union(cells: Iterable[Cell]) -> Bounds:
    """The bounds of a value that is computed from all those cells, with their highest mark."""
    bounds = [cell for cell in cells if isinstance(cell, tuple)]
    return tuple(map(max, *bounds)) if len(bounds) > 1 else bounds[0] if bounds else WEIGHT


def marked(bounds: Bounds, mark: int) -> Bounds:
    return bounds if bounds[MARK] == mark else (*bounds[:MARK], mark)


def mixed(cells: Iterable[Cell]) -> Bounds:
    """The bounds of a weighted sum of those cells."""
    return marked(union(cells), PLAIN)


def possibly(bounds: Bounds, mark: int = PLAIN) -> Bounds:
    """The bounds of a value that may read those steps, and need read none."""
    return (bounds[MAY_LAST], bounds[MAY_FIRST], NEVER, NEVER, bounds[MAY_POOLED], NEVER, mark)


def pooled(bounds: Bounds) -> Bounds:
    may, must = max(bounds[MAY_LAST], bounds[MAY_POOLED]), max(bounds[MUST_LAST], bounds[MUST_POOLED])
    return (NEVER, NEVER, NEVER, NEVER, may, must, PLAIN)


def either(cells: Sequence[Cell]) -> Cell:
    """The cell of a value that is one of those, where it is not known which."""
    if all(cell == cells[0] for cell in cells):
        return cells[0]
    bounds = [cell if isinstance(cell, tuple) else UNKNOWN for cell in cells]
    most, least = union(bounds), tuple(map(min, *bounds))
    must = least[2:4] if least[MUST_LAST] + least[MUST_FIRST] >= 0 else (NEVER, NEVER)
    return (*most[:2], *must, most[MAY_POOLED], least[MUST_POOLED], min(most[MARK], DOUBTFUL))


def total(cells: Sequence[Cell]) -> Cell:
    """The cell of a sum, a mean or an extreme."""
    if not any(isinstance(cell, tuple) for cell in cells):
        return UNKNOWN if any(cells) else 0.0
    return mixed(possibly(cell) if isinstance(cell, tuple) and cell[MARK] == SUNK else cell for cell in cells)


def is_sunk(cell: Cell) -> bool:
    return cell[MARK] == SUNK if isinstance(cell, tuple) else cell <= SINKS


def softmax(line: Sequence[Cell]) -> list[Cell]:
    """The cells of a softmax. Where every entry is masked by a finite number, none is hidden."""
    live = [not is_sunk(cell) for cell in line]
    if not any(live):
        live = [cell != -math.inf for cell in line]
    shown = [cell for cell, is_live in zip(line, live, strict=True) if is_live]
    weight = mixed(shown)
    if any(isinstance(cell, tuple) and cell[MARK] == DOUBTFUL for cell in shown):
        weight = possibly(weight, DOUBTFUL)
    return [weight if is_live else 0.0 for is_live in live]


def product(*cells: Cell) -> Cell:
    if 0 in cells:
        return next(cell for cell in cells if cell == 0)
    bounds = union(cells)
    if bounds[MARK] == SUNK and all(isinstance(cell, tuple) or cell >= 0.1 for cell in cells):
        return bounds if sum(isinstance(cell, tuple) for cell in cells) == 1 else marked(bounds, DOUBTFUL)
    if bounds[MARK] == DOUBTFUL:
        return possibly(bounds, DOUBTFUL)
    if bounds[MARK] == SUNK or any(not isinstance(cell, tuple) and cell <= SINKS for cell in cells):
        return marked(bounds, DOUBTFUL)
    return bounds


def _sum(a: Cell, b: Cell) -> Cell:
    if -math.inf in (a, b):
        return -math.inf
    return marked(union((a, b)), SUNK) if is_sunk(a) or is_sunk(b) else union((a, b))


def _difference(a: Cell, b: Cell) -> Cell:
    return _sum(a, marked(b, min(b[MARK], DOUBTFUL)) if isinstance(b, tuple) else -b)


def _quotient(a: Cell, b: Cell) -> Cell:
    if a in (0, -math.inf):
        return a
    if is_sunk(a):  # a scale or a learned temperature leaves it so, but a norm may be as large as it is
        is_scale = not reads_input(b) if isinstance(b, tuple) else 0 < b <= _LARGEST_SCALE
        return marked(union((a, b)), SUNK if is_scale else DOUBTFUL)
    return marked(union((a, b)), a[MARK] if isinstance(a, tuple) else PLAIN)


def _promoted(result: Cell, a: Cell, b: Cell) -> Cell:
    """One of two operands, which is a number if it is a truth value and the other is a number."""
    return int(result) if type(result) is bool and {type(a), type(b)} & {int, float} else result


def _dropped(x: Cell) -> Cell:
    """The cell of a value that chance may set to zero, so that it hides no score."""
    if isinstance(x, tuple):
        return marked(x, min(x[MARK], DOUBTFUL))
    return x if x == 0 else UNKNOWN


def _where(test: Cell, a: Cell, b: Cell) -> Cell:
    if not isinstance(test, tuple):
        return _promoted(a if test else b, a, b)
    if reads_input(test) and test[MARK] == PLAIN:
        return marked(union((test, a, b)), SUNK if is_sunk(a) and is_sunk(b) else PLAIN)
    chosen = either((a, b))
    return union((possibly(test), chosen)) if reads_input(test) else chosen


def as_bias(kind: str | None, entry: Cell) -> Cell:
    """The entry of an attention mask of that `ops.Mix.mask`, as a number that is added to a score."""
    if isinstance(entry, tuple):
        return entry if reads_input(entry) or kind != "nonzero" else UNKNOWN
    if kind == "nonzero" or isinstance(entry, bool):
        return 0.0 if bool(entry) != (kind in ("hides", "hinted")) else -math.inf
    return entry


def _under_mask(kind: str) -> Callable[..., Cell]:
    return lambda score, entry: _sum(score, as_bias(kind, entry))


def _fused(entry: Cell) -> Cell:
    """An entry of a mask that is either added, or read as a truth value by PyTorch's fused encoder layer."""
    return entry if entry in (0, 1) or is_sunk(entry) else UNKNOWN


def _keep(test: Cell, value: Cell) -> Cell:
    return _where(test, value, 0.0 if isinstance(value, tuple) else type(value)(0))


def _other(*cells: Cell) -> Cell:
    """The cell of a function that is not modelled: of a fixed number, it may give a mask."""
    bounds = union(cells)
    return marked(bounds, DOUBTFUL) if bounds[MARK] or not reads_input(bounds) else bounds


def _exponential(x: Number) -> float:
    return math.exp(min(x, 700))


_ON_NUMBERS: dict[str, Callable[..., Any]] = {
    "+": lambda a, b: a or b if type(a) is type(b) is bool else a + b,
    "*": lambda a, b: a and b if type(a) is type(b) is bool else a * b,
    "-": operator.sub,
    "/": operator.truediv,
    "//": operator.floordiv,
    "%": operator.mod,
    "**": math.pow,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "and": lambda a, b: bool(a and b),
    "or": lambda a, b: bool(a or b),
    "not": operator.not_,
    # A 0 or a 1 may be a truth value, as `new_ones` makes them with the type of its tensor.
    "~": lambda x: not x if type(x) is bool else math.nan if x in (0, 1) else ~x,
    "relu": lambda x: max(x, 0),
    "exp": _exponential,
    "log": lambda x: math.log(x) if x else -math.inf,
    **{function.__name__: function for function in (abs, bool, float, int, round)},
    "max": lambda a, b: _promoted(max(a, b), a, b),
    "min": lambda a, b: _promoted(min(a, b), a, b),
    **{name: getattr(math, name) for name in "ceil cos floor log10 log2 sin sqrt trunc".split()},
}
_ON_BOUNDS: dict[str, Callable[..., Cell]] = {
    "+": _sum,
    "-": _difference,
    "/": _quotient,
    "**": lambda a, b: 1.0 if b == 0 else _other(a, b),
    **dict.fromkeys(("*", "&", "and"), product),
    **dict.fromkeys(("|", "or"), lambda a, b: True if True in (a, b) else _other(a, b)),
    "exp": lambda x: 0.0 if is_sunk(x) else possibly(x, DOUBTFUL) if x[MARK] else x,
    "float": lambda x: x,
}
_SELECTIONS: dict[str, Callable[..., Cell]] = {
    "where": _where,
    "keep": _keep,
    "fused": _fused,
    "dropout": _dropped,
    "neginf": lambda x, low: low if x == -math.inf else x,
    **{kind: _under_mask(kind) for kind in ("allows", "hides", "nonzero")},
}


def function_named(name: str) -> Callable[..., Cell]:
    """The elementwise function of that name, on cells. Any other name stands for an unknown function."""
    if name in _SELECTIONS:
        return _SELECTIONS[name]
    on_numbers, on_bounds = _ON_NUMBERS.get(name), _ON_BOUNDS.get(name, _other)

    def apply(*cells: Cell) -> Cell:
        if tuple in map(type, cells):
            return on_bounds(*cells)
        try:
            result: Number = on_numbers(*cells) if on_numbers else math.nan
            return UNKNOWN if math.isnan(result) else result
        except (ArithmeticError, TypeError, ValueError):
            return UNKNOWN

    return apply
