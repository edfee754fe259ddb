"""Ready reports over everything recorded."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .grammar import command

if TYPE_CHECKING:
    from ..api.session import Session
    from ..archive.stats import Stats


@command("stats")
def stats(session: Session, report: str | None = None, *, from_: list[str] | None = None) -> Stats:
    """Report on all archives and live workspaces.

    The reports are latency (percentiles by tool), errors, tokens (saved by reading fields), writes (by flow
    and model) and sequences (calls repeated often enough to deserve a flow). Name one to see it alone.

    --from DIR|URL reports on that place's archives alone.
    """
    from ..archive.stats import reports

    return reports(report, from_)
