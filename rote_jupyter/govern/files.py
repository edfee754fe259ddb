"""Small files that are read on every call, and changed by many processes."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Generic, TypeVar

from ..errors import StorageError

if TYPE_CHECKING:
    from filelock import BaseFileLock

T = TypeVar("T")
WAIT_SECONDS = 120


class Watched(Generic[T]):
    """What `read` makes of a file, at the cost of one system call while the file stays as it is."""

    def __init__(self, path: Path, read: Callable[[Path], T]) -> None:
        self.path, self._name, self._read = path, str(path), read
        self._known: tuple[tuple[int, int, int], T] | None = None

    def get(self) -> T | None:
        """None if there is no such file."""
        if self._known is None and not os.access(self._name, os.F_OK):  # cheaper than a `stat` that raises
            return None
        try:
            found = os.stat(self._name)
            version, known = (found.st_ino, found.st_mtime_ns, found.st_size), self._known
            if known is None or known[0] != version:
                known = self._known = version, self._read(self.path)
        except FileNotFoundError:
            self._known = None
            return None
        except OSError as error:
            raise StorageError(f"Cannot read {self.path}: {error.strerror}.") from None
        return known[1]

    def fresh(self) -> T | None:
        """For a writer, who cannot trust the file system's coarse clock."""
        self._known = None
        return self.get()


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Holds off other threads and processes. The lock ends with its process."""
    from filelock import Timeout

    threads, processes = _locks(path, os.getpid())
    with threads:  # they queue here, where waiting for the file would poll
        try:
            processes.acquire(timeout=WAIT_SECONDS, poll_interval=0.005)
        except Timeout:
            raise StorageError(f"Another process has held {path} for {WAIT_SECONDS} s. Try again.") from None
        except OSError as error:
            raise StorageError(f"Cannot lock {path}: {error.strerror}. Nothing was changed.") from None
        try:
            yield
        finally:
            processes.release()


@lru_cache(maxsize=256)
def _locks(path: Path, _process: int) -> tuple[threading.Lock, BaseFileLock]:
    from filelock import FileLock

    return threading.Lock(), FileLock(path, mode=0o600)
