"""`rote.toml`, at a repository's root."""

from __future__ import annotations

from pathlib import Path

import msgspec
from msgspec import Struct, field

from ..errors import UsageError


class Models(Struct):
    url: str = ""
    generative: str = ""


class Workspace(Struct):
    root: str = ""
    roots: list[str] = []


class Debt(Struct):
    ignore: list[str] = []


class Settings(Struct):
    models: Models = field(default_factory=Models)
    workspace: Workspace = field(default_factory=Workspace)
    debt: Debt = field(default_factory=Debt)


def read(root: Path, name: str = "rote.toml") -> Settings:
    path = root / name
    try:
        return (
            msgspec.toml.decode(path.read_text("utf-8-sig"), type=Settings) if path.exists() else Settings()
        )
    except (OSError, ValueError) as error:
        raise UsageError(f"Cannot read {path}: {error}") from None
