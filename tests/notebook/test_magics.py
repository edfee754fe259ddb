"""The magic line, re-running cells, and what the tracker may and may not do."""

import gc
import weakref

import pytest

from rote_jupyter.errors import BadReference, ConfirmationRequired, NotFound, QueryError
from tests.shell import Notebook

USER = "user = %rote call shop users/get name=ada"


@pytest.fixture
def data(nb, server):
    server.answer = lambda _: {"id": 7, "a": 3, "name": "x # y", "dist-tags": {"latest": "1.2"}, "xs": [1, 2]}
    nb.run(f"%rote GET {server.url}")
    return nb


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("@1 '{id}'", {"id": 7}),
        ("@1 .name?", "x # y"),
        ("@1 .a -1", 2),
        ("@1 .dist-tags.latest", "1.2"),
        ("@1 .id  # which one?", 7),
        ('@1 select(.name == "x # y") | .id', 7),
        ("@1 '.a as $a | $a'", 3),
        ("query @1 .xs[] --all", [1, 2]),
    ],
)
def test_jq_arrives_as_typed(data, line, expected):
    data.run(f"x = %rote {line}")
    assert data["x"] == expected


def test_a_results_type_never_depends_on_the_data(data):
    assert isinstance(data.error("x = %rote @1 .xs[]"), QueryError)
    assert data.run("%rote @1 .xs[]").values == [1, 2]


def test_a_magic_in_a_function_sees_its_locals(nb, shop):
    nb.run(
        "who = 'global'\ndef look(who):\n    user = %rote call shop users/get name=$who\n    return user['login']"
    )
    assert nb.run("look('local')") == "local"


def test_a_question_in_a_string_is_left_alone(nb):
    assert nb.run('"""\n%rote really?\n"""') == "\n%rote really?\n"


def test_a_product_error_is_a_short_message(nb):
    error = nb.error("%rote call nowhere tool")
    assert len(error._render_traceback_()) == 1
    assert "rote_jupyter/" not in nb.shown.stdout


def test_each_magic_of_a_cell_shows_its_value(nb, shop):
    nb.run(f"{USER}\n%rote @user .login\n%rote ps")
    assert [output.data["text/plain"][:7] for output in nb.shown.outputs if output.data["text/plain"]][
        :2
    ] == ["@1 user", '"ada"']


def test_names_and_variables(nb, shop):
    nb.run("%rote call shop users/get name=ada --as first", "%rote @first .id -s number", "%rote set who=bo")
    assert (nb["first"].id, nb["number"]) == (1, 10294)
    assert "Did you mean $who?" in str(nb.error("%rote call shop users/get name=$whoo"))
    nb.run("who = 'cy'")
    assert "both a Python variable" in str(nb.error("%rote call shop users/get name=$who"))
    nb.run("%rote unset who", "%rote call shop users/get name=$who")
    assert shop.seen[-1].path == "/users/cy"


@pytest.mark.parametrize("id", ["cell-a", None])
def test_running_a_cell_again_makes_a_new_unit_and_moves_its_name(nb, shop, id):
    nb.run(USER, id=id)
    nb.run("number = user['id'] + 0", "order = %rote call shop orders/get id=$number")
    nb.run(USER.replace("ada", "bo"), id=id)
    assert (nb["user"].id, nb.run("%rote show @1").superseded_by) == (3, 3)
    assert nb.run("%rote @1 .login").values == ["ada"]
    assert [row["state"] for row in nb.run("%rote ls")] == ["superseded", "stale", "ok"]
    error = nb.error("%rote call shop orders/get id=@1{.id}")
    assert (type(error), error.code) == (BadReference, "superseded")
    nb.run("%rote tag @1 old", "%rote call shop orders/get id=@old{.id}")
    assert shop.seen[-1].path == "/orders/10294"


def test_an_edited_python_cell_makes_what_follows_stale(nb, shop):
    nb.run("number = 5", id="a")
    nb.run("double = number * 2", id="b")
    nb.run("%rote call shop orders/get id=$double", "%rote call shop orders/get id=1")
    nb.run("number = 5", id="a")
    assert [node.state for node in nb.run("%rote dag").nodes] == ["ok", "ok"]
    nb.run("number = 6", id="a")
    assert [node.state for node in nb.run("%rote dag").nodes] == ["stale", "ok"]


def test_a_write_is_approved_sent_and_then_remembered(nb, shop):
    cell = "note = %rote call shop notes/create text=hello"
    error = nb.error(cell)
    assert isinstance(error, ConfirmationRequired)
    nb.run(f"%rote guard confirm {error.details['nonce_token']}")
    assert shop.writes == []
    nb.run(cell, cell)
    assert (nb["note"]["id"], len(shop.writes)) == (1, 1)
    assert "already sent" in nb["note"].notice
    assert isinstance(nb.error(f"{cell} --again"), ConfirmationRequired)


def test_a_recorded_cell_keeps_a_dataframe_and_its_sources(nb, shop):
    nb.run(USER, "import pandas as pd")
    unit = nb.run(
        "%%rote cell --as frame\nids = [user['id'], None]\npd.DataFrame({'id': pd.array(ids, 'Int64')})"
    )
    assert ("parquet" in unit.entry.media_type, {use.unit for use in unit.entry.uses}) == (True, {1})
    assert unit.to_pandas().equals(nb["frame"])
    assert "no JSON form" in str(nb.error("%%rote cell\nobject()"))


def test_replay_serves_run_all_from_the_last_kernel(shop):
    cells = [USER, "import requests", f"own = requests.get('{shop.url}/users/bo').json()"]
    with Notebook() as first:
        first.run("%rote capture on", *cells)
        own = first["own"]
    shop.seen.clear()
    with Notebook() as second:
        second.run("%rote replay last", *cells)
        assert (second["user"].id, second["user"]["login"], second["own"]) == (1, "ada", own)
        assert isinstance(second.error(USER.replace("ada", "cy")), NotFound)
        assert shop.seen == []
        second.run("%rote replay off", USER)
    assert len(shop.seen) == 1


def test_tracking_keeps_no_deleted_value_alive(nb, shop):
    nb.run("class Big(dict): pass", "big = Big(name='ada')", "%rote call shop users/get name=@big{.name}")
    watcher = weakref.ref(nb["big"])
    nb.run("%rote dag", "%rote crystallize kept", "del big")
    gc.collect()
    assert watcher() is None


@pytest.mark.parametrize(
    "cell",
    ["def broken(:", "1 / 0", "x = " + "(" * 90 + ")" * 90, "%%nonsense\n1", "'\\ud800'", "raise SystemExit"],
)
def test_no_cell_breaks_the_tracker(nb, shop, cell):
    nb.run(USER, "who = 'bo'")
    nb.shell.run_cell(cell, store_history=True)
    nb.run("%rote call shop users/get name=$who --as bo")
    assert list(nb.run("%rote crystallize fine").flow.steps) == ["user", "bo"]


def test_a_script_that_keeps_no_history_is_tracked(shop):
    with Notebook(load=False) as script:
        text = (
            f"%load_ext rote_jupyter\n{USER}\nn = user['id'] + 1\nmade = %rote crystallize script --target n"
        )
        script.shell.run_cell(text, store_history=False).raise_error()
        assert list(script["made"].flow.steps) == ["user", "n"]
