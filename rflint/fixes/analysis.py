"""What a trial edit is judged by."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, Protocol

from rflint.graph.model import Model
from rflint.rules.diagnosis import Diagnosis


class Analysis(NamedTuple):
    """What the rules found in a file, before or after a trial edit."""

    models: Sequence[Model]  # those that the edit may change
    diagnoses: Sequence[Diagnosis]  # those that no comment silences


class Trials(Protocol):
    """What verifying needs of the engine."""

    def can_afford(self, cause: Sequence[Diagnosis]) -> bool: ...

    def run(self, texts: Mapping[str, str]) -> tuple[Analysis, Analysis] | None: ...

    def note_search(self, paths: Iterable[str], words: Iterable[str]) -> None: ...
