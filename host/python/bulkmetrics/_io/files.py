"""Presents files, or a table in memory, to DuckDB as one relation."""

import glob
import itertools
import os
import re
from dataclasses import dataclass, field
from operator import itemgetter
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.ipc
import pyarrow.parquet

from bulkmetrics._columns.arrow import as_arrow
from bulkmetrics._columns.values import column_names
from bulkmetrics._errors import InputError, quoted
from bulkmetrics._io import paths as _paths
from bulkmetrics._io.csv_files import CsvReader, Dialect
from bulkmetrics._io.sql import identifier, literal, literals
from bulkmetrics._io.tables import as_table, find_column, name_key, no_such_column, paths_of

FILE = "__bm_file"  # This column says which file a row came from.

_COMPRESSIONS = {b"\x1f\x8b": "gzip", b"\x28\xb5\x2f\xfd": "zstd"}
_UNREADABLE = {
    b"PK\x03\x04": "a zip archive or an Excel workbook",
    b"\xd0\xcf\x11\xe0": "an Excel workbook",
    b"BZh9": "compressed with bzip2",
    b"\xfd7zXZ": "compressed with xz",
}


@dataclass
class Relation:
    """Rows that DuckDB can read."""

    title: str
    sql: str  # The query also selects the `FILE` column.
    files: list[str] = field(default_factory=list)
    types: dict[str, str] = field(default_factory=dict)
    names: list[str] = field(default_factory=list)  # These include the columns left unread.
    untyped: set[str] = field(default_factory=set)  # Text in these may stand for any type.
    semicolons: bool = False


@dataclass(frozen=True)
class _Layout:
    """What files must share to be read in one call."""

    format: str
    header: tuple[str, ...] = ()
    compression: str = "uncompressed"
    dialect: Dialect | None = None


class RelationOpener:
    """Opens tables and files for their `wanted` columns. Set `pad` to fill short rows of CSV."""

    def __init__(
        self, connection: duckdb.DuckDBPyConnection, scratch: Path, encoding: str, wanted: set[str]
    ) -> None:
        self._connection = connection
        self._scratch = scratch
        self._wanted = wanted
        self._csv = CsvReader(connection, encoding, wanted)
        self._numbers = itertools.count()
        self._copies: dict[str, str] = {}  # It maps each pipe to its copy on disk.
        self.pad = False
        self.rows: range | None = None  # Only these rows of a single Parquet file are read.

    def title_of(self, file: str) -> str:
        pipe = next((path for path, copy in self._copies.items() if copy == file), file)
        return "standard input" if pipe == "-" else pipe

    def open(self, data: Any) -> Relation:
        paths = paths_of(data)
        if paths is None:
            table = as_table(data)
            relation = Relation("the table", self._register(table, "", "the table"))
            relation.names = list(map(str, column_names(table) or []))
            self._describe(relation)
            return relation

        found = (file for path in paths for file in self._expand(path))
        files = list({os.path.realpath(file): file for file in found}.values())
        titles = list(map(self.title_of, files))
        layouts = [self._layout(file, title) for file, title in zip(files, titles, strict=True)]
        self._check_headers(titles, layouts)
        queries = []
        for layout, run in itertools.groupby(zip(layouts, files, strict=True), itemgetter(0)):
            queries += self._queries(layout, [file for _, file in run])
        title = titles[0] if len(files) == 1 else f"the {len(files)} files"
        relation = Relation(title, " UNION ALL BY NAME ".join(queries), titles)
        relation.names = list(layouts[0].header)
        relation.semicolons = all(
            each.dialect and each.dialect.delimiter == ";" for each in layouts
        )
        self._describe(relation)
        if any(layout.format in ("csv", "json") for layout in layouts):
            relation.untyped = set(relation.types)
        for name in _paths.partition_names(files):
            self._add_partition(relation, name)
        return relation

    def _describe(self, relation: Relation) -> None:
        described = self._connection.sql(relation.sql)
        pairs = zip(described.columns, described.types, strict=True)
        relation.types = {name: str(kind) for name, kind in pairs if name != FILE}

    @staticmethod
    def _add_partition(relation: Relation, name: str) -> None:
        """A folder's name gives a column, unless the files have one of that name themselves."""
        if name_key(name) in map(name_key, relation.types):
            return
        pattern = literal(f"(?:^|.*/){re.escape(name)}=([^/]*)/")
        text = f"url_decode(regexp_extract({FILE}, {pattern}, 1))"
        value = f"nullif({text}, '__HIVE_DEFAULT_PARTITION__')"
        relation.sql = f"SELECT *, {value} AS {identifier(name)} FROM ({relation.sql})"
        relation.types[name] = "VARCHAR"
        relation.untyped.add(name)

    def _register(self, table: Any, file: str, title: str) -> str:
        """Registers only the wanted columns, since DuckDB may not support the others' types."""
        keys = self._wanted_of(column_names(table) or [], title)
        rows = pa.table({str(key): as_arrow(table[key], str(key)) for key in keys})
        return self._view(rows.cast(_without_float16(rows.schema)), file)

    def _register_arrow(self, file: str) -> str:
        """Arrow's file format is scanned lazily, but its stream format must be read whole."""
        reader = _open_arrow(file)
        if isinstance(reader, pa.ipc.RecordBatchStreamReader):
            return self._register(reader.read_all(), file, self.title_of(file))
        from pyarrow.dataset import dataset

        names = self._wanted_of(reader.schema.names, self.title_of(file))
        schema = pa.schema([reader.schema.field(name) for name in names])
        return self._view(dataset(os.path.abspath(file), _without_float16(schema), "ipc"), file)

    def _view(self, rows: Any, file: str) -> str:
        view = f"__bm_table_{next(self._numbers)}"
        self._connection.register(view, rows)
        return f"SELECT *, {literal(file)} AS {FILE} FROM {view}"

    def _wanted_of(self, names: list[Any], title: str) -> list[Any]:
        found = dict.fromkeys(find_column(name, names, title) for name in sorted(self._wanted))
        keys = [key for key in found if key is not None]
        self._refuse_case_clashes(list(map(str, keys)), title)
        return keys or names[:1]

    def _refuse_case_clashes(self, names: list[str], title: str) -> None:
        """SQL cannot tell apart names that differ only in letter case."""
        for name in sorted(self._wanted):
            twins = [other for other in names if other.lower() == name.lower()]
            if len(twins) > 1:
                raise InputError(
                    f"the columns {quoted(twins)} of {title} differ only in letter case",
                    "rename one",
                )

    def _expand(self, path: str) -> list[str]:
        if path not in self._copies and _paths.is_pipe(path):
            copy = self._scratch / f"pipe{next(self._numbers)}"
            _paths.copy_pipe(path, copy)
            self._copies[path] = str(copy)
        return [self._copies[path]] if path in self._copies else _paths.expand(path)

    def _layout(self, file: str, title: str) -> _Layout:
        with open(file, "rb") as stream:
            start = stream.read(8)
        if start.startswith(b"PAR1"):
            header = pa.parquet.read_schema(file).names
            self._refuse_case_clashes(header, title)
            return _Layout("parquet", tuple(header))
        if start.startswith((b"ARROW1", b"\xff\xff\xff\xff")):
            return _Layout("arrow", tuple(_open_arrow(file).schema.names))
        for magic, what in _UNREADABLE.items():
            if start.startswith(magic):
                raise InputError(
                    f"{title} is {what}", "save it as CSV or Parquet, plain or with gzip or zstd"
                )
        packed = (name for magic, name in _COMPRESSIONS.items() if start.startswith(magic))
        compression = next(packed, "uncompressed")
        lines = self._csv.first_lines(file, compression)
        filled = [line.strip() for line in lines if line.strip()]
        if not filled:
            raise InputError(f"{title} is empty")
        first = next((line for line in filled if not line.startswith("#")), "")
        if first.startswith(("{", "[{")) or first == "[":
            return _Layout("json", compression=compression)
        dialect = self._csv.dialect(file, title, compression, lines)
        header = [name.strip() for name in dialect.header]
        self._refuse_case_clashes(
            [name for name in dict.fromkeys(header) if name in self._wanted], title
        )
        return _Layout("csv", tuple(header), compression, dialect)

    def _check_headers(self, titles: list[str], layouts: list[_Layout]) -> None:
        """A wanted column must be in no header twice, and in all of them if in any."""
        pairs = zip(layouts, titles, strict=True)
        headers = {layout.header: title for layout, title in pairs if layout.header}
        for name in sorted(self._wanted):
            lacking = [each for each in headers if find_column(name, each, headers[each]) is None]
            if lacking and len(lacking) < len(headers):
                raise no_such_column(name, lacking[0], headers[lacking[0]])

    def _queries(self, layout: _Layout, files: list[str]) -> list[str]:
        if layout.format == "arrow":
            return [self._register_arrow(file) for file in files]
        source = literals(list(map(glob.escape, files)))
        source += f", filename = '{FILE}', hive_partitioning = false"
        if layout.format == "parquet" and self.rows is not None:
            wanted = f"file_row_number BETWEEN {self.rows.start} AND {self.rows.stop - 1}"
            return [f"SELECT * FROM read_parquet({source}) WHERE {wanted}"]
        if layout.format == "parquet":
            return [f"SELECT * FROM read_parquet({source}, union_by_name = true)"]
        source += f", compression = '{layout.compression}'"
        if layout.dialect is not None:
            return [self._csv.query(source, layout.dialect, self.pad)]
        # DuckDB would guess at dates, so it is given formats that match no text.
        source += ", dateformat = '%Y\x01', timestampformat = '%Y\x01'"
        return [f"SELECT * FROM read_json({source}, sample_size = -1, union_by_name = true)"]


def _without_float16(schema: pa.Schema) -> pa.Schema:
    """Widens float16, which DuckDB lacks."""
    return pa.schema(
        each.with_type(pa.float32()) if each.type == pa.float16() else each for each in schema
    )


def _open_arrow(file: str) -> Any:
    source = pa.memory_map(file)
    return (pa.ipc.open_file if source.read_at(6, 0) == b"ARROW1" else pa.ipc.open_stream)(source)
