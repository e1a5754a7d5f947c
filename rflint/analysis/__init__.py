"""Which models a file has, and their graphs."""

from rflint.analysis.analyzer import Analyzer, Survey

__all__ = ["Analyzer", "Survey"]
