"""An adapter's rate limit, which every thread of a process shares."""

from __future__ import annotations

import re
import threading
import time
from collections import deque
from functools import cache

from ..errors import UsageError

_RATE = re.compile(r"([1-9]\d{0,6})(?:/(\d+(?:\.\d+)?)?(s|sec|second|m|min|minute|h|hour))?")


class Limiter:
    """At most `count` requests start in any `period` seconds, and none in a pause the server asked for."""

    def __init__(self, rate: str | None) -> None:
        self.count, self.period = parse(rate) if rate else (0, 0.0)
        self._starts: deque[float] = deque(maxlen=self.count)
        self._resume = 0.0
        self._lock = threading.Lock()

    def wait(self) -> None:
        while True:
            with self._lock:
                now = time.monotonic()
                full = self.count and len(self._starts) == self.count
                ready = max(self._resume, self._starts[0] + self.period if full else 0.0)
                if ready <= now:
                    self._starts.append(now)
                    return
            time.sleep(ready - now)

    def pause(self, seconds: float) -> None:
        with self._lock:
            self._resume = max(self._resume, time.monotonic() + seconds)


def parse(rate: str) -> tuple[int, float]:
    match = _RATE.fullmatch(rate.strip().lower())
    if not match:
        raise UsageError(f"{rate!r} is not a rate. Write it as 10/s, 600/min, 5000/h or 100/15min.")
    return int(match[1]), float(match[2] or 1) * {"s": 1, "m": 60, "h": 3600}[(match[3] or "s")[0]]


_shared = cache(lambda key, rate: Limiter(rate))
_making = threading.Lock()


def limiter(key: str, rate: str | None) -> Limiter:
    with _making:
        return _shared(key, rate)
