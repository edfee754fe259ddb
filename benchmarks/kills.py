"""Kills recording, flows and vault writes at random moments, then checks what is left.

    python -m benchmarks.kills [KILLS] [SEED]

It needs POSIX, and gives no timing, so `python -m benchmarks` leaves it out.
"""

from __future__ import annotations

import json
import os
import random
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing
from itertools import count, cycle, islice
from pathlib import Path

import rote_jupyter as rote
from rote_jupyter.commands.dispatch import run_line
from rote_jupyter.errors import RoteError
from rote_jupyter.govern import secrets
from rote_jupyter.govern.intents import Intents
from rote_jupyter.govern.vault import Item, vault
from rote_jupyter.record.workspace import Workspace, names
from rote_jupyter.runner.run import Run
from tests.support import Server

ROOT = Path(__file__).parent.parent
ROWS = 6
FLOW = '''"""
@rote-frontmatter
---
name: job
parameters: [{name: tag}]
steps:
  read: {type: http, url: "URL/read"}
  one: {type: http, method: POST, url: "URL/write", json: {id: "$tag-one"}, depends_on: [read]}
  rows: {type: http, method: POST, url: "URL/write", json: {id: "$tag-$item"}, for_each: [1, 2, 3]}
  own: {type: python, inputs: {tag: $tag}, depends_on: [one]}
write_permissions: [{host: "127.0.0.1:*", tool: POST /write, mode: audit}]
---
"""
import httpx

def own(tag):
    with httpx.Client(trust_env=False) as client:
        for name in "ab":
            client.post("URL/write", json={"id": f"{tag}-{name}"}).raise_for_status()
'''


def work(kind: str, url: str, label: str) -> None:
    """The victim. Each line that it prints acknowledges something as stored."""
    session = rote.workspace("shared")
    for number in count():
        tag = f"{label}.{number}"
        if kind == "vault":
            with vault().changing() as items:
                items[f"S{number % 5}"] = items["LAST"] = Item(tag)
            done: object = None
        elif kind == "flow":
            done = rote.run_flow("job", {"tag": tag}).id
        elif number % 2:
            done = session.request("POST", f"{url}/logged", {"id": tag}).id
        else:
            done = session.request("GET", f"{url}/read?id={tag}&pad={number % 3 * 30_000}").id
        os.write(1, json.dumps([tag, done]).encode() + b"\n")


def kill(kind: str, url: str, label: str, delay: float) -> list[tuple[str, object]]:
    command = [sys.executable, "-m", "benchmarks.kills", "--work", kind, url, label]
    with subprocess.Popen(command, stdout=subprocess.PIPE, cwd=ROOT) as victim:
        first = victim.stdout.readline()  # so that the kill falls in the work, not in the imports
        time.sleep(delay)
        victim.kill()
        lines = [first, *victim.stdout]
    assert victim.returncode == -9, f"the {kind} worker ended by itself"
    return [tuple(json.loads(line)) for line in lines]


class Trial:
    def __init__(self, server: Server) -> None:
        self.server, self.url = server, server.url
        self.facts: Counter[str] = Counter()
        self.checked: set[str] = set()
        server.answer = lambda seen: {
            "id": (seen.json or seen.query).get("id"),
            "pad": "x" * int(seen.query.get("pad", 0)),
        }
        self.home = Path(os.environ["ROTE_HOME"])
        run_line(f"guard set {self.url} 'POST /logged' audit")
        (self.home / "flows/local/job").mkdir(parents=True)
        (self.home / "flows/local/job/main.py").write_text(FLOW.replace("URL", self.url))
        run_line("flow bless job --yes")

    def arrivals(self) -> Counter[str]:
        return Counter(
            seen.json["id"] for seen in list(self.server.seen) if seen.method == "POST" and seen.body
        )

    def after_record(self, label: str, acknowledged: list[tuple[str, object]]) -> None:
        session = rote.workspace("shared")
        for tag, id in acknowledged:
            assert session[id]["id"] == tag, f"@{id} was lost"
        try:  # the write that may have been under way
            session.request("POST", f"{self.url}/logged", {"id": f"{label}.{len(acknowledged) | 1}"})
        except RoteError as error:
            assert error.code == "write_outcome_unknown", error
            self.facts["writes held as unknown"] += 1

    def after_vault(self, label: str, acknowledged: list[tuple[str, object]]) -> None:
        number = int(vault().items(fresh=True)["LAST"].value.removeprefix(f"{label}."))
        assert number in (len(acknowledged) - 1, len(acknowledged)), "a vault write was lost"
        assert secrets.lookup(f"S{number % 5}") == f"{label}.{number}", "half a vault write was stored"

    def after_flow(self, label: str, acknowledged: list[tuple[str, object]]) -> None:
        for name in sorted({name for name in names() if name.startswith("run_")} - self.checked):
            self.checked.add(name)
            with closing(Workspace(name)) as workspace:
                began = workspace.fact("run")
            if began:
                tag = self.finish(name).params["tag"]
                assert sum(id.startswith(f"{tag}-") for id in self.arrivals()) == ROWS, (
                    f"{name} left a write out"
                )

    def finish(self, name: str) -> Run:
        """As a user would: resume, and settle each unknown write by looking at the server."""
        try:
            return rote.run_flow("job", resume=name)
        except RoteError:
            time.sleep(0.2)  # for the server to read what the victim had sent
            with closing(Workspace(name)) as workspace:
                unknown = Intents(workspace).unknown()
            assert unknown, f"{name} failed for another reason"
        for about in unknown.values():
            outcome = "arrived" if json.loads(about["body"])["id"] in self.arrivals() else "lost"
            run_line(f"guard resolve {about['write']} {outcome} --workspace {name}")
            self.facts[f"unknown writes that {'had arrived' if outcome == 'arrived' else 'were lost'}"] += 1
        return rote.run_flow("job", resume=name)

    def check_all(self) -> None:
        assert max(self.arrivals().values()) == 1, f"repeated: {self.arrivals().most_common(3)}"
        for path in self.home.rglob("*.db"):
            with closing(sqlite3.connect(path)) as db:
                assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)], path
        units = list(rote.workspace("shared"))
        assert [unit.id for unit in units] == list(range(1, len(units) + 1)), "a gap in the ids"
        assert all(unit.json()["id"] for unit in units), "a body is damaged"
        self.facts |= {
            "units": len(units),
            "writes": len(self.arrivals()),
            "trail lines": len(run_line("guard log --limit 0")),
        }


def run(kills: int, seed: int) -> Counter[str]:
    """Needs an empty ROTE_HOME, and ROTE_VAULT_PASSPHRASE. Raises AssertionError at the first fault."""
    dice = random.Random(seed)
    with Server() as server:
        trial = Trial(server)
        for number, kind in enumerate(islice(cycle(["flow", "record", "flow", "vault"]), kills)):
            acknowledged = kill(kind, server.url, f"k{number}", dice.uniform(0, 0.08))
            getattr(trial, f"after_{kind}")(f"k{number}", acknowledged)
            trial.facts[f"kills in {kind}"] += 1
        trial.check_all()
    return trial.facts


if __name__ == "__main__":
    if sys.argv[1:2] == ["--work"]:
        work(*sys.argv[2:])
    kills, seed = map(int, [*sys.argv[1:], *["200", "1"][len(sys.argv) - 1 :]])
    with tempfile.TemporaryDirectory() as folder:
        os.environ |= {"ROTE_HOME": folder, "ROTE_VAULT_PASSPHRASE": "for the trial"}
        for fact, number in sorted(run(kills, seed).items()):
            print(f"{number:>7,}  {fact}")
    print("Nothing was lost, damaged or repeated.")
