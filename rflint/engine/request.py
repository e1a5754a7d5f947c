"""What is asked about one file."""

from typing import Any

from msgspec import Struct


class Request(Struct, frozen=True):
    """The cache's key: with the files read and the import roots, it decides the response."""

    path: str
    codes: tuple[str, ...]  # sorted
    configured: dict[str, dict[str, Any]]  # `Contract` fields by model name; "*" is every model
    folder: str  # the project's, which data files may be relative to
    only: str | None = None  # the one model that is wanted
    describe: bool = False  # for `show`
