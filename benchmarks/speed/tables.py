"""Markdown tables, printed row by row."""


def row(*cells: object) -> None:
    texts = (
        f"{cell:.{2 if cell >= 0.1 else 3}f}" if isinstance(cell, float) else str(cell) for cell in cells
    )
    print(f"| {' | '.join(texts)} |", flush=True)


def heading(*cells: str) -> None:
    print()
    row(*cells)
    row(*["---"] * len(cells))


def times(ratio: float) -> str:
    return f"{ratio:.{1 if ratio >= 1 else 2}f}×"


def at_least(ratio: float, target: float | None) -> tuple[str, str]:
    """The cells for a ratio and its target."""
    return times(ratio), "" if target is None else f"≥ {target:g}×" + ", missed" * (ratio < target)


def at_most(ratio: float, target: float) -> tuple[str, str]:
    return times(ratio), f"≤ {target:g}×" + ", missed" * (ratio > target)
