"""Naming units and values."""

from __future__ import annotations

from ..api.names import Names
from ..api.session import Session
from ..errors import NotFound, UsageError, suggest
from ..record.entry import WHOLE_BODY, Name
from ..record.reference import references
from ..record.scope import Resolver
from .arguments import parse_arguments
from .grammar import command
from .results import Listing, Note


@command("set", inert=False)
def set_variables(session: Session, *assignments: str, cell: str | None = None) -> Note | Listing:
    """Set workspace variables, as `name=value` or a JSON object; with none, list them.

    A call uses one as `$name`, and it then becomes a parameter of the flow.
    """
    templates = parse_arguments(assignments, cell)
    if WHOLE_BODY in templates:
        raise UsageError("`set` takes name=value, or a JSON object.")
    if not templates:
        kept = session.workspace.names().items()
        rows = [{"name": name, "value": one.value} for name, one in kept if one.kind == "variable"]
        return Listing(rows, "No variables are set.")
    for name, template in templates.items():
        resolver = Resolver(Names(session.workspace, session.host))
        value = resolver.resolve(template)
        used = references(template)
        one_field = len(resolver.uses) == 1 and [template] == [str(reference) for reference in used]
        if resolver.uses and not (one_field and resolver.uses[0].via is None):
            raise UsageError(
                f"{name} would lose its link to @{resolver.uses[0].unit}. Use `@N 'JQ' -s {name}`."
            )
        session.bind(
            name, str(value) if isinstance(value, str) else value, resolver.uses[0] if one_field else None
        )
    return Note(f"Set {', '.join(templates)}.", {"names": list(templates)})


@command("unset")
def unset(session: Session, name: str) -> Note:
    """Forget a workspace variable or a tag. Units are untouched."""
    if session.workspace.binding(name) is None:
        raise NotFound(
            f"Workspace {session.name} has no name {name}.{suggest(name, session.workspace.names())}"
        )
    session.workspace.unbind(name)
    return Note(f"Forgot {name}.", {"name": name})


@command("tag", "set_response_tag", inert=False)
def tag(session: Session, address: str, name: str) -> Note:
    """Name a unit, so that `@NAME{…}` means it. Tagging a superseded unit says that you mean that very one."""
    unit = session.unit(address)
    if unit.workspace.name != session.name:
        raise UsageError(
            f"{address} belongs to workspace {unit.workspace.name}, so it cannot be tagged here."
        )
    session.workspace.bind(name, Name("tag", unit.id, pinned=unit.superseded_by is not None))
    return Note(f"@{name} is {unit.address}.", {"name": name, "id": unit.id})
