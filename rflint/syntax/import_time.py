"""What a module's text says it does as it is imported. This needs no parse, and errs towards too much."""

import re
from functools import lru_cache
from typing import NamedTuple

from rflint.syntax.screening import WrittenImport, written_imports

_LONG_STRING = re.compile(r'""".*?"""|\'\'\'.*?\'\'\'', re.S)
_REST_OF_BLOCK = r".*+(?:\n(?:(?:[ \t#)\]]|else|elif).*+)?$)*+"
_NOT_RUN = re.compile(
    rf"^(?:def |async |class |@|if __name__ *==|if (?:\w+\.)?TYPE_CHECKING){_REST_OF_BLOCK}", re.M
)
_CONDITIONAL = re.compile(rf"^if\b{_REST_OF_BLOCK}", re.M)
_IMPORT_LINE = re.compile(r"^[ \t]*(?:from|import) .*", re.M)
_STATEMENT = r"(?:^|;|^(?:if|for|with|else|try)\b.*:)[ \t]*"
_CALL = re.compile(rf"{_STATEMENT}(?:setattr\()?(\w++)[\w.]*+[(,]", re.M)
_STORE = re.compile(rf"{_STATEMENT}(\w++)(?:\.[\w.]++ *\S?=|[\w.]*+\[)", re.M)
_CALLEE = re.compile(r"(?<![\w.])([\w.]++)\(")
_DEFINITION = re.compile(rf"^(?:def|class) (\w+){_REST_OF_BLOCK}", re.M)
_VARIABLE = re.compile(r"^(\w++) *+(?::.*)?=", re.M)
_MUTATORS = "add|append|clear|discard|extend|insert|pop|popitem|register|remove|setdefault|update"
_CHANGE = re.compile(
    rf"^[ \t]++(?:global +(\w+)|(?:return |\w++ = )?(?:setattr\((\w+)|(\w++)[\w.]*\.(?:{_MUTATORS})\()"
    r"|(?:del )?(\w++)(?:\.[\w.]++ *\S?=|[\w.]*+\[))",
    re.M,
)


class ImportTime(NamedTuple):
    imports: list[WrittenImport]
    conditional_imports: list[WrittenImport]  # under an `if`
    # By the first name of each dotted expression:
    called: set[str]  # in a statement of its own
    stored_into: set[str]
    decorators: set[str]
    read: set[str]  # an attribute or an item of it
    # By every word of a dotted callee. `old = other.set_depth(2)` is a call for its effect too.
    invoked: dict[str, set[str]]  # at the top level, each with all that it calls if it is defined here
    changing: set[str]  # its variables, and the definitions that may change one


@lru_cache(maxsize=1024)
def import_time(text: str) -> ImportTime:
    text = _LONG_STRING.sub("''", text)
    code = _NOT_RUN.sub("", text)
    body = _IMPORT_LINE.sub("", code)
    called, stored = set(_CALL.findall(body)), set(_STORE.findall(body))
    if any(f"\ndef {name}(" in text for name in called):  # its own functions may do the same
        called, stored = set(_CALL.findall(text)), set(_STORE.findall(text))
    for alias, name in re.findall(r"^(\w+) *= *(\w+)[\w.]* *$", body, re.M):
        for names in (called, stored):
            names.update([name] * (alias in names))
    conditional = written_imports("\n".join(_CONDITIONAL.findall(code)))
    decorators = set(re.findall(r"^@(\w+)", text, re.M))
    read = set(re.findall(r"\b(\w+)[.\[]", body))
    imports = list(written_imports(_CONDITIONAL.sub("", code)))
    definitions = {found[1]: found[0] for found in _DEFINITION.finditer(text)}
    invoked = {word: _reached(word, definitions) for word in _callees(body)}
    changing = _changing(set(_VARIABLE.findall(body)), definitions, imports)
    return ImportTime(imports, list(conditional), called, stored, decorators, read, invoked, changing)


def _callees(code: str) -> set[str]:
    return {word for callee in set(_CALLEE.findall(code)) for word in callee.split(".")}


def _reached(word: str, definitions: dict[str, str]) -> set[str]:
    reached = [word]
    for caller in reached:
        reached += _callees(definitions.get(caller, "")).difference(reached)
    return set(reached)


def _changing(variables: set[str], definitions: dict[str, str], imports: list[WrittenImport]) -> set[str]:
    outer = {"cls", *variables, *definitions, *(alias for written in imports for alias in written.aliases)}
    changers = [
        name
        for name, code in definitions.items()
        if any(declared or not outer.isdisjoint(roots) for declared, *roots in _CHANGE.findall(code))
    ]
    for callee in changers:
        changers += [
            name for name, code in definitions.items() if name not in changers and f"{callee}(" in code
        ]
    return variables.union(changers)
