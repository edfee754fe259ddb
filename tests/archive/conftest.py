import pytest

from rote_jupyter.record.entry import Call, Entry, Name, Use
from rote_jupyter.record.workspace import Workspace


def record(workspace, tool="list", body=b"{}", **facts):
    number = len(workspace) + 1
    facts = {"origin": "adapter", "target": "api", "digest": "d", "started_at": 1.7e9 + number} | facts
    return workspace.add(Entry(call=Call("adapter", {"params": {"n": number}}), tool=tool, **facts), body)


@pytest.fixture
def make():
    """Makes a closed workspace with `calls` units, an edge, a tag and a read."""

    def build(name, calls=3):
        workspace = Workspace(name)
        for number in range(calls):
            unit = record(workspace, body=b'{"n": %d}' % number, uses=[Use(1, ".n")] if number else [])
        workspace.bind("last", Name("tag", unit.id))
        unit.query(".n")
        workspace.close()

    return build


def contents(name):
    """All that a workspace holds, as it is stored."""
    workspace = Workspace(name, create=False)
    tables = ["superseded", "names", "reads", "facts", "writes"]
    found = {table: sorted(workspace.db.rows(f"SELECT * FROM {table}")) for table in tables}
    found["entries"] = workspace.db.rows("SELECT id, entry FROM units ORDER BY id")
    found["bodies"] = [unit.content for unit in workspace.units(parts=True)]
    found["files"] = {path.name: path.read_bytes() for path in workspace.path.glob("*.json")}
    workspace.close()
    return found


def counts(rote, options=""):
    frame = rote(f"sql 'select workspace, count(*) from commands group by all' {options}")
    return dict(frame.itertuples(index=False))
