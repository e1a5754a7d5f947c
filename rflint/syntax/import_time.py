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


class ImportTime(NamedTuple):
    imports: list[WrittenImport]
    conditional_imports: list[WrittenImport]  # under an `if`
    # By the first name of each dotted expression:
    called: set[str]  # in a statement of its own
    stored_into: set[str]
    decorators: set[str]
    read: set[str]  # an attribute or an item of it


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
    return ImportTime(
        list(written_imports(_CONDITIONAL.sub("", code))), list(conditional), called, stored, decorators, read
    )
