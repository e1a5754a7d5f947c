"""A file's change as a patch that git applies, whatever its line ends and encoding."""

import os
import re
from collections.abc import Iterator
from difflib import diff_bytes, unified_diff

_LINE = re.compile(rb"[^\n]*\n|[^\n]+")  # git breaks lines at LF alone
_NEEDS_QUOTES = re.compile(rb'[\x00-\x1f\x7f"\\]')


def patch_lines(name: str, before: bytes, after: bytes) -> Iterator[bytes]:
    old, new = (_file_name(f"{side}/{name.replace(os.sep, '/').lstrip('/')}") for side in "ab")
    for line in diff_bytes(unified_diff, _LINE.findall(before), _LINE.findall(after), old, new):
        yield line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n"


def _file_name(name: str) -> bytes:
    raw = os.fsencode(name)
    if _NEEDS_QUOTES.search(raw):
        return b'"%b"' % _NEEDS_QUOTES.sub(lambda found: b"\\%03o" % found[0][0], raw)
    return raw + b"\t" * (b" " in raw)
