"""What changed in the models' figures between two revisions, as text, Markdown or JSON."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from rflint.report.context import Context
from rflint.report.json_output import figures_of, listed
from rflint.report.overview import FIGURES, figures, run_text, title
from rflint.report.text import aligned, printable
from rflint.results.checks import ShownModel
from rflint.results.wording import counted

_MAX_MARKDOWN_MODELS = 200  # a job's summary has a limit on its size


class Row(NamedTuple):
    path: str  # of the model today, as it is shown
    model: ShownModel
    is_unreadable: bool = False  # its file can't be read today, so it may well be there still


class Difference(NamedTuple):
    before: Row | None
    after: Row | None

    @property
    def latest(self) -> Row:
        row = self.after or self.before
        assert row
        return row

    @property
    def status(self) -> str:
        if self.after is None:
            return "unreadable" if self.latest.is_unreadable else "removed"
        return "changed" if self.before else "added"

    def changes(self) -> list[tuple[str, str, str]]:
        """Each figure that differs, with its old and its new text."""
        old, new = (figures(row.model) if row else {} for row in self)
        return [(name, a, b) for name in FIGURES if (a := old.get(name, "")) != (b := new.get(name, ""))]


# The same model in the same run; then one whose command was edited, that was renamed, or that moved.
_IDENTITIES: tuple[Callable[[Row], object], ...] = (
    lambda row: (row.path, row.model.report.name, row.model.report.run, *figures(row.model).values()),
    lambda row: (row.path, row.model.report.name, row.model.report.run),
    lambda row: (row.path, row.model.report.name, row.model.report.configs),
    lambda row: (row.path, row.model.report.maker or row.model.report.name, row.model.report.run),
    lambda row: (row.model.report.name, row.model.report.maker, row.model.report.configs),
    # A target on its class gives a run's model the class's name and file.
    lambda row: (row.model.report.maker or row.model.report.name, row.model.report.run or row.path),
)


def differences(before: Sequence[Row], after: Sequence[Row]) -> list[Difference]:
    left, earlier = dict(enumerate(before)), dict[int, Row]()
    for identity in _IDENTITIES:
        waiting: dict[object, list[int]] = {}
        for index, row in left.items():
            waiting.setdefault(identity(row), []).append(index)
        for index, row in enumerate(after):
            if index not in earlier and (same := waiting.get(identity(row))):
                earlier[index] = left.pop(same.pop(0))
    pairs = [Difference(earlier.get(index), row) for index, row in enumerate(after)]
    return [pair for pair in pairs if pair.changes()] + [Difference(row, None) for row in left.values()]


def _closing(found: Sequence[Difference], revision: str) -> str:
    if not found:
        return f"No model's field, stride, lookahead or sizes changed since {revision}."
    statuses = [each.status for each in found]
    (first, count), *rest = (
        (name, statuses.count(name))
        for name in ("changed", "added", "removed", "unreadable")
        if name in statuses
    )
    return (
        f"{counted(count, 'model')} {first}{''.join(f', {n} {name}' for name, n in rest)} since {revision}."
    )


def _run(difference: Difference) -> str:
    runs = dict.fromkeys(run_text(row.model.report) for row in difference if row)
    return " → ".join(filter(None, runs))


def as_text(found: Sequence[Difference], revision: str, context: Context) -> str:
    def lines(each: Difference) -> Iterator[str]:
        name = context.styled(title(each.latest.model.report, each.latest.path), "bold")
        run = f", in `{printable(_run(each))}`" if _run(each) else ""
        yield f"{name}{run}" + f": {each.status}" * (each.status != "changed")
        texts = [
            (f"{name}:", f"{a or '-'} → {b or '-'}" if all(each) else a + b) for name, a, b in each.changes()
        ]
        yield from (f"  {line}" for line in aligned(texts))
        yield ""

    return (
        "".join(f"{line}\n" for each in found for line in lines(each))
        + printable(_closing(found, revision))
        + "\n"
    )


def as_markdown(found: Sequence[Difference], revision: str, context: Context) -> str:
    rows = [["Model", "Run", "Figure", "Before", "After"], ["---"] * 5] if found else []
    for each in found[:_MAX_MARKDOWN_MODELS]:
        name = _code(title(each.latest.model.report, each.latest.path))
        about = [name + f" ({each.status})" * (each.status != "changed"), _code(_run(each))]
        for figure, old, new in each.changes():
            rows.append([*about, figure, _code(old), _code(new)])
            about = ["", ""]
    table = "".join(f"| {' | '.join(row)} |\n" for row in rows)
    cut = f" The first {_MAX_MARKDOWN_MODELS} are listed." * (len(found) > _MAX_MARKDOWN_MODELS)
    return f"### rflint\n\n{_closing(found, _code(revision))}{cut}\n" + f"\n{table}" * bool(table)


def _code(text: str) -> str:
    """A code span, within which a pull request's own text makes no link, cell or markup."""
    text = printable(text).replace("|", "\\|")
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return text and (f"{fence} {text} {fence}" if "`" in text else f"`{text}`")


def as_json(found: Sequence[Difference], revision: str, context: Context) -> str:
    return listed(
        [
            {
                "path": each.latest.path,
                "name": each.latest.model.report.name,
                "run": each.latest.model.report.run,
                "status": each.status,
                "changed": [name.replace(" ", "_") for name, _, _ in each.changes()],
                "before": each.before and figures_of(each.before.model),
                "after": each.after and figures_of(each.after.model),
            }
            for each in found
        ]
    )


RENDERERS = {"text": as_text, "markdown": as_markdown, "json": as_json}
