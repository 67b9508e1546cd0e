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

import pyarrow as pa
from pyspark import TaskContext

from bulkmetrics._errors import DeviceError, InputError
from bulkmetrics._run.cluster_tasks import Resources, load_partition, run_task

SCHEMA = "task long, output int, piece int, data binary"
RESULT = -1  # This stands in the place of an output's number, in the row of a task's result.
_ARROW_SCHEMA = pa.schema(
    {"task": pa.int64(), "output": pa.int32(), "piece": pa.int32(), "data": pa.binary()}
)
_PIECE_BYTES = 1 << 22  # The JVM holds whole rows, and copies them several times.
_MAX_LOADED_BYTES = 1 << 26

Checksum = tuple[int, int]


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
    held, size = [(task, RESULT, 0, pickle.dumps(outcome))], 0
    for number, output in enumerate(outputs):
        for piece, start in enumerate(range(0, len(output), _PIECE_BYTES)):
            if size >= _PIECE_BYTES:
                yield pa.record_batch(list(map(list, zip(*held, strict=True))), _ARROW_SCHEMA)
                held, size = [], 0
            held.append((task, number, piece, output[start : start + _PIECE_BYTES]))
            size += len(held[-1][-1])
    yield pa.record_batch(list(map(list, zip(*held, strict=True))), _ARROW_SCHEMA)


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
    arguments: dict[str, Any], task_bytes: int, batches: Iterable[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    """Packs a partition of the user's rows part by part. The tasks are numbered in that order."""
    number, first_row = _context().partitionId(), 0
    for table in _tables(batches, min(task_bytes // 4, _MAX_LOADED_BYTES)):
        task = (number << 40) + first_row
        try:
            info, packed = load_partition(arguments, table, number, None, first_row)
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
    batches: Iterable[pa.RecordBatch],
) -> Iterator[pa.RecordBatch]:
    """Runs each call as soon as its inputs are whole. Each row names its call and its input."""
    given = _context().resources().get("gpu")
    gpu = assigned_gpu(given.addresses if given else [], os.environ.get("CUDA_VISIBLE_DEVICES"))
    if gpu is None and resources.device == "auto":
        resources = replace(resources, device="cpu")
    pieces: dict[int, list[tuple[int, int, bytes]]] = defaultdict(list)
    sizes: dict[int, int] = defaultdict(int)
    for batch in batches:
        for task, *piece in zip(*batch.to_pydict().values(), strict=True):
            arguments, checksums = calls[task]
            pieces[task].append(tuple(piece))
            sizes[task] += len(piece[-1])
            if sizes[task] < sum(size for size, _ in checksums):
                continue
            try:
                inputs = _joined(pieces.pop(task), checksums)
                yield from _rows(task, *run_task(resources, gpu, function, arguments, inputs))
            except (InputError, DeviceError, RowsChangedError) as error:
                yield from _rows(task, error, [])


def _joined(pieces: list[tuple[int, int, bytes]], checksums: list[Checksum]) -> list[bytes]:
    by_input = defaultdict(list)
    for place, _, data in sorted(pieces, key=lambda piece: piece[:2]):
        by_input[place].append(data)
    inputs = [b"".join(by_input[place]) for place in range(len(checksums))]
    if list(map(checksum_of, inputs)) != checksums:
        raise RowsChangedError
    return inputs
