"""A flow that calls a flow, and `flow run` as a unit."""

import sys
import textwrap

import pytest

from rote_jupyter import run_flow
from rote_jupyter.errors import CallFailed, ConfirmationRequired, FlowError, RunFailed
from rote_jupyter.runner.steps.flow import run_of


@pytest.fixture
def flow(home):
    def flow(name, yaml, code="", vendor="local"):
        path = home / "flows" / vendor / name / "main.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f'"""\n@rote-frontmatter\n---\n{textwrap.dedent(yaml)}\n---\n"""\n{code}')
        return path

    return flow


@pytest.fixture
def flows(flow, server):
    """`look` reads. `order` writes, then reads a page that a test may break."""
    present = "def present(run, out):\n    out.result(run['get']['query'])"
    head = "parameters: [{name: n, type: integer}, {name: note}]\nsteps:\n"
    get = f"  get: {{type: http, method: GET, url: '{server.url}/look', params: {{n: $n, note: $note}}"
    post = f"  post: {{type: http, method: POST, url: '{server.url}/orders', json: {{n: $n}}}}\n"
    flow("look", head + get + "}", present)
    flow("order", head + post + get + ", depends_on: [post]}", present)


def posts(server):
    return [seen.json for seen in server.seen if seen.method == "POST"]


def stopped(*arguments, **options):
    with pytest.raises(RunFailed) as caught:
        run_flow(*arguments, **options)
    return caught.value


def test_a_step_consumes_another_flows_result(flow, flows):
    yaml = """
        steps:
          first: {type: flow, flow: look, params: {n: 1, note: $$n}}
          rest: {type: flow, flow: ../look/main.py, for_each: [2, 3], params: {n: $item, note: '@first{.note}'}}
    """
    flow("outer", yaml)
    assert run_flow("outer").result == {"rest": [{"n": "2", "note": "$n"}, {"n": "3", "note": "$n"}]}


def test_a_name_means_the_callers_own_vendors_flow_first(flow, flows):
    flow("look", "name: look", "def present(run, out):\n    out.result('theirs')", vendor="acme")
    flow("outer", "steps: {a: {type: flow, flow: look}}", vendor="acme")
    assert run_flow("outer").result == {"a": "theirs"}


def test_a_nonce_passes_down_and_a_resume_repeats_no_write(flow, flows, server):
    flow("middle", "steps: {a: {type: flow, flow: order, params: {n: 1}}}")
    flow("outer", "steps: {b: {type: flow, flow: middle}}")
    held = stopped("outer")
    assert held.code == "write_guard_confirm_required" and not server.seen
    echo, server.answer = server.answer, lambda seen: (404, {}) if seen.method == "GET" else {}
    assert "404" in str(stopped("outer", resume="latest", nonce=held.details["nonce_token"]))
    server.answer = echo
    assert run_flow("outer", resume="latest").result == {"b": {"a": {"n": "1"}}}
    assert posts(server) == [{"n": 1}]


def test_after_a_write_other_parameters_need_again(flow, flows, server):
    flow("outer", "steps: {a: {type: flow, flow: order, params: {n: 1}}}")
    server.answer = lambda seen: (404, {}) if seen.method == "GET" else {}
    stopped("outer", resume="latest", nonce=stopped("outer").details["nonce_token"])
    flow("outer", "steps: {a: {type: flow, flow: order, params: {n: 2}}}")
    assert stopped("outer", resume="latest").code == "write_outcome_unknown"
    assert stopped("outer", resume="latest", again=True).code == "write_guard_confirm_required"
    assert posts(server) == [{"n": 1}]


def test_a_cycle_is_refused_before_any_step(flow, server):
    first = f"first: {{type: http, method: GET, url: '{server.url}'}}"
    flow("a", f"steps: {{{first}, next: {{type: flow, flow: b}}}}")
    flow("b", "steps: {next: {type: flow, flow: a}}")
    with pytest.raises(FlowError, match="a → b → a"):
        run_flow("a")
    assert not server.seen
    flow("c", "parameters: [{name: to, default: c}]\nsteps: {next: {type: flow, flow: $to}}")
    assert "c → c" in str(stopped("c"))


def test_a_recorded_run_is_a_unit_that_crystallizes(rote, flows, server):
    rote("set n=4")
    unit = rote("flow run look $n --note hello --as first")
    assert (unit.id, unit["n"]) == (1, "4")
    assert run_of(unit).steps["get"].unit.status == 200
    rote("flow run look n=5 note=@first{.note} --as second")
    flow = rote("crystallize both --target second").flow
    params = {"n": "5", "note": "@first{.note}"}
    step = {"type": "flow", "flow": "look", "params": params, "depends_on": ["first"]}
    assert flow.steps["second"].definition == step
    assert "gives the recorded result" in rote("flow test both").text
    assert len(server.seen) == 2
    assert run_flow("both", {"n": 9}).result == {"n": "5", "note": "hello"}
    assert server.seen[2].query["n"] == "9"


def test_repeating_the_line_reads_afresh_but_writes_once(rote, flows, server):
    rote("flow run look 1 --as a")
    rote("flow run look 1 --as a")
    assert len(server.seen) == 2
    with pytest.raises(ConfirmationRequired) as held:
        rote("flow run order 1 --as b")
    rote(f"guard confirm {held.value.details['nonce_token']}")
    assert rote("flow run order 1 --as b").notice is None
    assert "no write was sent again" in rote("flow run order 1 --as b").notice
    with pytest.raises(ConfirmationRequired) as held:
        rote("flow run order 1 --as b --again")
    assert len(posts(server)) == 1
    rote(f"flow run order 1 --as b --again --nonce {held.value.details['nonce_token']}")
    assert len(posts(server)) == 2


def test_a_failed_run_is_recorded_and_then_raises(rote, flows, server):
    server.answer = lambda seen: (404, {})
    with pytest.raises(CallFailed, match=r"get +failed") as caught:
        rote("flow run look 1 --as a")
    assert run_of(caught.value.unit).status == "failed"


def test_in_a_notebook_it_joins_the_python_around_it(flows, server, cli):
    import nbformat
    from nbclient import NotebookClient

    cells = [
        "%load_ext rote_jupyter",
        "%%rote params\nn = 3",
        "r = %rote flow run look n=$n",
        "double = int(r['n']) * 2",
        "s = %rote flow run look n=$double",
        "%rote crystallize twice --target s",
    ]
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in cells])
    NotebookClient(notebook).execute()
    assert "completed" in str(notebook.cells[2].outputs)
    nbformat.write(notebook, "saved.ipynb")
    cli("crystallize", "again", "--from", "saved.ipynb", "--target", "s")
    for name in ("twice", "again"):
        assert cli("flow", "run", name, "n=10", "--output=json").json == {"n": "20"}


def test_what_a_flow_prints_is_redacted(flow, capsys, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "a-token-for-tests")
    flow(
        "inner",
        "steps: {a: {type: python}}",
        "import rote_jupyter\ndef a():\n    print(rote_jupyter.secret('SHOP_TOKEN'))",
    )
    flow("outer", "steps: {a: {type: flow, flow: inner, for_each: [1, 2]}}")
    before = sys.stdout
    run_flow("outer")
    assert capsys.readouterr().out.count("~redacted.SHOP_TOKEN") == 2
    assert sys.stdout is before
