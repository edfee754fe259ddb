"""How one version of an adapter differs from another."""

from __future__ import annotations

import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec import Struct

from ..errors import StorageError
from ..record.values import clip
from . import installer, specs
from .adapters import Adapter
from .base import Secrets
from .binding import signature
from .catalog import Catalog, ToolRecord
from .compile import essence
from .schemas import type_name
from .tool import Tool


class Changes(Struct):
    adapter: str
    added: list[str] = []
    removed: list[str] = []
    changed: dict[str, list[str]] = {}
    """What is different about each operation that both versions have."""

    def __bool__(self) -> bool:
        return bool(self.added or self.removed or self.changed)

    @property
    def summary(self) -> str:
        counts = f"{len(self.added)} added, {len(self.removed)} removed, {len(self.changed)} changed"
        return f"{self.adapter}: {counts if self else 'no operation changed'}."

    def lines(self) -> list[str]:
        lines = [f"- {name}" for name in self.removed] + [f"+ {name}" for name in self.added]
        return lines + [f"~ {name}: {clip('; '.join(how), 300)}" for name, how in self.changed.items()]

    def to_json(self) -> dict[str, Any]:
        return {
            "adapter": self.adapter,
            "added": self.added,
            "removed": self.removed,
            "changed": self.changed,
        }

    def __repr__(self) -> str:
        return "\n".join([self.summary, *self.lines()])


def between(id: str, old: Catalog, new: Catalog, names: Iterable[str] | None = None) -> Changes:
    changes = Changes(id, [], [], {})
    if old.header.fingerprint == new.header.fingerprint:
        return changes
    for name in sorted({*old.tools.raw(), *new.tools.raw()} if names is None else names):
        before, after = old.tools.get(name), new.tools.get(name)
        if before and after and old.fingerprint_of(name) != new.fingerprint_of(name):
            changes.changed[name] = list(_differences(old, before, new, after)) or ["its details changed"]
        elif bool(before) != bool(after):
            (changes.added if after else changes.removed).append(name)
    return changes


def pending(adapter: Adapter, location: str | None, secrets: Secrets | None) -> Changes:
    """What `adapter update` would change. Nothing is installed."""
    settings = adapter.settings
    options = specs.Options(settings.base_url_override, settings.auth, settings.server_variables, secrets)
    kind = settings.asked_type
    compiled = installer.read(specs.fetch(location or settings.source, kind, options), kind)[2]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "tools.json")
        path.write_bytes(compiled.data)
        return between(adapter.id, adapter.catalog, Catalog(path))


def drift(adapter: Adapter, pins: Mapping[str, str]) -> dict[str, str]:
    """For each pinned operation (name to fingerprint) that is no longer as pinned, how it changed.

    The detail comes from the last few versions that were installed here.
    """
    found = {}
    for name, pinned in pins.items():
        tool = adapter.find(name)
        if tool is None:
            found[name] = "it was removed"
        elif tool.fingerprint != pinned:
            found[name] = "its arguments or its response changed"
            for path in installer.history(adapter.path):
                with suppress(StorageError):
                    if (old := Catalog(path)).fingerprint_of(tool.name) == pinned:
                        how = between(adapter.id, old, adapter.catalog, [tool.name]).changed.get(tool.name)
                        found[name] = "; ".join(how or [found[name]])
                        break
    return found


def _differences(old: Catalog, before: ToolRecord, new: Catalog, after: ToolRecord) -> Iterator[str]:
    was, now = before.operation, after.operation
    if was.route != now.route:
        yield f"moved from {was.route} to {now.route}"
    had, has = (
        {(p.location, p.name): p for p in (*tool.operation.parameters, *signature(tool).fields.values())}
        for tool in (Tool(was, old), Tool(now, new))
    )
    for key in dict.fromkeys([*had, *has]):
        name = key[1]
        if key not in has:
            yield f"{name} was removed from the {key[0]}" if key[0] != "argument" else f"{name} was removed"
        elif key not in had:
            yield f"{name} is new, and {'required' if has[key].required else 'optional'}"
        elif had[key].required != has[key].required:
            yield f"{name} is now {'required' if has[key].required else 'optional'}"
        elif _deep(old, had[key].schema) != _deep(new, has[key].schema):
            one, two = (
                type_name(old.schemas.inline(had[key].schema)),
                type_name(new.schemas.inline(has[key].schema)),
            )
            yield f"{name} was {one}, and is now {two}" if one != two else f"the schema of {name} changed"
    if (kinds := {body.media_type for body in now.bodies}) != {body.media_type for body in was.bodies}:
        yield f"the body is now {' or '.join(sorted(kinds)) or 'gone'}"
    if was.security != now.security:
        yield "its authentication changed"
    gave, gives = old.closure(before.gives), new.closure(after.gives)
    if before.result != after.result or gave != gives:
        refs = [ref for ref in sorted(gave) if gives.get(ref, gave[ref]) != gave[ref]]
        details = ", ".join(_fields(ref, old, new) for ref in refs[:3])
        yield f"the response changed ({details})" if details else "the response changed"


def _deep(catalog: Catalog, schema: Any) -> Any:
    refs: set[str] = set()
    return essence(schema, refs), catalog.closure(refs)


def _fields(ref: str, old: Catalog, new: Catalog) -> str:
    had, has = (
        catalog.schemas.variants(catalog.schemas.resolve(ref))[0]["properties"] for catalog in (old, new)
    )
    marks = [f"-{name}" for name in had if name not in has] + [f"+{name}" for name in has if name not in had]
    marks += [f"~{n}" for n in had if n in has and essence(had[n], set()) != essence(has[n], set())]
    return " ".join([ref.rpartition("/")[2], *marks[:8]])
