"""Expands column names in which `*` matches any text."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from bulkmetrics._columns.request import Request
from bulkmetrics._columns.tensors import is_cudf, is_tensor
from bulkmetrics._columns.values import Kind, column_names, from_tensor
from bulkmetrics._errors import InputError, quoted
from bulkmetrics._io.tables import ReadOptions, as_table, name_key, paths_of

Patterns = str | Sequence[str] | None


def _is_nested(column: Any) -> bool:
    """Whether a column holds lists or records, to judge by its first value."""
    if is_cudf(column):
        return column.dtype.name in ("list", "struct")
    if is_tensor(column):
        return len(from_tensor(column, "").shape) > 1
    first: Any = next(iter(column), None) if isinstance(column, Iterable) else None
    return isinstance(first, Mapping | list) or np.ndim(first) > 0


def expand(
    data: Any, patterns: Patterns, used: Iterable[str], options: ReadOptions, flat: bool = False
) -> list[str]:
    """Replaces each name that has a `*` by the columns that match it and are not `used`.

    With `flat`, no column of lists or records matches.
    """
    listed = [patterns] if isinstance(patterns, str) else [] if patterns is None else list(patterns)
    if not all(isinstance(pattern, str) for pattern in listed):
        raise InputError("columns are given by name here", "put the arrays in the table")
    if not any("*" in pattern for pattern in listed):
        return listed
    used = [*used, *filter(None, [options.id]), *(name for name in listed if "*" not in name)]
    if paths_of(data) is None:
        table = as_table(data)
        header = {str(name): flat and _is_nested(table[name]) for name in column_names(table) or []}
    else:
        from bulkmetrics._io.inspection import read_header

        header = read_header(data, set(used), options)
    used += [name for name, nested in header.items() if flat and nested]
    unused = [name for name in header if name and name_key(name) not in map(name_key, used)]
    names = []
    for pattern in listed:
        shape = re.compile(".*".join(map(re.escape, pattern.split("*"))), re.I | re.S)
        matches = list(filter(shape.fullmatch, unused)) if "*" in pattern else [pattern]
        if not matches and pattern != "*":
            raise InputError(f'no column matches "{pattern}"; there are {quoted(header, 30)}')
        names += matches
    return list(dict.fromkeys(names))


def add_features(
    data: Any, arguments: Mapping[str, Any], options: ReadOptions, used: list[str], *to: Request
) -> None:
    """Adds the `features` and `categorical` columns to requests. A `*` matches no `used` name."""
    codes = expand(data, arguments["categorical"], used, options, flat=True)
    features = expand(data, arguments["features"], used, options, flat=True)
    others = [name for name in features if name_key(name) not in map(name_key, codes)]
    for request in to:
        request.add("feature", Kind.FEATURE, others or None)
        request.add("categorical", Kind.SLICE, codes or None)


def refuse_lists(request: Request) -> None:
    """Checks that each loaded feature has one value in a row."""
    for part in request.roles["feature"].values + request.roles["categorical"].values:
        if part.width != 1:
            raise InputError(
                f'feature "{part.name}" holds lists, not single values',
                "give their entries as columns, or leave it out of `features`",
            )
