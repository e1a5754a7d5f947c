"""The `rflint` command. Each subcommand is a module with an `execute`, imported only when it is asked for."""

import atexit
import gc
import sys
from collections.abc import Sequence
from importlib import import_module

from rflint.cli.terminal import FAILED, INTERRUPTED, UsageError, complain


def main(arguments: Sequence[str] | None = None) -> int:
    # Trees and graphs are many small objects that live long. The engine collects between files.
    gc.set_threshold(5_000_000)
    atexit.register(gc.freeze)
    try:
        from rflint.cli.arguments import parser, with_dashed_files

        namespace = parser().parse_args(with_dashed_files(sys.argv[1:] if arguments is None else arguments))
        return _execute(namespace.command, namespace)
    except KeyboardInterrupt:
        return INTERRUPTED


def _execute(command: str, namespace: object) -> int:
    from rflint.project.settings import SettingsError
    from rflint.results.internal_errors import internal_error

    try:
        return int(import_module(f"rflint.cli.{command}").execute(namespace))
    except (SettingsError, UsageError, OSError) as error:
        complain(f"error: {error}")
    except Exception as error:
        complain(f"internal error: {internal_error(command, error)}")
    return FAILED
