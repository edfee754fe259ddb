"""Asking the knowledge graph of the repository around the working directory."""

from __future__ import annotations

from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import RoteError, UsageError
from .grammar import command, parse
from .results import Note

if TYPE_CHECKING:
    from ..api.session import Session
    from ..graph.graph import Graph
    from ..graph.report import Report


def called_by(line: str) -> tuple[str, str] | None:
    """The tool or the flow that a `%rote` line calls, if its text says."""
    from .words import split

    try:
        found, words, _ = parse(split(line))
    except RoteError:
        return None
    if any("$" in word for word in words[: len(found.positionals)]):
        return None
    if found.name == "call" and len(words) > 1:
        tool = " ".join(words[1:3]) if words[2:] and words[2].startswith("/") else words[1]
        return "tool", f"{words[0].removeprefix('adapter/')}/{tool}"
    return ("flow", words[0]) if found.name in ("flow run", "flow test") and words else None


def _graph(repo: str | None) -> Graph:
    from ..graph.projects import open_graph

    return open_graph(Path(repo or "."), called_by)


def _fresh(repo: str | None) -> AbstractContextManager[Graph]:
    return _graph(repo).fresh()


@command("graph init")
def init(session: Session, *, repo: str | None = None) -> Note:
    """Build the graph, and write the skill that teaches a coding agent to use it.

    The skill goes to .agents/skills/rote/SKILL.md, and also under .github/skills/ if there is a .github.
    One that has been edited is left as it is.
    """
    from ..graph import skill
    from .guidance import skill_text

    built = sync(session, repo=repo)
    with _fresh(repo) as graph:
        graph.searcher.catch_up()
    places = skill.install(graph.root, skill_text())
    lines = [f"{place}: {outcome}" for place, outcome in places.items()]
    return Note("\n".join([built.text, *lines]), built.data | {"skills": places})


@command("graph sync")
def sync(session: Session, *, rebuild: bool = False, repo: str | None = None) -> Note:
    """Bring the graph up to date, and say what it holds. Every other graph command does this first.

    It reads Python, Rust, TypeScript, JavaScript, Go, Markdown and notebooks that git does not ignore,
    uncommitted edits included, and the home's flows, adapters and units. --rebuild starts from nothing.
    Each graph command takes --repo FOLDER, in place of the repository around the working directory.
    """
    graph = _graph(repo)
    done = graph.sync(rebuild=rebuild)
    data = {name: graph.store.value(f"SELECT count(*) FROM {name}") for name in ("sources", "nodes", "edges")}
    data |= {
        "changed": done.changed if done else 0,
        "parsed": done.parsed if done else 0,
        "root": str(graph.root),
    }
    unread = [str(problem) for problem in graph.store.problems() if problem.code == "unreadable"]
    text = "{root}: {nodes:,} nodes and {edges:,} edges from {sources:,} sources; {changed:,} changed.".format_map(
        data
    )
    more = [f"… and {len(unread) - 10} more were not read."] * (len(unread) > 10)
    return Note("\n".join([text, *unread[:10], *more]), data | {"unread": unread})


@command("graph search")
def search(
    session: Session, *words: str, kind: str | None = None, limit: int = 10, repo: str | None = None
) -> Report:
    """Find nodes by their words. Decisions and blueprints rank first, and tests last.

        graph search "provenance model"
        graph search retry --kind function

    Each result gives a key for the other graph commands.
    """
    from ..graph import queries

    with _fresh(repo) as graph:
        return queries.search(graph, " ".join(words), limit, kind)


@command("graph query", "graph explain")
def query(
    session: Session,
    key: str | None = None,
    *,
    kind: str | None = None,
    limit: int | None = None,
    repo: str | None = None,
) -> Report:
    """Show a node and its edges, each with its provenance; or with --kind, list every node of a kind.

        graph query 'sym:rust:src/store.rs#Store'
        graph query --kind adr

    A key may be loose where only one node fits: `0006`, `store.rs`, `Store.open`, `tour.ipynb#3`.
    """
    from ..graph import queries

    if bool(key) == bool(kind):
        raise UsageError(f"Give a KEY, or --kind with one of: {', '.join(queries.KINDS)}.")
    with _fresh(repo) as graph:
        if key:
            return queries.explain(graph, key, 50 if limit is None else limit)
        return queries.of_kind(graph, kind or "", limit)


@command("graph context")
def context(session: Session, key: str, *, budget: int = 2000, repo: str | None = None) -> Report:
    """Gather a node's source, callers, callees and governing decisions, within --budget tokens.

    It ends by saying what did not fit.
    """
    from ..graph.context import context

    with _fresh(repo) as graph:
        return context(graph, key, budget)


@command("graph path")
def path(session: Session, start: str, goal: str, *, repo: str | None = None) -> Report:
    """Show the shortest way between two nodes, along edges in either direction; exit 1 if there is none.

        graph path file:src/main.rs adr:0006

    Keys may be loose, as for `graph query`.
    """
    from ..graph import queries

    with _fresh(repo) as graph:
        return queries.path(graph, start, goal)


@command("graph impact")
def impact(session: Session, key: str, *, repo: str | None = None) -> Report:
    """List the flows, notebooks and code that depend on an operation, a function, a file or a decision.

        graph impact tool:github/pulls/list

    Indirect dependents count too.
    """
    from ..graph.impact import impact

    with _fresh(repo) as graph:
        return impact(graph, key)


@command("graph debt")
def debt(session: Session, *, kind: str | None = None, repo: str | None = None) -> Report:
    """List what was put off: markers in comments and documents, stubs, and draft or drifted flows.

    --kind is one of todo, fixme, hack, stub, deferred, draft and drifted. `rote:ignore` on a line hides its
    marker, and `ignore = ["vendor"]` under [debt] in rote.toml hides whole paths.
    """
    from ..graph.debt import debt

    with _fresh(repo) as graph:
        return debt(graph, kind)


@command("graph review")
def review(session: Session, *, base: str | None = None, repo: str | None = None) -> Report:
    """Show what this branch changed and which notebooks and flows that reaches; exit 1 on drift.

    It compares the working tree with its merge base with --base (main by default). Drift is a broken link,
    an unknown, inactive, malformed or duplicate ADR, or an adapter that is not as a flow pinned it.
    """
    from ..graph.review import review

    with _fresh(repo) as graph:
        return review(graph, base)
