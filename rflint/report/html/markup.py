"""Elements of the page. Text and attributes are escaped when the tree is written, so names stay text."""

from __future__ import annotations

from collections.abc import Iterable
from xml.etree.ElementTree import Element

from rflint.report.text import printable


def tag(name: str, content: str | Iterable[Element] = (), /, **attributes: str | float) -> Element:
    """An element around text or other elements. `name` may carry classes: "div.card.wide"."""
    kind, *classes = name.split(".")
    element = Element(kind, {key.replace("_", "-"): _value(value) for key, value in attributes.items()})
    if classes:
        element.set("class", " ".join(classes))
    if isinstance(content, str):
        element.text = "\n".join(map(printable, content.split("\n")))
    else:
        element.extend(list(content))
    return element


def svg(name: str, content: Iterable[Element], width: float, height: float, label: str) -> Element:
    box = f"0 0 {_value(width)} {_value(height)}"
    return tag(name, content, width=width, height=height, viewBox=box, role="img", aria_label=label)


def outline(*steps: str | float) -> str:
    """The `d` of a path, from its commands and numbers."""
    return " ".join(map(_value, steps))


def _value(value: str | float) -> str:
    return printable(value) if isinstance(value, str) else f"{round(value, 2):g}"
