"""fire, which makes a command of any function, class, object or dict."""

from __future__ import annotations

import ast
import re
import warnings

from rflint.interpreter.classes import functions
from rflint.interpreter.command_line import not_given, offer_subcommands, refusal, text_of, words_of
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.frames import Function, Namespace
from rflint.interpreter.objects import call, find_attribute
from rflint.interpreter.operators import is_plain
from rflint.interpreter.stdlib.introspection import parameters_of
from rflint.interpreter.values import MISSING, Bound, Class, Instance, Keywords, Unknown, Value
from rflint.results.runs import UNKNOWN_TEXT
from rflint.tracing.tracer import Tracer

_FLAG = re.compile(r"--|-[A-Za-z]")
_LONGEST_LITERAL = 500


class _NamesAsText(ast.NodeTransformer):
    def visit_Name(self, node: ast.Name) -> ast.Constant:
        return ast.Constant(node.id)


def _value(vm: Tracer, name: str, word: str) -> Value:
    """A literal, in which a bare word is text. All else is text as a whole."""
    if UNKNOWN_TEXT in word or len(word) > _LONGEST_LITERAL:
        return text_of(vm, name, word)
    try:
        with warnings.catch_warnings(action="ignore"):
            node = ast.parse(word, mode="eval").body
        value = word if isinstance(node, ast.BinOp) else ast.literal_eval(_NamesAsText().visit(node))
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        return word
    return value if is_plain(value) else not_given(vm, name)


def _call(vm: Tracer, callee: Value, words: list[str]) -> tuple[Value, list[str]]:
    """The result, and the words that it did not take. A class takes flags only."""
    parameters = parameters_of(callee)
    if parameters is None:
        raise NotUnderstoodError("for this component")
    names = [each.name for each, _ in parameters if each.kind not in ("*", "**")]
    kinds = {
        each.kind
        for each, _ in parameters
        if type(callee) is not Class or callee.find("__init__") is not callee.mro[-1].find("__init__")
    }
    given: Keywords = {}
    positionals, left, pending = [], [], list(words)
    while pending:
        if not _FLAG.match(word := pending.pop(0)):
            positionals.append(word)
            continue
        key, equals, text = word.lstrip("-").partition("=")
        following = [pending.pop(0)] if not equals and pending and not _FLAG.match(pending[0]) else []
        key, text = key.replace("-", "_"), text if equals else following[0] if following else "True"
        if not equals and not following and key not in names and key.startswith("no"):
            key, text = key[2:], "False"
        if len(key) == 1 and key not in names and len(short := [n for n in names if n[0] == key]) == 1:
            key = short[0]
        if key in names or "**" in kinds:
            given[key] = _value(vm, key, text)
        else:
            left += [word, *following]
    arguments = []
    for each, default in parameters:
        if each.name in names:
            is_positional = each.kind != "keyword-only"
            if each.name not in given and positionals and is_positional and type(callee) is not Class:
                given[each.name] = _value(vm, each.name, positionals.pop(0))
            value = given.setdefault(each.name, not_given(vm, each.name) if default is MISSING else default)
            vm.process.note_option(each.name, value, f"--{each.name}")
            arguments += [given.pop(each.name)] if is_positional else []
        elif each.kind == "*" and type(callee) is not Class:
            arguments, positionals = arguments + [_value(vm, each.name, word) for word in positionals], []
    return call(vm, callee, arguments, given), positionals + left


def _members(vm: Tracer, component: Value) -> list[str]:
    """The names that may be subcommands."""
    if type(component) is dict:
        return list(component)
    if isinstance(component, Namespace):
        values = {name: component.member(vm, name) for name in component.names(vm)}
        names = [
            n for n, value in values.items() if type(value) is Function and value.frame.module is component
        ]
    else:
        own = [cls for cls in component.cls.mro if cls.definition] if isinstance(component, Instance) else []
        names = [name for cls in own for name, value in cls.attrs.items() if type(value) is Function]
    return [name for name in names if not name.startswith("_")]


def _fire(
    vm: Tracer, component: Value = None, command: Value = None, name: Value = None, **options: Value
) -> Value:
    words = command.split() if type(command) is str else words_of(vm, command)
    words = words[: words.index("--")] if "--" in words else words
    if {"-h", "--help"} & set(words):
        raise refusal(vm, "the command only asks for help")
    component = vm.importer.main if component is None else component
    while not isinstance(component, Unknown):
        vm.step()
        if type(component) in (Function, Bound, Class):
            end, is_class = words.index("-") if "-" in words else len(words), type(component) is Class
            component, left = _call(vm, component, words[:end])
            words = left + words[end + 1 :]
            if not is_class and not words:
                break
        elif not words or UNKNOWN_TEXT in words[0]:
            offer_subcommands(vm, [] if words else _members(vm, component))
            break
        else:
            word, *words = words
            keys = (word, word.replace("-", "_"))
            found = (
                component.get(key, MISSING) if type(component) is dict else find_attribute(vm, component, key)
                for key in keys
            )
            if (component := next((each for each in found if each is not MISSING), MISSING)) is MISSING:
                raise refusal(vm, f"could not consume `{word}`")
    return component


def module(name: str) -> Keywords | bool:
    return "." not in name and functions({"Fire": _fire})
