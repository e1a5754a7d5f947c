"""Spells a shape whose sizes depend on the input's: "(1, 64, ⌈h/2⌉, ⌊w/4⌋-2)"."""

from __future__ import annotations

from collections.abc import Mapping
from fractions import Fraction

from rflint.sizes import Dim, Product, Shape, Size, Variable


def spell_shape(shape: Shape | None, names: Mapping[Variable, str]) -> str:
    return "?" if shape is None else f"({', '.join(_spell(dim, names) for dim in shape)})"


def _spell(dim: Dim | None, names: Mapping[Variable, str]) -> str:
    if isinstance(dim, Size):
        return _spell_size(dim, names.get(dim.variable, "n"))
    if not isinstance(dim, Product):
        return "?" if dim is None else str(dim)
    factors = [_spell(factor, names) for factor in dim.factors]
    factors = [f"({text})" if text[-1].isdigit() else text for text in factors]
    return _scaled(dim.coefficient, "·".join(factors), "·")


def _spell_size(size: Size, name: str) -> str:
    period, table = size.period, size.table
    if not size.slope:
        return f"{min(table)}..{max(table)}"
    if period == 1:
        return _plus(_scaled(size.rate, name), table[0])
    jumps = [residue for residue in range(1, period) if table[residue] != table[residue - 1]]
    if not jumps:
        rounded = f"⌊{name}/{period}⌋"
    elif len(jumps) == 1 and table[-1] - table[0] == size.slope:
        rounded = f"⌈{name}/{period}⌉" if jumps == [1] else f"⌊({name}+{period - jumps[0]})/{period}⌋"
    else:
        return f"≈{_scaled(size.rate, name)}"
    return _plus(_scaled(Fraction(size.slope), rounded), table[0])


def _scaled(factor: Fraction, text: str, times: str = "") -> str:
    text = text if factor.numerator == 1 else f"{factor.numerator}{times}{text}"
    return text if factor.denominator == 1 else f"{text}/{factor.denominator}"


def _plus(text: str, constant: int | Fraction) -> str:
    return f"{text}{'+' if constant > 0 else '-'}{abs(constant)}" if constant else text
