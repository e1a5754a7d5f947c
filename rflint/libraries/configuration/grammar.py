"""The small language that OmegaConf's interpolations and Hydra's overrides share."""

from __future__ import annotations

import re
from typing import Any

from rflint.libraries.configuration.reading import MAX_DEPTH

_INTEGER = r"(?:0|[1-9](?:_?[0-9])*)"
_INT = re.compile(rf"[-+]?{_INTEGER}")
_FLOAT = re.compile(
    rf"[-+]?(?:(?:{_INTEGER}\.?|{_INTEGER}?\.[0-9]+)(?:e[-+]?[0-9]+)?|inf|nan)", re.IGNORECASE
)
_CONSTANTS = {"null": None, "true": True, "false": False}


def split(text: str, separator: str) -> list[str]:
    """The parts between the separators that are outside brackets and quotes."""
    parts, start, depth, quote, is_escaped = [], 0, 0, "", False
    for at, character in enumerate(text):
        if is_escaped or character == "\\":
            is_escaped = not is_escaped
        elif quote or character in "'\"":
            quote = "" if character == quote else quote or character
        elif character == separator and not depth:
            parts.append(text[start:at])
            start = at + 1
        else:
            depth += (character in "[{(") - (character in "]})")
    return [*parts, text[start:]]


def element(text: str, depth: int = 0) -> Any:
    """The value that is written. Interpolations stay text."""
    text = text.strip()
    inside = text[1:-1]
    if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"":
        return inside.replace("\\" + text[0], text[0])
    if text[:1] + text[-1:] in ("[]", "{}") and depth < MAX_DEPTH:
        items = split(inside, ",") if inside.strip() else []
        if text[0] == "[":
            return [element(item, depth + 1) for item in items]
        pairs = (item.partition(":") for item in items)
        return {key.strip(): element(value, depth + 1) for key, _, value in pairs}
    if len(text) < 100 and (_INT.fullmatch(text) or _FLOAT.fullmatch(text)):
        return int(text) if _INT.fullmatch(text) else float(text)
    return _CONSTANTS.get(text.lower(), re.sub(r"\\([ ,:=()\[\]{}])", r"\1", text))


def pieces(text: str) -> list[str]:
    """Plain text and the insides of `${...}` in turn, starting and ending with plain text."""
    parts, start, depth = [], 0, 0
    for found in re.finditer(r"\\\$\{|\$\{|[{}]", text):
        if found[0] == "${" and not depth:
            parts.append(text[start : found.start()])
            start, depth = found.end(), 1
        elif depth:
            depth += -1 if found[0] == "}" else 1
            if not depth:
                parts.append(text[start : found.start()])
                start = found.end()
    parts = [*parts, text[start:]] if not depth else [text]
    return [part if at % 2 else part.replace("\\${", "${") for at, part in enumerate(parts)]
