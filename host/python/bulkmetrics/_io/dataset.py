"""Reads some files, or a table, as one run of rows whose columns have their types."""

import bisect
import os
from collections import defaultdict, deque
from collections.abc import Collection, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from bulkmetrics import _core
from bulkmetrics._columns.values import Kind
from bulkmetrics._errors import InputError
from bulkmetrics._io.files import open_file
from bulkmetrics._io.options import LABELS, ReadOptions, Seen, Traits, Use
from bulkmetrics._io.paths import find_files, paths_of
from bulkmetrics._io.reader import Field, Reader, Task, name_key, no_such_column, reading
from bulkmetrics._io.spool import Batch, Spool
from bulkmetrics._io.streams import saved
from bulkmetrics._io.tables import TableReader
from bulkmetrics._io.text import TextColumn, is_text

# Rows leave the memory once they take this fraction of it, because they are held as Arrow and then
# as NumPy, and the evaluation needs room too.
_COPIES_IN_MEMORY = 8
_MAX_THREADS = 16


def room_for_rows(options: ReadOptions) -> int:
    free = _core.free_memory()
    return min(options.memory_limit or free, free) // _COPIES_IN_MEMORY


class Dataset:
    """`wanted` are the names that may be asked for, and `scratch` is a folder for pipes."""

    def __init__(
        self, data: Any, wanted: Collection[str], options: ReadOptions, scratch: Path
    ) -> None:
        self._options = options
        self._listed = find_files(paths) if (paths := paths_of(data)) else []
        self.files = [file for file in self._listed if not file.is_empty]
        self._readers: list[Reader] = [] if paths else [TableReader(data, wanted)]
        for file in self.files:
            with reading(file.title):
                local = saved(file, scratch) if file.is_stream else file
                self._readers.append(open_file(local, wanted, options))
        self._constants = [
            {name_key(name): value for name, value in file.constants.items()} for file in self.files
        ] or [{}]
        several = len(self.files) > 1
        self.title = f"the {len(self.files)} files" if several else self._readers[0].title
        self.traits: Traits = defaultdict(Seen, options.traits or {})
        self.uses: dict[Use, int] = {}  # It gives each one's place in a batch.
        self.rows = 0  # It counts those read so far.
        self._starts: list[int] = []  # The number of each file's first row.
        self._texts: list[TextColumn] = []
        self._spool: Spool | None = None

    @property
    def fields(self) -> list[Field]:
        return list({f.name: f for reader in self._readers for f in reader.fields}.values())

    @property
    def has_text(self) -> bool:
        """Whether the type of some column that was asked for depends on all of its rows."""
        is_written = any(reader.is_untyped for reader in self._readers)
        return is_written or any(map(self._is_untyped, self.uses))

    def find(self, name: str) -> str | None:
        """The name as the files spell it. A folder's name gives a column that they lack."""
        found = next(filter(None, (reader.find(name) for reader in self._readers)), None)
        return found.name if found else name if name_key(name) in self._constants[0] else None

    def lacks(self, name: str) -> InputError:
        return no_such_column(name, (field.name for field in self.fields), self.title)

    def take(self, name: str, kind: Kind | None) -> int:
        """Asks for a column before reading starts, and gives its place in each batch."""
        return self.uses.setdefault((name, kind), len(self.uses))

    def locate(self, row: int) -> str:
        place = bisect.bisect_right(self._starts, row) - 1
        skipped = self.files and self.files[place].rows
        first = self._starts[place] - (skipped.start if skipped else 0)
        return f"row {row - first + 1} of {self._readers[place].title}"

    def total_rows(self) -> list[int]:
        """The rows that were read and that sum the others of their file."""
        ends = [*self._starts[1:], self.rows]
        return [
            end - 1 for each, end in zip(self._readers, ends, strict=False) if each.ends_in_total
        ]

    def values_without_rows(self, name: str) -> list[str | None]:
        """Of a column that the files' paths give, the values whose files had no row."""
        if any(reader.find(name) for reader in self._readers):
            return []
        sizes = np.diff([*self._starts, self.rows])
        filled = [file for file, size in zip(self.files, sizes, strict=False) if size]
        listed, present = (
            {
                value: None
                for file in files
                for key, value in file.constants.items()
                if name_key(key) == name_key(name)
            }
            for files in (self._listed, filled)
        )
        return [value for value in listed if value not in present]

    def batches(self, again: bool = False) -> Iterator[Batch]:
        """Reads the input once. Rows are held if they have text to type, or are wanted `again`."""
        if self._spool is None:
            kept: Iterable[Batch] = self.observe()
            if again or (self._options.traits is None and any(map(self._is_untyped, self.uses))):
                with reading(self.title):
                    self._spool = Spool(kept, room_for_rows(self._options))
        if self._spool is not None:
            kept = self._spool.read(last_time=not again)
        untyped = [place for use, place in self.uses.items() if self._is_untyped(use)]
        for batch in map(list, kept):
            for place in untyped:
                batch[place] = self._texts[place].typed(batch[place])
            yield batch

    def observe(self, checks: bool = True) -> Iterator[Batch]:
        """The batches as they are read, while the `traits` of their text are gathered."""
        semicolons = all(reader.has_semicolons for reader in self._readers)
        self._texts = [
            TextColumn(
                *use,
                self._options,
                semicolons,
                self.traits[LABELS if use[1] is Kind.LABEL else use],
            )
            for use in self.uses
        ]
        threads = min(self._options.threads or len(os.sched_getaffinity(0)), _MAX_THREADS)
        with ThreadPoolExecutor(threads) as pool:
            waiting: deque[tuple[int, Future[Batch]]] = deque()
            for place, task in self._tasks():
                waiting.append((place, pool.submit(task)))
                if len(waiting) > threads:
                    yield self._finish(*waiting.popleft())
            while waiting:
                yield self._finish(*waiting.popleft())
        for text in self._texts if checks else []:
            text.check()

    def _is_untyped(self, use: Use) -> bool:
        name, kind = use
        is_written = any(reader.is_untyped or not reader.find(name) for reader in self._readers)
        return is_written and kind is not Kind.NUMBER

    def _tasks(self) -> Iterator[tuple[int, Task]]:
        untyped = list(map(self._is_untyped, self.uses))
        for place, reader in enumerate(self._readers):
            constants = self._constants[place]
            found = [
                _field_for(use, reader, reader.is_sparse or name_key(use[0]) in constants)
                for use in self.uses
            ]
            fields = list(dict.fromkeys(filter(None, found))) or reader.fields[:1]

            with reading(reader.title):
                for task in reader.read(fields):
                    yield place, partial(self._keep, task, fields, found, constants, untyped)

    def _keep(
        self,
        task: Task,
        fields: list[Field],
        found: list[Field | None],
        constants: dict[str, Any],
        untyped: list[bool],
    ) -> Batch:
        """Runs a reader's task. A column that was not `found` is a constant, or else missing."""
        read = dict(zip(fields, task(), strict=True))
        rows = len(read[fields[0]])
        batch = []
        for field, text, is_untyped in zip(found, self._texts, untyped, strict=True):
            constant = None if field else pa.scalar(constants.get(name_key(text.name)), pa.string())
            column = read[field] if field else pa.repeat(constant, rows)
            is_read = field and field.is_number and column.type == pa.float64()
            batch.append(text.observe_plain(column) if is_read else _kept(column, text, is_untyped))
        return batch or [pa.nulls(rows)]

    def _finish(self, place: int, running: Future[Batch]) -> Batch:
        self._starts += [self.rows] * (place + 1 - len(self._starts))
        try:
            with reading(self._readers[place].title):
                batch = running.result()
        except InputError as error:
            if error.row is None:
                raise
            problem = f"{error.problem}, first in {self.locate(self.rows + error.row)}"
            raise InputError(problem, error.advice) from None
        self.rows += len(batch[0])
        return batch


def _field_for(use: Use, reader: Reader, may_lack: bool) -> Field | None:
    field = reader.find(use[0]) if may_lack else reader.require(use[0])
    is_number = use[1] is Kind.NUMBER and reader.reads_numbers
    return field._replace(is_number=True) if field and is_number else field


def _kept(column: Any, text: TextColumn, is_untyped: bool) -> Any:
    """Text is typed if a text file has it or numbers are needed. Other text stays text."""
    if is_untyped and pa.types.is_nested(column.type):
        return column
    if not is_untyped and not (text.kind is Kind.NUMBER and is_text(column.type)):
        return column
    if not pa.types.is_nested(column.type) and not pa.types.is_string(column.type):
        column = column.cast(pa.large_string())
    if isinstance(column, pa.ChunkedArray):
        column = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    return text.observe(column)
