"""Analyses of a file with a trial edit. Only the models that ran the edited definitions are traced again."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from rflint.engine.caching.reuse import Edits
from rflint.engine.checking.file_analysis import FileAnalysis, analyze
from rflint.engine.request import Request
from rflint.fixes.analysis import Analysis
from rflint.graph.model import Model
from rflint.project.resolver import Resolver
from rflint.project.sources import SourceStore
from rflint.results.findings import Dependencies
from rflint.results.reads import Lines, Part, Reads, joined
from rflint.rules.diagnosis import Diagnosis
from rflint.syntax.differences import difference

MAX_NODES = 8_000  # in all the trials of a file
MAX_TRIALS = 64


class Trials:
    def __init__(
        self, request: Request, found: FileAnalysis, reads: Reads, sources: SourceStore, resolver: Resolver
    ) -> None:
        self._request, self._found, self._reads = request, found, reads
        self._sources, self._resolver = sources, resolver
        self._models = {each.part.place: each.models for each in found.discovered.outcomes if each.usage}
        self._shared_nodes = sum(len(model.graph.nodes) for model in found.shared_models)
        self._nodes_left, self._trials_left = MAX_NODES, MAX_TRIALS
        # What the trials read, as an edit may lead to other code.
        self.dependencies = Dependencies()
        self.tried: Lines = {}
        self.searched: set[str] = set()

    def can_afford(self, cause: Sequence[Diagnosis]) -> bool:
        """Whether a trial that traces the models with this fault is within the limits."""
        wanted = set(map(id, cause))
        faulty = {
            model for model, each in self._found.by_model.items() if not wanted.isdisjoint(map(id, each))
        }
        parts = (
            part for part in self._reads.parts if not faulty.isdisjoint(self._models.get(part.place, ()))
        )
        return self._trials_left > 0 and self._cost(parts) <= self._nodes_left

    def note_search(self, paths: Iterable[str], words: Iterable[str]) -> None:
        self.searched.update(paths)
        self.dependencies |= Dependencies(mentions=tuple(words))

    def run(self, texts: Mapping[str, str]) -> tuple[Analysis, Analysis] | None:
        """The models that those texts may change, before and after. None if that is past a limit."""
        self._trials_left -= 1
        skipped = self._unreached(texts)
        names = {part.name for part in skipped}
        reached = [part for part in self._reads.parts if part.name not in names]
        if self._trials_left < 0 or self._cost(reached) > self._nodes_left:
            return None
        self._nodes_left -= self._cost(reached)
        again = self._analyze(self._sources.with_overlay(texts), skipped)
        self._note_reads(again, texts)
        own = [model for each in self._traced(reached) for model in each]
        found, retraced = self._found, {*self._found.shared_models, *own}
        before = Analysis([*found.shared_models, *own], found.diagnoses)
        if again.internal_errors:
            return before, before  # what could not be checked must not look fixed
        models = [model for each in again.discovered.outcomes if each.is_judged for model in each.models]
        others = [d for model, each in found.by_model.items() if model not in retraced for d in each]
        return before, Analysis([*again.shared_models, *models], [*others, *again.diagnoses])

    def _cost(self, parts: Iterable[Part]) -> int:
        return 1 + self._shared_nodes + sum(part.nodes for part in parts)

    def _unreached(self, texts: Mapping[str, str]) -> Sequence[Part]:
        """The parts that those texts leave as they are, at their new places."""
        if not all(outcome.is_independent for outcome in self._found.discovered.outcomes):
            return ()
        names = [part.name for part in self._reads.parts]
        found = {path: difference(self._sources.text(path), text) for path, text in texts.items()}
        known = {path: each for path, each in found.items() if each}
        kept = Edits(known).of_parts(self._reads) if len(known) == len(found) else None
        return [part for part in kept.parts if names.count(part.name) == 1] if kept else ()

    def _traced(self, parts: Sequence[Part]) -> list[list[Model]]:
        """The judged models of these parts. Those that the check itself could skip are traced now."""
        if lacking := [part for part in parts if part.place not in self._models]:
            again = self._analyze(self._sources, [part for part in self._reads.parts if part not in lacking])
            self._models |= {each.part.place: each.models for each in again.discovered.outcomes if each.usage}
        judged = {each.part.place for each in self._found.discovered.outcomes if each.is_judged}
        return [self._models.get(part.place, []) for part in parts if part.place in judged]

    def _analyze(self, sources: SourceStore, skipped: Sequence[Part]) -> FileAnalysis:
        again = analyze(self._request, sources, self._resolver, skipped)
        self.dependencies |= again.discovered.program.importer.dependencies()
        return again

    def _note_reads(self, again: FileAnalysis, edited: Iterable[str]) -> None:
        reads = again.reads
        ran = joined(self.tried, reads.entered, reads.defined, *(part.entered for part in reads.parts))
        self.searched.update(edited, reads.verbatim)
        self.tried = {path: lines for path, lines in ran.items() if path not in self.searched}
