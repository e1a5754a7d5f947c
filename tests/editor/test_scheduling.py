"""What waits for what in the server. Jobs end only when a test ends them, so nothing here is timed."""

from __future__ import annotations

import asyncio
import os
import threading
from collections.abc import Awaitable, Callable
from functools import wraps
from pathlib import Path
from typing import Any, NamedTuple

import pytest

from rflint.engine.workspace import Workspace
from rflint.results.findings import Dependencies, FileResult, Finding
from rflint.results.places import Place
from rflint.server import jobs, scheduler, state
from rflint.server.worker import Worker


class Job(NamedTuple):
    snapshot: jobs.Snapshot
    niceness: int
    answer: asyncio.Future[object]


class Editor:
    """A scheduler whose workers do nothing."""

    def __init__(self, monkeypatch: pytest.MonkeyPatch) -> None:
        self.running: dict[tuple[str, str], Job] = {}  # by the job's name and its file
        self.diagnosed: list[str | None] = []
        running = self.running

        class HeldWorker:
            def __init__(self, on_idle: Callable[[], None], niceness: int) -> None:
                self.on_idle, self.niceness, self.is_busy = on_idle, niceness, False

            async def run(self, job: Any, snapshot: jobs.Snapshot, argument: object) -> object:
                key, self.is_busy = (job.__name__, argument if isinstance(argument, str) else ""), True
                running[key] = Job(snapshot, self.niceness, asyncio.Future())
                try:
                    return await running[key].answer
                finally:
                    del running[key]
                    self.is_busy = False
                    self.on_idle()

        monkeypatch.setattr(state, "Worker", HeldWorker)
        monkeypatch.setattr(state, "_CALM", 0)
        monkeypatch.setattr(scheduler, "_PAUSE_IN_TYPING", 0)
        self.state = state.State(self.diagnosed.append, lambda error: pytest.fail(str(error)))
        self.scheduler = scheduler.Scheduler(self.state)

    async def settle(self) -> None:
        for _ in range(20):
            await asyncio.sleep(0)

    async def open(self, path: str, find_importers: bool = False) -> None:
        self.state.buffers[path] = "x\n"
        self.scheduler.changed([path], find_importers)
        await self.settle()

    async def type(self, path: str, text: str) -> None:
        self.scheduler.typed(path, text)
        await self.settle()

    async def finish(self, job: str, path: str, answer: object = None) -> None:
        self.running[job, path].answer.set_result(answer or result(path))
        await self.settle()


def result(path: str, reads: str = "", marks: str = "", code: str = "RF101") -> FileResult:
    findings = (Finding(code, "", Place(marks, 1, 1, 1, 2), ""),) if marks else ()
    return FileResult(path, findings, dependencies=Dependencies((path, reads)))


def in_a_loop(test: Callable[..., Awaitable[None]]) -> Callable[..., None]:
    @wraps(test)
    def run(**fixtures: object) -> None:
        asyncio.run(asyncio.wait_for(test(**fixtures), 60))

    return run


@pytest.fixture
def editor(monkeypatch: pytest.MonkeyPatch) -> Editor:
    return Editor(monkeypatch)


@in_a_loop
async def test_diagnostics_wait_for_no_other_file_fix_or_hint(editor: Editor) -> None:
    for path in ("small", "faulty"):
        await editor.open(path, find_importers=True)
        await editor.finish("diagnose", path, result(path, marks=path if path == "faulty" else ""))
    await editor.finish("importers", "", ["importer"])
    await editor.finish("importers", "", ["importer"])
    hints = asyncio.create_task(editor.scheduler.open.reports("faulty"))
    for number in range(5):
        editor.state.buffers[f"large {number}"] = ""
    editor.scheduler.changed(f"large {number}" for number in range(5))
    await editor.settle()
    slow = set(editor.running)
    assert {
        ("check", "faulty"),
        ("describe", "faulty"),
        ("check", "importer"),
        ("diagnose", "large 0"),
    } <= slow
    assert all(job.niceness > 0 for (name, _), job in editor.running.items() if name != "diagnose")
    await editor.type("small", "y\n")
    await editor.finish("diagnose", "small")
    assert editor.diagnosed[-1] == "small"
    assert slow <= set(editor.running)
    hints.cancel()


@in_a_loop
async def test_an_edit_drops_the_work_that_it_makes_stale(editor: Editor) -> None:
    for path in ("model", "other"):
        await editor.open(path)
        await editor.finish("diagnose", path, result(path, "block" * (path == "model"), path))
    await editor.open("block", find_importers=True)
    await editor.finish("importers", "", ["closed"])
    before = dict(editor.running)
    await editor.type("block", "y\n")
    dropped = {key for key, job in before.items() if job.answer.cancelled()}
    assert before.keys() - dropped == {("check", "other")}
    assert dropped == {("diagnose", "block"), ("diagnose", "model"), ("check", "closed")}
    assert all(editor.running[key].snapshot.buffers["block"] == "y\n" for key in dropped)


@in_a_loop
async def test_closing_a_file_drops_the_checks_of_its_importers(editor: Editor) -> None:
    await editor.open("block", find_importers=True)
    await editor.finish("importers", "", ["first", "second"])
    assert ("check", "first") in editor.running
    del editor.state.buffers["block"]
    editor.scheduler.changed(["block"])
    await editor.settle()
    assert editor.running == {}


@in_a_loop
async def test_the_importers_of_the_latest_file_go_first(editor: Editor) -> None:
    await editor.open("earlier", find_importers=True)
    await editor.finish("importers", "", ["first", "second"])
    await editor.open("later", find_importers=True)
    await editor.finish("check", "first")
    await editor.finish("importers", "", ["third"])
    assert [path for job, path in editor.running if job == "check"] == ["third"]


@in_a_loop
async def test_a_result_that_read_a_file_before_its_edit_is_not_shown(editor: Editor) -> None:
    await editor.open("block")
    await editor.open("model")
    await editor.type("block", "y\n")
    await editor.finish("diagnose", "model", result("model", "block", "model"))
    assert editor.diagnosed == []
    assert editor.running["diagnose", "model"].snapshot.buffers["block"] == "y\n"


@in_a_loop
async def test_a_save_does_not_drop_the_check_of_its_text(editor: Editor) -> None:
    await editor.open("net")
    job = editor.running["diagnose", "net"]
    editor.scheduler.saved("net", find_importers=False)
    await editor.finish("diagnose", "net")
    assert not job.answer.cancelled()
    assert editor.diagnosed == ["net"]


@in_a_loop
async def test_an_unused_ignore_is_shown_once_the_importers_are_known_not_to_use_it(editor: Editor) -> None:
    unused = result("block", marks="block", code="RF004")
    await editor.open("block")
    await editor.finish("diagnose", "block", unused)
    assert editor.state.latest.findings() == {}
    await editor.finish("check", "block", unused)
    await editor.type("block", "x\ny\n")
    await editor.finish("diagnose", "block", unused)
    assert editor.state.latest.findings() == {"block": list(unused.findings)}


def process_id(workspace: Workspace, argument: None) -> int:
    return os.getpid()


def never_end(workspace: Workspace, started: Path) -> None:
    started.touch()
    threading.Event().wait()


def die(workspace: Workspace, argument: None) -> None:
    os._exit(3)


@in_a_loop
async def test_a_worker_outlives_a_job_that_is_dropped_midway_or_that_kills_it(tmp_path: Path) -> None:
    worker, snapshot = Worker(lambda: None), jobs.Snapshot(0, {}, {})
    try:
        first = await worker.run(process_id, snapshot, None)
        assert await worker.run(process_id, snapshot, None) == first
        endless = asyncio.create_task(worker.run(never_end, snapshot, tmp_path / "started"))
        while not (tmp_path / "started").exists():
            await asyncio.sleep(0.01)
        endless.cancel()
        assert await worker.run(process_id, snapshot, None) != first
        with pytest.raises(jobs.JobError, match=r"died \(status 3\)"):
            await worker.run(die, snapshot, None)
        assert await worker.run(process_id, snapshot, None) != os.getpid()
    finally:
        worker.stop()
