"""Asking a unit for its shape."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .grammar import command
from .query import expression_of

if TYPE_CHECKING:
    from ..api.session import Session
    from ..record.schema import Shape


@command("schema", "query schema")
def schema(session: Session, address: str, *path: str) -> Shape:
    """Show the shape of a unit's JSON, or of the part at a jq PATH.

    Every element is looked at. `name?` marks a field that some objects lack, and `a | b` one of mixed type.

        %rote schema @pulls
        %rote schema @pulls .[].head
    """
    return session.unit(address).schema(expression_of(path, None) if path else None)
