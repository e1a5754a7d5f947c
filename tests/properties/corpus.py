"""The sources that properties are tried on, and what rflint says about one."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import rflint

FIXTURES = Path(__file__).parents[2] / "fixtures"
SOURCES = {
    path.relative_to(FIXTURES).as_posix(): path.read_text(encoding="utf-8")
    for path in sorted(FIXTURES.glob("*/*.py"))
}
EVERY_RULE = ("RF",)


def verdict(source: str, folder: Path) -> list[dict[str, Any]]:
    """All that is said about each model, but for names and places."""
    path = folder / "net.py"
    path.write_bytes(source.encode())
    return [
        {
            "findings": sorted((f.code, f.witness or ()) for f in model.findings),
            "layers": [(row.kind, row.shape_text, row.receptive_field) for row in model.report.layers],
            "axes": model.report.axes,
            "unknowns": sorted({unknown.kind for unknown in model.report.unknowns}),
        }
        for model in rflint.analyze(path, select=EVERY_RULE, cache=False)
    ]
