"""Each write that a workspace has sent, or was about to send when its process died."""

from __future__ import annotations

import hashlib
import time
from typing import Any, Literal, NamedTuple

from ..errors import NotFound, OutcomeUnknown
from ..record.values import clip
from ..record.workspace import Workspace
from .policy import Subject


class Sent(NamedTuple):
    state: Literal["sending", "done", "failed", "arrived"]
    """`sending` outlives the call only when its outcome is unknown. `arrived` is the user's word on such a one."""
    unit: int | None


class Intents:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self.db = workspace, workspace.db

    def get(self, key: str) -> Sent | None:
        rows = self.db.rows("SELECT state, unit FROM writes WHERE key = ?", (key,))
        return Sent(*rows[0]) if rows else None

    def begin(self, subject: Subject) -> None:
        self.db.rows("INSERT OR REPLACE INTO writes VALUES (?, 'sending', NULL)", (subject.key,))
        about = {"endpoint": subject.endpoint, "tool": subject.tool, "at": time.time()}
        about |= {name: clip(subject.preview[name], 1000) for name in ("method", "url", "body")}
        self.workspace.set_fact(f"intent:{subject.key}", about)

    def settle(self, key: str, sent: Sent) -> None:
        self.db.rows("UPDATE writes SET state = ?, unit = ? WHERE key = ?", (*sent, key))
        if sent.state != "sending":
            self.db.rows("DELETE FROM facts WHERE key = ?", (f"intent:{key}",))

    def standing(self) -> list[str]:
        """The key of each write that took effect, or may have."""
        return [key for (key,) in self.db.rows("SELECT key FROM writes WHERE state != 'failed'")]

    def unknown(self) -> dict[str, dict[str, Any]]:
        """By key, each write that has no outcome."""
        keys = [key for (key,) in self.db.rows("SELECT key FROM writes WHERE state = 'sending'")]
        return {key: {"write": short(key)} | self.workspace.fact(f"intent:{key}", {}) for key in keys}

    def find(self, write: str) -> tuple[str, dict[str, Any]]:
        for key, about in self.unknown().items():
            if about["write"] == write:
                return key, about
        raise NotFound(
            f"Workspace {self.workspace.name} has no write {write} of unknown outcome. `guard show` lists them."
        )

    def advice(self, key: str) -> str:
        return (
            f"Check at the API. If it arrived, run `rote guard resolve {short(key)} arrived --workspace "
            f"{self.workspace.name}`; to send it anew, add --again"
        )

    def refusal(self, subject: Subject) -> OutcomeUnknown:
        return OutcomeUnknown(
            f"{subject.preview['method']} {subject.preview['url']} was sent before, and whether it took effect is "
            f"unknown. Nothing was sent now. {self.advice(subject.key)}.",
            write=short(subject.key),
        )


def short(key: str) -> str:
    """What a person calls a write."""
    return "w" + hashlib.sha256(key.encode()).hexdigest()[:10]


def step_of(key: str) -> str:
    """The flow step that a write belongs to; empty outside a flow."""
    return key.rsplit(":", 2)[0]
