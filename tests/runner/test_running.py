"""Scheduling, parameters, failure, resuming and output."""

import json
import textwrap
import threading
from pathlib import Path

import pytest

import rote_jupyter as rote
from rote_jupyter.errors import BadArgument, DriftError, FlowError, RunFailed

CHAIN = """
parameters:
  - {name: who, type: string, required: true}
  - {name: page, type: integer}
steps:
  user: {endpoint: adapter/shop, method: users/get, params: {name: $who}}
  other: {endpoint: adapter/shop, method: users/get, params: {name: other}}
  orders: {endpoint: adapter/shop, method: orders/list, params: {user_id: '@user{.id}', page: $page}}
  each: {endpoint: adapter/shop, method: orders/get, params: {id: $id}, for_each: '.[]', depends_on: [orders]}
  total: {type: python, function: total, inputs: {orders: $each}}
"""
TOTAL = """
def total(orders):
    print("adding")
    return sum(order["total"] for order in orders)

def present(run, out):
    out.human(f"Other is {run['other']['id']}")
    out.summary(f"total {run['total']}")
    out.result({"total": run["total"]})
"""


def flow(front, body=""):
    Path("main.py").write_text(
        f'"""\n@rote-frontmatter\n---\nname: f{front}---\n"""\n{textwrap.dedent(body)}'
    )
    return "main.py"


def failed(*arguments, **options):
    with pytest.raises(RunFailed) as error:
        rote.run_flow(*arguments, **options)
    return error.value.run


def statuses(run):
    return {name: outcome.status for name, outcome in run.steps.items()}


def test_independent_steps_overlap_and_an_unset_parameter_is_left_out(shop):
    shop.meet(2)
    assert rote.run_flow(flow(CHAIN, TOTAL), {"who": "ada"}).result == {"total": 73.5}
    assert [seen.query for seen in shop.seen if seen.path == "/orders"] == [{"user_id": "10294"}]


def test_a_step_does_not_wait_for_a_slow_stranger(shop):
    reached = threading.Event()

    def answer(seen):
        if seen.path == "/orders":
            reached.set()
        return shop.route(seen) if seen.path != "/users/other" or reached.wait(20) else (400, {})

    shop.answer = answer
    assert rote.run_flow(flow(CHAIN, TOTAL), {"who": "ada"}).ok


def test_a_fan_out_is_bounded(server):
    lock, inside, most, three = threading.Lock(), [0], [0], threading.Barrier(3, timeout=20)

    def answer(seen):
        with lock:
            inside[0] += 1
            most[0] = max(most[0], inside[0])
        three.wait()
        with lock:
            inside[0] -= 1
        return int(seen.path[1:])

    server.answer = answer
    step = f"type: http, url: '{server.url}/$item', for_each: {list(range(12))}, max_concurrency: 3"
    steps = f"\nsteps:\n  n: {{{step}}}\n"
    assert (rote.run_flow(flow(steps)).result, most) == ({"n": list(range(12))}, [3])


@pytest.mark.parametrize(
    ("query", "ids"), [(".xs // []", [1, 2]), (".xs[]", [1, 2]), (".lists[]", [[3]]), (".xs[0]", [1])]
)
def test_a_fan_out_takes_a_list_or_a_stream(query, ids):
    steps = f"""
steps:
  data: {{type: python}}
  each: {{type: python, inputs: {{x: $item}}, for_each: '{query}', depends_on: [data]}}
"""
    body = "def data(): return {'xs': [1, 2], 'lists': [[3]]}\ndef each(x): return x"
    assert rote.run_flow(flow(steps, body)).result == {"each": ids}


def test_a_failure_blocks_only_its_dependents_and_resume_repeats_nothing(shop):
    shop.broken.add("/orders/102941")
    run = failed(flow(CHAIN, TOTAL), {"who": "ada"})
    assert list(statuses(run).values()) == ["completed", "completed", "completed", "failed", "blocked"]
    assert "shop orders/get: 1 of 3 items failed" in run.ledger()
    assert run.output.human_text.startswith("Other is")
    shop.broken.clear()
    shop.seen.clear()
    resumed = rote.run_flow("main.py", resume="latest")
    assert [seen.path for seen in shop.seen] == ["/orders/102941"]
    assert (resumed.id, resumed.result, statuses(resumed)["user"]) == (run.id, {"total": 73.5}, "restored")
    with pytest.raises(BadArgument, match="That run had who=ada"):
        rote.run_flow("main.py", {"who": "bo"}, resume="latest")


def test_resume_after_fixing_a_function_runs_it_alone(shop):
    run = failed(flow(CHAIN, TOTAL.replace('"total"] for', '"totl"] for')), {"who": "ada"})
    assert "KeyError: 'totl' (line" in run.steps["total"].message
    shop.seen.clear()
    assert rote.run_flow(flow(CHAIN, TOTAL), resume="latest").result == {"total": 73.5}
    assert shop.seen == []


def test_a_value_that_cannot_be_stored_is_recomputed_without_repeating_its_write(shop):
    steps = """
steps:
  made: {type: python, function: make}
  user: {endpoint: adapter/shop, method: users/get, params: {name: ada}, depends_on: [made]}
  both: {type: python, function: both, inputs: {made: $made, user: $user}}
"""
    body = """
    import rote_jupyter as rote
    def make():
        rote.run("call shop orders/get id=1")
        return {rote.run("call shop notes/create text=once")["id"]}
    def both(made, user):
        return [type(made).__name__, *made, user["login"]]
    """
    nonce = failed(flow(steps, body)).steps["made"].error.details["nonce_token"]
    shop.broken.add("users")
    failed("main.py", resume="latest", nonce=nonce)
    shop.broken.clear()
    assert rote.run_flow("main.py", resume="latest").result == {"both": ["set", 1, "ada"]}
    assert [seen.path for seen in shop.seen] == ["/orders/1", "/notes", "/users/ada", "/users/ada"]


def test_a_function_that_passed_on_an_errors_body_runs_again(shop):
    steps = "\nsteps:\n  user: {type: python}\n  login: {type: python, inputs: {user: $user}}\n"
    body = f"""
    import requests
    def user(): return requests.get("{shop.url}/users/ada").json()
    def login(user): return user["login"]
    """
    shop.broken.add("users")
    assert statuses(failed(flow(steps, body))) == {"user": "completed", "login": "failed"}
    shop.broken.clear()
    assert rote.run_flow("main.py", resume="latest").result == {"login": "ada"}


def test_dataframes_are_restored_exactly(shop):
    steps = """
steps:
  made: {type: python, function: make, outputs: [frame, count]}
  user: {endpoint: adapter/shop, method: users/get, params: {name: ada}, depends_on: [made]}
  kinds: {type: python, function: kinds, inputs: {frame: '@made{.frame}', n: '@made{.count}'}, depends_on: [user]}
"""
    body = """
    import pandas as pd
    def make():
        open("calls", "a").write("x")
        return pd.DataFrame({"id": pd.array([2**60 + 1, None], "Int64")}), 2
    def kinds(frame, n):
        return [str(frame.id.dtype), frame.id[0], n]
    """
    shop.broken.add("users")
    failed(flow(steps, body))
    shop.broken.clear()
    assert rote.run_flow("main.py", resume="latest").result == {"kinds": ["Int64", 2**60 + 1, 2]}
    assert Path("calls").read_text() == "x"


def test_a_false_condition_skips_a_step_and_what_follows(shop):
    steps = """
parameters: [{name: deep, type: boolean, default: 'false'}]
steps:
  user: {endpoint: adapter/shop, method: users/get, params: {name: ada}}
  boss:
    endpoint: adapter/shop
    method: users/get
    params: {name: '@user{.boss.login}'}
    execution:
      condition:
        all:
          - compare: {left: {param: deep}, op: eq, right: true}
          - compare: {left: {step: user, path: .id}, op: gt, right: 0}
  next: {endpoint: adapter/shop, method: orders/get, params: {id: '@boss{.id}'}}
"""
    assert statuses(rote.run_flow(flow(steps))) == {"user": "completed", "boss": "skipped", "next": "skipped"}
    assert set(statuses(rote.run_flow("main.py", {"deep": "yes"})).values()) == {"completed"}


def test_the_three_outputs_and_rendering_a_past_run(shop, cli):
    first = cli("flow", "run", flow(CHAIN, TOTAL), "ada", "--page", "1", "--output=json")
    assert (first.json, first.stderr) == ({"total": 73.5}, "adding\n")
    shop.seen.clear()
    again = ["flow", "run", "main.py", "--resume", "latest"]
    assert cli(*again, "--output=json").stdout == first.stdout
    assert cli(*again, "--output=summary").stdout == "total 73.5\n"
    assert "Other is 10546" in cli(*again).stdout
    assert cli("flow", "run", "main.py", "who=bo", "--dry-run", "--json").json["layers"][0] == [
        "user",
        "other",
    ]
    assert shop.seen == []


def test_a_presentation_that_throws_keeps_the_ledger(shop):
    run = failed(flow(CHAIN, TOTAL.replace("out.summary", "out.sumary")), {"who": "ada"})
    assert set(statuses(run).values()) == {"completed"}
    assert "AttributeError" in run.ledger()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "needs who"),
        ("whoo=x", "Did you mean who?"),
        ("x page=two", "page takes an integer"),
        ("x 1 2", "no parameter left"),
    ],
)
def test_bad_parameters_stop_the_run_before_any_step(shop, rote, words, message):
    with pytest.raises(BadArgument, match=message):
        rote(f"flow run {flow(CHAIN, TOTAL)} {words}")
    assert shop.seen == []


@pytest.mark.parametrize(
    ("front", "message"),
    [
        ("\nsteps: [1\n", "not valid YAML"),
        ("\nsteps: [a]\n", "`steps` has the wrong shape"),
        ("\nsteps: {a: {type: htp}}\n", "Did you mean http?"),
        ("\nsteps: {aa: {type: python}, b: {type: python, depends_on: [aaa]}}\n", "Did you mean aa?"),
        ("\nsteps: {a: {type: python, inputs: {x: '@a{.}'}}}\n", "wait for each other"),
        ("\nmetadata: {flow_format: 99}\n", "Upgrade"),
    ],
)
def test_a_bad_flow_file_is_one_short_message(front, message):
    with pytest.raises(FlowError, match=message):
        rote.run_flow(flow(front))


def test_a_changed_adapter_refuses_the_run(shop, rote, tmp_path):
    rote("call shop users/get name=ada")
    rote("crystallize pinned")
    spec = json.loads((tmp_path / "shop.json").read_text())
    spec["paths"]["/users/{name}"]["get"]["parameters"].append(
        {"name": "org", "in": "query", "required": True}
    )
    (tmp_path / "shop.json").write_text(json.dumps(spec))
    rote(f"adapter new shop {tmp_path / 'shop.json'}")
    with pytest.raises(DriftError, match="fingerprint mismatch"):
        rote("flow run pinned")
    assert len(shop.seen) == 1
