"""Finding input files, and presenting them or a table in memory to DuckDB as one relation."""

import contextlib
import csv
import glob
import itertools
import os
import shutil
import sys
from collections import defaultdict
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.ipc

from bulkmetrics._arrays import column_names
from bulkmetrics._errors import InputError, quoted
from bulkmetrics._sql import identifier, literal, literals
from bulkmetrics._tables import as_table, find_column, folded, no_such_column, paths_of

FILE = "__bm_file"  # The column that says which file a row came from.

_COMPRESSIONS = {b"\x1f\x8b": "gzip", b"\x28\xb5\x2f\xfd": "zstd"}
_UNREADABLE = {
    b"PK\x03\x04": "a zip archive or an Excel workbook",
    b"\xd0\xcf\x11\xe0": "an Excel workbook",
    b"BZh9": "compressed with bzip2",
    b"\xfd7zXZ": "compressed with xz",
}
_DELIMITERS = ",;\t|"
_LINES_BEFORE_HEADER = 100


@dataclass
class Relation:
    """Rows that DuckDB can read."""

    title: str
    sql: str  # A query with the `FILE` column.
    types: dict[str, str] = field(default_factory=dict)
    delimiters: set[str] = field(default_factory=set)  # Of the CSV files among them.
    files: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _Layout:
    """What files must share to be read in one call."""

    format: str
    compression: str = "none"
    delimiter: str = ""
    skip: int = 0
    header: tuple[str, ...] = ()


class Opener:
    """`wanted` are the column names asked for, which tell a header from a title above it."""

    def __init__(
        self, connection: duckdb.DuckDBPyConnection, scratch: Path, encoding: str, wanted: set[str]
    ) -> None:
        self._connection = connection
        self._scratch = scratch
        self._encoding = encoding
        self._wanted = wanted
        self._numbers = itertools.count()
        self.titles: dict[str, str] = {}  # Of the copies of pipes.

    def open(self, data: Any) -> Relation:
        paths = paths_of(data)
        if paths is None:
            table = as_table(data)
            if not hasattr(table, "__arrow_c_stream__"):
                table = pa.table({str(name): table[name] for name in column_names(table) or []})
            relation = Relation("the table", self._register(table, ""))
        else:
            relation = self._open_files(paths)
        described = self._connection.sql(relation.sql)
        relation.types = {
            name: str(kind)
            for name, kind in zip(described.columns, described.types, strict=True)
            if name != FILE
        }
        return relation

    def _register(self, table: Any, file: str) -> str:
        name = f"__bm_table_{next(self._numbers)}"
        self._connection.register(name, table)
        return f"SELECT *, {literal(file)} AS {FILE} FROM {name}"

    def _open_files(self, paths: list[str]) -> Relation:
        found = {os.path.realpath(file): file for path in paths for file in self._expand(path)}
        files = list(found.values())
        titles = [self.titles.get(file, file) for file in files]
        relation = Relation(
            titles[0] if len(files) == 1 else f"the {len(files)} files", "", files=titles
        )
        partitioned = not all(map(os.path.isfile, paths))
        layouts = [self._layout(file) for file in files]
        self._check_headers(titles, layouts)
        queries = []
        for layout, run in itertools.groupby(
            zip(layouts, files, strict=True), key=lambda pair: pair[0]
        ):
            queries += self._queries(layout, [file for _, file in run], partitioned)
            relation.delimiters |= set(layout.delimiter)
        relation.sql = " UNION ALL BY NAME ".join(queries)
        return relation

    def _expand(self, path: str) -> list[str]:
        path = os.path.expanduser(path)
        if os.path.isfile(path):
            return [path]
        if path == "-" or (os.path.exists(path) and not os.path.isdir(path)):
            # A pipe can be read only once, and typing its columns takes two passes.
            copy = str(self._scratch / f"pipe{next(self._numbers)}")
            with (
                open(copy, "wb") as target,
                sys.stdin.buffer if path == "-" else open(path, "rb") as pipe,
            ):
                shutil.copyfileobj(pipe, target)
            self.titles[copy] = "standard input" if path == "-" else path
            return [copy]
        files = []
        for match in [path] if os.path.isdir(path) else sorted(glob.glob(path, recursive=True)):
            if not os.path.isdir(match):
                files.append(match)
                continue
            # Writers of partitioned folders start the names of their own records with _ or a dot.
            inside = sorted(glob.glob("**", root_dir=match, recursive=True))
            data = [os.path.join(match, name) for name in inside if "/_" not in f"/{name}"]
            files += filter(os.path.isfile, data)
        if not files:
            raise InputError(f'no file matches "{path}"')
        return files

    def _layout(self, file: str) -> _Layout:
        title = self.titles.get(file, file)
        with open(file, "rb") as stream:
            start = stream.read(8)
        if start.startswith(b"PAR1"):
            return _Layout("parquet")
        if start.startswith((b"ARROW1", b"\xff\xff\xff\xff")):
            return _Layout("arrow file" if start.startswith(b"ARROW1") else "arrow stream")
        for magic, what in _UNREADABLE.items():
            if start.startswith(magic):
                raise InputError(
                    f"{title} is {what}", "save it as CSV or Parquet, plain or with gzip or zstd"
                )
        compression = next(
            (name for magic, name in _COMPRESSIONS.items() if start.startswith(magic)), "none"
        )
        lines = self._first_lines(file, compression)
        first = next((line.strip() for line in lines if line.strip()), None)
        if first is None:
            raise InputError(f"{title} is empty")
        if first.startswith(("{", "[{")) or first == "[":
            return _Layout("json", compression)
        layout, names = self._find_header(lines, compression)
        return replace(layout, skip=self._records_above(file, layout, names) + 1)

    def _first_lines(self, file: str, compression: str) -> list[str]:
        query = (
            f"FROM read_csv({literal(glob.escape(file))}, auto_detect = false, header = false, "
            "columns = {'line': 'VARCHAR'}, delim = chr(31), quote = '', escape = '', "
            f"strict_mode = false, hive_partitioning = false, compression = '{compression}', "
            f"encoding = {literal(self._encoding)}) LIMIT {_LINES_BEFORE_HEADER}"
        )
        return [line or "" for (line,) in self._connection.sql(query).fetchall()]

    def _find_header(self, lines: list[str], compression: str) -> tuple[_Layout, list[str]]:
        """The first line and delimiter that give the most wanted names, then the most fields."""
        spellings = {folded(name): name for name in self._wanted}
        candidates = [
            (number, delimiter, next(csv.reader([line[:100_000]], delimiter=delimiter), []))
            for number, line in enumerate(lines)
            for delimiter in _DELIMITERS
        ]
        number, delimiter, names = max(
            candidates,
            key=lambda each: (len(spellings.keys() & map(folded, each[2])), len(each[2])),
        )
        # Files may spell one column differently, so each takes the spelling that was asked for.
        exact = {folded(name) for name in names if name.strip() in self._wanted}
        header = [
            name.strip() if folded(name) in exact else spellings.get(folded(name), name.strip())
            for name in names
        ]
        return _Layout("csv", compression, delimiter, number, tuple(header)), names

    def _records_above(self, file: str, layout: _Layout, names: list[str]) -> int:
        """DuckDB skips records, of which quotation marks in a title can make fewer than lines."""
        if layout.skip == 0:
            return 0
        options = self._csv_options(layout, [str(place) for place in range(len(names))])
        options += f", compression = '{layout.compression}', hive_partitioning = false"
        for skip in range(layout.skip, 0, -1):
            with contextlib.suppress(duckdb.InvalidInputException):
                query = f"FROM read_csv({literal(glob.escape(file))}, {options}, skip = {skip})"
                rows = self._connection.sql(query).limit(1).fetchall()
                if [name or "" for row in rows for name in row] == names:
                    return skip
        raise InputError(
            f"cannot read {self.titles.get(file, file)} from its header in line {layout.skip + 1}",
            "remove the lines above it, whose quotation marks or line endings may be at fault",
        )

    def _csv_options(self, layout: _Layout, columns: list[str]) -> str:
        types = ", ".join(f"{literal(name)}: 'VARCHAR'" for name in columns)
        return (
            f"auto_detect = false, header = false, columns = {{{types}}}, quote = '\"', "
            f"escape = '\"', delim = {literal(layout.delimiter)}, "
            f"encoding = {literal(self._encoding)}"
        )

    def _check_headers(self, titles: list[str], layouts: list[_Layout]) -> None:
        """A wanted column must be in no header twice, and in all of them if in any."""
        named = {name for layout in layouts for name in layout.header} & self._wanted
        for title, layout in zip(titles, layouts, strict=True):
            for name in sorted(named) if layout.format == "csv" else []:
                if find_column(name, layout.header, title) is None:
                    raise no_such_column(name, layout.header, title)

    def _queries(self, layout: _Layout, files: list[str], partitioned: bool) -> list[str]:
        if layout.format.startswith("arrow"):
            read = pa.ipc.open_file if layout.format == "arrow file" else pa.ipc.open_stream
            return [self._register(read(pa.memory_map(file)).read_all(), file) for file in files]
        shared = (
            f"{literals(list(map(glob.escape, files)))}, filename = '{FILE}', hive_partitioning = "
        )
        shared += str(partitioned and all("=" in os.path.dirname(file) for file in files))
        if layout.format == "parquet":
            return [f"SELECT * FROM read_parquet({shared}, union_by_name = true)"]
        shared += f", compression = '{layout.compression}'"
        if layout.format == "json":
            return [f"SELECT * FROM read_json({shared}, sample_size = -1, union_by_name = true)"]

        # SQL names ignore case, so of columns that differ only so, the wanted one keeps its name.
        alike = defaultdict(list)
        for name in layout.header:
            alike[folded(name)].append(name)
        columns = []
        for place, name in enumerate(layout.header, 1):
            twins = alike[folded(name)]
            if len(set(twins) & self._wanted) > 1:
                raise InputError(
                    f"the columns {quoted(twins)} differ only in letter case", "rename one"
                )
            unique = name and (len(twins) == 1 or name in self._wanted)
            columns.append(name if unique else f"{name} (column {place})")
        filled = ", ".join(map(identifier, columns))
        options = f"{shared}, {self._csv_options(layout, columns)}, skip = {layout.skip}"
        return [f"SELECT * FROM read_csv({options}) WHERE coalesce({filled}) IS NOT NULL"]
