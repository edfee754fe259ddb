"""Steps on a real Dask cluster of two worker processes."""

import os
import sys
import textwrap
from pathlib import Path

import pytest
from distributed import LocalCluster

from rote_jupyter.errors import MissingExtra, RoteError, RunFailed
from rote_jupyter.flow import file
from rote_jupyter.runner.cluster.driver import Cluster
from rote_jupyter.runner.start import Options, run_flow


@pytest.fixture(scope="module")
def address():
    with LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as cluster:
        yield cluster.scheduler_address


@pytest.fixture
def run(address, tmp_path):
    def run(yaml, code="", executor=address, files=None, **given):
        header = f'"""\n@rote-frontmatter\n---\n{textwrap.dedent(yaml)}\n---\n"""\nimport os\n'
        for name, text in {"main.py": header + textwrap.dedent(code), **(files or {})}.items():
            (tmp_path / "flow" / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "flow" / name).write_text(text)
        return run_flow(file.load(tmp_path / "flow" / "main.py"), given, Options(executor=executor))

    return run


def test_the_result_is_the_local_one(run, server):
    server.answer = lambda seen: [{"id": 1234567890123456789, "n": 2}, {"id": 2, "n": 3}]
    yaml = f"""
        steps:
          rows: {{type: http, method: GET, url: '{server.url}'}}
          table: {{type: python, inputs: {{rows: $rows}}}}
          cube: {{type: python, for_each: '@rows{{.[].n}}', inputs: {{n: $item, table: $table}}}}
          shout: {{type: process.exec, for_each: '@cube{{.[]}}', argv: [sh, '@resource{{say.sh}}', $item]}}
    """
    code = """
        from dataclasses import dataclass
        from helper import power

        @dataclass
        class Table:
            frame: object
            total: int

        def table(rows):
            return Table(rows.to_pandas(), rows.query("map(.n) | add"))

        def cube(n, table):
            return power(n) + table.total

        def present(run, out):
            assert isinstance(run["table"], Table)
            out.result([run["table"].frame, run["shout"].query("map(.stdout.text)")])
    """
    files = {"helper.py": "def power(n):\n    return n**3", "resources/say.sh": "echo $1!"}
    there, here = run(yaml, code, files=files), run(yaml, code, executor=None)
    assert there.require_ok().output.json == here.output.json == [server.answer(None), ["13!\n", "32!\n"]]
    places = [outcome.message for outcome in there.steps.values()]
    assert places == ["", "on the cluster", "2 on the cluster", "2 on the cluster"]


def test_a_program_runs_under_a_worker_where_the_caller_stands(run):
    result = run("steps: {a: {type: process.exec, argv: [sh, -c, 'echo $$PPID; pwd']}}").result
    parent, directory = result["a"]["stdout"]["text"].split()
    assert (int(parent) != os.getpid(), directory) == (True, str(Path.cwd()))


@pytest.mark.parametrize(
    "line",
    [
        "import httpx; httpx.get(url)",
        "import urllib.request; urllib.request.urlopen(url)",
        "import httpx, concurrent.futures as f; f.ThreadPoolExecutor().submit(httpx.get, url).result()",
        "import rote_jupyter as rote; rote.workspace().request('GET', url)",
        "import rote_jupyter as rote, httpx; rote.secret('SHOP_TOKEN'); httpx.get(url)",
        "import httpx; open('here.txt', 'w').close(); httpx.get(url)",
        "import httpx\n    try: httpx.get(url)\n    except BaseException: pass",
    ],
)
def test_a_step_that_reaches_out_runs_on_the_driver_and_only_there(run, server, line, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "a-token-for-tests")
    yaml = f"steps: {{a: {{type: python, inputs: {{url: '{server.url}'}}}}}}"
    done = run(yaml, f"def a(url):\n    {line}\n    return os.getpid()")
    assert (done.result, len(server.seen)) == ({"a": os.getpid()}, 1)
    assert done.steps["a"].message.startswith("on the driver: ")


def test_a_write_inside_a_step_still_meets_the_guard(run, server):
    done = run("steps: {a: {type: python}}", f"import httpx\ndef a():\n    httpx.post('{server.url}')")
    assert (done.steps["a"].error.code, server.seen) == ("write_guard_confirm_required", [])


def test_a_secret_never_leaves(run):
    yaml = """
        parameters: [{name: key, secret: true}]
        steps:
          a: {type: python, inputs: {key: $key}}
          b: {type: process.exec, argv: [sh, -c, 'echo $$PPID', $key]}
    """
    for key in ("short", "long-enough-to-search-for"):
        result = run(yaml, "def a(key):\n    return os.getpid()", key=key).result
        assert result["a"] == int(result["b"]["stdout"]["text"]) == os.getpid()


def test_an_error_names_its_line(run):
    with pytest.raises(RunFailed, match=r"ZeroDivisionError.*line 9: return 1 / 0"):
        run("steps: {a: {type: python}}", "def a():\n    return 1 / 0").require_ok()


def test_a_missing_scheduler_or_extra_is_explained(run, monkeypatch):
    with pytest.raises(RoteError, match="Cannot reach a Dask scheduler"):
        run("name: a", executor="nonsense://127.0.0.1:1")
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(MissingExtra, match="dask"):
        run("name: a")


def test_a_fan_out_survives_the_loss_of_a_worker(run, tmp_path):
    code = f"""
        def square(n):
            if n == 5 and not os.path.exists("{tmp_path}/died"):
                open("{tmp_path}/died", "w").close()
                os._exit(1)
            return n * n
    """
    done = run(
        f"steps: {{square: {{type: python, for_each: {list(range(12))}, inputs: {{n: $item}}}}}}", code
    )
    assert done.result == {"square": [n * n for n in range(12)]}
    assert (tmp_path / "died").exists() and done.steps["square"].message == "12 on the cluster"


def test_a_worker_without_the_drivers_files_uses_the_resources_it_was_sent(run, monkeypatch):
    process = Cluster.process
    monkeypatch.setattr(Cluster, "process", lambda *arguments: process(*arguments[:-1], "/no/such/witness"))
    Path("here.txt").write_text("here")
    yaml = """
        steps:
          sent: {type: process.exec, argv: [sh, '@resource{where.sh}']}
          kept: {type: process.exec, argv: [cat, here.txt]}
    """
    done = run(yaml, files={"resources/where.sh": "echo $0"})
    assert "/rote-" in done.result["sent"]["stdout"]["text"]
    assert done.result["kept"]["stdout"]["text"] == "here"
    assert done.steps["kept"].message.startswith("on the driver")
