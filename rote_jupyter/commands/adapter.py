"""Making and managing adapters."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING, Any

from ..errors import NotFound, RoteError, StorageError, UsageError
from .grammar import command
from .results import Listing, Note

if TYPE_CHECKING:
    from ..api.session import Session
    from ..reach.adapters import Adapter
    from ..reach.base import Secrets
    from ..reach.changes import Changes
    from ..reach.tool import Tool

_SHOWN = 20


@command("adapter new", "adapter add", "adapter create")
def new(
    session: Session,
    id: str,
    spec: str | None = None,
    *,
    base_url: str | None = None,
    token_env: list[str] | None = None,
    auth: str | None = None,
    server_var: list[str] | None = None,
    rate_limit: str | None = None,
    type: str | None = None,
    mcp: str | None = None,
) -> Note:
    """Make an adapter from a spec, a file of data, or an MCP server.

        adapter new github api.github.com.json --token-env GITHUB_TOKEN
        adapter new files --mcp 'npx @modelcontextprotocol/server-filesystem .'

    SPEC is a file or URL of OpenAPI 3, Swagger 2, Google Discovery or GraphQL (SDL, or an endpoint to
    introspect), or a local JSON or JSON Lines file; --type names the kind if it is not recognised.

    --base-url replaces the spec's servers, and --server-var NAME=VALUE fills their variables. --token-env
    names the environment variable or vault entry with the secret (`user:password` for basic auth); repeat it
    as SCHEME=NAME where calls need several. --auth overrides where the secret goes: bearer, basic,
    header:NAME, query:NAME or cookie:NAME. --rate-limit is such as 10/s or 600/min.

    Running it again replaces the adapter, and keeps its guard policies, trail and disabled tools.
    """
    from ..reach import adapters

    if bool(spec) == bool(mcp):
        raise UsageError(
            f"Give either a spec, as in `adapter new {id} openapi.yaml`, or --mcp 'COMMAND'|URL."
        )
    before = _current(id)
    adapter = adapters.install(
        id,
        str(mcp or spec),
        base_url=base_url,
        token_env=token_env,
        auth=auth,
        server_variables=_variables(server_var),
        rate_limit=rate_limit,
        spec_type="mcp" if mcp else type,
        secrets=_secrets(),
    )
    return _report(adapter, before)


@command("adapter update")
def update(
    session: Session,
    id: str,
    spec: str | None = None,
    *,
    base_url: str | None = None,
    token_env: list[str] | None = None,
    auth: str | None = None,
    server_var: list[str] | None = None,
    rate_limit: str | None = None,
) -> Note:
    """Read an adapter's spec again, or a new one, and list what changed.

    Settings that you do not give are kept; see `adapter new` for them. --rate-limit none lifts the limit.
    A flow that is pinned to a changed operation then stops, and says how it changed.
    """
    from ..govern import consent
    from ..reach import adapters, installer, manifest, security, specs

    consent.require_adapter(adapters.folder(id))
    before, folder = _current(id), adapters.folder(id)
    if not (folder / "manifest.json").exists():
        adapters.load(id)
    old = manifest.read(folder)[0]
    credentials = old.auth
    if token_env or auth:
        credentials = security.configure(token_env or old.auth.token_env, auth)
        credentials.override = credentials.override or old.auth.override
    variables = old.server_variables | _variables(server_var)
    options = specs.Options(
        base_url or old.base_url_override, credentials, variables, _secrets(), old.base_url
    )
    installer.install(folder, str(spec or old.source), old.asked_type, options, rate_limit)
    return _report(adapters.load(id), before, always=True)


@command("adapter diff")
def diff(session: Session, id: str, spec: str | None = None) -> Changes:
    """List the operations that `adapter update` would add, remove and change. Nothing is installed."""
    from ..govern import consent
    from ..reach import adapters, changes

    consent.require_adapter(adapters.folder(id))
    return changes.pending(adapters.load(id), spec and str(spec), _secrets())


@command("adapter ls", "adapter list")
def ls(session: Session) -> Listing:
    """List the installed adapters."""
    from ..reach import adapters

    rows: list[dict[str, Any]] = []
    for id in adapters.ids():
        try:
            found = adapters.load(id)
        except RoteError as error:
            rows.append({"id": id, "title": str(error)})
            continue
        row = {"id": id, "spec_type": found.spec_type, "tools": len(found.tools), "base_url": found.base_url}
        about = {"token_env": found.settings.auth.token_env, "title": found.settings.title}
        rows.append(row | about | {"fingerprint": found.fingerprint})
    columns = ["id", "spec_type", "tools", "base_url", "token_env", "title"]
    return Listing(rows, "No adapters yet. Make one with: adapter new ID SPEC", columns)


@command("adapter show", "adapter info")
def show(session: Session, id: str, *tool: str, tools: bool = False) -> Note | Listing | Tool:
    """Describe an adapter, or one of its tools with every argument. --tools lists them all."""
    from ..reach import adapters

    adapter = adapters.load(id)
    if tool:
        return adapter.tool(" ".join(tool))
    if tools:
        rows = [
            {"name": found.name, "method": found.method, "path": found.path, "effect": found.effect}
            | {"enabled": found.name not in adapter.disabled, "summary": found.summary}
            for found in adapter.tools
        ]
        return Listing(rows, f"{id} has no tools.")
    settings = adapter.settings
    secrets = [settings.auth.token_env, *(f"{name}={env}" for name, env in settings.auth.tokens.items())]
    facts = {
        "source": settings.source,
        "auth": f"{settings.auth.type} {' '.join(filter(None, secrets))}".strip(),
        "schemes": ", ".join(settings.auth.schemes),
        "sensitivity": settings.sensitivity_tier,
        "rate limit": settings.rate_limit,
        "disabled": ", ".join(_some(settings.disabled)),
        "folder": adapter.path,
    }
    lines = [
        repr(adapter),
        *(f"{name}: {value}" for name, value in facts.items() if value),
        repr(adapter.tools),
    ]
    return Note("\n".join([*lines, *settings.problems]), adapter.to_json())


@command("adapter disable")
def disable(session: Session, id: str, *tools: str) -> Note:
    """Refuse calls to the named tools, or to all, and hide them from `probe`. A name may hold `*`."""
    return _switch(id, [*map(str, tools)] or ["*"], enabled=False)


@command("adapter enable")
def enable(session: Session, id: str, *tools: str) -> Note:
    """Allow calls to the named tools again, or to all. A name may hold `*`."""
    return _switch(id, [*map(str, tools)] or ["*"], enabled=True)


@command("adapter rm", "adapter remove")
def remove(session: Session, id: str) -> Note:
    """Remove an adapter, with its guard policies and trail. Recorded units stay readable."""
    from ..reach import adapters, installer

    folder = adapters.folder(id)
    if not folder.is_dir():
        adapters.load(id)
    if not session.ask(f"Remove the adapter {id}, with its guard policies and trail?"):
        return Note(f"Kept {id}.", {"id": id, "removed": False})
    installer.remove(folder)
    return Note(f"Removed {id}.", {"id": id, "removed": True})


def _switch(id: str, words: list[str], *, enabled: bool) -> Note:
    from fnmatch import fnmatchcase

    from msgspec.structs import replace

    from ..reach import adapters, installer

    adapter = adapters.load(id)
    if len(words) == 2 and words[1].startswith("/"):
        words = [" ".join(words)]
    names: set[str] = set()
    for word in words:
        if "*" in word and not adapter.find(word):
            found = [name for name in adapter.tools.names if fnmatchcase(name, word)]
            if not found:
                raise NotFound(f"No tool of {id} matches {word}. `adapter show {id} --tools` lists them.")
            names.update(found)
        else:
            names.add(word if word in adapter.disabled else adapter.tool(word).name)
    apply = set.difference if enabled else set.union
    installer.change(adapter.path, lambda old: replace(old, disabled=sorted(apply(set(old.disabled), names))))
    text = f"{'Enabled' if enabled else 'Disabled'} {', '.join(_some(sorted(names)))}."
    return Note(text, {"id": id, "tools": sorted(names), "enabled": enabled})


def _report(adapter: Adapter, before: Adapter | None, *, always: bool = False) -> Note:
    from ..reach import changes

    lines, data = [repr(adapter)], adapter.to_json()
    if before and (always or before.fingerprint != adapter.fingerprint):
        found = changes.between(adapter.id, before.catalog, adapter.catalog)
        lines += [found.summary, *_some(found.lines())]
        data |= found.to_json()
    lines += _some(adapter.settings.problems)
    if advice := getattr(adapter.reader, "ADVICE", None):
        lines.append(advice.format(id=adapter.id))
    elif len(adapter.tools) and adapter.spec_type != "mcp":
        try:
            adapter.server(adapter.tools[0])
        except UsageError as error:
            lines.append(str(error))
    return Note("\n".join(lines), data)


def _some(lines: list[str]) -> list[str]:
    return lines if len(lines) <= _SHOWN else [*lines[:_SHOWN], f"… and {len(lines) - _SHOWN:,} more"]


def _current(id: str) -> Adapter | None:
    from ..reach import adapters

    with suppress(NotFound, StorageError):
        return adapters.load(id)
    return None


def _variables(words: list[str] | None) -> dict[str, str]:
    if not all("=" in word for word in words or ()):
        raise UsageError("--server-var takes NAME=VALUE.")
    return {name: value for name, _, value in (word.partition("=") for word in words or ())}


def _secrets() -> Secrets:
    from ..govern.secrets import Credentials

    return Credentials()
