"""The installed frameworks' versions, for the refusals that only some versions make."""

from __future__ import annotations

import re

from rflint.tracing.tracer import Tracer

_VERSION = re.compile(r"""^__version__\b[^=\n]*= ["'](\d+)\.(\d+)""", re.MULTILINE)
_MODULES = {"torch": ("torch.version",), "keras": ("keras.src.version", "keras")}


def is_at_least(vm: Tracer, framework: str, version: tuple[int, int]) -> bool:
    """Whether the framework is installed, in that version or a later one."""
    for module in _MODULES[framework]:
        if match := _VERSION.search(vm.importer.source_text(module)):
            return (int(match[1]), int(match[2])) >= version
    return False
