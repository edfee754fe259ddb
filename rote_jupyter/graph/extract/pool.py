"""Extracting many files on every core. tree-sitter holds the GIL, so the others are processes.

They are plain subprocesses: forking is unsafe in a kernel, and `multiprocessing` would run a script's
main module again.
"""

from __future__ import annotations

import gc
import os
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from typing import IO

import msgspec

from . import extract

BYTES_A_WORKER = 1_000_000
"""Less than this is done before a process has started."""
BATCH_BYTES = 200_000
MAX_WORKERS = 7

Batch = list[tuple[str, bytes]]
_encode = msgspec.msgpack.encode


def extract_all(files: Batch) -> Iterator[tuple[str, bytes]]:
    """Each file's path and encoded facts, in any order."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    count = min(cores - 1, MAX_WORKERS, sum(len(data) for _, data in files) // BYTES_A_WORKER)
    waiting, done = deque(_batches(files)), deque[Batch]()
    threads = [threading.Thread(target=_delegate, args=(waiting, done), daemon=True) for _ in range(count)]
    for thread in threads:
        thread.start()
    try:
        while waiting or done or threads:
            if done:
                yield from done.popleft()
            elif batch := _take(waiting):
                yield from _extracted(batch)
            elif threads:
                threads.pop().join()
    finally:
        waiting.clear()


def _batches(files: Batch) -> Iterator[Batch]:
    batch: Batch = []
    size = 0
    for file in files:
        batch.append(file)
        if (size := size + len(file[1])) > BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _take(waiting: deque[Batch]) -> Batch:
    try:
        return waiting.popleft()
    except IndexError:
        return []


def _extracted(batch: Batch) -> Batch:
    return [(path, _encode(extract(path, data))) for path, data in batch]


def _delegate(waiting: deque[Batch], done: deque[Batch]) -> None:
    """Feed one worker, a little ahead. What it fails at goes back, so that the caller meets the error itself."""
    # -P keeps the repository, which is the working directory, from shadowing our imports.
    command = [sys.executable, "-P", "-c", f"import {__name__} as pool; pool.work()"]
    sent: deque[Batch] = deque()
    pipe = subprocess.PIPE
    with (
        suppress(OSError, ValueError),
        subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL) as worker,
    ):
        assert worker.stdin and worker.stdout
        while waiting or sent:
            while len(sent) < 3 and (batch := _take(waiting)):
                sent.append(batch)
                _send(worker.stdin, batch)
            if sent:
                done.append(_receive(worker.stdout))
                sent.popleft()
    waiting.extend(sent)


def _send(stream: IO[bytes], batch: Batch) -> None:
    data = _encode(batch)
    stream.write(len(data).to_bytes(8) + data)
    stream.flush()


def _receive(stream: IO[bytes]) -> Batch:
    return msgspec.msgpack.decode(stream.read(int.from_bytes(stream.read(8))), type=Batch)


def work() -> None:
    """A worker's life. A thread takes batches in, so that neither side blocks on a full pipe."""
    from queue import SimpleQueue

    batches = SimpleQueue[Batch]()

    def listen() -> None:
        with suppress(ValueError):
            while True:
                batches.put(_receive(sys.stdin.buffer))
        batches.put([])

    gc.set_threshold(200_000)
    threading.Thread(target=listen, daemon=True).start()
    while batch := batches.get():
        _send(sys.stdout.buffer, _extracted(batch))
    os._exit(0)
