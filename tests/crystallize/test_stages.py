"""What each stage keeps, asks about, and refuses."""

import datetime as dt
import json
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import rote_jupyter as rote
from rote_jupyter.errors import CrystallizeError, PartialResult, RunFailed, UsageError

USER = "user = %rote call shop users/get name=ada"
ORDERS = "orders = %rote call shop orders/list user_id=@user{.id} --all-pages"


def confirmed(nb, cell, id=None):
    nonce = nb.error(cell, id=id).details["nonce_token"]
    nb.run(f"%rote guard confirm {nonce}")
    nb.run(cell, id=id)
    return nonce


def defaults(crystal):
    return {one.name: (one.type, one.default) for one in crystal.flow.parameters}


def test_with_no_target_every_current_result_is_kept_and_the_rest_is_reported(nb, shop):
    nb.run("user = %rote call shop users/get name=old", id="a")
    nb.run(USER, id="a")
    nb.error(f"%rote GET {shop.url}/nowhere")
    nb.run(ORDERS, "count = len(orders)")
    crystal = nb.run("%rote crystallize all")
    assert list(crystal.flow.steps) == ["user", "orders", "count"]
    assert crystal.notes[:2] == ["Left out, failed: @3.", "Left out, superseded: @1."]
    assert (crystal.proved, crystal.unverified) == (["user", "orders"], ["count"])
    assert rote.run_flow("all").result == {
        "user": nb["user"].json(),
        "orders": nb["orders"].json(),
        "count": 6,
    }


def test_run_all_twice_is_still_one_flow(nb, shop):
    for _ in range(2):
        for number, cell in enumerate(["%%rote params\nwho = 'ada'", USER.replace("ada", "$who"), ORDERS]):
            nb.run(cell, id=str(number))
    nb.run(USER.replace("ada", "$who"), id="1")
    crystal = nb.run("%rote crystallize twice --target orders --target user")
    assert (list(crystal.flow.steps), defaults(crystal)) == (["user", "orders"], {"who": ("string", "ada")})


def test_a_plain_field_access_is_a_declarative_edge(nb, shop):
    nb.run(
        USER, 'boss = user["boss"]\nlogin = boss["login"]', "%rote call shop users/get name=$login --as chief"
    )
    assert [(edge.source, edge.label) for edge in nb.run("%rote dag").edges] == [("@1", ".boss.login")]
    steps = nb.run("%rote crystallize edge --target chief").flow.frontmatter["steps"]
    assert list(steps) == ["user", "chief"]
    assert steps["chief"]["params"] == {"name": "@user{.boss.login}"}


def test_a_write_or_sink_outside_the_slice_must_be_decided(nb, shop):
    nb.run(USER)
    nonce = confirmed(nb, "%rote call shop notes/delete id=7")
    nb.run("user.to_pandas('.tags').to_csv('tags.csv')")
    error = nb.error("%rote crystallize f --target user")
    assert error.details["undecided"][0]["id"] == "@2"
    assert "to_csv" in str(error)
    crystal = nb.run("%rote crystallize f --target user --drop @2 --keep to_csv")
    assert crystal.flow.write_permissions == []
    Path("tags.csv").unlink()
    nb.run("%rote flow test f")
    assert not Path("tags.csv").exists()
    rote.run_flow("f")
    assert Path("tags.csv").exists()
    crystal = nb.run("%rote crystallize f --target user --keep")
    assert crystal.flow.write_permissions == [{"adapter": "shop", "tool": "notes/delete", "mode": "audit"}]
    assert nonce not in crystal.flow.source
    assert len(shop.writes) == 1


def test_calls_stay_in_order_around_a_write(nb, shop):
    nb.run("before = %rote call shop notes/list")
    confirmed(nb, "made = %rote call shop notes/create text=hi")
    nb.run(f"after = %rote GET {shop.url}/notes")
    steps = nb.run("%rote crystallize ordered").flow.steps
    assert (steps["made"].after, steps["after"].after) == (["before"], ["made"])


def test_one_page_does_not_pass_for_the_whole(nb, shop):
    nb.run(USER, ORDERS.removesuffix("--all-pages"))
    assert isinstance(nb.error("%rote crystallize paged"), PartialResult)


def test_variables_set_as_text_are_typed_by_the_schema(rote, shop):
    rote("set number=0012 who=007")
    rote("call shop orders/get id=$number")
    rote("call shop users/get name=$who")
    assert defaults(rote("crystallize typed")) == {"number": ("integer", 12), "who": ("string", "007")}


def test_param_lifts_a_literal_wherever_it_stands(nb, shop):
    nb.run(
        USER,
        f"again = %rote GET {shop.url}/users/ada",
        "result = [user['id'], again['login'], 'ada', 'adam']",
    )
    crystal = nb.run("%rote crystallize lifted --target result --param who=ada")
    assert defaults(crystal) == {"who": ("string", "ada")}
    assert rote.run_flow("lifted", {"who": "bo"}).result == [10209, "bo", "bo", "adam"]
    assert "no step" in str(nb.error("%rote crystallize lifted --param who=nobody"))


def test_a_small_number_is_lifted_by_its_arguments_name(rote, shop):
    rote("call shop orders/list user_id=1 page=1 --as orders")
    steps = rote("crystallize small --param page=1").flow.frontmatter["steps"]
    assert steps["orders"]["params"] == {"user_id": 1, "page": "$page"}


def test_a_computed_default_stays_an_expression(nb, shop):
    nb.run(
        "from datetime import date, timedelta",
        "%%rote params\ndays = 3  # How far back\nsince = date.today() - timedelta(days)",
    )
    nb.run("%rote call shop users/get name=$since --as user", "result = [user['login'], since.year]")
    crystal = nb.run("%rote crystallize dated --target result")
    assert crystal.proved == ["user"]
    assert crystal.flow.parameters[0].description == "How far back"
    assert str(dt.date.today().year) not in crystal.flow.source.partition("metadata")[0]
    assert rote.run_flow("dated", {"days": 1}).result[0] == str(dt.date.today() - dt.timedelta(1))
    assert rote.run_flow("dated", {"since": "2001-02-03"}).result == ["2001-02-03", 2001]


def test_with_no_tag_in_sight_plain_values_used_by_calls_are_parameters(nb, shop):
    nb.run(
        "who, shown = 'ada', 1",
        "user = %rote call shop users/get name=$who\nscale = 2",
        "n = user['id'] * scale + shown",
    )
    assert defaults(nb.run("%rote crystallize implied --target n")) == {
        "who": ("string", "ada"),
        "shown": ("integer", 1),
    }


def test_a_pasted_id_is_offered_and_linked_only_when_accepted(rote, shop):
    rote("call shop users/get name=ada --as user")
    rote("call shop orders/list user_id=10294 --all-pages --as orders")
    crystal = rote("crystallize pasted --target orders")
    assert list(crystal.flow.steps) == ["orders"]
    assert [(one["value"], one["reference"]) for one in crystal.inferred] == [("10294", "@1{.id}")]
    crystal = rote("crystallize pasted --target orders --accept 10294")
    assert crystal.flow.steps["orders"].call.fields["params"] == {"user_id": "@user{.id}"}
    assert crystal.proved == ["user", "orders"]


def test_a_token_typed_in_a_cell_reaches_no_file_and_the_flow_names_it(nb, shop, home, monkeypatch):
    canary = "c4nary-0f3a9b1d7e5c"
    nb.run(USER, f"t = '{canary}'", f"%rote GET {shop.url}/users/bo -H 'Authorization: Bearer $t' --as bo")
    nb.run(
        "import httpx",
        f"own = httpx.get('{shop.url}/users/cy', headers={{'X-Api-Key': 'k3y-{canary[::-1]}'}}).json()",
    )
    crystal = nb.run("%rote crystallize hidden --target bo --target own")
    for path in home.rglob("*"):
        assert not path.is_file() or not any(
            one.encode() in path.read_bytes() for one in (canary, canary[::-1])
        ), path
    assert [(one.name, one.secret) for one in crystal.flow.parameters] == [("t", True)]
    monkeypatch.setenv("T", "fresh-token-123")
    monkeypatch.setenv("X_API_KEY", "fresh-key-4567")
    shop.seen.clear()
    rote.run_flow("hidden")
    sent = {seen.path: seen.headers for seen in shop.seen}
    assert sent["/users/bo"]["Authorization"] == "Bearer fresh-token-123"
    assert sent["/users/cy"]["X-Api-Key"] == "fresh-key-4567"


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        ("files = !echo a", "!echo a"),
        ("files = %pwd", "%pwd"),
        ("files = smuggled", "`smuggled`"),
        ("!echo 5 > five.txt\nfiles = open('five.txt').read()", "five.txt"),
        ("rote = 1\nfiles = rote + 1", "named `rote`"),
        ("files = _1", "earlier cell's output"),
        ("exec('files = 1')", "exec()"),
        ("files = []\nfor n in (1, 0):\n    files.append(1 / n)", "failed partway"),
        ("def f():\n    return smuggled\nfiles = f()", "`smuggled`"),
    ],
)
def test_what_cannot_be_carried_over_is_an_error_that_names_the_cell(nb, shop, home, cell, cause):
    nb.variables.update(smuggled=1, _1=1)
    nb.shell.system = nb.shell.system_raw  # with no pseudo-terminal
    nb.run("files = 0")
    nb.shell.run_cell(cell, store_history=True)
    nb.run("result = [files]")
    error = nb.error("%rote crystallize no --target result")
    assert isinstance(error, CrystallizeError)
    assert cause in str(error)
    assert "cell 3, line" in str(error)
    assert not (home / "flows").exists()


def test_a_flow_declares_its_packages_and_brings_its_modules(nb, shop, tmp_path, monkeypatch):
    Path("tidy.py").write_text("import words\n\ndef shout(text):\n    return words.loud(text)\n")
    Path("words.py").write_text("import yaml\n\ndef loud(text):\n    return text.upper()\n")
    monkeypatch.syspath_prepend(Path.cwd())
    nb.run("import pandas as pd, tidy", USER, "frame = pd.DataFrame({'name': [tidy.shout(user['login'])]})")
    crystal = nb.run("%rote crystallize shipped --target frame")
    del sys.modules["tidy"], sys.modules["words"]
    header = crystal.flow.source.split("# ///")[1].removeprefix(" script").replace("\n# ", "\n")
    assert [one.partition(">")[0] for one in tomllib.loads(header)["dependencies"]] == ["pandas", "PyYAML"]
    as_cron = {"ROTE_HOME": str(tmp_path / "home"), "PATH": "/usr/bin:/bin"}
    done = subprocess.run(
        [sys.executable, crystal.path, "--output=json"],
        env=as_cron,
        cwd="/",
        capture_output=True,
        stdin=subprocess.DEVNULL,
    )
    assert (json.loads(done.stdout), done.stderr, done.returncode) == ([{"name": "ADA"}], b"", 0)


def test_a_plot_is_saved_again(nb, shop):
    nb.run("import matplotlib; matplotlib.use('agg')\nimport matplotlib.pyplot as plt", USER, ORDERS)
    nb.run("orders.to_pandas().total.plot()\nplt.title('Totals')\nplt.savefig('totals.svg')")
    nb.run("%rote crystallize plotted --target orders --keep")
    Path("totals.svg").unlink()
    nb.run("plt.close('all')")
    rote.run_flow("plotted")
    assert "Totals" in Path("totals.svg").read_text()


def test_text_from_an_api_stays_text_in_the_file(rote, shop):
    from rote_jupyter import run_flow

    nasty = 'a"""\\ */ ---\n---\n$$x @@y{.z} \u2028 \x7f no'
    rote(f"GET {shop.url}/users/x", json.dumps({"q": nasty, "no": "no", "n": "1e3"}))
    crystal = rote('crystallize odd --description \'says """ and \\N{x}\'')
    compile(crystal.flow.source, "main.py", "exec")
    run_flow("odd")
    assert shop.seen[0].target == shop.seen[1].target
    assert crystal.flow.description == 'says """ and \\N{x}'


def test_a_hand_edit_is_not_overwritten_unasked(rote, shop):
    rote("call shop users/get name=ada")
    path = rote("crystallize mine --description Hello").path
    rote("flow release mine")
    assert rote("crystallize mine").flow.description == "Hello"
    path.write_text(path.read_text() + "# mine\n")
    with pytest.raises(UsageError, match="by hand"):
        rote("crystallize mine")
    assert path.read_text().endswith("# mine\n")
    assert rote("crystallize mine --yes --release").flow.status == "released"


def test_a_pending_note_feeds_the_export(rote, shop):
    rote("call shop users/get name=ada --as user")
    rote("call shop users/get name=bo")
    rote("flow pending write test --name noted --description 'One user' --target user")
    assert [row["name"] for row in rote("play pending ls")] == ["noted"]
    flow = rote("workspace export test").flow
    assert (flow.name, flow.description, list(flow.steps)) == ("noted", "One user", ["user"])
    assert len(rote("flow pending ls")) == 0


def test_flow_test_is_offline_and_notices_a_changed_result(nb, shop):
    nb.run(
        USER,
        "import httpx\n%rote capture on",
        f"boss = httpx.get('{shop.url}/users/' + user['tags'][0]).json()['id'] + 1",
    )
    path = nb.run("%rote crystallize checked --target boss").path
    sent = len(shop.seen)
    assert nb.run("%rote flow test checked")["compared"]
    path.write_text(path.read_text().replace("+ 1", "+ 2"))
    assert "it is 10099, not 10098" in str(nb.error("%rote flow test checked"))
    path.write_text(path.read_text().replace('["tags"][0]', '["tags"][1]'))
    error = nb.error("%rote flow test checked")
    assert isinstance(error, RunFailed)
    assert "not in the recording" in str(error)
    assert len(shop.seen) == sent


def test_a_flow_becomes_a_notebook_and_a_flow_again(nb, shop):
    nb.run(
        "%%rote params\nwho = 'ada'",
        USER.replace("ada", "$who"),
        ORDERS,
        f"bo = %rote GET {shop.url}/users/bo",
    )
    nb.run(
        "%rote call shop orders/get id=$id --each @orders --as each",
        "total = sum(o['total'] for o in each) + bo['id']",
    )
    nb.run("%rote crystallize there --target total", "%rote flow show there --notebook")
    nb.run("%rote crystallize back --from there.ipynb --target total")
    assert (
        rote.run_flow("back", {"who": "cy"}).result
        == rote.run_flow("there", {"who": "cy"}).result
        != nb["total"]
    )
    assert isinstance(nb.error("%rote flow show there --notebook"), UsageError)


def test_the_proof_refuses_a_flow_that_would_send_something_else(rote, shop, session, home):
    rote("call shop orders/get id=5")
    session.workspace.db.rows(
        "UPDATE units SET entry = CAST(replace(CAST(entry AS TEXT), '\"id\":5', '\"id\":6') AS BLOB)"
    )
    with pytest.raises(CrystallizeError, match=r"would send GET \S+/6, not GET \S+/5"):
        rote("crystallize wrong")
    assert not (home / "flows").exists()
