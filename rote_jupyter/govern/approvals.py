"""What the user has approved in one workspace: nonces, each for exact requests, and grants."""

from __future__ import annotations

import os
import time
from collections import Counter
from collections.abc import Collection, Sequence

from ..errors import GuardError
from ..record.workspace import Workspace, names
from .patterns import matches
from .policy import Subject

NONCE_SECONDS = 15 * 60
RECENT_RUNS = 200
_LIVE = "expires > ? AND state IN ('pending', 'approved')"


class Nonces:
    """An approval is `pending`, then `approved`, `spent` while its request is under way, and at last `used`."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self.db = workspace, workspace.db

    def issue(self, keys: Collection[str], state: str = "pending") -> str:
        nonce, expires = os.urandom(8).hex(), time.time() + NONCE_SECONDS
        for key in keys:
            self.db.rows("INSERT INTO approvals VALUES (?, ?, ?, ?)", (key, nonce, state, expires))
        return nonce

    def issued(self, nonce: str) -> bool:
        return bool(self.db.rows("SELECT 1 FROM approvals WHERE nonce = ? LIMIT 1", (nonce,)))

    def present(self, nonce: str, keys: Collection[str]) -> None:
        """Approve `keys` if `nonce` stands for every one of them."""
        if self._live(nonce).issuperset(keys):
            self._approve(nonce, keys)

    def confirm(self, nonce: str) -> int:
        """Approve all that `nonce` was issued for, and say how many requests that is."""
        with self.db.transaction():
            keys = self._live(nonce)
            if not keys:
                raise GuardError(
                    f"{self.fault(nonce, ())} Run the call again for a new one.",
                    code="write_guard_invalid_nonce",
                )
            self._approve(nonce, keys)
        return len(keys)

    def approved(self, key: str) -> bool:
        sql = "SELECT 1 FROM approvals WHERE key = ? AND state = 'approved' AND expires > ?"
        return bool(self.db.rows(sql, (key, time.time())))

    def spend(self, key: str) -> bool:
        """Expiry was checked on admission: a long batch may outlast its nonce."""
        sql = "SELECT nonce FROM approvals WHERE key = ? AND state = 'approved' ORDER BY expires DESC"
        if nonce := self.db.value(sql, (key,)):
            self.db.rows(
                "UPDATE approvals SET state = iif(nonce = ?, 'spent', 'used') WHERE key = ?", (nonce, key)
            )
        return bool(nonce)

    def release(self, key: str, *, keep: bool) -> None:
        state = "approved" if keep else "used"
        self.db.rows("UPDATE approvals SET state = ? WHERE key = ? AND state = 'spent'", (state, key))

    def bound(self, nonce: str) -> set[str]:
        return {key for (key,) in self.db.rows("SELECT key FROM approvals WHERE nonce = ?", (nonce,))}

    def fault(self, nonce: str, keys: Collection[str]) -> str:
        """Why `nonce` does not approve `keys`."""
        if not self.issued(nonce):
            return f"That nonce was not issued in workspace {self.workspace.name}."
        if not self.bound(nonce).issuperset(keys):
            return "That nonce is for another request."
        if self.db.value("SELECT max(expires) FROM approvals WHERE nonce = ?", (nonce,)) <= time.time():
            return f"That nonce has expired: each lasts {NONCE_SECONDS // 60} minutes."
        return "That nonce was used already."

    def _live(self, nonce: str) -> set[str]:
        rows = self.db.rows(f"SELECT key FROM approvals WHERE {_LIVE} AND nonce = ?", (time.time(), nonce))
        return {key for (key,) in rows}

    def _approve(self, nonce: str, keys: Collection[str]) -> None:
        for key in keys:
            self.db.rows("UPDATE approvals SET state = 'approved' WHERE key = ? AND nonce = ?", (key, nonce))


def issuer(nonce: str) -> Workspace | None:
    """The recent run of a flow that issued `nonce`. The user who confirms it stands in another workspace."""
    for name in [name for name in reversed(names()) if name.startswith("run_")][:RECENT_RUNS]:
        workspace = Workspace(name)
        if Nonces(workspace).issued(nonce):
            return workspace
        workspace.close()
    return None


class Grants:
    """For each endpoint and tool pattern, how many more calls may be sent unasked."""

    def __init__(self, workspace: Workspace) -> None:
        self.db = workspace.db

    def give(self, endpoint: str, tool: str, times: int) -> None:
        """It replaces an earlier one, so that running a cell twice does not double it."""
        self.db.rows("INSERT OR REPLACE INTO grants VALUES (?, ?, ?)", (endpoint, tool, times))

    def remaining(self) -> Counter[tuple[str, str]]:
        rows = self.db.rows("SELECT * FROM grants WHERE remaining > 0 ORDER BY length(tool) DESC")
        return Counter({(endpoint, tool): times for endpoint, tool, times in rows})

    def cover(self, subjects: Sequence[Subject]) -> bool:
        left = self.remaining()
        for subject in subjects:
            if (grant := _fitting(left, subject)) is None:
                return False
            left[grant] -= 1
        return True

    def spend(self, subject: Subject) -> bool:
        if grant := _fitting(self.remaining(), subject):
            self.db.rows("UPDATE grants SET remaining = remaining - 1 WHERE target = ? AND tool = ?", grant)
        return grant is not None


def _fitting(left: Counter[tuple[str, str]], subject: Subject) -> tuple[str, str] | None:
    for (endpoint, tool), times in left.items():
        if times and endpoint == subject.endpoint and matches(tool, subject.tool, subject.preview["method"]):
            return endpoint, tool
    return None
