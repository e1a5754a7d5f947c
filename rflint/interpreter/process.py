"""What a program gets from the operating system, and which configurations it took from there."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from rflint.interpreter.values import Unknown, Value
from rflint.project.view import ProjectView
from rflint.results.places import BlindSpot, Place
from rflint.results.runs import UNKNOWN_TEXT, Choice, Run


class Option(NamedTuple):
    """A value that a command-line parser gave the program, which may turn out to name a configuration."""

    name: str
    value: str | Unknown
    replaced_by: Callable[[str], Iterable[str]]  # the command line's arguments, with another value for it


class UnknownWord(Unknown):
    """A word of a command line that holds `UNKNOWN_TEXT`. A parser can still read the rest: `--data=…`."""

    __slots__ = ("text",)

    def __init__(self, text: str) -> None:
        super().__init__(BlindSpot("command-line", "the command does not say what this argument is"))
        self.text = text


class Process:
    def __init__(self, files: ProjectView, script: str, run: Run | None) -> None:
        """With no run, the program is a file that is checked on its own."""
        self.files, self.script, self.run = files, script, run
        arguments = run.arguments if run else ()
        self.argv: list[Value] = [script, *map(word_value, arguments)]
        self.environment: dict[Value, Value] = {k: word_value(v) for k, v in (run.environment if run else ())}
        self.import_path: list[Value] = [os.path.dirname(script)]
        self.import_path += filter(
            None, dict(run.environment if run else ()).get("PYTHONPATH", "").split(":")
        )
        # The working directory is whichever of these lets the program find its files.
        self.folders = list(
            dict.fromkeys(filter(None, [run.folder if run else None, files.root, os.path.dirname(script)]))
        )
        self._import_folders: dict[object, tuple[str, ...]] = {}
        self.last_read = ""  # the path of the last file whose text the program took
        self.options: list[Option] = []
        self.configurations: dict[str, None] = {}  # the paths, in the order of reading
        self.choices: list[Choice] = []
        self.subcommands: list[tuple[str, ...]] = []  # command lines that name one, where this one does not
        self.refusal = ""  # why a parser refused the command line, if one did
        self.lacks_configuration = self.has_blanks = False
        self.absent_configuration = ""  # one that the command line itself names
        self.failures: list[BlindSpot] = []  # exceptions that the script was followed past
        self.broken: dict[str, tuple[Place, str]] = {}  # configurations that can't be read, with the cause
        self.origins: dict[
            object, str | Unknown
        ] = {}  # the path that a file's text, or its blind spot, came from

    def absolute(self, written: str) -> str:
        paths = [os.path.normpath(os.path.join(folder, written)) for folder in self.folders]
        return next(filter(self.files.kind, paths), paths[0]) if len(set(paths)) > 1 else paths[0]

    def added_import_folders(self) -> tuple[str, ...]:
        """`sys.path`, as far as it is known and inside the project. Empty unless the program changed it."""
        if len(self.import_path) == 1:
            return ()
        written = tuple(entry for entry in self.import_path if type(entry) is str)
        if (key := (written, *self.folders)) not in self._import_folders:
            folders = (
                folder for folder in map(self.absolute, written) if self.files.kind(folder) == "folder"
            )
            self._import_folders[key] = tuple(dict.fromkeys(folders))
        return self._import_folders[key]

    def note_option(
        self, name: str, value: Value, flag: str | None = None, lacking: int = 0, goes_last: bool = True
    ) -> None:
        """Notes an option's value. `flag` is how it is spelled on a command line; a positional has none.

        Where the command does not give it, it would go last or first, after so many `lacking` positionals.
        """
        arguments = self.run.arguments if self.run else ()

        def replaced_by(new: str) -> Iterable[str]:
            for at, word in reversed(list(enumerate(arguments))):
                if word == flag and at + 1 < len(arguments):
                    return (*arguments[: at + 1], new, *arguments[at + 2 :])
                if flag and word.startswith(f"{flag}="):
                    return (*arguments[:at], f"{flag}={new}", *arguments[at + 1 :])
            for at, word in enumerate(arguments):
                if type(value) is str and value and (word == value or word.endswith(f"={value}")):
                    return (*arguments[:at], word.removesuffix(value) + new, *arguments[at + 1 :])
                is_positional = at == 0 or not arguments[at - 1].startswith("-")
                if not flag and type(value) is not str and UNKNOWN_TEXT in word and is_positional:
                    return (*arguments[:at], new, *arguments[at + 1 :])
            if not flag:
                return (*arguments, *[UNKNOWN_TEXT] * lacking, new)
            return (*arguments, flag, new) if goes_last else (flag, new, *arguments)

        if isinstance(value, str | Unknown):
            self.options.append(Option(name, value, replaced_by))

    def note_configuration(self, written: str | Unknown, suffixes: tuple[str, ...]) -> None:
        """Notes that a reader of files with those suffixes was given this path, which may not exist.

        If an option led to it, each other file that could stand there is a choice.
        """
        path = self.absolute(written) if isinstance(written, str) and written else None
        exists = path is not None and self.files.kind(path) == "file"
        if path and exists:
            self.configurations[path] = None
        option, before, after = self._option_behind(written)
        self.lacks_configuration |= option is not None and not exists
        if option is None or self.run is None:
            return
        if (
            path
            and not exists
            and any(word.rpartition("=")[2] == option.value for word in self.run.arguments)
        ):
            self.absent_configuration = str(option.value)
        for other in self.files.files_ending(suffixes):
            if other != path and (value := self._value_for(other, before, after)):
                arguments = tuple(option.replaced_by(value))
                self.choices.append(Choice(arguments, other, option.name, not exists, path or ""))

    def note_module(self, name: Value, path: str | None) -> None:
        """Notes a module that is imported by name. If an option is that name, those beside it are choices."""
        option = next((each for each in self.options if type(name) is str and each.value == name), None)
        if option is None or path is None or self.run is None:
            return
        self.configurations[path] = None
        folder, package = os.path.dirname(path), name[: name.rfind(".") + 1]
        for file in (self.files.listing(folder) or ([],))[0]:
            if file.endswith(".py") and not file.startswith("_"):
                arguments = tuple(option.replaced_by(package + file.removesuffix(".py")))
                self.choices.append(Choice(arguments, os.path.join(folder, file), option.name))

    def completions(self) -> Iterator[tuple[Place, tuple[str, ...]]]:
        """For each exception after a test that names an empty option: a command line that fills it."""
        for spot in self.failures:
            if spot.kind == "raises" and spot.site:
                place = spot.site.place
                lines = (self.files.read(place.path) or b"").decode(errors="replace").splitlines()
                words = re.findall(r"\w+", " ".join(lines[max(place.line - 2, 0) : place.line]))
                empty = (option for option in self.options if option.value == "" and option.name in words)
                yield from ((place, tuple(option.replaced_by(UNKNOWN_TEXT))) for option in empty)

    def _option_behind(self, written: str | Unknown) -> tuple[Option | None, str, str]:
        """The option, and the text that the program puts before and after its value."""
        if isinstance(written, Unknown):
            unknowns = (option for option in self.options if isinstance(option.value, Unknown))
            return next((o for o in unknowns if getattr(o.value, "spot", None) is written.spot), None), "", ""
        texts = [(o.value, o) for o in self.options if isinstance(o.value, str)]
        for text, option in sorted(texts, key=lambda pair: -len(pair[0])):
            if text == written or (text and self.absolute(text) == self.absolute(written)):
                return option, "", ""
            before, found, after = written.rpartition(text) if len(text) > 1 else ("", "", "")
            if found and before[-1:] in ("", "/", "_") and after[:1] in ("", ".", "/"):
                return option, before, after
        return None, "", ""

    def _value_for(self, path: str, before: str, after: str) -> str | None:
        """The option's value that leads to that path."""
        for folder in self.folders:
            start = os.path.normpath(os.path.join(folder, before + "x"))[:-1]
            if path.startswith(start) and path.endswith(after):
                return path[len(start) : len(path) - len(after)]
        return None


def word_value(word: str) -> Value:
    """A word of a command line, as the program gets it."""
    return UnknownWord(word) if UNKNOWN_TEXT in word else word
