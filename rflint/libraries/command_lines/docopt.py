"""docopt, which reads a command's parameters from its help text."""

from __future__ import annotations

import re
from typing import NamedTuple

from rflint.interpreter.classes import functions
from rflint.interpreter.command_line import (
    Slot,
    not_given,
    offer_subcommands,
    refusal,
    require_none_left,
    split,
    text_of,
    words_of,
)
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.state import Interpreter
from rflint.interpreter.values import Keywords, Value

_TOKEN = re.compile(r"(?:<[^<>]*>|[^\s\[\]()|.<]|\.(?!\.\.))+|\.\.\.|[\[\]()|]")


class _Option(NamedTuple):
    flags: list[str]  # the last is its name
    takes_value: bool
    default: str | None


class _Element(NamedTuple):
    """An option, a command or a positional in a pattern of the usage."""

    name: str
    is_optional: bool
    is_repeated: bool = False
    is_alternative: bool = False  # to the element before it

    @property
    def is_command(self) -> bool:
        return not self.name.startswith(("-", "<")) and not self.name.isupper()


def _described(text: str) -> list[_Option]:
    options = []
    for entry in re.split(r"\n[ \t]*(?=-)", "\n" + re.sub(r"(?i)options:", "\n", text))[1:]:
        words = re.split(r"  |\n", entry)[0].replace(",", " ").replace("=", " ").split()
        flags = sorted(
            (word for word in words if word.startswith("-")), key=lambda flag: flag.startswith("--")
        )
        default = re.search(r"(?i)\[default: (.*)\]", entry)
        if flags[-1].strip("-"):
            options.append(_Option(flags, len(words) > len(flags), default[1] if default else None))
    return options


def _pattern(tokens: list[str], options: list[_Option]) -> list[_Element]:
    """A usage pattern's elements, in order. Options that only the pattern has are added to `options`."""
    elements: list[_Element] = []
    starts: list[tuple[str, int]] = []  # of the open brackets
    start, previous, pending = 0, "", iter(tokens)
    for token in pending:
        if token in "[(":
            starts.append((token, len(elements)))
        elif token in "])":
            start = starts.pop()[1] if starts else 0
        elif token == "...":
            elements[start:] = [each._replace(is_repeated=True) for each in elements[start:]]
        elif token not in ("|", "options", "--", "-"):
            name, equals, _ = token.partition("=")
            if name.startswith("-"):
                if not (option := next((each for each in options if name in each.flags), None)):
                    options.append(option := _Option([name], bool(equals), None))
                name = option.flags[-1]
                if option.takes_value and not equals:
                    next(pending, None)
            start = len(elements)
            elements.append(_Element(name, "[" in dict(starts), is_alternative=previous == "|"))
        previous = token
    return elements


def _match(pattern: list[_Element], words: list[str]) -> dict[_Element, list[str]] | None:
    """The words of each element. None if the pattern has other commands, or no room for the words."""
    taken: dict[_Element, list[str]] = {}
    elements = [each for each in pattern if not each.name.startswith("-")]
    is_settled = False  # whether one of the present alternatives is given
    for at, each in enumerate(elements):
        is_settled &= each.is_alternative
        later = sum(not other.is_optional and not other.is_alternative for other in elements[at + 1 :])
        count = max(len(words) - later, 1) if each.is_repeated and not each.is_command else 1
        if is_settled or (each.is_command and words[:1] != [each.name]):
            has_other = is_settled or any(other.is_alternative for other in elements[at + 1 : at + 2])
            if not has_other and not each.is_optional:
                return None
        else:
            taken[each], words, is_settled = words[:count], words[count:], True
    return None if words else taken


def _docopt(vm: Interpreter, doc: Value, argv: Value = None, *rest: Value, **settings: Value) -> Value:
    usage = re.search(r"(?is)usage:\s*(\S+)(.*?)(?:\n\s*\n|\n\S|$)", doc) if type(doc) is str else None
    if not usage or len(doc) > 50_000 or settings.get("options_first"):
        raise NotUnderstoodError("with this usage")
    options = _described(doc[: usage.start()] + doc[usage.end() - 1 :])
    lines = re.split(rf"(?<!\S){re.escape(usage[1])}(?!\S)", usage[2])
    patterns = [_pattern(_TOKEN.findall(line), options) for line in lines]
    slots = [*(Slot(each.flags, int(each.takes_value)) for each in options), Slot((), "*")]
    words = argv.split() if type(argv) is str else words_of(vm, argv)
    found, left = split(vm, slots, words, abbreviates=True, intermixed=True)
    require_none_left(vm, left)
    positionals = [word for each in found if not each.flag for word in each.words]
    named = {options[each.slot].flags[-1] for each in found if each.flag}
    if named & {"-h", "--help"}:
        raise refusal(vm, "the command only asks for help")
    matches = [
        (pattern, taken) for pattern in patterns if (taken := _match(pattern, positionals)) is not None
    ]
    if not positionals:
        offer_subcommands(
            vm,
            [
                each.name
                for pattern in patterns
                for each in pattern
                if each.is_command and not each.is_optional
            ],
        )
    if not matches:
        raise refusal(vm, "the command fits no pattern of the usage")
    switches = {each.flags[-1] for each in options if not each.takes_value} - named
    pattern, taken = min(matches, key=lambda m: any(e.name in switches and not e.is_optional for e in m[0]))
    elements = [each for pattern in patterns for each in pattern]
    repeated = {each.name for each in elements if each.is_repeated}
    required = {each.name for each in pattern if not each.is_optional}
    given = {each.name: words for each, words in taken.items()}
    values: Keywords = {}
    for name, is_valued, default, texts in [
        *(
            (o.flags[-1], o.takes_value, o.default, [(f.words or [""])[0] for f in found if f.slot == at])
            for at, o in enumerate(options)
        ),
        *(
            (e.name, not e.is_command, None, given.get(e.name, []))
            for e in elements
            if not e.name.startswith("-")
        ),
    ]:
        if not is_valued:
            values[name] = len(texts) if name in repeated else bool(texts)
            continue
        items = [
            text_of(vm, name, text)
            for text in texts
            or ([] if default is None else default.split() if name in repeated else [default])
        ]
        if not items and name in required:
            values[name] = not_given(vm, name)
        else:
            values[name] = vm.fresh(items) if name in repeated else items[-1] if items else None
        vm.process.note_option(name, values[name], name if name.startswith("-") else None)
    return vm.fresh(values)


def module(name: str) -> Keywords | bool:
    return "." not in name and functions({"docopt": _docopt})
