"""One self-contained page of pictures. It has no script and loads nothing."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, tostring

from rflint.records.findings import Finding
from rflint.records.reports import LayerReport, ModelReport
from rflint.records.runs import ShownModel
from rflint.report.context import Context
from rflint.report.facts import facts, field_text, per_axis
from rflint.report.html.columns import Marks, draw_names, lay_out
from rflint.report.html.dataflow import draw_dataflow, legend
from rflint.report.html.growth import draw_growth
from rflint.report.html.markup import svg, tag
from rflint.report.html.reads import draw_reads
from rflint.report.text import counted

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
    yield tag("dl", [tag("div", [tag("dt", name), tag("dd", text)]) for name, text in figures if text])
    for finding in shown.findings:
        yield tag("div.report", _finding(finding, context))
    for unknown in model.unknowns:
        yield tag("div.report.unknown", f"Unknown: {context.blind_spot(unknown)}")
    marks = _marks(model.layers, shown.findings)
    if model.layers:
        yield from _pictures(model, marks)
    if (reads := draw_reads(model)) is not None:
        yield tag("section", [tag("h2", "Input positions that one output reads"), reads])
    if model.layers:
        table = tag("div.scroll", [tag("table", _rows(model, marks, context))])
        yield tag("details", [tag("summary", f"Table of {counted(len(model.layers), 'layer')}"), table])


def _finding(finding: Finding, context: Context) -> Iterator[Element]:
    yield tag("p", [tag("b", finding.code), tag("span", finding.message)])
    yield tag("p.muted", f"{context.locate(finding.place).file_and_line} {finding.label}")
    for note in finding.notes:
        yield tag("p.muted", f"{context.locate(note.place).file_and_line} {note.text}")
    if finding.help:
        yield tag("p", f"Help: {finding.help}")


def _marks(layers: Sequence[LayerReport], findings: Sequence[Finding]) -> Marks:
    """The layers at each finding's place. Where a helper builds many, its notes tell which are meant."""
    marks: dict[int, list[Finding]] = {}
    for finding in findings:
        noted = {note.place for note in finding.notes}
        scores = {
            index: len(noted.intersection(chain))
            for index, layer in enumerate(layers)
            if finding.place in (chain := (layer.place, *layer.built_from, layer.call, *layer.called_from))
        }
        best = max(scores.values(), default=0)
        for index, score in scores.items():
            if score == best:
                marks.setdefault(index, []).append(finding)
    return marks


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
