"""The command line's grammar."""

from __future__ import annotations

import os
from argparse import SUPPRESS, ArgumentParser, Namespace
from collections.abc import Sequence

from rflint import __version__
from rflint.project.settings import Options
from rflint.report import CHECK_FORMATS, DIFF_FORMATS, SHOW_FORMATS


def parser() -> ArgumentParser:
    top = ArgumentParser(
        prog="rflint", description="Find geometry faults in PyTorch and Keras source, without running it."
    )
    top.add_argument("--version", action="version", version=f"rflint {__version__}")
    commands = top.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str) -> ArgumentParser:
        return commands.add_parser(name, help=summary, description=summary.capitalize() + ".")

    _check_arguments(command("check", "lint files, notebooks and folders"))
    _show_arguments(command("show", "list each model's layers, with shape, receptive field and stride"))
    _diff_arguments(
        command("diff", "say which models' field, stride, lookahead or sizes changed since a commit")
    )
    rule = command("rule", "list the rules, or explain one")
    rule.add_argument("rule", nargs="?", metavar="CODE", help="a code or a name")
    command("server", "run the language server on stdio").add_argument(
        "--stdio", action="store_true", help=SUPPRESS
    )
    return top


def _check_arguments(check: ArgumentParser) -> None:
    check.add_argument("paths", nargs="*", metavar="PATH", help="default: the working directory; - is stdin")
    check.add_argument("--output-format", choices=CHECK_FORMATS, default="full", help="default: full")
    check.add_argument("--stdin-filename", metavar="PATH", help="check stdin, as if it were this file")
    check.add_argument("--exit-zero", action="store_true", help="exit 0 even with findings")
    check.add_argument(
        "--show-unknowns", action="store_true", help="list where and why models were traced in part"
    )
    check.add_argument(
        "--with-importers", action="store_true", help="also check the files that depend on these"
    )
    check.add_argument(
        "--with-deleted",
        action="store_true",
        help="and those that depend on files deleted since the last commit",
    )
    edits = check.add_argument_group("editing").add_mutually_exclusive_group()
    edits.add_argument("--fix", action="store_true", help="make the checked edits; they change the model")
    edits.add_argument("--diff", action="store_true", help="print what --fix would do, and write nothing")
    edits.add_argument("--add-ignore", action="store_true", help="write ignore comments for today's findings")
    _shared_arguments(check)


def _show_arguments(show: ArgumentParser) -> None:
    show.add_argument("targets", nargs="*", metavar="PATH[:NAME]", help="a file, a folder, or one model")
    show.add_argument("--summary", action="store_true", help="one line a model and run; PATH defaults to .")
    show.add_argument(
        "--args", metavar="VALUES", help='build it so; "depth=4..10 kernel=3,5" gives a line each'
    )
    show.add_argument(
        "--target", metavar="KEYS", help='keys over the directive, such as "rate=16kHz min-rf=2s"'
    )
    show.add_argument(
        "--input", metavar="SHAPE", help="the whole input shape, such as 1,3,224,224 or 1,1,None"
    )
    show.add_argument("--output-format", choices=SHOW_FORMATS, default="table", help="default: table")
    _shared_arguments(show)


def _diff_arguments(diff: ArgumentParser) -> None:
    diff.add_argument("revision", nargs="?", default="HEAD", metavar="REVISION", help="default: HEAD")
    diff.add_argument("paths", nargs="*", metavar="PATH", help="default: the working directory")
    diff.add_argument("--output-format", choices=DIFF_FORMATS, default="text", help="default: text")
    _shared_arguments(diff)


def _shared_arguments(command: ArgumentParser) -> None:
    rules = command.add_argument_group("rules (codes, names, prefixes or ALL, with commas between)")
    for name, summary in (
        ("select", "use only these"),
        ("extend-select", "use these too"),
        ("ignore", "leave these out"),
    ):
        rules.add_argument(f"--{name}", action="extend", type=_words, metavar="RULES", help=summary)
    add = command.add_argument_group("project").add_argument
    add("--python", metavar="ENV", help="whose packages to read; default: .venv, then the active one")
    add("--search-path", action="append", metavar="DIR", help="another folder to find imports in; repeatable")
    add("--config", metavar="FILE", help="use these settings for every file")
    add("--force-exclude", action="store_true", help="apply `exclude` to files that are named outright")
    add = command.add_argument_group("running").add_argument
    add("--no-cache", action="store_true", help="neither read nor write the cache")
    add("--cache-dir", metavar="DIR", help="default: $RFLINT_CACHE_DIR, or the user's cache folder")
    add("-j", "--jobs", type=int, metavar="N", help="processes to use; default: one a core, up to 8")
    add("--color", choices=("auto", "always", "never"), default="auto", help="default: auto")


def with_dashed_files(arguments: Sequence[str]) -> list[str]:
    """The arguments, with `./` before the name of a file such as `-x.py`, which a hook passes as it is."""
    is_hook = "--with-deleted" in arguments
    return [
        f"./{word}" if is_hook and word[:1] == "-" and os.path.lexists(word) else word for word in arguments
    ]


def _words(text: str) -> list[str]:
    return text.replace(",", " ").split()


def options_of(given: Namespace) -> Options:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return Options(
        select=None if given.select is None else tuple(given.select),
        extend_select=tuple(given.extend_select or ()),
        ignore=tuple(given.ignore or ()),
        python=given.python,
        search_paths=tuple(given.search_path or ()),
        config=given.config,
        cache=not given.no_cache,
        cache_dir=given.cache_dir,
        force_exclude=given.force_exclude,
        jobs=given.jobs or cores or 1,
    )
