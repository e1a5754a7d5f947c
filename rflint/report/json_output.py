"""Findings and models as JSON."""

import json
from collections.abc import Sequence

from msgspec import structs, to_builtins

from rflint.report.context import Context
from rflint.report.facts import argument_text
from rflint.results.checks import CheckRun, ShownModel
from rflint.results.findings import Finding, Fix
from rflint.results.places import BlindSpot, Place
from rflint.results.reports import LayerReport

Json = dict[str, object]

_LAYER_KEYS = ("name", "kind", "label", "inputs", "shape", "shape_text", "size", "receptive_field", "stride")


def render_check(result: CheckRun, context: Context) -> str:
    return listed([_finding(finding, context) for finding in result.findings])


def render_show(models: Sequence[ShownModel], context: Context) -> str:
    return listed([_model(model, context) for model in models])


def listed(items: list[Json]) -> str:
    """A JSON list with one item a line, since `json` is many times slower when it indents."""
    return "[\n" + ",\n".join(map(json.dumps, items)) + "\n]\n" if items else "[]\n"


def _range(place: Place, context: Context) -> Json:
    return structs.asdict(context.locate(place))


def _line(place: Place | None, context: Context) -> Json:
    if place is None:
        return {"path": None, "cell": None, "line": None}
    location = context.locate(place)
    return {"path": location.path, "cell": location.cell, "line": location.line}


def _finding(finding: Finding, context: Context) -> Json:
    return _range(finding.place, context) | {
        "code": finding.code,
        "name": finding.name,
        "model": finding.model,
        "run": finding.run,
        "configs": finding.configs,
        "message": finding.message,
        "label": finding.label,
        "notes": [_range(note.place, context) | {"message": note.text} for note in finding.notes],
        "picture": finding.picture,
        "help": finding.help,
        "witness": finding.witness,
        "fix": finding.fix and _fix(finding.fix, context),
    }


def _fix(fix: Fix, context: Context) -> Json:
    return {"title": fix.title, "edits": [_range(e.place, context) | {"text": e.text} for e in fix.edits]}


def figures_of(model: ShownModel) -> Json:
    report = model.report
    return {
        "name": report.name,
        "run": report.run,
        "configs": report.configs,
        "framework": report.framework,
        "input": report.input_text,
        "receptive_field": report.receptive_field,
        "rate": report.rate,
        "axes": [structs.asdict(axis) for axis in report.axes],
        "other_inputs": to_builtins(report.other_inputs),
        "global_context": report.global_context,
        "verdict": model.verdict,
    }


def _model(model: ShownModel, context: Context) -> Json:
    report = model.report
    return (
        _line(report.place, context)
        | figures_of(model)
        | {
            "args": {name: _argument(value, context) for name, value in model.args.items()},
            "unknowns": [_unknown(spot, context) for spot in report.unknowns],
            "layers": [_layer(layer, context) for layer in report.layers],
        }
    )


def _argument(value: object, context: Context) -> object:
    """The value, or its text if JSON has no such thing."""
    try:
        json.dumps(value, allow_nan=False)
    except (TypeError, ValueError):
        return argument_text(value, context)
    return value


def _layer(layer: LayerReport, context: Context) -> Json:
    return {key: getattr(layer, key) for key in _LAYER_KEYS} | _line(layer.place or layer.call, context)


def _unknown(spot: BlindSpot, context: Context) -> Json:
    where = _line(spot.site.place if spot.site else None, context)
    return where | {"kind": spot.kind, "reason": spot.reason, "hint": spot.hint}
