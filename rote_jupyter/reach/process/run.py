"""Running one program to its end, and keeping all that it prints."""

from __future__ import annotations

import subprocess
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import IO, Literal

from msgspec import Struct

from . import groups
from .interrupts import on_interrupt

MAX_OUTPUT_BYTES = 256 * 1024 * 1024
"""For each of stdout and stderr."""

Stop = Literal["timeout", "interrupt", "overflow"]


class Ended(Struct):
    returncode: int
    stdout: bytearray
    stderr: bytearray
    stopped: Stop | None
    """Why it was ended, if it did not end by itself."""


def run(argv: list[str], directory: Path, stdin: bytes | IO[bytes] | None, seconds: float) -> Ended:
    """Like a shell's `$(…)`, this waits until the program has exited and its output has closed."""
    deadline = time.monotonic() + seconds
    source = subprocess.PIPE if isinstance(stdin, bytes) else stdin or subprocess.DEVNULL
    events: SimpleQueue[Stop | None] = SimpleQueue()
    stdout, stderr = bytearray(), bytearray()
    stopped: Stop | None = "interrupt"
    with on_interrupt(lambda: events.put("interrupt")):
        child = groups.start(
            argv, cwd=directory, stdin=source, stdout=subprocess.PIPE, stderr=subprocess.PIPE, bufsize=0
        )
        try:
            readers = [_thread(_read, child, child.stdout, stdout, events)]
            readers.append(_thread(_read, child, child.stderr, stderr, events))
            if isinstance(stdin, bytes):
                _thread(_feed, child.stdin, stdin)
            stopped = _wait(events, deadline) or _wait(events, deadline)
        finally:
            if stopped:
                groups.end(child)
            groups.release(child.pid)
    if stopped:
        for reader in readers:
            reader.join(0.25)  # a process that left the group may hold the pipe for good
        stdout, stderr = stdout.copy(), stderr.copy()
    return Ended(child.returncode, stdout, stderr, stopped)


def _wait(events: SimpleQueue[Stop | None], deadline: float) -> Stop | None:
    try:
        return events.get(timeout=max(0, deadline - time.monotonic()))
    except Empty:
        return "timeout"


def _thread(work: Callable[..., None], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=work, args=arguments, name="rote-process", daemon=True)
    thread.start()
    return thread


def _read(
    child: subprocess.Popen[bytes], pipe: IO[bytes], kept: bytearray, events: SimpleQueue[Stop | None]
) -> None:
    with pipe:
        while chunk := pipe.read(65536):
            if len(kept) + len(chunk) > MAX_OUTPUT_BYTES:
                events.put("overflow")
                return
            kept += chunk
    if pipe is child.stdout:
        child.wait()
    events.put(None)


def _feed(pipe: IO[bytes], data: bytes) -> None:
    rest = memoryview(data)
    with suppress(OSError), pipe:  # a program need not read its input
        while rest:
            rest = rest[pipe.write(rest) :]
