"""The shell code in Markdown, reStructuredText and Makefiles. Each piece keeps its lines."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from rflint.results.runs import UNKNOWN_TEXT

_OTHER_LANGUAGES = frozenset("bibtex c cpp diff dockerfile html ini json latex tex toml xml yaml yml".split())
_PROMPT = re.compile(r"^\s*(?:(?:\([\w.-]+\) *)?(?:[\w.-]+@\S*)?\$ +|\$(?=python)|>+ +|[!%] *(?=[A-Za-z.]))")
_OPTIONAL = re.compile(r"(?<!\S)\[-(?:[^\[\]]|\[[^\[\]]*\])*\]")
_PLACEHOLDER = re.compile(
    r"(?<!<)<[^\s<>](?:[^<>\n]*[^\s<>])?>|(?<![^\s/])\[[A-Za-z][\w ./|-]*\]"
    r"|(?<!\$)\{[A-Za-z][\w ,./|-]*\}|(?<!\S)\.\.\.(?!\S)"
)
_RST_BLOCK = re.compile(
    r"(?m)^(?P<indent>[ \t]*+)"
    r"(?:\.\. +(?:code-block|code|sourcecode|prompt):: *+(?P<language>\S*+).*|(?!\.\. ).*::[ \t]*+)\n"
    r"(?:[ \t]++:[\w-]+:.*\n)*+(?P<code>(?:[ \t]*+\n|(?P=indent)[ \t].*\n?)++)"
)
_IN_PROSE = re.compile(r"`\s*(?:\$ )?((?:\w+=\S+ +){0,4}python[\d.]* [^`\n]+)\s*`")
_ASSIGNMENT = re.compile(r"(export +)?(?:override +)?([\w.-]+) *([:?+!]*)=\s*([^#]*)")
_REFERENCE = re.compile(r"\$(?:[({]([\w.-]+)[)}]|\((?:[^()]|\([^()]*\))*\)|(.))")
_MAX_TEXT = 10_000


class Snippet(NamedTuple):
    text: str
    lines_before: int


def logical_lines(text: str) -> Iterator[Snippet]:
    """Each line, with those that continue it."""
    before = 0
    for line in re.split(r"(?<!\\)\n", text):
        yield Snippet(line, before)
        before += line.count("\n") + 1


def markdown_blocks(text: str) -> Iterator[Snippet]:
    from markdown_it import MarkdownIt

    closed = re.sub(r"``` *-->", "```", text)  # a fence at the end of a comment
    for token in MarkdownIt("commonmark").disable(["inline", "html_block"]).parse(closed):
        is_code = token.type in ("fence", "code_block") and token.info.strip().lower() not in _OTHER_LANGUAGES
        if is_code and token.map:
            yield Snippet(_as_typed(token.content), token.map[0] + (token.type == "fence"))
        elif token.type == "inline" and token.map:
            for found in _IN_PROSE.finditer(token.content):
                yield Snippet(
                    _as_typed(found[1]), token.map[0] + token.content.count("\n", 0, found.start(1))
                )


def rst_blocks(text: str) -> Iterator[Snippet]:
    """What is indented below a `code-block` directive, or below a paragraph that ends in `::`."""
    for block in _RST_BLOCK.finditer(text):
        if (block["language"] or "").lower() not in _OTHER_LANGUAGES:
            yield Snippet(_as_typed(block["code"]), text.count("\n", 0, block.start("code")))


def _as_typed(code: str) -> str:
    """A document's code, without prompts and optional parts, and with placeholders made unknown."""
    code = "\n".join(_PROMPT.sub("", line) for line in code.split("\n"))
    code = re.sub(r"\\[ \t]+(?:#.*)?$", r"\\", code, flags=re.MULTILINE)
    # Writers leave out the backslash before a line of options.
    code = re.sub(r"(?m)^([^#\n]*[^\\#\n])(?:(?<=\s)#.*)?\n(?=[ \t]*\[?--?[A-Za-z])", r"\1 \\\n", code)
    code = _OPTIONAL.sub(lambda found: "\\\n" * found[0].count("\n"), code)
    return _PLACEHOLDER.sub(UNKNOWN_TEXT, code)


def recipes(text: str, folder: str) -> Iterator[Snippet]:
    """The lines of a Makefile's recipes, with its variables filled in."""
    variables, exported = {"CURDIR": folder, "PWD": folder}, []
    conditions = 0

    def expanded(written: str, depth: int = 0) -> str:
        def value(found: re.Match[str]) -> str:
            name = found[1] or found[2]
            if name not in variables or depth > 4 or written.count("$") > 32:
                return "$" if name == "$" else UNKNOWN_TEXT
            if name not in values:
                values[name] = UNKNOWN_TEXT  # which ends a circle
                values[name] = expanded(variables[name], depth + 1)
            return values[name]

        result = _REFERENCE.sub(value, written)
        return result if len(result) <= _MAX_TEXT else UNKNOWN_TEXT

    values: dict[str, str] = {}
    lines = list(logical_lines(text))
    for line, _ in lines:
        conditions += line.startswith(("ifeq", "ifneq", "ifdef", "ifndef")) - line.startswith("endif")
        if not line.startswith("\t") and (found := _ASSIGNMENT.match(line.replace("\\\n", " ").strip())):
            export, name, operator, new = found.groups()
            old, new = variables.get(name), expanded(new.strip()) if ":" in operator else new.strip()
            if operator == "!" or (conditions and old is not None):
                new = UNKNOWN_TEXT
            variables[name] = (
                old if old and operator == "?" else f"{old} {new}" if old and operator == "+" else new
            )
            exported += [name] * bool(export)
            values.clear()
    exports = "".join(f"export {name}='{expanded(variables[name])}'; " for name in exported)
    for line, before in lines:
        if line.startswith("\t"):
            yield Snippet(exports + expanded(line.lstrip("\t @+-")), before)
