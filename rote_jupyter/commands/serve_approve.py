"""Where a person approves an agent's writes, when the agent's MCP client cannot ask them itself."""

from __future__ import annotations

import os
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from .. import home
from ..errors import UsageError
from .grammar import command
from .results import Note

if TYPE_CHECKING:
    from ..api.session import Session

_WAITING, _APPROVED = ".waiting-1", ".approved-1"


class Slip:
    """A question left for a person: a file of its text, which they approve by renaming. It holds no nonce."""

    def __init__(self, text: str) -> None:
        self.path = home.folder("approvals") / f"{time.time_ns()}-{os.urandom(4).hex()}{_WAITING}"
        home.write_atomic(self.path, text.encode())

    @property
    def approved(self) -> bool:
        return self.path.with_suffix(_APPROVED).exists()

    def discard(self) -> None:
        for suffix in (_WAITING, _APPROVED):
            self.path.with_suffix(suffix).unlink(missing_ok=True)


def _waiting() -> list[tuple[Path, str]]:
    from ..govern.approvals import NONCE_SECONDS

    found = []
    for path in sorted(home.folder("approvals").glob(f"*{_WAITING}")):
        with suppress(FileNotFoundError):  # its server may withdraw it at any moment
            if time.time() - path.stat().st_mtime > NONCE_SECONDS:
                path.unlink()
            else:
                found.append((path, path.read_text("utf-8")))
    return found


@command("approve")
def approve(session: Session) -> Note:
    """Look at each write that an agent has asked for through `rote mcp`, and approve or refuse it.

    It needs a terminal, and --yes does not answer it. The agent then makes the same call again.
    """
    from .terminal import ask

    waiting = _waiting()
    if waiting and not sys.stdin.isatty():
        raise UsageError("Only a person can approve an agent's write: run `rote approve` in a terminal.")
    count = 0
    for path, text in waiting:
        with suppress(FileNotFoundError):
            if ask(f"{text}\nApprove?"):
                path.rename(path.with_suffix(_APPROVED))
                count += 1
            else:
                path.unlink()
    done = f"Approved {count} of {len(waiting)}. The agent can now call again."
    return Note(done if waiting else "No agent is waiting.", {"approved": count, "waiting": len(waiting)})
