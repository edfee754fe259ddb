"""`manifest.json`: what an adapter is, and how its owner set it up."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct, field

from .. import home
from ..errors import StorageError
from .auth import Credential

FORMAT = 1


class Auth(Struct):
    type: str = "none"
    """The kind of credential that a call sends when its operation does not say."""
    token_env: str | None = None
    tokens: dict[str, str] = {}
    """A secret's name for each scheme that has its own."""
    override: Credential | None = None
    """From `--auth`: used in place of whatever the spec says."""
    schemes: dict[str, Credential] = {}


class Statistics(Struct):
    total_operations: int = 0
    enabled_operations: int = 0


class Manifest(Struct, kw_only=True):
    format: int = FORMAT
    id: str
    title: str = ""
    version: str = ""
    spec_type: str
    asked_type: str | None = None
    """The spec type, if the user named it, so that an update reads the source in the same way."""
    fingerprint: str
    source: str
    source_digest: str = ""
    """Empty if the spec has other files, whose changes this would not show."""
    base_url: str | None = None
    base_url_override: str | None = None
    server_variables: dict[str, str] = {}
    auth: Auth = field(default_factory=Auth)
    sensitivity_tier: str = "high"
    rate_limit: str | None = None
    statistics: Statistics = field(default_factory=Statistics)
    disabled: list[str] = []
    problems: list[str] = []
    extra: dict[str, Any] = {}
    """Facts that only its spec type reads."""


def read(folder: Path) -> tuple[Manifest, dict[str, Any]]:
    """The manifest, and the document that it came from, which may hold other tools' keys."""
    path = folder / "manifest.json"
    try:
        document = msgspec.json.decode(path.read_text("utf-8-sig"), type=dict[str, Any])
        if document.get("format") != FORMAT:
            raise ValueError(
                f"it has format {document.get('format')}, and this version reads format {FORMAT}"
            )
        return msgspec.convert(document, Manifest), document
    except (OSError, ValueError) as error:
        raise StorageError(f"Cannot read {path}: {error}. Correct it, or run `adapter new` again.") from None


def write(folder: Path, manifest: Manifest, others: dict[str, Any]) -> None:
    text = msgspec.json.format(msgspec.json.encode(others | msgspec.to_builtins(manifest)), indent=2)
    home.write_atomic(folder / "manifest.json", text + b"\n")
