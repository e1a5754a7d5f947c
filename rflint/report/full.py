"""Each finding with its line of source, its notes and its help."""

from collections.abc import Iterator

from rflint.report.concise import headline
from rflint.report.context import Context
from rflint.report.text import printable, width_of
from rflint.results.checks import CheckRun
from rflint.results.findings import Finding

_EXCERPT_CHARACTERS = 160


def render_check(result: CheckRun, context: Context) -> str:
    return "".join("\n".join(_lines(finding, context)) + "\n\n" for finding in result.findings)


def _lines(finding: Finding, context: Context) -> Iterator[str]:
    yield headline(finding, context)
    yield from _excerpt(finding, context)
    for note in finding.notes:
        text = f"{context.locate(note.place).file_and_line} {note.text}"
        yield f"{context.styled('note:', 'bold')} {printable(text)}"
    for row in finding.picture.splitlines():
        yield f"      {printable(row)}"
    if finding.help:
        yield f"{context.styled('help:', 'help')} {printable(finding.help)}"
    if finding.fix:
        yield f"{context.styled('fix:', 'help')} `--fix` would {printable(finding.fix.title)}"


def _excerpt(finding: Finding, context: Context) -> Iterator[str]:
    place, line = finding.place, context.source_line(finding.place)
    if not line:
        if finding.label:
            yield f"      {printable(finding.label)}"
        return
    start = place.column - 1
    end = place.end_column - 1 if place.end_line == place.line else len(line.rstrip())
    first = max(start - _EXCERPT_CHARACTERS // 2, 0) if len(line) > _EXCERPT_CHARACTERS else 0
    last = first + _EXCERPT_CHARACTERS
    pieces = line[first:start], line[start : min(end, last)], line[end:last]
    before, marked, after = (printable(piece.replace("\t", "    ")) for piece in pieces)
    before, after = "..." * (first > 0) + before, after + "..." * (last < len(line))
    number = str(context.locate(place).line)
    margin = context.styled(f"{' ' * len(number)} |", "margin")
    carets = f"{'^' * max(width_of(marked), 1)} {finding.label}".rstrip()
    yield margin
    yield f"{context.styled(f'{number} |', 'margin')} {before}{marked}{after}".rstrip()
    yield f"{margin} {' ' * width_of(before)}{context.styled(carets, 'error')}"
