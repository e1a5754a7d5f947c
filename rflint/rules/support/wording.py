"""Small pieces of the rules' messages."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from rflint.geometry.measure import axis_names
from rflint.graph import operations as ops
from rflint.results.wording import figure

MAX_RATES_LISTED = 12


def listed(words: Iterable[str], conjunction: str = "and") -> str:
    """The words without repeats, as "a, b and c"."""
    *first, last = list(dict.fromkeys(words)) or [""]
    return f"{', '.join(first)} {conjunction} {last}" if first else last


def by(sizes: Iterable[object]) -> str:
    """The sizes as "3×4", with a question mark for one that is no plain number."""
    return "×".join(str(size) if isinstance(size, int) else "?" for size in sizes)


def shape_text(shape: Iterable[object]) -> str:
    """The shape as "(8, 3, ?)", with a question mark for a size that is no plain number."""
    sizes = [str(size) if isinstance(size, int) else "?" for size in shape]
    return f"({', '.join(sizes)}{',' * (len(sizes) == 1)})"


def along(operation: ops.Operation, axes: Sequence[int]) -> str:
    """The words " along width", or nothing if the layer has only one spatial axis."""
    own = ops.spatial_axes(operation)
    names = [name for axis, name in zip(own, axis_names(len(own)), strict=True) if axis in axes]
    return f" along {listed(names)}" if len(own) > 1 else ""


def window_in_words(kernel: int, stride: int, dilation: int) -> str:
    return listed([f"kernel {kernel}", *[f"dilation {dilation}"] * (dilation > 1), f"stride {stride}"])


def rates(dilations: Sequence[int]) -> str:
    """The dilations as "1, 2, 4" or, if there are many, as "1, 2, 4 (5 times over)"."""
    texts = [figure(dilation).replace(",", "") for dilation in dilations]
    if len(texts) <= MAX_RATES_LISTED:
        return ", ".join(texts)
    for length in range(1, MAX_RATES_LISTED + 1):
        if texts == texts[:length] * (len(texts) // length):
            return f"{', '.join(texts[:length])} ({len(texts) // length} times over)"
    return ", ".join([*texts[: MAX_RATES_LISTED - 2], "…", texts[-1]])
