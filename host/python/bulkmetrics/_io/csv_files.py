"""Finds a CSV file's header, and reads every field below it as text."""

import contextlib
import csv
import glob
from collections import Counter
from dataclasses import dataclass, replace

import duckdb

from bulkmetrics._errors import InputError
from bulkmetrics._io.sql import identifier, literal
from bulkmetrics._io.tables import name_key

_DELIMITERS = ",;\t|"
_LINES_BEFORE_HEADER = 100
_MAX_HEADER_LENGTH = 100_000


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    skip: int  # This many records stand above the data, the header among them.
    header: tuple[str, ...]  # The names are as written, with any spaces.


def _fields(line: str, delimiter: str) -> tuple[str, ...]:
    return tuple(next(csv.reader([line[:_MAX_HEADER_LENGTH]], delimiter=delimiter), []))


class CsvReader:
    """`wanted` are the column names asked for, which tell a header from a title above it."""

    def __init__(
        self, connection: duckdb.DuckDBPyConnection, encoding: str, wanted: set[str]
    ) -> None:
        self._connection = connection
        self._encoding = encoding
        self._wanted = wanted
        self._spellings = {name_key(name): name for name in wanted}

    def first_lines(self, file: str, compression: str) -> list[str]:
        options = "columns = {'line': 'VARCHAR'}, delim = chr(31), quote = '', escape = ''"
        options += ", strict_mode = false"
        rows = self._read(file, compression, options).limit(_LINES_BEFORE_HEADER).fetchall()
        return [line or "" for (line,) in rows]

    def dialect(self, file: str, title: str, compression: str, lines: list[str]) -> Dialect:
        """Takes as header the first line with the most wanted names, then the commonest width."""
        candidates = [
            Dialect(delimiter, number, _fields(line, delimiter))
            for number, line in enumerate(lines)
            for delimiter in _DELIMITERS
        ]
        shapes = Counter((each.delimiter, len(each.header)) for each in candidates)

        def fitness(each: Dialect) -> tuple[int, int]:
            alike = shapes[each.delimiter, len(each.header)] if len(each.header) > 1 else 0
            return len(self._spellings.keys() & map(name_key, each.header)), alike

        found = max(candidates, key=fitness)
        if found.skip == 0:
            return replace(found, skip=1)

        # DuckDB skips records, not lines, and quotation marks in a title can join several lines.
        for skip in range(found.skip, 0, -1):
            names = list(map(str, range(len(found.header))))
            options = self._options(replace(found, skip=skip), names)
            with contextlib.suppress(duckdb.InvalidInputException):
                rows = self._read(file, compression, options).limit(1).fetchall()
                if tuple(name or "" for row in rows for name in row) == found.header:
                    return replace(found, skip=skip + 1)
        raise InputError(
            f"cannot read {title} from its header in line {found.skip + 1}",
            "remove the lines above it, whose quotation marks or line endings may be at fault",
        )

    def query(self, source: str, dialect: Dialect, pad: bool) -> str:
        """SQL for the rows. `source` lists files and shared options; `pad` fills short rows."""
        # Files may spell one column differently, so each takes the spelling that was asked for.
        # SQL names ignore case, so of names that differ only in case, only the wanted one stays.
        uses = Counter(map(name_key, dialect.header))
        names = []
        for index, name in enumerate(map(str.strip, dialect.header), 1):
            if name and uses[name_key(name)] == 1:
                names.append(self._spellings.get(name_key(name), name))
            else:
                names.append(name if name in self._wanted else f"{name} (column {index})")
        options = f"{self._common()}, {self._options(dialect, names)}"
        options += ", null_padding = true, parallel = false" if pad else ""

        # Drop blank rows, and the repeated headers of files that were concatenated.
        first, *others = map(identifier, names)
        filled = ", ".join([*others, f"nullif(trim({first}, ' ' || chr(9)), '')"])
        differs = [
            f"{identifier(name)} IS DISTINCT FROM {literal(written)}"
            for name, written in zip(names, dialect.header, strict=True)
            if name in self._wanted
        ]
        rows = f"coalesce({filled}) IS NOT NULL"
        if len(differs) > 1:
            rows += f" AND ({' OR '.join(differs)})"
        return f"SELECT * FROM read_csv({source}, {options}) WHERE {rows}"

    def _common(self) -> str:
        return f"auto_detect = false, header = false, encoding = {literal(self._encoding)}"

    @staticmethod
    def _options(dialect: Dialect, names: list[str]) -> str:
        types = ", ".join(f"{literal(name)}: 'VARCHAR'" for name in names)
        return (
            f"columns = {{{types}}}, quote = '\"', escape = '\"', "
            f"delim = {literal(dialect.delimiter)}, skip = {dialect.skip}"
        )

    def _read(self, file: str, compression: str, options: str) -> duckdb.DuckDBPyRelation:
        source = f"{literal(glob.escape(file))}, compression = '{compression}'"
        source += ", hive_partitioning = false"
        return self._connection.sql(f"FROM read_csv({source}, {self._common()}, {options})")
