import itertools
import os
import shutil
import subprocess
import sys
from pathlib import Path

import duckdb
import pandas as pd
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from rote_jupyter.archive import files, store, write
from rote_jupyter.archive.tables import SCHEMAS
from rote_jupyter.errors import NotFound, StorageError, UsageError
from rote_jupyter.record import workspace as live
from rote_jupyter.record.entry import Call, Entry, Name, Span, Use
from rote_jupyter.record.workspace import Workspace
from tests.archive.conftest import contents, counts, record
from tests.support import ROOT

TEXT = st.text(max_size=8)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers(-(10**30), 10**30) | st.floats(-1e300, 1e300) | TEXT,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(TEXT, inner, max_size=2),
    max_leaves=4,
)
FIELDS = st.dictionaries(TEXT, JSON, max_size=2)
ORIGINS = st.sampled_from(["adapter", "http", "process", "browser", "cell", "python", "sql", "flow"])
ENTRIES = st.builds(
    Entry,
    call=st.builds(Call, ORIGINS, FIELDS, st.none() | TEXT),
    origin=ORIGINS,
    effect=st.sampled_from(["read", "query", "write", "destructive"]),
    status=st.none() | st.integers(100, 599),
    error=st.none() | TEXT,
    headers=st.lists(st.tuples(TEXT, TEXT), max_size=2),
    redacted=st.lists(st.builds(Span, st.just(0), st.just(1), TEXT), max_size=1),
    started_at=st.floats(0, 4e9),
    latency_ms=st.floats(0, 1e6),
    uses=st.lists(st.builds(Use, st.just(1), TEXT), max_size=2),
    supersedes=st.none() | st.just(1),
    extra=FIELDS,
)
BODIES = (
    st.binary()
    | st.binary(min_size=1).map(lambda b: b * 40_000)
    | st.just(b'{"id":123456789012345678901234567}')
)
NUMBERS = itertools.count()


@settings(
    max_examples=30, deadline=None, derandomize=True, database=None, suppress_health_check=list(HealthCheck)
)
@given(st.lists(st.tuples(ENTRIES, BODIES, st.booleans()), max_size=6), JSON)
def test_any_workspace_comes_back_byte_for_byte(rote, units, value):
    workspace, parts = Workspace(name := f"w{next(NUMBERS)}"), []
    for entry, body, part in units:
        entry.parts = [] if part else parts
        unit = workspace.add(entry, body, part=part)
        parts = [*parts, unit.id] if part else []
        workspace.log_read(unit, ".x", value)
    workspace.bind("v", Name("variable", value=value))
    workspace.set_fact("cell:1", value)
    workspace.db.rows("INSERT INTO writes VALUES ('key', 'done', 1)")
    (workspace.path / "output.json").write_bytes(b"\xff{}")
    workspace.close()
    before = contents(name)
    assert rote(f"archive {name} --remove")[0]["removed"]
    assert name not in live.names()
    rote(f"archive restore {name}")
    assert contents(name) == before
    assert rote(f"archive {name}")[0]["state"] == "unchanged"


def test_plain_duckdb_and_pandas_read_it(rote, make):
    make("a"), make("b", 2)
    rote("archive a b --to out")
    query = """select c.workspace, max((decode(body)::json->>'n')::int), count(source)
               from 'out/*/commands.parquet' c join 'out/*/responses.parquet' using (workspace_id, unit)
               left join 'out/*/dependencies.parquet' using (workspace_id, unit) group by 1 order by 1"""
    assert duckdb.sql(query).fetchall() == [("a", 2, 2), ("b", 1, 1)]
    for table, schema in SCHEMAS.items():
        path = min(Path("out").glob(f"*/{table}.parquet"))
        assert pq.read_schema(path).equals(schema)
        assert pq.read_metadata(path).row_group(0).column(0).compression == "ZSTD"
        assert set(pd.read_parquet(path)["workspace"]) == {"a"}


def test_every_column_is_documented():
    page = (ROOT / "docs" / "archives.md").read_text()
    for table, schema in SCHEMAS.items():
        section = page.partition(f"### `{table}`")[2].partition("\n#")[0]
        assert [name for name in schema.names[2:] if f"`{name}`" not in section] == []


def test_a_workspace_counts_once_wherever_it_lies(rote, make, home):
    make("a"), make("b")
    rote("archive a")
    [first] = os.listdir(home / "archives")
    assert rote("archive a")[0]["state"] == "unchanged"
    assert os.listdir(home / "archives") == [first]
    assert counts(rote) == {"a": 3, "b": 3}
    make("a", 2)
    assert counts(rote) == {"a": 5, "b": 3}
    rote("archive a --remove")
    assert len(os.listdir(home / "archives")) == 1
    assert counts(rote) == {"a": 5, "b": 3}


def test_a_settled_workspace_is_seen_to_change(rote, make, home):
    make("a")
    rote("archive a")
    os.utime(home / "workspaces/a/workspace.db", (1e9, 1e9))
    assert counts(rote) == {"a": 3}
    record(still_open := Workspace("a"))
    assert counts(rote) == {"a": 4}
    still_open.close()


def test_no_bodies_leaves_out_what_was_sent_and_received(rote):
    workspace = Workspace("a")
    entry = Entry(call=Call("http", {"json": "canary"}), origin="http", request_body="canary")
    workspace.bind("saved", Name("variable", workspace.add(entry, b'"canary"').id, ".", "canary"))
    workspace.close()
    with pytest.raises(UsageError, match="loses the bodies"):
        rote("archive a --no-bodies --remove")
    rote("archive a --no-bodies --remove --yes --to out")
    assert "canary" not in str([pq.read_table(path).to_pylist() for path in Path("out").glob("*/*")])
    assert rote("sql select size from responses --from out")["size"].tolist() == [8]
    with pytest.raises(UsageError, match="--no-bodies"):
        rote("archive restore a --from out")


def test_no_bodies_never_replaces_bodies(rote, make, home):
    make("a")
    [full] = rote("archive a")
    make("a")
    rote("archive a --no-bodies --remove --yes")
    rote("archive compact")
    assert counts(rote) == {"a": 6}
    rote(f"archive restore {Path(full['path']).name}")
    assert len(contents("a")["bodies"]) == 3


def test_nonces_and_grants_stay_behind(rote, make):
    make("a")
    workspace = Workspace("a")
    workspace.db.rows("INSERT INTO approvals VALUES ('k', 'canary', 'open', 9e9)")
    workspace.db.rows("INSERT INTO grants VALUES ('api', 'canary', 5)")
    rote("archive a --to out")
    assert "canary" not in str([pq.read_table(path).to_pylist() for path in Path("out").glob("*/*")])


def test_a_failed_write_leaves_nothing(rote, make, monkeypatch):
    make("a")
    real = files.write

    def until_full(path, table, pieces):
        if table == "variables":
            raise OSError(28, "No space left on device")
        return real(path, table, pieces)

    monkeypatch.setattr(files, "write", until_full)
    with pytest.raises(StorageError, match="No space left"):
        rote("archive a --to out --remove")
    assert os.listdir("out") == []
    assert "a" in live.names()


def test_a_workspace_in_use_is_not_removed(rote, make):
    make("a")
    held = Workspace("a")
    assert "has it open" in rote("archive a --remove")[0]["state"]
    assert record(held).id == 4


def test_a_workspace_that_changed_meanwhile_is_not_removed(make):
    make("a")
    outcome = write.archive(workspace := Workspace("a"), store.at(None), [])
    record(workspace)
    assert "changed" in write.remove(outcome)
    assert len(workspace) == 4


def test_a_flipped_bit_stops_removal_and_restore(rote):
    record(workspace := Workspace("a"), body=os.urandom(100_000))
    workspace.close()
    path = Path(rote("archive a")[0]["path"], "responses.parquet")
    data = bytearray(path.read_bytes())
    data[50_000] ^= 1
    path.write_bytes(data)
    for line in ("archive a --remove", "archive restore a --as b"):
        with pytest.raises(StorageError, match=r"responses\.parquet"):
            rote(line)
    assert live.names() == ["a", "test"]


def truncate(folder):
    os.truncate(folder / "commands.parquet", 300)
    return folder / "commands.parquet"


def hollow(folder):
    data = (folder / "commands.parquet").read_bytes()
    (folder / "commands.parquet").write_bytes(b"PAR1" + data[-600:])
    return folder / "commands.parquet"


def replace(folder):
    pd.DataFrame({"workspace": ["x"]}).to_parquet(folder / "commands.parquet")
    return folder / "commands.parquet"


def swap(folder):
    return shutil.copy(folder / "queries.parquet", folder / "commands.parquet")


def delete(folder):
    (folder / "queries.parquet").unlink()
    return folder / "queries.parquet"


def stray(folder):
    return shutil.copy(folder / "queries.parquet", folder.parent / "sales.parquet")


@pytest.mark.parametrize("damage", [truncate, hollow, replace, swap, delete, stray])
def test_a_bad_file_is_named_and_never_skipped(rote, make, damage):
    make("a"), make("b")
    path = damage(Path(rote("archive a b --remove")[1]["path"]))
    for line in ("sql select count(*) from commands", "stats", "archive compact", "archive restore b"):
        with pytest.raises(StorageError) as caught:
            rote(line)
        assert str(path) in str(caught.value)
    assert live.names() == ["test"]


def test_a_later_format_asks_for_an_upgrade(rote, make):
    make("a")
    path = Path(rote("archive a --remove")[0]["path"], "commands.parquet")
    path.write_bytes(path.read_bytes().replace(b"rote-archive/1/", b"rote-archive/2/"))
    with pytest.raises(StorageError, match=r"format 2.*Upgrade"):
        counts(rote)


def test_restore_overwrites_nothing_and_asks_which(rote, make):
    make("a")
    [first] = rote("archive a --remove")
    make("a", 1)
    with pytest.raises(UsageError, match="exists"):
        rote("archive restore a")
    rote("archive a --remove")
    with pytest.raises(UsageError, match=first["id"][:12]):
        rote("archive restore a")
    with pytest.raises(NotFound, match="archive ls"):
        rote("archive restore nope")
    assert rote(f"archive restore {first['id'][:12]} --as old")["units"] == 3


def test_copies_that_part_ways_are_both_kept(rote, make, monkeypatch, tmp_path, home):
    make("a")
    rote("archive a --to out")
    monkeypatch.setenv("ROTE_HOME", str(tmp_path / "other"))
    rote("archive restore a --from out")
    record(Workspace("a"), "theirs", started_at=1.8e9)
    rote("archive a --to out")
    monkeypatch.setenv("ROTE_HOME", str(home))
    assert rote("archive a --to out --remove")[0]["state"].startswith("behind; not removed")
    record(Workspace("a"), "ours")
    rote("archive a --to out")
    assert set(rote("sql select tool from commands where unit = 4 --from out")["tool"]) == {"ours", "theirs"}


def test_compaction_keeps_every_row_once(rote, make, home):
    for name in "abc":
        make(name)
    before = contents("b")
    rote("archive a b c --remove")
    assert rote("archive compact")["folders"] == 3
    assert rote("archive compact")["folders"] == 0
    rote("archive restore b")
    assert contents("b") == before
    make("b", 1)
    assert counts(rote) == {"a": 3, "b": 4, "c": 3}
    rote("archive b --remove")
    assert counts(rote) == {"a": 3, "b": 4, "c": 3}
    rote("archive compact")
    assert duckdb.sql(f"select count(*) from '{home}/archives/*/responses.parquet'").fetchall() == [(10,)]
    assert len(rote("archive ls")) == 3


def test_an_interrupted_compaction_loses_and_doubles_nothing(rote, make, monkeypatch, home):
    make("a"), make("b")
    rote("archive a b --remove")
    with monkeypatch.context() as patched, pytest.raises(ZeroDivisionError):
        patched.setattr(store.Store, "remove", lambda *_: 1 / 0)
        rote("archive compact")
    assert counts(rote) == {"a": 3, "b": 3}
    rote("archive compact")
    assert len(os.listdir(home / "archives")) == 1
    assert counts(rote) == {"a": 3, "b": 3}


def test_compactors_and_readers_run_at_once(rote, make):
    names = [f"w{n}" for n in range(12)]
    for name in names:
        make(name)
    rote(f"archive {' '.join(names)} --to out")
    command = [sys.executable, "-m", "rote_jupyter", "archive", "compact", "out"]
    compactors = [subprocess.Popen(command) for _ in range(2)]
    while any(process.poll() is None for process in compactors):
        assert counts(rote, "--from out") == dict.fromkeys(names, 3)
    assert [process.returncode for process in compactors] == [0, 0]
    assert counts(rote, "--from out") == dict.fromkeys(names, 3)


def test_an_odd_path_stays_a_path(rote, make):
    make("a")
    rote("""archive a --to "o'ut [1]*/k=v" """)
    assert counts(rote, """--from "o'ut [1]*/k=v" """) == {"a": 3}


def test_configured_places_join_the_views(rote, make, home):
    make("a"), make("b")
    rote("archive a b --to out"), rote("archive b --remove")
    rote("archive a --to out --remove")
    (home / "config.toml").write_text('archives = ["out"]')
    assert counts(rote) == {"a": 3, "b": 3}
    with pytest.raises(NotFound, match="no directory"):
        counts(rote, "--from typo")


def test_from_the_command_line(cli, make):
    make("default")
    assert cli("archive", "--remove", "--json").json[0]["removed"]
    assert cli("sql", "select count(*) n from commands", "--json").json == [{"n": 3}]
    assert live.names() == []
