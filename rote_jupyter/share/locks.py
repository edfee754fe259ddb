"""One process at a time."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..errors import StorageError


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """A failure of the disk inside is reported as one, with the folder that the lock stands for."""
    from filelock import FileLock

    try:
        with FileLock(path, timeout=600, is_singleton=True):
            yield
    except OSError as error:
        raise StorageError(f"Cannot use {path.parent}: {error}") from None
