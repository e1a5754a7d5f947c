"""Which models a file has, and their graphs."""

from rflint.discovery.analyzer import Analyzer
from rflint.discovery.search import DiscoveredModels

__all__ = ["Analyzer", "DiscoveredModels"]
