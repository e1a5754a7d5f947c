"""The three ways in which interpreting can stop short."""

from __future__ import annotations

import builtins
from functools import cache

from rflint.interpreter.values import OBJECT, Class, Instance, Unknown, Value
from rflint.results.places import BlindSpot, Site, UnknownKind


class RaisedError(Exception):
    """An exception in the analysed program."""

    def __init__(self, exception: Value, site: Site | None) -> None:
        self.exception = exception
        self.is_deliberate = False  # whether it comes from a `raise` or an `assert`
        self.refusal: BlindSpot | None = None  # why a framework refuses a tensor, if that is the error
        self.missing = ""  # the argument that a call lacked, if that is the error
        self.site = site

    def is_a(self, name: str) -> bool:
        """Whether it is an exception of that built-in class."""
        return isinstance(self.exception, Instance) and exception_class(name) in self.exception.cls.mro

    def spot(self) -> BlindSpot:
        if not isinstance(self.exception, Instance):
            return BlindSpot("raises", "the code raises an exception", self.site)
        texts = [text for text in self.exception.attrs.get("args", ())[:1] if type(text) is str]
        reason = ": ".join([f"the code raises {self.exception.cls.name}", *filter(None, texts)])
        return BlindSpot("raises", reason[:200], self.site)


class NotUnderstoodError(Exception):
    """Raised by a modelled function whose result is unknown. Its arguments then count as read."""

    def __init__(self, cause: Unknown | str) -> None:
        self.cause = cause


class LimitError(Exception):
    """The work on one model went past a bound, which the message names."""

    def __init__(self, reason: str, kind: UnknownKind = "limit") -> None:
        super().__init__(reason)
        self.kind = kind


FAILURES = (RaisedError, LimitError, RecursionError)


def failure_spot(error: Exception, site: Site | None) -> BlindSpot:
    """The blind spot for one of `FAILURES`."""
    if isinstance(error, RaisedError):
        return error.spot()
    if isinstance(error, LimitError):
        return BlindSpot(error.kind, str(error), site)
    return BlindSpot("limit", "its code or data nests too deeply", site)


@cache
def exception_class(name: str) -> Class:
    base = getattr(builtins, name).__base__
    return Class(name, [OBJECT if base is object else exception_class(base.__name__)])
