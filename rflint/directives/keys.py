"""The language of `# rflint:` comments: a model's contract, and ignores."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from rflint.directives import values as values
from rflint.directives.contract import Formula
from rflint.directives.formulas import QUANTITIES, is_formula
from rflint.results.places import Place
from rflint.results.wording import near_miss
from rflint.syntax import tree
from rflint.syntax.masking import Masked

MAX_LENGTH = 10_000


class Key(NamedTuple):
    field: str  # of `Contract`
    read: Callable[[str], Any]


KEYS = {
    "input": Key("inputs", values.inputs),
    "args": Key("args", values.arguments),
    "method": Key("method", values.method),
    "output": Key("output", values.output),
    "rate": Key("rate", values.rate),
    "time-axis": Key("time_axis", values.axis),
    "min-rf": Key("min_rf", values.field_target),
    "max-rf": Key("max_rf", values.field_target),
    "causal": Key("causal", values.flag),
    "max-lookahead": Key("max_lookahead", values.lookahead),
    "align": Key("align", values.align),
    "local": Key("local", values.flag),
    "output-scale": Key("output_scale", values.scale),
}
IGNORE = "ignore"

_UNITS = "|".join(filter(None, [*values.SECONDS, *values.HERTZ, *values.STEPS]))
_KEY = re.compile(r"[\s,;]*(?:([^\s,;=:(\[]+)(\s*[=:]\s*|\s*(?=[(\[]))?)?")
# Spaces belong to a value only around `x`, `*` and commas between sizes, and before a unit.
_PLAIN_VALUE = re.compile(
    r"""(?:'[^']*'|"[^"]*"|\s*[x×*,]\s*(?=\d|-1|n(?:one)?\b)|[^\s,;])*"""
    rf"(?:(?<=\d)\s+(?:{_UNITS})(?![\w=-]))?",
    re.IGNORECASE,
)
# What carries a formula on: `a + b`, `(a + b)*2`.
_OPERATOR = re.compile(r"\s*(?:[*/]{1,2}|\+)\s*|\s*-\s+|-")


class DirectiveError(Exception):
    def __init__(self, message: str, key: str | None = None, help: str = "") -> None:
        super().__init__(message)
        self.key, self.help = key, help  # the key that was probably meant


class Entry(NamedTuple):
    """One `key=value` of a directive, as written, with its offsets in the directive's text."""

    key: str
    value: str
    start: int
    end: int


def canonical(key: str) -> str:
    return key.lower().replace("_", "-")


def entries(text: str) -> Iterator[Entry]:
    """The entries of a directive. A further `#`, or ` -- `, starts a remark."""
    masked = Masked(text.replace("{", "[").replace("}", "]"))  # so that no quote opens an f-string's field
    end = masked.comments[0][0] if masked.comments else len(text)
    code = masked.code[:end].partition(" -- ")[0].rstrip(" \t,;")
    position = 0
    while position < len(code) and (key := _KEY.match(code, position)):
        position = key.end()
        if key[2] is not None or not key[1]:
            is_quantity = canonical(key[1] or "") in QUANTITIES
            position = (_end_of_formula if is_quantity else _end_of_value)(code, position)
        start = key.start(1) if key[1] else key.end()
        yield Entry(key[1] or text[start:position], text[key.end() : position], start, position)


def _end_of_formula(code: str, start: int) -> int:
    end = _end_of_value(code, start)
    while start < end < len(code):
        more = _OPERATOR.match(code, end - (code[end - 1] in "*/+-"))
        if not more or more.end() <= end:
            break
        start, end = end, _end_of_value(code, more.end())
    return end


def _end_of_value(code: str, start: int) -> int:
    if not code.startswith(("(", "["), start):
        match = _PLAIN_VALUE.match(code, start)
        return match.end() if match else start
    depth = 0
    for position in range(start, len(code)):
        depth += (code[position] in "([") - (code[position] in ")]")
        if not depth:
            return position + 1
    return len(code)


def entry_place(path: str, comment: tree.Comment, entry: Entry) -> Place:
    line, _, _, end = comment.span
    start = end - len(comment.text)
    return Place(path, line, start + entry.start, line, start + entry.end)


def read_entry(written_key: str, text: str) -> tuple[str, Any]:
    """The canonical key and its value. Raises `DirectiveError`."""
    key = canonical(written_key)
    if key not in KEYS:
        meant = near_miss(key, [*KEYS, IGNORE])
        advice = f"did you mean `{meant}`?" if meant else f"the keys are {', '.join(KEYS)} and {IGNORE}"
        raise DirectiveError(f"unknown key `{_shortened(written_key)}`", meant, advice)
    try:
        if len(text) > MAX_LENGTH:
            raise ValueError(f"at most {MAX_LENGTH:,} characters")
        return key, KEYS[key].read(text)
    except (ValueError, RecursionError) as error:
        if is_formula(key, text):
            return key, Formula(text)
        given = f"bad value `{_shortened(text)}`" if text else "no value"
        raise DirectiveError(f"{given} for `{key}`: expected {error}", key) from None


def ignored_rules(entry: Entry) -> list[str]:
    """The codes and names of an `ignore[...]`; none for a bare `ignore`."""
    return re.findall(r"[^\s,;()\[\]]+", entry.value)


def _shortened(text: str) -> str:
    return text if len(text) <= 60 else text[:57] + "..."
