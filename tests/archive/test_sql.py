import json
import os
import signal
import threading

import pandas as pd
import pytest

from rote_jupyter.archive.statement import parse, views_in
from rote_jupyter.commands.dispatch import run_line
from rote_jupyter.errors import PartialResult, RoteError
from rote_jupyter.govern.redaction import redactor
from rote_jupyter.record.entry import Use
from rote_jupyter.record.workspace import Workspace
from tests.archive.conftest import record

BIG = 1234567890123456789
PULLS = [
    {"id": BIG, "state": "open", "user": {"login": "ann"}, "labels": [{"name": "bug"}], "merger": BIG + 1},
    {"id": 2, "state": "closed", "user": {"login": "bo"}, "labels": [], "merger": None},
    {"id": 3, "state": "open", "user": None},
]


@pytest.fixture
def add(session):
    return lambda value, **facts: record(session.workspace, body=json.dumps(value).encode(), **facts)


def rows(frame):
    return [
        [None if cell is pd.NA or cell != cell else cell for cell in row] for row in frame.to_numpy(object)
    ]


@pytest.mark.parametrize(
    ("sql", "tables", "params"),
    [
        (
            'select * from @3, @a-b{.x | {y: "}"}} join df on 1 = $n',
            ["@3{.}", '@a-b{.x | {y: "}"}}', "$df"],
            ["$n"],
        ),
        ("select '@3 $x', \"@4\", $$ from t $$ -- from u\n /* @5 */ from commands", [], []),
        (
            "with t(a) as (from $df), u as (from t) "
            "select extract(year from d), a is distinct from b from t, u",
            ["$df"],
            [],
        ),
        (
            "select a, b from range(3), unnest(l) x(y), (select c, d from e) where f in (g, @1{.id})",
            ["$e"],
            ["@1{.id}"],
        ),
        ("from a join b on x = $y, c order by d, e", ["$a", "$b", "$c"], ["$y"]),
        ("pivot @1 on a, b using sum(c)", ["@1{.}"], []),
        ("from (describe df) select a::int, l <@ m", ["$df"], []),
    ],
)
def test_tables_and_parameters_are_found(sql, tables, params):
    found = parse(sql)
    assert sorted(map(str, found.tables.values())) == sorted(tables)
    assert list(map(str, found.params.values())) == params


def test_names_never_collide():
    found = parse("with p as (from @p) from p, @p{.a}, @commands, commands")
    assert found.sql == "with p as (from p_2) from p, p_3, commands_2, commands"
    assert views_in(found.sql) == ["commands"]


def test_a_unit_is_a_table_and_the_answer_a_unit(rote, add, session):
    add({"total": 3, "items": PULLS})
    frame = rote("sql select id, merger, user.login, labels[1].name from @1 order by id --as out")
    assert rows(frame) == [[2, None, "bo", None], [3, None, None, None], [BIG, BIG + 1, "ann", "bug"]]
    assert session.workspace["out"].entry.uses == [Use(1, ".")]
    assert session[2].query(".[2].merger") == BIG + 1
    assert rows(rote("sql", "select sum(id)\nfrom @2 -- all of them")) == [[BIG + 5]]


def test_joins_with_units_frames_and_bound_values(add, session, monkeypatch):
    monkeypatch.setenv("ROTE_WORKSPACE", "test")
    teams = pd.DataFrame({"login": ["ann", "bo"], "team": ["x", "y"]}).set_index("login")
    add({"items": PULLS, "wanted": [BIG, 2]})
    query = "sql select team from @1{.items} p join teams on p.user.login = login "
    query += "where id in @1{.wanted} and state = $s"
    assert rows(run_line(query, teams=teams, s="open")) == [["x"]]
    assert rows(run_line(query, teams=teams, s="' or 1=1 --")) == []
    assert session[2].entry.uses == [Use(1, ".items"), Use(1, ".wanted")]


def test_no_value_is_bent_to_fit(rote, add):
    add([{"huge": 10**30 + 1, "vast": 10**50 + 1, "mixed": 1, "f": BIG}, {"mixed": "a", "f": 0.5, "e": {}}])
    assert rows(rote("sql from @1"))[0] == [10**30 + 1, str(10**50 + 1), "1", str(BIG), None]
    frame = rote(
        "sql select 0.3 a, 2 a, interval 1 day i, date '2024-01-02' d, [1] l, {x: 1} s, map{1: 2} m from @1"
    )
    assert frame.iloc[0].tolist() == [
        0.3,
        2,
        pd.Timedelta(days=1),
        pd.Timestamp("2024-01-02"),
        [1],
        {"x": 1},
        {1: 2},
    ]


@pytest.mark.parametrize(
    "query",
    [
        "select state, user.login, sum(id) total from @1 where state = 'open' group by all order by total desc",
        "select p.id, team from @1 p join @2 t on p.id = t.id",
        "select id from @1 left join @2 using (id)",
        "from @1",
    ],
)
def test_a_query_still_runs_when_the_list_is_empty(rote, add, query):
    add([]), add([{"id": 1, "team": "x"}])
    assert len(rote("sql", query)) == 0


def test_one_page_is_not_a_table(rote, add):
    add({"items": PULLS}, more_pages=True)
    for table in ("@1", "@1{.items}"):
        with pytest.raises(PartialResult):
            rote(f"sql from {table}")


def test_history_is_read_without_adding_to_it(rote, add, session):
    add(PULLS, guard="audit")
    session.set(wanted="audit")
    query = "select decode(body)::json->>'$[0].id' from responses join commands using (unit) "
    query += "where guard = $wanted"
    assert rows(rote("sql", query)) == [[str(BIG)]]
    assert len(session) == 1
    assert rows(rote("sql select count(*) from @1, commands")) == [[3]]


def test_a_frame_named_like_a_view_is_not_guessed_at():
    mine = pd.DataFrame({"a": [1]})
    with pytest.raises(RoteError, match=r"write \$responses"):
        run_line("sql from responses", responses=mine)
    assert len(run_line("sql from main.responses", responses=mine)) == 0
    assert rows(run_line("sql from $responses", responses=mine)) == [[1]]


def test_a_secret_does_not_hide_in_parquet(session, monkeypatch):
    monkeypatch.setenv("ROTE_WORKSPACE", "test")
    redactor().protect("canary-7c1f0e5a9d", "token")
    run_line("sql select k, [k] l from df", df=pd.DataFrame({"k": ["Bearer canary-7c1f0e5a9d"]}))
    assert "Bearer" in str(session[1].json())
    assert "canary" not in str(session[1].json())


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("selec 1", "syntax error"),
        ("select stat from @1", "state"),
        ("from comands", "Did you mean commands"),
        ("from @9", "no @9"),
        ("from @1{.typo}", "typo"),
        ("from @1{.[0].typo}", "is null"),
        ("select $nope from @1", r"\$nope is not defined"),
        ("from read_text('secret.txt')", "reads no files"),
        ("copy (from commands) to 'out.csv'", "one query that reads"),
        ("select 1; select 2", "one query that reads"),
        ("", "Give a query"),
    ],
)
def test_bad_queries_say_why(rote, add, query, message):
    add(PULLS)
    with open("secret.txt", "w") as file:
        file.write("x")
    with pytest.raises(RoteError, match=message):
        rote("sql", query)
    assert os.listdir() == ["secret.txt"]


def test_sql_crystallizes_from_a_restored_workspace_and_replays(rote, server, cli):
    server.answer = lambda seen: {"items": PULLS if seen.query["repo"] == "a" else []}
    rote("set repo=a state=open")
    rote(f"GET {server.url}/pulls?repo=$repo --as pulls")
    rote(
        "sql select count(*) n, max(pulls.id) top, '$x @y{}' t from @pulls where state = $state --as summary"
    )
    rote("archive"), rote("archive restore test --as back")
    cli("crystallize", "tally", "--workspace", "back", "--target", "summary")

    def result(*params):
        return cli("flow", "run", "tally", *params, "--output=json").json

    assert result() == [{"n": 2, "top": BIG, "t": "$x @y{}"}]
    assert result("state=closed") == [{"n": 1, "top": 2, "t": "$x @y{}"}]
    assert result("repo=b") == [{"n": 0, "top": None, "t": "$x @y{}"}]
    assert rows(rote("sql select count(*) from commands where flow = 'tally'")) == [[6]]


def test_stats(rote):
    for number in range(3):
        workspace = Workspace(f"w{number}")
        for tool in ("find", "get", "get", "log"):
            unit = record(
                workspace, tool, b'{"a": 1, "b": "%s"}' % (b"x" * 383), latency_ms=10.0 * (number + 1)
            )
        unit.query(".a")
        record(workspace, "find", error="HTTP 503", status=503, latency_ms=20.0)
    run = Workspace("run", kind="run")
    run.set_fact("run", {"flow": "close"})
    record(run, "drop", effect="destructive", model="m")
    record(run, "drop", effect="destructive", model="m", guard="replayed")
    rote("archive w0 w1")
    found = rote("stats").to_json()
    assert found["latency"][1] == {
        "tool": "api get",
        "calls": 6,
        "errors": 0,
        "p50_ms": 20,
        "p95_ms": 30,
        "p99_ms": 30,
    }
    assert found["errors"] == [
        {"tool": "api find", "calls": 6, "errors": 3, "percent": 50, "usual_status": 503}
    ]
    assert [row["saved"] for row in found["tokens"]] == [99] * 3
    assert found["writes"] == [{"flow": "close", "model": "m", "writes": 1, "destructive": 1, "failed": 0}]
    assert found["sequences"] == [{"sequence": "api find → api get → api log", "times": 3, "workspaces": 3}]
    assert "█" in repr(rote("stats latency"))


def test_stats_of_nothing(rote):
    assert "No calls yet." in repr(rote("stats"))
    with pytest.raises(RoteError, match="Did you mean latency"):
        rote("stats latncy")


def test_an_interrupt_stops_a_query_and_no_later_one(rote):
    rote("sql select 1")
    timer = threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        timer.start()
        rote("sql select count(*) from range(1000000000000) where hash(range) = 1")
    assert rows(rote("sql select 1")) == [[1]]


def test_odd_tables_keep_their_rows():
    odd = pd.DataFrame({"n": [1, 2], "thing": [object(), None]})
    assert rows(run_line("sql select sum(n), count(thing) from odd", odd=odd)) == [[3, 1]]
    assert rows(run_line("sql select count(*) from blank", blank=[{}, {}])) == [[2]]
