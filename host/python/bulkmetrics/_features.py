"""Naming many columns at once, with `*` for any text."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from bulkmetrics._arrays import Kind, column_names
from bulkmetrics._errors import InputError, quoted
from bulkmetrics._request import Request
from bulkmetrics._tables import Reading, as_table, folded, paths_of

Patterns = str | Sequence[str] | None


def names_in_use(request: Request) -> list[str]:
    return [name for source in request.sources() for name in source.names]


def expand(data: Any, patterns: Patterns, used: Iterable[str], reading: Reading) -> list[str]:
    """The names, where those with a `*` become the columns that match and are not `used`."""
    listed = [patterns] if isinstance(patterns, str) else [] if patterns is None else list(patterns)
    if not all(isinstance(pattern, str) for pattern in listed):
        raise InputError("columns are given by name here", "put the arrays in the table")
    if not any("*" in pattern for pattern in listed):
        return listed
    used = [*used, *filter(None, [reading.id]), *(name for name in listed if "*" not in name)]
    if paths_of(data) is None:
        header = [str(name) for name in column_names(as_table(data)) or []]
    else:
        from bulkmetrics._survey import header_of

        header = header_of(data, set(used), reading)
    unused = [name for name in header if name and folded(name) not in map(folded, used)]
    names = []
    for pattern in listed:
        shape = re.compile(".*".join(map(re.escape, pattern.split("*"))), re.I | re.S)
        matches = list(filter(shape.fullmatch, unused)) if "*" in pattern else [pattern]
        if not matches and pattern != "*":
            raise InputError(f'no column matches "{pattern}"; there are {quoted(header, 30)}')
        names += matches
    return list(dict.fromkeys(names))


def feature_columns(
    data: Any,
    features: Patterns,
    categorical: Patterns,
    request: Request,
    reading: Reading,
    used: Iterable[str] = (),
) -> dict[str, tuple[Kind, list[str] | None]]:
    """The kind and the names for each of the two roles of features."""
    used = [*used, *names_in_use(request)]
    codes = expand(data, categorical, used, reading)
    others = [
        name
        for name in expand(data, features, used, reading)
        if folded(name) not in map(folded, codes)
    ]
    return {"feature": (Kind.FEATURE, others or None), "categorical": (Kind.SLICE, codes or None)}
