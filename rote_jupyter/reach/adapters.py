"""Installed adapters: `$ROTE_HOME/adapters/<id>/`."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from .. import home
from ..errors import NotFound, SpecError, UsageError, suggest
from ..record.entry import Headers
from . import manifest as manifests
from . import specs
from .auth import Credential
from .base import Secrets
from .catalog import Catalog
from .tool import Tool

if TYPE_CHECKING:
    from .probe import Matches, Prober
    from .web import HttpRequest


class Tools:
    """An adapter's tools, in order of name."""

    def __init__(self, adapter: Adapter) -> None:
        self._adapter = adapter

    def __len__(self) -> int:
        return self._adapter.catalog.header.count

    def __iter__(self) -> Iterator[Tool]:
        catalog = self._adapter.catalog
        return (Tool(record.operation, catalog) for _, record in catalog.tools.items())

    def __getitem__(self, key: str | int) -> Tool:
        return self._adapter.tool(key if isinstance(key, str) else self.names[key])

    def __contains__(self, name: object) -> bool:
        return self._adapter.find(name.name if isinstance(name, Tool) else str(name)) is not None

    @property
    def names(self) -> list[str]:
        return list(self._adapter.catalog.tools.raw())

    def __repr__(self) -> str:
        return f"{len(self):,} tools: {', '.join(self.names[:20])}{', …' if len(self) > 20 else ''}"


class Adapter:
    def __init__(self, path: Path) -> None:
        self.id = path.name
        self.path = path
        self.settings, self.manifest = manifests.read(path)
        self.spec_type = self.settings.spec_type
        self.base_url = self.settings.base_url
        self.catalog = Catalog(path / "tools.json")
        self.fingerprint = self.catalog.header.fingerprint
        self.disabled = frozenset(self.settings.disabled)
        self.tools = Tools(self)
        self._found: dict[str, Tool] = {}
        self._credentials: dict[str, tuple[Credential, ...]] = {}

    @cached_property
    def reader(self) -> Any:
        """The module for its spec type."""
        return specs.reader(self.spec_type)

    def find(self, name: str) -> Tool | None:
        """The tool with this operation id or `METHOD /path`."""
        if name not in self._found:
            method, _, path = name.partition(" ")
            record = self.catalog.tools.get(name)
            if record is None and (own := self.catalog.routes.get(f"{method.upper()} {path.strip()}")):
                if len(own) > 1:
                    raise UsageError(
                        f"Several tools of {self.id} are {name}. Name one: {', '.join(sorted(own))}"
                    )
                record = self.catalog.tools.get(own[0])
            operation = record.operation if record else getattr(self.reader, "BUILT_IN", {}).get(name)
            if operation is None:
                return None
            self._found[name] = Tool(operation, self.catalog)
        return self._found[name]

    def tool(self, name: str) -> Tool:
        if found := self.find(name):
            return found
        known = list(self.catalog.routes.raw()) if " " in name else self.tools.names
        shared = [own for own in known if own.startswith(f"{name}_")][:3]
        hint = f" Did you mean {' or '.join(shared)}?" if shared else suggest(name[:200], known)
        hint = hint or f' Find one with: probe {self.id} "what you want to do"'
        raise NotFound(f"The adapter {self.id} has no tool {name!r}.{hint}")

    def usable(self, name: str) -> Tool:
        """The tool, if it may be called."""
        tool = self.tool(name)
        if tool.name in self.disabled:
            raise UsageError(
                f"{tool.name} is disabled. To allow it, run: adapter enable {self.id} {tool.name}"
            )
        if problem := tool.operation.problem:
            raise SpecError(f"{tool.name} cannot be called: {problem} Then run `adapter update {self.id}`.")
        return tool

    def probe(self, intent: str, limit: int = 5) -> Matches:
        """The enabled tools that best match `intent`, best first."""
        return self._prober.find(intent, limit)

    @cached_property
    def _prober(self) -> Prober:
        from .probe import Prober

        return Prober(self)

    def server(self, tool: Tool) -> str:
        url = self.base_url if self.settings.base_url_override else tool.operation.server or self.base_url
        if not url or not url.startswith(("http://", "https://")) or "{" in url:
            said = f"gives its server only as {url}" if url else "does not say where its server is"
            raise UsageError(f"The spec of {self.id} {said}. Run: adapter update {self.id} --base-url URL")
        return url

    def credentials(self, tool: Tool) -> tuple[Credential, ...]:
        if tool.name not in self._credentials:
            from . import security, urls

            found = security.credentials(self.settings.auth, tool.operation.security)
            origin = urls.origin(self.server(tool))
            self._credentials[tool.name] = tuple(replace(one, origin=origin) for one in found)
        return self._credentials[tool.name]

    def supplied(self, tool: Tool) -> list[str]:
        """The parameters, in lower case, that a credential stands in for."""
        return [
            name
            for found in self.credentials(tool)
            for name in ([found.name.lower()] if found.name else ["authorization", "token", "access_token"])
        ]

    def http(self, tool: Tool, url: str, headers: Headers, **fields: Any) -> HttpRequest:
        """A request with this adapter's credentials and rate limit. `fields` are its others."""
        from . import paging, rate, urls
        from .web import HttpRequest

        urls.parsed(url)
        return HttpRequest(
            origin="adapter",
            target=self.id,
            tool=tool.name,
            adapter=self.path,
            url=url,
            headers=headers,
            credentials=self.credentials(tool),
            limiter=rate.limiter(str(self.path), self.settings.rate_limit),
            paged_by_hand=paging.by_hand(k for k, value in fields["arguments"].items() if value is not None),
            **fields,
        )

    def to_json(self) -> dict[str, Any]:
        return self.manifest | {"id": self.id, "tools": len(self.tools), "path": str(self.path)}

    def __repr__(self) -> str:
        settings, count = self.settings, len(self.tools)
        facts = [self.id, f"{settings.title} {settings.version}".strip(), self.spec_type]
        facts += [f"{count:,} tool{'s' * (count != 1)}", self.base_url or "", self.fingerprint]
        return " · ".join(filter(None, facts))


_MAX_LOADED = 64
"""Each holds its catalog open, and a process has only so many file descriptors."""
_loaded: dict[tuple[str | None, str], tuple[str, tuple[int, int, int], Adapter]] = {}


def load(id: str) -> Adapter:
    """Costs one `stat` when nothing has changed: every change to an adapter replaces its manifest."""
    root = os.environ.get("ROTE_HOME")
    key = root if root and root.startswith("/") else str(home.root()), id
    known = _loaded.get(key)
    file = known[0] if known else str(folder(id) / "manifest.json")
    try:
        found = os.stat(file)
    except OSError:
        name, names = Path(file).parent.name, ids()
        hint = suggest(name, names) or f" Make it with `adapter new {name} SPEC`, or see `adapter catalog`."
        raise NotFound(f"There is no adapter {name!r}.{hint}") from None
    version = found.st_ino, found.st_mtime_ns, found.st_size
    if known is None or known[1] != version:
        if len(_loaded) >= _MAX_LOADED:
            _loaded.clear()
        known = _loaded[key] = file, version, Adapter(Path(file).parent)
    return known[2]


def folder(id: str) -> Path:
    return home.root() / "adapters" / home.checked_name(id.removeprefix("adapter/"), "adapter")


def ids() -> list[str]:
    found = (home.root() / "adapters").glob("*/manifest.json")
    return sorted(path.parent.name for path in found if not path.parent.name.startswith("."))


def installed() -> list[Adapter]:
    return [load(id) for id in ids()]


def install(
    id: str,
    spec: str | os.PathLike[str],
    *,
    base_url: str | None = None,
    token_env: str | Sequence[str] | None = None,
    auth: str | None = None,
    server_variables: dict[str, str] | None = None,
    rate_limit: str | None = None,
    spec_type: str | None = None,
    secrets: Secrets | None = None,
) -> Adapter:
    """Make or replace an adapter. Its policies, trail, rate limit and disabled tools outlive a replacement.

    `secrets` serves a spec that can only be fetched with the credential.
    """
    from . import installer, security

    options = specs.Options(base_url, security.configure(token_env, auth), server_variables or {}, secrets)
    installer.install(folder(id), os.fspath(spec), spec_type, options, rate_limit)
    for mark in installer.PULLED:  # it is now the user's own
        (folder(id) / mark).unlink(missing_ok=True)
    return load(id)
