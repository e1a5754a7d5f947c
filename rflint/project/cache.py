"""Values kept on disk between checks. The format can't hold code, and any error is only a miss."""

import os
import time
from contextlib import suppress
from functools import cache
from hashlib import sha256
from typing import TypeVar

import msgspec

import rflint
from rflint.project.files import read_bytes, write_atomically

T = TypeVar("T")

_EXPIRY_SECONDS = 30 * 24 * 3600
_TAG = b"Signature: 8a477f597d28d172789f06886806bc55\n"
_DIGEST_BYTES = 16


def digest(data: bytes) -> bytes:
    return sha256(data).digest()[:_DIGEST_BYTES]


def default_folder() -> str:
    from platformdirs import user_cache_dir

    return user_cache_dir("rflint", appauthor=False)


@cache
def build_stamp(package: str = "") -> bytes:
    """A digest of rflint's own files, or one package's. The version alone misses edited or git installs."""
    folders, stamps = [os.path.join(os.path.dirname(rflint.__file__), package)], []
    for folder in folders:
        for entry in os.scandir(folder):
            if entry.name.endswith(".py"):
                stamps.append((entry.path, entry.stat().st_mtime_ns, entry.stat().st_size))
            elif entry.name != "__pycache__" and entry.is_dir():
                folders.append(entry.path)
    return digest(repr(sorted(stamps)).encode())


class Cache:
    """One file an entry, written atomically, so concurrent checks need no lock."""

    def __init__(self, folder: str) -> None:
        self._entries = os.path.join(folder, "rflint-entries")
        self._prepared = False

    def load(self, key: bytes, kind: type[T]) -> T | None:
        try:
            data = read_bytes(self._path(key))
            payload = data[_DIGEST_BYTES:]
            if data[:_DIGEST_BYTES] == digest(key + payload):
                return msgspec.msgpack.decode(payload, type=kind)
        except (OSError, ValueError, RecursionError):
            pass
        return None

    def has(self, key: bytes) -> bool:
        return os.path.exists(self._path(key))

    def store(self, key: bytes, value: object) -> None:
        with suppress(OSError, ValueError, OverflowError, RecursionError):
            payload = msgspec.msgpack.encode(value)
            if not self._prepared:
                self._prepare()
            write_atomically(self._path(key), digest(key + payload) + payload)

    def _path(self, key: bytes) -> str:
        return os.path.join(self._entries, digest(rflint.__version__.encode() + key).hex())

    def _prepare(self) -> None:
        """Make the folder and, once a day, drop old entries."""
        self._prepared = True
        os.makedirs(self._entries, exist_ok=True)
        tag, now = os.path.join(self._entries, "CACHEDIR.TAG"), time.time()
        if os.path.exists(tag) and now - os.path.getmtime(tag) < _EXPIRY_SECONDS / 30:
            return
        for entry in os.scandir(self._entries):
            with suppress(OSError):
                if now - entry.stat().st_mtime > _EXPIRY_SECONDS:
                    os.unlink(entry.path)
        write_atomically(os.path.join(self._entries, ".gitignore"), b"*\n")
        write_atomically(tag, _TAG)
