"""The message for a bug in rflint."""

import os
import sys


def internal_error(subject: str, error: BaseException) -> str:
    """One line: what went unchecked, the exception, and where. `RFLINT_TRACEBACK=1` prints more."""
    if os.environ.get("RFLINT_TRACEBACK"):
        sys.excepthook(type(error), error, error.__traceback__)
    frame = error.__traceback__
    while frame and frame.tb_next:
        frame = frame.tb_next
    where = f" (at {os.path.basename(frame.tb_frame.f_code.co_filename)}:{frame.tb_lineno})" if frame else ""
    return f"{subject}: {type(error).__name__}: {error}{where}"
