"""Which of the guard's modes applies to a call.

An adapter keeps its rules in its own folder; a host, `process` and `browser` have one under `hosts/`.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, Literal, TypeVar, get_args
from urllib.parse import quote

import msgspec
from msgspec import Struct

from .. import home
from ..errors import GuardError
from ..record.entry import Effect
from .files import Watched, locked
from .patterns import matches

Mode = Literal["allow", "audit", "confirm", "deny"]
Tier = Literal["low", "medium", "high"]
MODES: tuple[Mode, ...] = get_args(Mode)
"""From the most lenient to the strictest."""
T = TypeVar("T")


class Subject(Struct):
    """A call as the guard sees it. Nothing in it is secret."""

    key: str
    """Stands for this very request, as one of its kind in its cell, batch or step."""
    target: str
    tool: str
    effect: Effect
    adapter: Path | None
    preview: dict[str, Any]
    """`method`, `url`, `headers` and `body`, for the person who confirms."""

    @property
    def endpoint(self) -> str:
        return endpoint(self.adapter, self.target)

    @property
    def writes(self) -> bool:
        return self.effect in ("write", "destructive")


def endpoint(adapter: Path | None, target: str) -> str:
    """Tells an adapter from a host of the same name."""
    return f"adapter/{target}" if adapter else target


class Policies(Struct, forbid_unknown_fields=True):
    """`config/policies.json`."""

    format: Literal[1] = 1
    tools: dict[str, Mode] = {}


class Sensitivity(Struct, forbid_unknown_fields=True):
    """`sensitivity.json`."""

    format: Literal[1] = 1
    read_only: list[str] = []
    """Tools that look like writes, and that the user knows only to read."""


class _Manifest(Struct):
    sensitivity_tier: Tier = "high"


class Rules:
    """The rules of one adapter or host. An edit to its files holds from the next call."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._policies = Watched(folder / "config" / "policies.json", partial(_read, Policies))
        self._sensitivity = Watched(folder / "sensitivity.json", partial(_read, Sensitivity))
        self._manifest = Watched(folder / "manifest.json", partial(_read, _Manifest))

    @property
    def policies(self) -> dict[str, Mode]:
        found = self._policies.get()
        return found.tools if found else {}

    @property
    def read_only(self) -> list[str]:
        return (self._sensitivity.get() or Sensitivity()).read_only

    @property
    def tier(self) -> Tier:
        return (self._manifest.get() or _Manifest()).sensitivity_tier

    def effect(self, tool: str, judged: Effect) -> Effect:
        """`judged` is what the tool's method and name suggest."""
        writes = judged in ("write", "destructive")
        return "query" if writes and any(matches(pattern, tool) for pattern in self.read_only) else judged

    def mode(self, tool: str, effect: Effect, method: str = "") -> Mode:
        """The tool's own policy; else that of the longest pattern; else what its effect and the tier imply."""
        if policies := self.policies:
            if tool in policies:
                return policies[tool]
            found = [(len(p), MODES.index(mode)) for p, mode in policies.items() if matches(p, tool, method)]
            if found:
                return MODES[max(found)[1]]
        if effect == "read":
            return "allow"
        return "audit" if effect == "query" or (effect == "write" and self.tier == "low") else "confirm"

    def set_mode(self, pattern: str, mode: Mode | None) -> None:
        def edit(old: Policies | None) -> Policies:
            others = {name: kept for name, kept in (old.tools if old else {}).items() if name != pattern}
            return Policies(tools=others | ({pattern: mode} if mode else {}))

        self._change(self._policies, edit)

    def set_read_only(self, pattern: str, read_only: bool) -> None:
        def edit(old: Sensitivity | None) -> Sensitivity:
            others = [name for name in (old.read_only if old else ()) if name != pattern]
            return Sensitivity(read_only=others + [pattern] * read_only)

        self._change(self._sensitivity, edit)

    def _change(self, file: Watched[T], edit: Callable[[T | None], T]) -> None:
        with locked(home.folder(str(self.folder), "config") / ".lock"):
            text = msgspec.json.format(msgspec.json.encode(edit(file.fresh())), indent=2)
            home.write_atomic(file.path, text + b"\n")
            file.fresh()


def _read(kind: type[T], path: Path) -> T:
    try:
        return msgspec.json.decode(path.read_text("utf-8-sig"), type=kind)
    except (ValueError, RecursionError) as error:
        shape = {
            "policies.json": f'{{"format": 1, "tools": {{"TOOL": "{"|".join(MODES)}"}}}}',
            "sensitivity.json": '{"format": 1, "read_only": ["TOOL"]}',
            "manifest.json": '"sensitivity_tier": "low|medium|high"',
        }[path.name]
        raise GuardError(
            f"The guard cannot read {path}: {error}. Nothing was sent. Correct it to the form {shape}",
            code="write_guard_bad_policy",
        ) from None


def folder_of(adapter: Path | None, target: str) -> Path:
    return adapter or home.root() / "hosts" / (quote(target, safe="").strip(".")[:200] or "unnamed")
