"""Process groups that end with this process, even when it is killed outright."""

from __future__ import annotations

import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from typing import Any

GRACE_SECONDS = 1
"""Between asking a group to end and killing it."""

# Each line lists the live groups. The pipe closes when this process ends, however it does.
_WATCHER = f"""
while read -r line; do groups=$line; done
[ -n "$groups" ] || exit 0
kill -s TERM -- $groups; sleep {GRACE_SECONDS}; kill -s KILL -- $groups
"""


class _Watch:
    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.groups: set[int] = set()
        self.pipe: int | None = None

    def prepare(self) -> None:
        """Starting the watcher takes a moment, in which a new child would be unwatched."""
        if self.pipe is None:
            self.change(0, live=False)

    def change(self, group: int, *, live: bool) -> None:
        if sys.platform == "win32":
            return
        with self.lock:
            (self.groups.add if live else self.groups.discard)(group)
            line = " ".join(f"-{group}" for group in self.groups).encode() + b"\n"
            if self.pipe is not None:
                with suppress(BrokenPipeError):
                    os.write(self.pipe, line)
                    return
                os.close(self.pipe)
            self.pipe = _start_watcher()
            os.write(self.pipe, line)

    def forget(self) -> None:
        """In a forked child, which would otherwise hold the pipe open for its parent."""
        if self.pipe is not None:
            os.close(self.pipe)
        self.lock, self.groups, self.pipe = threading.Lock(), set(), None


def _start_watcher() -> int:
    """It detaches, so that a kernel which ends its children on shutdown does not end it first."""
    theirs, ours = os.pipe()
    with open(theirs, "rb") as lines:
        subprocess.run(
            ["/bin/sh", "-c", f"exec 3<&0; ({_WATCHER}) <&3 &"],
            stdin=lines,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd="/",
            env={"PATH": os.environ.get("PATH", os.defpath)},
            start_new_session=True,
        )
    return ours


_watch = _Watch()
if sys.platform != "win32":
    os.register_at_fork(after_in_child=_watch.forget)


def adopt(group: int) -> None:
    """End `group` when this process ends, unless it is released first."""
    _watch.change(group, live=True)


def release(group: int) -> None:
    _watch.change(group, live=False)


def start(argv: list[str], **options: Any) -> subprocess.Popen[bytes]:
    """A child that leads its own group and has no terminal. `release` it once it has ended."""
    _watch.prepare()
    child = subprocess.Popen(argv, start_new_session=True, **options)
    adopt(child.pid)
    return child


def end(child: subprocess.Popen[bytes]) -> None:
    """End `child` and all that it started."""
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(child.pid)], capture_output=True)
    else:
        try:
            with suppress(ProcessLookupError, PermissionError, subprocess.TimeoutExpired):
                os.killpg(child.pid, signal.SIGTERM)
                child.wait(GRACE_SECONDS)
        finally:
            kill(child.pid)
    child.wait()


def kill(group: int) -> None:
    if sys.platform != "win32":
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(group, signal.SIGKILL)
