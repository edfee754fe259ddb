"""What travels to a worker: the flow's files, and values with the bodies of their units."""

from __future__ import annotations

import io
import re
from pathlib import Path
from typing import Any

from cloudpickle import Pickler  # type: ignore[import-untyped]
from msgspec import Struct

from ...errors import LimitExceeded, NotFound
from ...flow.model import Flow
from ...record.unit import Unit

MAX_FILE_BYTES = 256 * 1024 * 1024


class Parcel(Struct):
    """A flow, for one attempt at one run."""

    module: str
    """The name of the flow's module on the driver, so that its classes are the same on both sides."""
    main: str
    files: dict[str, tuple[bytes, int]] | None
    """Content and mode, by relative path. None asks the worker to use what it was sent before."""


def parcel_of(flow: Flow, module: str) -> Parcel:
    """The flow's file, its resources, and the modules beside it that it names, however indirectly."""
    folder = flow.path.parent
    modules = {path.stem: [path] for path in folder.glob("*.py") if path != flow.path}
    modules |= {
        path.name: list(path.rglob("*.py"))
        for path in folder.iterdir()
        if path.is_dir() and next(path.glob("*.py"), None)
    }
    code = [flow.path]
    for path in code:
        for line in re.findall(r"(?m)^\s*(?:import|from)\s.*", path.read_text("utf-8", "replace")):
            code += [one for word in re.findall(r"\w+", line) for one in modules.pop(word, ())]
    paths = [*code, *(path for path in folder.glob("resources/**/*") if path.is_file())]
    if sum(path.stat().st_size for path in paths) > MAX_FILE_BYTES:
        raise LimitExceeded(
            f"{flow.name}'s files are over {MAX_FILE_BYTES >> 20} MB, the limit for a cluster."
        )
    files = {path.relative_to(folder).as_posix(): (path.read_bytes(), path.stat().st_mode) for path in paths}
    return Parcel(module, flow.path.name, files | {flow.path.name: (flow.source.encode(), 0o644)})


def pickled(value: Any) -> bytes:
    stream = io.BytesIO()
    _WithBodies(stream).dump(value)
    return stream.getvalue()


class _WithBodies(Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, Unit):
            store = _Carried(value.workspace.name, value.content, {part.id: part for part in value.parts})
            return Unit, (store, value.id, value.entry)
        return super().reducer_override(value)


class _Carried:
    """Stands in for the workspace of one unit, far from it."""

    def __init__(self, name: str, content: bytes, parts: dict[int, Unit]) -> None:
        self.name, self.content, self.parts = name, content, parts

    def __getitem__(self, key: int | str) -> Unit:
        if isinstance(key, int) and key in self.parts:
            return self.parts[key]
        raise NotFound(f"@{key} is on the driver.")

    def body(self, unit: int) -> bytes | Path:
        return self.content

    def superseded_by(self, unit: int) -> int | None:
        return None

    def log_read(self, unit: Unit, expression: str, result: Any) -> None:
        pass
