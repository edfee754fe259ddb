"""A notebook of 20 independent 50 ms calls, replayed by a whole process."""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import nbformat

from .harness import Row, side_by_side
from .loopback import serving

THREADS = """
import concurrent.futures, httpx
with httpx.Client() as client, concurrent.futures.ThreadPoolExecutor(20) as pool:
    print(list(pool.map(lambda url: client.get(url).json(), {urls!r})))
"""


def process(*command: object) -> Callable[[], object]:
    return lambda: subprocess.run([str(word) for word in command], check=True, capture_output=True)


def notebook(path: Path, cells: list[str]) -> Path:
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}}
    nbformat.write(
        nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)), metadata=kernel), path
    )
    return path


def rows() -> Iterator[Row]:
    folder, programs = Path(os.environ["ROTE_HOME"]), Path(sys.executable).parent
    with serving() as base:
        urls = [f"{base}/items/{n}?delay=0.05" for n in range(20)]
        ours = notebook(folder / "ours.ipynb", [f"r{n} = %rote GET {url}" for n, url in enumerate(urls)])
        plain = [
            "import httpx; client = httpx.Client()",
            *(f"r{n} = client.get({url!r}).json()" for n, url in enumerate(urls)),
        ]
        process(programs / "rote", "crystallize", "twenty", "--from", ours)()
        taken = side_by_side(
            {
                "ours": process(programs / "rote", "flow", "run", "twenty", "--output=json"),
                "papermill": process(
                    programs / "papermill", notebook(folder / "plain.ipynb", plain), folder / "out.ipynb"
                ),
                "threads": process(sys.executable, "-c", THREADS.format(urls=urls)),
            },
            rounds=7,
        )
    work = "Replay 20 independent 50 ms calls, whole process"
    yield Row(work, taken["ours"], {"papermill": taken["papermill"]}, 1 / 7)
    yield Row(
        "The same, beside a script written by hand",
        taken["ours"],
        {"httpx threads": taken["threads"]},
        float("inf"),
    )
