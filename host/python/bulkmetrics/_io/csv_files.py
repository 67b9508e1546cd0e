"""Finding a CSV file's header, and reading every field below it as text."""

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
    skip: int  # The records above the data, the header among them.
    header: tuple[str, ...]  # As it is written.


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
        """Of the first line with the most wanted names, or without any, with the usual width."""
        candidates = [
            Dialect(
                delimiter,
                number,
                tuple(next(csv.reader([line[:_MAX_HEADER_LENGTH]], delimiter=delimiter), [])),
            )
            for number, line in enumerate(lines)
            for delimiter in _DELIMITERS
        ]
        usual = Counter(
            (each.delimiter, len(each.header)) for each in candidates if len(each.header) > 1
        )
        found = max(
            candidates,
            key=lambda each: (
                len(self._spellings.keys() & map(name_key, each.header)),
                usual[each.delimiter, len(each.header)],
            ),
        )
        if found.skip == 0:
            return replace(found, skip=1)

        # DuckDB skips records, of which quotation marks in a title can make fewer than lines.
        for skip in range(found.skip, 0, -1):
            options = self._options(
                replace(found, skip=skip), [str(index) for index in range(len(found.header))]
            )
            with contextlib.suppress(duckdb.InvalidInputException):
                rows = self._read(file, compression, options).limit(1).fetchall()
                if tuple(name or "" for row in rows for name in row) == found.header:
                    return replace(found, skip=skip + 1)
        raise InputError(
            f"cannot read {title} from its header in line {found.skip + 1}",
            "remove the lines above it, whose quotation marks or line endings may be at fault",
        )

    def query(self, source: str, dialect: Dialect, pad: bool) -> str:
        """`source` is the files and the options that all readers take. `pad` fills short rows."""
        # Files may spell one column differently, so each takes the spelling that was asked for.
        # SQL names ignore case, so of columns that differ only so, the wanted one keeps its name.
        uses = Counter(map(name_key, dialect.header))
        names = []
        for index, name in enumerate(map(str.strip, dialect.header), 1):
            if name and uses[name_key(name)] == 1:
                names.append(self._spellings.get(name_key(name), name))
            else:
                names.append(name if name in self._wanted else f"{name} (column {index})")
        options = f"{self._common()}, {self._options(dialect, names)}"
        options += ", null_padding = true, parallel = false" if pad else ""

        # Blank rows go, and so do the headers that joining files end to end leaves.
        first, *others = map(identifier, names)
        filled = ", ".join([*others, f"nullif(trim({first}, ' ' || chr(9)), '')"])
        differs = [
            f"{identifier(name)} IS DISTINCT FROM {literal(written)}"
            for name, written in zip(names, dialect.header, strict=True)
            if name in self._wanted
        ]
        rows = f"coalesce({filled}) IS NOT NULL" + (
            f" AND ({' OR '.join(differs)})" if len(differs) > 1 else ""
        )
        return f"SELECT * FROM read_csv({source}, {options}) WHERE {rows}"

    def _common(self) -> str:
        encoding = literal(self._encoding)
        return f"auto_detect = false, header = false, encoding = {encoding}"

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
