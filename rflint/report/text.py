"""Text that users wrote, made safe and measured for a terminal."""

from collections.abc import Sequence


def printable(text: str) -> str:
    """Users' text with control characters spelled out, so that it can't drive a terminal or forge a line."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in text)


def width_of(text: str) -> int:
    """A text's width in terminal columns."""
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """A table's lines, with its cells made printable."""
    cells = [[(text, width_of(text)) for text in map(printable, row)] for row in rows]
    widths = [max(width for _, width in column) for column in zip(*cells, strict=True)]
    padded = (
        [text + " " * (full - width) for (text, width), full in zip(row, widths, strict=True)]
        for row in cells
    )
    return ["  ".join(row).rstrip() for row in padded]
