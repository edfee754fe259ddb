"""What every benchmark shares.

A benchmark is a module in this folder with `def rows() -> Iterator[Row]`. It runs with `ROTE_HOME` set to
an empty folder, and with every default on. `python -m benchmarks [NAME …]` prints the rows as a table.
"""

from __future__ import annotations

import random
import statistics
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass


@dataclass
class Row:
    work: str
    ours: float
    """Seconds, as is each of `peers`."""
    peers: Mapping[str, float]
    target: float
    """The most that ours may be, as a multiple of the best peer: 0.1 means ten times faster."""

    @property
    def ratio(self) -> float:
        return self.ours / min(self.peers.values())


def side_by_side(
    contestants: Mapping[str, Callable[[], object]], rounds: int, warm_up: int = 1
) -> dict[str, float]:
    """Each contestant's median seconds. They take turns in a shuffled order, so that noise falls on all alike."""
    times: dict[str, list[float]] = {name: [] for name in contestants}
    order, turns = random.Random(0), list(contestants.items())
    for _ in range(warm_up + rounds):
        order.shuffle(turns)
        for name, work in turns:
            start = time.perf_counter()
            work()
            times[name].append(time.perf_counter() - start)
    return {name: statistics.median(taken[warm_up:]) for name, taken in times.items()}
