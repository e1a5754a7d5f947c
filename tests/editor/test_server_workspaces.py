"""`rflint server` with several folders, links, notebooks, and messages out of turn."""

from __future__ import annotations

import shutil
from collections.abc import Iterator
from pathlib import Path

import pytest

from tests.editor.client import Client, Json
from tests.editor.support import GRIDDED, STALE, write

MODEL = """\
from torch import nn
from settings.sizes import KERNEL

# rflint: input=(1, 1, None) min-rf=5
net = nn.Sequential(nn.Conv1d(1, 1, KERNEL))
"""
# Without a marker, `settings` is found only from the folder that holds both.
UNMARKED = {"models/net.py": MODEL, "settings/sizes.py": "KERNEL = 3\n"}
CREATED, DELETED = 1, 3


@pytest.fixture
def client(tmp_path: Path) -> Iterator[Client]:
    started = Client(tmp_path, starts=False)
    yield started
    started.process.kill()


def folders(*paths: Path) -> list[Json]:
    return [{"uri": path.as_uri(), "name": path.name} for path in paths]


def test_each_workspace_folder_is_a_project(client: Client, tmp_path: Path) -> None:
    for name in "abc":
        write(tmp_path / name, UNMARKED)
    client.initialize(
        rootUri=(tmp_path / "a").as_uri(), workspaceFolders=folders(tmp_path / "a", tmp_path / "b")
    )
    client.open("b/settings/sizes.py")
    client.expect("b/models/net.py", "RF401")
    client.open("c/models/net.py")
    client.expect("c/models/net.py", "RF003")
    event = {"added": folders(tmp_path / "c"), "removed": []}
    client.notify("workspace/didChangeWorkspaceFolders", event=event)
    client.expect("c/models/net.py", "RF401")


@pytest.mark.parametrize("opened_in", ["link", "real"])
def test_a_linked_root(client: Client, tmp_path: Path, opened_in: str) -> None:
    write(tmp_path / "real", UNMARKED)
    (tmp_path / "link").symlink_to("real")
    client.initialize(rootUri=(tmp_path / "link").as_uri())
    client.open(f"{opened_in}/settings/sizes.py")
    client.expect("link/models/net.py", "RF401")
    client.save(f"{opened_in}/settings/sizes.py", "KERNEL = 5\n")
    client.expect("link/models/net.py")


def test_a_folder_that_comes_and_goes(client: Client, tmp_path: Path) -> None:
    write(tmp_path, {"models/net.py": MODEL})
    client.initialize()
    client.open("models/net.py")
    client.expect("models/net.py", "RF003")
    write(tmp_path, UNMARKED)
    client.notify(
        "workspace/didChangeWatchedFiles", changes=[{"uri": client.uri("settings"), "type": CREATED}]
    )
    client.expect("models/net.py", "RF401")
    shutil.rmtree(tmp_path / "settings")
    client.notify(
        "workspace/didChangeWatchedFiles", changes=[{"uri": client.uri("settings"), "type": DELETED}]
    )
    client.expect("models/net.py", "RF003")


def test_packages_come_from_the_editors_interpreter(client: Client, tmp_path: Path) -> None:
    write(tmp_path, {"net.py": MODEL})
    for name, kernel in ((".venv", 5), ("chosen", 3)):
        packages = {
            "bin/python": "",
            "lib/python3.12/site-packages/settings/sizes.py": f"KERNEL = {kernel}\n",
        }
        write(tmp_path / name, packages)
    client.initialize(initializationOptions={"python": {tmp_path.as_uri(): f"{tmp_path}/chosen/bin/python"}})
    client.open("net.py")
    client.expect("net.py", "RF401")


def test_a_notebook_is_checked_cell_by_cell(client: Client) -> None:
    def cell(number: int, text: str, language: str = "python") -> Json:
        return {"uri": f"cell:{number}", "languageId": language, "version": 0, "text": text}

    def change(**cells: object) -> None:
        client.notify("notebookDocument/didChange", notebookDocument=notebook, change={"cells": cells})

    answer = client.initialize(capabilities={"notebookDocument": {"synchronization": {}}})
    assert answer["capabilities"]["notebookDocumentSync"]
    imports, _, model = STALE.partition("\n\n")
    texts = [cell(0, "# Title", "markdown"), cell(1, f"%pip list\n{imports}"), cell(2, model)]
    listed = [
        {"kind": 1 if text["languageId"] == "markdown" else 2, "document": text["uri"]} for text in texts
    ]
    notebook = {"uri": client.uri("n.ipynb"), "version": 0}
    opened = notebook | {"notebookType": "jupyter-notebook", "cells": listed}
    client.notify("notebookDocument/didOpen", notebookDocument=opened, cellTextDocuments=texts)

    [diagnostic] = client.expect("cell:2", "RF304")
    assert diagnostic["range"]["start"] == {"line": 4, "character": 13}
    assert (client.hints("cell:1"), client.hints("cell:2")[3]) == ({}, "(1, 4, 6, 6) rf 3")
    assert "Conv2d" in (client.hover("cell:2", 3, 8) or "")
    [edit] = client.actions("cell:2", 5)[0]["edit"]["changes"]["cell:2"]
    edited = {"document": {"uri": "cell:2", "version": 1}, "changes": [edit | {"text": edit["newText"]}]}
    change(textContent=[edited])
    client.expect("cell:2")

    array = {"start": 1, "deleteCount": 0, "cells": [{"kind": 2, "document": "cell:3"}]}
    change(structure={"array": array, "didOpen": [cell(3, GRIDDED.replace("net", "first"))]})
    client.expect("cell:3", "RF201")
    client.notify(
        "notebookDocument/didClose", notebookDocument=notebook, cellTextDocuments=[{"uri": "cell:3"}]
    )
    client.expect("cell:3")
    assert client.notifications("window/showMessage") == []


def test_messages_before_initialize_and_after_shutdown(client: Client) -> None:
    where = {"textDocument": {"uri": client.uri("net.py")}, "position": {"line": 0, "character": 0}}
    client.open("net.py", STALE)
    assert client.answer("textDocument/hover", **where)["error"]["code"] == -32002
    client.initialize()
    assert client.answer("initialize", processId=None, capabilities={})["error"]["code"] == -32600
    client.request("shutdown")
    assert client.answer("textDocument/hover", **where)["error"]["code"] == -32600
    client.notify("exit")
    assert client.process.wait(60) == 0
    assert [message for message in client.received if "method" in message] == []


def test_an_exit_without_shutdown_is_an_error(client: Client) -> None:
    client.notify("exit")
    assert client.process.wait(60) == 1


@pytest.mark.parametrize("temporary", ["short", "long" * 30])  # too long for a socket: workers are spawned
def test_workers_import_nothing_from_the_project_and_end_with_the_server(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch, temporary: str
) -> None:
    trap = f"open({str(tmp_path / 'ran')!r}, 'w')\n"
    write(tmp_path, dict.fromkeys(["msgspec.py", "libcst.py", "multiprocessing.py"], trap))
    monkeypatch.chdir(tmp_path)
    if temporary != "short":
        (tmp_path / temporary).mkdir()
        monkeypatch.setenv("TMPDIR", str(tmp_path / temporary))
    client = Client(tmp_path)
    try:
        client.open("net.py", STALE)
        client.expect("net.py", "RF304")
    finally:
        client.process.kill()
    client.reader.join(60)  # the workers hold the server's output open
    assert not client.reader.is_alive()
    assert not (tmp_path / "ran").exists()
