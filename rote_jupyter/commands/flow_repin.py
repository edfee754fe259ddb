"""Accepting a change in an adapter."""

from __future__ import annotations

from copy import deepcopy
from typing import TYPE_CHECKING, Any

from ..api.session import Session
from ..errors import FlowError, NotFound
from .grammar import command
from .results import Note

if TYPE_CHECKING:
    from ..flow.model import Flow
    from ..reach.adapters import Adapter


@command("flow repin")
def repin(session: Session, flow: str) -> Note:
    """Pin a flow to the adapters that are installed now, and say how the operations that it uses changed.

    It edits the flow's frontmatter, so a blessing must be given again.
    """
    from ..flow import file, library
    from ..govern import blessing
    from ..reach import adapters
    from ..runner.preflight import changed_operations

    found = library.find(flow)
    frontmatter, lines, changes = deepcopy(found.frontmatter), [], {}
    servers = dict(found.metadata.get("mcp_servers") or {})
    for adapter in map(adapters.load, found.adapters):
        old = found.pins.get(adapter.id, {})
        new = old | {"fingerprint": adapter.fingerprint, "operations": _operations(found, adapter)}
        if new != old:
            changes[adapter.id] = changed = changed_operations(found, adapter.id) or {}
            lines += [f"{adapter.id}: {old.get('fingerprint') or 'unpinned'} → {adapter.fingerprint}"]
            lines += [f"  {name}: {how}" for name, how in changed.items()]
            servers[adapter.id if adapter.id in servers else f"adapter/{adapter.id}"] = new
    if not changes:
        return Note(f"{found.name} is already pinned to what is installed.", {"changed": {}})
    frontmatter["metadata"] = found.metadata | {"mcp_servers": servers}
    file.save_frontmatter(found, frontmatter)
    if blessing.path_for(found.path).exists():
        lines.append(f"Its blessing is void. To give it again: rote flow bless {found.reference}")
    return Note("\n".join([f"Repinned {found.name}.", *lines]), {"changed": changes})


def _operations(flow: Flow, adapter: Adapter) -> dict[str, Any]:
    """Those that its steps name, and those of its Python, which only the old pins know."""
    earlier = flow.pins.get(adapter.id, {}).get("operations")
    tools = [adapter.find(name) for name in (earlier if isinstance(earlier, dict) else ())]
    for step in flow.steps.values():
        fields = step.call.fields
        method, own = (
            str(fields.get("method")),
            str(fields.get("endpoint")).removeprefix("adapter/") == adapter.id,
        )
        if step.call.type == "adapter" and own and not method.startswith(("$", "@")):
            try:
                tools.append(adapter.tool(method))
            except NotFound as error:
                raise FlowError(
                    f"Not repinned: change step {step.name} of {flow.path} first. {error}"
                ) from None
    return {tool.name: tool.fingerprint for tool in tools if tool}
