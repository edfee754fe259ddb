"""A CPU-bound fan-out on two Dask workers, against the same on one. It needs two idle cores."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from distributed import LocalCluster

from rote_jupyter import home
from rote_jupyter.flow import file
from rote_jupyter.runner.start import Options, run_flow

from .harness import Row, side_by_side

ITEMS = 16
SOURCE = f'''"""
@rote-frontmatter
---
steps:
  churn: {{type: python, for_each: {list(range(ITEMS))}, inputs: {{seed: $item}}}}
---
"""

def churn(seed):
    for _ in range(3_000_000):
        seed = (seed * 1103515245 + 12345) % 2147483648
    return seed
'''


def rows() -> Iterator[Row]:
    flow = file.parse(SOURCE, home.folder("flows", "local", "churn") / "main.py")
    flow.path.write_text(SOURCE)
    local = run_flow(flow, {}, Options()).require_ok().output.json

    def on(cluster: LocalCluster) -> Callable[[], None]:
        def work() -> None:
            run = run_flow(flow, {}, Options(executor=cluster.scheduler_address)).require_ok()
            assert run.output.json == local

        return work

    settings = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, **settings) as two, LocalCluster(n_workers=1, **settings) as one:
        times = side_by_side({"ours": on(two), "one worker": on(one)}, rounds=3)
    yield Row(f"A CPU-bound fan-out of {ITEMS} on two workers", times.pop("ours"), times, 1 / 1.6)
