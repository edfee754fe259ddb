"""Each kind of work at ten times its usual size, through each interface, with peak memory.

Run it with `python -m benchmarks.large`. Each figure is one run in a new process. The command line's time is the
whole process; the others' is the command alone, with its display for the magic.
"""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from msgspec.structs import replace

import rote_jupyter as rote
from rote_jupyter.commands.words import split
from rote_jupyter.flow import frontmatter
from rote_jupyter.record.entry import Use

from .__main__ import shown
from .loopback import serving

PYTHON = """
import sys, time, rote_jupyter as rote
start = time.perf_counter()
rote.run(sys.argv[1])
print(time.perf_counter() - start)
"""
MAGIC = """
import os, sys, time
from tests.shell import Notebook
notebook = Notebook()
notebook.run("%rote init " + os.environ["ROTE_WORKSPACE"])
start = time.perf_counter()
notebook.run("%rote " + sys.argv[1])
print(time.perf_counter() - start)
"""


def measured(workspace: str, *arguments: str, whole: bool = False) -> str:
    start = time.perf_counter()
    environment = os.environ | {"ROTE_WORKSPACE": workspace}
    process = subprocess.Popen([sys.executable, *arguments], env=environment, stdout=subprocess.PIPE)
    output = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, arguments
    seconds = time.perf_counter() - start if whole else float(output.split()[-1])
    return f"{shown(seconds)}, {usage.ru_maxrss >> 10} MB"


def prepare(base: str, folder: Path) -> None:
    many = rote.workspace("many")
    first = many.request("GET", f"{base}/one?size=300")
    with many.workspace.db.transaction():
        for number in range(1, 100_000):
            many.workspace.add(
                replace(first.entry, uses=[Use(number, ".id")] * bool(number % 10)), first.content
            )
    rote.workspace("fan").set(ids=list(range(10_000)))
    steps = {f"s{n}": {"type": "http", "url": f"{base}/{n}?size=300"} for n in range(1000)}
    for n in range(10, 1000):
        steps[f"s{n}"]["params"] = {"after": f"@s{n - 10}{{.[0].id}}"}
    (folder / "main.py").write_text(frontmatter.block({"name": "long", "steps": steps}, play=False))
    measured("big", "-m", "rote_jupyter", "GET", f"{base}/?size={10**8}", whole=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, serving() as base:
        os.environ["ROTE_HOME"] = folder
        prepare(base, Path(folder))
        work = [
            (
                "100,000 units",
                "many",
                ["ls", "ps", "dag", "@99999 .[0].id", "crystallize some --target @500"],
            ),
            (
                "A 100 MB body",
                "big",
                [f"GET {base}/?size={10**8}", "show @1", "@1 .[9].id", "@1 map(.id)|add"],
            ),
            ("A 100 MB body", "big", ["schema @1", "diff @1 @2", "sql select max(id) from @1"]),
            (
                "10,000 items",
                "fan",
                [f"GET {base}/$item?size=300 --each $ids", "crystallize fan --target @1"],
            ),
            ("10,000 items", "fan", ["flow run fan --output=summary", "flow test fan"]),
            ("1,000 steps", "long", [f"flow dag {folder}/main.py", f"flow run {folder}/main.py"]),
        ]
        print("| Size | Command | Command line | Magic | Python |\n|---|---|---|---|---|")
        for size, workspace, lines in work:
            for line in lines:
                figures = [measured(workspace, "-m", "rote_jupyter", *split(line), whole=True)]
                figures += [measured(workspace, "-c", program, line) for program in (MAGIC, PYTHON)]
                label = line.replace(base, "URL").replace(f"{folder}/", "").replace("|", "\\|")
                print(f"| {size} | `{label}` | {' | '.join(figures)} |", flush=True)


if __name__ == "__main__":
    main()
