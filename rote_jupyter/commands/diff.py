"""Comparing two units."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .grammar import command
from .query import expression_of

if TYPE_CHECKING:
    from ..api.session import Session
    from ..record.diff import Difference


@command("diff")
def diff(session: Session, before: str, after: str, *path: str) -> Difference:
    """Show what changed between two units, in shape and in values.

    Records in a list are matched by their id. A jq PATH compares only that part of each; text is compared
    by its lines.

        %rote diff @2 @7
        %rote diff @2 @7 'map(del(.updated_at))'
    """
    from ..record.diff import of_units

    return of_units(session.unit(before), session.unit(after), expression_of(path, None) if path else None)
