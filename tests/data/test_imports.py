"""A library's model is imported on first need, so any of them may be the first."""

import pkgutil
import subprocess
import sys

import pytest

from rflint.libraries import data

MODULES = [module.name for module in pkgutil.walk_packages(data.__path__, f"{data.__name__}.")]


@pytest.mark.parametrize("module", MODULES)
def test_it_can_be_imported_first(module: str) -> None:
    subprocess.run([sys.executable, "-c", f"import {module}"], check=True)
