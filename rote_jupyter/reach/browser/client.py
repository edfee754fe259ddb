"""Asking a workspace's keeper, and starting one when a page is first opened."""

from __future__ import annotations

import subprocess
import sys
import threading
from importlib.util import find_spec
from multiprocessing import AuthenticationError
from multiprocessing.connection import Client, Connection
from pathlib import Path

import msgspec

from ... import home
from ...errors import MissingExtra, NotFound, RoteError
from ..process import groups
from ..process.interrupts import on_interrupt
from . import lifetime
from .messages import Address, Answer, Ask

NO_PAGE = (
    "No page is open in this workspace. Open one with `browse URL`. A page ends with its kernel, or after "
    f"{lifetime.IDLE_SECONDS // 60} idle minutes on the command line; a flow that has lost its page must be run anew."
)

_starting = threading.Lock()


def ask(workspace: Path, question: Ask) -> Answer:
    with _starting:
        keeper = _connect(workspace)
        if keeper is None and question.op == "navigate":
            _start(workspace)
            keeper = _connect(workspace)
    if keeper is None:
        raise NotFound(NO_PAGE, code="no_page")
    interrupted = threading.Event()
    with keeper, on_interrupt(interrupted.set):
        try:
            keeper.send_bytes(msgspec.json.encode(question))
            while not keeper.poll(0.1):
                if interrupted.is_set():
                    return Answer(error="interrupted", unknown=True)
            return msgspec.json.decode(keeper.recv_bytes(), type=Answer)
        except (OSError, EOFError):
            return Answer(error=f"the browser stopped; see {_log()}", unknown=True)


def _connect(workspace: Path) -> Connection | None:
    try:
        address = msgspec.json.decode(lifetime.address_file(workspace).read_bytes(), type=Address)
        return Client(address.socket, authkey=address.key)
    except (OSError, EOFError, ValueError, AuthenticationError):
        return None


def _log() -> Path:
    return home.folder("logs") / "browser.log"


def _start(workspace: Path) -> None:
    if find_spec("playwright") is None:
        raise MissingExtra("browser", "`browse`")
    idle = lifetime.IDLE_SECONDS if lifetime.outlive else float("inf")
    argv = [
        sys.executable,
        "-P",
        "-m",
        f"{__package__}.keeper",
        str(lifetime.address_file(workspace)),
        str(idle),
    ]
    with _log().open("ab") as log:
        keeper = subprocess.Popen(
            argv, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=log, start_new_session=True
        )
    if not lifetime.outlive:
        groups.adopt(keeper.pid)
    threading.Thread(
        target=_reap, args=(keeper, not lifetime.outlive), name="rote-keeper", daemon=True
    ).start()
    assert keeper.stdout
    with keeper.stdout:
        if not keeper.stdout.readline():
            raise RoteError(f"The browser did not start; see {_log()}.")


def _reap(keeper: subprocess.Popen[bytes], adopted: bool) -> None:
    keeper.wait()
    if adopted:
        groups.release(keeper.pid)
