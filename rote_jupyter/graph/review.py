"""What a branch changed, what that reaches, and whether it drifts from what people wrote down."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import msgspec

from ..errors import RoteError, UsageError
from . import drift, extract, operations
from .context import decision_of, governing
from .extract.pool import extract_all
from .graph import Graph
from .impact import Affected, reach
from .model import Facts, Node, Problem
from .report import Report
from .repository import Repository
from .store import decode_facts

_SHOWN = 60


class Change(NamedTuple):
    key: str
    change: str
    """added, changed or removed."""
    detail: str = ""

    def __str__(self) -> str:
        return f"  {self.change:8}{self.key}  {self.detail}".rstrip()


def review(graph: Graph, base: str | None = None) -> Report:
    repository = graph.repository
    base, commit = _merge_base(repository, base)
    paths = repository.paths("diff", "--name-only", "-z", "--no-renames", "--no-ext-diff", commit, "--")
    paths = sorted({*paths, *set(repository.files()).difference(repository.paths("ls-files", "-z"))})
    changes, orphans = _symbols(graph, commit, paths)
    tools, problems = _tools(graph, commit, paths)
    problems = drift.of_intent(graph) + problems
    seeds = [Affected(one.key, one.key, True) for one in (*tools, *changes)]
    found = reach(graph, [*seeds, *orphans])
    links = governing(graph, (one.key for one in changes if not one.key.startswith(("adr:", "blueprint:"))))
    decisions = graph.store.each(filter(None, map(decision_of, links)))
    unread = [one for one in graph.store.problems() if one.code == "unreadable" and one.path in paths]

    lines = [f"{len(paths)} file{'s' * (len(paths) != 1)} changed since {base} ({commit[:8]})."]
    lines += _section("Changed:", changes[:_SHOWN])
    lines += [f"  … and {len(changes) - _SHOWN:,} more; --json lists them"] * (len(changes) > _SHOWN)
    lines += _section("Operations:", tools)
    lines += _section(
        "Governed by:",
        [f"  {node.key}  {node.name} [{node.status}]".removesuffix(" []") for node in decisions],
    )
    lines += found.lines("flows", "notebooks") + _section("Not read:", [f"  {one}" for one in unread])
    lines += _section("Drift:", [f"  {one}" for one in problems]) or ["No drift."]
    data: dict[str, Any] = {"ok": not problems, "base": base, "merge_base": commit, "files": paths}
    data |= {"changed": [one._asdict() for one in changes], "operations": [one._asdict() for one in tools]}
    data |= {"decisions": [node.to_json() for node in decisions], **found.to_json()}
    data |= {
        name: list(map(msgspec.structs.asdict, some))
        for name, some in (("drift", problems), ("unread", unread))
    }
    told = [one.key for one in (*seeds, *found.flows, *found.notebooks)] + [node.key for node in decisions]
    return Report("\n".join(lines), data, told, [*found.edges, *links], int(bool(problems)))


def _section(title: str, rows: list[Any]) -> list[str]:
    return [title, *map(str, rows)] if rows else []


def _merge_base(repository: Repository, base: str | None) -> tuple[str, str]:
    if not repository.is_git:
        raise UsageError(f"{repository.root} is not in a git repository, so there is no branch to review.")
    for name in [base] if base else ["main", "master", "origin/HEAD"]:
        for spelled in (name, f"origin/{name}"):  # a CI checkout often has only the remote's branch
            with suppress(RoteError):
                return spelled, repository.git(
                    "merge-base", "--end-of-options", spelled, "HEAD"
                ).decode().strip()
    raise UsageError(
        f"HEAD shares no commit with {base or 'main'}. Name another with --base; in a shallow clone, "
        "run `git fetch --unshallow` first."
    )


def _symbols(graph: Graph, commit: str, paths: list[str]) -> tuple[list[Change], list[Affected]]:
    """The nodes whose own lines differ; and the code that still uses one that is gone."""
    olds = graph.repository.contents(commit, [path for path in paths if extract.is_read(path)])
    before = {path: decode_facts(encoded) for path, encoded in extract_all(list(olds.items()))}
    changes, orphans = list[Change](), list[Affected]()
    for path in paths:
        now = graph.store.facts(path)
        if not extract.is_read(path):
            changes.append(Change(f"file:{path}", "changed" if now else "removed"))
            continue
        old = _own_lines(before.get(path), extract.view(path, olds.get(path, b"")))
        new = _own_lines(now, graph.sources.lines(path) if now else [])
        changes += [
            Change(key, "changed" if key in old else "added") for key in new if new[key] != old.get(key)
        ]
        changes += [Change(key, "removed") for key in old if key not in new]
        if gone := [n for n in (before[path].nodes if path in before else ()) if n.key not in new]:
            orphans += _still_using(graph, path, gone)
    return changes, orphans


def _own_lines(facts: Facts | None, lines: list[str]) -> dict[str, list[str]]:
    """Each line belongs to the innermost node around it, so a changed method is not a changed class."""
    if facts is None:
        return {}
    found: dict[str, list[str]] = {
        node.key: [] for node in facts.nodes if node.kind not in ("marker", "step")
    }
    owner_of = facts.owners()
    for number, text in enumerate(lines, 1):
        if text.strip():
            found[facts.nodes[owner_of(number)].key].append(text.rstrip())
    return found


def _still_using(graph: Graph, path: str, gone: list[Node]) -> Iterator[Affected]:
    """No edge leads to what is gone, so look for its name in the files that import its module."""
    names = {node.name: node.key for node in gone if node.key.startswith("sym:")}
    sql = "SELECT path FROM sources JOIN asked ON owner = id WHERE path = ? OR instr(char(10) || names || char(10), ?)"
    for (user,) in graph.store.rows(sql, (path, "\n" + path.rpartition("/")[2] + "\n")) if names else ():
        facts = graph.store.facts(user)
        for place, chain, _ in (*facts.calls, *facts.imports) if facts else ():
            if facts and (name := next((step for step in chain if step in names), None)):
                yield Affected(facts.nodes[place].key, names[name], chain[0] != "?")


def _tools(graph: Graph, commit: str, paths: list[str]) -> tuple[list[Change], list[Problem]]:
    tools: dict[str, Change] = {}
    proposed = {}
    for found, catalog in operations.changed(graph.repository, commit, paths):
        proposed[found.adapter] = catalog
        rows = [(name, "added", "") for name in found.added] + [
            (name, "removed", "") for name in found.removed
        ]
        for name, change, detail in rows + [
            (name, "changed", "; ".join(how)) for name, how in found.changed.items()
        ]:
            tools[f"{found.adapter}/{name}"] = Change(f"tool:{found.adapter}/{name}", change, detail)
    problems = []
    for one in drift.of_flows(graph, proposed):
        for name, how in one.operations.items():
            tools.setdefault(f"{one.adapter}/{name}", Change(f"tool:{one.adapter}/{name}", "changed", how))
        problems.append(Problem("fingerprint_drift", one.flow.path, 0, f"{one} Check it, then `flow repin`."))
    return list(tools.values()), problems
