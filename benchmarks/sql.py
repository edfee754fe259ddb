"""A group-by over a million calls in a thousand archives, against DuckDB alone on the same files."""

from __future__ import annotations

import os
import random
from collections.abc import Iterator

import duckdb
import pyarrow as pa

import rote_jupyter
from rote_jupyter.archive import catalog, files, store, write
from rote_jupyter.archive.tables import SCHEMAS
from rote_jupyter.commands.dispatch import run
from rote_jupyter.record.entry import Call, Entry
from rote_jupyter.record.workspace import Workspace

from .harness import Row, side_by_side

ARCHIVES, CALLS, ROUNDS = 1000, 1000, 9
QUERY = "select tool, count(*) n, round(avg(latency_ms), 3) ms from {} group by tool order by tool"


def fill(place: store.Store) -> None:
    """One workspace is archived for real; the rest are its tables under other ids."""
    workspace, draw = Workspace("seed"), random.Random(1)
    for number in range(CALLS):
        tool = f"tool-{draw.randrange(40)}"
        facts = {
            "tool": tool,
            "url": f"https://example.com/{tool}/{number}",
            "latency_ms": draw.uniform(5, 500),
        }
        workspace.add(
            Entry(call=Call("adapter", {"n": number}), origin="adapter", status=200, **facts), b"{}"
        )
    outcome = write.archive(workspace, place, [])
    write.remove(outcome)
    seed = outcome.copy
    tables = {table: list(place.read(seed.folder, table)) for table in SCHEMAS}
    for number in range(1, ARCHIVES):
        id = os.urandom(16).hex()
        with place.adding(
            catalog.folder_name(f"w{number}", id, CALLS, True, seed.archived_ms, seed.digest)
        ) as draft:
            for table, pieces in tables.items():
                renamed = (piece.set_column(0, "workspace_id", pa.repeat(id, len(piece))) for piece in pieces)
                files.write(draft / f"{table}.parquet", table, renamed)


def rows() -> Iterator[Row]:
    place, session = store.at(None), rote_jupyter.workspace("sql")
    fill(place)

    def ours():
        return run(session, ["sql", QUERY.format("commands")])

    def bare():
        return duckdb.sql(QUERY.format(f"read_parquet('{place.root}/*/commands.parquet')")).df()

    assert ours().to_dict("records") == bare().to_dict("records")
    assert ours()["n"].sum() == ARCHIVES * CALLS
    times = side_by_side({"ours": ours, "DuckDB": bare}, ROUNDS)
    yield Row("Group a million calls in a thousand archives", times.pop("ours"), times, 1.2)
