"""Expands column names in which `*` matches any text."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from bulkmetrics._columns.request import Request
from bulkmetrics._columns.values import Kind, column_names
from bulkmetrics._errors import InputError, quoted
from bulkmetrics._io.options import ReadOptions, key_names
from bulkmetrics._io.paths import File, find_files, paths_of
from bulkmetrics._io.reader import name_key
from bulkmetrics._io.tables import TableReader

Patterns = str | Sequence[str] | None
_NUMBER = re.compile(r"\s*[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?\s*", re.IGNORECASE)
_MAY_MATCH_NOTHING = ("*", "doc.*", "metadata.*")  # These are the defaults, for tables and logs.
_MAX_STRAY_WORDS = 5
_MIN_NUMBERS = 33  # Fewer distinct numbers are each a slice of their own anyway.


def _header(data: Any, known: list[str], options: ReadOptions, flat: bool) -> list[str]:
    """The columns. With `flat`, records give their fields, and lists are left out.

    The `known` names tell a CSV file's header from a title above it.
    """
    if paths_of(data) is None:
        table = TableReader(data, [])
        fields = table.fields if not flat else table.all_fields()
    else:
        from bulkmetrics._io.dataset import Dataset

        fields = Dataset(files_to_read_twice(data), known, options, Path()).fields
    names = [f.name for f in fields if (not f.is_nested if flat else len(f.path) == 1)]
    return [*names, *options.compute]


def columns_to_suggest(data: Any, options: ReadOptions) -> str:
    """Words that list the data's columns. They are empty if those cannot be read at once."""
    try:
        names = None if data is None else column_names(data) or _header(data, [], options, False)
    except InputError:
        names = None
    return f" among the arguments; the columns are {quoted(names, 30)}" if names else ""


def files_to_read_twice(data: Any) -> list[File]:
    files = find_files(paths_of(data) or [])
    if any(file.is_stream for file in files):
        raise InputError(
            "this input is read twice, so it cannot be a pipe or a download", "save it to a file"
        )
    return files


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
    used = [*used, *key_names(options.id), *(name for name in listed if "*" not in name)]
    header = _header(data, used, options, flat)
    taken = set(map(name_key, used))
    unused = [name for name in header if name and name_key(name) not in taken]
    names = []
    for pattern in listed:
        shape = re.compile(".*".join(map(re.escape, pattern.split("*"))), re.I | re.S)
        matches = list(filter(shape.fullmatch, unused)) if "*" in pattern else [pattern]
        if not matches and pattern not in _MAY_MATCH_NOTHING:
            raise InputError(f'no column matches "{pattern}"; there are {quoted(header, 30)}')
        names += matches
    return list(dict.fromkeys(names))


def add_features(
    data: Any, arguments: Mapping[str, Any], options: ReadOptions, used: list[str], *to: Request
) -> None:
    """Adds the `features` and `categorical` columns to requests. A `*` matches no `used` name."""
    codes = expand(data, arguments["categorical"], used, options, flat=True)
    features = expand(data, arguments["features"], used, options, flat=True)
    coded = set(map(name_key, codes))
    others = [name for name in features if name_key(name) not in coded]
    named = [arguments["features"], arguments["categorical"]]
    for request in to:
        request.optional = {*features, *codes} - {
            name for each in named for name in ([each] if isinstance(each, str) else each or [])
        }
        request.add("feature", Kind.FEATURE, others or None)
        request.add("categorical", Kind.SLICE, codes or None)


def refuse_stray_words(request: Request) -> None:
    """A few words among many numbers would turn a feature into categories, and hide its ranges."""
    for part in request.roles["feature"].values:
        names = part.categories or []
        words = [code for code, name in enumerate(names) if not _NUMBER.fullmatch(name)]
        if any(re.match(r"0\d", name) for name in names):
            continue  # These are codes, such as 01 and 2A.
        if 0 < len(words) <= _MAX_STRAY_WORDS and len(names) - len(words) >= _MIN_NUMBERS:
            codes = part.on_host()
            row = int(np.isin(codes, words).argmax())
            raise InputError(
                f'feature "{part.name}" has "{names[codes[row]][:80]}" among its numbers',
                "make such cells empty, or name the feature in `categorical`",
                row,
            )


def refuse_lists(request: Request) -> None:
    """Checks that each loaded feature has one value in a row."""
    for part in request.roles["feature"].values + request.roles["categorical"].values:
        if part.width != 1:
            raise InputError(
                f'feature "{part.name}" holds lists, not single values',
                "give their entries as columns, or leave it out of `features`",
            )
