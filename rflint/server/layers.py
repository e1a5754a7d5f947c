"""What the editor says about layers: a hint at the end of a line, and the details on hover."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import pairwise

from rflint.report.context import Context
from rflint.report.facts import facts, field_text, per_axis
from rflint.report.text import printable
from rflint.results.places import Place
from rflint.results.reports import LayerReport, ModelReport, Spans
from rflint.results.wording import counted

_MODELS_IN_A_HOVER = 3
_LAYERS_IN_A_HOVER = 8


def hints(models: Sequence[ModelReport], path: str) -> dict[int, str]:
    """The hints by line. A line that several models pass through gets the first model's."""
    texts: dict[int, str] = {}
    for model in models:
        if model.place.path == path and model.receptive_field:
            texts.setdefault(model.place.line, f"rf {_field(model.receptive_field, model)}")
    for model in models:
        by_line: dict[int, dict[int, None]] = {}
        for index, layer in enumerate(model.layers):
            for place in _places(layer, path):
                by_line.setdefault(place.end_line, {})[index] = None
        for line in by_line.keys() - texts.keys():
            if text := _hint(_last_of_each_execution(model, list(by_line[line]), path, line), model):
                texts[line] = text
    return {line: printable(text) for line, text in sorted(texts.items())}


def details(models: Sequence[ModelReport], path: str, point: tuple[int, int], context: Context) -> list[str]:
    """The lines that describe the innermost layer or model at a line and column."""
    places = {place for model in models for layer in model.layers for place in _places(layer, path)}
    places |= {model.place for model in models if model.place.path == path}
    around = [p for p in places if (p.line, p.column) <= point < (p.end_line, p.end_column)]
    if not around:
        return []
    place = max(around, key=lambda p: (p.line, p.column, -p.end_line, -p.end_column))
    sections = [list(_model_details(model, context)) for model in models if model.place == place]
    sections = sections or [lines for model in models if (lines := list(_layer_details(model, place)))]
    if len(sections) > _MODELS_IN_A_HOVER:
        sections[_MODELS_IN_A_HOVER:] = [[f"and {counted(len(sections) - _MODELS_IN_A_HOVER, 'more model')}"]]
    return [printable(line) for section in sections for line in ("", *section)][1:]


def _places(layer: LayerReport, path: str) -> set[Place]:
    return {place for place in layer.places if place.path == path}


def _last_of_each_execution(
    model: ModelReport, indices: list[int], path: str, line: int
) -> list[LayerReport]:
    """The last layer of each execution of a line. One execution may apply many layers."""

    def is_here(place: Place | None) -> bool:
        return place is not None and (place.path, place.end_line) == (path, line)

    def ends_an_execution(layer: LayerReport, index: int, following: int) -> bool:
        if is_here(layer.place) and model.layers[following].place == layer.place:
            return True
        # A line that builds a stage also stands for the stage's merges, which nothing builds.
        builds = layer.place != layer.call and any(map(is_here, layer.built_from))
        between = (model.layers[other] for other in range(index + 1, following))
        return any(not builds or other.place != other.call for other in between)

    ends = [
        index
        for index, following in pairwise(indices)
        if ends_an_execution(model.layers[index], index, following)
    ]
    return [model.layers[index] for index in (*ends, indices[-1])]


def _field(spans: Spans | None, model: ModelReport) -> str:
    """A receptive field's text. A hint has little room, so equal axes are given once."""
    return field_text(spans[:1] if spans and len(set(spans)) == 1 and not model.rate else spans, model)


def _hint(layers: Sequence[LayerReport], model: ModelReport) -> str:
    def first_to_last(first: str, last: str) -> str:
        return first if first == last else f"{first or '?'} … {last or '?'}"

    ends = layers[0], layers[-1]
    shape = first_to_last(*(layer.shape_text if layer.shape is not None else "" for layer in ends))
    field = first_to_last(*(_field(layer.receptive_field, model) for layer in ends))
    return " ".join(filter(None, [shape, field and f"rf {field}"]))


def _model_details(model: ModelReport, context: Context) -> Iterator[str]:
    yield f"{model.name}, input {model.input_text}"
    yield from (f"  {name}: {text}" for name, text in facts(model) if text)
    yield from (f"  unknown: {context.blind_spot(spot)}" for spot in model.unknowns[:_LAYERS_IN_A_HOVER])


def _layer_details(model: ModelReport, place: Place) -> Iterator[str]:
    layers = [layer for layer in model.layers if place in layer.places]
    rows = [_row(layer, model) for layer in layers]
    if len(rows) > _LAYERS_IN_A_HOVER:
        rows[_LAYERS_IN_A_HOVER - 2 : -1] = [f"  … {len(rows) - _LAYERS_IN_A_HOVER + 1} more"]
    if rows:
        yield from (f"in {model.name}, input {model.input_text}", *rows)


def _row(layer: LayerReport, model: ModelReport) -> str:
    figures = {
        "shape": layer.shape_text,
        "receptive field": field_text(layer.receptive_field, model),
        "stride": per_axis(layer.stride),
    }
    name = layer.name if layer.name == layer.label else f"{layer.name} ({layer.label})"
    return f"  {name}: " + ", ".join(f"{title} {text}" for title, text in figures.items() if text)
