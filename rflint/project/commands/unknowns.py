"""Two kinds of unknown text: that which may hold options, and that which is taken to hold none."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from msgspec import structs

from rflint.results.runs import UNKNOWN_TEXT, Run

_MARK = "\x01"
# Unknown text that sets no option: a placeholder, a variable that is never set, a number or a path.
NO_OPTION = _MARK + UNKNOWN_TEXT
_ANY_TEXT = f"(?<!{_MARK}){UNKNOWN_TEXT}"
_MAY_HOLD_OPTION = re.compile(rf"(?:^|\s)-\D|=|{_ANY_TEXT}")
_UNKNOWN_NAME = re.compile(rf"-[^=]*{_ANY_TEXT}|[^=]*{_ANY_TEXT}[^=/]*=")
_UNKNOWNS = re.compile(f"(?:{_MARK}?{UNKNOWN_TEXT})+")
_FLAG = re.compile(r"--?[^\d=][^=]*")


def unmarked(text: str) -> str:
    return text.replace(_MARK, "")


def is_unknown(text: str) -> bool:
    """Whether no part of the text is known, so that it may be empty."""
    return bool(_UNKNOWNS.fullmatch(text))


def collapsed(text: str) -> str:
    """The text with one unknown for each series of them."""
    return _UNKNOWNS.sub(lambda found: one_of([found[0]]), text) if UNKNOWN_TEXT in text else text


def one_of(texts: Iterable[str]) -> str:
    """The unknown that stands for any of these texts, or for a part of one."""
    return UNKNOWN_TEXT if any(map(_MAY_HOLD_OPTION.search, texts)) else NO_OPTION


def settled(run: Run, are_split: Sequence[bool]) -> Run:
    """The run without marks, or only its script if an unknown word may set any of its options.

    `are_split` tells, for each of the command's words, whether the shell may have made several of it.
    """
    flags, before = [], ""
    for word, is_split in zip(run.arguments, are_split[-len(run.arguments) :], strict=False):
        may_be_options = is_split and is_unknown(word) and one_of([word]) == UNKNOWN_TEXT
        if _FLAG.fullmatch(before):
            flags += [before] * may_be_options
        elif may_be_options or _UNKNOWN_NAME.match(word):
            return Run(run.script, function=run.function)
        before = word
    return structs.replace(
        run,
        arguments=tuple(map(unmarked, run.arguments)),
        environment=tuple((name, unmarked(value)) for name, value in run.environment),
        flags_before_unknowns=tuple(flags),
    )
