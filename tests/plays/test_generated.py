"""`crystallize --lang ts` and `flow template create`."""

import pytest

from rote_jupyter import run_flow
from rote_jupyter.errors import CrystallizeError

BIG = 1234567890123456789


def test_a_play_gives_what_the_python_flow_does(rote, shop, server, tmp_path):
    server.answer = lambda seen: {"ids": [BIG, 2], "asked": seen.target}
    rote("set q=hats")
    rote("call shop items/list 'q=$q costs $$q */' --as found")
    rote("call shop getItem id=$item --each @found{.ids[]} --as details")
    rote("@details 'map(.asked) | sort' -s asked")
    rote("proc run --as where -- pwd")
    targets = "--target asked --target details --target where"
    rote(f"crystallize in-py {targets}")
    path = rote(f"crystallize in-ts --lang ts {targets}").path
    assert "gives the recorded result" in rote("flow test in-ts").text
    python, play = (run_flow(name, {"q": "caps"}).output.json for name in ("in-py", "in-ts"))
    assert path.name == "main.ts"
    assert play.pop("where")["stdout"] == python.pop("where")["stdout"]
    assert play == python and play["details"][0]["ids"] == [BIG, 2]
    assert [seen.query["q"] for seen in server.seen if seen.query][-1] == "caps costs $q */"


def test_python_is_refused(rote, shop, tmp_path):
    import nbformat
    from nbformat.v4 import new_code_cell, new_notebook

    cells = ["found = %rote call shop items/list", "total = len(found.json())"]
    nbformat.write(new_notebook(cells=[new_code_cell(cell) for cell in cells]), "n.ipynb")
    with pytest.raises(CrystallizeError, match=r"(?s)needs Python.*total = len.*--lang py"):
        rote("crystallize x --lang ts --from n.ipynb --target total")
    rote("crystallize x --lang ts --from n.ipynb --target found")
    assert run_flow("x").result["path"] == "/items"


def test_a_template_takes_the_required_arguments_and_the_page_size(rote, shop, server):
    import rote_jupyter

    rote_jupyter.add_adapter("spare", shop.settings.source)
    rote("call shop getItem id=5 q=hats limit=10")
    flow = rote("flow template create --workspace test --name t --adapters adapter/shop,spare").flow
    assert (flow.adapters, set(flow.pins)) == (["shop", "spare"], {"shop", "spare"})
    rote(f"deno run --allow-all {flow.path} 6 50")
    assert server.seen[-1].target == "/items/6?q=hats&limit=50"
