"""Runs jq in worker processes, one for each thread that is asking."""

from __future__ import annotations

import atexit
import marshal
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from typing import Any

from msgspec import Raw, json

from ..errors import LimitExceeded, QueryError
from . import jq_worker
from .document import collector_paused
from .values import clip

MOST_BUSY = max(4, os.cpu_count() or 1)
MOST_IDLE = 4
RETIRING_BYTES = 1024 * 1024
"""A worker keeps the memory it once needed: one that handled this much may stay, none past 16 times it."""
_PASSED_ON = ("TZ", "TZDIR", "SYSTEMROOT", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH")


class Worker:
    def __init__(self) -> None:
        spec = find_spec("jq")
        if spec is None or spec.origin is None:
            raise QueryError("The jq package is missing. Run: pip install jq")
        self.largest = 0
        self.timed_out = False
        theirs, ours = os.pipe()
        self.lifeline = open(ours, "wb")  # noqa: SIM115
        with open(theirs, "rb"):
            self.process = subprocess.Popen(
                [sys.executable, "-I", "-S", jq_worker.__file__, os.path.dirname(spec.origin), str(theirs)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env={name: os.environ[name] for name in _PASSED_ON if name in os.environ},
                pass_fds=[theirs] if sys.platform == "linux" else [],
            )

    @contextmanager
    def deadline(self, seconds: float | None) -> Iterator[None]:
        if seconds is None:
            yield
            return
        timer = threading.Timer(seconds, self._time_out)
        timer.start()
        try:
            yield
        finally:
            timer.cancel()
            timer.join()

    def _time_out(self) -> None:
        self.timed_out = True
        self.process.kill()

    def ask(self, form: bytes, expression: bytes, data: Raw | bytes) -> tuple[bytes, bytes]:
        requests, replies = self.process.stdin, self.process.stdout
        assert requests and replies
        with suppress(BrokenPipeError):
            requests.writelines(
                [jq_worker.HEADER.pack(1 + len(expression), len(data)), form, expression, data]
            )
            requests.flush()
        header = replies.read(jq_worker.HEADER.size)
        if len(header) == jq_worker.HEADER.size:
            sizes = jq_worker.HEADER.unpack(header)
            error, results = map(replies.read, sizes)
            if (len(error), len(results)) == sizes:
                self.largest = max(self.largest, len(data), len(results))
                return error, results
        if self.process.wait() == -signal.SIGINT:
            raise KeyboardInterrupt
        if self.timed_out:
            raise QueryError(
                f"{clip(expression.decode(), 200)} took too long, and was stopped.", code="timeout"
            )
        raise LimitExceeded(
            f"jq was stopped (status {self.process.returncode}) on {clip(expression.decode(), 200)}, "
            "most likely for lack of memory. Look for an endless range or recursion, or use limit(n; …)."
        )

    def end(self) -> None:
        self.process.kill()
        with suppress(OSError), self.lifeline, self.process:  # closes the pipes and waits
            pass


_idle: list[Worker] = []
_all: set[Worker] = set()
_turns = threading.BoundedSemaphore(MOST_BUSY)


def run(
    expression: str, data: Raw | bytes, where: str, timeout: float | None, *, doubles: bool = False
) -> list[Any]:
    """`where` names the data in errors. `doubles` promises that a double changes none of its numbers."""
    if "\0" in expression:
        raise QueryError("A jq expression cannot hold a NUL character. In a string, write \\u0000.")
    form = jq_worker.AS_DOUBLES if doubles else jq_worker.AS_TEXT
    with _turns:
        worker = _take()
        try:
            with worker.deadline(timeout):
                error, results = worker.ask(form, expression.encode(errors="replace"), data)
        except BaseException:
            _end(worker)
            raise
        _give_back(worker)
    if not error:
        with collector_paused():
            values: list[Any] = marshal.loads(results) if doubles else json.decode(results)
        return values
    kind, _, message = error.decode().partition(" ")
    if kind == "encoding":
        raise UnicodeError(message)
    shown, message = clip(expression.strip(), 200), clip(message, 400)
    if kind == "syntax":
        raise QueryError(f"{shown} is not valid jq: {message}. Check its brackets, quotes and names.")
    hint = f" `schema {where}` shows its shape." if where.startswith("@") else ""
    raise QueryError(f"{shown} failed on {where}: {message.rstrip('.')}.{hint}")


def _take() -> Worker:
    with suppress(IndexError):
        while (worker := _idle.pop()).process.poll() is not None:
            _end(worker)
        return worker
    worker = Worker()
    _all.add(worker)
    return worker


def _give_back(worker: Worker) -> None:
    swollen = worker.largest > RETIRING_BYTES and any(w.largest > RETIRING_BYTES for w in list(_idle))
    if swollen or worker.timed_out or worker.largest > 16 * RETIRING_BYTES or len(_idle) >= MOST_IDLE:
        _end(worker)
    else:
        _idle.append(worker)


def _end(worker: Worker) -> None:
    _all.discard(worker)
    worker.end()


@atexit.register
def _end_all() -> None:
    for worker in list(_all):
        worker.process.kill()
    while _idle:
        _end(_idle.pop())


def _disown() -> None:
    """A forked child must not speak on its parent's pipes, nor hold them open."""
    global _turns
    with open(os.devnull, "r+b") as null:
        for worker in _all:
            for pipe in (worker.process.stdin, worker.process.stdout, worker.lifeline):
                if pipe and not pipe.closed:
                    os.dup2(null.fileno(), pipe.fileno(), inheritable=False)
            worker.process.returncode = 0
    _all.clear()
    _idle.clear()
    _turns = threading.BoundedSemaphore(MOST_BUSY)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_disown)
