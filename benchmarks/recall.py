"""Searching 10,000 flows, with results kept fresh, beside Tantivy alone on the same text."""

from __future__ import annotations

import random
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from itertools import count

import tantivy

import rote_jupyter as rote
from rote_jupyter import home
from rote_jupyter.flow import file, library
from rote_jupyter.share import recall

from .harness import Row, side_by_side

FLOWS = 10_000
VERBS = "list fetch create update delete sync export summarize archive notify merge review count tag".split()
THINGS = (
    "emails issues invoices meetings customers orders commits alerts tickets users payments files comments "
    "releases contacts messages reports deployments subscriptions documents tasks projects refunds"
).split()
SERVICES = "github gmail stripe slack linear calendar drive jira twilio notion box discord".split()
KINDS = "recent unread open overdue failed weekly shared starred pending large".split()
TEMPLATE = '''"""
@rote-frontmatter
---
name: {verb}-{kind}-{thing}-{number}
description: {verb} the {kind} {thing} in {service}, with their {other}, for {rare}.
tags: [{service}, {thing}]
parameters:
  - {{name: {other}_id, type: string, required: true}}
  - {{name: limit, type: integer, default: 20}}
steps:
  main: {{endpoint: adapter/{service}, method: {thing}/{verb}, params: {{limit: $limit}}}}
metadata: {{status: released}}
---
"""
'''


def _write_flows(pick: random.Random, rare: list[str]) -> None:
    for number in range(FLOWS):
        words = {
            "verb": VERBS,
            "kind": KINDS,
            "thing": THINGS,
            "other": THINGS,
            "service": SERVICES,
            "rare": rare,
        }
        text = TEMPLATE.format(number=number, **{name: pick.choice(among) for name, among in words.items()})
        (home.folder("flows", f"vendor{number % 50}", f"flow{number}") / "main.py").write_text(text)


def _bare_tantivy() -> Callable[[str], object]:
    """Parse, rank, and read the ten best. It knows nothing of the files, or of typos."""
    builder = tantivy.SchemaBuilder()
    for field in recall.WEIGHTS:
        builder.add_text_field(field, stored=True, tokenizer_name="en_stem")
    index = tantivy.Index(builder.build(), str(home.folder("bare")))
    writer = index.writer(50_000_000, 1)
    for path in library.paths():
        writer.add_document(tantivy.Document(**recall.searchable(file.load(path))))
    writer.commit()
    writer.wait_merging_threads()
    index.reload()
    searcher, fields = index.searcher(), list(recall.WEIGHTS)
    return lambda text: [
        searcher.doc(address)
        for _, address in searcher.search(index.parse_query(text, fields), 10, count=False).hits
    ]


def _p95(contestants: dict[str, Callable[[str], object]], queries: list[str]) -> dict[str, float]:
    times: dict[str, list[float]] = {name: [] for name in contestants}
    for search in contestants.values():
        for query in queries[:3]:
            assert search(query)
    for query in queries:
        for name, search in contestants.items():
            start = time.perf_counter()
            search(query)
            times[name].append(time.perf_counter() - start)
    return {name: statistics.quantiles(taken, n=20)[-1] for name, taken in times.items()}


def rows() -> Iterator[Row]:
    pick = random.Random(0)
    rare = ["".join(pick.choices("abcdefghiklmnoprstuv", k=8)) for _ in range(3000)]
    _write_flows(pick, rare)
    queries = [
        " ".join(
            pick.choice(words)
            for words in pick.sample([VERBS, KINDS, THINGS, SERVICES, rare], pick.randint(2, 5))
        )
        for _ in range(1000)
    ]
    bare = _bare_tantivy()
    p95 = _p95({"ours": rote.search_flows, "bare": bare}, queries)
    yield Row("Search 10,000 flows, results fresh, p95", p95["ours"], {"bare Tantivy": p95["bare"]}, 4)

    slips = [f"{query} {pick.choice(rare)[:-1]}q" for query in queries]
    p95 = _p95({"ours": rote.search_flows, "bare": bare}, slips)
    yield Row("The same, with a typo in every query, p95", p95["ours"], {"bare Tantivy": p95["bare"]}, 4)

    whoosh = recall.Recall("whoosh")
    p95 = _p95({"ours": rote.search_flows, "whoosh": lambda text: whoosh.search(text, 10)}, queries[:100])
    yield Row("The same, on the default engine, p95", p95["ours"], {'search = "whoosh"': p95["whoosh"]}, 1)

    edited, numbers = home.root() / "flows/vendor0/flow0/main.py", count()
    original = edited.read_text()

    def edit_then_search() -> None:
        word = f"zebra{next(numbers)}"
        edited.write_text(original.replace("description: ", f"description: {word} "))
        assert word in rote.search_flows(word)[0]["description"]

    def read_every_file() -> None:
        assert [path for path in library.paths() if "zebra" in path.read_text()]

    times = side_by_side({"ours": edit_then_search, "read": read_every_file}, 5)
    yield Row(
        "Edit one of 10,000 flows, then find it", times["ours"], {"reading every file": times["read"]}, 0.5
    )

    def command(*words: str) -> Callable[[], object]:
        return lambda: subprocess.run(
            [sys.executable, "-m", "rote_jupyter", *words], check=True, capture_output=True
        )

    times = side_by_side({"ours": command("flow", "search", queries[0]), "ls": command("flow", "ls")}, 3)
    yield Row(
        "`rote flow search` over 10,000 flows, whole process",
        times["ours"],
        {"`rote flow ls`": times["ls"]},
        0.5,
    )
