"""Reading a 10 MB unit: one field, any other jq, and a DataFrame."""

from __future__ import annotations

import json
from collections.abc import Iterator
from itertools import cycle

import jq
import pandas as pd

from rote_jupyter.record.entry import Call, Entry
from rote_jupyter.record.unit import Unit
from rote_jupyter.record.workspace import Workspace

from .harness import Row, side_by_side

ROUNDS = 5
RECORDS = 33_000
GENERAL = [
    "[.items[] | select(.score > 5000) | .id] | length",
    ".items | group_by(.state) | map({state: .[0].state, n: length})",
    "[.items[] | {id, login: .owner.login}]",
    ".items | sort_by(-.score)",
]


def body(first_id: int = 10**9) -> str:
    items = [
        {
            "id": first_id + n,
            "state": ("open", "closed", "merged")[n % 3],
            "score": n / 4 + 0.125,
            "labels": ["bug", "docs"][: n % 3],
            "owner": {"login": f"user{n}", "id": n * 7, "url": f"https://example.com/users/{n}"},
            "body": f'Item {n} says "hello". ' * 5,
        }
        for n in range(RECORDS)
    ]
    return json.dumps({"total": RECORDS, "items": items})


def rows() -> Iterator[Row]:
    text, workspace = body(), Workspace("reading")

    def record() -> Unit:
        return workspace.add(Entry(call=Call("http", {}), origin="http"), text.encode())

    def peer(expression: str) -> list[object]:
        return jq.compile(expression).input_text(text).all()

    def row(work: str, target: float, ours, theirs, name: str = "jq.py") -> Row:
        times = side_by_side({"ours": ours, name: theirs}, ROUNDS)
        return Row(work.replace("|", "\\|"), times.pop("ours"), times, target)

    path, unread = ".items[20000].owner.login", [record() for _ in range(ROUNDS + 1)]
    yield row(
        "Read one field of a 10 MB unit, at first", 0.1, lambda: unread.pop().query(path), lambda: peer(path)
    )

    unit = record()
    assert unit.query_all(path) == peer(path)
    others = cycle(f".items[{n}].owner.url" for n in range(0, RECORDS, 997))
    yield row(
        "Read another field, afterwards", 0.01, lambda: unit.query(next(others)), lambda: peer(next(others))
    )

    for expression in ["[.items[].id]", *GENERAL]:
        assert unit.query_all(expression) == peer(expression)
        yield row(
            f"jq at 10 MB: {expression}",
            1.2,
            lambda e=expression: unit.query_all(e),
            lambda e=expression: peer(e),
        )

    unread = [record() for _ in range(ROUNDS + 1)]
    yield row(
        "10 MB unit to DataFrame",
        0.5,
        lambda: unread.pop().to_pandas(),
        lambda: pd.json_normalize(json.loads(text)["items"]),
        "json_normalize",
    )

    text = body(first_id=2**62)  # the peer rounds these ids; keeping them costs us a printing of the result
    unit = record()
    for expression in GENERAL[-2:]:
        yield row(
            f"jq at 10 MB, with 64-bit ids: {expression}",
            1.2,
            lambda e=expression: unit.query_all(e),
            lambda e=expression: peer(e),
        )
