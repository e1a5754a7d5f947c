"""Checks that summaries and the cache change no result, on any projects, also after random edits.

python -m benchmarks.equivalence [--edits N] [--search-path FOLDER] PROJECT ...
"""

import argparse
import gc
import random
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

from rflint.engine import batch
from rflint.engine.workspace import Workspace
from rflint.interpreter.state import Interpreter
from rflint.project.settings import Options
from rflint.results.checks import CheckRun
from rflint.tracing.tracer import Tracer

_NUMBER = re.compile(r"(?<![\w.])[1-9](?![\w.])")


def check(folder: Path, options: Options) -> CheckRun:
    workspace = Workspace(options)
    return batch.check(workspace, workspace.files_in([str(folder)]))


def edit(path: Path, rng: random.Random) -> str:
    """Adds a comment above a line that has a small number, changes that number, or both."""
    lines = path.read_text(encoding="utf-8", errors="surrogateescape").split("\n")
    at = rng.choice([number for number, line in enumerate(lines) if _NUMBER.search(line)] or [0])
    kind = rng.choice(["comment", "number", "number", "comment and number"])
    if "number" in kind:
        lines[at] = _NUMBER.sub(lambda match: str(int(match[0]) + 1), lines[at], count=1)
    if "comment" in kind:
        lines.insert(at, "# a note")
    path.write_text("\n".join(lines), encoding="utf-8", errors="surrogateescape")
    return f"{kind} at {path.name}:{at + 1}"


def differences(project: Path, edits: int, search_paths: tuple[str, ...]) -> Iterator[str]:
    rng = random.Random(project.name)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(shutil.copytree(project, Path(scratch, project.name), symlinks=True))
        cached = Options(search_paths=search_paths, jobs=1, cache_dir=f"{scratch}/cache")
        cold = Options(search_paths=search_paths, jobs=1, cache=False)
        result = check(folder, cached)
        defining = sorted({Path(model.place.path) for model in result.models})
        own = [path for path in defining if path.is_relative_to(folder) and path.suffix == ".py"]
        made = []
        for _ in range(edits if own else 0):
            made.append(edit(rng.choice(own), rng))
            result = check(folder, cached)
        # Each cached check builds on the one before, so a fault in any of them lasts to the end.
        with patch.object(Tracer, "call_once", Interpreter.call_once):
            plain = check(folder, cold)
        for name in ("findings", "models", "internal_errors", "missing_packages"):
            if odd := set(getattr(result, name)) ^ set(getattr(plain, name)):
                yield f"{name} differ after {made}: {min(map(str, odd))[:600]}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("projects", nargs="+", type=Path)
    parser.add_argument("--edits", type=int, default=3)
    parser.add_argument("--search-path", action="append", default=[])
    given, failed = parser.parse_args(), 0
    gc.set_threshold(5_000_000)  # as the command line does
    for project in given.projects:
        found = list(differences(project.resolve(), given.edits, tuple(given.search_path)))
        failed += bool(found)
        print(project.name, *found or ["is the same"], flush=True)
    print(f"{len(given.projects) - failed} of {len(given.projects)} projects gave the same results.")
    return int(bool(failed))


if __name__ == "__main__":
    sys.exit(main())
