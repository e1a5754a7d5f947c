"""Faults around a run give no wrong verdict, no traceback and no damaged file."""

import os
import signal
import subprocess
import sys
from textwrap import dedent

import pytest

from rflint.engine.checking import file_analysis
from rflint.graph.model import Model
from tests.scratch import COMMAND, MISCOUNTED, SKIPPING, Project

LARGE = {f"{name}.py": SKIPPING + "#" * 70_000 + "\n" for name in "abc"}  # enough to start workers
forks = pytest.mark.skipif(sys.platform != "linux", reason="the planted fault reaches workers by fork")


def with_fault(fault: str, *arguments: str) -> subprocess.CompletedProcess[str]:
    """Run the command, with some code run before each file is analysed."""
    script = f"""
        import os, signal, sys, time
        from rflint.cli import main
        from rflint.engine.workspace import Workspace
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits it ignored
        analyze = Workspace.analyze
        def faulty(workspace, request, *more):
            {fault}
            return analyze(workspace, request, *more)
        Workspace.analyze = faulty
        sys.exit(main())
        """
    command = [sys.executable, "-c", dedent(script), "check", "--output-format=concise", *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=100, start_new_session=True)


def test_a_folder_that_cannot_be_read_is_a_finding(project: Project, monkeypatch: pytest.MonkeyPatch) -> None:
    project.write({"locked/net.py": SKIPPING, "open.py": SKIPPING})
    scandir = os.scandir

    def refusing(path: str) -> object:  # a mode would not stop root
        if os.path.basename(path) == "locked":
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", refusing)
        assert project.brief() == ["locked:1 RF001", "open.py:3 RF101"]
        assert "Permission denied" in project.findings("locked")[0]["message"]
    assert project.brief() == ["locked/net.py:3 RF101", "open.py:3 RF101"]


def test_workers_give_the_findings_of_one_process(project: Project) -> None:
    alone = project.write(LARGE).run("check", "--no-cache", "-j1").out
    assert project.spawn("check", "--no-cache", "-j2").stdout.decode() == alone
    assert alone.count("RF101") == 3


@forks
def test_a_worker_that_is_killed_once_is_replaced(project: Project) -> None:
    project.write(LARGE)
    done = with_fault(
        "if 'b.py' in request.path and not os.path.exists('died'): os.mkdir('died'); os.kill(os.getpid(), 9)",
        "-j2",
    )
    assert (project.root / "died").exists()
    assert (done.returncode, done.stdout.count("RF101"), done.stderr) == (1, 3, "")


@forks
def test_a_file_that_kills_its_workers_costs_only_itself(project: Project) -> None:
    project.write(LARGE)
    done = with_fault("if 'b.py' in request.path: os.kill(os.getpid(), 9)", "-j2")
    assert (done.returncode, done.stdout.count("RF101")) == (2, 2)
    assert "b.py: the process that analysed it died" in done.stderr


@forks
@pytest.mark.parametrize("jobs", ["-j1", "-j2"])
def test_ctrl_c(project: Project, jobs: str) -> None:
    project.write(LARGE)
    done = with_fault("if 'b.py' in request.path: os.killpg(0, signal.SIGINT); time.sleep(300)", jobs)
    assert (done.returncode, done.stdout, done.stderr) == (130, "", "")


def test_a_closed_pipe_keeps_the_status(project: Project) -> None:
    project.write({"net.py": SKIPPING})
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*COMMAND, "check"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (1, b"")


def test_a_kill_in_the_middle_of_fix_leaves_the_file_whole(project: Project) -> None:
    project.write({"net.py": MISCOUNTED})
    done = with_fault("os.replace = lambda *paths: os.kill(os.getpid(), 9)", "--fix", "--no-cache")
    assert (done.returncode, project.read("net.py").decode()) == (-signal.SIGKILL, MISCOUNTED)
    assert project.brief() == ["net.py:4 RF304"]


def test_fix_spares_a_file_that_was_saved_meanwhile(project: Project) -> None:
    project.write({"net.py": MISCOUNTED})
    done = with_fault("if workspace.sources.contents: open('net.py', 'w').write('saved = 1')", "--fix")
    assert (done.returncode, project.read("net.py")) == (2, b"saved = 1")
    assert "changed while rflint ran" in done.stderr


def test_an_internal_error_costs_one_model_and_is_not_cached(
    project: Project, monkeypatch: pytest.MonkeyPatch
) -> None:
    real = file_analysis.check_model

    def failing(model: Model, codes: frozenset[str]) -> object:
        return 1 / 0 if model.name == "other" else real(model, codes)

    project.write({"net.py": SKIPPING + SKIPPING.replace("model", "other")})
    with monkeypatch.context() as patch:
        patch.setattr(file_analysis, "check_model", failing)
        outcome = project.run("check", "--exit-zero")
    assert (outcome.status, outcome.out.count("RF101")) == (2, 1)
    assert "a bug in rflint" in outcome.err
    assert "other: ZeroDivisionError" in outcome.err
    assert project.brief() == ["net.py:3 RF101", "net.py:6 RF101"]
