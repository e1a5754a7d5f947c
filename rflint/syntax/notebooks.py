"""A Jupyter notebook as one Python text: its code cells joined in order, with IPython's syntax replaced."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

import msgspec

from rflint.syntax import magics
from rflint.syntax.errors import UnreadableSourceError
from rflint.syntax.limits import MAX_CHARACTERS
from rflint.syntax.masking import Masked
from rflint.syntax.screening import python_syntax_error

_ISOLATED_CELL_MAGICS = {"pypy", "python", "python3", "timeit"}  # what these assign to is not kept
_PYTHON_CELL_MAGICS = {"capture", "debug", "ipytest", "prun", "time", *_ISOLATED_CELL_MAGICS}
_LANGUAGE_KEYS = (("language_info", "name"), ("kernelspec", "language"), ("language",))
_BARE_MAGICS = (
    "autoreload|cat|cd|conda|cp|env|history|load_ext|ls|mamba|matplotlib|mkdir|mv|pip|pwd|pylab|reload_ext|rm"
    "|rmdir|run|set_env|uv"
)
_MAGIC = re.compile(
    r"(?P<indent>\s*)(?:(?P<target>(?:[\w., ]|\[[^\[\]]*\]|\([\w, ]*\))++=\s*)[%!]|[%!?/,;]|[\w.*]+\?\??\s*$"
    rf"|(?:{_BARE_MAGICS})(?:\s*$|\s+(?!(?:if|in|is|and|or|not)\b)(?:[\w~'\"$]|[-./]\S)))"
)
_PROMPT = re.compile(r"(?:>>>|In \[\d*\]:) ?")
_ANY_PROMPT = re.compile(r"(?:>>>|In \[\d*\]:|\.\.\.(?= |$)|\s*\.{3,}:) ?")
_TIMED = re.compile(r"(\s*)(%time +)(?=[\w(\[])")
# Python's `json`, with which Jupyter saves, writes these for floats. They are not JSON.
_STRING_OR_NOT_A_NUMBER = re.compile(r'("(?:[^"\\]++|\\.)*+")|NaN|-?Infinity')
_LONE_SURROGATE = re.compile(r"(?i)(\\ud[89ab]..\\ud[c-f]..|\\[^u])|\\ud[89a-f]..")


class _Cell(msgspec.Struct):
    cell_type: str
    source: msgspec.Raw = msgspec.Raw(b"")
    input: msgspec.Raw = msgspec.Raw(b"")  # the source, in format 3
    metadata: Any = None


class _Worksheet(msgspec.Struct):
    cells: list[_Cell] = []


class _Notebook(msgspec.Struct):
    cells: list[_Cell] | None = None
    worksheets: list[_Worksheet] | None = None  # in format 3
    metadata: Any = None


class CodeCell(msgspec.Struct, frozen=True):
    number: int  # from 1, Markdown cells included
    first_line: int  # in the joined text
    lines: list[str]  # as written
    raw: bytes  # its source, as the file spells it
    duplicates_before: int  # earlier cells of any type whose source is spelled the same
    python: list[str]  # the lines as Python
    shifts: list[int]  # for each line, the characters that IPython takes off: indentation, a prompt

    def point(self, line: int, column: int) -> tuple[int, int]:
        """The line and column in the cell as it is written, of a point in the joined text."""
        index = line - self.first_line
        return index + 1, column + (self.shifts[index] if 0 <= index < len(self.shifts) else 0)

    def indented(self, text: str, line: int) -> str:
        """A text to insert at a line of the joined text, with that line's prefix after each line break."""
        number, column = self.point(line, 0)
        return text.replace("\n", "\n" + self.lines[number - 1][:column])

    def syntax_error(self) -> UnreadableSourceError | None:
        """Why the cell can't run, at its line in the joined text."""
        text = "".join(line + "\n" for line in self.python)
        if len(text) > MAX_CHARACTERS or python_syntax_error(text) is None:
            return None
        from rflint.syntax.parsing import parse  # it also reads syntax that is newer than this Python

        try:
            parse(text)
        except UnreadableSourceError as error:
            line = self.first_line + min(error.line, len(self.lines)) - 1
            return UnreadableSourceError(error.reason, line, error.column)
        return None


def code_cells(data: bytes) -> list[CodeCell]:
    """A notebook's Python cells; none if it is in another language. Raises `UnreadableSourceError`."""
    cells: list[CodeCell] = []
    first_line = 1
    assigned: dict[int, set[str]] = {}

    def variables() -> set[str]:
        """Those of the cells so far. Few notebooks need them, so a cell is parsed on demand."""
        for cell in cells[len(assigned) :]:
            assigned[cell.number] = magics.assigned_names(cell.python)
        return set[str]().union(*assigned.values())

    seen: Counter[bytes] = Counter()
    try:
        notebook = _decode(data.decode("utf-8-sig"))
        languages = (_entry(notebook.metadata, *keys) for keys in _LANGUAGE_KEYS)
        if not _is_python(next(filter(None, languages), "")):
            return []
        listed = notebook.cells or [cell for sheet in notebook.worksheets or () for cell in sheet.cells]
        for number, cell in enumerate(listed, 1):
            raw = bytes(cell.source) or bytes(cell.input) or b'""'
            if cell.cell_type == "code" and _is_python(_entry(cell.metadata, "vscode", "languageId")):
                source = msgspec.json.decode(raw, type=str | list[str] | None)
                lines = re.split(r"\r\n?|\n", "".join(source or ""))
                python, shifts = _as_python(lines, variables)
                cells.append(CodeCell(number, first_line, lines, raw, seen[raw], python, shifts))
                first_line += len(lines)
            seen[raw] += 1
    except (ValueError, RecursionError) as error:
        raise UnreadableSourceError(f"not a valid notebook: {error}") from None
    return cells


def python_text(cells: list[CodeCell]) -> str:
    """The cells' Python. A cell with a syntax error is blank, since Jupyter runs none of it."""
    kept = ([""] * len(cell.lines) if cell.syntax_error() else cell.python for cell in cells)
    return "".join(line + "\n" for lines in kept for line in lines)


def _decode(text: str) -> _Notebook:
    try:
        notebook = msgspec.json.decode(text, type=_Notebook)
    except msgspec.DecodeError:
        notebook = msgspec.json.decode(_STRING_OR_NOT_A_NUMBER.sub(_as_json, text), type=_Notebook)
    if notebook.cells is None and notebook.worksheets is None:
        raise ValueError("it has no `cells`")
    return notebook


def _as_json(found: re.Match[str]) -> str:
    """A string without the halves of characters that a cut output may end in, or null for a number."""
    return _LONE_SURROGATE.sub(lambda escape: escape[1] or "?", found[1]) if found[1] else "null"


def _entry(value: object, *keys: str) -> str:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, str) else ""


def _is_python(language: str) -> bool:
    return not language or "python" in language.lower()


def _as_python(lines: list[str], variables: magics.Variables) -> tuple[list[str], list[int]]:
    """A cell's lines as Python, and how many characters each lost."""
    first, *rest = [line for line in lines if line.strip()] or [""]
    opening = next(iter(first.split()), "")
    heading, at = "", 0
    if opening.startswith("%%"):
        heading, at = magics.cell_magic(first), lines.index(first)
        if opening[2:] not in _PYTHON_CELL_MAGICS:
            return [heading] + [""] * (len(lines) - 1), []
        lines = ["" if line is first else line for line in lines]
        first = next(iter(rest), "")
    indent = first[: len(first) - len(first.lstrip(" \t"))]
    bare = [line.removeprefix(indent) for line in lines]
    if _PROMPT.match(first.lstrip()):
        bare = [line[prompt.end() :] if (prompt := _ANY_PROMPT.match(line)) else line for line in bare]
    python: list[str] = []
    shifts = []
    translated = _without_magics(bare, lambda: variables() | magics.assigned_names(python))
    for line, stripped, (text, removed) in zip(lines, bare, translated, strict=True):
        python.append(text)
        shifts.append(len(line) - len(stripped) + removed)
    is_isolated = opening.startswith("%%") and opening[2:] in _ISOLATED_CELL_MAGICS
    if is_isolated and variables() & magics.assigned_names(python):
        return [""] * len(lines), []
    python[at] = heading or python[at]
    return python, shifts


def _without_magics(lines: list[str], variables: magics.Variables) -> Iterator[tuple[str, int]]:
    statement: list[str] = []  # the lines since the last point known to lie between statements
    continued = False
    for line in lines:
        if continued:
            yield "", 0
        elif (magic := _MAGIC.match(line)) and _is_complete("".join(statement)):
            statement.clear()
            if (timed := _TIMED.match(line)) and python_syntax_error(line[timed.end() :]) is None:
                yield timed[1] + line[timed.end() :], len(timed[2])
            elif magic["target"]:
                yield magic["indent"] + magic["target"] + magics.UNKNOWN, 0
            else:
                yield magic["indent"] + (magics.line_magic(line, variables) or "pass"), 0
        else:
            statement.append(line + "\n")
            yield line, 0
            continue
        continued = line.endswith("\\")


def _is_complete(text: str) -> bool:
    masked = Masked(text)
    opened, closed = (sum(map(masked.code.count, brackets)) for brackets in ("([{", ")]}"))
    return opened <= closed and not masked.in_string and not masked.code.endswith("\\\n")
