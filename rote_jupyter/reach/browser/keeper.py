"""The process that holds a workspace's browser: `python -m … ADDRESS_FILE IDLE_SECONDS`.

It answers one call at a time, on a socket that only its user can open. Cookies never reach the disk.
"""

from __future__ import annotations

import os
import signal
import sys
import threading
import time
from concurrent.futures import wait
from contextlib import suppress
from multiprocessing import AuthenticationError
from multiprocessing.connection import Connection, Listener
from pathlib import Path
from queue import Empty, Queue
from typing import Any

import msgspec

from ... import home
from ..process import loop
from .driver import Driver
from .messages import Address, Answer, Ask


def serve(address_file: Path, idle_seconds: float) -> None:
    driver, key, callers = Driver(), os.urandom(32), Queue[Any]()
    listener = Listener(backlog=64, authkey=key)
    address = msgspec.json.encode(Address(str(listener.address), key))
    home.write_atomic(address_file, address)
    threading.Thread(target=_accept, args=(listener, callers), daemon=True).start()
    print("ready", flush=True)
    used = time.monotonic()
    try:
        while time.monotonic() - used < idle_seconds and _holds(address_file, address):
            with suppress(Empty, OSError, EOFError), callers.get(timeout=0.5) as caller:
                _reply(driver, caller)
                used = time.monotonic()
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        if _holds(address_file, address):
            address_file.unlink()
        wait([loop.submit(driver.close())], 10)


def _holds(file: Path, address: bytes) -> bool:
    try:
        return file.read_bytes() == address
    except OSError:
        return False


def _accept(listener: Listener, callers: Queue[Any]) -> None:
    while True:
        with suppress(ConnectionError, EOFError, AuthenticationError):
            callers.put(listener.accept())


def _reply(driver: Driver, caller: Connection) -> None:
    """A caller that hangs up was interrupted. A page's script can hang any call, so each has a deadline."""
    ask = msgspec.json.decode(caller.recv_bytes(), type=Ask)
    future, deadline = loop.submit(driver.answer(ask)), time.monotonic() + 2 * ask.seconds + 30
    while wait([future], 0.05).not_done and time.monotonic() < deadline and not caller.poll():
        pass
    answer = Answer(error="the page stopped responding", unknown=True) if future.cancel() else future.result()
    caller.send_bytes(msgspec.json.encode(answer))


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    serve(Path(sys.argv[1]), float(sys.argv[2]))
