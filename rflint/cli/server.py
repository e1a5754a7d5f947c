"""`rflint server`."""

from argparse import Namespace

from rflint.cli import terminal
from rflint.server import serve


def execute(given: Namespace) -> int:
    serve()
    return terminal.CLEAN
