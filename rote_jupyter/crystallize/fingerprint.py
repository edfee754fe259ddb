"""Stage 4. Pin each adapter and operation, list the writes, and so complete the frontmatter."""

from __future__ import annotations

from typing import Any

from .. import __version__
from ..cells.journal import Made
from ..cells.statement import Statement
from ..flow.model import FORMAT, Parameter
from ..reach import adapters
from .draft import Draft


def run(draft: Draft) -> None:
    pins: dict[str, dict[str, Any]] = {}
    writes: list[dict[str, str]] = []
    for statement in draft.kept:
        for made in draft.effects[statement]:
            if made.adapter:
                adapter = adapters.load(made.target)
                pin = pins.setdefault(
                    f"adapter/{adapter.id}", {"fingerprint": adapter.fingerprint, "operations": {}}
                )
                if made.tool not in pin["operations"]:
                    call = statement.call
                    tool = adapter.find(made.tool) or adapter.tool(
                        str(call.fields["method"]) if call else made.tool
                    )
                    pin["operations"][tool.name] = tool.fingerprint
            if made.writes and made.target and (permission := _permission(made, statement)) not in writes:
                writes.append(permission)
    wishes, exploration = draft.wishes, draft.exploration
    roots = sum("depends_on" not in step for step in draft.steps.values())
    sources = [tuple(step.get("depends_on", ())) for step in draft.steps.values()]
    metadata = {
        "flow_format": FORMAT,
        "rote_version": __version__,
        "status": "released" if wishes.release else "draft",
        "flow_type": "parallel" if roots > 1 or len(set(sources)) < len(sources) else "sequential",
        "execution_model": "steps_with_presentation",
        "requires_endpoints": list(pins),
        "mcp_servers": pins,
    }
    provenance = {
        "notebook": exploration.notebook,
        "workspace": exploration.workspace and exploration.workspace.name,
    }
    parameters = {one.name: _declared(one) for one in draft.parameters.values()}
    frontmatter = {
        "name": wishes.name.rpartition("/")[2],
        "description": wishes.description,
        "parameters": list(parameters.values()),
        "steps": draft.steps,
        "write_permissions": writes,
        "provenance": {key: value for key, value in provenance.items() if value},
        "metadata": {key: value for key, value in metadata.items() if value},
    }
    draft.frontmatter = {key: value for key, value in frontmatter.items() if value}


def _permission(made: Made, statement: Statement) -> dict[str, str]:
    if made.adapter:
        return {"adapter": made.target, "tool": made.tool, "mode": "audit"}
    method, slash, path = made.tool.partition(" /")
    if slash:  # a part of the path that the code does not spell out came from a value, and will vary
        code = [statement, *statement.definitions]
        code += [version.provider for version in statement.reads.values() if not version.provider.parameter]
        text = " ".join(
            repr(one.magic.call) if one.magic else one.text
            for one in code
            if not one.magic or one is statement
        )
        path = "/".join(part if f"/{part}" in text or f'"{part}' in text else "*" for part in path.split("/"))
    return {"host": made.target, "tool": method + slash + path, "mode": "audit"}


def _declared(parameter: Parameter) -> dict[str, Any]:
    declared = {"name": parameter.name, "type": parameter.type, "default": parameter.default}
    declared |= {"default_function": parameter.default_function, "description": parameter.description}
    declared |= {"required": parameter.required or None, "secret": parameter.secret or None}
    return {key: value for key, value in declared.items() if value is not None}
