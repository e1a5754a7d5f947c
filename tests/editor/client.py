"""A small LSP client that talks to a real `rflint server` process."""

from __future__ import annotations

import itertools
import json
import subprocess
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

from tests.editor.support import RFLINT, environment

Json = dict[str, Any]

_PATIENCE = 60  # seconds


class Client:
    def __init__(
        self,
        folder: Path,
        capabilities: Json | None = None,
        *,
        starts: bool = True,
        program: str | Path = RFLINT,
    ) -> None:
        self.folder = folder
        self.received: list[Json] = []
        self._diagnostics: dict[str, list[list[Json]]] = {}  # all that were published, by URI
        self._arrived = threading.Condition()
        self._numbers = itertools.count(1)
        self.process = subprocess.Popen(
            [program, "server"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment(folder)
        )
        self.reader = threading.Thread(target=self._read, daemon=True)
        self.reader.start()
        if starts:
            self.initialize(capabilities=capabilities or {})

    def initialize(self, **params: Any) -> Json:
        params = {"processId": None, "rootUri": self.folder.as_uri(), "capabilities": {}} | params
        result = self.request("initialize", **params)
        self.notify("initialized")
        return result

    def stop(self) -> int:
        try:
            self.request("shutdown")
            self.notify("exit")
            return self.process.wait(_PATIENCE)
        finally:
            self.process.kill()

    def uri(self, name: str) -> str:
        return name if name.startswith("cell:") else (self.folder / name).as_uri()

    def open(self, name: str, text: str | None = None) -> None:
        text = (self.folder / name).read_bytes().decode() if text is None else text
        document = {"uri": self.uri(name), "languageId": "python", "version": 0, "text": text}
        self.notify("textDocument/didOpen", textDocument=document)

    def change(self, name: str, text: str) -> None:
        document = {"uri": self.uri(name), "version": next(self._numbers)}
        self.notify("textDocument/didChange", textDocument=document, contentChanges=[{"text": text}])

    def save(self, name: str, text: str) -> None:
        self.change(name, text)
        (self.folder / name).write_bytes(text.encode())
        self.notify("textDocument/didSave", textDocument={"uri": self.uri(name)})

    def close(self, name: str) -> None:
        self.notify("textDocument/didClose", textDocument={"uri": self.uri(name)})

    def hints(self, name: str) -> dict[int, str]:
        """By line, counted from 1."""
        hints = self._ask("inlayHint", name, range=_lines(1, 100_000))
        return {hint["position"]["line"] + 1: hint["label"] for hint in hints}

    def hover(self, name: str, line: int, column: int) -> str | None:
        answer = self._ask("hover", name, position={"line": line - 1, "character": column - 1})
        return answer and answer["contents"]["value"]

    def actions(self, name: str, line: int) -> list[Json]:
        return self._ask("codeAction", name, range=_lines(line, line), context={"diagnostics": []})

    def published(self, name: str) -> list[list[Json]]:
        return list(self._diagnostics.get(self.uri(name), ()))

    def notifications(self, method: str) -> list[Json]:
        return [message["params"] for message in self.received if message.get("method") == method]

    def expect(self, name: str, *codes: str) -> list[Json]:
        """Waits until the file's latest diagnostics have just these codes."""

        def has_them() -> bool:
            return any([d.get("code") for d in latest] == list(codes) for latest in self.published(name)[-1:])

        self.wait(has_them)
        return self.published(name)[-1]

    def wait(self, condition: Callable[[], object]) -> None:
        with self._arrived:
            assert self._arrived.wait_for(condition, _PATIENCE), self.received[-5:]

    def request(self, method: str, **params: Any) -> Any:
        answer = self.answer(method, **params)
        assert "error" not in answer, answer
        return answer["result"]

    def answer(self, method: str, **params: Any) -> Json:
        number = next(self._numbers)
        self._send({"id": number, "method": method} | ({"params": params} if params else {}))

        def answers() -> list[Json]:
            return [m for m in self.received if m.get("id") == number and "method" not in m]

        self.wait(answers)
        return answers()[0]

    def notify(self, method: str, **params: Any) -> None:
        self._send({"method": method} | ({} if method == "exit" else {"params": params}))

    def _ask(self, method: str, name: str, **params: Any) -> Any:
        return self.request(f"textDocument/{method}", textDocument={"uri": self.uri(name)}, **params)

    def _send(self, message: Json) -> None:
        assert self.process.stdin
        body = json.dumps({"jsonrpc": "2.0"} | message).encode()
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
        self.process.stdin.flush()

    def _read(self) -> None:
        stream = self.process.stdout
        assert stream
        while header := stream.readline():
            while stream.readline().strip():
                pass
            message = json.loads(stream.read(int(header.removeprefix(b"Content-Length:"))))
            with self._arrived:
                self.received.append(message)
                if message.get("method") == "textDocument/publishDiagnostics":
                    params = message["params"]
                    self._diagnostics.setdefault(params["uri"], []).append(params["diagnostics"])
                self._arrived.notify_all()


def _lines(first: int, last: int) -> Json:
    return {"start": {"line": first - 1, "character": 0}, "end": {"line": last - 1, "character": 0}}
