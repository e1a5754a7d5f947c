"""What directives need from the project's files."""

from typing import Protocol

from rflint.syntax.tree import Module


class Sources(Protocol):
    """The reading methods of `project.sources.SourceStore`."""

    def text(self, path: str) -> str: ...

    def tree(self, path: str) -> Module: ...

    def digest(self, path: str) -> bytes: ...
