"""One self-contained page of pictures. It has no script and loads nothing."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, tostring

from rflint.report.context import Context
from rflint.report.facts import facts, field_text, per_axis
from rflint.report.html.columns import Marks, draw_names, lay_out
from rflint.report.html.dataflow import draw_dataflow, legend
from rflint.report.html.growth import draw_growth
from rflint.report.html.markup import svg, tag
from rflint.report.html.reads import draw_reads
from rflint.results.checks import ShownModel
from rflint.results.findings import Finding, Note
from rflint.results.reports import ModelReport
from rflint.results.wording import counted

_REMARK = re.compile(r" \([a-z ]+\)$")  # "about 80 (an estimate)"
_POLICY = "default-src 'none'; style-src 'unsafe-inline'"


def render_show(models: Sequence[ShownModel], context: Context) -> str:
    names = [model.report.name for model in models]
    head = [
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=_POLICY),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", f"rflint: {names[0] if len(names) == 1 else counted(len(names), 'model')}"),
        tag("style", Path(__file__).with_name("page.css").read_text(encoding="ascii")),
    ]
    body = [tag("article", _article(model, context), id=f"model{n}") for n, model in enumerate(models)]
    if len(models) > 1:
        body.insert(0, tag("nav", [tag("a", name, href=f"#model{n}") for n, name in enumerate(names)]))
    page = tag("html", [tag("head", head), tag("body", body or [tag("article", "No models.")])], lang="en")
    # As ASCII, it survives any encoding that a shell's redirection gives it.
    return f"<!doctype html>\n{tostring(page, encoding='us-ascii', method='html').decode()}\n"


def _article(shown: ShownModel, context: Context) -> Iterator[Element]:
    model = shown.report
    where = f"{context.locate(model.place).file_and_line} · {model.framework}"
    yield tag("header", [tag("h1", model.name), tag("code.muted", where)])
    figures = [("input", model.input_text), *facts(model)]
    yield tag("dl", [_figure(name, text) for name, text in figures if text])
    for finding in sorted(shown.findings, key=lambda finding: finding.place):
        yield tag("div.report", _finding(finding, context))
    for unknown in model.unknowns:
        yield tag("div.report.unknown", f"Unknown: {context.blind_spot(unknown)}")
    marks = _marks(model, shown.findings)
    if model.layers:
        yield from _pictures(model, marks)
    if (reads := draw_reads(model)) is not None:
        yield tag("section", [tag("h2", "Input positions that one output reads"), reads])
    if model.layers:
        table = tag("div.scroll", [tag("table", _rows(model, marks, context))])
        yield tag("details", [tag("summary", f"Table of {counted(len(model.layers), 'layer')}"), table])


def _figure(name: str, text: str) -> Element:
    value = _REMARK.sub("", text)
    return tag("div", [tag("dt", name), tag("dd", [tag("b", value), tag("small.muted", text[len(value) :])])])


def _finding(finding: Finding, context: Context) -> Iterator[Element]:
    yield tag("p", [tag("b", finding.code), *_prose(finding.message)])
    notes = [Note(finding.place, finding.label), *finding.notes]
    texts = [f"{context.locate(note.place).file_and_line} {note.text}" for note in notes]
    yield tag("ul.notes.muted", [tag("li", _prose(text)) for text in texts])
    if finding.help:
        yield tag("p", _prose(f"Help: {finding.help}"))


def _prose(text: str) -> list[Element]:
    """A message's parts, with its backticked text marked as code."""
    return [tag("code" if index % 2 else "span", piece) for index, piece in enumerate(text.split("`"))]


def _marks(model: ModelReport, findings: Sequence[Finding]) -> Marks:
    marks: dict[int, list[Finding]] = {}
    for finding in findings:
        for index in _layers_at_fault(model, finding):
            marks.setdefault(index, []).append(finding)
    return marks


def _layers_at_fault(model: ModelReport, finding: Finding) -> list[int]:
    """The layers that a finding marks: the one named, else all at its place, else the model's last."""
    at_place = [index for index, layer in enumerate(model.layers) if finding.place in layer.places]
    named = [index for index in at_place if model.layers[index].name == finding.layer]
    return named or ([len(model.layers) - 1] if finding.place == model.place else at_place)


def _pictures(model: ModelReport, marks: Marks) -> Iterator[Element]:
    columns = lay_out(model.layers, marks)
    if not columns.all:
        return
    graph, bottom = draw_dataflow(columns, 0)
    heading = tag("text.heading", "Receptive field after each layer, in input steps", y=bottom + 30)
    chart, bottom = draw_growth(model, columns, bottom + 34)
    names, height = draw_names(columns, bottom)
    parts = [tag("g.dataflow", graph), heading, tag("g.growth", chart), *names]
    yield tag("header.titled", [tag("h2", "Dataflow"), legend(columns)])
    yield tag(
        "div.scroll", [svg("svg", parts, columns.width, height, "Dataflow and receptive field by layer")]
    )


def _rows(model: ModelReport, marks: Marks, context: Context) -> Iterator[Element]:
    yield tag("tr", [tag("th", title) for title in ("Layer", "Type", "Shape", "Field", "Stride", "Built at")])
    for index, layer in enumerate(model.layers):
        place = context.locate(layer.place).file_and_line if layer.place else ""
        field = field_text(layer.receptive_field, model)
        cells = layer.name, layer.label, layer.shape_text, field, per_axis(layer.stride), place
        yield tag("tr.faulty" if index in marks else "tr", [tag("td", cell) for cell in cells])
