"""Why a file gives no tree."""


class UnreadableSourceError(Exception):
    """A file can't be read or decoded, has a syntax error, or is past a stated limit."""

    def __init__(self, reason: str, line: int = 1, column: int = 1) -> None:
        super().__init__(reason, line, column)
        self.reason, self.line, self.column = reason, line, column

    def __str__(self) -> str:
        return self.reason
