"""The values that a contract's keys take. Each reader raises `ValueError`, saying what it expected."""

from __future__ import annotations

import ast
import math
import re
import warnings
from collections.abc import Iterator
from fractions import Fraction
from typing import Any

from rflint.directives.contract import Align, DataFile, DeclaredShape, Duration, FieldTarget, Free
from rflint.syntax.masking import Masked

MAX_SIZE = 10**12
MAX_RANK = 16

SECONDS = {
    **dict.fromkeys(("us", "µs", "μs"), Fraction(1, 10**6)),
    **dict.fromkeys(("ms", "msec"), Fraction(1, 1000)),
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), Fraction(1)),
    **dict.fromkeys(("min", "mins", "minute", "minutes"), Fraction(60)),
    **dict.fromkeys(("h", "hour", "hours"), Fraction(3600)),
    **dict.fromkeys(("d", "day", "days"), Fraction(86400)),
}
HERTZ = {"": 1, "hz": 1, "fps": 1, "k": 1000, "khz": 1000, "mhz": 10**6}
STEPS = ("", "px", "pixels", "steps", "samples", "frames")

_QUANTITY = re.compile(r"((?:\d[\d_]*\.?\d*|\.\d+)(?:e[-+]?\d{1,2})?(?:/[1-9]\d*)?)\s*([^\W\d]*)")
_FREE = re.compile(r"(?:(?:(\d+)\s*\*?\s*)?n|n\s*\*\s*(\d+))(?:\s*([-+])\s*(\d{1,9}))?")
_NAMED = re.compile(r"\s*([\w.]+)\s*=(?!=)(.*)", re.DOTALL)
_WORDS = {"true": True, "false": False, "none": None, "null": None}
_ALIGNS: dict[str, Align] = {"start": "start", "centre": "centre", "center": "centre", "end": "end"}
_TRUTH = {"": True, "true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def unbracketed(text: str) -> str:
    text = text.strip()
    return text[1:-1] if text[:1] + text[-1:] in ("()", "[]") else text


def items(text: str) -> Iterator[str]:
    """What stands between the commas of a bracketed list."""
    text = unbracketed(text)
    depth = start = 0
    for position, character in enumerate(Masked(text).code):
        depth += (character in "([{") - (character in ")]}")
        if character == "," and not depth:
            yield text[start:position].strip()
            start = position + 1
    if text[start:].strip():
        yield text[start:].strip()


def _axes(text: str) -> list[str]:
    """`(1, 3, 8, 8)` or `1x3x8x8`."""
    return [axis.strip() for item in items(text.lower()) for axis in re.split(r"(?<!p)x|×", item)]


def _quantity(text: str) -> tuple[Fraction, str | None]:
    """A positive number and its unit. The unit is None if the text is no such thing."""
    match = _QUANTITY.fullmatch(text.strip().lower())
    try:
        number = Fraction(match[1]) if match else Fraction(0)
    except ValueError:
        number = Fraction(0)
    if number > MAX_SIZE:
        raise ValueError(f"a number up to {MAX_SIZE:,}")
    return number, match[2] if match and number else None


def _count(text: str) -> int | None:
    number, unit = _quantity(text)
    return int(number) if unit in STEPS and number.denominator == 1 else None


def _size(text: str) -> int | Free | None:
    if text in ("none", "null", "?", "-1"):
        return Free()
    if free := _FREE.fullmatch(text):
        multiple = _count(free[1] or free[2] or "1")
        return Free(multiple, int(free[3] + free[4]) if free[3] else 0, is_n=True) if multiple else None
    return _count(text)


def shape(text: str) -> DeclaredShape:
    sizes = [_size(axis) for axis in _axes(text)]
    if not sizes or None in sizes or len(sizes) > MAX_RANK:
        raise ValueError("a shape such as (1, 3, 224, 224), in which a size may be None, 16*n or n+4")
    return tuple(size for size in sizes if size is not None)


def inputs(text: str) -> dict[str, DeclaredShape]:
    named = [_NAMED.fullmatch(item) for item in items(text)]
    if named and all(named):
        return {match[1]: shape(match[2]) for match in named if match}
    return {"": shape(text)}


def field_target(text: str) -> FieldTarget:
    number, unit = _quantity(text)
    if unit in SECONDS:
        return Duration(float(number * SECONDS[unit]))
    counts = [_count(axis) for axis in _axes(text)]
    steps = tuple(count for count in counts if count)
    if not steps or len(steps) < len(counts):
        raise ValueError("whole steps (128), steps for each axis (64x128) or a duration (250ms)")
    return steps if len(steps) > 1 else steps[0]


def lookahead(text: str) -> int | Duration:
    if (zero := re.fullmatch(r"0+(?:\.0*)?\s*(\w*)", text.lower())) and zero[1] in (*STEPS, *SECONDS):
        return 0
    number, unit = _quantity(text)
    if unit in SECONDS:
        return Duration(float(number * SECONDS[unit]))
    if (steps := _count(text)) is None:
        raise ValueError("whole steps (0, 320) or a duration (40ms)")
    return steps


def align(text: str) -> Align:
    if (word := text.strip("'\"").lower()) not in _ALIGNS:
        raise ValueError("start, centre or end")
    return _ALIGNS[word]


def rate(text: str) -> float:
    number, unit = _quantity(text)
    if unit is None or unit not in HERTZ:
        raise ValueError("a frequency such as 16kHz or 50Hz")
    return float(number * HERTZ[unit])


def scale(text: str) -> float:
    number, unit = _quantity(text)
    if unit not in ("", "x"):
        raise ValueError("a positive number such as 1, 256 or 1/8")
    return float(number)


def flag(text: str) -> bool:
    if text.lower() not in _TRUTH:
        raise ValueError("no value, true or false")
    return _TRUTH[text.lower()]


def axis(text: str) -> int:
    if not re.fullmatch(r"-?\d\d?", text):
        raise ValueError("the index of an axis of the input, such as 2")
    return int(text)


def method(text: str) -> str:
    if not (name := text.strip("'\"")).isidentifier():
        raise ValueError("the name of a method")
    return name


def output(text: str) -> int | str:
    if re.fullmatch(r"-?\d{1,6}", text):
        return int(text)
    if not re.fullmatch(r"""[\w.-]+|"[^"]+"|'[^']+'""", text):
        raise ValueError("the position or the key of an output, such as 0 or logits")
    return text.strip("'\"")


def arguments(text: str) -> dict[str, Any]:
    named = [_NAMED.fullmatch(item) for item in items(text)]
    if not text or not all(named):
        raise ValueError('named values such as (depth=8, cfg=file("conf/base.yaml"))')
    return {match[1]: argument(match[1], match[2].strip()) for match in named if match}


def argument(name: str, text: str) -> Any:
    try:
        with warnings.catch_warnings(action="ignore"):
            node = ast.parse(text, mode="eval").body
        match node:
            case ast.Call(ast.Name(word), [ast.Constant(str(path))], []) if word.lower() == "file":
                return DataFile(path)
        return ast.literal_eval(_Respelled().visit(node))
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError, OverflowError):
        raise ValueError(f'a Python literal or file("...") for `{name}`') from None


class _Respelled(ast.NodeTransformer):
    """Reads `true`, `null` and `dict(a=1)` as the literals that they stand for."""

    def visit_Name(self, node: ast.Name) -> ast.expr:
        word = node.id.lower()
        if word == "inf":
            return ast.Constant(math.inf)
        return ast.Constant(_WORDS[word]) if word in _WORDS else node

    def visit_Call(self, node: ast.Call) -> ast.expr:
        match node:
            case ast.Call(ast.Name("dict"), [], keywords) if all(keyword.arg for keyword in keywords):
                keys: list[ast.expr | None] = [ast.Constant(keyword.arg) for keyword in keywords]
                return ast.Dict(keys, [self.visit(keyword.value) for keyword in keywords])
        return node
