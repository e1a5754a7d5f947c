"""The shell's statements and built-in commands that change variables and arguments."""

from __future__ import annotations

import re
from collections.abc import Sequence

from tree_sitter import Node

from rflint.project.commands.scope import UNKNOWN, Scope
from rflint.project.commands.words import fields, source_of, text
from rflint.results.runs import UNKNOWN_TEXT

Shadowed = dict[str, list[str] | None]  # the values that a function's local variables hide

_MAX_TEXT = 20_000
_READERS = {"read": "REPLY", "mapfile": "MAPFILE", "readarray": "MAPFILE", "getopts": "OPTARG"}


def assign(node: Node, scope: Scope) -> str:
    """Follows `name=value`, and returns the name."""
    target, value = source_of(node.children[0]), node.child_by_field_name("value")
    name, is_array = target.partition("[")[0], value is not None and value.type == "array"
    items = [part for part in value.named_children if part.type != "comment"] if value else []
    new = fields(items, scope) if is_array else [text(value, scope) if value else ""]
    if node.children[1].type == "+=":
        old = scope.value(name) or []
        new = [*old, *new] if is_array else ["".join([*old[:1], *new]), *old[1:]]
    scope.assign(name, new if name == target and sum(map(len, new)) < _MAX_TEXT else UNKNOWN)
    return name


def declare(node: Node, scope: Scope, shadowed: Shadowed | None) -> None:
    """Follows `export`, `local`, `declare` and their like. `shadowed` is None outside a function."""
    command, parts = node.children[0].type, node.named_children
    options = "".join(word for word in map(source_of, parts) if word.startswith("-"))
    if {"f", "F", "p"} & set(options):
        return
    is_local = command not in ("export", "readonly") and "g" not in options
    before, names = dict(scope.variables), []
    for part in parts:
        if part.type == "variable_assignment":
            names.append(assign(part, scope))
            continue
        for name, equals, value in (word.partition("=") for word in fields([part], scope)):
            if UNKNOWN_TEXT in name:
                scope.forget_all()
            elif name.isidentifier():
                names.append(name)
                if equals:
                    scope.assign(name, [value])
                elif is_local and shadowed is not None and name not in shadowed:
                    scope.assign(name, [""])
    if is_local and shadowed is not None:
        shadowed |= {name: before.get(name) for name in names if name not in shadowed}
    if command == "export" and "n" in options:
        scope.exported.difference_update(names)
        return
    if command == "export" or "x" in options:
        scope.exported.update(names)
    if "n" in options:  # an assignment to a reference changes the variable that it names
        names += [target for name in names for target in scope.variables.get(name, UNKNOWN)]
        if UNKNOWN_TEXT in names:
            scope.forget_all()
    if set("Alnu") & set(options) or "i" in options:
        plain = {n for n in names if options == "-i" and "".join(scope.variables.get(n, ())).isdecimal()}
        scope.unfollowed |= set(names)
        scope.forget(name for name in names if name not in plain)


def unset(words: Sequence[str], scope: Scope) -> None:
    for word in () if "-f" in words else words:
        if UNKNOWN_TEXT in word:
            scope.forget_all()
        elif "[" in word:
            scope.forget([word.partition("[")[0]])
        else:
            scope.variables.pop(word, None)
            scope.exported.discard(word)


def follow_built_in(name: str, words: Sequence[str], scope: Scope) -> bool:
    """False if the command is none of those that change variables or arguments."""
    if name in _READERS:
        scope.forget([_READERS[name], *(word.partition("[")[0] for word in words)])
    elif name == "printf" and "-v" in words[:1]:
        scope.forget(word.partition("[")[0] for word in words[1:2])
        if UNKNOWN_TEXT in "".join(words[1:2]):
            scope.forget_all()
    elif name == "let":
        scope.forget_counted(" ".join(words))
    elif name == "shift":
        count, given = words[0] if words else "1", scope.arguments[1:]
        rest = given[int(count[:9]) :] if count.isdecimal() else UNKNOWN * len(given)
        scope.arguments = [*scope.arguments[:1], *rest]
    elif name == "set":
        _set(words, scope)
    else:
        return False
    return True


def take_options(scope: Scope) -> None:
    """Kaldi's `parse_options.sh`, which speech projects copy: `--a-b 1` sets `a_b`, through `eval`."""
    words = scope.arguments[1:]
    while words[1:] and words[0].startswith("--"):
        name, value, *words = words
        if name == "--config" or UNKNOWN_TEXT in name:  # that file is sourced
            scope.forget_all()
        scope.assign(name[2:].replace("-", "_"), [value])
    scope.arguments = [*scope.arguments[:1], *words]


def _set(words: Sequence[str], scope: Scope) -> None:
    for at, word in enumerate(words):
        if at and re.fullmatch(r"[-+]\w*o", words[at - 1]):
            if word == "allexport":
                scope.exports_all = words[at - 1].startswith("-")
        elif word == "--" or not word.startswith(("-", "+")):
            scope.arguments = [*scope.arguments[:1], *words[at + (word == "--") :]]
            return
        elif "a" in word:
            scope.exports_all = word.startswith("-")
