"""The shell's expansion of words. What needs a program to run, or the user's environment, is unknown."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence

from tree_sitter import Node

from rflint.project.commands.arithmetic import calculated
from rflint.project.commands.scope import Scope
from rflint.project.commands.unknowns import NO_OPTION, collapsed, is_unknown, one_of, unmarked
from rflint.results.runs import UNKNOWN_TEXT

_MAX_TEXT = 10_000
_MAX_NUMBERS = 64
_BREAK = "\0"  # between two fields
_PRINT_NO_OPTION = frozenset(
    "basename date dirname expr find hostname ls mktemp nproc readlink realpath wc".split()
)


def source_of(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def fields(nodes: Sequence[Node], scope: Scope) -> list[str]:
    """The words that a command gets for these."""
    words: list[str] = []
    for node in nodes:
        text = "".join(_pieces(node, scope, False))
        is_quoted = source_of(node)[-1:] in ("'", '"') and not re.search(r"[@*]", source_of(node))
        parts = [part for part in text.split(_BREAK) if part] or [""] * is_quoted
        words += parts if len(text) <= _MAX_TEXT else [UNKNOWN_TEXT]
    return words


def text(node: Node, scope: Scope) -> str:
    """The value that an assignment gives."""
    joined = "".join(_pieces(node, scope, True)).replace(_BREAK, " ")
    joined = collapsed(joined)
    return joined if len(joined) <= _MAX_TEXT else UNKNOWN_TEXT


def _pieces(node: Node, scope: Scope, is_quoted: bool) -> Iterator[str]:
    kind, written = node.type, source_of(node)
    if (
        kind in ("word", "number", "variable_name", "test_operator", "extglob_pattern", "regex")
        or not node.is_named
    ):
        yield re.sub(r"\\(.)", r"\1", written.replace("\\\n", ""))
    elif kind == "raw_string":
        yield written[1:-1]
    elif kind == "string":
        data, at = node.text or b"", 1
        for child in [child for child in node.named_children if child.type != "string_content"]:
            lead = len(child.text or b"") - len((child.text or b"").lstrip())
            yield _unescaped(data[at : child.start_byte - node.start_byte + lead])
            yield from _pieces(child, scope, True)
            at = child.end_byte - node.start_byte
        yield _unescaped(data[at:-1])
    elif kind in ("concatenation", "command_name"):
        for child in node.children:
            yield from _pieces(child, scope, is_quoted)
    elif kind == "brace_expression":
        yield _BREAK.join(_numbers(written[1:-1].split("..")))
    elif kind in ("simple_expansion", "expansion", "command_substitution"):
        items = _output(node, scope) if kind == "command_substitution" else _variable(node, scope)
        yield _BREAK.join(items if is_quoted else [_split(item, scope) for item in items])
    elif kind == "arithmetic_expansion":
        scope.forget_counted(written)
        value = calculated(written.strip(), scope)
        yield NO_OPTION if value is None else str(value)
    else:
        yield UNKNOWN_TEXT


def _split(value: str, scope: Scope) -> str:
    separators = unmarked("".join(scope.variables.get("IFS", ())))
    is_special = any(each in value for each in separators if each != UNKNOWN_TEXT and not each.isspace())
    return one_of([value]) if is_special else re.sub(r"\s+", _BREAK, value)


def _unescaped(data: bytes) -> str:
    return re.sub(r'\\(["$`\\])', r"\1", data.decode(errors="replace").replace("\\\n", ""))


def _variable(node: Node, scope: Scope) -> list[str]:
    found = re.fullmatch(
        r"\$\{?(\w+|[@*#])(?:\[([@*]|\d{1,9})\])?(:?[-=?+]|[:#%/^,]|\}?$)(.*)",
        source_of(node).strip(),
        re.DOTALL,
    )
    if not found:
        return [NO_OPTION if re.match(r"\s*\$(?:\{#|[$?!])", source_of(node)) else UNKNOWN_TEXT]
    name, index, operator, rest = found.groups()
    value = scope.value(name)
    if value is not None and name not in "@*" and index not in ("@", "*"):
        value = value[int(index or 0) :][:1]
    if operator == ":":
        is_tail = name in "@*" and re.fullmatch(r"\d{1,9}\}", rest)
        return scope.arguments[int(rest[:-1]) :] if is_tail else [one_of(value or ())]
    if operator in ("#", "%", "/", "^", ","):
        return [one_of([*value, *rest.split("/")[1:]]) if value else NO_OPTION]
    if "+" in operator:
        if not value or (value == [""] and ":" in operator):
            return [""]
        other = _alternative(node, rest, scope)
        return [one_of([other]) if is_unknown("".join(value)) else other]
    if operator[-1:] in ("-", "=") and (not value or (value == [""] and ":" in operator)):
        value = [_alternative(node, rest, scope)]
        if "=" in operator:
            scope.assign(name, value)
    return [NO_OPTION] if value is None else value


def _alternative(node: Node, written: str, scope: Scope) -> str:
    """The text after the operator of `${a:-b}` or `${a:+b}`."""
    start = node.end_byte - len(written.encode())
    return " ".join(text(child, scope) for child in node.children[:-1] if child.start_byte >= start)


def _output(node: Node, scope: Scope) -> list[str]:
    """What `$(...)` prints, for the commands with which a script finds its folder or counts."""
    written, scope = source_of(node), scope.copy()
    command = node.named_children[0] if node.named_children else node
    while command.type in ("list", "redirected_statement"):
        command = command.named_children[0]
    name, *rest = (fields(command.named_children, scope) if command.type == "command" else []) or [""]
    paths = [word for word in rest if not word.startswith("-")]
    if name == "pwd":
        return scope.folders[:1]
    if name == "cd" and paths and re.search(r"\bpwd\b", written) and UNKNOWN_TEXT not in paths[0]:
        return [os.path.normpath(os.path.join(scope.folders[0], paths[0]))]
    if len(node.named_children) > 1 or node.named_children[:1] != [command]:
        return [UNKNOWN_TEXT]
    if name in (":", "true"):
        return [""]
    if (
        name in ("dirname", "basename", "realpath", "readlink")
        and len(paths) == 1
        and UNKNOWN_TEXT not in paths[0]
    ):
        whole = os.path.normpath(os.path.join(scope.folders[0], paths[0]))
        return [
            {"dirname": os.path.dirname(paths[0]) or ".", "basename": os.path.basename(whole)}.get(
                name, whole
            )
        ]
    if name == "seq":
        return [" ".join(_numbers(rest))]
    return [NO_OPTION if name in _PRINT_NO_OPTION else UNKNOWN_TEXT]


def _numbers(bounds: list[str]) -> list[str]:
    if len(bounds) not in (1, 2) or not all(re.fullmatch(r"0|[1-9]\d{0,8}", bound) for bound in bounds):
        return [NO_OPTION]
    numbers = range(int(bounds[0]) if bounds[1:] else 1, int(bounds[-1]) + 1)
    return list(map(str, numbers)) if 0 < len(numbers) <= _MAX_NUMBERS else [NO_OPTION]
