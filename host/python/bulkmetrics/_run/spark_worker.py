"""The functions that Spark's executors run, each over the Arrow batches of one partition.

A stage's DataFrame has a row for each piece of each output, and one for each task's small result.
Only the latter goes to the driver. It holds a checksum of each output, and whoever reads an output
checks that: Spark computes lost rows again, and a source may then give other ones.
"""

import os
import pickle
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark import TaskContext

from bulkmetrics._errors import DeviceError, InputError
from bulkmetrics._run.cluster_tasks import Resources, load_partition, run_task

SCHEMA = "task long, output int, piece int, data binary"
RESULT = -1  # This stands in the place of an output's number, in the row of a task's result.
_ARROW_SCHEMA = pa.schema(
    {"task": pa.int64(), "output": pa.int32(), "piece": pa.int32(), "data": pa.binary()}
)
_PIECE_BYTES = 1 << 16  # Spark puts up to 10,000 rows in a batch, which must stay below 2 GB.
_BATCH_BYTES = 1 << 22


Checksum = tuple[int, int]  # It is the length and the CRC.
Route = tuple[int, int, int, int]  # A task's output goes to a call, at a place among its inputs.


_Piece = tuple[int, int, Any]  # It is the place of an input, a number within that, and bytes.


class RowsChangedError(Exception):
    """Rows that were lost and computed again are not the same as before."""


@dataclass(frozen=True)
class Outcome:
    result: Any  # It may be an exception, for the driver to raise.
    partition: int
    checksums: list[Checksum]


def checksum_of(data: bytes) -> Checksum:
    return len(data), zlib.crc32(data)


def _context() -> Any:
    return TaskContext.get()


def _rows(task: int, result: Any, outputs: list[bytes]) -> Iterator[pa.RecordBatch]:
    outcome = Outcome(result, _context().partitionId(), list(map(checksum_of, outputs)))
    result = pickle.dumps(outcome)
    batches = [_batch(task, RESULT, 0, result, len(result))]
    for number, output in enumerate(outputs):
        for start in range(0, len(output), _BATCH_BYTES):
            part = memoryview(output)[start : start + _BATCH_BYTES]
            batches.append(_batch(task, number, start // _PIECE_BYTES, part, _PIECE_BYTES))
    return iter(batches)


def _batch(task: int, output: int, first_piece: int, data: Any, step: int) -> pa.RecordBatch:
    """Cuts the bytes into rows without copying them."""
    ends = np.append(np.arange(0, len(data), step), len(data)).astype(np.int32)
    rows = len(ends) - 1
    pieces = pa.Array.from_buffers(
        pa.binary(), rows, [None, pa.py_buffer(ends), pa.py_buffer(data)]
    )
    columns = [[task] * rows, [output] * rows, range(first_piece, first_piece + rows), pieces]
    return pa.record_batch(columns, _ARROW_SCHEMA)


def _tables(batches: Iterable[pa.RecordBatch], most_bytes: int) -> Iterator[pa.Table]:
    held, size = [], 0
    for batch in batches:
        held.append(batch)
        if (size := size + batch.nbytes) >= most_bytes:
            yield pa.Table.from_batches(held)
            held, size = [], 0
    if held:
        yield pa.Table.from_batches(held)


def load(
    arguments: dict[str, Any], names: list[str], task_bytes: int, batches: Iterable[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    """Packs a partition of the user's rows part by part. The tasks are numbered in that order."""
    number, first_row = _context().partitionId(), 0
    for table in _tables(batches, task_bytes // 8):
        task = (number << 40) + first_row
        try:
            info, packed = load_partition(
                arguments, table.rename_columns(names), number, None, first_row
            )
        except InputError as error:  # The number of a row within its part would mislead.
            yield from _rows(task, InputError(error.problem, error.advice), [])
            return
        if info is not None:
            yield from _rows(task, info, [packed])
        first_row += len(table)


def assigned_gpu(addresses: list[str], visible: str | None) -> int | None:
    """Spark names a GPU as the machine does, and CUDA by its place among the visible ones."""
    if not addresses:
        return None
    if visible is not None and addresses[0] in visible.split(","):
        return visible.split(",").index(addresses[0])
    return int(addresses[0]) if addresses[0].isdecimal() and visible is None else 0


def run(
    resources: Resources,
    function: bytes,
    calls: list[tuple[bytes, list[Checksum]]],
    routes: list[Route],
    batches: Iterable[pa.RecordBatch],
) -> Iterator[pa.RecordBatch]:
    """Runs each call as soon as its inputs are whole."""
    given = _context().resources().get("gpu")
    gpu = assigned_gpu(given.addresses if given else [], os.environ.get("CUDA_VISIBLE_DEVICES"))
    if gpu is None and resources.device == "auto":
        resources = replace(resources, device="cpu")
    pieces: dict[int, list[_Piece]] = defaultdict(list)
    missing = [sum(size for size, _ in checksums) for _, checksums in calls]
    for call, piece in _pieces(batches, routes):
        pieces[call].append(piece)
        missing[call] -= len(piece[-1])
        if missing[call] <= 0:
            arguments, checksums = calls[call]
            try:
                inputs = _joined(pieces.pop(call), checksums)
                yield from _rows(call, *run_task(resources, gpu, function, arguments, inputs))
            except (InputError, DeviceError, RowsChangedError) as error:
                yield from _rows(call, error, [])


def _pieces(batches: Iterable[pa.RecordBatch], routes: list[Route]) -> Iterator[tuple[int, _Piece]]:
    """Each piece with its call. Without routes, the rows name their calls and places already."""
    targets = defaultdict(list)
    for task, output, *target in routes:
        targets[task, output].append(target)
    for batch in batches:
        keys = (column.to_pylist() for column in batch.columns[:3])
        for task, output, piece, data in zip(*keys, batch.column(3), strict=True):
            for call, place in targets[task, output] if routes else [[task, output]]:
                yield call, (place, piece, data.as_buffer())


def _joined(pieces: list[_Piece], checksums: list[Checksum]) -> list[bytes]:
    by_input = defaultdict(list)
    for place, _, data in sorted(pieces, key=lambda piece: piece[:2]):
        by_input[place].append(data)
    inputs = [b"".join(by_input[place]) for place in range(len(checksums))]
    if list(map(checksum_of, inputs)) != checksums:
        raise RowsChangedError
    return inputs
