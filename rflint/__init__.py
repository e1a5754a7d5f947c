"""A linter for the geometry of PyTorch and Keras models. `check` and `analyze` are its Python API."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rflint.api import AnalyzedModel, InternalError, analyze, check
    from rflint.project.settings import SettingsError
    from rflint.results.checks import CheckRun
    from rflint.results.findings import Finding
    from rflint.results.reports import ModelReport
    from rflint.syntax.errors import UnreadableSourceError

__version__ = "0.2.0"
__all__ = [
    "AnalyzedModel",
    "CheckRun",
    "Finding",
    "InternalError",
    "ModelReport",
    "SettingsError",
    "UnreadableSourceError",
    "analyze",
    "check",
]


def __getattr__(name: str) -> object:
    """The API is loaded on first use, so that the command line does not pay for it."""
    if name not in __all__:
        raise AttributeError(f"module 'rflint' has no attribute {name!r}")
    return getattr(import_module("rflint.api"), name)
