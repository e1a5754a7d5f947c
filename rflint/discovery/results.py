"""What is asked of discovery, and what it gives."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from rflint.discovery.contracts import Contracts, Owner
from rflint.graph.model import Model
from rflint.interpreter.execution import Usage
from rflint.results.internal_errors import internal_error
from rflint.results.places import Place
from rflint.results.reads import Part
from rflint.results.runs import Run
from rflint.tracing.tracer import Tracer


class Wanted(NamedTuple):
    """Which models are wanted: those of one run, or else those of the file that no run has judged."""

    run: Run | None = None
    only: str | None = None  # the name of the one model that is wanted
    is_script: bool = False  # whether its top level is left to its runs
    used_lines: tuple[int, ...] = ()  # of the definitions that runs use
    claimed: tuple[Owner, ...] = ()  # the contracts that runs have checked
    skipped: Sequence[Part] = ()  # the candidates that are known to give what they gave before


@dataclass(eq=False)
class Outcome:
    """What became of one candidate."""

    part: Part
    models: list[Model] = field(default_factory=list)
    usage: Usage | None = None  # None if it was skipped
    is_judged: bool = True  # False if another model turned out to use it
    is_independent: bool = True  # no import by this or an earlier candidate has changed the program


@dataclass
class DiscoveredModels:
    program: Tracer  # tracing a model again may read more through it
    contracts: Contracts
    models: list[Model] = field(default_factory=list)
    fragments: list[Model] = field(default_factory=list)  # code that builds layers but no model
    outcomes: list[Outcome] = field(default_factory=list)
    used: set[Place] = field(default_factory=set)  # the definitions that a run has judged
    trains: bool = False  # whether a run calls a model in training mode
    internal_errors: list[str] = field(default_factory=list)

    def guarded(self, subject: str, find: Callable[[], list[Model] | None]) -> list[Model]:
        """The models that `find` gives. An internal error costs only those."""
        journal = self.program.journal
        depth = journal.open_levels
        try:
            return find() or []
        except Exception as error:
            self.internal_errors.append(internal_error(f"{self.program.process.script}: {subject}", error))
            journal.undo_all(depth)
            return []
