"""Storing units."""

import sqlite3
from types import SimpleNamespace

import pytest

from rote_jupyter.errors import CallFailed, StorageError
from rote_jupyter.record.workspace import Workspace


@pytest.mark.parametrize("size", [0, 10, 100_000])
def test_a_body_is_kept_exactly(session, server, size):
    body = bytes(range(256)) * (size // 10)
    server.answer = lambda _: (200, body, {"Content-Type": "image/png"})
    session.request("GET", server.url)
    unit = Workspace("test")[1]
    assert (unit.content, unit.entry.media_type, unit.entry.size) == (body, "image/png", len(body))


def test_text_is_read_in_its_own_charset(session, server):
    server.answer = lambda _: (
        200,
        "café".encode("latin-1"),
        {"Content-Type": "text/plain; charset=iso-8859-1"},
    )
    assert session.request("GET", server.url).text == "café"


def test_an_unreachable_server_loses_nothing(session, server):
    session.request("GET", server.url + "/a")
    url = server.url.replace("127.0.0.1", "localhost")
    server.__exit__()
    with pytest.raises(CallFailed, match="Cannot connect"):
        session.request("POST", url + "/search", {})
    assert [(unit.id, unit.ok) for unit in session] == [(1, True), (2, False)]
    assert session[1]["path"] == "/a"


def test_a_newer_or_damaged_workspace_is_named(home):
    Workspace("w").close()
    with sqlite3.connect(home / "workspaces" / "w" / "workspace.db") as db:
        db.execute("PRAGMA user_version = 99")
    db.close()
    with pytest.raises(StorageError, match="has format 99"):
        Workspace("w")
    (home / "workspaces" / "d").mkdir()
    (home / "workspaces" / "d" / "workspace.db").write_text("not a database" * 100)
    with pytest.raises(StorageError, match=r"d/workspace\.db"):
        Workspace("d")


@pytest.mark.parametrize(("kind", "mode"), [("nfs4", "delete"), ("ext4", "wal")])
def test_wal_is_not_used_on_a_network_file_system(monkeypatch, home, kind, mode):
    mounts = [
        SimpleNamespace(mountpoint="/", fstype="ext4"),
        SimpleNamespace(mountpoint=str(home), fstype=kind),
    ]
    monkeypatch.setattr("psutil.disk_partitions", lambda all: mounts)
    assert Workspace("w").db.value("PRAGMA journal_mode") == mode
