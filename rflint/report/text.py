"""Text that users wrote, made safe and measured for a terminal."""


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
