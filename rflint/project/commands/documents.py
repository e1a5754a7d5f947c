"""The shell code in Markdown and reStructuredText. Each piece keeps its lines."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from rflint.project.commands.unknowns import NO_OPTION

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
    return _PLACEHOLDER.sub(NO_OPTION, code)
