import shutil

import pytest

from rote_jupyter import demo
from rote_jupyter.errors import UsageError
from tests.graph.repos import notebook
from tests.support import ROOT

ADR = "docs/adr/0006-provenance.md"


def keys(found, part):
    return [one["key"] for one in found[part]]


def test_only_symbols_changed_since_the_merge_base_are_listed(shop, rote):
    shop.git("branch", "work")
    shop.write({"later.py": "def later(): ..."})
    shop.commit()
    shop.git("checkout", "-q", "work")
    shop.edit("shop/store.py", "return id", "return -id")
    shop.commit()
    shop.write({"new.py": "def new(): ..."})
    found = rote("graph review --base main")
    assert [(one["change"], one["key"]) for one in found["changed"]] == [
        ("added", "file:new.py"),
        ("added", "sym:python:new.py#new"),
        ("changed", "sym:python:shop/store.py#Store::load"),
    ]
    assert keys(found, "decisions") == ["adr:0006"]
    assert found["ok"]


def test_a_notebook_that_calls_what_was_removed_is_affected(shop, rote):
    shop.write({"a.ipynb": notebook("from shop import Store\nStore().load(1)"), "b.ipynb": notebook("1")})
    shop.commit()
    shop.edit("shop/store.py", "def load", "def fetch")
    assert keys(rote("graph review"), "notebooks") == ["file:a.ipynb"]


def test_a_changed_function_reaches_the_flows_that_use_it_and_those_that_run_them(shop, rote):
    def flow(name, step, body=""):
        return f'"""\n@rote-frontmatter\n---\nname: {name}\nsteps:\n  one: {step}\n---\n"""\n{body}'

    code = "from shop import Store\ndef one(): Store().save(1)"
    shop.write({"flows/inner/main.py": flow("inner", "{type: python}", code)})
    shop.write({"flows/outer/main.py": flow("outer", "{type: flow, flow: inner}")})
    shop.write({"flows/apart/main.py": flow("apart", "{type: python}", code.replace("save", "load"))})
    shop.write({"a.ipynb": notebook("%rote flow run outer")})
    shop.commit()
    shop.edit("shop/store.py", "return order", "return None")
    found = rote("graph review")
    assert keys(found, "flows") == ["flow:flows/inner/main.py", "flow:flows/outer/main.py"]
    assert keys(found, "notebooks") == ["file:a.ipynb"]


@pytest.mark.parametrize(
    ("file", "old", "new", "code"),
    [
        ("shop/store.py", "def check", "def verify", "broken_link"),
        (ADR, "shop/store.py", "shop/gone.py", "broken_link"),
        (ADR, "See", "[Read](0001-gone.md)", "broken_link"),
        ("shop/store.py", "@rto:0006", "@rto:0007", "unknown_adr"),
        (ADR, "Accepted", "Superseded by 0007", "inactive_adr"),
        (ADR, "status: Accepted", "", "malformed_adr"),
        (ADR, "title: The", "title: [The", "malformed_adr"),
    ],
)
def test_drift(shop, rote, file, old, new, code):
    assert rote("graph review").exit_status == 0
    shop.edit(file, old, new)
    found = rote("graph review")
    assert {problem["code"] for problem in found["drift"]} == {code}
    assert found.exit_status == 1


def test_a_duplicate_id_is_drift_until_it_is_mended(shop, rote):
    shop.write({"docs/adr/0006-other.md": "# Other\nStatus: accepted\n"})
    assert [problem["code"] for problem in rote("graph review")["drift"]] == ["duplicate_adr"]
    shop.write({"docs/adr/0006-other.md": None})
    assert rote("graph review")["ok"]
    assert rote("graph path 0006 check")["found"]


def test_examples_wiki_pages_constants_and_history_are_not_drift(shop, rote):
    shop.edit(ADR, "See", "[[shop/store.py#LIMIT]] [[shop]] `[[no.py#x]]`\n```\n[[no.py]]\n```\nSee")
    shop.write(
        {
            "notes.md": "[[Some page]] and df[['a.b']]",
            "docs/adr/0001-old.md": "# Old\nStatus: superseded\n[[gone.py#x]]",
        }
    )
    assert rote("graph review")["drift"] == []


def test_a_base_that_is_no_commit(shop, rote):
    for base in ("nowhere", "--output=x"):
        with pytest.raises(UsageError, match="--base"):
            rote(f"graph review --base={base}")


def test_on_this_repository(repo, rote, cli):
    for part in ("rote_jupyter", "docs", "tests", "notebooks"):
        shutil.copytree(ROOT / part, repo.root / part, ignore=shutil.ignore_patterns("__pycache__"))
    repo.commit()
    spec = "rote_jupyter/demo/bikes.yaml"
    rote(f"adapter new bikes {spec} --base-url {demo.start(0).url} --token-env ROTE_DEMO_TOKEN")
    rote("crystallize rides-by-sky --from notebooks/tour.ipynb --target by_sky --drop")
    rote("call bikes cities/list --as cities")
    rote("call bikes cities/get city=larkhaven")
    rote("crystallize cities --target cities")
    flow, tool = "flow:local/rides-by-sky", "tool:bikes/rides/list"

    cell = next(key for key in keys(rote(f"graph impact {tool}"), "cells") if "tour.ipynb" in key)
    assert rote(f"graph path {cell} rides-by-sky")["nodes"] == [cell, tool, flow]
    assert rote("graph path rides-by-sky tour.ipynb")["edges"][0]["kind"] == "came_from"
    assert rote("graph path unit:test@1 cities/list")["edges"][0]["provenance"] == "recorded"
    assert ("draft", flow) in [(item["category"], item["key"]) for item in rote("graph debt")]
    assert rote("graph review")["drift"] == []

    repo.edit(spec, "operationId: rides/list", "operationId: rides/search")
    for _ in ("the spec has changed", "the adapter has too"):
        found = rote("graph review --base main")
        assert keys(found, "flows") == [flow]
        assert "file:notebooks/tour.ipynb" in keys(found, "notebooks")
        assert any("rides/list: it was removed" in problem["message"] for problem in found["drift"])
        rote("adapter update bikes --yes")
    assert flow in [item["key"] for item in rote("graph debt --kind drifted")]

    repo.edit("rote_jupyter/executor/door.py", "class Executor", "class Door")
    assert (
        "names Executor, which rote_jupyter/executor/door.py does not"
        in cli("graph", "review", status=1).stdout
    )
