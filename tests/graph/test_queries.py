import pytest

from rote_jupyter.errors import NotFound, UsageError
from tests.graph.repos import notebook

STORE = "sym:python:shop/store.py#Store"


def test_search_puts_decisions_first_and_tests_last(shop, rote):
    keys = [hit["key"] for hit in rote('graph search "provenance models"')]
    assert keys[0] == "adr:0006"
    assert keys[-1] == "sym:python:tests/test_store.py#test_provenance_model"
    assert STORE in keys


def test_search_splits_identifiers(repo, rote):
    repo.write({"a.ts": "function parseRetryHeader() {}\nclass Retry {}"})
    assert rote("graph search retrying headers")[0]["name"] == "parseRetryHeader"
    assert [hit["name"] for hit in rote("graph search retry --kind class")] == ["Retry"]


@pytest.mark.parametrize(
    ("word", "key"),
    [
        *((word, "adr:0006") for word in ("0006", "6", "ADR-0006", "adr:6")),
        ("0006#decision", "adr:0006#decision"),
        *(
            (word, "file:shop/store.py")
            for word in ("shop/store.py", "store.py", "./shop/store.py", "file:store.py")
        ),
        *((word, STORE) for word in ("Store", "store.py#Store", "sym:shop/store.py#Store", "sym:Store")),
        *(
            (word, f"{STORE}::save")
            for word in ("save", "Store.save", "Store::save", "shop/store.py#Store.save")
        ),
    ],
)
def test_loose_keys(shop, rote, word, key):
    assert rote(f"graph query {word}")["node"]["key"] == key


def test_a_key_that_fits_several_or_none_says_so(shop, rote):
    shop.write({"other.py": "def check(): ..."})
    with pytest.raises(UsageError, match=r"other.py#check\n.*store.py#check"):
        rote("graph query check")
    with pytest.raises(NotFound, match=f"Did you mean .*{STORE}"):
        rote("graph query Stoer")
    with pytest.raises(UsageError, match="Did you mean adr"):
        rote("graph query --kind adrr")


def test_query_labels_each_edge_and_counts_what_it_leaves_out(shop, rote):
    found = rote("graph query Store")
    assert ("references", "adr:0006", "authored") in [
        (e["kind"], e["target"], e["provenance"]) for e in found["outgoing"]
    ]
    assert "← calls sym:python:shop/main.py#main  [derived]" in repr(found)
    assert rote("graph query Store --limit 1")["omitted"] == {"outgoing": 2, "incoming": 3}


def test_context_has_source_neighbours_and_the_decision_of_the_class(shop, rote):
    found = rote("graph context Store.save")
    assert found["source"].strip().startswith("def save")
    names = {group: [one["name"] for one in found[group]] for group in ("callers", "callees", "decisions")}
    assert names == {"callers": ["main"], "callees": ["check"], "decisions": ["The provenance model"]}
    assert "Every order says where it came from" in repr(found)
    assert rote("graph context check")["decisions"][0]["key"] == "adr:0006"


@pytest.mark.parametrize("budget", [100, 300, 2000])
def test_context_keeps_to_its_budget_and_says_what_is_missing(shop, rote, budget):
    callers = "".join(f"def caller{n}(): big()\n" for n in range(500))
    shop.write({"big.py": "def big():  # @rto:0006\n" + "    x = 1\n" * 2000 + callers})
    found = rote(f"graph context big --budget {budget}")
    assert len(repr(found).encode()) <= 4 * budget
    assert len(found["callers"]) + found["omitted"]["callers"] == 500
    assert found["decisions"] or found["omitted"]["decisions"]
    assert "Left out" in repr(found)


def test_path_goes_either_way_along_edges_and_fails_when_there_is_none(shop, cli):
    found = cli("graph", "path", "file:shop/main.py", "adr:0006", "--json").json
    assert found["nodes"] == ["file:shop/main.py", STORE, "adr:0006"]
    assert cli("graph", "path", "0006", "test_store.py", "--json", status=1).json["found"] is False


def test_a_drawing_leaves_out_only_what_would_close_a_cycle(repo, rote):
    repo.write({"m.py": "def a(): b(); a()\ndef b(): a()\n"})
    found = rote("graph query a")
    assert [[node.id for node in layer] for layer in found.dag.layers()] == [["m.py"], ["a"], ["b"]]
    assert len(found["incoming"]) == 3


def test_debt(repo, rote):
    repo.write({
        "a.py": """
            text = "TODO: only a string"
            x = 1  # FIXME: wrong
            # HACK rote:ignore
            # the word `TODO`, and TODOS
            def later(): raise NotImplementedError
            class Base:
                def supplied(self): raise NotImplementedError
        """,
        "b.rs": "/* fine\n TODO(ann): split */\nfn f() { todo!() }\n",
        "quiet.go": "// rote:ignore-file\n// TODO: no\npackage a\n",
        "vendor/c.js": "// TODO: theirs\n",
        "docs/blueprint.md": "# Plan\n- [ ] paging\n- [x] done\n```\nTODO: an example\n```\n",
        "rote.toml": '[debt]\nignore = ["vendor"]\n',
    })  # fmt: skip
    assert [(item["category"], item["key"]) for item in rote("graph debt")] == [
        ("fixme", "marker:a.py#2"),
        ("stub", "marker:a.py#5"),
        ("stub", "marker:b.rs#3"),
        ("todo", "marker:b.rs#2"),
        ("deferred", "marker:docs/blueprint.md#2"),
    ]
    assert [item["text"] for item in rote("graph debt --kind todo")] == ["TODO(ann): split"]


@pytest.mark.parametrize(
    "text",
    [
        "# 7. Use SQLite\n\nDate: 2020-01-01\n\n## Status\n\nAccepted\n",
        "Use SQLite\n==========\n\n* **Status:** accepted\n",
        "---\nstatus: accepted\n---\n# Use SQLite\n",
        "# ADR-007: Use SQLite\n\n| Status | Accepted |\n",
    ],
)
def test_ordinary_adrs(repo, rote, text):
    repo.write(
        {
            "doc/adr/0007-use-sqlite.md": text,
            "doc/adr/README.md": "# Index",
            "doc/adr/0000-template.md": "# T",
        }
    )
    assert [(n["key"], n["name"], n["status"]) for n in rote("graph query --kind adr")] == [
        ("adr:0007", "Use SQLite", "accepted")
    ]


def test_cells_call_tools_flows_and_code_however_they_spell_it(shop, rote):
    cells = [
        "from shop import Store\nimport rote_jupyter as rote",
        "%%rote call crm people/get\nid: 1",
        "def fetch():\n    r = %rote crm_call people/list q=who?\n    return r",
        "%%time\nfetch()\nStore().save(1)",
        "crm = rote.workspace().adapter('crm')\ncrm.call('people/add', {})\n# crm.call('people/no')",
        "!rote call crm people/find\n%rote call crm $tool\nprint('%rote call crm people/no')",
    ]
    shop.write({"n.ipynb": notebook(*cells)})
    assert {call for call in shop.calls() if call.startswith(("c", "fetch"))} == {
        "c2 → get", "fetch → list", "c4 → n.ipynb#fetch", "c4 → store.py#Store", "c4 → store.py#Store::save",
        "c5 → add", "c6 → find",
    }  # fmt: skip
    assert rote("graph context n.ipynb#4")["source"] == cells[3]
    assert [one["key"] for one in rote("graph impact people/list")["cells"]] == [
        "cell:n.ipynb#c3",
        "cell:n.ipynb#c4",
    ]
    assert [one["key"] for one in rote("graph impact check")["notebooks"]] == ["file:n.ipynb"]
    assert not rote("graph impact load")["notebooks"]


def test_init_writes_the_skill_and_keeps_edits(shop, rote):
    assert rote("graph init")["skills"] == {".agents/skills/rote/SKILL.md": "written"}
    skill = shop.root / ".agents/skills/rote/SKILL.md"
    assert skill.read_text().startswith("---\nname: rote\ndescription: ")
    assert set(rote("graph init")["skills"].values()) == {"unchanged"}
    skill.write_text(edited := skill.read_text().replace("offline", "ours"))
    (shop.root / ".github").mkdir()
    assert list(rote("graph init")["skills"].values()) == ["kept, as it has been edited", "written"]
    assert skill.read_text() == edited
    assert rote("graph review")["ok"]
