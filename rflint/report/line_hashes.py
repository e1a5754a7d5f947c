"""`primaryLocationLineHash`, by which GitHub's code scanning knows an alert again after code has moved.

It has to equal what GitHub's upload action computes, or the action warns.
"""

import re

_WINDOW = 100  # UTF-16 code units, from the line's start on, blanks left out
_MULTIPLIER = 37
_END = "\uffff"


class LineHashes:
    def __init__(self, data: bytes) -> None:
        text = re.sub(r"\r\n?", "\n", data.decode(errors="replace"))
        # One character for each code unit.
        units = memoryview((re.sub(r"[ \t]", "", text) + _END).encode("utf-16")[2:]).cast("H")
        self._text = "".join(map(chr, units))
        self._starts = [0, *(found.end() for found in re.finditer("\n", self._text))]

    def of_line(self, line: int) -> str:
        """The hash of the text from a line on, and how many lines up to it have the same."""
        *earlier, own = (self._text[start : start + _WINDOW] for start in self._starts[:line])
        value = 0
        for unit in own.ljust(_WINDOW, "\0"):
            value = (value * _MULTIPLIER + ord(unit)) % 2**64
        return f"{value:x}:{earlier.count(own) + 1}"
