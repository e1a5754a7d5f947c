"""torchvision's transforms, decoders and data sets. Its models and operators are read from source."""

from __future__ import annotations

from importlib import import_module

from rflint.interpreter.modules import Replacement, SourcePackageStandIn
from rflint.interpreter.values import Keywords

# The file here whose `MODULES` has each module.
_FILES = {
    "datasets": "datasets datasets.folder datasets.vision io io.image",
    "functional": "transforms.functional transforms.v2.functional tv_tensors",
    "transforms": "transforms transforms.transforms transforms.v2",
    "utils": "utils",
}
_FILE_OF = {f"torchvision.{module}": file for file, modules in _FILES.items() for module in modules.split()}


def module(name: str) -> Keywords | None:
    if name not in _FILE_OF:
        return SourcePackageStandIn() if name == "torchvision" else None
    return Replacement(import_module(f"{__name__}.{_FILE_OF[name]}").MODULES[name])
