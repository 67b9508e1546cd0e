"""Converts an array of any library for the engine, without a copy where its layout allows."""

import sys
from typing import Any

import numpy as np

from bulkmetrics._columns.tensors import is_arrow, is_cudf, is_tensor
from bulkmetrics._columns.values import (
    Converted,
    Kind,
    Values,
    column_names,
    conversion_errors,
    from_tensor,
    label_text,
)
from bulkmetrics._errors import InputError


def values_of(data: Any, kind: Kind, name: str | None = None) -> list[Values]:
    """The columns of an array, a series, a table or a list. A name replaces a series' own."""
    if isinstance(data, Converted):
        return data.parts
    if (names := column_names(data)) is not None:
        return [part for key in names for part in values_of(data[key], kind, str(key))]
    if name is None:
        own = getattr(data, "name", None)
        name = "" if own is None else str(own)
    with conversion_errors(data, name):
        return [_convert(data, kind, name)]


def is_nested(column: Any) -> bool:
    """Whether a column holds lists or records, to judge by its first value."""
    if is_cudf(column):
        return column.dtype.name in ("list", "struct")
    if is_tensor(column):
        return from_tensor(column, "").width > 1
    if isinstance(getattr(column, "dtype", None), np.dtype) and column.dtype.kind != "O":
        return bool(column.shape[1:] not in ((), (1,)))
    import pyarrow as pa

    from bulkmetrics._columns.arrow import as_arrow

    with conversion_errors(column, ""):
        return bool(pa.types.is_nested(as_arrow(column[:1]).type))


def _convert(data: Any, kind: Kind, name: str) -> Values:
    if isinstance(data, np.ndarray) and hasattr(data, "mask"):
        if data.mask.any():
            return _through_arrow(data, kind, name)
        data = data.data
    if isinstance(data, np.ndarray):
        if data.ndim not in (1, 2):
            raise ValueError(f"it has {data.ndim} dimensions, not 1 or 2")
        if data.dtype.kind in "biuf" and data.dtype.itemsize <= 8:
            return Values(np.require(np.asarray(data), data.dtype.newbyteorder("="), ["A"]), name)
        if data.dtype.name == "bfloat16":
            return Values(data.astype(np.float32), name)
        return _through_arrow(data, kind, name)

    pandas = sys.modules.get("pandas")
    if pandas is not None and isinstance(data, pandas.Series | pandas.Index):
        if isinstance(data.dtype, np.dtype):
            return _convert(data.to_numpy(), kind, name)
        data = data.array
    if pandas is not None and isinstance(data, pandas.Categorical):
        if kind in (Kind.ID, Kind.KEY):
            return _through_arrow(data, kind, name)
        if kind is Kind.NUMBER:
            return _convert(np.asarray(data), kind, name)
        return Values(data.codes, name, [label_text(value) for value in data.categories])
    if is_cudf(data):
        from bulkmetrics._columns.cudf import from_cudf

        return from_cudf(data, kind, name)
    if is_arrow(data):
        return _through_arrow(data, kind, name)
    if is_tensor(data):
        return from_tensor(data, name)
    if isinstance(data, list) and data and isinstance(data[0], list) and len({*map(len, data)}) > 1:
        raise InputError(
            "the lists differ in length", "if each is a sentence or a query, say `task`"
        )
    array = np.asarray(data)
    if array.dtype.kind in "US":  # NumPy would turn a NaN among strings into the text "nan".
        array = np.asarray(data, dtype=object)
    return _convert(array, kind, name)


def _through_arrow(data: Any, kind: Kind, name: str) -> Values:
    from bulkmetrics._columns.arrow import from_arrow  # Plain numbers need not wait for pyarrow.

    return from_arrow(data, kind, name)
