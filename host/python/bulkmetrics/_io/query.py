"""Fills a request's columns by reading, matching labels by id, filtering and computing columns."""

import itertools
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from bulkmetrics._columns.arrays import values_of
from bulkmetrics._columns.request import Request
from bulkmetrics._errors import InputError, NoRowsError, quoted
from bulkmetrics._io.column_plan import ColumnPlan
from bulkmetrics._io.comparisons import stray_word
from bulkmetrics._io.dataset import room_for_rows
from bulkmetrics._io.lists import by_element, is_list, keep_lists_together, list_sizes
from bulkmetrics._io.options import BatchSink, ReadOptions, Traits
from bulkmetrics._io.reader import reading
from bulkmetrics._io.selection import Selection
from bulkmetrics._io.spool import Batch, joined, size_of
from bulkmetrics._io.sql import SqlError

_BATCHES_IN_ROOM = 8
_MIN_BATCH_ROWS = 2048
_MAX_BATCH_BYTES = 1 << 26


class _Query:
    def __init__(self, plan: ColumnPlan, request: Request, options: ReadOptions) -> None:
        self._plan, self._request, self._options = plan, request, options
        self._kept: list[tuple[int, Any]] = []  # For each batch, its rows and a bit for each.
        self._sizes: list[Any] = []  # For each batch of lists, their lengths.

    def load(self, sink: BatchSink | None) -> dict[str, Any]:
        """Fills the sources, or passes batches to the sink if memory is short. Gives the origin."""
        room = room_for_rows(self._options)
        held: list[Batch] = []
        rows = sent = size = 0
        for batch in self._selected(room):
            rows, size = rows + len(batch[0]), size + size_of(batch)
            held.append(batch)
            # Arrays given beside the table cannot be cut to match its batches.
            while sink and size > room and held and not self._plan.beside:
                part = joined([held.pop(0)])
                sent, first_row = sent + len(part[0]), sent
                self._fill(part, first_row)
                sink(self._request)
        if rows == 0 and self._plan.tables[0].rows:
            reason = "meets the condition" if self._options.where else "has an id that is in both"
            raise NoRowsError(f"no row of {self._plan.title} {reason}")
        if rows == 0:
            raise NoRowsError(f"there are no rows in {self._plan.title}")
        self._account_for_empty_files()
        for row in self._plan.tables[0].total_rows():
            if not (self._plan.join and self._plan.join.pairs) and row in self._kept_rows():
                where = self._plan.tables[0].locate(row)
                raise InputError(f"{where} is the total of the others", "remove that row")
        if held:
            del batch
            columns = joined(held)
            held.clear()
            self._fill(columns, sent)
        for source in self._plan.beside if rows < self._plan.tables[0].rows else []:
            source.values = [
                part.take(self._kept_rows()) if part.shape[0] == self._plan.tables[0].rows else part
                for part in source.values
            ]
        files = [[file.title for file in table.files] for table in self._plan.tables]
        origin = {
            "files": files[0],
            "labels_from": files[1] if files[1:] else None,
            "id": self._options.id,
            "where": self._options.where,
            "compute": dict(self._options.compute),
            "slice_expr": dict(self._options.slice_expr),
        }
        return {name: value for name, value in origin.items() if value}

    def _account_for_empty_files(self) -> None:
        """A model or a slice that only the path of a file names must not vanish unseen."""
        table = self._plan.tables[0]
        for name in self._request.names("model", "training_run"):
            if empty := table.values_without_rows(name):
                raise InputError(f"there are no rows for the {name} {quoted(empty)}")
        for name in dict.fromkeys(self._request.names("slice")):
            self._options.vanished.extend(
                [(name, each)] for each in table.values_without_rows(name)
            )

    def _selected(self, room: int) -> Iterator[Batch]:
        """The sources' columns, for the rows that have labels and meet the condition."""
        join = self._plan.join
        labels = join.match() if join else []
        is_whole = self._plan.selection is not None and self._plan.selection.needs_all_rows
        size = None if is_whole else min(room // _BATCHES_IN_ROOM, _MAX_BATCH_BYTES)
        batches, end = _resized(self._plan.tables[0].batches(), size), 0
        if join and join.pairs:
            batches = join.with_missed_items(batches, labels)
        elif join and self._options.unmatched == "drop":
            self._note_unmatched(1, labels, np.setdiff1d(np.arange(len(labels[0])), join.matches))
        for batch in batches:
            rows = len(batch[0])
            parts, kept, end = [batch, [], []], np.arange(rows), end + rows
            if join:
                matches = join.matches[end - rows : end]
                kept = np.flatnonzero(matches >= 0)
                self._note_unmatched(0, batch, np.flatnonzero(matches < 0))
                parts[:2] = _taken(batch, kept), [each.take(matches[kept]) for each in labels]
            if self._plan.selection:
                chosen, computed = self._apply(
                    self._plan.selection, parts, kept, end - rows, batches
                )
                if join:
                    of_run = [at for part, at in self._plan.mentioned.values() if part == 0]
                    join.check_filter(batch, chosen, of_run)
                parts = [*(_taken(each, chosen) for each in parts[:2]), computed]
                kept = kept[chosen]
            flags = np.zeros(rows, bool)
            flags[kept] = True
            self._kept.append((rows, None if len(kept) == rows else np.packbits(flags)))
            columns = [parts[part][at] for part, at in self._plan.places] or [parts[0][0]]
            if join and join.pairs:
                roles = (source.role for source, _ in self._plan.uses)
                columns = [join.graded(*each, kept) for each in zip(columns, roles, strict=True)]
            if len(kept):
                yield columns

    def _apply(
        self, selection: Selection, parts: list[Batch], kept: Any, row: int, later: Iterator[Batch]
    ) -> tuple[Any, Batch]:
        """Runs the SQL on a batch that starts at `row`. If it fails, a stray word may be why."""
        columns = {name: parts[part][at] for name, (part, at) in self._plan.mentioned.items()}
        try:
            return selection.apply(columns, len(kept), self._plan.lacks)
        except SqlError as error:
            for batch in itertools.chain([parts[0]], later) if not self._plan.join else ():
                for mention, (_, at) in self._plan.mentioned.items():
                    if (found := stray_word(batch[at])) is not None:
                        where = self._plan.tables[0].locate(row + found)
                        cell = f'column "{".".join(mention)}" has "{batch[at][found]}"'
                        problem = f"{error.problem}; {cell} among its numbers, first in {where}"
                        raise InputError(problem, error.advice or "write TRY_CAST") from None
                row += len(batch[0])
            raise

    def _note_unmatched(self, table: int, batch: Batch, rows: Any) -> None:
        places = iter(self._plan.places)
        for source in self._plan.sources:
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

    def _fill(self, columns: Batch, first_row: int) -> None:
        """Converts and releases one column at a time, so that the table is never held twice."""
        request, sizes = self._request, None
        follows_lists = bool(self._sizes) or self._options.follows_lists
        places = {id(source): at for at, (source, _) in enumerate(self._plan.uses)}
        try:
            if request.leading:
                sizes = list_sizes(columns[places[id(request.leading)]], request, follows_lists)
            ids = places.get(id(request.roles["id"]))
            has_ids = ids is not None and not is_list(columns[ids])
            columns.reverse()
            for source in self._plan.sources:
                source.values = []
                for name in source.names:
                    column = columns.pop()
                    column = column if sizes is None else by_element(column, sizes, name)
                    source.values += values_of(column, source.kind, name)
        except InputError as error:
            if error.row is None:
                raise
            raise InputError(error.problem, error.advice, error.row + first_row) from None
        if sizes is not None:
            keep_lists_together(request, sizes, self._options.first_entry + first_row, has_ids)
            request.entries = first_row + len(sizes)
            self._sizes.append(sizes)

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
        if self._sizes:
            row = int(np.searchsorted(np.cumsum(np.concatenate(self._sizes)), row, "right"))
        for rows, bits in self._kept:
            kept = range(rows) if bits is None else np.flatnonzero(np.unpackbits(bits, count=rows))
            if row < len(kept):
                row = first + int(kept[row])
                break
            row, first = row - len(kept), first + rows
        where = (self._plan.join or self._plan.tables[0]).locate(row)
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
        plan = ColumnPlan(data, request, options, Path(scratch))
        query = _Query(plan, request, options)
        try:
            with reading(plan.title):
                origin = query.load(sink)
        except InputError as error:
            raise query.located(error) from None
        try:
            yield origin
        except InputError as error:
            raise (query.located(error) if error.input == options.input else error) from None


def text_traits(data: Any, request: Request, options: ReadOptions) -> Traits:
    with tempfile.TemporaryDirectory(prefix="bulkmetrics-") as scratch:
        table = ColumnPlan(data, request, options, Path(scratch)).tables[0]
        for _ in table.observe(checks=False) if table.has_text else []:
            pass
        return dict(table.traits)
