"""The options for reading a table, and how tables and their columns are recognised."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from bulkmetrics._columns.request import Request
from bulkmetrics._columns.values import Kind, column_names
from bulkmetrics._errors import InputError, quoted, suggestion

BatchSink = Callable[[Request], None]  # It takes each batch of rows that do not fit in memory.
TextCounts = Counter[tuple[str, Kind | None, str]]  # It counts rows by column, use and condition.


@dataclass(frozen=True)
class ReadOptions:
    """The options of `evaluate` that say how rows are read."""

    where: str | None
    slice_expr: Mapping[str, str]
    labels_from: Any
    id: str | None
    encoding: str
    decimal: str | None
    threads: int
    declared_labels: list[str]  # These are labels even if they look like a missing value.
    memory_limit: int | None = None
    rows: range | None = None  # Only these rows of a single Parquet file are read.
    partial: bool = False  # The table is one batch or partition of the data.
    # A partition types its text from these counts over all partitions, so that they all agree.
    text_counts: TextCounts | None = None
    input: int = 0  # It is 1 for the second table of a call, such as the test data.

    def __post_init__(self) -> None:
        for option in ("where", "id", "encoding"):
            if not isinstance(getattr(self, option), str | None):
                raise InputError(f"{option} is not one string", f"check `{option}`")
        if not isinstance(self.slice_expr, Mapping):
            raise InputError("slice_expr is not a dict of names and SQL expressions")

    @property
    def needs_sql(self) -> bool:
        return bool(self.where or self.slice_expr or self.labels_from is not None or self.id)


def paths_of(data: Any) -> list[str] | None:
    """The paths that `data` stands for, or None if it is a table."""
    parts = data if isinstance(data, list | tuple) and data else [data]
    are_paths = all(isinstance(part, str | os.PathLike) for part in parts)
    return list(map(os.fspath, parts)) if are_paths else None


def name_key(name: object) -> str:
    """The same for column names that differ only in letter case or spaces."""
    return " ".join(str(name).split()).casefold()


def find_column(name: str, names: Iterable[Any], table: str) -> Any | None:
    """The column of that name or, failing that, the one that differs only in case or spaces."""
    names = list(names)
    matches = [other for other in names if str(other) == name]
    matches = matches or [other for other in names if name_key(other) == name_key(name)]
    if len(matches) > 1:
        raise InputError(f'"{name}" could be any of the columns {quoted(matches)} in {table}')
    return matches[0] if matches else None


def no_such_column(name: str, names: Iterable[Any], table: str) -> InputError:
    return InputError(
        f'there is no column "{name}" in {table}; {suggestion(name, map(str, names))}'
    )


def is_dask(data: Any) -> bool:
    return hasattr(data, "npartitions") and hasattr(data, "to_delayed")


def is_table(data: Any) -> bool:
    """Whether it is a table or paths, and not one column."""
    if any(hasattr(data, name) for name in ("to_arrow_table", "collect_schema", "schema")):
        return True
    return paths_of(data) is not None or column_names(data) is not None


def as_table(data: Any) -> Any:
    """Converts the data to something whose columns can be taken by name."""
    if is_dask(data):
        raise InputError("only evaluate takes a Dask DataFrame", "pass its compute()")
    if hasattr(data, "to_arrow_table"):  # This is a DuckDB relation.
        return data.to_arrow_table()
    if hasattr(data, "collect_schema") and hasattr(data, "collect"):  # This is a lazy polars frame.
        return data.collect()
    if column_names(data) is not None:
        return data
    if hasattr(data, "__arrow_c_stream__"):
        import pyarrow as pa

        return pa.table(data)
    raise InputError(
        f"a {type(data).__name__} is neither a table nor a path",
        "pass arrays as `label` and `score`",
    )
