"""`type: sql`: a DuckDB `query` over `tables`, with `params` bound. Its unit is Parquet."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ...archive.statement import VIEWS, unescaped
from ...errors import BadArgument, BadReference, FlowError, suggest
from ...executor import Computed, Context, Executor
from ...govern.redaction import redactor
from ...reach.base import check_fields
from ...record import frames, records
from ...record.document import PARQUET, collector_paused
from ...record.entry import Call
from ...record.reference import Reference, scan
from ...record.scope import UNSET, Resolver
from ...record.unit import Unit
from ...record.values import clip, plain

if TYPE_CHECKING:
    import pyarrow as pa

_FIELDS = frozenset({"query", "tables", "params", "archives"})


def compute(call: Call, resolver: Resolver, executor: Executor, context: Context) -> Computed:
    from ...archive import engine

    fields = call.fields
    check_fields("sql", fields, _FIELDS, ("query",))
    if not all(isinstance(fields.get(name, {}), dict) for name in ("tables", "params")):
        raise FlowError("In a sql step, `tables` and `params` each map a name in the query to a reference.")
    query = unescaped(str(fields["query"]))
    with collector_paused():
        tables = {name: _table(name, source, resolver) for name, source in fields.get("tables", {}).items()}
    params = {name: resolver.resolve(template) for name, template in fields.get("params", {}).items()}
    params = {name: None if value is UNSET else value for name, value in params.items()}
    answer = engine.run(query, tables, params, resolver.resolve(fields.get("archives")))
    body = frames.dump_table(answer)
    label = clip(" ".join(redactor().text(query).split()), 80)
    return Computed(body=body, media_type=PARQUET, target="sql", tool=label)


def value(unit: Unit) -> Any:
    return unit.to_pandas()


def _table(name: str, template: Any, resolver: Resolver) -> pa.Table:
    pieces = scan(template) if isinstance(template, str) else []
    if len(pieces) != 1 or not isinstance(reference := pieces[0], Reference):
        return _from_value(name, resolver.resolve(template))
    binding = resolver.scope.lookup(reference.name)
    if binding is None and reference.path is None:
        hint = suggest(reference.name, [*VIEWS, *resolver.scope.names()])
        raise BadReference(f"There is no table, DataFrame or unit named {reference.name}.{hint}")
    if reference.path in (None, "."):
        return _from_value(name, resolver.results(Reference(reference.name))[0])
    if binding and isinstance(binding.value, Unit):
        binding.value.require_whole()
    results = resolver.results(reference)
    if len(results) == 1 and results[0] is None:
        raise BadReference(f"{reference} is null, so it has no rows. `schema` shows the fields there are.")
    return _from_value(name, results[0] if len(results) == 1 else results, searching=False)


def _from_value(name: str, value: Any, *, searching: bool = True) -> pa.Table:
    from ...archive.inputs import from_frame, from_records

    if isinstance(value, Unit):
        value.require_whole()
        if value.entry.media_type == PARQUET:
            return from_frame(frames.load_frame(value.content))
        return from_records(records.of_unit(value, None))
    if hasattr(value, "reset_index"):
        return from_frame(value)
    if searching:
        value = plain(value)
        if not isinstance(value, list | dict):
            raise BadArgument(
                f"{name} is {clip(repr(value), 40)}, but a table is a unit, a DataFrame or a list."
            )
    return from_records(records.of_value(value, name if searching else None))
