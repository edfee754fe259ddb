"""The write guard: who approved a write, and whether it has been sent.

`admit` checks a call, or a whole batch, before anything is sent. `claim` then spends the approval and stores
the intent in one transaction, just before each send, so racing callers and crashes cannot send twice.
"""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .. import home
from ..errors import ConfirmationRequired, GuardError
from ..record.values import clip
from ..record.workspace import Workspace
from . import trail
from .approvals import Grants, Nonces
from .intents import Intents, Sent, short, step_of
from .permit import Permit
from .policy import Mode, Rules, Subject, folder_of
from .repeats import Repeats

PREVIEWED = 20


class Guard:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self.db = workspace, workspace.db
        self.nonces, self.grants, self.intents = Nonces(workspace), Grants(workspace), Intents(workspace)
        self.repeats = Repeats(workspace, self.intents)
        self._rules: dict[Path | str, Rules] = {}

    def rules(self, adapter: Path | None, target: str) -> Rules:
        found = self._rules.get(adapter or target)
        return found or self._rules.setdefault(adapter or target, Rules(folder_of(adapter, target)))

    def admit(self, subjects: Sequence[Subject], nonces: Sequence[str], permit: Permit | None) -> None:
        """Raise unless every one of `subjects` may be sent."""
        waiting = [s for s in subjects if self._mode(s) == "confirm" and not (permit and permit.covers(s))]
        if not waiting:
            return
        with self.db.transaction():
            unapproved = [subject.key for subject in waiting if not self.nonces.approved(subject.key)]
            for nonce in nonces:
                self.nonces.present(nonce, unapproved)
            waiting = [subject for subject in waiting if not self.nonces.approved(subject.key)]
            if not waiting or self.grants.cover(waiting):
                return
            nonce = self.nonces.issue([subject.key for subject in waiting])
        fault = self._fault(nonces, [subject.key for subject in waiting])
        self.log(waiting[0], "nonce_refused" if fault else "confirm_required", count=len(waiting))
        raise _confirmation(waiting, nonce, f"{fault} {permit.note if permit else ''}".strip())

    def claim(self, subject: Subject, permit: Permit | None, *, repeat: Sequence[str] = ()) -> str:
        """Spend whatever allows `subject`, store the intent to send it, and give the decision.

        `repeat` holds the states of an earlier send, `sending` or `done`, that the user has chosen to override.
        """
        decision: str = self._mode(subject)
        if not subject.writes and decision != "confirm":
            self.log(subject, decision)
            return decision
        with self.db.transaction():
            earlier = self.intents.get(subject.key)
            if earlier and earlier.state not in ("failed", *repeat):
                raise self.intents.refusal(subject) if earlier.state == "sending" else _raced(subject)
            if decision == "confirm":
                decision = self._spend(subject, permit)
            if subject.writes:
                self.intents.begin(subject)
            self.log(subject, decision)  # last, and inside: if it fails, nothing is spent
        return decision

    def settle(self, key: str, sent: Sent, *, keep_approval: bool = False) -> None:
        """Store a write's outcome. A batch keeps its approval for rows that are known to have failed."""
        with self.db.transaction():
            self.intents.settle(key, sent)
            self.nonces.release(key, keep=keep_approval and sent.state == "failed")

    def resolve(self, write: str, *, arrived: bool) -> dict[str, Any]:
        """Take the user's word on a write whose outcome is unknown."""
        with self.db.transaction():
            key, about = self.intents.find(write)
            self.settle(key, Sent("arrived" if arrived else "failed", None))
            target = about["endpoint"].removeprefix("adapter/")
            adapter = home.root() / "adapters" / target if target != about["endpoint"] else None
            self.log(
                Subject(key, target, about["tool"], "write", adapter, about), "arrived" if arrived else "lost"
            )
        return about

    def reopen(self, key: str) -> None:
        """Let a login that was sent be sent once more, on the approval that it had."""
        with self.db.transaction():
            self.intents.settle(key, Sent("failed", None))
            if self.db.rows("SELECT 1 FROM approvals WHERE key = ? AND state = 'used'", (key,)):
                self.nonces.issue([key], "approved")

    def log(self, subject: Subject, decision: str, **more: Any) -> None:
        facts = {"workspace": self.workspace.name, "target": subject.target, "tool": subject.tool}
        facts |= {"effect": subject.effect, "decision": decision, "write": short(subject.key)}
        facts |= {"method": subject.preview["method"], "url": subject.preview["url"]}
        if step := step_of(subject.key):
            facts["step"] = step
        trail.append(self.rules(subject.adapter, subject.target).folder, **facts, **more)

    def _mode(self, subject: Subject) -> Mode:
        rules = self.rules(subject.adapter, subject.target)
        mode = rules.mode(subject.tool, subject.effect, subject.preview["method"])
        if mode == "deny":
            self.log(subject, "deny")
            raise GuardError(
                f"A policy denies {subject.target} {subject.tool}. Nothing was sent. "
                f"See `rote guard show {subject.target}`."
            )
        return mode

    def _spend(self, subject: Subject, permit: Permit | None) -> str:
        if permit and permit.covers(subject):
            return "blessed"
        if not self.nonces.approved(subject.key) and self.grants.spend(subject):
            return "granted"
        if self.nonces.spend(subject.key):
            return "confirmed"
        raise _raced(subject)

    def _fault(self, nonces: Sequence[str], keys: list[str]) -> str:
        """Every step of a flow is shown the run's nonces, and most of them are rightly for another step."""
        own = [nonce for nonce in nonces if self.nonces.bound(nonce).intersection(keys)]
        if not own and step_of(keys[0]) and any(map(self.nonces.issued, nonces)):
            return ""
        return self.nonces.fault((own or nonces)[-1], keys) if nonces else ""


def _raced(subject: Subject) -> GuardError:
    return GuardError(
        f"Another call has just sent {subject.target} {subject.tool}, or spent its approval. Nothing was sent now.",
        code="write_guard_raced",
    )


def _confirmation(waiting: Sequence[Subject], nonce: str, why: str) -> ConfirmationRequired:
    previews = [subject.preview for subject in waiting[:PREVIEWED]]
    what = "This write needs" if len(waiting) == 1 else f"These {len(waiting)} writes need"
    lines = [f"{why} {what} your confirmation. Nothing was sent.".lstrip()]
    lines += [f"  {p['method']} {p['url']} {clip(p['body'], 200)}".rstrip() for p in previews[:5]]
    lines += [f"  … and {len(waiting) - 5} more"] * (len(waiting) > 5)
    if not step_of(waiting[0].key):  # a run says how to resume it
        lines.append(
            f"Run it again with --nonce {nonce}, or approve it with `rote guard confirm {nonce}` first."
        )
    error = ConfirmationRequired(
        "\n".join(lines),
        nonce_token=nonce,
        target=waiting[0].target,
        tool=waiting[0].tool,
        count=len(waiting),
        requests=previews,
    )
    error.previews = [subject.preview for subject in waiting]
    return error
