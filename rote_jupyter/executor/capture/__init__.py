"""The user's own `httpx` and `requests` calls, passed through the door.

The library still sends, and its caller gets the library's own response. A streamed body is recorded as the
caller reads it, never ahead. Only where a recording or the guard answers is a response made here.
"""

from __future__ import annotations

import threading
from functools import partial

from ..door import SENDING
from ..imports import when_imported
from . import for_httpx, for_requests
from .exchange import MAX_STREAM_BYTES, Place, Where

__all__ = ["MAX_STREAM_BYTES", "install", "uninstall"]

_PATCHES = {"httpx": for_httpx.patch, "httpx2": for_httpx.patch, "requests": for_requests.patch}
_askers: list[Where] = []
_lock = threading.Lock()


def install(where: Where) -> None:
    """The newest `where` is asked first. With none that answers, the libraries behave as if untouched."""
    with _lock:
        _askers[:] = [where, *(asker for asker in _askers if asker != where)]
        while _PATCHES:  # each library is patched once
            name, patch = _PATCHES.popitem()
            when_imported(name, partial(patch, where=_place))


def uninstall(where: Where) -> None:
    with _lock:
        _askers[:] = [asker for asker in _askers if asker != where]


def _place() -> Place | None:
    return None if SENDING.get() else next(filter(None, (where() for where in _askers)), None)
