"""SQL over units, DataFrames and history."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ..errors import UsageError
from ..record.entry import Call
from ..record.reference import escape
from .grammar import reach

if TYPE_CHECKING:
    from ..api.session import Session


def over_history(session: Session, call: Call) -> Any:
    """The DataFrame of a query that reads history alone. Recording it would change what it counts."""
    from ..archive.statement import unescaped, views_in

    for view in views_in(call.fields["query"], qualified=False):
        found = session.host.variable(view)
        if found and "workspace_id" not in getattr(found.value, "columns", ["workspace_id"]):
            raise UsageError(
                f"{view} is both a DataFrame here and a view of history. For the DataFrame, write ${view}; "
                f"for the view, main.{view}."
            )
    if "tables" in call.fields:
        return None
    from ..api.names import Names
    from ..archive import engine
    from ..record.frames import from_arrow
    from ..record.scope import Resolver

    params, places = call.fields.get("params", {}), list(map(unescaped, call.fields.get("archives", ())))
    if params:  # without any, no workspace need be opened, or made
        params = Resolver(Names(session.workspace, session.host)).resolve(params)
    return from_arrow(engine.run(unescaped(call.fields["query"]), {}, params, places))


@reach("sql", aside=over_history)
def sql(*query: str, from_: list[str] | None = None, cell: str | None = None) -> Call:
    """Run DuckDB SQL over units, DataFrames and everything ever recorded; the result is a DataFrame.

    A table is a unit (`@3`, `@pulls{.items}`), a DataFrame's name, or a view over all archives and live
    workspaces: workspaces, commands, responses, dependencies, variables, queries. `$name` is a bound
    parameter. A query over units or DataFrames is recorded as a unit, and crystallizes into a step.

    --from DIR|URL puts the views over that place's archives alone.

        %rote sql select user.login, count(*) from @pulls where state = $state group by all
        %rote sql "select tool, median(latency_ms) from commands group by all" --from s3://team/rote
    """
    from ..archive.statement import parse

    if query and cell and cell.strip():
        raise UsageError("The query is given twice. Keep the one on the line, or the cell body.")
    typed = query[0] if len(query) == 1 else " ".join(getattr(word, "raw", word) for word in query)
    statement = parse(typed or cell or "")
    fields = {
        "query": escape(statement.sql),
        "tables": {name: str(reference) for name, reference in statement.tables.items()},
        "params": {name: str(reference) for name, reference in statement.params.items()},
        "archives": [escape(str(location)) for location in from_ or ()],
    }
    return Call("sql", {name: value for name, value in fields.items() if value})
