"""Loads a request's columns through DuckDB, which types, joins, filters and computes slices."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import duckdb
import pyarrow as pa

from bulkmetrics import _core
from bulkmetrics._columns.arrays import values_of
from bulkmetrics._columns.request import Request, Source
from bulkmetrics._columns.values import Kind
from bulkmetrics._errors import InputError, NoRowsError, counted, quoted
from bulkmetrics._io.files import RelationOpener
from bulkmetrics._io.sql import connect, input_error, interruptibly, literal, translate_errors
from bulkmetrics._io.tables import BatchSink, ReadOptions, TextCounts, name_key, no_such_column
from bulkmetrics._io.typed_relation import TypedRelation, id_text

_Result = TypeVar("_Result")
_COMPUTED = ("slice", "window")  # A column in these roles may be an SQL expression.
# Rows are streamed once they take this fraction of the memory, because they are held as Arrow and
# then as NumPy, and the evaluation needs room too.
_COPIES_IN_MEMORY = 8
_BATCHES_IN_MEMORY = 64  # A batch is sized so that this many fit in the memory.
_MIN_BATCH_ROWS, _MAX_BATCH_ROWS = 2048, 1 << 22


class _Query:
    def __init__(
        self,
        connection: duckdb.DuckDBPyConnection,
        request: Request,
        options: ReadOptions,
        sink: BatchSink | None,
    ) -> None:
        self._connection = connection
        # Arrays given beside the table cannot be cut to match its batches.
        self._sink = None if any(source.values for source in request.sources()) else sink
        self._rows_sent = 0
        self._options = options
        self._request = request
        self._tables: list[TypedRelation] = []
        self._ids: list[str] = []
        if (options.labels_from is None) != (options.id is None):
            raise InputError(
                "a join needs a table and a column", "pass both `labels_from` and `id`"
            )
        if options.decimal not in (None, ".", ","):
            raise InputError(
                f'"{options.decimal}" is not a decimal mark', "`decimal` takes a point or a comma"
            )
        sliced = request.names(*_COMPUTED)
        request.slices += [
            Source("slice", Kind.SLICE, [name]) for name in options.slice_expr if name not in sliced
        ]
        self._where = self._parse(options.where or "true")
        self._expressions = {name: self._parse(text) for name, text in options.slice_expr.items()}

    @property
    def title(self) -> str:
        return " and ".join(table.relation.title for table in self._tables) or "the input"

    def load(self, data: Any, scratch: Path) -> dict[str, Any]:
        return self._attempt(data, scratch, self._load)

    def count_texts(self, data: Any, scratch: Path) -> TextCounts:
        return self._attempt(data, scratch, lambda *_: self._tables[0].count_texts(self._options))

    def _attempt(
        self, data: Any, scratch: Path, use: Callable[[list[Source], list[str]], _Result]
    ) -> _Result:
        """Opens the tables, then calls `use` with the named sources and the SQL for each column."""
        options = self._options
        sources = [source for source in self._request.sources() if source.names]
        mentioned = set().union(*map(self._columns_in, (self._where, *self._expressions.values())))
        wanted = {*self._request.names(), *filter(None, [options.id])}
        opener = RelationOpener(self._connection, scratch, options.encoding, wanted | mentioned)
        opener.rows = options.rows
        try:
            return use(sources, self._open(data, opener, sources, mentioned))
        except duckdb.InvalidInputException as error:
            if not re.search(r"Original Line: *[ \t]\r?\nExpected Number", str(error)):
                raise
        except duckdb.BinderException as error:
            unknown = re.search(r'Referenced column "(.*)" (was )?not found', str(error))
            raise (self._no_such_column(self._tables, unknown[1]) if unknown else error) from None
        # DuckDB refuses a line of only spaces unless it pads short rows, which is slower.
        opener.pad = True
        return use(sources, self._open(data, opener, sources, mentioned))

    def _open(
        self, data: Any, opener: RelationOpener, sources: list[Source], mentioned: set[str]
    ) -> list[str]:
        options = self._options
        self._tables = []
        for tag, given in zip("ab", (data, options.labels_from), strict=True):
            if given is not None:
                self._tables.append(TypedRelation(self._connection, opener, given, tag))

        selected = [self._select(source, name) for source in sources for name in source.names]
        # If both tables have a column, labels and weights come from the second.
        labelled = set(map(name_key, self._request.names("label", "weight")))
        for name in mentioned:
            for table in self._tables[:: -1 if name_key(name) in labelled else 1]:
                if (column := table.find(name)) is not None:
                    table.take(column, None)
                    break
        if options.id is not None:
            self._ids = [id_text(self._take([each], options.id, Kind.ID)) for each in self._tables]
        return selected

    def _load(self, sources: list[Source], selected: list[str]) -> dict[str, Any]:
        options = self._options
        for table in self._tables:
            table.choose_types(options)
        if self._ids:
            self._check_ids()

        fields = ", ".join(f"{sql} AS c{index}" for index, sql in enumerate(selected))
        rows = self._connection.sql(self._rows(fields or "1", bool(self._ids)))
        if self._read(rows, sources) == 0:
            if options.where:
                raise NoRowsError(f"no row of {self.title} meets the condition")
            raise NoRowsError(f"there are no rows in {self.title}")
        origin = {
            "files": self._tables[0].relation.files,
            "labels_from": self._tables[-1].relation.files if self._ids else None,
            "id": options.id,
            "where": options.where,
            "slice_expr": dict(options.slice_expr),
        }
        return {name: value for name, value in origin.items() if value}

    def _read(self, rows: duckdb.DuckDBPyRelation, sources: list[Source]) -> int:
        """Fills the sources, or passes batches to the sink if memory is short. Counts the rows."""
        memory = min(self._options.memory_limit or _core.free_memory(), _core.free_memory())
        size = memory // (_BATCHES_IN_MEMORY * 8 * len(rows.columns))
        size = min(max(size, _MIN_BATCH_ROWS), _MAX_BATCH_ROWS)
        reader = interruptibly(self._connection, lambda: rows.to_arrow_reader(size))
        held: list[pa.RecordBatch] = []
        count = nbytes = 0
        while (batch := interruptibly(self._connection, lambda: next(reader, None))) is not None:
            # A retry reads the files from the start, so it skips the rows that were sent before.
            skipped = min(max(self._rows_sent - count, 0), batch.num_rows)
            count += batch.num_rows
            nbytes += batch.nbytes
            held.append(batch.slice(skipped))
            while self._sink and nbytes > memory // _COPIES_IN_MEMORY and held:
                if some := held[0].num_rows:
                    _fill(sources, pa.Table.from_batches([held[0]]).columns, self._rows_sent)
                    self._sink(self._request)
                    self._rows_sent += some
                del held[0]
        if count > self._rows_sent:
            columns = pa.Table.from_batches(held).columns
            held.clear()
            _fill(sources, columns, 0)
        return count

    def locate(self, row: int) -> str:
        """Where a loaded row, counted from 0, stands in the files."""
        query = self._rows(", ".join(table.row for table in self._tables), True)
        numbers = self._connection.sql(f"{query} LIMIT 1 OFFSET {row}").fetchall()[0]
        return ", matched with ".join(map(TypedRelation.locate, self._tables, numbers))

    def _parse(self, text: str) -> str:
        """Refuses anything but one expression. The line break ends a trailing comment."""
        try:
            duckdb.SQLExpression(text)
            single = len(self._connection.extract_statements(f"SELECT {text}")) == 1
        except duckdb.Error as error:
            raise input_error(error, f'the expression "{text}"') from None
        if not single:
            raise InputError(f'"{text}" is more than one expression')
        return f"({text}\n)"

    def _columns_in(self, expression: str) -> set[str]:
        query = f"SELECT json_serialize_sql({literal('SELECT ' + expression)})"
        tree = self._connection.sql(query).fetchall()[0][0]
        nodes: list[dict[str, Any]] = []
        json.loads(tree, object_hook=nodes.append)
        if self._options.partial and any(node.get("class") == "WINDOW" for node in nodes):
            raise InputError(
                "a window function needs all rows in one place",
                "compute the column beforehand, and pass it as `slices`",
            )
        return {name for node in nodes for name in node.get("column_names", [])}

    def _select(self, source: Source, name: str) -> str:
        if source.role in _COMPUTED and name in self._expressions:
            return self._expressions[name]
        if source.role == "label":
            return self._take(self._tables[-1:], name, source.kind)
        return self._take(self._tables[:: -1 if source.role == "weight" else 1], name, source.kind)

    def _take(self, tables: list[TypedRelation], name: str, kind: Kind) -> str:
        for table in tables:
            if (column := table.find(name)) is not None:
                return table.take(column, kind)
        raise self._no_such_column(tables, name)

    @staticmethod
    def _no_such_column(tables: list[TypedRelation], name: str) -> InputError:
        names = [name for each in tables for name in [*each.relation.names, *each.relation.types]]
        return no_such_column(name, names, " or ".join(table.relation.title for table in tables))

    def _rows(self, columns: str, numbered: bool) -> str:
        joined = self._tables[0].numbered() if numbered else self._tables[0].sql()
        if self._ids:
            joined += f" JOIN {self._tables[1].numbered()} ON {self._ids[0]} = {self._ids[1]}"
        order = f" ORDER BY {self._tables[0].row}" if numbered else ""
        return f"SELECT {columns} FROM {joined} WHERE {self._where}{order}"

    def _check_ids(self) -> None:
        ids = [
            f"(SELECT {key} AS id FROM {table.numbered()})"
            for key, table in zip(self._ids, self._tables, strict=True)
        ]
        titles = [table.relation.title for table in self._tables]
        faults = []
        for own, other in ((0, 1), (1, 0)):
            for what, query in (
                ("missing", f"SELECT id FROM {ids[own]} WHERE id IS NULL"),
                ("repeated", f"SELECT id FROM {ids[own]} GROUP BY id HAVING count(id) > 1"),
                ("unmatched", f"FROM {ids[own]} WHERE id IS NOT NULL EXCEPT FROM {ids[other]}"),
            ):
                summary = self._connection.sql(f"SELECT count(*), min(id, 3) FROM ({query})")
                count, examples = summary.fetchall()[0]
                if count:
                    shown = f", such as {quoted(examples)}" if examples else ""
                    faults.append(f"{titles[own]} has {counted(count, f'{what} id')}{shown}")
        if faults:
            raise InputError(
                f'column "{self._options.id}" does not match rows one to one: ' + "; ".join(faults)
            )


def _fill(sources: list[Source], columns: list[pa.ChunkedArray], first_row: int) -> None:
    """Converts and releases one column at a time, so that the table is never held twice."""
    try:
        for source in sources:
            source.values = []
            for name in source.names:
                source.values += values_of(columns.pop(0), source.kind, name)
    except InputError as error:
        if error.row is None:
            raise
        raise InputError(error.problem, error.advice, error.row + first_row) from None


@contextmanager
def query_columns(
    data: Any, request: Request, options: ReadOptions, sink: BatchSink | None = None
) -> Iterator[dict[str, Any]]:
    """Loads the columns. Inside the `with`, an error about a row is given its file's name."""
    with connect(options.threads, options.memory_limit) as (connection, scratch):
        query = _Query(connection, request, options, sink)
        try:
            with translate_errors(lambda: query.title):
                origin = query.load(data, scratch)
        except InputError as error:
            raise _located(error, query) from None
        try:
            yield origin
        except InputError as error:
            raise (_located(error, query) if error.input == options.input else error) from None


def count_texts(data: Any, request: Request, options: ReadOptions) -> TextCounts:
    with connect(options.threads, options.memory_limit) as (connection, scratch):
        query = _Query(connection, request, options, None)
        with translate_errors(lambda: query.title):
            return query.count_texts(data, scratch)


def _located(error: InputError, query: _Query) -> InputError:
    if error.row is None:
        return error
    problem = f"{error.problem}, first in {query.locate(error.row)}"
    return InputError(problem, error.advice, None, error.input)
