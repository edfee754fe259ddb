"""Finding the rows of a table in a unit's JSON, for DataFrames and for SQL alike."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain
from typing import TYPE_CHECKING, Any

from ..errors import LimitExceeded, QueryError
from . import query
from .paths import Key

if TYPE_CHECKING:
    from .unit import Unit

Record = dict[str, Any]

MOST_CELLS = 100_000_000
_ENVELOPE_DEPTH = 6
_PAYLOADS = {"data", "items", "results", "records", "rows", "value", "values", "nodes", "edges", "hits"}
_ASIDES = {"errors", "warnings", "links", "_links", "extensions", "meta", "_meta", "response_metadata"}


class AmbiguousRecords(QueryError):
    code = "ambiguous_records"


def of_unit(unit: Unit, path: str | None) -> list[Record]:
    """The rows at `path`, which is taken at its word; without one, wherever they are."""
    results = query.run(path or unit.entry.view or ".", unit)
    if len(results) != 1:
        return _as_records(results)
    if results == [None]:
        raise QueryError(
            f"{path or 'The body'} is null in {unit.address}, so it has no rows. "
            f"`schema {unit.address}` shows its shape."
        )
    return of_value(results[0], unit.address if path is None else None, unit.entry.view)


def of_value(value: Any, name: str | None, view: str | None = None) -> list[Record]:
    """With a `name` to call it by in errors, an object is searched for its rows."""
    if name and isinstance(value, dict):
        value = _unwrapped(value, name, f"{view} | " if view else "")
    return _as_records(value if isinstance(value, list) else [value])


def _as_records(rows: list[Any]) -> list[Record]:
    kinds = set(map(type, rows)) - {type(None)}
    if kinds == {list}:
        joined = list(chain.from_iterable(filter(None, rows)))
        if all(type(row) is dict for row in joined):  # a batch of lists
            return joined
        return [{str(index): cell for index, cell in enumerate(row or ())} for row in rows]
    if kinds == {dict}:
        return [row or {} for row in rows]
    return [row if type(row) is dict else {"value": row} for row in rows]


def _unwrapped(envelope: Record, name: str, view: str) -> Any:
    """The one list of records in an envelope; an object that is no envelope is itself the one row."""
    found = dict(_lists(envelope, ()))
    filled = [keys for keys, rows in found.items() if rows]
    is_record = "id" in envelope and "jsonrpc" not in envelope
    if not found or (is_record and not filled):
        return envelope
    # An empty list may be the answer, and must not let its neighbour pass for it.
    likely = [keys for keys in found if keys[-1] in _PAYLOADS]
    candidates = list(dict.fromkeys(likely + filled)) if likely else list(found)
    if not is_record and (len(candidates) == 1 or not filled):
        return found[candidates[0]]
    spelled = [view + query.path_text(list(keys)) for keys in candidates]
    listed = [f"{path} ({len(found[keys]):,} rows)" for path, keys in zip(spelled, candidates, strict=True)]
    raise AmbiguousRecords(
        f"The rows of {name} could be {', '.join(listed[:12])}, or {view}. (the object, as one row). "
        f"Name one: to_pandas({spelled[0]!r}), or @{name.lstrip('@')}{{{spelled[0]}}} in SQL.",
        candidates=spelled,
    )


def _lists(value: Record, keys: tuple[Key, ...]) -> Iterator[tuple[tuple[Key, ...], list[Any]]]:
    for key, item in value.items():
        if key in _ASIDES:
            continue
        if type(item) is list:
            kinds = set(map(type, item)) - {type(None)}
            if kinds <= {dict} or (key in _PAYLOADS and not keys):
                yield (*keys, key), item
        elif type(item) is dict and len(keys) < _ENVELOPE_DEPTH:
            yield from _lists(item, (*keys, key))


class Pivot:
    """Turns records into columns, and refuses a table that would be nearly all holes."""

    def __init__(self) -> None:
        self._cells = 0

    def __call__(self, records: list[Record]) -> Iterator[tuple[str, list[Any]]]:
        names = dict.fromkeys(chain.from_iterable(records))
        self._cells += len(names) * len(records)
        if self._cells > MOST_CELLS:
            raise LimitExceeded(
                f"{len(records):,} rows with {len(names):,} different keys make over {MOST_CELLS:,} cells. "
                "Choose fields with a path such as 'map({id, name})'; if the keys are data, use to_entries."
            )
        return ((name, [record.get(name) for record in records]) for name in names)
