"""Tells a file's format from its content, and reads the formats whose columns have types."""

import itertools
import zipfile
from collections.abc import Collection, Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from bulkmetrics._columns.arrow import as_arrow
from bulkmetrics._errors import InputError
from bulkmetrics._io import inspect_logs
from bulkmetrics._io.csv_files import CsvReader
from bulkmetrics._io.json_files import JsonReader
from bulkmetrics._io.lakehouse import delta_rows
from bulkmetrics._io.options import ReadOptions
from bulkmetrics._io.paths import File
from bulkmetrics._io.reader import Field, Reader, Task, inner_columns, with_inner_fields
from bulkmetrics._io.streams import not_text, open_bytes, open_stream, open_text
from bulkmetrics._io.tables import TableReader, keys_of

_CELLS_IN_BATCH = 1 << 21
_MIN_BATCH_ROWS = 4096


def open_file(file: File, wanted: Collection[str], options: ReadOptions) -> Reader:
    if file.is_delta:
        table = delta_rows(file.title if file.system else file.path)
        return TableReader(table, wanted, file.title)
    start = open_stream(file).read(inspect_logs.START_BYTES)
    # Parquet's mark is followed by a control byte, unlike a first column that is named PAR1.
    if start.startswith(b"PAR1") and start[4:5] not in b"\t\r\n" and start[4] < ord(" "):
        return _ParquetReader(file)
    if start.startswith((b"ARROW1\0", b"\xff\xff\xff\xff")):
        return _ArrowReader(file)
    if inspect_logs.is_log(file, start):
        return inspect_logs.InspectReader(file, wanted, options)
    if start.startswith((b"\x93NUMPY", b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return TableReader(_numpy_table(file, start, options.columns), wanted, file.title)
    with open_text(file, options.encoding) as text:
        head = text.lines().removeprefix("\ufeff")
    if "\0" in head.partition("\n")[0]:
        raise not_text(file, options.encoding)
    lines = (line.strip() for line in head.split("\n") if not line.startswith("#"))
    if not head.strip():
        raise InputError(f"{file.title} is empty")
    first = next(filter(None, lines), "")
    if first == "[" or first.lstrip("[ ").startswith("{"):
        return JsonReader(file, head, wanted, options)
    return CsvReader(file, head, wanted, options)


def _fields_of(schema: pa.Schema) -> Iterable[Field]:
    columns = (with_inner_fields(Field(each.name, (each.name,)), each.type) for each in schema)
    return itertools.chain.from_iterable(columns)


def _columns_of(batch: pa.RecordBatch, fields: list[Field]) -> list[Any]:
    by_name = dict(zip(batch.schema.names, batch.columns, strict=True))
    return [_in_utc(as_arrow(column)) for column in inner_columns(by_name, fields)]


def _in_utc(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Files may differ in their time zone, and one instant must still be one slice."""
    is_zoned = getattr(column.type, "tz", None)
    return column.cast(pa.timestamp(column.type.unit, "UTC")) if is_zoned else column


class _ParquetReader(Reader):
    def __init__(self, file: File) -> None:
        self._file = file
        with self._open() as parquet:
            self.rows = parquet.metadata.num_rows
            super().__init__(file.title, _fields_of(parquet.schema_arrow))

    def _open(self) -> Any:
        from pyarrow.parquet import ParquetFile

        # In nanoseconds, Spark's timestamps after the year 2262 would wrap around.
        return ParquetFile(
            open_bytes(self._file),
            page_checksum_verification=True,
            coerce_int96_timestamp_unit="us",
        )

    def read(self, fields: list[Field]) -> Iterator[Task]:
        wanted = self._file.rows or range(self.rows)
        names = list(dict.fromkeys(field.name for field in fields))
        size = max(_CELLS_IN_BATCH // len(names), _MIN_BATCH_ROWS)
        with self._open() as parquet:
            end = 0
            for group in range(parquet.num_row_groups):
                row, end = end, end + parquet.metadata.row_group(group).num_rows
                if row >= wanted.stop or end <= wanted.start:
                    continue
                for batch in parquet.iter_batches(size, [group], names):
                    part = batch[max(wanted.start - row, 0) : max(wanted.stop - row, 0)]
                    row += len(batch)
                    yield partial(_columns_of, part, fields)


def count_parquet_rows(file: File) -> int | None:
    try:
        return None if file.is_stream or file.is_delta else int(_ParquetReader(file).rows)
    except pa.ArrowInvalid:
        return None


class _ArrowReader(Reader):
    def __init__(self, file: File) -> None:
        self._file = file
        self._names = (schema := self._open([]).schema).names
        super().__init__(file.title, _fields_of(schema))

    def _open(self, places: list[int]) -> Any:
        source = open_bytes(self._file)
        opener = pa.ipc.open_file if source.read(6) == b"ARROW1" else pa.ipc.open_stream
        source.seek(0)
        return opener(source, options=pa.ipc.IpcReadOptions(included_fields=places))

    def read(self, fields: list[Field]) -> Iterator[Task]:
        keys = set(keys_of(fields))
        batches = self._open([place for place, name in enumerate(self._names) if name in keys])
        if isinstance(batches, pa.ipc.RecordBatchFileReader):
            batches = map(batches.get_batch, range(batches.num_record_batches))
        return (partial(_columns_of, batch, fields) for batch in batches)


def _numpy_table(file: File, start: bytes, names: list[str]) -> Any:
    """An .npz file's arrays by name, or the columns of an .npy file. Nothing is unpickled."""
    if not start.startswith(b"\x93NUMPY"):
        members = zipfile.ZipFile(open_bytes(file)).namelist() if start[:2] == b"PK" else [""]
        if not all(name.endswith(".npy") for name in members):
            raise InputError(
                f"{file.title} is a zip archive or an Excel workbook", "save it as CSV or Parquet"
            )
    loaded = np.load(open_bytes(file), allow_pickle=False)
    if not isinstance(loaded, np.ndarray) or loaded.dtype.names:
        return loaded
    if loaded.ndim == 2 and len(names) == loaded.shape[1]:
        return dict(zip(names, loaded.T, strict=True))
    return {names[0] if len(names) == 1 else file.constants["filename"]: loaded}
