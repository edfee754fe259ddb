"""The cost of a step that does nothing, with each one checkpointed, beside Dask's threads, which save nothing."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

import dask.threaded

from rote_jupyter.flow import file, frontmatter
from rote_jupyter.runner.start import Options, run_flow

from .harness import Row, side_by_side

STEPS, WIDTH = 1000, 10


def add_one(x: int) -> int:
    return x + 1


def rows() -> Iterator[Row]:
    steps, graph = {}, {}
    for n in range(STEPS):
        steps[f"s{n}"] = {
            "type": "python",
            "function": "add_one",
            "inputs": {"x": f"$s{n - WIDTH}" if n >= WIDTH else 0},
        }
        graph[f"s{n}"] = (add_one, f"s{n - WIDTH}" if n >= WIDTH else 0)
    path = Path(os.environ["ROTE_HOME"]) / "main.py"
    path.write_text(
        frontmatter.block({"name": "chains", "steps": steps}, play=False)
        + "def add_one(x):\n    return x + 1\n"
    )
    flow, last = file.load(path), list(graph)[-WIDTH:]

    def ours() -> None:
        assert list(run_flow(flow, {}, Options()).result.values()) == [STEPS // WIDTH] * WIDTH

    taken = side_by_side({"ours": ours, "Dask": lambda: dask.threaded.get(graph, last)}, rounds=15)
    yield Row("Scheduling per step", taken["ours"] / STEPS, {"Dask threaded": taken["Dask"] / STEPS}, 2)
