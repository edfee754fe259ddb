"""The write guard."""

from __future__ import annotations

from ..api.session import Session
from .grammar import command
from .results import Note


@command("guard confirm")
def confirm(session: Session, nonce: str) -> Note:
    """Approve the write, or the batch, that a nonce was issued for. Making the call again then sends it."""
    count = session.executor.guard.confirm(nonce)
    what = "1 write" if count == 1 else f"{count} writes"
    return Note(f"Approved {what}. Run the call again to send.", {"approved": count})
