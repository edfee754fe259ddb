"""A server's stderr, kept in a file. A kernel's own stderr may have no file behind it."""

from __future__ import annotations

import hashlib
import os
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress

from ... import home
from ..process import groups
from .server import Command

MAX_BYTES = 4 * 1024 * 1024
"""A log that reaches this starts over."""
_MAX_LINE = 64 * 1024

ANNOUNCE = ["/bin/sh", "-c", 'echo $$ >&2; exec "$@"', "sh"] if os.name == "posix" else []
"""The SDK starts the server as the leader of a group and keeps its id private, so the first line tells it."""


class Log:
    def __init__(self, server: Command, redact: Callable[[str], str]) -> None:
        name = home.slug(os.path.basename(server.argv[0]))
        mark = hashlib.sha256(repr((server.argv, server.directory)).encode()).hexdigest()[:8]
        self.path = home.folder("logs") / f"mcp-{name}-{mark}.log"
        self._tail: deque[str] = deque(maxlen=8)
        self._group: int | None = None
        ours, theirs = os.pipe()
        self.pipe = open(theirs, "w")  # noqa: SIM115
        self._reader = threading.Thread(target=self._copy, args=(ours, redact), name="rote-log", daemon=True)
        self._reader.start()

    def _copy(self, source: int, redact: Callable[[str], str]) -> None:
        with open(source, "rb") as lines, self.path.open("ab", buffering=0) as file:
            if ANNOUNCE and (first := lines.readline()):
                self._group = int(first)
                groups.adopt(self._group)
            while raw := lines.readline(_MAX_LINE):
                line = redact(raw.decode(errors="replace"))
                self._tail.append(line.rstrip()[:300])
                with suppress(OSError):  # a full disk must not block the server on its stderr
                    if file.tell() > MAX_BYTES:
                        file.truncate(0)
                    file.write(line.encode())

    def close(self) -> None:
        """Once the server has ended: whatever it started ends too."""
        self.pipe.close()
        self._reader.join(0.2)
        if self._group is not None:
            groups.kill(self._group)
            groups.release(self._group)
            self._group = None

    def ending(self) -> str:
        lines = [line for line in self._tail.copy() if line]
        return "\n  ".join([f"Its log, {self.path}, ends:", *lines]) if lines else "It printed nothing"
