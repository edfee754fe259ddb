"""Keeping secrets out of what a flow's own Python prints."""

from __future__ import annotations

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TextIO

from ..govern.redaction import redactor

_STREAMS = ("stdout", "stderr")
_lock = threading.Lock()
_runs: list[object] = []


class _Redacting:
    def __init__(self, stream: TextIO) -> None:
        self.wrapped = stream

    def write(self, text: str) -> int:
        self.wrapped.write(
            redactor().known(text.encode(errors="surrogatepass")).decode(errors="surrogatepass")
        )
        return len(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.wrapped, name)


@contextmanager
def redacted() -> Iterator[None]:
    """Runs may overlap in any order, so the last to end puts the streams back."""
    with _lock:
        _runs.append(None)
        for name in _STREAMS:
            if (stream := getattr(sys, name)) is not None and not isinstance(stream, _Redacting):
                setattr(sys, name, _Redacting(stream))
    try:
        yield
    finally:
        with _lock:
            _runs.pop()
            for name in _STREAMS:
                if not _runs and isinstance(stream := getattr(sys, name), _Redacting):
                    setattr(sys, name, stream.wrapped)
