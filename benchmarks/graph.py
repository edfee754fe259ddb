"""Syncing and asking the knowledge graph, on the standard library; and its call edges against jedi's.

`python -m benchmarks.graph PACKAGE` prints the agreement with jedi for an installed package.
"""

from __future__ import annotations

import ast
import itertools
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from rote_jupyter.commands.graph import called_by
from rote_jupyter.graph import context, queries
from rote_jupyter.graph.graph import Graph
from rote_jupyter.graph.repository import Repository

from .harness import Row, side_by_side


def _repository(source: Path, root: Path, inner: str = "") -> Graph:
    left_out = ("site-packages", "test", "tests", "idle_test", "__pycache__", "lib-dynload", "config-*")
    shutil.copytree(source, root / inner, ignore=shutil.ignore_patterns(*left_out))
    subprocess.run(["git", "init", "-q", root], check=True)
    return Graph(Repository(root), called_by)


def rows() -> Iterator[Row]:
    import tree_sitter
    import tree_sitter_python

    with tempfile.TemporaryDirectory() as folder:
        graph = _repository(Path(sysconfig.get_path("stdlib")), Path(folder, "stdlib"))
        files = sorted(graph.root.rglob("*.py"))
        size = f"{sum(file.read_bytes().count(10) for file in files):,} lines"
        language = tree_sitter.Language(tree_sitter_python.language())
        parser, tags = (
            tree_sitter.Parser(language),
            tree_sitter.Query(language, tree_sitter_python.TAGS_QUERY),
        )
        numbers = itertools.count()

        def bare() -> None:
            for file in files:
                tree_sitter.QueryCursor(tags).captures(parser.parse(file.read_bytes()).root_node)

        def changed() -> None:
            with (graph.root / "os.py").open("a") as file:
                file.write(f"\ndef added_{next(numbers)}():\n    return makedirs('x')\n")
            assert graph.sync().parsed == 1

        graph.sync()
        took = side_by_side(
            {"bare": bare, "cold": lambda: graph.sync(rebuild=True), "one": changed}, rounds=5
        )
        peer = {"tree-sitter parse and tags": took["bare"]}
        yield Row(f"Graph sync, cold ({size})", took["cold"], peer, 1.5)
        yield Row("Graph sync, one changed file", took["one"], peer, 0.1)

        def asking(question, *words):
            def ask() -> None:
                with graph.fresh():
                    assert question(graph, *words).keys

            return ask

        time.sleep(0.1)  # a file that was written this very moment is read again by each sync
        questions = {
            "search": asking(queries.search, "parse http header"),
            "query": asking(queries.explain, "file:os.py"),
            "context": asking(context.context, "argparse.py#ArgumentParser.parse_known_args"),
            "path": asking(queries.path, "json/decoder.py#JSONDecoder", "smtplib.py#SMTP.login"),
        }
        for name, seconds in side_by_side(questions, rounds=30).items():
            yield Row(f"Graph {name}, with its check for edits", seconds, {"the limit": 0.010}, 1)


class Agreement(NamedTuple):
    ours: int
    jedis: int
    both: int
    disputed: list[tuple[str, str]]

    @property
    def precision(self) -> float:
        return self.both / self.ours

    @property
    def recall(self) -> float:
        return self.both / self.jedis


def agreement(package: str, root: Path, only: tuple[str, ...] = ()) -> Agreement:
    """Both sides as (caller, callee) pairs within the package. An edge that jedi lacks counts against us."""
    import jedi

    graph = _repository(Path(find_spec(package).origin).parent, root, package)
    graph.sync()
    project, environment = jedi.Project(graph.root), jedi.InterpreterEnvironment()
    files = {path: _Names(graph.root, path) for path in sorted(graph.root.rglob("*.py"))}
    ours, jedis = set(), set()
    for path, names in files.items():
        if only and path.name not in only:
            continue
        callers = [names.file, *names.defined.values()]
        edges = graph.store.edges("source", callers, "AND kind = 'calls' AND provenance = 'derived'")
        ours |= {(edge.source, edge.target) for edge in edges}
        script = jedi.Script(path=path, project=project, environment=environment)
        for caller, line, column in names.calls:
            found = []
            with suppress(AttributeError):  # jedi itself fails on some generic classes
                found = script.goto(line, column, follow_imports=True)
                if not any(one.type in ("function", "class") for one in found):
                    found = script.infer(line, column)
            for one in found:
                if one.module_path in files and one.type in ("function", "class"):
                    callee = files[one.module_path].defined.get(one.line)
                    jedis.update([(caller, callee)] if callee else [])
    return Agreement(len(ours), len(jedis), len(ours & jedis), sorted(ours - jedis))


class _Names:
    """A file's definitions and call sites, from `ast`, so that none of the graph's own reading is trusted."""

    def __init__(self, root: Path, path: Path) -> None:
        self.path = path.relative_to(root).as_posix()
        self.file = f"file:{self.path}"
        self.defined: dict[int, str] = {}
        self.calls: list[tuple[str, int, int]] = []
        self._lines = path.read_bytes().splitlines()
        self._visit(ast.parse(path.read_bytes()), ())

    def _key(self, names: tuple[str, ...]) -> str:
        return f"sym:python:{self.path}#{'::'.join(names)}" if names else self.file

    def _visit(self, node: ast.AST, names: tuple[str, ...]) -> None:
        inner = names
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            inner = (*names, node.name)
            self.defined[node.lineno] = self._key(inner)
        elif isinstance(node, ast.Call) and isinstance(called := node.func, ast.Name | ast.Attribute):
            column = len(self._lines[called.end_lineno - 1][: called.end_col_offset].decode())
            self.calls.append((self._key(names), called.end_lineno, column))
        for child in ast.iter_child_nodes(node):
            self._visit(child, names if child in getattr(node, "decorator_list", ()) else inner)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        result = agreement(sys.argv[1], Path(temporary))
    print(*(f"not in jedi: {caller} → {callee}" for caller, callee in result.disputed), sep="\n")
    print(f"{result.both} of our {result.ours} derived edges are among jedi's {result.jedis}")
    print(f"precision {result.precision:.1%}, recall {result.recall:.1%}")
