"""Reads tables in memory, and lazy ones, of which only the columns in use are computed."""

from collections.abc import Collection, Iterator
from typing import Any

from bulkmetrics._columns.tensors import is_instance
from bulkmetrics._columns.values import column_names, conversion_errors
from bulkmetrics._errors import InputError
from bulkmetrics._io.paths import paths_of
from bulkmetrics._io.reader import Field, Reader, Task, inner_columns, name_key, with_inner_fields


def is_dask(data: Any) -> bool:
    return hasattr(data, "npartitions") and hasattr(data, "to_delayed")


def is_table(data: Any) -> bool:
    """Whether it is a table or paths, and not one column."""
    if any(hasattr(data, name) for name in ("to_arrow_table", "collect_schema", "schema")):
        return True
    return paths_of(data) is not None or column_names(data) is not None


def computed(data: Any, keys: list[Any] | None = None) -> Any:
    """A table that has at least these columns, or by default all. For no keys it has no rows."""
    if is_dask(data):
        raise InputError("only evaluate takes a Dask DataFrame", "pass its compute()")
    if is_instance(data, "duckdb", "DuckDBPyRelation"):
        names = ", ".join('"' + key.replace('"', '""') + '"' for key in keys or [])
        return (data.limit(0) if keys == [] else data.project(names or "*")).to_arrow_table()
    if is_instance(data, "polars", "LazyFrame"):
        return (data.clear() if keys == [] else data.select(keys or "*")).collect()
    if column_names(data) is not None:
        return data
    if not hasattr(data, "__arrow_c_stream__"):
        raise InputError(
            f"a {type(data).__name__} is neither a table nor a path",
            "pass arrays as `label` and `score`",
        )
    import pyarrow as pa

    is_reader = isinstance(data, pa.RecordBatchReader)
    stream = data if is_reader else pa.RecordBatchReader.from_stream(data)
    return stream.schema.empty_table() if keys == [] else stream.read_all()


def keys_of(fields: Collection[Field]) -> list[Any]:
    return list(dict.fromkeys(field.path[0] for field in fields))


class TableReader(Reader):
    """It looks into the records of a column only if a `wanted` name leads there."""

    def __init__(self, data: Any, wanted: Collection[str], title: str = "the table") -> None:
        self._data = data
        self.outline = computed(data, [])
        fields = [Field(str(key), (key,)) for key in column_names(self.outline) or []]
        dotted = {name_key(name.partition(".")[0]) for name in wanted if "." in name}
        for field in [each for each in fields if dotted and name_key(each.name) in dotted]:
            fields += list(with_inner_fields(field, _arrow(self.outline, [field])[0].type))[1:]
        super().__init__(title, fields)

    def compute(self, fields: list[Field]) -> Any:
        """The table with at least these columns. A lazy one is computed by the first call alone."""
        if fields:
            self._data = computed(self._data, keys_of(fields))
        return self._data

    def columns(self, fields: list[Field]) -> list[Any]:
        """Whole columns stay as their library holds them."""
        table = self.compute(fields)
        inner = [field for field in fields if field.path[1:]]
        found = dict(zip(inner, _arrow(table, inner) if inner else [], strict=True))
        return [found[each] if each.path[1:] else table[each.path[0]] for each in fields]

    def read(self, fields: list[Field]) -> Iterator[Task]:
        columns = _arrow(self.compute(fields), fields)
        for field, column in zip(fields, columns, strict=True):
            if len(column) != len(columns[0]):
                raise InputError(
                    f'the columns "{fields[0].name}" and "{field.name}" of {self.title} have '
                    f"{len(columns[0])} and {len(column)} rows"
                )
        yield lambda: columns


def _arrow(table: Any, fields: list[Field]) -> list[Any]:
    from bulkmetrics._columns.arrow import as_arrow

    outermost = {}
    for key in keys_of(fields):
        with conversion_errors(table, str(key)):
            outermost[key] = as_arrow(table[key], str(key))
    return list(map(as_arrow, inner_columns(outermost, fields)))
