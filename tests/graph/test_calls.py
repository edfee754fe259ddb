"""Calls follow imports, scopes and declared types; anything less sure is tagged as a guess."""

import pytest

from tests.support import need


def test_python_follows_imports_and_not_names(repo):
    repo.write({
        "src/pkg/__init__.py": "from .a import *\nfrom . import b\n",
        "src/pkg/a.py": "def run(): ...\ndef only_here(): ...\n",
        "src/pkg/b.py": "def run(): ...\n",
        "src/pkg/deep/c.py": "from ..b import run as go\ndef relative(): go()\n",
        "app.py": """
            import pkg.a, pkg.b as bee, subprocess
            from pkg import run
            def starred(): run()
            def dotted(): pkg.a.run()
            def aliased(): bee.run()
            def through_package(): pkg.b.run()
            def outside(): subprocess.run(); only_here()
            def shadowed(run): run()
            def looped():
                for run in (): run()
            def local():
                from pkg.b import run
                def inner(): run()
                inner()
        """,
    })  # fmt: skip
    assert repo.calls() == {
        "relative → b.py#run",
        "starred → a.py#run",
        "dotted → a.py#run",
        "aliased → b.py#run",
        "through_package → b.py#run",
        "local::inner → b.py#run",
        "local → app.py#local::inner",
    }
    assert not repo.calls("inferred")


def test_python_follows_classes_and_types(repo):
    repo.write({"m.py": """
        class Base:
            def send(self): ...
            def __enter__(self): return self
        class Left(Base): ...
        class Right(Base):
            def send(self): super().send()
            def rare(self): ...
        class Both(Left, Right):
            def __init__(self, other: "Base | None" = None):
                self.other = other
            def own(self): self.send()
            def field(self): self.other.send()
            @property
            def right(self) -> Right: ...
            def by_property(self): self.right.send()
        def make() -> Left: ...
        def returned():
            with make() as made: made.send()
        def either(flag):
            x = Left()
            x = Right()
            x.send()
        def untyped(x): x.rare(); x.send(); x.append(1)
    """})  # fmt: skip
    assert repo.calls() == {
        "Right::send → m.py#Base::send",
        "Both::own → m.py#Right::send",
        "Both::field → m.py#Base::send",
        "Both::by_property → m.py#Right::send",
        "returned → m.py#make",
        "returned → m.py#Base::send",
        "either → m.py#Left",
        "either → m.py#Right",
    }
    assert repo.calls("inferred") == {"untyped → m.py#Right::rare"}
    assert "Both → m.py#Left" in repo.calls(kind="extends")


def test_rust(repo):
    repo.write({
        "crates/graph/Cargo.toml": '[package]\nname = "rto-graph"\n',
        "crates/graph/src/lib.rs": "pub mod store; mod sync; mod more;\npub use sync::sync;\n",
        "crates/graph/src/store.rs": """
            pub struct Db; impl Db { pub fn put(&self) {} }
            /// Keeps facts.
            pub struct Store<T> { db: Box<Db>, t: T }
            impl<T> Store<T> {
                pub fn open() -> Result<Self, ()> { Self::check() }
                fn check() {}
                pub fn put(&self) { self.db.put() }
            }
            #[cfg(test)]
            mod tests { use super::*; fn opens() { Store::open(); super::free(); } }
            fn free() {}
        """,
        "crates/graph/src/more.rs": "use super::store::Store;\nimpl Store { pub fn extra(&self) { self.put() } }\n",
        "crates/graph/src/sync.rs": """
            use crate::store::{self, Store as S};
            pub fn sync() { let s = S::open()?; s.put(); s.extra(); }
            fn typed(db: &store::Db) { db.put(); std::fs::write(); }
        """,
        "src/main.rs": "use rto_graph::store::Store;\nfn main() { rto_graph::sync(); Store::open().unwrap().put(); }\n",
    })  # fmt: skip
    assert repo.calls() == {
        "Store::open → store.rs#Store::check",
        "Store::put → store.rs#Db::put",
        "tests::opens → store.rs#Store::open",
        "tests::opens → store.rs#free",
        "Store::extra → store.rs#Store::put",
        "sync → store.rs#Store::open",
        "sync → store.rs#Store::put",
        "sync → more.rs#Store::extra",
        "typed → store.rs#Db::put",
        "main → sync.rs#sync",
        "main → store.rs#Store::open",
        "main → store.rs#Store::put",
    }
    assert "Keeps facts" in repo.graph.store.node("sym:rust:crates/graph/src/store.rs#Store").text


def test_go(repo):
    repo.write({
        "go.mod": "module example.com/shop\n",
        "store/store.go": """
            package store
            type Base struct{}
            func (b Base) Ping() {}
            type Store struct { Base; next *Store }
            func Open() (*Store, error) { helper(); return nil, nil }
        """,
        "store/put.go": """
            package store
            func helper() {}
            func (s *Store) Put() { s.Ping(); s.next.Drop() }
            func (s Store) Drop() {}
        """,
        "main.go": """
            package main
            import ("os"; db "example.com/shop/store")
            func helper() {}
            func main() { s, err := db.Open(); s.Put(); os.Open(); err.Drop() }
            func literal() { s := &db.Store{}; s.Drop() }
        """,
    })  # fmt: skip
    assert repo.calls() == {
        "Open → put.go#helper",
        "Store::Put → store.go#Base::Ping",
        "Store::Put → put.go#Store::Drop",
        "main → store.go#Open",
        "main → put.go#Store::Put",
        "literal → put.go#Store::Drop",
    }
    assert "file:main.go → store.go" in repo.calls(kind="imports")


def test_typescript_and_javascript(repo):
    repo.write({
        "lib/index.ts": 'export * from "./store.js";\nexport { open as connect } from "./open";\n',
        "lib/store.ts": """
            export class Store { put(): void { this.log() } log = () => {} }
            export default function main() {}
        """,
        "lib/open.ts": """
            import { Store } from "./store";
            export const open = async (): Promise<Store> => new Store();
        """,
        "app.tsx": """
            import { connect, Store } from "./lib";
            import * as all from "./lib";
            import start from "./lib/store";
            class Service extends Store { constructor(private inner: Store) {}
                run() { this.inner.put(); super.log() } }
            async function use() { const s = await connect(); s.put(); start(); }
            function spaced() { all.connect(); [1].map((start) => start()); }
            function Page() { return <div><Row /></div> }
            function Row() {}
        """,
        "old/util.js": "function pad() {}\nmodule.exports = { pad };\n",
        "old/main.js": """
            const util = require("./util");
            const { pad: p } = require("./util");
            function a() { util.pad() }
            function b() { p() }
        """,
    })  # fmt: skip
    assert repo.calls() == {
        "Store::put → store.ts#Store::log",
        "open → store.ts#Store",
        "Service::run → store.ts#Store::put",
        "Service::run → store.ts#Store::log",
        "use → open.ts#open",
        "use → store.ts#Store::put",
        "use → store.ts#main",
        "spaced → open.ts#open",
        "Page → app.tsx#Row",
        "a → util.js#pad",
        "b → util.js#pad",
    }


@pytest.mark.parametrize(
    "text",
    [
        "a = b\nb = a\na.x()\nclass C(C): ...\nclass D(E): ...\nclass E(D): ...\nD().x()\n"
        "from m import *\nfrom m import y\ny()\n",
        "x = " + "f(" * 3000 + ")" * 3000 + "\ny" + ".a()" * 3000 + "\n",
        "".join(f"v{n} = v{n + 1}\n" for n in range(3000)) + "v0()\n",
        "def f():\n" + "".join(f"  v{n} = v{n + 1}\n" for n in range(3000)) + "  v0()\n",
        "".join(f"class C{n}(C{n + 1}): ...\n" for n in range(1500)) + "C0().x()\n",
        "def (:\n  class\nimport\nfrom import x\nwith as y: y.\n",
    ],
    ids=["cycles", "nesting", "aliases", "locals", "ancestors", "broken"],
)
def test_odd_code_costs_only_its_own_edges(repo, text):
    repo.write({"m.py": text, "ok.py": "def f(): f()\n"})
    assert "f → ok.py#f" in repo.calls()


def test_derived_calls_in_httpx_agree_with_jedi(tmp_path):
    from benchmarks.graph import agreement

    need("git")
    found = agreement("httpx", tmp_path / "copy", only=("_auth.py", "_content.py"))
    assert found.ours > 20
    assert found.precision >= 0.95
