"""A bike-share API on loopback, with invented data, so that the notebooks need no account or network."""

from __future__ import annotations

import os
import threading
from dataclasses import dataclass
from pathlib import Path

TOKEN = "rote-demo-7f3a9c1e5b"
"""Fixed, so that any terminal can export it. It opens nothing but the invented data."""
TOKEN_ENV = "ROTE_DEMO_TOKEN"
URL_ENV = "ROTE_DEMO_URL"
"""Set by `rote demo`, whose server outlives each kernel."""


@dataclass(frozen=True)
class Demo:
    url: str
    spec: str = str(Path(__file__).with_name("bikes.yaml"))
    token_env: str = TOKEN_ENV


_lock = threading.Lock()
_running: dict[float, Demo] = {}


def start(latency: float = 0.08) -> Demo:
    """Serve the API on a thread, once a process, and put its token in the environment.

    Each answer waits `latency` seconds, so that parallel calls show. Under `rote demo`, the API that
    the command already serves is returned.
    """
    from .server import Server

    os.environ[TOKEN_ENV] = TOKEN
    if shared := os.environ.get(URL_ENV):
        return Demo(shared)
    with _lock:
        if latency not in _running:
            _running[latency] = Demo(Server(0, latency).url)
        return _running[latency]


def launch(words: list[str]) -> int:
    """Open JupyterLab on the tour. `words` are JupyterLab's own options."""
    from .lab import open_tour

    return open_tour(words)
