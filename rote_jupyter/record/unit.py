"""The unit: one recorded result, readable any number of times without a request."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from ..errors import NotFound, PartialResult, QueryError, suggest
from .entry import Entry, estimate_tokens
from .reference import Ref
from .values import clip

if TYPE_CHECKING:
    import pandas as pd

    from .schema import Shape


class Store(Protocol):
    """What a unit needs from its workspace."""

    name: str

    def __getitem__(self, key: int | str) -> Unit: ...
    def body(self, unit: int) -> bytes | Path: ...
    def superseded_by(self, unit: int) -> int | None: ...
    def log_read(self, unit: Unit, expression: str, result: Any) -> None: ...


class Unit:
    """Holds no body itself, so a kernel may keep any number of units."""

    __slots__ = ("__weakref__", "entry", "id", "notice", "workspace")

    def __init__(self, workspace: Store, id: int, entry: Entry) -> None:
        self.workspace = workspace
        self.id = id
        self.entry = entry
        self.notice: str | None = None
        """Why this unit was returned with nothing sent."""

    @property
    def address(self) -> str:
        return f"@{self.id}"

    @property
    def ok(self) -> bool:
        return self.entry.ok

    @property
    def status(self) -> int | None:
        return self.entry.status

    @property
    def headers(self) -> dict[str, str]:
        return {name.lower(): value for name, value in self.entry.headers}

    @property
    def tokens(self) -> int:
        return estimate_tokens(self.entry.size)

    @property
    def superseded_by(self) -> int | None:
        return self.workspace.superseded_by(self.id)

    @property
    def parts(self) -> list[Unit]:
        """A batch's rows, or the pages that were joined."""
        return [self.workspace[part] for part in self.entry.parts]

    @property
    def source(self) -> bytes | Path:
        """The body where it lies: large ones are files, which never change."""
        return self.workspace.body(self.id)

    @property
    def content(self) -> bytes:
        source = self.source
        return source if isinstance(source, bytes) else source.read_bytes()

    @property
    def text(self) -> str:
        from httpx import Response

        kind = self.headers.get("content-type", self.entry.media_type)
        return Response(200, headers={"content-type": kind}, content=self.content).text

    def json(self) -> Any:
        from . import query

        return query.load(self)

    def query_all(self, expression: str) -> list[Any]:
        """Every result of a jq expression."""
        from . import query

        results = query.run(expression, self)
        self.workspace.log_read(self, expression, results)
        return results

    def query(self, expression: str) -> Any:
        """The one result of a jq expression."""
        results = self.query_all(expression)
        if len(results) != 1:
            raise QueryError(
                f"{expression} gives {len(results)} results on {self.address}, not one. "
                f"For a list, use query_all(), --all, or [{expression}]."
            )
        return results[0]

    def schema(self, path: str | None = None) -> Shape:
        from . import schema

        return schema.of_unit(self, path)

    def to_pandas(self, path: str | None = None) -> pd.DataFrame:
        from . import table

        self.require_whole()
        return table.to_pandas(self, path)

    def require_whole(self) -> None:
        if self.entry.more_pages:
            raise PartialResult(
                f"{self.address} ({self.entry.label}) is only the first page. Make the call again with "
                "--all-pages for everything, or with --first-page if one page is what you want."
            )

    def ref(self, path: str = ".") -> Ref:
        """A field of this unit as an argument, so that the call which takes it records an edge."""
        return Ref(f"@{self.id}{{{path}}}")

    def __getitem__(self, key: str | int | slice) -> Any:
        from . import query

        if isinstance(key, str | int):
            found = query.run(query.path_text([key]), self)
            if found != [None]:
                return found[0]
        body = self.json()
        if isinstance(body, dict) and key not in body:
            raise MissingField(f"{self.address} has no field {key!r}.{suggest(str(key), body)}")
        return body[key]

    def get(self, key: str, default: Any = None) -> Any:
        return self.json().get(key, default)

    def __iter__(self) -> Iterator[Any]:
        yield from self.json()

    def __contains__(self, key: object) -> bool:
        from . import query

        fields = query.children(self, [])
        return key in (fields if isinstance(fields, dict) else self.json())

    def __len__(self) -> int:
        from . import query

        return len(query.children(self, []) or self.json())

    def __bool__(self) -> bool:
        return self.ok

    def __plain__(self) -> Any:
        from . import query

        return query.load(self) if query.is_json(self) else self.content

    def __repr__(self) -> str:
        entry = self.entry
        name = f" {entry.name}" if entry.name else ""
        state = str(entry.status or "ok") if entry.ok else f"failed: {clip(entry.error or '', 200)}"
        facts = [f"{self.address}{name}", clip(entry.label, 200), state, f"{entry.size:,} B"]
        facts.append(f"{entry.latency_ms:,.0f} ms")
        if entry.more_pages:
            facts.append("first page only")
        if newer := self.superseded_by:
            facts.append(f"superseded by @{newer}")
        return " · ".join(filter(None, [*facts, self.notice]))


class MissingField(NotFound, KeyError):
    def __str__(self) -> str:
        return str(self.args[0])
