"""One SQLite file, shared safely by threads and processes, whose failures name their cause."""

from __future__ import annotations

import os
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from ..errors import StorageError

WAIT_SECONDS = 30
_NEARLY_FULL_BYTES = 64 * 1024
_NETWORK = ("nfs", "cifs", "smb", "fuse", "9p", "lustre", "gpfs", "ceph", "afs", "beegfs")


class Database:
    """Each statement outside `transaction` commits by itself; a commit survives `kill -9`."""

    def __init__(self, path: Path, schema: str, version: int) -> None:
        self.path = path
        self._lock = threading.RLock()
        try:
            if not path.exists():
                _create(path, schema, version)
            self._db = sqlite3.connect(
                path, timeout=WAIT_SECONDS, isolation_level=None, check_same_thread=False
            )
        except (sqlite3.Error, OSError) as error:
            raise self._failure(error) from error
        self.rows("PRAGMA synchronous = NORMAL")
        if (found := self.value("PRAGMA user_version")) != version:
            raise StorageError(f"{path} has format {found}; this rote-jupyter reads {version}. Upgrade it.")

    def rows(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        with self._lock:
            try:
                return self._db.execute(sql, parameters).fetchall()
            except sqlite3.Error as error:
                raise self._failure(error) from error

    def value(self, sql: str, parameters: Sequence[Any] = ()) -> Any:
        """The first column of the first row, or None."""
        rows = self.rows(sql, parameters)
        return rows[0][0] if rows else None

    def insert(self, sql: str, parameters: Sequence[Any]) -> int:
        with self._lock:
            try:
                return self._db.execute(sql, parameters).lastrowid or 0
            except sqlite3.Error as error:
                raise self._failure(error) from error

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All or nothing, with other writers held off. An inner transaction joins the outer one."""
        with self._lock:
            if self._db.in_transaction:
                yield
                return
            self.rows("BEGIN IMMEDIATE")
            try:
                yield
                self.rows("COMMIT")
            finally:
                self._db.rollback()

    def close(self) -> None:
        with self._lock:
            self._db.close()

    def _failure(self, error: Exception) -> StorageError:
        import shutil

        cause = str(error)
        with suppress(OSError):  # SQLite calls a full disk an I/O error, when it cannot make its index
            if shutil.disk_usage(self.path.parent).free < _NEARLY_FULL_BYTES:
                cause = "the disk is full. Free some space, and try again"
        return StorageError(f"Cannot use {self.path}: {cause}. What was recorded before is kept.")


def _create(path: Path, schema: str, version: int) -> None:
    """Built aside and linked into place, so that no process sees half a schema."""
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}")
    try:
        with closing(sqlite3.connect(draft, isolation_level=None)) as db:
            db.executescript(f"PRAGMA synchronous = OFF; {schema}; PRAGMA user_version = {version}")
            if not _on_network(path):  # WAL needs shared memory, which network file systems lack
                db.execute("PRAGMA journal_mode = WAL")
        os.link(draft, path)
    except FileExistsError:
        pass
    finally:
        draft.unlink(missing_ok=True)


def _on_network(path: Path) -> bool:
    import psutil

    real = path.resolve()
    mounts = [mount for mount in psutil.disk_partitions(all=True) if real.is_relative_to(mount.mountpoint)]
    return bool(mounts) and max(mounts, key=lambda m: len(m.mountpoint)).fstype.startswith(_NETWORK)
