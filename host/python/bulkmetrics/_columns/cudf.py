"""Converts cuDF columns to CuPy arrays that mean the same as Arrow columns of those values.

The rows stay on the GPU. Of text and other categories, only the distinct values come to the host.
"""

import importlib
from dataclasses import replace
from typing import Any

import numpy as np

from bulkmetrics._columns.arrow import TOO_LARGE_WITH_NULLS, from_arrow
from bulkmetrics._columns.tensors import is_instance
from bulkmetrics._columns.values import Kind, Values
from bulkmetrics._errors import InputError


def from_cudf(column: Any, kind: Kind, name: str) -> Values:
    if is_instance(column, "cudf", "Index"):
        column = column.to_series()
    dtype = column.dtype
    if dtype.name == "list":
        return _matrix(column, kind, name)
    if dtype.name == "category":
        if kind is Kind.NUMBER:
            return from_cudf(column.astype(dtype.categories.dtype), kind, name)
        codes = column.cat.codes.astype(np.int32).to_cupy(na_value=-1)
        return _decoded(codes, dtype.categories.to_arrow().dictionary_encode(), kind, name)
    if dtype.kind in "mM" and kind is Kind.FEATURE:
        unit: Any = getattr(dtype, "unit", None) or np.datetime_data(dtype)[0]
        ticks = _floats(column.astype(np.int64))
        seconds = ticks / (np.timedelta64(1, "s") / np.timedelta64(1, unit))
        return Values(seconds, name, time="date" if dtype.kind == "M" else "duration")
    if dtype.kind in "biuf" and column.null_count == 0:
        return Values(column.to_cupy(), name)
    if _becomes_floats(column, kind):
        return Values(_floats(column), name)
    if kind is Kind.NUMBER:
        raise InputError(f'column "{name}" holds {dtype} values where numbers are needed')
    codes, distinct = column.factorize()
    return _decoded(codes, distinct.to_arrow().dictionary_encode(), kind, name)


def _becomes_floats(column: Any, kind: Kind) -> bool:
    """Whether floats with NaN for null mean the same as the column."""
    dtype = column.dtype
    if dtype.name.startswith("decimal"):
        return kind in (Kind.NUMBER, Kind.LABEL, Kind.FEATURE)
    if dtype.kind not in "iu":
        return bool(dtype.kind == "f" or (dtype.kind == "b" and kind is Kind.NUMBER))
    if column.null_count == len(column) or max(-int(column.min()), int(column.max())) <= 2**53:
        return True
    if kind is Kind.NUMBER:
        raise ValueError(TOO_LARGE_WITH_NULLS)
    return False


def _floats(column: Any) -> Any:
    is_single = column.dtype.kind == "f" and column.dtype.itemsize == 4
    return column.astype(np.float32 if is_single else np.float64).to_cupy(na_value=np.nan)


def _decoded(codes: Any, distinct: Any, kind: Kind, name: str) -> Values:
    """Converts the distinct values on the host, and looks each row's up on the GPU."""
    converted = from_arrow(distinct, kind, name)
    missing = np.nan if converted.categories is None else np.int32(-1)
    table = importlib.import_module("cupy").asarray(np.append(converted.array, missing))
    return replace(converted, array=table[codes])  # The code -1 takes the last entry.


def _matrix(column: Any, kind: Kind, name: str) -> Values:
    if column.null_count:
        raise InputError(f'column "{name}" has rows without a list', "drop them first")
    lengths = column.list.len().to_cupy()
    width = int(lengths[0]) if len(column) else 0
    if (uneven := lengths != width).any():
        raise InputError(f'the lists in column "{name}" differ in length', row=int(uneven.argmax()))
    flat = from_cudf(column.list.leaves, kind, name)
    return replace(flat, array=flat.array.reshape(len(column), width))
