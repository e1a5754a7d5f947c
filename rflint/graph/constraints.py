"""What an operation requires of its inputs' sizes. A node lists only the constraints that may fail."""

from __future__ import annotations

from msgspec import Struct

from rflint.sizes import Condition, Dim, Shape, Verdict


class SizeConstraint(Struct, frozen=True, gc=False):
    pass


class Mismatch(SizeConstraint, frozen=True):
    """Two merged inputs differ along an axis: always, or unless `agree` holds."""

    axis: int
    inputs: tuple[int, int]
    sizes: tuple[Dim, Dim]
    agree: Verdict = False


class Vanishes(SizeConstraint, frozen=True):
    """An axis is shorter than the operation needs."""

    axis: int
    size: int
    needs: int


class WrongCount(SizeConstraint, frozen=True):
    """A reshape or a dense layer gets another number of elements than it is built for."""

    given: int
    expected: int  # with a -1 in the target, what the count should be a multiple of


class WrongFactors(SizeConstraint, frozen=True):
    """Two axes that a matrix product or an `einsum` pairs differ in size."""

    sizes: tuple[int, int]


class WrongChannels(SizeConstraint, frozen=True):
    given: int
    expected: int


class WrongShape(SizeConstraint, frozen=True):
    """A built model gets a shape other than its `Input` has, or a loss a target of the wrong rank."""

    given: Shape
    expected: Shape


class Broadcast(SizeConstraint, frozen=True):
    """A loss repeats its output or its target along an axis. That raises nothing."""

    shape: Shape


class Guard(SizeConstraint, frozen=True):
    """The operation only runs at some sizes, as a `view` that splits an axis does."""

    condition: Condition


class Fixed(SizeConstraint, frozen=True):
    """A free size has to equal another that does not follow from it: a weight's, or another axis."""

    size: Dim
    value: Dim | None
