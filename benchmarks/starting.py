"""What loading the extension, and one read from the command line, add to a process: beside `import httpx`."""

from __future__ import annotations

import statistics
import sys
from collections.abc import Iterator
from pathlib import Path

import rote_jupyter as rote

from .harness import Row, side_by_side
from .loopback import serving
from .replay import process

IN_A_SHELL = """
import time
from ipykernel.inprocess import InProcessKernelManager
manager = InProcessKernelManager()
manager.start_kernel()
start = time.perf_counter()
manager.kernel.shell.run_line_magic("load_ext", "rote_jupyter")
open({out!r}, "a").write(f"{{time.perf_counter() - start}} ")
"""


def rows() -> Iterator[Row]:
    workspace = rote.workspace("default")
    with serving() as base:
        workspace.request("GET", base)
    out = workspace.workspace.path / "times"
    taken = side_by_side(
        {
            "python": process(sys.executable, "-c", "pass"),
            "httpx": process(sys.executable, "-c", "import httpx"),
            "query": process(Path(sys.executable).with_name("rote"), "@1", ".[0].id"),
            "kernel": process(sys.executable, "-c", IN_A_SHELL.format(out=str(out))),
        },
        rounds=15,
    )
    peer = {"import httpx": taken["httpx"] - taken["python"]}
    yield Row(
        "`%load_ext`, added to a kernel", statistics.median(map(float, out.read_text().split())), peer, 0.5
    )
    yield Row("`rote @1 .x`, added to Python's start", taken["query"] - taken["python"], peer, 0.5)
