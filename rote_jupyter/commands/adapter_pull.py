"""Installing a well-known API by its name."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..errors import NotFound, UsageError, suggest
from .grammar import command
from .results import Listing, Note

if TYPE_CHECKING:
    from ..api.session import Session


@command("adapter pull")
def pull(
    session: Session,
    name: str,
    *,
    as_: str | None = None,
    base_url: str | None = None,
    token_env: list[str] | None = None,
) -> Note:
    """Make an adapter for a well-known API from the spec that its maker publishes: `adapter pull github`.

    `adapter catalog` lists them. Any other NAME is looked for in the registries, as by `registry adapter pull`.
    --as gives the adapter another id; --base-url and --token-env are as for `adapter new`.
    """
    from ..govern import consent
    from ..share import catalog
    from .registry import pull_adapter, waiting

    if entry := catalog.ENTRIES.get(name):
        adapter, notes = catalog.install(entry, as_ or name, session.ask, base_url, token_env)
        card = consent.pending(adapter.path)
        return Note("\n".join([repr(adapter), *notes, *waiting([card] if card else [])]), adapter.to_json())
    hint = suggest(name, catalog.ENTRIES) or " `adapter catalog` lists the well-known ones."
    if base_url or token_env:
        raise UsageError(f"--base-url and --token-env are for a well-known API, and {name} is not one.{hint}")
    try:
        return pull_adapter(session, name, as_=as_)
    except NotFound as error:
        raise NotFound(f"{error}{hint}") from None


@command("adapter catalog")
def list_catalog(session: Session) -> Listing:
    """List the well-known APIs that `adapter pull` can install."""
    from ..share import catalog

    rows = [{"name": name, **entry._asdict()} for name, entry in catalog.ENTRIES.items()]
    return Listing(rows, columns=["name", "title", "token_env"])
