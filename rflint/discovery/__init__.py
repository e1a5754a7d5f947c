"""Which models a file has, and their graphs."""

from rflint.discovery.analyzer import find_models
from rflint.discovery.search import DiscoveredModels

__all__ = ["DiscoveredModels", "find_models"]
