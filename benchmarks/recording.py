"""The time that recording adds to a call: each recorder's time, less that of the client that it is built on."""

from __future__ import annotations

import itertools
import math
import os
import time
from collections.abc import Iterator
from pathlib import Path

import hishel
import hishel.httpx
import httpx
import requests
import requests_cache
import vcr

import rote_jupyter as rote

from .harness import Row, side_by_side
from .loopback import records, serving


def rows() -> Iterator[Row]:
    folder = Path(os.environ["ROTE_HOME"])
    os.environ["BENCH_TOKEN"] = "bench-1f0c9a77d2e84b56"
    headers = {
        "Authorization": f"Bearer {rote.secret('BENCH_TOKEN')}"
    }  # so that there is a secret to look for
    with serving() as base:
        for label, size, rounds in (("3 KB", 3000, 1500), ("1 MB", 10**6, 150)):
            urls = (f"{base}/items?size={size}&n={number}" for number in itertools.count())
            clients = {
                "httpx": httpx.Client(headers=headers),
                "requests": requests.Session(),
                "hishel": hishel.httpx.CacheClient(
                    storage=hishel.SqliteStorage(database_path=folder / f"hishel{size}.db")
                ),
                "requests-cache": requests_cache.CachedSession(str(folder / f"cache{size}")),
            }
            ours = rote.workspace(f"bench{size}")
            work = {
                name: lambda c=client, u=urls: c.get(next(u), headers=headers)
                for name, client in clients.items()
            }
            body = records(size)
            work["file"] = lambda b=body: (folder / os.urandom(8).hex()).write_bytes(b)
            work["ours"] = lambda w=ours, u=urls: w.request("GET", next(u), headers=headers)
            taken = side_by_side(work, rounds, warm_up=20)
            peers = {
                "hishel": taken["hishel"] - taken["httpx"],
                "requests-cache": taken["requests-cache"] - taken["requests"],
            }
            peers["vcrpy"] = _vcr(folder / f"cassette{size}.yaml", urls, rounds // 10) - taken["requests"]
            yield Row(f"Added time to record a {label} call", taken["ours"] - taken["httpx"], peers, 0.5)
        floor = {"writing the body to a new file": taken["file"]}
        yield Row("The 1 MB call, beside its floor", taken["ours"] - taken["httpx"], floor, math.inf)


def _vcr(path: Path, urls: Iterator[str], calls: int) -> float:
    """vcrpy patches every client and writes its file at the end, so it is timed alone, and as a whole."""
    start = time.perf_counter()
    with vcr.use_cassette(str(path), record_mode="all"), requests.Session() as session:
        for _ in range(calls):
            session.get(next(urls))
    return (time.perf_counter() - start) / calls
