"""The contracts that a file's directives and the settings declare, and what is wrong with them."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from rflint.directives import keys
from rflint.directives.contract import DATA_SUFFIXES, Contract, DataFile, Duration, Formula
from rflint.directives.sources import Sources
from rflint.results.places import Place
from rflint.syntax import tree

Fields = dict[str, Any]  # by the names of `Contract`'s fields
Owner = int | str  # of a contract: a statement's line (directive), or a model's name (settings)

# If one of these keys is invalid, the whole contract is dropped: its targets would test the wrong model.
_DEFINING_KEYS = ("input", "args", "method", "output", "time-axis", "align")


class Problem(NamedTuple):
    """Something wrong with a directive, which is reported as RF002."""

    place: Place
    message: str
    help: str = ""


class Declarations:
    """One file's `contracts`, by owner, and the `problems` that were met in reading them."""

    def __init__(
        self,
        path: str,
        sources: Sources,
        configured: Mapping[str, Fields],
        folder: str,
        may_read: Callable[[str], bool],
    ) -> None:
        """`configured` holds the settings' contracts by model name, and `folder` is the project's."""
        self.problems: list[Problem] = []
        self.data_files: list[str] = []  # looked for, whether found or not
        self._path, self._sources, self._folder = path, sources, folder
        self._may_read = may_read
        self._fields: dict[Owner, Fields] = {name: dict(fields) for name, fields in configured.items()}
        self._places: dict[Owner, Place] = dict.fromkeys(configured, Place(path, 1, 1, 1, 1))
        self._entry_places: dict[tuple[Owner, str], Place] = {}
        self._invalid: set[tuple[Owner, str | None]] = set()
        for comment in sources.tree(path).comments:
            self._read(comment)
        self.contracts = {owner: self._contract(owner, fields) for owner, fields in self._fields.items()}

    def unattached(self, owners: Iterable[Owner]) -> list[Problem]:
        """A problem for each contract that no model claimed."""
        return [
            Problem(self._places[owner], *_no_model(owner))
            for owner in owners
            if owner in self._places and not any(invalid == owner for invalid, _ in self._invalid)
        ]

    def _complain(self, place: Place, message: str, help: str = "") -> None:
        self.problems.append(Problem(place, message, help))

    def _read(self, comment: tree.Comment) -> None:
        owner, whole = comment.attached_to, Place(self._path, *comment.span)
        entries = list(keys.entries(comment.text))
        if not entries:
            self._complain(whole, "the directive is empty", "write a key, such as `input=(1, 3, 224, 224)`")
        after_ignore = False
        for entry in entries:
            if keys.canonical(entry.key) == keys.IGNORE:
                after_ignore = True
                continue
            if after_ignore and keys.canonical(entry.key) not in keys.KEYS:
                return  # the rest is the user's reason for the ignore
            place = keys.entry_place(self._path, comment, entry)
            try:
                key, value = keys.read_entry(entry.key, entry.value)
                if owner is None:
                    self._complain(whole, *_no_model(owner))
                    return
                self._places.setdefault(owner, whole)
                self._add(owner, key, value, place)
            except keys.DirectiveError as error:
                self._complain(place, str(error), error.help)
                self._invalid.add((owner or 0, error.key))
                if error.key is None and not entry.value:
                    return  # prose: one finding is enough

    def _add(self, owner: int, key: str, value: Any, place: Place) -> None:
        fields, name = self._fields.setdefault(owner, {}), keys.KEYS[key].field
        earlier = fields.get(name, value)
        adds_up = isinstance(value, dict) and isinstance(earlier, dict)
        merged = value | earlier if adds_up else earlier
        if merged != (earlier | value if adds_up else value):
            raise keys.DirectiveError(f"`{key}` is given twice, with different values", key, "keep one")
        fields[name] = merged
        self._entry_places[owner, name] = place

    def _contract(self, owner: Owner, fields: Fields) -> Contract:
        def place_of(name: str) -> Place:
            return self._entry_places.get((owner, name), self._places[owner])

        try:
            fields["args"] = {
                name: self._located(owner, value) for name, value in fields.get("args", {}).items()
            }
        except keys.DirectiveError as error:
            self._complain(place_of("args"), str(error), error.help)
            self._invalid.add((owner, "args"))
            del fields["args"]
        for key in ("min-rf", "max-rf", "max-lookahead"):
            name = keys.KEYS[key].field
            if isinstance(fields.get(name), Duration) and "rate" not in fields and owner != "*":
                if (owner, "rate") not in self._invalid:
                    message = f"`{key}` is a duration, but no `rate` says how long a step is"
                    self._complain(place_of(name), message, "add the input's rate, such as `rate=16kHz`")
                del fields[name]
        fields["formulas"] = {
            key: Formula(fields.pop(name).text, self._entry_places.get((owner, name)))
            for key, (name, _) in keys.KEYS.items()
            if isinstance(fields.get(name), Formula)
        }
        return (
            Contract() if any((owner, key) in self._invalid for key in _DEFINING_KEYS) else Contract(**fields)
        )

    def _located(self, owner: Owner, value: object) -> object:
        """The value, with a `DataFile`'s path resolved against the source file's folder or the project's."""
        if not isinstance(value, DataFile):
            return value
        if not value.path.lower().endswith(DATA_SUFFIXES) or not value.path.isprintable():
            raise keys.DirectiveError(f"`args` names `{value.path}`, which is not YAML, JSON, TOML or INI")
        folders = [os.path.dirname(self._path), self._folder]
        candidates = [os.path.normpath(os.path.join(folder, value.path)) for folder in folders]
        if not (candidates := list(filter(self._may_read, candidates))):
            advice = "copy it into the project, or add its folder to `search-path`"
            raise keys.DirectiveError(
                f"`args` names `{value.path}`, which lies outside the project", help=advice
            )
        for candidate in reversed(candidates) if isinstance(owner, str) else candidates:
            self.data_files.append(candidate)
            if self._sources.digest(candidate):
                return DataFile(candidate)
        advice = "give its path from this file's folder, or from the project's root"
        raise keys.DirectiveError(f"`args` names `{value.path}`, which can't be read", help=advice)


def _no_model(owner: Owner | None) -> tuple[str, str]:
    if isinstance(owner, str):
        message = f"[tool.rflint.models] names `{owner}`, which is no model of this file"
        return message, "`rflint show` lists the models of a file"
    advice = "put it above the `class`, `def` or assignment that makes the model"
    return "the directive is attached to no model", advice
