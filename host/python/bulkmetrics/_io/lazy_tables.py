"""Tables that are computed or read as their rows are asked for, one batch after another."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any

from bulkmetrics._columns.tensors import has_member, is_instance
from bulkmetrics._columns.values import column_names
from bulkmetrics._io.lakehouse import delta_rows

_BATCH_ROWS = 1 << 16


@dataclass(frozen=True)
class LazyTable:
    outline: Callable[[], Any]  # It gives a table with all of the columns, and no rows.
    batches: Callable[[list[Any]], Iterable[Any]]  # It gives tables with at least these columns.


def as_lazy(data: Any) -> LazyTable | None:
    """None stands for a table whose rows are in memory, or for something that is no table."""
    if isinstance(data, LazyTable):
        return data
    if is_instance(data, "deltalake", "DeltaTable"):
        data = delta_rows(data)
    if is_instance(data, "pyiceberg.table", "Table"):
        data = data.scan()
    if is_instance(data, "pyiceberg.table", "DataScan"):
        return LazyTable(
            lambda: data.projection().as_arrow().empty_table(),
            lambda keys: data.select(*keys).to_arrow_batch_reader(),
        )
    if is_instance(data, "pyarrow.dataset", "Dataset"):
        return LazyTable(data.schema.empty_table, lambda keys: _dataset_batches(data, keys))
    if is_instance(data, "duckdb", "DuckDBPyRelation"):
        return LazyTable(
            lambda: data.limit(0).to_arrow_table(),
            lambda keys: _relation_batches(data, keys),
        )
    if is_instance(data, "polars", "LazyFrame"):
        return LazyTable(
            lambda: data.clear().collect(),
            lambda keys: data.select(keys).collect_batches(chunk_size=_BATCH_ROWS),
        )
    if column_names(data) is not None or not has_member(data, "__arrow_c_stream__"):
        return None
    import pyarrow as pa

    # A stream may be exported only once, so it is not touched until it is asked for.
    def stream() -> Any:
        is_reader = isinstance(data, pa.RecordBatchReader)
        return data if is_reader else pa.RecordBatchReader.from_stream(data)

    opened = cache(stream)
    return LazyTable(lambda: opened().schema.empty_table(), lambda _: opened())


def _dataset_batches(dataset: Any, keys: list[str]) -> Any:
    """A scan of the whole dataset would read ahead of us without bound."""
    return dataset.to_batches(
        columns=keys, batch_size=_BATCH_ROWS, batch_readahead=1, fragment_readahead=1
    )


def _relation_batches(relation: Any, keys: list[str]) -> Iterable[Any]:
    """DuckDB's dictionaries are enums, but it exports no sign of their order."""
    import pyarrow as pa

    from bulkmetrics._io.sql import identifier

    reader = relation.project(",".join(map(identifier, keys))).to_arrow_reader(_BATCH_ROWS)
    ordered = pa.dictionary(pa.int32(), pa.string(), ordered=True)
    schema = pa.schema(
        each.with_type(ordered) if pa.types.is_dictionary(each.type) else each
        for each in reader.schema
    )
    return (batch.cast(schema) for batch in reader)
