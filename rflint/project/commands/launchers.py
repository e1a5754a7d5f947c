"""Which of the project's files a command's words start, and with which arguments."""

from __future__ import annotations

import os
import re
import tomllib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from msgspec import structs

from rflint.project.commands.named import PYTHON, module_files
from rflint.results.places import Place
from rflint.results.runs import UNKNOWN_TEXT, Run

SHELL_SUFFIXES = (".sh", ".bash", ".sbatch", ".slurm")
# Programs that go on to run the rest of their words.
_WRAPPERS = frozenset(
    "accelerate apptainer bash command conda deepspeed docker env exec hatch horovodrun mamba micromamba "
    "mpiexec mpirun nice nohup pdm pipenv pixi poetry sbatch setsid sh singularity srun stdbuf sudo taskset "
    "time timeout torchrun uv xvfb-run zsh".split()
)
_LAUNCHING_MODULES = (
    "torch.distributed.",
    "accelerate.commands.launch",
    "deepspeed.launcher.",
    "pdb",
    "cProfile",
)
_ENTRY_POINT = re.compile(r"""([\w.-]+)["']? *= *["']?([\w.]+) *: *([\w.]+)""")


class Launcher:
    def __init__(self, root: str, files: Sequence[str]) -> None:
        self.root, self.files = root, frozenset(files)
        self.folders = {root}
        self.console_scripts: dict[str, Run] = {}
        self._by_name: dict[str, list[str]] = defaultdict(list)
        for path in files:
            self._by_name[os.path.basename(path)].append(path)
            while (path := os.path.dirname(path)) not in self.folders and len(path) > len(root):
                self.folders.add(path)

    def find(self, written: Iterable[str], folders: Sequence[str]) -> tuple[str, str] | None:
        """The first of those paths that is a file, with the folder that it is relative to.

        Failing that, it is the only file whose path ends so, as prose may say where to go first.
        """
        names = list(written)
        for folder in folders:
            for name in names:
                if (path := os.path.normpath(os.path.join(folder, name))) in self.files:
                    return path, folder
        for name in names:
            end = os.sep + os.path.normpath(name.rpartition(UNKNOWN_TEXT + "/")[2])
            paths = [path for path in self._by_name.get(os.path.basename(end), ()) if path.endswith(end)]
            if len(paths) == 1:
                return paths[0], paths[0].removesuffix(end)
        return None

    def add_console_scripts(self, path: str, text: str) -> None:
        """Notes the console scripts that a `pyproject.toml`, `setup.cfg` or `setup.py` declares."""
        folder = os.path.dirname(path)
        for name, module, function in _entry_points(path, text):
            stem = module.replace(".", os.sep)
            found = self.find([f"{stem}.py", f"{stem}/__init__.py"], [folder, os.path.join(folder, "src")])
            if found:
                line = text.count("\n", 0, max(text.find(f"{module}:{function}"), 0)) + 1
                origin = Place(path, line, 1, line, 1)
                self.console_scripts.setdefault(name, Run(found[0], function=function, origin=origin))

    def start_of(self, words: Sequence[str]) -> int | None:
        """The position of the word that names the program, past `srun`, `nohup` and their like."""
        head = os.path.basename(words[0])
        is_wrapped = head in _WRAPPERS or UNKNOWN_TEXT in head or head.endswith(".pl")
        for at, word in enumerate(words if is_wrapped else words[:1]):
            is_module = word in ("-m", "--module") and not any(map(PYTHON.fullmatch, words[at:]))
            is_program = word.endswith((".py", *SHELL_SUFFIXES)) or word in self.console_scripts
            if is_module or is_program or PYTHON.fullmatch(word):
                return at
        return None

    def run_of(self, words: Sequence[str], start: int, folders: Sequence[str]) -> Run | None:
        """`folders` are those in which the command may be typed, the likeliest first."""
        if script := self.console_scripts.get(words[start]):
            return structs.replace(script, arguments=tuple(words[start + 1 :]), folder=folders[0])
        rank: list[str] = []
        is_launched = False
        for at in range(start, len(words)):
            word, module = words[at], words[at] * (at > start and words[at - 1] in ("-m", "--module"))
            if module.startswith(_LAUNCHING_MODULES):
                is_launched = True
                if module == "torch.distributed.launch" and not {"--use_env", "--use-env"} & set(words):
                    rank = ["--local_rank=0"]
            elif module or word.endswith(".py"):
                tops = [*folders, os.path.join(self.root, "src")]
                found = self.find(module_files(module), tops) if module else self.find([word], folders)
                # `-m pip` is not some file of that name deep in the project.
                if not found or (module and "." not in module and found[1] not in tops):
                    return None
                return Run(found[0], (*rank, *words[at + 1 :]), module, folder=found[1])
            elif (
                not is_launched
                and at > start
                and (word == "-c" or word[:1] != "-")
                and words[at - 1] not in ("-W", "-X")
            ):
                return None
        return None


def _entry_points(path: str, text: str) -> Iterator[tuple[str, str, str]]:
    if path.endswith(".toml"):
        try:
            document = tomllib.loads(text)
            tables = [document.get("project", {}), document.get("tool", {}).get("poetry", {})]
            text = "\n".join(
                f"{key}={value}" for each in tables for key, value in each.get("scripts", {}).items()
            )
        except (tomllib.TOMLDecodeError, AttributeError, RecursionError):
            return
    else:
        text = re.split(r"\]|\n\S", text.partition("console_scripts")[2].lstrip("]\n"))[0]
    yield from _ENTRY_POINT.findall(text[:20_000])
