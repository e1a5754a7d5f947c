"""Reading and writing whole files."""

import os
import stat
from contextlib import suppress

MAX_FILE_BYTES = 200_000_000  # a notebook's outputs count


def list_folder(path: str) -> dict[str, os.DirEntry[str]]:
    """A folder's entries by name. Raises `OSError`, also for a folder that can be listed but not entered."""
    os.stat(os.path.join(path, os.curdir))
    return {entry.name: entry for entry in os.scandir(path)}


def read_bytes(path: str) -> bytes:
    """A file's bytes. Raises `OSError`, also for what could block or never end: a pipe, a device."""
    status = os.stat(path)
    if stat.S_ISDIR(status.st_mode):
        list_folder(path)  # if that fails, its reason says more
    if not stat.S_ISREG(status.st_mode):
        raise OSError(0, "not a regular file")
    if status.st_size > MAX_FILE_BYTES:
        raise OSError(0, f"past a limit: more than {MAX_FILE_BYTES:,} bytes in one file")
    with open(path, "rb", buffering=0) as file:
        return file.readall()


def read_text_or_empty(path: str) -> str:
    """The text of an optional file such as `.gitignore`; empty if it can't be read."""
    try:
        return read_bytes(path).decode("utf-8-sig", "replace")
    except OSError:
        return ""


def write_atomically(path: str, data: bytes, keep_owner: bool = False) -> None:
    """Replaces a file in one step, so that it is never seen half written. The mode is kept."""
    import shutil
    import tempfile

    path = os.path.realpath(path)
    descriptor, temporary = tempfile.mkstemp(dir=os.path.dirname(path), prefix=".rflint-", suffix=".tmp")
    try:
        with open(descriptor, "wb") as file:
            file.write(data)
        if keep_owner and hasattr(os, "chown"):
            status = os.stat(path)
            os.chown(temporary, status.st_uid, status.st_gid)
            shutil.copystat(path, temporary)  # for its access lists
            os.utime(temporary)
        with suppress(FileNotFoundError):
            shutil.copymode(path, temporary)
        os.replace(temporary, path)
    except BaseException:
        with suppress(OSError):
            os.unlink(temporary)
        raise


def rewrite(path: str, data: bytes) -> None:
    """Gives a user's file new content, and keeps its owner and its links. It is atomic where that allows."""
    if os.stat(path).st_nlink == 1:
        with suppress(PermissionError):  # of the folder, or of giving the new file the same owner
            write_atomically(path, data, keep_owner=True)
            return
    with open(path, "r+b") as file:
        file.write(data)
        file.truncate()


def ancestors(folder: str) -> list[str]:
    """A folder and all that hold it, innermost first."""
    folders = [folder]
    while (parent := os.path.dirname(folders[-1])) != folders[-1]:
        folders.append(parent)
    return folders


def up_to_repository(folder: str) -> list[str]:
    """A folder and those that hold it, up to its git repository's root. Outside any, the folder alone."""
    chain = ancestors(folder)
    top = next((i for i, above in enumerate(chain) if os.path.exists(os.path.join(above, ".git"))), 0)
    return chain[: top + 1]


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip(os.sep) + os.sep)
