"""Building the output for a 100 MB response and for a 1,000-unit graph, in both its forms."""

from __future__ import annotations

import json
import random
from collections.abc import Iterator

import rote_jupyter
from rote_jupyter.notebook.views.base import View
from rote_jupyter.notebook.views.dag import DagView
from rote_jupyter.notebook.views.unit import UnitView
from rote_jupyter.record.entry import Call, Entry, Use

from .harness import Row, side_by_side

LIMIT = {"the limit": 1.0}


def output(view: View) -> str:
    return json.dumps([view.static(), view.live()])


def rows() -> Iterator[Row]:
    from IPython.display import JSON

    session = rote_jupyter.workspace("display")
    record = json.dumps({"id": 1, "user": {"login": "x"}, "title": "t" * 200, "labels": ["a", "b"]}).encode()
    body = b'{"data":[' + b",".join([record] * (10**8 // len(record))) + b"]}"
    unit = session.workspace.add(Entry(call=Call("http", {}), origin="http"), body)
    times = side_by_side(
        {
            "ours": lambda: output(UnitView(session, unit)),
            "IPython's JSON view": lambda: json.dumps(JSON(json.loads(body))._repr_json_()),
        },
        rounds=1,
        warm_up=0,  # so ours pays for compiling its templates, as a kernel's first card does
    )
    yield Row("Display a 100 MB response", times.pop("ours"), times | LIMIT, 1.0)

    draw = random.Random(0)
    session = rote_jupyter.workspace("graph")
    for number in range(1, 1001):
        sources = {draw.randrange(max(number - 60, 1), number) for _ in range(2 if number > 20 else 0)}
        uses = [Use(source, ".items[0].id") for source in sources]
        entry = Entry(call=Call("adapter", {}), origin="adapter", tool=f"tool/{number}", uses=uses)
        session.workspace.add(entry, b"{}")
    times = side_by_side({"ours": lambda: output(DagView(session, session.dag()))}, rounds=3)
    yield Row("Display a graph of 1,000 units, none alike", times["ours"], LIMIT, 1.0)
