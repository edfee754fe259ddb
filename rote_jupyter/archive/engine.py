"""Running one query in DuckDB, which sees the tables that it is given and no other file."""

from __future__ import annotations

import datetime as dt
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

import duckdb
import pyarrow as pa
from duckdb.func import PythonUDFType

from .. import home
from ..errors import QueryError, suggest
from ..record.values import as_text, clip, plain
from . import catalog, statement, store
from .history import LIVE_BODY, History, literal, live_bodies

_READING = ("SELECT", "MULTI")
"""PIVOT is MULTI: DuckDB expands it into several statements."""
_READING_WORDS = (
    "select",
    "with",
    "from",
    "values",
    "table",
    "pivot",
    "unpivot",
    "describe",
    "summarize",
    "(",
)


class SqlError(QueryError):
    code = "bad_sql"


def run(
    sql: str, tables: Mapping[str, pa.Table], params: Mapping[str, Any], locations: list[str] | None = None
) -> pa.Table:
    """With `locations`, the views cover those stores alone."""
    return run_all([sql], tables, params, locations)[0]


def run_all(
    queries: list[str], tables: Mapping[str, pa.Table], params: Mapping[str, Any], locations: list[str] | None
) -> list[pa.Table]:
    """Several queries over one view of history."""
    views = sorted({view for sql in queries for view in statement.views_in(sql)} - set(tables))

    def attempt() -> list[pa.Table]:
        history = History(store.known(locations) if views else [], with_live=bool(views) and not locations)
        spill = str(home.folder("cache") / f"duckdb-{os.getpid()}")
        database = _database(history.directories, spill, not views)
        with _explained(history, views, tables), database.cursor() as connection:
            for view in views:
                history.define(connection, view)
            return [_answer(connection, sql, tables, params) for sql in queries]

    return catalog.retrying(attempt)


@lru_cache(maxsize=2)
def _database(directories: tuple[str, ...], spill: str, repeatable: bool) -> duckdb.DuckDBPyConnection:
    """Kept between queries, with the footers it has read. Each query's tables end with its own cursor.

    `repeatable` is one thread, which gives unordered rows, and sums of floats, the same way on every replay.
    """
    config: dict[str, Any] = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    config |= {"python_enable_replacements": False, "temp_directory": spill}
    database = duckdb.connect(config=config | ({"threads": 1} if repeatable else {}))
    database.execute(
        "SET GLOBAL TimeZone = 'UTC'; SET GLOBAL parquet_metadata_cache = true; "
        f"SET enable_external_file_cache = false; SET allowed_directories = [{','.join(map(literal, directories))}]; "
        "SET enable_external_access = false"
    )
    database.create_function(LIVE_BODY, live_bodies, ["VARCHAR", "BIGINT"], "BLOB", type=PythonUDFType.ARROW)
    return database


def _answer(
    connection: duckdb.DuckDBPyConnection, sql: str, tables: Mapping[str, pa.Table], params: Mapping[str, Any]
) -> pa.Table:
    kinds = [found.type.name for found in connection.extract_statements(sql)]
    code = [token for token in statement.tokens(sql) if token.kind != "blank"]
    if len(kinds) != 1 or kinds[0] not in _READING or code[0].word not in _READING_WORDS:
        raise SqlError("`sql` runs one query that reads: SELECT, WITH, FROM, PIVOT, DESCRIBE or SUMMARIZE.")
    for name, table in tables.items():
        connection.register(name, table if table.num_columns else _stand_in(code, tables))
    return _storable(connection.sql(sql, params=dict(params) or None).to_arrow_table())


def _stand_in(code: list[statement.Token], tables: Mapping[str, pa.Table]) -> pa.Table:
    """An empty list has no columns, yet a query that worked on a full one must still run.

    So it gets, with no rows, each name in the query that could be a column of it.
    """
    elsewhere = {name.lower() for table in tables.values() for name in (*table.column_names, *tables)}
    keywords = duckdb.execute("FROM duckdb_keywords() WHERE keyword_category = 'reserved'").fetchall()
    elsewhere |= {"by", "join", "left", "inner", *(row[0] for row in keywords)}
    names = {}
    words = ["", *(token.word for token in code), ""]
    for previous, token, following in zip(words, code, words[2:], strict=False):
        shared = previous == "." or "using" in words
        free = token.name.lower() not in elsewhere or (shared and token.name not in tables)
        if free and token.kind == "name" and following != "(" and previous != "as":
            names[token.name.lower()] = token.name
    return pa.table({name: pa.nulls(0) for name in list(names.values()) or ["value"]})


def _storable(table: pa.Table) -> pa.Table:
    """Distinct names, and the types that Parquet holds and DuckDB's own DataFrames have."""
    columns: dict[str, Any] = {}
    for name, column in zip(table.column_names, table.columns, strict=True):
        unique, number = name, 0
        while unique in columns:
            number += 1
            unique = f"{name}_{number}"
        columns[unique] = _storable_column(column)
    return pa.table(columns)


def _storable_column(column: pa.ChunkedArray) -> Any:
    kind = column.type
    if pa.types.is_decimal(kind) and kind.scale:
        return column.cast(pa.string()).cast(pa.float64())  # the nearest float, which a direct cast misses
    if pa.types.is_interval(kind):
        spans = column.to_pylist()
        return pa.array(
            [
                span and dt.timedelta(30 * span.months + span.days, 0, span.nanoseconds // 1000)
                for span in spans
            ],
            pa.duration("us"),
        )
    if re.search(r"union<|_interval|map<(list|struct|map)", str(kind)):
        return pa.array([value if value is None else as_text(plain(value)) for value in column.to_pylist()])
    return column


@contextmanager
def _explained(history: History, views: list[str], tables: Mapping[str, pa.Table]) -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        if str(error) == "Query interrupted":  # what DuckDB makes of Ctrl-C
            raise KeyboardInterrupt from None
        raise
    except duckdb.PermissionException:
        raise SqlError(
            "SQL here reads no files or URLs. Load the file with pandas, and name the DataFrame in the query."
        ) from None
    except (duckdb.Error, OSError, pa.ArrowException) as error:
        in_the_query = duckdb.ParserException, duckdb.BinderException, duckdb.ConversionException
        if not isinstance(error, (*in_the_query, duckdb.CatalogException)):
            history.find_damage(views)
        message = re.sub(r"\n+", "\n", str(error))
        if missing := re.search(r"Table with name \"?(.*?)\"? does not exist", message):
            hint = suggest(missing[1], [*statement.VIEWS, *tables])
            message = f"There is no table {missing[1]}.{hint} A unit is written @3 or @name."
        raise SqlError("\n".join(clip(line, 300) for line in message.splitlines()[:6])) from None
