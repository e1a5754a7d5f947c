"""What a shell knows at one point of a script."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from rflint.project.commands.unknowns import NO_OPTION, one_of
from rflint.results.runs import UNKNOWN_TEXT

UNKNOWN = [UNKNOWN_TEXT]
_COUNTED = re.compile(
    r"\b(\w++)(?:\[[^\]]*+\])?+\s*+(?:\+\+|--|(?:[-+*/%&|^]|<<|>>)?=(?!=))|(?:\+\+|--)(\w+)"
)


@dataclass
class Scope:
    folders: list[str]  # in which it may stand, the likeliest first
    arguments: list[str]  # from `$0` on
    variables: dict[str, list[str]] = field(default_factory=dict)  # each is an array
    exported: set[str] = field(default_factory=set)
    unfollowed: frozenset[str] = frozenset()  # names whose attributes change what an assignment does
    exports_all: bool = False  # `set -a`
    has_unread_code: bool = False  # which may have set any variable
    is_reached: bool = True  # false after `break`, `continue` or `return`

    def copy(self) -> Scope:
        return replace(self, variables=dict(self.variables), exported=set(self.exported))

    def value(self, name: str) -> list[str] | None:
        """None if it is not set."""
        if name.isdecimal():
            return self.arguments[int(name[:9]) :][:1] or None
        if name in self.variables:
            return self.variables[name]
        given = {"@": self.arguments[1:], "*": self.arguments[1:], "BASH_SOURCE": self.arguments[:1]}
        given |= {"#": [str(len(self.arguments) - 1)]} if self.arguments[1:] else {}
        return (given | {"PWD": self.folders[:1]}).get(name, UNKNOWN if self.has_unread_code else None)

    def assign(self, name: str, value: list[str]) -> None:
        self.variables[name] = UNKNOWN if name in self.unfollowed else value
        if self.exports_all:
            self.exported.add(name)

    def restore(self, values: dict[str, list[str] | None]) -> None:
        """Gives variables their earlier values. None unsets one."""
        for name, value in values.items():
            if value is None:
                self.variables.pop(name, None)
            else:
                self.variables[name] = value

    def forget(self, names: Iterable[str]) -> None:
        for name in names:
            self.assign(name, UNKNOWN)

    def forget_counted(self, arithmetic: str) -> None:
        """Forgets what an arithmetic expression assigns to."""
        for before, after in _COUNTED.findall(arithmetic):
            self.assign(before or after, [NO_OPTION])

    def forget_all(self) -> None:
        self.variables, self.has_unread_code = dict.fromkeys(self.variables, UNKNOWN), True

    def join(self, arms: Sequence[Scope]) -> None:
        """Keeps what the arms that get here agree on. The first has the likeliest folder."""
        arms = [arm for arm in arms if arm.is_reached]
        if len(arms) <= 1:
            vars(self).update(vars(arms[0].copy()) if arms else {"is_reached": False})
            return
        variables = dict(arms[0].variables)
        for arm in arms[1:]:
            if arm.variables != variables:
                names = variables.keys() | arm.variables.keys()
                for name in names:
                    if variables.get(name) != arm.variables.get(name):
                        ours = variables.get(name) or arms[0].value(name) or []
                        variables[name] = [one_of(ours + (arm.value(name) or []))]
        if any(arm.arguments != arms[0].arguments for arm in arms):
            self.arguments = self.arguments[:1] + UNKNOWN * (max(len(arm.arguments) for arm in arms) - 1)
        else:
            self.arguments = arms[0].arguments
        self.folders = list(dict.fromkeys(folder for arm in arms for folder in arm.folders))
        self.exported = {name for arm in arms for name in arm.exported}
        self.unfollowed = frozenset(name for arm in arms for name in arm.unfollowed)
        self.exports_all = any(arm.exports_all for arm in arms)
        self.has_unread_code = any(arm.has_unread_code for arm in arms)
        self.variables, self.is_reached = variables, True
