"""Fills a request's named columns from a table in memory or from files."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from bulkmetrics._columns.arrays import values_of
from bulkmetrics._columns.request import Request
from bulkmetrics._columns.values import column_names
from bulkmetrics._errors import InputError
from bulkmetrics._io.tables import (
    BatchSink,
    ReadOptions,
    as_table,
    find_column,
    no_such_column,
    paths_of,
)


@contextmanager
def load_columns(
    data: Any, request: Request, options: ReadOptions, sink: BatchSink | None = None
) -> Iterator[dict[str, Any]]:
    """Loads the columns, and yields what the report records about where they came from.

    If rows from files would crowd the memory, the request is filled with one batch after another
    and passed to `sink` each time. It is then left with the last batch.
    """
    if data is None and options.needs_sql:
        raise InputError("SQL and joins need a table", "pass it as `data`")
    if data is not None and (options.needs_sql or paths_of(data) is not None):
        from bulkmetrics._io.query import query_columns

        with query_columns(data, request, options, sink) as origin:
            yield origin
        return
    if data is not None:
        table = as_table(data)
        names = column_names(table) or []
        for source in request.sources():
            for name in source.names:
                key = find_column(name, names, "the table")
                if key is None:
                    raise no_such_column(name, names, "the table")
                source.values += values_of(table[key], source.kind, name)
    yield {}
