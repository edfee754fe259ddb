"""Finding an adapter's tools by intent."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..errors import UsageError
from .grammar import command

if TYPE_CHECKING:
    from ..api.session import Session
    from ..reach.probe import Matches


@command("probe")
def probe(session: Session, id: str, *intent: str, limit: int = 5) -> Matches:
    """Find the tools of an adapter that do what you describe, with their arguments.

        probe github "list open pull requests"

    It searches the installed spec, and sends nothing. `adapter show ID TOOL` describes one tool in full.
    """
    from ..reach import adapters

    adapter = adapters.load(id)
    if not "".join(intent).strip():
        raise UsageError(f'Say what you want to do: probe {id} "list orders"')
    return adapter.probe(" ".join(intent), limit)
