"""Holds batches of Arrow columns between two passes, and joins batches."""

import pickle
import tempfile
from collections.abc import Iterable, Iterator
from typing import IO, Any

import pyarrow as pa

Batch = list[Any]  # It has one Arrow column for each use, all of one length.
_FLOAT = pa.float64()


def size_of(batch: Batch) -> int:
    # Asking for the bytes is slow, and a wide table's columns are nearly all float64.
    return sum(8 * len(each) if each.type == _FLOAT else each.nbytes for each in batch)


def joined(batches: list[Batch]) -> Batch:
    """Files may differ in a column's type. They get one that holds all, or else text."""
    columns = []
    for parts in zip(*batches, strict=True):
        chunks = [chunk for part in parts for chunk in getattr(part, "chunks", [part])]
        kind = parts[0].type
        if any(part.type != kind for part in parts):
            chunks = [
                each.dictionary_decode() if hasattr(each, "indices") else each for each in chunks
            ]
            schemas = [pa.schema({"": each}) for each in {chunk.type for chunk in chunks}]
            try:
                kind = pa.unify_schemas(schemas, promote_options="permissive")[0].type
            except pa.ArrowTypeError:
                kind = pa.large_string()
            chunks = [chunk.cast(kind) for chunk in chunks]
        columns.append(pa.chunked_array(chunks, kind))
    return columns


class Spool:
    """Batches that are kept in memory up to a limit, and past it in a file without a name."""

    def __init__(self, batches: Iterable[Batch], limit: int) -> None:
        self._held: list[Batch] = []
        self._file: IO[bytes] | None = None
        self._spilled = 0
        for batch in batches:
            if (limit := limit - size_of(batch)) >= 0:
                self._held.append(batch)
                continue
            self._file = self._file or tempfile.TemporaryFile()  # noqa: SIM115
            pickle.dump(batch, self._file)
            self._spilled += 1

    def read(self, last_time: bool) -> Iterator[Batch]:
        """On the last pass, each batch is let go as it is read."""
        for place in range(len(self._held)):
            yield self._held.pop(0) if last_time else self._held[place]
        if self._file is not None:
            self._file.seek(0)
            yield from (pickle.load(self._file) for _ in range(self._spilled))
            if last_time:
                self._file.close()
