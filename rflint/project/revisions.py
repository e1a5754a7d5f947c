"""A past commit's files, compared with the working tree's or copied to a scratch folder."""

from __future__ import annotations

import hashlib
import mimetypes
import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from rflint.project.files import MAX_FILE_BYTES, is_within, read_bytes, up_to_repository
from rflint.project.git import ignored_paths, plumbing
from rflint.project.view import CODE_SUFFIXES, MAX_BYTES

_LINK, _SUBMODULE = "120000", "160000"
_BYTES_AT_ONCE = 50_000_000


class RevisionError(Exception):
    """The message names the cause."""


class _Blob(NamedTuple):
    repository: str  # a submodule has its own objects
    name: str
    size: int
    is_link: bool


class Snapshot:
    """The files of a repository and of its checked-out submodules at one commit, by their paths today."""

    def __init__(self, folder: str, revision: str) -> None:
        """Raises `RevisionError`."""
        self.root = up_to_repository(folder)[-1]
        if not os.path.exists(os.path.join(self.root, ".git")):
            raise RevisionError(f"{folder} is not in a git repository")
        if plumbing(self.root, "rev-parse", "--git-dir") is None:
            raise RevisionError(f"git can't read {self.root}: is it installed, and the repository yours?")
        found = plumbing(self.root, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")
        if not found or not found.strip().isalnum():
            advice = "; this clone is shallow, so fetch it first" * os.path.exists(
                f"{self.root}/.git/shallow"
            )
            raise RevisionError(f"`{revision}` is not a commit of this repository{advice}")
        self.commit = found.decode().strip()
        self._repositories: list[str] = []
        self._blobs = dict(self._list(self.root, self.commit))
        if not self._repositories:
            raise RevisionError(f"git can't list the files of `{revision}`")

    def __contains__(self, path: str) -> bool:
        return path in self._blobs

    def holds(self, path: str) -> bool:
        """Whether it has that file or folder."""
        return any(is_within(file, path) for file in self._blobs)

    def _list(self, repository: str, commit: str) -> Iterator[tuple[str, _Blob]]:
        listing = plumbing(repository, "ls-tree", "-r", "-l", "-z", "--end-of-options", commit)
        self._repositories += [repository] * (listing is not None)
        for entry in filter(None, os.fsdecode(listing or b"").split("\0")):
            about, _, written = entry.partition("\t")
            mode, _, name, size = about.split()
            path = os.path.normpath(os.path.join(repository, written))
            if path == repository or not is_within(path, repository) or ".git" in written.lower().split("/"):
                continue  # git would not check it out either
            if mode == _SUBMODULE:
                yield from self._list(path, name) if os.path.exists(os.path.join(path, ".git")) else ()
            elif size.isdigit():
                yield path, _Blob(repository, name, int(size), mode == _LINK)
            else:
                raise RevisionError(f"this clone lacks {written} at {commit[:12]}: fetch it first")

    def changed(self) -> list[str]:
        """The paths that were edited, added or deleted since, staged or not."""
        present = {
            os.path.normpath(os.path.join(repository, name))
            for repository in self._repositories
            for name in os.fsdecode(
                plumbing(repository, "ls-files", "-z", "-co", "--exclude-standard") or b""
            ).split("\0")
            if name
        }
        added = present - self._blobs.keys() - set(self._repositories)
        return sorted([*added, *(path for path, blob in self._blobs.items() if _differs(path, blob))])

    def copy_to(self, folder: str) -> None:
        """Writes its files under an empty folder. Data gets only its size, as it is never read."""
        os.makedirs(os.path.join(folder, ".git"))  # marks the project's root
        # With no ignore files, the copy lists exactly what was tracked.
        kept = ((path, blob) for path, blob in self._blobs.items() if os.path.basename(path) != ".gitignore")
        for path, blob, content in _with_contents(sorted(kept, key=lambda item: item[1].is_link)):
            with suppress(OSError, ValueError):  # a name that this file system does not allow
                copy = self._place_for(path, folder)
                if blob.is_link:
                    os.symlink(os.fsdecode(content), copy)
                    continue
                with open(copy, "xb") as file:
                    file.write(content)
                    file.truncate(min(blob.size, MAX_FILE_BYTES + 1) if blob.size > MAX_BYTES else blob.size)
        # No commit holds a local configuration or a generated module, but both sides may need it.
        for path in ignored_paths(self.root) or ():
            if path.endswith(CODE_SUFFIXES) and path not in self and not os.path.islink(path):
                with suppress(OSError, ValueError):
                    if os.path.getsize(path) <= MAX_BYTES and not os.path.lexists(
                        copy := self._place_for(path, folder)
                    ):
                        shutil.copyfile(path, copy)

    def _place_for(self, path: str, folder: str) -> str:
        copy = os.path.join(folder, os.path.relpath(path, self.root))
        if not is_within(os.path.realpath(os.path.dirname(copy)), os.path.realpath(folder)):
            raise ValueError("a link leads out of the copy")
        os.makedirs(os.path.dirname(copy), exist_ok=True)
        return copy


def _is_data(path: str, blob: _Blob) -> bool:
    is_media = (mimetypes.guess_type(os.path.basename(path))[0] or "").startswith(("image", "audio", "video"))
    limit = MAX_FILE_BYTES if path.endswith((".py", ".ipynb")) else MAX_BYTES
    return not blob.is_link and (is_media or blob.size > limit)


def _differs(path: str, blob: _Blob) -> bool:
    try:
        if _is_data(path, blob):
            return not os.path.isfile(path)
        content = os.fsencode(os.readlink(path)) if os.path.islink(path) else read_bytes(path)
    except OSError:
        return True
    digest = hashlib.sha1 if len(blob.name) == 40 else hashlib.sha256
    return digest(b"blob %d\0%b" % (len(content), content), usedforsecurity=False).hexdigest() != blob.name


def _with_contents(files: list[tuple[str, _Blob]]) -> Iterator[tuple[str, _Blob, bytes]]:
    """The files in order. Many are asked of git at once."""
    batch: list[tuple[str, _Blob]] = []
    size = 0
    for path, blob in files:
        if _is_data(path, blob):
            yield path, blob, b""
            continue
        if batch and (size > _BYTES_AT_ONCE or blob.repository != batch[0][1].repository):
            yield from _read(batch)
            batch, size = [], 0
        batch.append((path, blob))
        size += blob.size
    yield from _read(batch) if batch else ()


def _read(files: list[tuple[str, _Blob]]) -> Iterator[tuple[str, _Blob, bytes]]:
    names = "".join(f"{blob.name}\n" for _, blob in files).encode()
    output, position = plumbing(files[0][1].repository, "cat-file", "--batch", given=names) or b"", 0
    for path, blob in files:
        header = f"{blob.name} blob {blob.size}\n".encode()
        if not output.startswith(header, position):
            raise RevisionError(f"git can't read the old {path}")
        position += len(header) + blob.size + 1
        yield path, blob, output[position - blob.size - 1 : position - 1]
