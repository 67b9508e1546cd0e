"""Chooses a type for each column that a query takes from a table or from files."""

from collections import Counter
from typing import Any

import duckdb

from bulkmetrics._columns.values import Kind
from bulkmetrics._errors import InputError, counted
from bulkmetrics._io.files import FILE, RelationOpener
from bulkmetrics._io.sql import identifier, interruptibly
from bulkmetrics._io.tables import ReadOptions, TextCounts, find_column, name_key
from bulkmetrics._io.text import TextColumn, TextProfile

_Use = tuple[str, Kind | None]  # A column and its use, where None means in an SQL expression.


def id_text(column: str) -> str:
    """SQL for an id as text, so that types need not agree. pandas writes 7 as 7.0 beside nulls."""
    return rf"regexp_replace({column}::VARCHAR, '^(-?\d+)\.0$', '\1')"


class TypedRelation:
    """A table or files. Each use of a column gets an alias, and a type that suits that use."""

    def __init__(
        self, connection: duckdb.DuckDBPyConnection, opener: RelationOpener, data: Any, tag: str
    ) -> None:
        self.connection = connection
        self.relation = opener.open(data)
        self.row = f"__bm_row_{tag}"
        self._tag = tag
        self._title_of = opener.title_of
        self._aliases: dict[_Use, str] = {}
        self._typed: dict[_Use, str] = {}

    def find(self, name: str) -> str | None:
        return find_column(name, self.relation.types, self.relation.title)

    def take(self, column: str, kind: Kind | None) -> str:
        alias = identifier(column) if kind is None else f"__bm_{self._tag}{len(self._aliases)}"
        return self._aliases.setdefault((column, kind), alias)

    def count_texts(self, options: ReadOptions) -> TextCounts:
        """Scans the text columns once, and counts the values that look like each type."""
        texts = self._texts(options)
        conditions = {
            (name_key(column), kind, counter): f"count_if({condition})"
            for (column, kind), text in texts.items()
            for counter, condition in text.counters(kind).items()
        }
        query = f"SELECT {', '.join(conditions.values())} FROM ({self.relation.sql})"
        totals = zip(conditions, self._one(query) if conditions else (), strict=True)
        counts = Counter({key: total or 0 for key, total in totals})
        for (column, kind), text in texts.items():
            words, lists = (counts[name_key(column), kind, name] for name in ("words", "lists"))
            if kind is Kind.NUMBER and words > lists:
                raise self._not_numbers(text, words)
        return counts

    def choose_types(self, options: ReadOptions) -> None:
        counts = self.count_texts(options) if options.text_counts is None else options.text_counts
        for column, kind in self._aliases:
            # Arrow cannot convert an SQL interval to seconds, so DuckDB does.
            timed = self.relation.types[column] == "INTERVAL" and kind is Kind.FEATURE
            self._typed[column, kind] = ("epoch({})" if timed else "{}").format(identifier(column))
        for (column, kind), text in self._texts(options).items():
            rows = {name: counts[name_key(column), kind, name] for name in text.counters(kind)}
            profile = TextProfile(text, rows, self.relation.semicolons)
            self._typed[column, kind] = profile.typed(kind, options.declared_labels)

    def _texts(self, options: ReadOptions) -> dict[_Use, TextColumn]:
        texts = {}
        for column, kind in self._aliases:
            stored, sql = self.relation.types[column], identifier(column)
            if stored == "JSON":  # DuckDB gives this type to a column of mixed values.
                texts[column, kind] = TextColumn(column, f"({sql} ->> '$')", options.decimal)
            elif stored == "VARCHAR" and (column in self.relation.untyped or kind is Kind.NUMBER):
                texts[column, kind] = TextColumn(column, sql, options.decimal)
        return texts

    def sql(self) -> str:
        columns = [f"{self._typed[use]} AS {alias}" for use, alias in self._aliases.items()]
        return f"(SELECT {', '.join(columns or ['1'])} FROM ({self.relation.sql}))"

    def numbered(self) -> str:
        """SQL for the rows, numbered from 1. They are stored, as a window may reorder them."""
        table = f"__bm_side_{self._tag}"
        create = f"CREATE TEMP TABLE IF NOT EXISTS {table} AS FROM {self.sql()}"
        interruptibly(self.connection, lambda: self.connection.execute(create))
        return f"(SELECT *, rowid + 1 AS {self.row} FROM {table})"

    def locate(self, number: int) -> str:
        """Turns a row's number among all files into its file and its number there, from 1."""
        rows = self._in_order(FILE)
        file, first = self._one(
            f"SELECT {FILE}, min(n) FROM ({rows}) GROUP BY ALL "
            f"HAVING {number} BETWEEN min(n) AND max(n)"
        )
        return f"row {number - first + 1} of {self._title_of(file) or self.relation.title}"

    def _in_order(self, columns: str) -> str:
        self.connection.execute("SET threads = 1")  # Threads would number rows out of order.
        return f"SELECT {columns}, row_number() OVER () AS n FROM ({self.relation.sql})"

    def _one(self, query: str) -> tuple[Any, ...]:
        return interruptibly(self.connection, self.connection.sql(query).fetchall)[0]

    def _not_numbers(self, text: TextColumn, count: int) -> InputError:
        rows = self._in_order(f"{text.sql} AS value, {text.is_word} AS is_word")
        number, value = self._one(f"SELECT n, value FROM ({rows}) WHERE is_word ORDER BY n LIMIT 1")
        return InputError(
            f'column "{text.name}" has {counted(count, "value")} that cannot be read as a number, '
            f'first "{value[:80]}" in {self.locate(number)}'
        )
