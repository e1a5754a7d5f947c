"""Source with its comments and the text of its strings blanked, so that plain searches find only code."""

import re

_COMMENT_OR_QUOTE = re.compile(r"""[#'"]""")
_FIELD_MARK = re.compile(r"""[#'"()\[\]{}:]""")
_TEMPLATE_PREFIX = re.compile(r"(?i)(?<!\w)(?:r?[ft]|[ft]r)\Z")
_QUOTES = ("'''", '"""', "'", '"')


def _text_pattern(quote: str, template: bool) -> re.Pattern[str]:
    """What may stand between quotes; in an f-string, up to the next field."""
    stops = quote[0] + ("\\n" if len(quote) == 1 else "") + ("{" if template else "")
    options = [rf"[^\\{stops}]++", r"\\[^{]|\\|\{\{" if template else r"\\."]
    if len(quote) == 3:
        options.append(f"(?!{quote}){quote[0]}")
    return re.compile(f"(?:{'|'.join(options)})*+", re.DOTALL)


_TEXT = {(quote, template): _text_pattern(quote, template) for quote in _QUOTES for template in (False, True)}
_SPEC_TEXT = re.compile(r"[^{}]*")


class Masked:
    """A text's masked `code`, of the same length. Quotes and the fields of f-strings stay in it."""

    def __init__(self, text: str) -> None:
        self.comments: list[tuple[int, int]] = []  # start and end offsets
        self.in_string = False  # the text ends inside a string
        self._text = text
        self._pieces: list[str] = []
        self._copied = 0
        position = 0
        while mark := _COMMENT_OR_QUOTE.search(text, position):
            position = self._comment_or_string(mark.start())
        self.code = "".join(self._pieces) + text[self._copied :]

    def _blank(self, start: int, end: int) -> int:
        self._pieces += (self._text[self._copied : start], " " * (end - start))
        self._copied = end
        return end

    def _blank_match(self, pattern: re.Pattern[str], start: int) -> int:
        match = pattern.match(self._text, start)
        return self._blank(start, match.end() if match else start)

    def _comment_or_string(self, start: int) -> int:
        text = self._text
        if text[start] == "#":
            end = text.find("\n", start)
            self.comments.append((start, end if end >= 0 else len(text)))
            return self._blank(*self.comments[-1])
        quote = text[start] * 3 if text.startswith(text[start] * 3, start) else text[start]
        template = _TEMPLATE_PREFIX.search(text, max(start - 2, 0), start) is not None
        position = self._blank_match(_TEXT[quote, template], start + len(quote))
        while text.startswith("{", position):
            position = self._blank_match(_TEXT[quote, template], self._field(position + 1))
        if text.startswith(quote, position):
            return position + len(quote)
        self.in_string = position == len(text)
        return position

    def _field(self, position: int) -> int:
        """Step over the rest of a `{field}`."""
        depth = 0
        while mark := _FIELD_MARK.search(self._text, position):
            position, character = mark.end(), mark[0]
            if character in "#'\"":
                position = self._comment_or_string(mark.start())
            elif character in "([{":
                depth += 1
            elif depth:
                depth -= character != ":"
            else:
                return self._format_spec(position) if character == ":" else position
        return len(self._text)

    def _format_spec(self, position: int) -> int:
        position = self._blank_match(_SPEC_TEXT, position)
        while self._text.startswith("{", position):
            position = self._blank_match(_SPEC_TEXT, self._field(position + 1))
        return position + self._text.startswith("}", position)


def logical_lines(text: str) -> list[int]:
    """For each line, the number of the first line of its simple statement or header. Index 0 is unused."""
    code, firsts, start, depth, continued = Masked(text + "\n").code, [0], 0, 0, False
    for number, line in enumerate(text.split("\n"), 1):
        firsts.append(firsts[-1] if continued else number)
        end = start + len(line)
        depth += sum(code.count(a, start, end) - code.count(b, start, end) for a, b in ("()", "[]", "{}"))
        continued = depth > 0 or code[end] != "\n" or code[end - 1] == "\\"
        start = end + 1
    return firsts
