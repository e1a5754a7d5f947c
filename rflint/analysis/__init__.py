"""Which models a file has, and their graphs."""

from rflint.analysis.analyzer import Analyzer
from rflint.analysis.search import Survey

__all__ = ["Analyzer", "Survey"]
