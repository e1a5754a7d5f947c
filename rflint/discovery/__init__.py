"""Which models a run or a file has, and their graphs."""

from rflint.discovery.analyzer import find_models
from rflint.discovery.results import DiscoveredModels, Wanted

__all__ = ["DiscoveredModels", "Wanted", "find_models"]
