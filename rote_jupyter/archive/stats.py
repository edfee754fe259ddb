"""Ready reports over history."""

from __future__ import annotations

from typing import Any

from msgspec import Struct

from ..errors import UsageError, suggest
from ..record.values import as_text, clip

REPEATS = 3
"""A sequence of calls made this often deserves a flow."""
SHOWN_ROWS = 15
_BAR_WIDTH = 20


class Report(Struct):
    name: str
    title: str
    label: str
    """The key that names a row."""
    bars: list[str]
    """The keys worth charting."""
    empty: str
    rows: list[dict[str, Any]] = []

    def __repr__(self) -> str:
        if not self.rows:
            return f"{self.title}\n  {self.empty}"
        rows, keys, measure = self.rows[:SHOWN_ROWS], list(self.rows[0]), self.bars[-1]
        most = max(row[measure] for row in rows) or 1
        table = [[*keys, ""]]
        for row in rows:
            table.append([*(_cell(row[key]) for key in keys), "█" * round(_BAR_WIDTH * row[measure] / most)])
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        sides = [">" if isinstance(rows[0].get(key), int | float) else "<" for key in table[0]]
        formats = [f"{side}{width}" for side, width in zip(sides, widths, strict=True)]
        lines = ["  ".join(map(format, row, formats)) for row in table]
        more = [f"… {len(self.rows) - SHOWN_ROWS:,} more"] * (len(self.rows) > SHOWN_ROWS)
        return "\n  ".join([self.title, *map(str.rstrip, lines), *more])

    def to_pandas(self) -> Any:
        import pandas as pd

        return pd.DataFrame(self.rows)


class Stats(Struct):
    reports: list[Report]

    def __getitem__(self, name: str) -> Report:
        return {report.name: report for report in self.reports}[name]

    def __repr__(self) -> str:
        return "\n\n".join(map(repr, self.reports))

    def to_json(self) -> Any:
        return {report.name: report.rows for report in self.reports}


_TOOL = "CASE WHEN origin = 'http' THEN tool ELSE trim(target || ' ' || tool) END"

_LATENCY = f"""
SELECT {_TOOL} AS tool, count(*) AS calls, count(*) FILTER (NOT ok) AS errors,
       round(quantile_cont(latency_ms, 0.5), 1) AS p50_ms,
       round(quantile_cont(latency_ms, 0.95), 1) AS p95_ms,
       round(quantile_cont(latency_ms, 0.99), 1) AS p99_ms
FROM commands WHERE sent GROUP BY ALL ORDER BY calls DESC, 1"""

_ERRORS = f"""
SELECT {_TOOL} AS tool, count(*) AS calls, count(*) FILTER (NOT ok) AS errors,
       round(100 * errors / calls, 1) AS percent, mode(status) FILTER (NOT ok) AS usual_status
FROM commands WHERE sent GROUP BY 1 HAVING errors > 0 ORDER BY errors DESC, 1"""

_TOKENS = """
SELECT workspace, count(*) AS reads, sum(source_tokens)::BIGINT AS source_tokens,
       sum(result_tokens)::BIGINT AS result_tokens,
       sum(greatest(queries.source_tokens - queries.result_tokens, 0))::BIGINT AS saved
FROM queries GROUP BY workspace_id, workspace ORDER BY saved DESC, workspace"""

_WRITES = """
SELECT coalesce(flow, '(exploring)') AS flow, coalesce(model, '(none)') AS model, count(*) AS writes,
       count(*) FILTER (effect = 'destructive') AS destructive, count(*) FILTER (NOT ok) AS failed
FROM commands WHERE sent AND effect IN ('write', 'destructive') GROUP BY ALL ORDER BY writes DESC, 1, 2"""

# A tool called several times in a row is one step. A sequence is left out when a longer one holds it and is
# as frequent; so is one that repeats a tool, being a loop over a shorter one.
_SEQUENCES = f"""
WITH calls AS (
    SELECT workspace_id, unit, {_TOOL} AS called FROM commands
    WHERE flow IS NULL AND unit > 0 AND ok AND superseded_by IS NULL AND (sent OR parts > 0)
    QUALIFY called IS DISTINCT FROM lag(called) OVER (PARTITION BY workspace_id ORDER BY unit)
), windows AS (
    SELECT workspace_id, list(called) OVER (
        PARTITION BY workspace_id ORDER BY unit ROWS BETWEEN CURRENT ROW AND 5 FOLLOWING) AS ahead
    FROM calls
), counted AS (
    SELECT ahead[:n] AS steps, count(*) AS times, count(DISTINCT workspace_id) AS workspaces
    FROM windows, range(2, 7) AS lengths(n) WHERE list_unique(ahead[:n]) = n
    GROUP BY ALL HAVING times >= {REPEATS}
), held AS (
    SELECT unnest([steps[2:], steps[:-2]]) AS steps, times FROM counted
)
SELECT array_to_string(steps, ' → ') AS sequence, times, workspaces
FROM counted ANTI JOIN held USING (steps, times)
ORDER BY times * len(steps) DESC, sequence LIMIT 100"""

_REPORTS = [
    (_LATENCY, "latency", "Latency by tool", "tool", ["p50_ms", "p95_ms"], "No calls yet."),
    (_ERRORS, "errors", "Errors by tool", "tool", ["errors"], "No call has failed."),
    (_TOKENS, "tokens", "Tokens saved by reading fields", "workspace", ["saved"], "No queries yet."),
    (_WRITES, "writes", "Writes by flow and model", "flow", ["writes"], "No writes."),
    (_SEQUENCES, "sequences", "Repeated by hand: worth a flow", "sequence", ["times"],
     f"No sequence of calls has been made {REPEATS} times."),
]  # fmt: skip


def reports(name: str | None, locations: list[str] | None) -> Stats:
    """The report called `name`, or all of them."""
    from .engine import run_all

    names = [report[1] for report in _REPORTS]
    if name is not None and name not in names:
        raise UsageError(
            f"There is no report {name!r}.{suggest(name, names)} Use one of: {', '.join(names)}."
        )
    chosen = [report for report in _REPORTS if name in (None, report[1])]
    answers = run_all([report[0] for report in chosen], {}, {}, locations)
    return Stats(
        [Report(*report[1:], table.to_pylist()) for report, table in zip(chosen, answers, strict=True)]
    )


def _cell(value: Any) -> str:
    if isinstance(value, int | float):
        return f"{value:,}"
    return "" if value is None else clip(" ".join(as_text(value).split()), 110)
