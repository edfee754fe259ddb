"""The operations that a branch changes, where an installed adapter's spec is a file of the repository."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from pathlib import Path

from ..errors import RoteError
from ..reach import adapters, changes, installer, specs
from ..reach.catalog import Catalog
from .repository import Repository

_SPECS = (".json", ".yaml", ".yml", ".graphql", ".graphqls", ".gql")


def changed(repository: Repository, base: str, paths: list[str]) -> Iterator[tuple[changes.Changes, Catalog]]:
    """For each such adapter: how its spec differs from that at `base`, and what the spec now compiles to."""
    for id in adapters.ids():
        try:
            adapter = adapters.load(id)
        except RoteError:
            continue  # the sync has reported it
        spec = Path(adapter.settings.source)
        if not (spec.is_absolute() and (spec := spec.resolve()).is_relative_to(repository.root)):
            continue
        own = spec.relative_to(repository.root).as_posix()
        # A spec with no digest has other files, which may be any of these.
        parts = (
            [own] if adapter.settings.source_digest else [p for p in repository.files() if p.endswith(_SPECS)]
        )
        if not spec.exists() or set(paths).isdisjoint(parts):
            continue
        with tempfile.TemporaryDirectory() as folder:
            for path, data in repository.contents(base, parts).items():
                (copy := Path(folder, "base", path)).parent.mkdir(parents=True, exist_ok=True)
                copy.write_bytes(data)
            now = _compiled(adapter, spec, Path(folder, "now.json"))
            try:
                before = _compiled(adapter, Path(folder, "base", own), Path(folder, "before.json"))
            except RoteError:  # the spec is new on this branch, or was broken before it
                before = adapter.catalog
            yield changes.between(id, before, now), now


def _compiled(adapter: adapters.Adapter, spec: Path, target: Path) -> Catalog:
    settings = adapter.settings
    options = specs.Options(settings.base_url_override, settings.auth, settings.server_variables, None)
    source = specs.fetch(str(spec), settings.asked_type, options)
    target.write_bytes(installer.read(source, settings.asked_type)[2].data)
    return Catalog(target)
