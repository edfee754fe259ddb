"""How long a workspace's browser lasts."""

from __future__ import annotations

from pathlib import Path

IDLE_SECONDS = 15 * 60

outlive = False
"""Whether a browser stays, until it is idle, after the process that opened it: each command is a process."""


def address_file(workspace: Path) -> Path:
    """Says where the workspace's keeper listens. The keeper ends when the file is gone."""
    return workspace / "browser.json"


def close(workspace: Path) -> None:
    address_file(workspace).unlink(missing_ok=True)
