"""Reads a Markdown page into cases: their files, and the assertions in their comments."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from markdown_it import MarkdownIt

DEFAULT_FILE = "net.py"

_ASSERTION = re.compile(r"\s*# (expect|reveal|models): ")


class Block(NamedTuple):
    path: str
    line: int  # of its first line of text, on the page
    text: str


class Line(NamedTuple):
    number: int  # on the page
    text: str


class Assertion(NamedTuple):
    kind: str
    text: str
    line: int  # of the code that it is about, on the page


@dataclass
class Case:
    title: str
    line: int
    files: dict[str, list[Line]] = field(default_factory=dict)  # without the assertions
    assertions: list[Assertion] = field(default_factory=list)

    def add(self, block: Block) -> None:
        lines = self.files.setdefault(block.path, [])
        waiting: list[tuple[str, str]] = []
        for number, text in enumerate(block.text.splitlines(), block.line):
            code, *comments = _ASSERTION.split(text)
            waiting += zip(comments[::2], comments[1::2], strict=True)
            if code or not comments:
                lines.append(Line(number, code))
            if code.strip() and (comments or not code.lstrip().startswith("#")):
                self.assertions += [Assertion(kind, said, number) for kind, said in waiting]
                waiting = []
        self.assertions += [Assertion(kind, said, block.line) for kind, said in waiting]


@dataclass
class _Section:
    level: int
    title: str
    line: int
    blocks: list[Block] = field(default_factory=list)


def read_cases(page: str) -> Iterator[Case]:
    """A case for each heading with none below it. It starts with the blocks of the headings above it."""
    trail: list[_Section] = []
    for section, following in pairwise([*_sections(page), _Section(0, "", 0)]):
        trail = [*(outer for outer in trail if outer.level < section.level), section]
        if following.level <= section.level:
            case = Case(" / ".join(each.title for each in trail[1:] or trail), section.line)
            for each in trail:
                for block in each.blocks:
                    case.add(block)
            yield case


def _sections(page: str) -> list[_Section]:
    sections: list[_Section] = []
    tokens = MarkdownIt().parse(page)
    for index, token in enumerate(tokens):
        if token.type == "heading_open":
            sections.append(_Section(int(token.tag[1]), tokens[index + 1].content, token.map[0] + 1))
        elif token.type == "fence":
            language, _, path = token.info.partition(" ")
            if not path and language != "python":
                raise ValueError(f"the block on line {token.map[0] + 1} needs a path after its language")
            sections[-1].blocks.append(Block(path or DEFAULT_FILE, token.map[0] + 2, token.content))
    return sections
