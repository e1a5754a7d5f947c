"""A Jupyter notebook as one Python text: its code cells joined in order, with IPython's syntax blanked."""

import re
from collections import Counter
from collections.abc import Iterator

import msgspec

from rflint.syntax.errors import UnreadableSourceError
from rflint.syntax.masking import Masked

_PYTHON_CELL_MAGICS = {"capture", "debug", "ipytest", "prun", "pypy", "python", "python3", "time", "timeit"}
_BARE_MAGICS = "cat|cd|conda|cp|env|load_ext|ls|matplotlib|mkdir|mv|pip|pwd|rm|run|uv"
_MAGIC = re.compile(
    r"(?P<indent>\s*)(?:(?P<target>[\w., ]+=\s*)[%!]|[%!?/,;]|[\w.*]+\?\??\s*$"
    rf"|(?:{_BARE_MAGICS})(?:\s*$|\s+(?!(?:if|in|is|and|or|not)\b)(?:[\w~'\"$]|[-./]\S)))"
)


class _Cell(msgspec.Struct):
    cell_type: str
    source: msgspec.Raw = msgspec.Raw(b'""')


class _Language(msgspec.Struct):
    name: str | None = None


class _Metadata(msgspec.Struct):
    language_info: _Language | None = None


class _Notebook(msgspec.Struct):
    cells: list[_Cell]
    metadata: _Metadata | None = None


class CodeCell(msgspec.Struct, frozen=True):
    number: int  # from 1, Markdown cells included
    first_line: int  # in the joined text
    lines: list[str]  # as written
    raw: bytes  # its source, as the file spells it
    duplicates_before: int  # earlier cells of any type whose source is spelled the same


def code_cells(data: bytes) -> list[CodeCell]:
    """A notebook's code cells; none if it is in another language. Raises `UnreadableSourceError`."""
    cells, first_line = [], 1
    seen: Counter[bytes] = Counter()
    try:
        notebook = msgspec.json.decode(data.decode("utf-8-sig"), type=_Notebook)
        language = notebook.metadata.language_info if notebook.metadata else None
        if language and not (language.name or "python").lower().startswith("python"):
            return []
        for number, cell in enumerate(notebook.cells, 1):
            raw = bytes(cell.source)
            if cell.cell_type == "code":
                source = msgspec.json.decode(cell.source, type=str | list[str])
                lines = re.split(r"\r\n?|\n", "".join(source))
                cells.append(CodeCell(number, first_line, lines, raw, seen[raw]))
                first_line += len(lines)
            seen[raw] += 1
    except (ValueError, RecursionError) as error:
        raise UnreadableSourceError(f"not a valid notebook: {error}") from None
    return cells


def python_text(cells: list[CodeCell]) -> str:
    return "".join(line + "\n" for cell in cells for line in _python_lines(cell.lines))


def _python_lines(lines: list[str]) -> Iterator[str]:
    opening = next((line.split()[0] for line in lines if line.strip()), "")
    if opening.startswith("%%") and opening[2:] not in _PYTHON_CELL_MAGICS:
        yield from [""] * len(lines)
        return
    statement: list[str] = []  # the lines since the last point known to lie between statements
    continued = False
    for line in lines:
        if continued:
            yield ""
        elif (magic := _MAGIC.match(line)) and _is_complete("".join(statement)):
            statement.clear()
            # What a magic gives is unknown, as is the value of a name that nothing defines.
            yield magic["indent"] + (f"{magic['target']}__magic__" if magic["target"] else "pass")
        else:
            statement.append(line + "\n")
            yield line
            continue
        continued = line.endswith("\\")


def _is_complete(text: str) -> bool:
    masked = Masked(text)
    opened, closed = (sum(map(masked.code.count, brackets)) for brackets in ("([{", ")]}"))
    return opened <= closed and not masked.in_string and not masked.code.endswith("\\\n")
