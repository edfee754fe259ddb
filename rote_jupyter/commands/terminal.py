"""Prompts and live progress, where there is a terminal."""

from __future__ import annotations

import re
import sys

from ..record.progress import Progress


def ask(question: str) -> bool:
    """With no terminal the answer is no, so that a script never hangs."""
    if not sys.stdin.isatty():
        return False
    print(safe_for_terminal(question), "[y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def report_progress(event: Progress) -> None:
    if sys.stderr.isatty():
        total = f"/{event.total}" if event.total else ""
        line = "" if event.finished else f"{event.label} {event.done}{total} {event.detail}"[:78]
        print(f"\r\x1b[K{safe_for_terminal(line)}", end="", file=sys.stderr, flush=True)


def safe_for_terminal(text: str) -> str:
    """Control characters in an API's text are shown, not obeyed."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", lambda match: f"\\x{ord(match[0]):02x}", text)
