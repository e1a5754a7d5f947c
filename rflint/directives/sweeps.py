"""Arguments on the command line, each of which may have several values: `depth=4..10 kernel=3,5`."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Iterator, Mapping
from itertools import pairwise, product
from typing import Any

from rflint.directives import keys, values
from rflint.directives.contract import DataFile
from rflint.syntax.masking import Masked

MAX_BUILDS = 256

Arguments = dict[str, Any]

_NAME = re.compile(r"(?<![^\s,;])([^\W\d][\w.]*)\s*=(?!=)")
_RANGE = re.compile(r"(-?\d{1,12})\s*\.\.\s*(-?\d{1,12})")
_EXAMPLE = "expected named values, such as `depth=8`, `depth=4..10` or `kernel=3,5`"


def sweep(given: str | Mapping[str, object]) -> list[Arguments]:
    """The arguments of each build. In a mapping, a `range` has several values. Raises `ValueError`."""
    text = given if isinstance(given, str) else " ".join(f"{k}={_written(v)}" for k, v in given.items())
    options: dict[str, list[Any]] = {}
    for name, written in _entries(text):
        if name in options:
            raise ValueError(f"`{name}` is given twice")
        options[name] = [value for item in values.items(f"({written})") for value in _values(name, item)]
        if not options[name]:
            raise ValueError(f"`{name}` has no value")
    if (count := math.prod(map(len, options.values()))) > MAX_BUILDS:
        raise ValueError(f"that is {count:,} builds, and the limit is {MAX_BUILDS}")
    return [dict(zip(options, chosen, strict=True)) for chosen in product(*options.values())]


def targets(text: str) -> dict[str, Any]:
    """The `Contract` fields that a directive's text gives. Raises `ValueError`."""
    try:
        read = [keys.read_entry(entry.key, entry.value) for entry in keys.entries(text)]
    except keys.DirectiveError as error:
        raise ValueError("; ".join(filter(None, [str(error), error.help]))) from None
    if not read or any(key == "args" for key, _ in read):
        raise ValueError("expected a directive's keys other than `args`, such as `rate=16kHz min-rf=2s`")
    return {keys.KEYS[key].field: value for key, value in read}


def _written(value: object) -> str:
    if isinstance(value, range):
        return ",".join(map(str, value[: MAX_BUILDS + 1]))
    return f"file({os.fspath(value)!r})" if isinstance(value, os.PathLike) else repr(value)


def _entries(text: str) -> Iterator[tuple[str, str]]:
    text = values.unbracketed(text)
    if len(text) > keys.MAX_LENGTH:
        raise ValueError(f"expected at most {keys.MAX_LENGTH:,} characters")
    code = Masked(text).code

    def is_outermost(match: re.Match[str]) -> bool:
        return sum((char in "([{") - (char in ")]}") for char in code[: match.start()]) == 0

    names = list(filter(is_outermost, _NAME.finditer(code)))
    if not names or names[0].start():
        raise ValueError(_EXAMPLE)
    for name, following in pairwise([*names, None]):
        assert name
        yield name[1], text[name.end() : following.start() if following else None].strip(" \t\n,;")


def _values(name: str, text: str) -> list[Any]:
    if ends := _RANGE.fullmatch(text):
        numbers = range(int(ends[1]), int(ends[2]) + 1)
        if not 0 < len(numbers) <= MAX_BUILDS:
            raise ValueError(
                f"the range `{text}` of `{name}` must rise, and hold at most {MAX_BUILDS} values"
            )
        return list(numbers)
    try:
        value = values.argument(name, text)
    except ValueError:
        if text.isidentifier():  # a shell takes quotes away
            return [text]
        raise ValueError(f'`{name}` needs a Python literal, a range or file("..."), not `{text}`') from None
    if isinstance(value, DataFile):
        if not os.path.isfile(value.path):
            raise ValueError(f"`{name}` names `{value.path}`, which is no file")
        value = DataFile(os.path.abspath(value.path))
    return [value]
