"""Pinned packages and environments, installed outside the repository and kept between runs."""

import subprocess
import sys
import tempfile
import venv
from pathlib import Path

from platformdirs import user_cache_path

HOME = user_cache_path("rflint-benchmarks")
REPOSITORY = Path(__file__).parent.parent


def source(requirement: str) -> Path:
    """The folder that holds one package's source, without its dependencies."""
    folder = HOME / "sources" / requirement
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            site = Path(scratch, "site")
            _pip(Path(sys.executable), "--no-deps", "--no-compile", "--target", str(site), requirement)
            site.rename(folder)
    return folder


def environment(name: str, *requirements: str) -> Path:
    """The `bin` folder of a virtual environment that has those requirements."""
    folder = HOME / "environments" / name
    if not folder.exists():
        venv.create(folder, with_pip=True)
    _pip(folder / "bin/python", *requirements)
    return folder / "bin"


def build(revision: str | None = None) -> Path:
    """The `rflint` command, installed as a user would from a git revision or else from the working tree."""
    requirement = f"git+{REPOSITORY.as_uri()}@{revision}" if revision else str(REPOSITORY)
    name = "rflint-base" if revision else "rflint"
    environment(name, requirement)
    return environment(name, "--force-reinstall", "--no-deps", requirement) / "rflint"


def _pip(python: Path, *arguments: str) -> None:
    subprocess.run(
        [python, "-m", "pip", "install", "-qq", "--disable-pip-version-check", *arguments], check=True
    )
