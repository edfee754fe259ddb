"""The write guard: who approved a write, and whether it has been sent.

`admit` checks a call, or a whole batch, before anything is sent. `claim` then spends the approval and stores
the intent in one transaction, just before each send, so racing callers and crashes cannot send twice.
"""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from ..errors import ConfirmationRequired, GuardError, OutcomeUnknown
from ..record.values import clip
from ..record.workspace import Workspace
from . import trail
from .policy import Mode, Subject, mode_for

NONCE_SECONDS = 15 * 60
PREVIEWED = 20

Permit = Callable[[str, str], bool]
"""Whether a flow's blessing covers a target and tool."""


class Sent(NamedTuple):
    state: Literal["sending", "done", "failed"]
    """`sending` outlives the call only when its outcome is unknown."""
    unit: int | None


class Guard:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.db = workspace.db

    def sent(self, key: str) -> Sent | None:
        rows = self.db.rows("SELECT state, unit FROM writes WHERE key = ?", (key,))
        return Sent(*rows[0]) if rows else None

    def admit(self, subjects: Sequence[Subject], nonces: Sequence[str], permit: Permit | None) -> None:
        """Raise unless every one of `subjects` may be sent."""
        waiting = []
        for subject in subjects:
            mode = self._mode(subject)
            if mode == "confirm" and not (permit and permit(subject.target, subject.tool)):
                waiting.append(subject)
        if not waiting:
            return
        with self.db.transaction():
            for nonce in nonces:
                bound = {
                    key for (key,) in self.db.rows(f"SELECT key {_LIVE} nonce = ?", (time.time(), nonce))
                }
                if bound.issuperset(subject.key for subject in waiting):
                    for subject in waiting:
                        self.db.rows(f"{_APPROVE} AND key = ?", (nonce, subject.key))
            waiting = [subject for subject in waiting if not self._approval(subject.key, time.time())]
            if not waiting or self._granted(waiting[0]) >= len(waiting):
                return
            nonce = os.urandom(8).hex()
            for subject in waiting:
                row = (subject.key, nonce, time.time() + NONCE_SECONDS)
                self.db.rows("INSERT INTO approvals VALUES (?, ?, 'pending', ?)", row)
        trail.append(waiting, "confirm_required", self.workspace.name)
        raise _confirmation(waiting, nonce, refused=bool(nonces))

    def confirm(self, nonce: str) -> int:
        """Approve what `nonce` was issued for, and say how many requests that is."""
        with self.db.transaction():
            count: int = self.db.value(f"SELECT count(*) {_LIVE} nonce = ?", (time.time(), nonce))
            if not count:
                raise GuardError(
                    f"{nonce} is not a live nonce in workspace {self.workspace.name}: it was used, has "
                    "expired, or was never issued. Run the call again for a new one.",
                    code="write_guard_invalid_nonce",
                )
            self.db.rows(_APPROVE, (nonce,))
        return count

    def claim(self, subject: Subject, permit: Permit | None, *, again: bool = False) -> str:
        """Spend whatever allows `subject`, store the intent to send it, and give the decision."""
        decision: str = self._mode(subject)
        if subject.effect in ("write", "destructive") or decision == "confirm":
            with self.db.transaction():
                earlier = self.sent(subject.key)
                if earlier and earlier.state != "failed" and not again:
                    raise unknown_outcome(subject)
                if decision == "confirm":
                    decision = self._spend(subject, permit)
                if subject.effect in ("write", "destructive"):
                    self.db.rows("INSERT OR REPLACE INTO writes VALUES (?, 'sending', NULL)", (subject.key,))
        if decision != "allow" or subject.effect != "read":
            trail.append([subject], decision, self.workspace.name)
        return decision

    def settle(self, key: str, sent: Sent, *, keep_approval: bool = False) -> None:
        """Store a write's outcome. A batch keeps its approval for rows that are known to have failed."""
        self.db.rows("UPDATE writes SET state = ?, unit = ? WHERE key = ?", (*sent, key))
        after = "approved" if keep_approval and sent.state == "failed" else "used"
        self.db.rows("UPDATE approvals SET state = ? WHERE key = ? AND state = 'spent'", (after, key))

    def _mode(self, subject: Subject) -> Mode:
        mode = mode_for(subject.adapter, subject.target, subject.tool, subject.effect)
        if mode == "deny":
            trail.append([subject], "deny", self.workspace.name)
            raise GuardError(f"A policy denies {subject.target} {subject.tool}. See `rote guard show`.")
        return mode

    def _spend(self, subject: Subject, permit: Permit | None) -> str:
        if permit and permit(subject.target, subject.tool):
            return "blessed"
        if nonce := self._approval(subject.key, 0):  # a long batch may outlast the nonce that admitted it
            self.db.rows("UPDATE approvals SET state = 'used' WHERE key = ?", (subject.key,))
            self.db.rows(
                "UPDATE approvals SET state = 'spent' WHERE key = ? AND nonce = ?", (subject.key, nonce)
            )
            return "confirmed"
        if self._granted(subject):
            sql = "UPDATE grants SET remaining = remaining - 1 WHERE target = ? AND tool = ?"
            self.db.rows(sql, (subject.target, subject.tool))
            return "granted"
        raise GuardError(f"The approval for {subject.tool} was spent by another call. Nothing was sent.")

    def _approval(self, key: str, now: float) -> str | None:
        nonce: str | None = self.db.value(f"SELECT nonce {_LIVE} state = 'approved' AND key = ?", (now, key))
        return nonce

    def _granted(self, subject: Subject) -> int:
        sql = "SELECT remaining FROM grants WHERE target = ? AND tool = ?"
        return int(self.db.value(sql, (subject.target, subject.tool)) or 0)


_LIVE = "FROM approvals WHERE expires > ? AND state IN ('pending', 'approved') AND"
_APPROVE = "UPDATE approvals SET state = 'approved' WHERE state = 'pending' AND nonce = ?"


def unknown_outcome(subject: Subject) -> OutcomeUnknown:
    return OutcomeUnknown(
        f"{subject.preview['method']} {subject.preview['url']} was sent before, and whether it took effect is "
        "unknown. Nothing was sent now. Check at the API; to send it anew, add --again."
    )


def _confirmation(waiting: Sequence[Subject], nonce: str, *, refused: bool) -> ConfirmationRequired:
    previews = [subject.preview for subject in waiting[:PREVIEWED]]
    lines = [f"  {p['method']} {p['url']} {clip(p['body'], 200)}".rstrip() for p in previews[:5]]
    lines += [f"  … and {len(waiting) - 5} more"] * (len(waiting) > 5)
    what = "This write needs" if len(waiting) == 1 else f"These {len(waiting)} writes need"
    why = "That nonce is used, expired, or for another request. " if refused else ""
    error = ConfirmationRequired(
        "\n".join(
            [
                f"{why}{what} your confirmation. Nothing was sent.",
                *lines,
                f"Run it again with --nonce {nonce}, or approve it with `rote guard confirm {nonce}` first.",
            ]
        ),
        nonce_token=nonce,
        target=waiting[0].target,
        tool=waiting[0].tool,
        count=len(waiting),
        requests=previews,
    )
    error.previews = [subject.preview for subject in waiting]
    return error
