"""What runs on a Dask worker."""

from __future__ import annotations

import os
import pickle
import sys
import tempfile
import threading
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from ... import home
from ...errors import FlowError, RoteError
from ...flow.model import Flow
from ...govern.secrets import Credentials
from ...reach.types.process_exec import ProcessRequest
from ..body import Body
from ..steps.python import called, failure
from .parcel import Parcel, pickled

_ON_PATHS = frozenset(
    {"open", "sqlite3.connect", "os.listdir", "os.scandir", "os.mkdir", "os.remove", "os.rename", "os.rmdir"}
)
_REFUSED = {
    "socket.connect": "it uses the network",
    "socket.getaddrinfo": "it uses the network",
    "rote.thread": "it starts threads, whose calls a worker could not stop",
}


class Reply(Struct):
    kind: Literal["value", "error", "for_driver", "needs_files"]
    content: Any = None


class _ForDriver(BaseException):
    """Not an Exception, so that a step's own `except` is unlikely to carry on past it."""


_refusals: ContextVar[list[str] | None] = ContextVar("rote_refusals", default=None)


@cache
def _watch() -> None:
    """Stop a step before it does what only the driver may. It keeps honest code right; it is no sandbox."""

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        watched = event in _ON_PATHS or event in _REFUSED
        if watched and (refusals := _refusals.get()) is not None and (why := _why_not(event, arguments[0])):
            refusals.append(why)
            raise _ForDriver

    def start(thread: threading.Thread) -> None:
        sys.audit("rote.thread", thread)  # not every Python that we support has an event of its own for this
        unwatched(thread)

    sys.addaudithook(hook)
    unwatched = threading.Thread.start
    threading.Thread.start = start  # type: ignore[method-assign,assignment]


def _why_not(event: str, path: Any) -> str | None:
    if event in _REFUSED:
        return _REFUSED[event]
    if isinstance(path, int) or path == ":memory:":
        return None
    path = os.fsdecode(path or ".")
    if not os.path.isabs(path) and not path.startswith("<"):  # tracebacks try to open `<string>`
        return "it uses files where the caller stands"
    return "it uses rote's records or secrets" if path.startswith(f"{home.root()}{os.sep}") else None


class _Unpacked:
    def __init__(self, parcel: Parcel) -> None:
        assert parcel.files is not None
        self.scratch = tempfile.TemporaryDirectory(prefix="rote-", ignore_cleanup_errors=True)
        self.folder = Path(self.scratch.name)
        for name, (content, mode) in parcel.files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            home.write_atomic(self.folder / name, content, mode=mode)
        source, path = parcel.files[parcel.main][0].decode(), self.folder / parcel.main
        flow = Flow(name=parcel.main, path=path, source=source, frontmatter={}, parameters=[], steps={})
        self.body = Body(flow, parcel.module)


_flows: dict[str, _Unpacked] = {}
_lock = threading.Lock()


def _unpacked(parcel: Parcel) -> _Unpacked | None:
    with _lock:
        if parcel.module not in _flows and parcel.files is not None:
            _flows[parcel.module] = _Unpacked(parcel)
        return _flows.get(parcel.module)


def forget(module: str) -> None:
    if flow := _flows.pop(module, None):
        flow.body.close()
        flow.scratch.cleanup()


def python(parcel: Parcel, function: str, inputs: bytes) -> Reply:
    if (flow := _unpacked(parcel)) is None:
        return Reply("needs_files")
    _watch()
    refusals: list[str] = []
    token = _refusals.set(refusals)
    try:
        reply = _attempt(flow.body, function, inputs)
    except _ForDriver:
        reply = Reply("for_driver")
    finally:
        _refusals.reset(token)
    return Reply("for_driver", refusals[0]) if refusals else reply


def _attempt(body: Body, function: str, inputs: bytes) -> Reply:
    try:
        value = called(body.function(function), pickle.loads(inputs))
    except FlowError as error:
        return Reply("error", f"On a worker, {error}")
    except (RoteError, FileNotFoundError):
        return Reply("for_driver", "it needs a file, an adapter or a secret that the worker lacks")
    except (Exception, SystemExit) as error:
        return Reply("error", failure(error, str(body.flow.path)))
    try:
        return Reply("value", pickled(value))
    except (pickle.PicklingError, TypeError, AttributeError, ValueError):
        return Reply("for_driver", f"its {type(value).__name__} cannot be sent back")


def process(parcel: Parcel, request: ProcessRequest, witness: str, package: str | None) -> Reply:
    """`witness` exists where the driver's files are seen. Elsewhere, `package` is the path to stand in for."""
    if not (os.path.exists(witness) and request.directory.is_dir()):
        if package is None:
            return Reply("for_driver", "it uses files, and the workers do not share the driver's")
        if (flow := _unpacked(parcel)) is None:
            return Reply("needs_files")
        old, new = os.path.join(package, "resources"), str(flow.folder / "resources")
        request = replace(
            request, directory=flow.folder, argv=[word.replace(old, new) for word in request.argv]
        )
    return Reply("value", request.send(Credentials()))
