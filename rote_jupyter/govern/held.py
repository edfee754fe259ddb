"""Secrets that a response or a variable held, kept under the vault's key so that a later process can pass them on."""

from __future__ import annotations

import time
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import msgspec

from ..errors import RoteError
from ..record.database import Database
from . import sealing
from .redaction import Secret
from .vault import vault

FORMAT = 1
KEPT_SECONDS = 7 * 24 * 3600
_SCHEMA = """
CREATE TABLE held (digest TEXT PRIMARY KEY, sealed BLOB NOT NULL, expires REAL NOT NULL);
CREATE INDEX held_by_expiry ON held (expires)
"""


def keep(secrets: Mapping[str, Secret]) -> None:
    """`secrets` are by digest. It never prompts or fails: without the vault, they last as long as the process."""
    with suppress(RoteError):
        key, now = vault().key(None), time.time()
        with (db := _database(vault().folder)).transaction():
            db.rows("DELETE FROM held WHERE expires < ?", (now,))
            for digest, secret in secrets.items():
                sealed = sealing.encrypt(key, msgspec.json.encode(secret), digest.encode())
                db.rows("INSERT OR REPLACE INTO held VALUES (?, ?, ?)", (digest, sealed, now + KEPT_SECONDS))


def find(digest: str) -> Secret | None:
    if not (vault().folder / "held.db").exists() or vault().source is None:
        return None
    with suppress(RoteError):
        db = _database(vault().folder)
        sealed = db.value("SELECT sealed FROM held WHERE digest = ? AND expires > ?", (digest, time.time()))
        if sealed and (plain := sealing.decrypt(vault().key(), sealed, digest.encode())):
            return msgspec.json.decode(plain, type=Secret)
    return None


@lru_cache(maxsize=1)
def _database(folder: Path) -> Database:
    path = folder / "held.db"
    db = Database(path, _SCHEMA, FORMAT)
    path.chmod(0o600)
    return db
