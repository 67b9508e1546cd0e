"""Reads tables in memory, and lazy ones, of which only the columns in use are computed."""

from collections.abc import Collection, Iterator
from functools import partial
from typing import Any

from bulkmetrics._columns.arrays import is_nested
from bulkmetrics._columns.tensors import has_member, is_cudf, is_instance, is_tensor
from bulkmetrics._columns.values import column_names, conversion_errors
from bulkmetrics._errors import InputError
from bulkmetrics._io.lazy_tables import as_lazy
from bulkmetrics._io.paths import paths_of
from bulkmetrics._io.reader import Field, Reader, Task, inner_columns, name_key, with_inner_fields


def is_dask(data: Any) -> bool:
    return has_member(data, "npartitions") and has_member(data, "to_delayed")


def is_spark(data: Any) -> bool:
    is_pandas_api = is_instance(data, "pyspark.pandas", "DataFrame")
    return is_pandas_api or is_instance(data, "pyspark.sql", "DataFrame")


def is_partitioned(data: Any) -> bool:
    return is_dask(data) or is_spark(data)


def is_table(data: Any) -> bool:
    """Whether it is a table or paths, and not one column."""
    if any(has_member(data, name) for name in ("to_arrow_table", "schema", "projection")):
        return True
    return paths_of(data) is not None or column_names(data) is not None


def keys_of(fields: Collection[Field]) -> list[Any]:
    return list(dict.fromkeys(field.path[0] for field in fields))


class TableReader(Reader):
    """It looks into the records of a column only if a `wanted` name leads there."""

    def __init__(self, data: Any, wanted: Collection[str], title: str = "the table") -> None:
        if is_dask(data):
            raise InputError("only evaluate takes a Dask DataFrame", "pass its compute()")
        if is_spark(data):
            raise InputError("only evaluate takes a Spark DataFrame", "pass its toArrow()")
        self.lazy = as_lazy(data)
        self.outline = self.lazy.outline() if self.lazy else data
        if (keys := column_names(self.outline)) is None:
            raise InputError(
                f"a {type(data).__name__} is neither a table nor a path",
                "pass arrays as `label` and `score`",
            )
        fields = [Field(str(key), (key,)) for key in keys]
        dotted = {name_key(name.partition(".")[0]) for name in wanted if "." in name}
        for field in [each for each in fields if dotted and name_key(each.name) in dotted]:
            fields += list(with_inner_fields(field, _arrow(self.outline, [field])[0].type))[1:]
        super().__init__(title, fields)

    def all_fields(self) -> Iterator[Field]:
        """Also those within records, as far as a column's type or first row shows them."""
        for field in self.fields:
            column = self.outline[field.path[0]]
            if not is_nested(column):
                yield field
            elif not is_cudf(column) and not is_tensor(column):
                first = {field.path[0]: column[:1]}
                yield from with_inner_fields(field, _arrow(first, [field])[0].type)

    def columns(self, fields: list[Field]) -> list[Any]:
        """Of a table in memory. Whole columns stay as their library holds them."""
        inner = [field for field in fields if field.path[1:]]
        found = dict(zip(inner, _arrow(self.outline, inner) if inner else [], strict=True))
        return [found[each] if each.path[1:] else self.outline[each.path[0]] for each in fields]

    def read(self, fields: list[Field]) -> Iterator[Task]:
        for table in self.lazy.batches(keys_of(fields)) if self.lazy else [self.outline]:
            columns = _arrow(table, fields)
            for field, column in zip(fields, columns, strict=True):
                if len(column) != len(columns[0]):
                    raise InputError(
                        f'the columns "{fields[0].name}" and "{field.name}" of {self.title} have '
                        f"{len(columns[0])} and {len(column)} rows"
                    )
            yield partial(list, columns)


def _arrow(table: Any, fields: list[Field]) -> list[Any]:
    from bulkmetrics._columns.arrow import as_arrow

    outermost = {}
    for key in keys_of(fields):
        with conversion_errors(table, str(key)):
            outermost[key] = as_arrow(table[key], str(key))
    return list(map(as_arrow, inner_columns(outermost, fields)))
