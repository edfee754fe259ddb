"""What a blessing of a flow would cover, were it given now."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import msgspec
from msgspec.structs import replace

from ..errors import FlowError, NotFound
from ..flow.model import Flow
from ..govern import package
from ..govern.blessing import Terms
from ..govern.permit import Permission
from ..reach import adapters
from ..record.reference import references


def of(flow: Flow) -> Terms:
    terms = Terms({}, {}, [])
    for prefix, one in family(flow):
        terms.files |= {prefix + name: digest for name, digest in package.digests(one).items()}
        own = permissions(one)
        terms.permissions += [permission for permission in own if permission not in terms.permissions]
        for id in [*one.adapters, *(permission.adapter for permission in own if permission.adapter)]:
            adapter = adapters.load(id)
            terms.adapters[id] = {"fingerprint": adapter.fingerprint, "base URL": adapter.base_url or ""}
    for id, facts in terms.adapters.items():
        adapter = adapters.load(id)
        tools = (adapter.find(one.tool) for one in terms.permissions if one.adapter == id)
        servers = {tool.operation.server for tool in tools if tool and tool.operation.server}
        facts["servers"] = "" if adapter.settings.base_url_override else " ".join(sorted(servers))
        facts["command"] = adapter.settings.source if adapter.spec_type == "mcp" else ""
    return terms


def family(flow: Flow, prefix: str = "", seen: set[Path] | None = None) -> Iterator[tuple[str, Flow]]:
    """`flow`, then each flow that it names, with the steps that lead there.

    One that is chosen at run time is left out, and so needs a blessing of its own.
    """
    from .steps.flow import find

    seen = set() if seen is None else seen
    seen.add(flow.path.resolve())
    yield prefix, flow
    for step in flow.steps.values():
        word = step.call.fields.get("flow")
        if step.call.type == "flow" and isinstance(word, str) and not references(word, lenient=True):
            other = find(word, flow)
            if other.path.resolve() not in seen:
                yield from family(other, f"{prefix}{step.name}: ", seen)


def permissions(flow: Flow) -> list[Permission]:
    """The flow's `write_permissions`, with each adapter's tool under its own name."""
    found = []
    for entry in flow.write_permissions:
        try:
            one = msgspec.convert(entry, Permission)
            if bool(one.adapter) == bool(one.host):
                raise ValueError("it needs either `adapter` or `host`")
            if one.adapter:
                adapter = adapters.load(one.adapter)
                one = replace(one, adapter=adapter.id)
                one = one if "*" in one.tool else replace(one, tool=adapter.tool(one.tool).name)
        except (ValueError, NotFound) as error:
            raise FlowError(
                f"{flow.path}: {entry} in `write_permissions` is wrong: {str(error).rstrip('.')}."
            ) from None
        found.append(one)
    return found
