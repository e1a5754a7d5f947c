"""What a trial edit is judged by."""

from collections.abc import Sequence
from typing import NamedTuple

from rflint.graph.model import Model
from rflint.rules.diagnosis import Diagnosis


class Analysis(NamedTuple):
    """What the rules found in a file, before or after a trial edit."""

    models: Sequence[Model]
    diagnoses: Sequence[Diagnosis]  # those that no comment silences
