"""Makes edits in a text or a file's bytes. The encoding, byte order mark and line ends are kept."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Sequence
from io import BytesIO
from tokenize import detect_encoding

from rflint.project.sources import is_notebook
from rflint.results.findings import Edit
from rflint.results.places import Place
from rflint.syntax.notebooks import CodeCell, code_cells

_LINE_BREAK = re.compile(r"\r\n|\r|\n")
_SOURCE_KEY = re.compile(rb'(?<!\\)"(?:source|input)"\s*:\s*')
_JSON_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"')


def apply_edits(text: str, edits: Iterable[Edit]) -> str:
    """The text with those edits made. Raises `ValueError` if two different ones overlap."""
    starts = [0, *(match.end() for match in _LINE_BREAK.finditer(text))]
    pieces: list[str] = []
    done, previous = 0, None
    for edit in sorted(set(edits), key=lambda edit: (edit.place, edit.text)):
        place = edit.place
        start = starts[place.line - 1] + place.column - 1
        if start < done:
            raise ValueError(f"edits overlap at line {place.line}")
        if previous and previous.place == place and _keyword(previous) == _keyword(edit):
            raise ValueError(f"edits disagree at line {place.line}")
        pieces += [text[done:start], edit.text]
        done, previous = starts[place.end_line - 1] + place.end_column - 1, edit
    return "".join([*pieces, text[done:]])


def _keyword(insertion: Edit) -> str:
    return insertion.text.partition("=")[0]


def apply_to_file(path: str, data: bytes, edits: Sequence[Edit]) -> bytes:
    """The edited bytes. Raises `ValueError` if the edits overlap, or the file's encoding can't hold them."""
    if is_notebook(path):
        return _in_notebook(data, edits)
    encoding, _ = detect_encoding(BytesIO(data).readline)
    return _in_text(data.decode(encoding), edits).encode(encoding)


def _in_text(text: str, edits: Sequence[Edit]) -> str:
    newline = first[0] if (first := _LINE_BREAK.search(text)) else "\n"
    return apply_edits(text, [Edit(edit.place, edit.text.replace("\n", newline)) for edit in edits])


def _in_notebook(data: bytes, edits: Sequence[Edit]) -> bytes:
    pieces, done = [], 0
    offsets = [key.end() for key in _SOURCE_KEY.finditer(data)]
    for cell in code_cells(data):
        above = cell.first_line - 1
        own = [_in_cell(edit, cell) for edit in edits if 0 < edit.place.line - above <= len(cell.lines)]
        if not own:
            continue
        # Cells with the same source are told apart by their order.
        start = [offset for offset in offsets if data.startswith(cell.raw, offset)][cell.duplicates_before]
        pieces += [data[done:start], _in_source(cell.raw.decode(), own).encode()]
        done = start + len(cell.raw)
    return b"".join([*pieces, data[done:]])


def _in_cell(edit: Edit, cell: CodeCell) -> Edit:
    place = edit.place
    start, end = cell.point(place.line, place.column), cell.point(place.end_line, place.end_column)
    return Edit(Place(place.path, *start, *end), cell.indented(edit.text, place.line))


def _in_source(raw: str, edits: Sequence[Edit]) -> str:
    """The edited JSON of a cell's source: a string or a list of them. Unchanged ones keep their spelling."""
    strings = list(_JSON_STRING.finditer(raw))
    spellings = {json.loads(string[0]): string[0] for string in strings}
    text = _in_text("".join(json.loads(raw)), edits)
    lines = re.findall(r"[^\n]*\n|[^\n]+", text) if raw.startswith("[") else [text]
    opening, closing = raw[: strings[0].start()], raw[strings[-1].end() :]
    separator = raw[strings[0].end() : strings[1].start()] if len(strings) > 1 else "," + opening[1:]
    spelled = (spellings.get(line) or json.dumps(line, ensure_ascii=raw.isascii()) for line in lines)
    return opening + separator.join(spelled) + closing
