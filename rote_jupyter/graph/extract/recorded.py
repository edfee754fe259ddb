"""Rote's own things: flows, adapters with their tools, and the units that workspaces recorded."""

from __future__ import annotations

import re
from pathlib import Path

from ...errors import RoteError
from ..model import HOME, RECORDED, Facts, Link, Node, Problem

MAX_UNITS = 2000
"""The newest of each workspace."""


def flow_name(path: str) -> str:
    """`vendor/name` for an installed flow, and the path for one in the repository."""
    return path.removeprefix(f"{HOME}flows/").rpartition("/")[0] if path.startswith(f"{HOME}flows/") else path


def flow(facts: Facts, text: str) -> None:
    """Add the flow that a file's frontmatter declares."""
    from ...flow import file

    path = facts.nodes[0].path
    try:
        found = file.parse(text, Path(path))
    except RoteError as error:
        if facts.nodes[0].name in ("main.py", "main.ts"):  # any other file may merely speak of frontmatter
            facts.problems.append(Problem("unreadable", path, 0, str(error).removeprefix(f"{path}: ")))
        return
    name = flow_name(path)
    key = f"flow:{name}"
    place = facts.add(Node(key, "flow", found.name, path, text=found.description, status=found.status))
    symbols = {node.name: node.key for node in facts.nodes if node.kind == "function"}
    for step in found.steps.values():
        own, fields = f"step:{name}#{step.name}", step.call.fields
        spelled = re.search(rf"(?m)^[ *]+{re.escape(step.name)}:\s*$", text[:200_000])
        line = text.count("\n", 0, spelled.start()) + 1 if spelled else 0
        facts.add(Node(own, "step", step.name, path, line, text=step.label), place)
        facts.links += [Link(own, "depends_on", "key", f"step:{name}#{one}") for one in step.after]
        if "endpoint" in fields and "method" in fields:
            adapter = str(fields["endpoint"]).removeprefix("adapter/")
            facts.links.append(Link(own, "calls", "tool", f"{adapter}/{fields['method']}", line))
        elif step.call.type == "flow" and "flow" in fields:
            facts.links.append(Link(own, "calls", "flow", str(fields["flow"]), line))
        elif step.call.type == "python" and (
            function := symbols.get(str(fields.get("function") or step.name))
        ):
            facts.links.append(Link(own, "calls", "key", function, line))
    tools = [link.target for link in facts.links if link.how == "tool"]
    facts.links += [Link(key, "calls", "tool", tool) for tool in tools]
    for id, pin in found.pins.items():  # these include what its Python was seen to call
        facts.links += [
            Link(key, "calls", "tool", f"{id}/{one}", 0, RECORDED) for one in pin.get("operations") or ()
        ]
    origin = found.frontmatter.get("provenance")
    if isinstance(origin, dict) and origin.get("notebook"):
        facts.links.append(Link(key, "came_from", "notebook", str(origin["notebook"]), provenance=RECORDED))


def adapter(path: str, id: str) -> Facts:
    from ...reach import adapters

    found = adapters.load(id)
    about = f"{found.settings.title} {found.settings.version}".strip()
    facts = Facts([Node(f"adapter:{id}", "adapter", id, path, text=about)])
    routes = facts.scopes[""] = {}
    for tool in found.tools:
        words = f"{tool.operation.route}\n{tool.summary or tool.description[:200]}"
        facts.add(Node(f"tool:{id}/{tool.name}", "tool", tool.name, path, text=words, status=tool.effect))
        routes[tool.operation.route] = (tool.name,)
    return facts


def workspace(path: str, name: str) -> Facts:
    """Neither arguments nor bodies enter the graph: only what was called, and what fed it."""
    from ...record.workspace import Workspace

    found = Workspace(name, create=False)
    try:
        first = max(len(found) - MAX_UNITS, 0)
        units, notebook = found.units(after=first), found.fact("notebook")
    finally:
        found.close()
    facts = Facts([Node(f"workspace:{name}", "workspace", name, path, provenance=RECORDED)])
    for unit in units:
        entry, key = unit.entry, f"unit:{name}@{unit.id}"
        words = f"{entry.label if entry.origin == 'adapter' else entry.origin} {entry.name or ''}".strip()
        state = "ok" if unit.ok else "failed"
        facts.add(Node(key, "unit", f"@{unit.id}", path, text=words, provenance=RECORDED, status=state))
        used = sorted({use.unit for use in entry.uses if use.unit > first})
        facts.links += [Link(key, "depends_on", "key", f"unit:{name}@{id}", 0, RECORDED) for id in used]
        if entry.origin == "adapter":
            facts.links.append(Link(key, "calls", "tool", f"{entry.target}/{entry.tool}", 0, RECORDED))
        if notebook:
            facts.links.append(
                Link(key, "came_from", "notebook", f"{notebook}#{entry.cell or ''}", 0, RECORDED)
            )
    return facts
