"""The graph follows the working tree, and an incremental sync gives what a cold one would."""

import os
import random
import shutil

from rote_jupyter.graph.extract import pool
from tests.graph.repos import SHOP, Repo, notebook

VERSIONS = {
    "p/__init__.py": [None, "", "from .a import *", "from .b import f, K"],
    "p/a.py": [
        None,
        "def f(): ...\nclass K:\n  def m(self): ...",
        "from .b import *",
        "from .b import K as B\nclass K(B): ...\ndef f() -> K: ...",
    ],
    "p/b.py": [
        None,
        "class K:\n  def m(self): ...\ndef f() -> K: ...",
        "def f(): ...\nK = 1",
        "class K: ...",
    ],
    "p.py": [None, None, "def f(): ..."],
    "use.py": [
        "import p\nfrom p import a, K\ndef g(x):\n  p.f().m(); a.f(); K().m(); x.m()  # @rto:1",
        "from p.b import *\nf()",
    ],
    "docs/adr/0001-a.md": [
        None,
        "# A\nStatus: accepted\n[[p/a.py#K.m]] [[p/b.py#K]]",
        "# A\nStatus: rejected\n## Why\n[[p]]",
    ],
    "docs/adr/0002-b.md": [
        None,
        "# B\nStatus: accepted\n[[adr:0001#why]] [a](0001-a.md) ADR-1 [[docs/adr/0001-a.md#Why]]",
    ],
    "go.mod": [None, "module x", "module y"],
    "q/a.go": [None, "package q\nfunc F() {}", "package q\ntype T struct{}\nfunc F() T { G() }"],
    "q/b.go": [None, "package q\nfunc G() {}\nfunc (t T) M() {}"],
    "m.go": ['package main\nimport "x/q"\nfunc main() { q.F().M() }'],
}


def test_any_series_of_edits_ends_as_a_cold_sync_would(repo, tmp_path):
    chance, files = random.Random(1), {}
    for step in range(int(os.environ.get("ROTE_GRAPH_EDITS", 60))):
        for name in chance.sample(sorted(VERSIONS), 2 if step else len(VERSIONS)):
            text = chance.choice(VERSIONS[name])
            if text is not None or files.get(name) is not None:
                repo.write({name: text})
            files[name] = text
        cold = Repo(
            tmp_path / f"cold{step}", {name: text for name, text in files.items() if text is not None}
        )
        assert repo.everything() == cold.everything(), step
        cold.graph.store.close()


def test_only_what_changed_is_parsed_and_a_version_is_parsed_once(shop):
    graph = shop.graph
    shop.edit("shop/store.py", "return id", "return id + 1")
    assert graph.sync()[:] == (1, 1, 1)
    shop.git("checkout", "--", ".")
    assert graph.sync()[:2] == (1, 0)


def test_an_edit_of_the_same_size_and_date_is_seen(shop, rote):
    path = shop.root / "shop/store.py"
    rote("graph sync")
    was = path.stat()
    shop.edit("shop/store.py", "def load", "def read")
    os.utime(path, ns=(was.st_atime_ns, was.st_mtime_ns))
    assert rote("graph search read")[0]["name"] == "read"
    assert not [hit for hit in rote("graph search load") if hit["name"] == "load"]


def test_ignored_files_and_links_stay_out(shop, rote, tmp_path):
    (tmp_path / "private.py").write_text("def private(): ...")
    (shop.root / "link.py").symlink_to(tmp_path / "private.py")
    shop.write({"build/x.py": "def built(): ...", ".ipynb_checkpoints/y.py": "def checkpoint(): ..."})
    assert rote("graph search built")
    shop.write({".gitignore": "build/\n"})
    assert not rote("graph search built private checkpoint")


def test_a_folder_outside_git_works_and_is_left_untouched(rote, home):
    folder = Repo(home.parent / "cwd", SHOP | {".gitignore": "tests\n"}).root
    shutil.rmtree(folder / ".git")
    before = sorted(folder.rglob("*"))
    assert [hit["name"] for hit in rote("graph query --kind function")] == ["main", "check"]
    assert sorted(folder.rglob("*")) == before


def test_files_as_editors_save_them(shop, tmp_path):
    files = {name: (shop.root / name).read_bytes() for name in SHOP}
    saved = Repo(
        tmp_path / "saved", {n: b"\xef\xbb\xbf" + d.replace(b"\n", b"\r\n") for n, d in files.items()}
    )
    assert saved.everything() == shop.everything()


def test_what_cannot_be_read_is_named_and_costs_nothing_else(shop, rote):
    shop.write(
        {"wide.py": "def f(): ...".encode("utf-16"), "big.py": b"#" * (3 << 20), "bad.ipynb": "<<<<<<< HEAD"}
    )
    shop.write({"latin.py": b"# caf\xe9\ndef latin(): ...\n", "empty.ipynb": notebook(), "empty.md": ""})
    unread = rote("graph sync")["unread"]
    assert [line.partition(":")[0] for line in unread] == ["bad.ipynb", "big.py", "wide.py"]
    assert "UTF-16" in unread[2]
    assert rote("graph query latin")["node"]["line"] == 1


def test_a_damaged_store_is_made_again(shop, cli):
    cli("graph", "sync")
    for file in (shop.root / ".git/rote").glob("*.db"):
        file.write_bytes(b"damaged" * 1000)
    assert cli("graph", "query", "0006", "--json").json["node"]["key"] == "adr:0006"


def test_workers_give_what_one_process_does(monkeypatch):
    files = [(f"m{n}.py", b"def f(): g()\n" * 300) for n in range(100)]
    alone = dict(pool.extract_all(files))
    monkeypatch.setattr(pool, "BYTES_A_WORKER", 100_000)
    monkeypatch.setattr(pool, "BATCH_BYTES", 10_000)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1}, raising=False)
    assert dict(pool.extract_all(files)) == alone
    monkeypatch.setattr(pool.sys, "executable", shutil.which("false"))
    assert dict(pool.extract_all(files)) == alone
