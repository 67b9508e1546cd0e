"""Loading a request's columns through DuckDB: typing, joining, filtering and computed slices."""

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
from bulkmetrics._io.files import Opener
from bulkmetrics._io.sql import connected, in_our_terms, input_error, interruptibly, literal
from bulkmetrics._io.tables import Overflow, Reading, TextCounts, folded, no_such_column
from bulkmetrics._io.typed_relation import Side, id_text

_Result = TypeVar("_Result")
_COMPUTED = ("slice", "window")  # The roles that an expression can have.
# Rows are held as Arrow and then as NumPy, and must leave room to be evaluated.
_COPIES_IN_MEMORY = 8
_BATCHES_IN_MEMORY = 64
_FEWEST_IN_BATCH, _MOST_IN_BATCH = 2048, 1 << 22


class _Query:
    def __init__(
        self,
        connection: duckdb.DuckDBPyConnection,
        request: Request,
        reading: Reading,
        overflow: Overflow | None,
    ) -> None:
        self._connection = connection
        # Arrays given beside the table cannot be cut to match its batches.
        self._overflow = None if any(source.values for source in request.sources()) else overflow
        self._overflowed = 0  # Rows.
        self._reading = reading
        self._request = request
        self._sides: list[Side] = []
        self._ids: list[str] = []
        if (reading.labels_from is None) != (reading.id is None):
            raise InputError(
                "a join needs a table and a column", "pass both `labels_from` and `id`"
            )
        if reading.decimal not in (None, ".", ","):
            raise InputError(
                f'"{reading.decimal}" is not a decimal mark', "`decimal` takes a point or a comma"
            )
        sliced = {
            name
            for source in request.sources()
            if source.role in _COMPUTED
            for name in source.names
        }
        request.slices += [
            Source("slice", Kind.SLICE, [name]) for name in reading.slice_expr if name not in sliced
        ]
        self._where = self._parse(reading.where or "true")
        self._expressions = {name: self._parse(text) for name, text in reading.slice_expr.items()}

    @property
    def title(self) -> str:
        return " and ".join(side.relation.title for side in self._sides) or "the input"

    def load(self, data: Any, scratch: Path) -> dict[str, Any]:
        return self._attempt(data, scratch, self._load)

    def count_texts(self, data: Any, scratch: Path) -> TextCounts:
        return self._attempt(data, scratch, lambda *_: self._sides[0].count_texts(self._reading))

    def _attempt(
        self, data: Any, scratch: Path, use: Callable[[list[Source], list[str]], _Result]
    ) -> _Result:
        """Calls `use` with the named sources and the SQL of their columns."""
        reading = self._reading
        sources = [source for source in self._request.sources() if source.names]
        mentioned = {
            name
            for text in (self._where, *self._expressions.values())
            for name in self._columns_in(text)
        }
        wanted = {name for source in sources for name in source.names} | (
            {reading.id} if reading.id else set()
        )
        opener = Opener(self._connection, scratch, reading.encoding, wanted | mentioned)
        opener.rows = reading.rows
        try:
            return use(sources, self._open(data, opener, sources, mentioned))
        except duckdb.InvalidInputException as error:
            if not re.search(r"Original Line: *[ \t]\r?\nExpected Number", str(error)):
                raise
        except duckdb.BinderException as error:
            unknown = re.search(r'Referenced column "(.*)" (was )?not found', str(error))
            raise (self._no_such_column(self._sides, unknown[1]) if unknown else error) from None
        opener.pad = True  # The one way to have DuckDB take a line of spaces, and a slower one.
        return use(sources, self._open(data, opener, sources, mentioned))

    def _open(
        self, data: Any, opener: Opener, sources: list[Source], mentioned: set[str]
    ) -> list[str]:
        reading = self._reading
        self._sides = []
        for tag, table in zip("ab", (data, reading.labels_from), strict=True):
            if table is not None:
                self._sides.append(Side(self._connection, opener.open(table), tag, opener.title_of))

        selected = [self._select(source, name) for source in sources for name in source.names]
        labelled = set(map(folded, self._request.label.names + self._request.weight.names))
        for name in mentioned:
            for side in self._sides[:: -1 if folded(name) in labelled else 1]:
                if (column := side.find(name)) is not None:
                    side.take(column, None)
                    break
        if reading.id is not None:
            self._ids = [id_text(self._take([side], reading.id, Kind.ID)) for side in self._sides]
        return selected

    def _load(self, sources: list[Source], selected: list[str]) -> dict[str, Any]:
        reading = self._reading
        for side in self._sides:
            side.choose_types(reading)
        if self._ids:
            self._check_ids()

        fields = ", ".join(f"{sql} AS c{place}" for place, sql in enumerate(selected))
        rows = self._connection.sql(self._rows(fields or "1", bool(self._ids)))
        if self._read(rows, sources) == 0:
            raise NoRowsError(
                f"no row of {self.title} meets the condition"
                if reading.where
                else f"there are no rows in {self.title}"
            )
        origin = {
            "files": self._sides[0].relation.files,
            "labels_from": self._sides[-1].relation.files if self._ids else None,
            "id": reading.id,
            "where": reading.where,
            "slice_expr": dict(reading.slice_expr),
        }
        return {name: value for name, value in origin.items() if value}

    def _read(self, rows: duckdb.DuckDBPyRelation, sources: list[Source]) -> int:
        """Fills the sources, and gives the number of rows."""
        memory = min(self._reading.memory_limit or _core.free_memory(), _core.free_memory())
        size = min(
            max(memory // (_BATCHES_IN_MEMORY * 8 * len(rows.columns)), _FEWEST_IN_BATCH),
            _MOST_IN_BATCH,
        )
        reader = interruptibly(self._connection, lambda: rows.to_arrow_reader(size))
        held: list[pa.RecordBatch] = []
        count = nbytes = 0
        while (batch := interruptibly(self._connection, lambda: next(reader, None))) is not None:
            # A second attempt at a file starts over.
            skipped = min(max(self._overflowed - count, 0), batch.num_rows)
            count += batch.num_rows
            nbytes += batch.nbytes
            held.append(batch.slice(skipped))
            while self._overflow and nbytes > memory // _COPIES_IN_MEMORY and held:
                if some := held[0].num_rows:
                    _fill(sources, pa.Table.from_batches([held[0]]).columns, self._overflowed)
                    self._overflow(self._request)
                    self._overflowed += some
                del held[0]
        if count > self._overflowed:
            columns = pa.Table.from_batches(held).columns
            held.clear()
            _fill(sources, columns, 0)
        return count

    def place(self, row: int) -> str:
        """Where a loaded row, counted from 0, stands in the files."""
        query = self._rows(", ".join(side.row for side in self._sides), True)
        numbers = self._connection.sql(f"{query} LIMIT 1 OFFSET {row}").fetchall()[0]
        return ", matched with ".join(
            side.place(number) for side, number in zip(self._sides, numbers, strict=True)
        )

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
        tree = self._connection.sql(
            f"SELECT json_serialize_sql({literal('SELECT ' + expression)})"
        ).fetchall()[0][0]
        nodes: list[dict[str, Any]] = []
        json.loads(tree, object_hook=nodes.append)
        if self._reading.partial and any(node.get("class") == "WINDOW" for node in nodes):
            raise InputError(
                "a window function needs all rows in one place",
                "compute the column beforehand, and pass it as `slices`",
            )
        return {name for node in nodes for name in node.get("column_names", [])}

    def _select(self, source: Source, name: str) -> str:
        if source.role in _COMPUTED and name in self._expressions:
            return self._expressions[name]
        if source.role == "label":
            return self._take(self._sides[-1:], name, source.kind)
        return self._take(self._sides[:: -1 if source.role == "weight" else 1], name, source.kind)

    def _take(self, sides: list[Side], name: str, kind: Kind) -> str:
        for side in sides:
            if (column := side.find(name)) is not None:
                return side.take(column, kind)
        raise self._no_such_column(sides, name)

    @staticmethod
    def _no_such_column(sides: list[Side], name: str) -> InputError:
        names = [
            column for side in sides for column in [*side.relation.names, *side.relation.types]
        ]
        return no_such_column(name, names, " or ".join(side.relation.title for side in sides))

    def _rows(self, columns: str, numbered: bool) -> str:
        tables = self._sides[0].numbered() if numbered else self._sides[0].sql()
        if self._ids:
            tables += f" JOIN {self._sides[1].numbered()} ON {self._ids[0]} = {self._ids[1]}"
        order = f" ORDER BY {self._sides[0].row}" if numbered else ""
        return f"SELECT {columns} FROM {tables} WHERE {self._where}{order}"

    def _check_ids(self) -> None:
        ids = [
            f"(SELECT {key} AS id FROM {side.numbered()})"
            for key, side in zip(self._ids, self._sides, strict=True)
        ]
        titles = [side.relation.title for side in self._sides]
        faults = []
        for own, other in ((0, 1), (1, 0)):
            for what, query in (
                ("missing", f"SELECT id FROM {ids[own]} WHERE id IS NULL"),
                (
                    "repeated",
                    f"SELECT id FROM {ids[own]} GROUP BY id HAVING count(id) > 1",
                ),
                (
                    "unmatched",
                    f"SELECT id FROM {ids[own]} WHERE id IS NOT NULL EXCEPT FROM {ids[other]}",
                ),
            ):
                count, examples = self._connection.sql(
                    f"SELECT count(*), min(id, 3) FROM ({query})"
                ).fetchall()[0]
                if count:
                    shown = f", such as {quoted(examples)}" if examples else ""
                    faults.append(f"{titles[own]} has {counted(count, f'{what} id')}{shown}")
        if faults:
            raise InputError(
                f'column "{self._reading.id}" does not match rows one to one: ' + "; ".join(faults)
            )


def _fill(sources: list[Source], columns: list[pa.ChunkedArray], first_row: int) -> None:
    """Each column is let go once converted, so that the whole table is never held twice."""
    try:
        for source in sources:
            source.values = [
                part
                for name in source.names
                for part in values_of(columns.pop(0), source.kind, name)
            ]
    except InputError as error:
        raise (
            error
            if error.row is None
            else InputError(error.problem, error.advice, error.row + first_row)
        ) from None


@contextmanager
def queried(
    data: Any, request: Request, reading: Reading, overflow: Overflow | None = None
) -> Iterator[dict[str, Any]]:
    """Loads the columns. An error about a row, raised meanwhile, gets its place in the files."""
    with connected(reading.threads, reading.memory_limit) as (connection, scratch):
        query = _Query(connection, request, reading, overflow)
        try:
            with in_our_terms(lambda: query.title):
                origin = query.load(data, scratch)
        except InputError as error:
            raise _placed(error, query) from None
        try:
            yield origin
        except InputError as error:
            raise (_placed(error, query) if error.input == reading.input else error) from None


def count_texts(data: Any, request: Request, reading: Reading) -> TextCounts:
    with connected(reading.threads, reading.memory_limit) as (connection, scratch):
        query = _Query(connection, request, reading, None)
        with in_our_terms(lambda: query.title):
            return query.count_texts(data, scratch)


def _placed(error: InputError, query: _Query) -> InputError:
    if error.row is None:
        return error
    problem = f"{error.problem}, first in {query.place(error.row)}"
    return InputError(problem, error.advice, None, error.input)
