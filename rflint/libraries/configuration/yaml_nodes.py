"""YAML text as a tree of nodes, and what each kind of loader makes of a plain scalar."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

import yaml

from rflint.interpreter.budget import MAX_ITEMS
from rflint.libraries.configuration.reading import MAX_DEPTH, TOO_LARGE, Format, ParseFailure

TAG = "tag:yaml.org,2002:"
# PyYAML follows YAML 1.1, to which OmegaConf adds floats such as `1e-3`. ruamel follows 1.2.
Schema = Literal["text", "1.1", "omegaconf", "1.2"]


@dataclass(eq=False, slots=True)
class Node:
    kind: Literal["scalar", "sequence", "mapping"]
    tag: str | None  # None for a plain scalar, whose tag depends on the loader
    value: Any  # the text, or the children; a mapping's keys and values alternate
    size: int = 1  # with aliases expanded
    depth: int = 0


def _documents(events: Iterator[Any]) -> list[Node] | ParseFailure:
    """Built from events, as the C composer overflows its stack on deep nesting."""
    anchors: dict[str, Node] = {}
    stack: list[tuple[Node, str | None]] = [(Node("sequence", None, []), None)]
    for event in events:
        if isinstance(event, yaml.CollectionStartEvent):
            is_mapping = isinstance(event, yaml.MappingStartEvent)
            tag = event.tag if event.tag not in (None, "!") else TAG + ("map" if is_mapping else "seq")
            stack.append((Node("mapping" if is_mapping else "sequence", tag, []), event.anchor))
            if len(stack) > MAX_DEPTH:
                return ParseFailure(TOO_LARGE)
            continue
        if isinstance(event, yaml.CollectionEndEvent):
            node, anchor = stack.pop()
        elif isinstance(event, yaml.ScalarEvent):
            scalar_tag = None if event.implicit[0] else TAG + "str" if event.tag in (None, "!") else event.tag
            node, anchor = Node("scalar", scalar_tag, event.value), event.anchor
        elif not isinstance(event, yaml.AliasEvent):
            continue
        elif event.anchor in anchors:
            node, anchor = anchors[event.anchor], None
        elif any(event.anchor == name for _, name in stack):
            return ParseFailure(TOO_LARGE)
        else:
            return _failure_at(f"found undefined alias {event.anchor!r}", event.start_mark)
        if anchor:
            anchors[anchor] = node
        parent = stack[-1][0]
        parent.value.append(node)
        parent.size, parent.depth = parent.size + node.size, max(parent.depth, node.depth + 1)
        if parent.size > MAX_ITEMS or parent.depth > MAX_DEPTH:
            return ParseFailure(TOO_LARGE)
    documents: list[Node] = stack[0][0].value
    return documents


def _failure_at(reason: str, mark: Any) -> ParseFailure:
    return ParseFailure(reason, mark.line + 1, mark.column + 1) if mark else ParseFailure(reason)


def _parse(text: str) -> list[Node] | ParseFailure:
    """The C parser is quick, but refuses a few texts that the other takes."""
    for loader in (getattr(yaml, "CBaseLoader", yaml.BaseLoader), yaml.BaseLoader):
        try:
            return _documents(yaml.parse(text, Loader=loader))
        except yaml.MarkedYAMLError as error:
            failure = _failure_at(error.problem or "", error.problem_mark)
        except (yaml.YAMLError, UnicodeError):
            failure = ParseFailure("it has a character that is not allowed")
    return failure


YAML = Format("YAML", (".yaml", ".yml"), _parse, takes_byte_order_mark=True)

EXPONENT = re.compile(r"[-+]?[0-9][0-9_]*(\.[0-9_]*)?[eE][-+]?[0-9]+")
_CORE_SCHEMA = {
    "null": re.compile(r"~|null|Null|NULL|"),
    "bool": re.compile(r"true|True|TRUE|false|False|FALSE"),
    "int": re.compile(r"[-+]?(0b[01_]+|0o[0-7_]+|0x[0-9a-fA-F_]+|[0-9][0-9_]*)"),
    "float": re.compile(
        r"[-+]?(([0-9][0-9_]*(\.[0-9_]*)?|\.[0-9_]+)([eE][-+]?[0-9]+)?|\.(inf|Inf|INF))|\.(nan|NaN|NAN)"
    ),
    "merge": re.compile("<<"),
    "timestamp": re.compile(r"\d{4}-\d\d-\d\d"),
}
_RESOLVER: Any = yaml.resolver.Resolver()
_CONSTRUCTOR: Any = yaml.constructor.SafeConstructor()


def implicit_tag(text: str, schema: Schema) -> str:
    if schema == "text":
        return TAG + "str"
    if schema == "1.2":
        return TAG + next((name for name, pattern in _CORE_SCHEMA.items() if pattern.fullmatch(text)), "str")
    if schema == "omegaconf" and EXPONENT.fullmatch(text):
        return TAG + "float"
    tag: str = _RESOLVER.resolve(yaml.ScalarNode, text, (True, False))
    return TAG + "str" if schema == "omegaconf" and tag == TAG + "timestamp" else tag


def scalar(kind: str, text: str, schema: Schema) -> Any:
    """The value of a null, bool, int or float. Raises `ValueError` or `LookupError` if it is none."""
    if len(text) > 400:
        raise ValueError(TOO_LARGE)
    if kind == "int" and schema == "1.2":
        digits = text.replace("_", "")
        return int(digits, 10 if digits.lstrip("+-").isdecimal() else 0)
    return getattr(_CONSTRUCTOR, f"construct_yaml_{kind}")(yaml.ScalarNode("", text))
