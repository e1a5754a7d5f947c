"""`rflint server`."""

from argparse import Namespace

from rflint.server import serve


def execute(given: Namespace) -> int:
    return serve()
