"""Room on CPython's own stack, for an interpreter that recurses deeply."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

_RECURSION_LIMIT = 12_000  # for `MAX_CALL_DEPTH` calls of the analysed program


def with_room(work: Callable[[], T]) -> T:
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(max(limit, _RECURSION_LIMIT))
    try:
        return work()
    finally:
        sys.setrecursionlimit(limit)


# CPython keeps frames in 16 KB chunks, and maps and unmaps one each time a call crosses into it: a third
# of the time on a large package. One oversized frame gets a large chunk, which its callees then share.
with_room.__code__ = with_room.__code__.replace(co_stacksize=1 << 17)
