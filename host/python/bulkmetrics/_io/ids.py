"""Matches the rows of tables by a key of one or more columns."""

import itertools
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bulkmetrics._columns.values import Kind
from bulkmetrics._errors import InputError, counted, quoted
from bulkmetrics._io.dataset import Dataset
from bulkmetrics._io.options import ReadOptions
from bulkmetrics._io.paths import paths_of, title_of
from bulkmetrics._io.selection import Selection
from bulkmetrics._io.spool import Batch, joined

_EXAMPLES = 3


def as_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Ids are compared as text, as types may differ. pandas writes 7 as 7.0 beside nulls."""
    if pa.types.is_floating(column.type):
        column = pc.if_else(pc.is_nan(column), None, column)
        if pc.all(pc.equal(pc.floor(column), column)).as_py():
            column = column.cast(pa.int64())
    text = column.cast(pa.large_string())
    if not pc.any(pc.match_substring_regex(text, r"[.:]0+$")).as_py():
        return text
    text = pc.replace_substring_regex(text, r"^(-?\d+|.*:\d\d)\.0+$", r"\1")
    return pc.replace_substring_regex(text, " 00:00:00$", "")


class Keys:
    """Numbers the distinct keys of some tables. Each table is given as its key's columns."""

    def __init__(self, tables: Sequence[Batch]) -> None:
        self._tables = tables
        codes, self.size = np.zeros(1, np.int64), 1
        for number, parts in enumerate(zip(*tables, strict=True)):
            are_integers = all(pa.types.is_signed_integer(part.type) for part in parts)
            (column,) = joined([[part if are_integers else as_text(part)] for part in parts])
            own, size = _encoded(column)
            if number > 0:
                own, size = _encoded(pa.array(codes * size + own, mask=(codes < 0) | (own < 0)))
            codes, self.size = own, size
        # A table's array has the number of each row's key, or -1 if a part of that is missing.
        self.codes = np.split(codes, np.cumsum([len(table[0]) for table in tables])[:-1])
        self.counts = [np.bincount(each[each >= 0], minlength=self.size) for each in self.codes]

    def examples(self, table: int, chosen: Any) -> list[str]:
        """The first few of a table's keys whose numbers are flagged in `chosen`."""
        codes = self.codes[table]
        rows = np.flatnonzero((codes >= 0) & np.append(chosen, False)[codes])
        rows = np.sort(rows[np.unique(codes[rows], return_index=True)[1]])[:_EXAMPLES]
        parts = [as_text(column.take(rows)).to_pylist() for column in self._tables[table]]
        return [", ".join(key) for key in zip(*parts, strict=True)]


def _encoded(column: Any) -> tuple[Any, int]:
    encoded = pa.chunked_array([column] if isinstance(column, pa.Array) else column)
    encoded = encoded.dictionary_encode().combine_chunks()
    return encoded.indices.fill_null(-1).to_numpy().astype(np.int64), len(encoded.dictionary)


def key_column(table: Dataset, name: str, options: ReadOptions) -> Callable[[Batch], Any]:
    """Asks for a key's column. A computed one is computed in each table that has its inputs."""
    if computed := options.computed_name(name, may_be_slice=not table.find(name)):
        text = {**options.slice_expr, **options.compute}[computed]
        own = Selection(replace(options, where=None, slice_expr={}, compute={name: text}))
        if found := own.columns(table.find):
            places = {mention: table.take(each, None) for mention, each in found.items()}
            return lambda batch: own.apply(
                {mention: batch[at] for mention, at in places.items()}, len(batch[0]), table.lacks
            )[1][0]
    if not table.find(name):
        raise table.lacks(name)
    return itemgetter(table.take(name, Kind.ID))


def match_rows(
    tables: list[Batch], titles: list[str], names: list[str], options: ReadOptions
) -> Any:
    """For each row of the first table, the row of the second that has its key, or else -1."""
    keys = Keys(tables)
    faults: list[str] = []
    left_out: list[str] = []
    for own, title in enumerate(titles):
        counts = keys.counts[own]
        if missing := int((keys.codes[own] < 0).sum()):
            faults.append(f"{title} has {counted(missing, 'missing id')}")
        unmatched = (counts > 0) & (keys.counts[1 - own] == 0)
        repeated = (counts > 1) & (own == 1 or not options.is_long)
        for what, chosen in (("repeated id", repeated), ("unmatched id", unmatched)):
            if count := int(chosen.sum()):
                fault = f"{title} has {counted(count, what)}, such as "
                is_allowed = chosen is unmatched and options.unmatched == "drop"
                (left_out if is_allowed else faults).append(
                    fault + quoted(keys.examples(own, chosen))
                )
    if faults:
        advice = "to evaluate just the ids in both, pass `unmatched=drop`"
        raise InputError(
            f"the key {quoted(names)} does not match rows one to one: {'; '.join(faults)}",
            advice if all("unmatched id" in fault for fault in faults) else "",
        )
    if left_out:
        options.warn("unmatched_ids", f"only the ids in both were evaluated: {'; '.join(left_out)}")
    rows = np.full(keys.size, -1)
    rows[keys.codes[1]] = np.arange(len(keys.codes[1]))
    return rows[keys.codes[0]]


@dataclass(frozen=True)
class SharedIds:
    tables: tuple[str, ...]  # It holds two titles, or none if this counts across all tables.
    ids: int
    out_of: int  # This counts the distinct ids of the later table, or of all.
    examples: list[str]


def shared_ids(tables: Sequence[Any], names: list[str], options: ReadOptions) -> list[SharedIds]:
    """Counts the ids that are in more than one of the tables, and then those in each pair."""
    titles, columns = [], []
    for number, table in enumerate(tables, 1):
        with tempfile.TemporaryDirectory(prefix="bulkmetrics-") as scratch:
            dataset = Dataset(table, names, options, Path(scratch))
            parts = [key_column(dataset, name, options) for name in names]
            batches = ([part(batch) for part in parts] for batch in dataset.batches())
            columns.append(joined([[pa.nulls(0)] * len(names), *batches]))
        given = [title_of(str(path)) for path in paths_of(table) or []]
        titles.append(", ".join(given) or f"table {number}")
    keys = Keys(columns)
    present = [counts > 0 for counts in keys.counts]
    homes = np.sum(present, axis=0)
    found = [SharedIds((), int((homes > 1).sum()), int((homes > 0).sum()), [])]
    for a, b in itertools.combinations(range(len(tables)), 2):
        both = present[a] & present[b]
        sizes = int(both.sum()), int(present[b].sum())
        found.append(SharedIds((titles[a], titles[b]), *sizes, keys.examples(a, both)))
    return found
