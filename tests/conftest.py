import os
from pathlib import Path

import pytest

from tests.scratch import Project


@pytest.fixture(autouse=True)
def private_cache(tmp_path_factory: pytest.TempPathFactory, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("RFLINT_CACHE_DIR", str(tmp_path_factory.getbasetemp() / "rflint-cache"))


@pytest.fixture
def project(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch, capsysbinary: pytest.CaptureFixture[bytes]
) -> Project:
    """An empty project as the working directory, with an empty environment active."""
    root, environment = tmp_path / "my project", tmp_path / "active"
    (root / ".git").mkdir(parents=True)
    (environment / "lib/python3.11/site-packages").mkdir(parents=True)
    monkeypatch.chdir(root)
    monkeypatch.setenv("VIRTUAL_ENV", str(environment))
    for name in ("NO_COLOR", "FORCE_COLOR", "CONDA_PREFIX"):
        monkeypatch.delenv(name, raising=False)
    return Project(root, capsysbinary)


@pytest.fixture
def repository(project: Project, tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Project:
    monkeypatch.setenv("PRE_COMMIT_HOME", str(tmp_path / "pre-commit"))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    project.git("init")
    return project
