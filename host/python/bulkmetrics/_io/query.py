"""Fills a request's columns by reading, matching labels by id, filtering and computing slices."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from bulkmetrics._columns.arrays import values_of
from bulkmetrics._columns.request import Request, Source
from bulkmetrics._columns.values import Kind
from bulkmetrics._errors import InputError, NoRowsError, quoted
from bulkmetrics._io.dataset import Dataset, reading, room_for_rows
from bulkmetrics._io.ids import match_rows
from bulkmetrics._io.options import LABELS, QUOTED, BatchSink, ReadOptions, Traits, key_names
from bulkmetrics._io.reader import name_key, no_such_column
from bulkmetrics._io.selection import Selection
from bulkmetrics._io.spool import Batch, joined, size_of

_COMPUTED = ("slice", "window")  # A column in these roles may be an SQL expression.
_BATCHES_IN_ROOM = 8
_MIN_BATCH_ROWS = 2048
_MAX_BATCH_BYTES = 1 << 26
# A column's place is a part of the batch and an index there. The parts are the predictions' table,
# the labels' table and the computed slices.
_Place = tuple[int, int]
_EXPRESSIONS = 2


class _Query:
    def __init__(self, data: Any, request: Request, options: ReadOptions, scratch: Path) -> None:
        self._request, self._options = request, options
        self._key = key_names(options.id)
        if self._key and options.labels_from is None:
            raise InputError("id has no table to match rows to", "pass `labels_from` or `model`")
        sliced = request.names(*_COMPUTED)
        request.slices += [
            Source("slice", Kind.SLICE, [name]) for name in options.slice_expr if name not in sliced
        ]
        self._selection = Selection(options) if options.where or options.slice_expr else None
        self._sources = [source for source in request.sources() if source.names]
        self._beside = [source for source in request.sources() if source.values]
        mentions = self._selection.mentions if self._selection else []
        wanted = {*request.names(), *self._key} - {*options.slice_expr} | {*map(".".join, mentions)}
        self._tables = [
            Dataset(each, wanted, options, scratch)
            for each in (data, options.labels_from)
            if each is not None
        ]
        self._places = [self._place_of(each, name) for each in self._sources for name in each.names]
        # If both tables have a column, labels and weights come from the second.
        labelled = set(map(name_key, request.names("label", "weight")))
        order = {True: self._tables[::-1], False: self._tables}

        def spelling(name: str) -> str | None:
            return next(filter(None, (table.find(name) for table in self._tables)), None)

        self._mentioned = {}
        for mention, name in self._selection.columns(spelling).items() if self._selection else ():
            part, at = self._take(order[name_key(name) in labelled], name, None)
            self._mentioned[mention] = part, at
            if self._selection and mention in self._selection.quoted:
                self._tables[part].traits[name, None].add(QUOTED)
        self._key_places = [
            [self._take([table], name, Kind.ID)[1] for name in self._key] for table in self._tables
        ]
        self._matches: Any = None  # For each row, its row in the labels' table.
        self._kept: list[tuple[int, Any]] = []  # For each batch, its rows and a bit for each.

    @property
    def title(self) -> str:
        return " and ".join(table.title for table in self._tables)

    def _place_of(self, source: Source, name: str) -> _Place:
        if source.role in _COMPUTED and name in self._options.slice_expr:
            return _EXPRESSIONS, list(self._options.slice_expr).index(name)
        if source.role == "label":
            return self._take(self._tables[-1:], name, source.kind)
        return self._take(self._tables[:: -1 if source.role == "weight" else 1], name, source.kind)

    def _take(self, tables: list[Dataset], name: str, kind: Kind | None) -> _Place:
        for table in tables:
            if table.find(name) is not None:
                return self._tables.index(table), table.take(name, kind)
        raise self._lacks(name, tables)

    def _lacks(self, name: str, tables: list[Dataset] | None = None) -> InputError:
        tables = tables or self._tables
        names = [field.name for table in tables for field in table.fields]
        return no_such_column(name, names, " or ".join(table.title for table in tables))

    def traits(self) -> Traits:
        for _ in self._tables[0].observe(checks=False) if self._tables[0].has_text else []:
            pass
        return dict(self._tables[0].traits)

    def load(self, sink: BatchSink | None) -> dict[str, Any]:
        """Fills the sources, or passes batches to the sink if memory is short. Gives the origin."""
        room = room_for_rows(self._options)
        held: list[Batch] = []
        rows = sent = size = 0
        for batch in self._selected(room):
            rows, size = rows + len(batch[0]), size + size_of(batch)
            held.append(batch)
            # Arrays given beside the table cannot be cut to match its batches.
            while sink and size > room and held and not self._beside:
                part = joined([held.pop(0)])
                sent, first_row = sent + len(part[0]), sent
                self._fill(part, first_row)
                sink(self._request)
        if rows == 0 and self._tables[0].rows:
            reason = "meets the condition" if self._options.where else "has an id that is in both"
            raise NoRowsError(f"no row of {self.title} {reason}")
        if rows == 0:
            raise NoRowsError(f"there are no rows in {self.title}")
        self._account_for_empty_files()
        for row in self._tables[0].total_rows():
            if row in self._kept_rows():
                where = self._tables[0].locate(row)
                raise InputError(f"{where} is the total of the others", "remove that row")
        if held:
            del batch
            columns = joined(held)
            held.clear()
            self._fill(columns, 0)
        for source in self._beside if rows < self._tables[0].rows else []:
            source.values = [
                part.take(self._kept_rows()) if part.shape[0] == self._tables[0].rows else part
                for part in source.values
            ]
        files = [[file.title for file in table.files] for table in self._tables]
        origin = {
            "files": files[0],
            "labels_from": files[1] if files[1:] else None,
            "id": self._options.id,
            "where": self._options.where,
            "slice_expr": dict(self._options.slice_expr),
        }
        return {name: value for name, value in origin.items() if value}

    def _account_for_empty_files(self) -> None:
        """A model or a slice that only the path of a file names must not vanish unseen."""
        table = self._tables[0]
        for name in self._request.names("model", "training_run"):
            if empty := table.values_without_rows(name):
                raise InputError(f"there are no rows for the {name} {quoted(empty)}")
        for name in dict.fromkeys(self._request.names("slice")):
            self._options.vanished.extend(
                [(name, each)] for each in table.values_without_rows(name)
            )

    def _selected(self, room: int) -> Iterator[Batch]:
        """The sources' columns, for the rows that have labels and meet the condition."""
        labels = self._match() if self._tables[1:] else []
        is_whole = self._selection is not None and self._selection.needs_all_rows
        size = None if is_whole else min(room // _BATCHES_IN_ROOM, _MAX_BATCH_BYTES)
        end = 0
        for batch in _resized(self._tables[0].batches(), size):
            rows = len(batch[0])
            parts, kept, end = [batch, [], []], np.arange(rows), end + rows
            if labels:
                matches = self._matches[end - rows : end]
                kept = np.flatnonzero(matches >= 0)
                self._note_unmatched(0, batch, np.flatnonzero(matches < 0))
                parts[:2] = _taken(batch, kept), [each.take(matches[kept]) for each in labels]
            if self._selection:
                columns = {name: parts[part][at] for name, (part, at) in self._mentioned.items()}
                chosen, slices = self._selection.apply(columns, len(kept), self._lacks)
                parts, kept = [*(_taken(each, chosen) for each in parts[:2]), slices], kept[chosen]
            flags = np.zeros(rows, bool)
            flags[kept] = True
            self._kept.append((rows, None if len(kept) == rows else np.packbits(flags)))
            if len(kept):
                yield [parts[part][at] for part, at in self._places] or [parts[0][0]]

    def _note_unmatched(self, table: int, batch: Batch, rows: Any) -> None:
        places = iter(self._places)
        for source in self._sources:
            named = [(name, next(places)) for name in source.names]
            if source.role != "slice" or not len(rows):
                continue
            parts = [
                values_of(batch[at].take(rows), source.kind, name)[0]
                for name, (part, at) in named
                if part == table
            ]
            for crossed in [parts] if len(parts) == len(named) else [[each] for each in parts]:
                self._options.note_dropped(crossed)

    def _match(self) -> Batch:
        """Finds each row's labels, and gives the columns of their table."""
        first, second = self._tables
        second.traits[LABELS] = first.traits[LABELS]
        keys = joined([[each[at] for at in self._key_places[0]] for each in first.batches(True)])
        labels = [column.combine_chunks() for column in joined(list(second.batches()))]
        for table in self._tables:
            if table.rows == 0:
                raise NoRowsError(f"there are no rows in {table.title}")
        if self._key:
            sides = [keys, joined([[labels[at] for at in self._key_places[1]]])]
            self._matches = match_rows(sides, [first.title, second.title], self._key, self._options)
            if self._options.unmatched == "drop":
                self._note_unmatched(1, labels, np.setdiff1d(np.arange(second.rows), self._matches))
            return labels
        if first.rows != second.rows:
            raise InputError(
                f"{first.title} has {first.rows} rows and {second.title} has {second.rows}",
                "name the column that matches them with `id`",
            )
        used = {name_key(name) for name, _ in second.uses}
        shared = [each.name for each in second.fields if each.name and first.find(each.name)]
        if others := [name for name in shared if name_key(name) not in used]:
            message = (
                f"labels were matched by row order, although both tables have {quoted(others)}"
            )
            self._options.warn("matched_by_order", message + "; if that is a key, pass it as `id`")
        self._matches = np.arange(first.rows)
        return labels

    def _fill(self, columns: Batch, first_row: int) -> None:
        """Converts and releases one column at a time, so that the table is never held twice."""
        columns.reverse()
        try:
            for source in self._sources:
                source.values = []
                for name in source.names:
                    source.values += values_of(columns.pop(), source.kind, name)
        except InputError as error:
            if error.row is None:
                raise
            raise InputError(error.problem, error.advice, error.row + first_row) from None

    def _kept_rows(self) -> Any:
        flags = [
            np.ones(rows, bool) if bits is None else np.unpackbits(bits, count=rows)
            for rows, bits in self._kept
        ]
        return np.flatnonzero(np.concatenate(flags))

    def located(self, error: InputError) -> InputError:
        """Says where a loaded row stands in the files."""
        if error.row is None:
            return error
        row, first = error.row, 0
        for rows, bits in self._kept:
            kept = range(rows) if bits is None else np.flatnonzero(np.unpackbits(bits, count=rows))
            if row < len(kept):
                row = first + int(kept[row])
                break
            row, first = row - len(kept), first + rows
        where = self._tables[0].locate(row)
        if self._tables[1:]:
            where += f", matched with {self._tables[1].locate(int(self._matches[row]))}"
        return InputError(f"{error.problem}, first in {where}", error.advice, None, error.input)


def _taken(batch: Batch, rows: Any) -> Batch:
    return [each if len(each) == len(rows) else each.take(rows) for each in batch]


def _resized(batches: Iterable[Batch], size: int | None) -> Iterator[Batch]:
    """Joins and cuts batches to about so many bytes each, or joins them all."""
    held: list[Batch] = []
    total = 0
    for batch in batches:
        rows, own = len(batch[0]), size_of(batch)
        step = rows if size is None else max(rows * size // max(own, 1), _MIN_BATCH_ROWS)
        for start in range(0, rows, max(step, 1)):
            held.append(batch if step >= rows else [each[start : start + step] for each in batch])
            total += own * len(held[-1][0]) // rows
            if size is not None and total >= size:
                yield joined(held)
                held, total = [], 0
    if held:
        yield joined(held)


@contextmanager
def query_columns(
    data: Any, request: Request, options: ReadOptions, sink: BatchSink | None = None
) -> Iterator[dict[str, Any]]:
    """Loads the columns. Inside the `with`, an error about a row is given its file's name."""
    with tempfile.TemporaryDirectory(prefix="bulkmetrics-") as scratch:
        query = _Query(data, request, options, Path(scratch))
        try:
            with reading(query.title):
                origin = query.load(sink)
        except InputError as error:
            raise query.located(error) from None
        try:
            yield origin
        except InputError as error:
            raise (query.located(error) if error.input == options.input else error) from None


def text_traits(data: Any, request: Request, options: ReadOptions) -> Traits:
    with tempfile.TemporaryDirectory(prefix="bulkmetrics-") as scratch:
        return _Query(data, request, options, Path(scratch)).traits()
