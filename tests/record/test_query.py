import json
import os
import random
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import jq
import psutil
import pytest

from rote_jupyter.errors import LimitExceeded, QueryError
from rote_jupyter.record import document, jq_pool, paths, query
from rote_jupyter.record.entry import Call, Entry
from rote_jupyter.record.workspace import Workspace

BIG = 1234567890123456789


def unit_of(body, media_type="application/json", **facts):
    body = body if isinstance(body, bytes) else json.dumps(body).encode()
    entry = Entry(call=Call("http", {}), origin="http", media_type=media_type, **facts)
    return Workspace("test").add(entry, body)


@pytest.mark.parametrize("number", [BIG, -BIG, 2**64 + 1, 10**40 + 1])
@pytest.mark.parametrize("expression", [".id", "{id} | .id", "[..|numbers][0]", "select(.id == .id).id"])
def test_integers_keep_every_digit(number, expression):
    assert unit_of({"id": number}).query(expression) == number
    assert query.on_value(expression, {"id": number}) == [number]


@pytest.mark.parametrize("number", ["7", "0.25", "1.0", "1e3", "1.5E+30", "1e-7", str(BIG), str(-BIG)])
def test_a_number_is_the_same_in_a_large_body(number):
    unit = unit_of(f'{{"n":{number},"t":"{BIG}","pad":"{"x" * 1_100_000}"}}'.encode())
    assert repr(unit.query("{n}")) == repr({"n": json.loads(number)})
    assert unit.query("{t}.t | tonumber") == unit.query(f"{{a: {BIG}}}.a") == BIG
    first, second = unit.query_all("{n} | ., .")
    assert first is not second


def test_neighbouring_ids_are_told_apart():
    unit = unit_of([{"id": BIG}, {"id": BIG + 1}])
    assert unit.query(f"map(select(.id == {BIG + 1}))") == [{"id": BIG + 1}]


@pytest.mark.parametrize("expression", ["env", "$ENV", "{$ENV}.ENV", "def f: env; f", "null; def g: $ENV; g"])
def test_the_environment_is_empty(expression, monkeypatch):
    monkeypatch.setenv("TZ", "UTC")  # the one variable that a worker does inherit
    jq_pool._end_all()
    if ";" in expression and not expression.startswith("def"):
        with pytest.raises(QueryError, match="not valid jq"):
            query.on_value(expression, None)
    else:
        assert query.on_value(expression, None) == [{}]


@pytest.mark.parametrize(
    "expression",
    ['import "data" as $d {search: "./"}; $d', 'include "lib" {search: "./"}; f', '"lib" | modulemeta'],
)
def test_no_file_is_read(expression):
    for name, text in {"data.json": '"canary"', "lib.jq": 'def f: "canary";'}.items():
        with open(name, "w") as file:
            file.write(text)
    with pytest.raises(QueryError) as caught:
        query.on_value(expression, None)
    assert "canary" not in str(caught.value)


@pytest.mark.parametrize(
    ("expression", "result"),
    [
        (".dist-tags.latest", "2.0"),
        ("$.dist-tags.latest", "2.0"),
        ("{v: .dist-tags.latest}", {"v": "2.0"}),
        ('"a.b-c \\(.dist-tags.latest) .d-e"', "a.b-c 2.0 .d-e"),
        (".content-type", "json"),
        (".n-1", 4),
        (".n-.n", 0),
        (".n - length", 1),
        ("$ | .n", 5),
        ('$["n"]', 5),
        ("[.list[*]]", [1]),
        (".n # a comment", 5),
        (". as $x | $x.n", 5),
    ],
)
def test_spellings(expression, result):
    value = {"dist-tags": {"latest": "2.0"}, "content-type": "json", "n": 5, "list": [1]}
    assert unit_of(value).query(expression) == result


@pytest.mark.parametrize("keys", [[], ["a", 0], [-1, "a b"], ['q"\\(', "é", "dist-tags", "", "\0"], ["[*]"]])
def test_a_path_survives_as_text(keys):
    assert query.plain_path(query.path_text(keys)) == keys


@pytest.mark.parametrize("expression", [".[]", ".a, .b", ".a | length", ".a |= 1", "..", ".a |", ".[1:]"])
def test_other_jq_is_no_plain_path(expression):
    assert query.plain_path(expression) is None


def random_value(rng, depth=0):
    roll = rng.random()
    if depth < 4 and roll < 0.45:
        return {
            key: random_value(rng, depth + 1) for key in rng.sample(["a", "b", "c d", "é"], rng.randrange(5))
        }
    if depth < 4 and roll < 0.75:
        return [random_value(rng, depth + 1) for _ in range(rng.randrange(4))]
    return rng.choice([None, None, True, -3, 1.5, BIG, "", "é😀", '{"a": [1, null]}', "nan", "1 2"])


def random_expression(rng, depth=0):
    segments = [".a", ".b", '."c d"', '["é"]', "[0]", "[-1]", "[2]", "[-5]", "[]", "[]"]
    stages = []
    for _ in range(rng.randint(1, 2)):
        roll = rng.random()
        if roll < 0.2 and depth < 2:
            stages.append(rng.choice(["[{}]", "map({})"]).format(random_expression(rng, depth + 1)))
        elif roll < 0.35:
            stages.append(rng.choice(["length", "fromjson", "type", ".a, .b", ".a?", ".a // 1"]))
        else:
            stages.append("." + "".join(rng.choices(segments, k=rng.randrange(3))).removeprefix("."))
    return " | ".join(stages)


def outcome(work, *arguments):
    try:
        return work(*arguments)
    except (QueryError, ValueError):
        return "error"


def test_the_fast_route_agrees_with_libjq(monkeypatch):
    monkeypatch.setattr(document, "_INDEXED_BYTES", 20)
    monkeypatch.setattr(query, "_LARGE_BYTES", 30)
    monkeypatch.setattr(query, "_BATCH", 2)
    rng, workspace = random.Random(7), Workspace("test")
    values = [random_value(rng) for _ in range(15)]
    units = [
        workspace.add(
            Entry(call=Call("http", {}), origin="http"), json.dumps(value).ljust(40_000 * (n % 2)).encode()
        )
        for n, value in enumerate(values)
    ]
    answered_fast = 0
    for expression in {random_expression(rng): None for _ in range(200)}:
        program = jq.compile(f"[{expression}] | tojson")
        for value, unit in zip(values, units, strict=True):
            expected = outcome(lambda p, v: json.loads(p.input_text(json.dumps(v)).first()), program, value)
            assert outcome(query.run, expression, unit) == expected, (expression, value)
            assert outcome(query.on_value, expression, value) == expected, (expression, value)
            answered_fast += expected != "error" and not paths.split(expression)[1]
    assert answered_fast > 500


@pytest.mark.parametrize(
    "expression", [".[0].id", ".[].id", "[.[].id]", "map(.id)", "length", ".[0].text | fromjson | .x"]
)
def test_common_references_need_no_worker(expression, monkeypatch):
    monkeypatch.delattr(jq_pool, "run")
    assert unit_of([{"id": 1, "text": '{"x": 1}'}]).query(expression) in (1, [1])


def test_the_manual_passes(corpus):
    blocks = (corpus / "suites" / "man.test").read_text().split("\n\n")
    cases = [[line for line in block.splitlines() if line and line[0] != "#"] for block in blocks]
    cases = [case for case in cases if case]
    failed = []
    for program, given, *expected in cases:
        unit = (
            unit_of(given.encode()) if "nan" not in given else unit_of(given.replace("nan", "NaN").encode())
        )
        if outcome(unit.query_all, program) != [json.loads(line) for line in expected]:
            failed.append(program)
    assert len(cases) > 200
    assert failed == ["$ENV.PAGER", "env.PAGER"]


@pytest.mark.parametrize(
    ("body", "kind", "result"),
    [
        (b'\xef\xbb\xbf{"a": "x"}\r\n', "application/json", "x"),
        ('{"a": "é"}'.encode("utf-16"), "application/json", "é"),
        ('{"a": "é"}'.encode("latin-1"), "application/json; charset=ISO-8859-1", "é"),
        (b'{"a": "cut \\ud83d"}', "application/json", "cut \ufffd"),
        (b'{"a": [NaN, 1e999]}', "application/json", [None, sys.float_info.max]),
        (b'{"a": 1, "a": 2}', "text/plain", 2),
    ],
)
def test_json_as_servers_send_it(body, kind, result):
    unit = unit_of(body, kind.partition(";")[0], headers=[("Content-Type", kind)])
    assert query.is_json(unit)
    assert unit.query(".a") == unit.query("{a}.a") == unit.json()["a"] == result


def test_json_lines_are_a_list():
    assert unit_of(b'{"a":1}\r\n\r\n{"a":2}\r\n', "application/x-ndjson").query("map(.a)") == [1, 2]


@pytest.mark.parametrize(
    ("body", "kind", "message"),
    [
        (b"\x89PNG\r\n\x1a\n\0", "image/png", r"image/png \(9 B\), not JSON.*\.content"),
        ("café".encode("latin-1"), "text/plain", r"text/plain.*not JSON.*\.text"),
        (b"", "application/json", "empty body"),
        (b'{"a": [1, ', "application/json", "not valid JSON"),
    ],
)
def test_other_bodies_say_what_they_are(body, kind, message):
    unit = unit_of(body, kind)
    assert not query.is_json(unit)
    for expression in (".a", "keys"):
        with pytest.raises(QueryError, match=message):
            unit.query(expression)


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        (".a | nope", "not valid jq: nope/0 is not defined. Check"),
        (".a[", "not valid jq: syntax error"),
        (".a.b", "failed on @1: Cannot index number"),
        ('"why" | halt_error', "failed on @1: why"),
        ("input", "No more inputs"),
        ("1\0 2", "NUL"),
    ],
)
def test_a_bad_expression_gives_one_line(expression, message):
    with pytest.raises(QueryError, match=message) as caught:
        unit_of({"a": 1}).query(expression)
    assert "\n" not in str(caught.value)


def test_endless_nesting_is_refused():
    with pytest.raises(LimitExceeded, match="nested deeper"):
        unit_of(b"[" * 100_000 + b"]" * 100_000).query(".[0]")


@pytest.mark.skipif(sys.platform != "linux", reason="the memory limit is Linux's")
def test_a_query_that_eats_memory_is_stopped():
    with pytest.raises(LimitExceeded, match="memory"):
        query.on_value('"x" * 2147483000 | length', None)
    assert query.on_value("1 + 1", None) == [2]


def test_a_timeout_stops_only_its_own_query():
    unit = unit_of(1)
    with pytest.raises(QueryError, match="too long"):
        query.run("last(range(1e12))", unit, timeout=0.1)
    assert query.run(". + 1", unit, timeout=60) == [2]


def test_results_are_the_callers_own():
    value = {"rows": [{"n": n} for n in range(5000)]}
    unit = unit_of(value)
    unit.query(".rows").clear()
    unit.json()["rows"].clear()
    query.on_value(".rows", value)[0].clear()
    assert unit.query(".rows | length") == len(unit.query(".rows")) == len(value["rows"]) == 5000


def test_the_cache_is_bounded(monkeypatch):
    monkeypatch.setattr(document, "CACHE_BYTES", 1_000_000)
    for n in range(20):
        assert unit_of([n] * 12_000).query(".[-1]") == n
    assert 0 < sum(kept.weight for kept in document._cache.values()) <= 1_000_000


def test_threads_get_their_own_answers():
    with ThreadPoolExecutor(16) as pool:
        answers = list(pool.map(lambda n: query.on_value(". * 2", n), range(300)))
    assert answers == [[n * 2] for n in range(300)]


SPINNER = """
from rote_jupyter.record import query
query.on_value("1 + 1", None)
try:
    print("ready", flush=True)
    query.on_value("last(range(1e12))", None)
except KeyboardInterrupt:
    print(query.on_value("2 + 2", None))
"""


def until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.skipif(sys.platform != "linux", reason="a busy worker ends with its caller on Linux only")
@pytest.mark.parametrize(("sent", "printed"), [(signal.SIGINT, "[4]\n"), (signal.SIGKILL, "")])
def test_a_busy_worker_ends_on_interrupt_and_with_its_caller(sent, printed):
    with subprocess.Popen([sys.executable, "-c", SPINNER], stdout=subprocess.PIPE, text=True) as caller:
        caller.stdout.readline()
        [worker] = psutil.Process(caller.pid).children()
        idle = worker.cpu_times().user
        until(lambda: worker.cpu_times().user > idle + 0.05)
        os.kill(caller.pid, sent)
        assert caller.stdout.read() == printed
    until(lambda: gone(worker))


def test_a_forked_child_has_its_own_workers():
    script = (
        "import os; from rote_jupyter.record.query import on_value; on_value('1+1', 0); child = os.fork(); "
        "assert all(on_value('.+1', child + n) == [child + n + 1] for n in range(200)); "
        "assert not child or os.wait()[1] == 0"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
