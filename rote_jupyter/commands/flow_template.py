"""Crystallizing a workspace into a TypeScript play."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ..api.session import Session
from ..errors import UsageError
from .crystallize import crystallize
from .grammar import command

if TYPE_CHECKING:
    from ..crystallize.stages import Crystal


@command("flow template create", short={"o": "output"}, bare={"keep": "all", "drop": "all", "accept": "all"})
def create(
    session: Session,
    *,
    name: str | None = None,
    adapters: list[str] | None = None,
    description: str | None = None,
    release: bool = False,
    target: list[str] | None = None,
    param: list[str] | None = None,
    keep: list[str] | None = None,
    drop: list[str] | None = None,
    accept: list[str] | None = None,
    lang: str = "ts",
    output: str | None = None,
) -> Crystal:
    """Crystallize a workspace (`--workspace`) as the play `--name`. The other options are `crystallize`'s.

    If the workspace has no variables and there is no --param, each required argument and page size that the
    calls spelled out becomes a parameter. --adapters lists adapters to pin besides those that were called.
    """
    if not name:
        raise UsageError("`flow template create` needs --name NAME.")
    wishes: dict[str, Any] = {"target": target, "keep": keep, "drop": drop, "accept": accept, "lang": lang}
    wishes |= {"description": description, "release": release, "output": output}
    draft = crystallize(session, name, param=param, preview=True, **wishes)
    if not draft.flow.parameters and (param := _obvious_parameters(draft)):
        draft = crystallize(session, name, param=param, preview=True, **wishes)
    named = [id.strip().removeprefix("adapter/") for ids in adapters or () for id in ids.split(",")]
    if not (unused := [id for id in named if id and id not in draft.flow.adapters]):
        return crystallize(session, name, param=param, **wishes)
    _pin(draft, unused)
    draft.save(session.ask)
    return draft


def _obvious_parameters(crystal: Crystal) -> list[str]:
    """As `--param` words. A parameter replaces every literal of its value, so a value used twice is left."""
    import re

    from ..reach import adapters, paging

    required, sizes = set(), set()
    for step in crystal.flow.steps.values():
        fields = step.call.fields
        if step.call.type == "adapter":
            tool = adapters.load(fields["endpoint"]).tool(fields["method"])
            required |= {one.name for one in tool.parameters if one.required}
            sizes |= set(filter(paging.is_size, fields.get("params", ())))
    literals = [(one["name"], one["value"]) for one in crystal.literals]
    chosen = [
        (name, value)
        for name, value in literals
        if name in required | sizes and sum(name == other or value == its for other, its in literals) == 1
    ]
    snake = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|\W+")
    return [f"{snake.sub('_', name).lower()}={value}" for name, value in chosen]


def _pin(crystal: Crystal, ids: list[str]) -> None:
    from ..flow import file, frontmatter
    from ..reach import adapters

    flow = crystal.flow
    pins = {f"adapter/{id}": {"fingerprint": adapters.load(id).fingerprint} for id in ids}
    pins = flow.metadata.get("mcp_servers", {}) | pins
    metadata = flow.metadata | {"requires_endpoints": list(pins), "mcp_servers": pins}
    source = frontmatter.rewritten(flow.source, flow.frontmatter | {"metadata": metadata}, play=flow.is_play)
    crystal.flow, crystal.files[flow.path.name] = file.parse(source, flow.path), source.encode()
