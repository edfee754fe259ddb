"""The plain values that commands return.

Any value will do as a result: its `repr` is what a terminal shows, and its `to_json()` what `--json` prints.
The notebook adds HTML by type. A value whose `exit_status` is not 0 fails the command line after printing.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec import Struct

from ..errors import RoteError
from ..record.unit import Unit
from ..record.values import as_text, clip, plain, pretty

if TYPE_CHECKING:
    import pandas as pd

SHOWN_BYTES = 64 * 1024
"""The largest body that `--json` prints inside a unit's description."""


class Note(Struct):
    """What a command did, in a sentence or a few lines, with the same facts as data."""

    text: str
    data: dict[str, Any] = {}
    exit_status: int = 0

    def __repr__(self) -> str:
        return self.text

    def __getitem__(self, key: str) -> Any:
        return self.data[key]

    def to_json(self) -> Any:
        return {"message": self.text, **plain(self.data)}


class Listing(Struct):
    """Rows of like things."""

    rows: list[dict[str, Any]]
    empty: str = "Nothing yet."
    columns: list[str] | None = None
    """The keys worth showing to a person; all of them by default."""
    footer: str = ""
    exit_status: int = 0

    @property
    def shown(self) -> list[str]:
        return self.columns or list(self.rows[0] if self.rows else ())

    def __repr__(self) -> str:
        if not self.rows:
            return self.empty
        table = [self.shown] + [[cell_text(row.get(key)) for key in self.shown] for row in self.rows]
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in table]
        return "\n".join(filter(None, [*lines, self.footer]))

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: int) -> dict[str, Any]:
        return self.rows[index]

    def to_json(self) -> Any:
        return plain(self.rows)

    def to_pandas(self) -> pd.DataFrame:
        import pandas as pd

        return pd.DataFrame(self.rows)


class Answers(Struct):
    """Every result of a query, shown as jq shows them."""

    values: list[Any]
    raw: bool = False

    def __repr__(self) -> str:
        return "\n".join(v if self.raw and isinstance(v, str) else pretty(v) for v in self.values)

    def to_json(self) -> Any:
        return self.values


def cell_text(value: Any) -> str:
    if isinstance(value, list):
        value = ", ".join(map(as_text, plain(value)))
    return "" if value is None else clip(" ".join(as_text(plain(value)).split()), 100)


def to_text(value: Any) -> str:
    """Any command's result for a terminal."""
    if isinstance(value, Unit):
        return f"{value!r}\n{preview(value)}".rstrip()
    if value is None or isinstance(value, dict | list):
        return "" if value is None else pretty(plain(value))
    if type(value).__module__.startswith("pandas"):
        return str(value.to_string(index=type(value.index).__name__ != "RangeIndex"))
    return value if isinstance(value, str) else repr(value)


def preview(unit: Unit, limit: int = 1500) -> str:
    """The start of a body, at a cost that does not grow with its size."""
    text = _readable(unit, 4 * limit)
    if len(text) <= limit:
        return text
    is_data = "json" in unit.entry.media_type or "parquet" in unit.entry.media_type
    rest = f" `{unit.address} .` prints it all, and `schema {unit.address}` its shape."
    return f"{clip(text, limit)}\nThat is its start.{rest if is_data and unit.id > 0 else ''}"


def _readable(unit: Unit, size: int) -> str:
    entry, source = unit.entry, unit.source
    if entry.size <= SHOWN_BYTES and "parquet" in entry.media_type:
        from ..record.frames import load_frame

        with suppress(RoteError):
            return to_text(load_frame(unit.content))
    if text := printed(unit, size):
        return text
    if not isinstance(source, bytes):
        with source.open("rb") as file:
            source = file.read(size)
    if b"\0" in source or "parquet" in entry.media_type:
        return f"({entry.media_type})"
    with suppress(msgspec.DecodeError, RecursionError):
        source = msgspec.json.format(source, indent=2)
    return source.decode(errors="replace")


def printed(unit: Unit, limit: int) -> str:
    """The start of each of a process's streams; nothing for any other unit."""
    with suppress(RoteError):
        if unit.entry.origin == "process":
            from ..record import query

            texts = [query.run(f".{stream}.text", unit)[0] for stream in ("stdout", "stderr")]
            return "".join(text[:limit] for text in texts if isinstance(text, str))
    return ""


def to_json(value: Any) -> Any:
    """Any command's result as one JSON document."""
    if isinstance(value, Unit):
        return describe(value)
    own = getattr(value, "to_json", None) if type(value).__module__.startswith("rote_jupyter") else None
    return own() if own else plain(value)


def describe(unit: Unit) -> dict[str, Any]:
    from ..record import query

    entry = unit.entry
    facts = {name: msgspec.to_builtins(value) for name, value in msgspec.structs.asdict(entry).items()}
    about = {"id": unit.id, "address": unit.address, "workspace": unit.workspace.name, "ok": unit.ok}
    about |= {"tokens": unit.tokens, "superseded_by": unit.superseded_by, "notice": unit.notice}
    if entry.size <= SHOWN_BYTES and query.is_json(unit):
        facts["body"] = unit.json()
    return about | facts
