"""Writing an adapter's folder. Only the files named here are touched: the rest belong to the guard."""

from __future__ import annotations

import gc
import hashlib
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from .. import __version__, home
from ..errors import SpecError, StorageError, UsageError
from . import manifest as manifests
from . import rate, security, specs, urls
from .catalog import Catalog
from .compile import Compiled, compile_spec
from .manifest import Manifest, Statistics
from .specs import Options, Source, Spec

KEPT_VERSIONS = 5
PULLED = (".awaiting-consent.json", ".pulled.json")
"""The marks on an adapter that came from a registry."""


@contextmanager
def _without_collection() -> Iterator[None]:
    """A large spec is a million objects with no cycles, which the collector would scan again and again."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.enable()


@_without_collection()
def install(
    folder: Path, location: str, spec_type: str | None, options: Options, rate_limit: str | None
) -> None:
    if rate_limit and rate_limit != "none":
        rate.parse(rate_limit)
    if options.base_url:
        options.base_url = _checked_base(options.base_url)
    source = specs.fetch(location, spec_type, options)
    digest = hashlib.sha256(source.data)
    digest.update(msgspec.json.encode([__version__, source.location, options.base_url, options.variables]))
    # A pulled manifest's digest is only its publisher's word for what the files beside it were made from.
    old = None if (folder / PULLED[-1]).exists() else _existing(folder)[0]
    if old and old.source_digest == digest.hexdigest() and spec_type == old.asked_type:
        new, files = replace(old, auth=security.with_schemes(options.auth, old.auth.schemes)), {}
    else:
        kind, spec, compiled = read(source, spec_type)
        new = _manifest(folder.name, kind, source, spec, compiled, options)
        new.asked_type = spec_type
        new.source_digest = "" if spec.other_files else digest.hexdigest()
        files = {"spec.json": spec.original or source.as_json(), "tools.json": compiled.data}
        files["capabilities.json"] = _capabilities(spec)
    place(folder, new, files, rate_limit)


def place(folder: Path, new: Manifest, files: dict[str, bytes], rate_limit: str | None = None) -> None:
    """Put an adapter's files in place, then its manifest, with the settings that its owner had made."""
    with _locked(folder):
        old, others = _existing(folder, whole=False)
        if old:
            new = replace(
                new, sensitivity_tier=old.sensitivity_tier, rate_limit=old.rate_limit, disabled=old.disabled
            )
            if files and old.fingerprint != new.fingerprint:
                _keep(folder, old.fingerprint)
        if rate_limit:
            new.rate_limit = None if rate_limit == "none" else rate_limit
        for name, data in files.items():
            home.write_atomic(folder / name, data)
        if files or new != old:
            _lay_out(folder)
            _save(folder, new, others)


def read(source: Source, spec_type: str | None) -> tuple[str, Spec, Compiled]:
    try:
        spec_type = spec_type or specs.recognise(source)
        spec = specs.reader(spec_type).read(source)
        return spec_type, spec, compile_spec(spec)
    except RecursionError:
        raise SpecError(f"{source.location} is nested too deeply to read.") from None
    except (TypeError, AttributeError, KeyError, ValueError) as error:
        raise SpecError(
            f"{source.location} is not a well-formed {spec_type or 'API'} spec: {error}."
        ) from error


def change(folder: Path, edit: Callable[[Manifest], Manifest]) -> None:
    with _locked(folder):
        manifest, others = manifests.read(folder)
        _save(folder, edit(manifest), others)


def remove(folder: Path) -> None:
    with _locked(folder):
        (folder / "manifest.json").unlink(missing_ok=True)
        shutil.rmtree(folder)


def history(folder: Path) -> list[Path]:
    """The catalogs of earlier versions, newest first."""
    return sorted((folder / "index" / "history").glob("*.json"), key=os.path.getmtime, reverse=True)


def _manifest(
    id: str, kind: str, source: Source, spec: Spec, compiled: Compiled, options: Options
) -> Manifest:
    base = options.base_url or spec.base_url or options.known_url or ""
    if options.base_url and spec.base_url.startswith("/") and urls.parsed(base).path == "/":
        base += spec.base_url  # the spec has the path and the user the host
    return Manifest(
        id=id,
        title=spec.title,
        version=spec.version,
        spec_type=kind,
        fingerprint=compiled.fingerprint,
        source=source.location,
        base_url=(base if spec.exact_url else base.rstrip("/")) or None,
        base_url_override=options.base_url,
        server_variables=options.variables,
        auth=security.with_schemes(options.auth, spec.schemes),
        problems=compiled.problems,
        extra=spec.extra,
    )


def _checked_base(url: str) -> str:
    if urls.parsed(url.strip()).userinfo or "?" in url or "#" in url:
        raise UsageError("--base-url takes no password, query or fragment. Name a secret with --token-env.")
    return url.strip()


def _existing(folder: Path, *, whole: bool = True) -> tuple[Manifest | None, dict[str, Any]]:
    """The installed manifest. If `whole`, only when the catalog beside it is the one that it describes."""
    with suppress(StorageError):
        manifest, others = manifests.read(folder)
        if not whole or Catalog(folder / "tools.json").header.fingerprint == manifest.fingerprint:
            return manifest, others
    return None, {}


def _save(folder: Path, manifest: Manifest, others: dict[str, Any]) -> None:
    catalog = Catalog(folder / "tools.json")
    off = sum(catalog.tools.get(name) is not None for name in manifest.disabled)
    counts = Statistics(catalog.header.count, catalog.header.count - off)
    manifests.write(folder, replace(manifest, id=folder.name, statistics=counts), others)


def _lay_out(folder: Path) -> None:
    for name in ("config", "runtime/sessions", "logs", "index"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    for name in ("sensitivity.json", "config/policies.json"):
        if not (folder / name).exists():
            home.write_atomic(folder / name, b'{"format": 1}\n')


def _capabilities(spec: Spec) -> bytes:
    effects = dict.fromkeys(("read", "query", "write", "destructive"), 0)
    for operation in spec.operations:
        effects[operation.effect] += 1
    tags = sorted({tag for operation in spec.operations for tag in operation.tags})
    return msgspec.json.encode({"format": 1, "effects": effects, "toolsets": tags})


def _keep(folder: Path, fingerprint: str) -> None:
    """So that a flow pinned to this version can be told what changed."""
    (folder / "index" / "history").mkdir(parents=True, exist_ok=True)
    with suppress(OSError):
        shutil.copyfile(
            folder / "tools.json", folder / "index" / "history" / f"{home.slug(fingerprint)}.json"
        )
    for path in history(folder)[KEPT_VERSIONS:]:
        path.unlink()


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    from filelock import FileLock

    try:
        with FileLock(home.folder("adapters") / ".lock", timeout=60):
            folder.mkdir(exist_ok=True)
            yield
    except OSError as error:
        raise StorageError(f"Cannot write {folder}: {error}") from None
