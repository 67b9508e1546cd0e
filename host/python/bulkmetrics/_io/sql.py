"""Runs DuckDB on Arrow columns. Rows carry their numbers, so DuckDB need not keep their order."""

import os
import re
import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any

import numpy as np
import pyarrow as pa

from bulkmetrics._errors import InputError

# One thread makes window functions and random numbers repeat from run to run.
_CONFIG: Any = {"threads": 1, "temp_directory": "", "autoinstall_known_extensions": False}
_SETUP = "SET enable_progress_bar = false; SET TimeZone = 'UTC'; SET arrow_large_buffer_size = true"
_ADVICE = re.compile(r"\n\s*(?:Possible |LINE \d|It is possible|Candidate |Try )")
_own = threading.local()


class SqlError(InputError):
    """DuckDB refused a query, and `problem` is its account of why."""


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def query(text: str, rows: pa.Table | None = None, seed: int = 0) -> list[pa.ChunkedArray]:
    """The columns of one query, in which the table is called `rows`."""
    import duckdb

    def run() -> Any:
        if rows is not None:
            connection.register("rows", rows)
        connection.execute(f"SELECT setseed({seed % 2**31 / 2**31})").fetchall()
        return connection.sql(text).to_arrow_table()

    connection = _connection()
    try:
        if len(connection.extract_statements(text)) != 1:
            raise SqlError("it is more than one expression")
        # DuckDB can miss Ctrl-C on the main thread, so another one runs the query.
        with ThreadPoolExecutor(1) as thread:
            running = thread.submit(run)
            try:
                while not running.done():
                    wait([running], 0.1)
            finally:
                while not running.done():
                    connection.interrupt()
                    wait([running], 0.05)
        return list(running.result().columns)
    except duckdb.OutOfMemoryException as error:
        raise MemoryError(str(error)) from None
    except duckdb.Error as error:
        account = re.sub(r"^[A-Za-z ]+ Error: ", "", _ADVICE.split(str(error))[0])
        lines = [line.strip()[:200] for line in account.splitlines()[:4] if line]
        raise SqlError("; ".join(lines)) from None
    finally:
        connection.unregister("rows")


def _connection() -> Any:
    """Each thread keeps one, since connecting takes longer than a small query."""
    import duckdb

    process = str(os.getpid())  # A forked child must not use its parent's.
    if not hasattr(_own, process):
        setattr(_own, process, duckdb.connect(config=_CONFIG))
        getattr(_own, process).execute(_SETUP).fetchall()
    return getattr(_own, process)


def select(
    columns: Mapping[str, Any],
    expressions: Sequence[str],
    where: str = "true",
    rows: int | None = None,
    seed: int = 0,
    computed: Mapping[str, str] = {},
) -> tuple[Any, list[pa.ChunkedArray]]:
    """The rising numbers of the rows that meet the condition, and the expressions' values.

    Each `computed` column is added in turn, and replaces any other of its name.
    """
    names, source = list(map(str.lower, columns)), "rows"
    for name, expression in computed.items():
        others = f"* EXCLUDE ({identifier(name)})" if name.lower() in names else "*"
        source = f"(SELECT {others}, {expression} AS {identifier(name)} FROM {source}) AS rows"
        names.append(name.lower())
    number = "_" * (1 + max(map(len, names), default=0))  # No column has so long a name.
    size = len(next(iter(columns.values()))) if rows is None else rows
    table = pa.table({**columns, number: np.arange(size)})
    text = f"SELECT {', '.join([number, *expressions])} FROM {source} WHERE {where}"
    numbers, *values = query(text, table, seed)
    numbers = numbers.to_numpy()
    if not (numbers[1:] > numbers[:-1]).all():
        order = np.argsort(numbers)
        numbers, values = numbers[order], [column.take(order) for column in values]
        if (numbers[1:] == numbers[:-1]).any():
            raise SqlError("it does not give one value for each row")
    return numbers, values
