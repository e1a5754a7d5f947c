"""MONAI's transforms, data sets and sliding window. Its networks and losses are read from source."""

from __future__ import annotations

from importlib import import_module

from rflint.interpreter.modules import Replacement, SourcePackageStandIn
from rflint.interpreter.values import Keywords

# The file here whose `MODULES` has each module.
_FILE_OF = {"monai.data": "datasets", "monai.inferers": "datasets", "monai.transforms": "transforms"}


def module(name: str) -> Keywords | None:
    if name not in _FILE_OF:
        return SourcePackageStandIn() if name == "monai" else None
    return Replacement(import_module(f"{__name__}.{_FILE_OF[name]}").MODULES[name])
