"""Finds the contract of a class, a function or an assignment, in any of the project's files."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from msgspec import structs

from rflint.directives.contract import Contract
from rflint.directives.keys import KEYS
from rflint.results.places import Place

NO_CONTRACT = Contract()
Owner = int | str  # a statement's line, a model's name, or "*" for every model of the file


class Contracts:
    def __init__(self, main: str, of_file: Callable[[str], Mapping[Owner, Contract]]) -> None:
        self.of_file = of_file
        self.claimed: set[tuple[str, Owner]] = {(main, "*")}  # those that a model was found for
        self._main = main
        self._has_formulas: dict[str, bool] = {}

    def has_formulas(self, path: str) -> bool:
        if path not in self._has_formulas:
            self._has_formulas[path] = any(contract.formulas for contract in self.of_file(path).values())
        return self._has_formulas[path]

    @property
    def of_command_line(self) -> Contract:
        return self.of_file(self._main).get("*", NO_CONTRACT)

    def is_main(self, place: Place) -> bool:
        return place.path == self._main

    def is_declared(self, name: str, place: Place) -> bool:
        contracts = self.of_file(place.path)
        return name in contracts or place.line in contracts

    def of(self, name: str, place: Place) -> Contract:
        """Later ones go over earlier ones: settings, then the directive, then the command line."""
        merged, own = NO_CONTRACT, self.of_file(place.path)
        command_line = self.of_file(self._main).get("*")
        for stated in filter(None, (own.get(name), own.get(place.line), command_line)):
            given = {
                key: value
                for key, value in structs.asdict(stated).items()
                if value != getattr(NO_CONTRACT, key)
            }
            kept = {key: each for key, each in merged.formulas.items() if KEYS[key].field not in given}
            given["formulas"] = kept | stated.formulas
            if stated is command_line:
                given["args"] = merged.args | stated.args
            merged = structs.replace(merged, **given)
        return merged

    def claim(self, name: str, place: Place) -> Contract:
        self.claimed |= {(place.path, key) for key in (name, place.line) if key in self.of_file(place.path)}
        return self.of(name, place)

    def unclaimed(self) -> list[Owner]:
        """The main file's contracts that belong to no model so far."""
        return [key for key in self.of_file(self._main) if (self._main, key) not in self.claimed]
