"""Evaluates a Spark DataFrame on its own session, which may be one of Spark Connect."""

import pickle
import uuid
import weakref
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

import pyarrow as pa
from pyspark import StorageLevel
from pyspark.sql import functions

from bulkmetrics._columns.tensors import is_instance
from bulkmetrics._errors import InputError
from bulkmetrics._report import Report
from bulkmetrics._run import spark_worker
from bulkmetrics._run.call import Call
from bulkmetrics._run.cluster import (
    Calls,
    Handle,
    Scheduler,
    arguments_for_workers,
    check_call,
    columns_in_use,
    evaluate_loaded,
)
from bulkmetrics._run.cluster_tasks import TaskResult
from bulkmetrics._run.spark_worker import RESULT, Checksum, Outcome, Route, RowsChangedError

_DEFAULT_TASK_MEMORY = 1 << 30
_BYTES_IN_TASK = 1 << 27
_MAX_GUESSED_CORES = 256
_ATTEMPTS = 3
_ROUTES = pa.schema(
    {"task": pa.int64(), "output": pa.int32(), "call": pa.int64(), "place": pa.int32()}
)


def evaluate_dataframe(call: Call, frame: Any) -> Report:
    frame = frame.to_spark() if hasattr(type(frame), "to_spark") else frame
    check_call(call, "Spark")
    if call.arguments["scheduler"] is not None:
        raise InputError("a Spark DataFrame runs on its own session", "leave out `scheduler`")
    if frame.isStreaming:
        raise InputError("a stream has no end", "add its batches to an Accumulator")
    names = columns_in_use(call, frame.columns)
    source = _selected(frame, names)
    for _ in range(_ATTEMPTS):
        with suppress(RowsChangedError), ExitStack() as cleanup:
            scheduler = _SparkScheduler(call, frame.sparkSession, cleanup)
            return evaluate_loaded(call, scheduler, scheduler.load(source, names, call))
    raise InputError(
        f"{_ATTEMPTS} times, rows were lost and the DataFrame then gave other ones",
        "write it to a table first",
    )


def _selected(frame: Any, names: list[str]) -> Any:
    """The columns in use, with MLlib's vectors as arrays. `mapInArrow` needs plain names."""
    for name in {name for name in names if names.count(name) > 1}:
        raise InputError(f'the table has several columns "{name}"', "rename all but one")
    # Spark takes names in any case, so "s" would be ambiguous beside "S".
    numbered = frame.toDF(*(f"given{at}" for at in range(len(frame.columns))))
    columns: list[Any] = []
    for name in names:
        column = functions.col(f"given{frame.columns.index(name)}")
        if type(frame.schema[name].dataType).__name__ == "VectorUDT":
            from pyspark.ml.functions import vector_to_array

            column = functions.when(column.isNotNull(), vector_to_array(column))
        columns.append(column.alias(f"c{len(columns)}"))
    return numbered.select(*columns)


class _Stage:
    """The rows of one stage. If they are cached, they are freed once no output of it is needed."""

    def __init__(self, rows: Any) -> None:
        self.rows = rows

    def outputs(self, routes: list[Route]) -> Any:
        """The rows of these outputs, and perhaps of some others."""
        tasks, outputs = (", ".join({str(each[at]) for each in routes}) for at in (0, 1))
        return self.rows.where(f"task IN ({tasks}) AND output IN ({outputs})")

    def results(self) -> dict[int, tuple[Any, list[Handle]]]:
        """Runs the stage, and gives each task's result and outputs in the order of the tasks."""
        found = self.rows.where(f"output = {RESULT}").select("task", "data").collect()
        results = {}
        for task, data in sorted(found, key=lambda row: row[0]):
            outcome: Outcome = pickle.loads(data)
            if isinstance(outcome.result, Exception):
                raise outcome.result
            results[task] = (
                outcome.result,
                [
                    _Output(self, outcome.partition, task, number, checksum)
                    if checksum[0]
                    else None
                    for number, checksum in enumerate(outcome.checksums)
                ],
            )
        return results


@dataclass(frozen=True, slots=True)
class _Output:
    stage: _Stage
    partition: int
    task: int
    number: int
    checksum: Checksum


class _SparkScheduler(Scheduler):
    place = "on Spark executors"

    def __init__(self, call: Call, session: Any, cleanup: ExitStack) -> None:
        super().__init__(call, call.read_options.memory_limit or _DEFAULT_TASK_MEMORY, 1)
        self._session, self._cleanup = session, cleanup
        tag = f"bulkmetrics-{uuid.uuid4()}"
        session.addTag(tag)
        cleanup.callback(session.removeTag, tag)
        cleanup.callback(session.interruptTag, tag)  # A job may still run after an interrupt.

    def _run_stage(
        self, rows: Any, function: Any, has_outputs: bool = True
    ) -> dict[int, tuple[Any, list[Handle]]]:
        stage = _Stage(rows.mapInArrow(function, spark_worker.SCHEMA))
        if has_outputs:
            self._cleanup.callback(weakref.finalize(stage, stage.rows.unpersist))
            stage.rows.persist(StorageLevel.DISK_ONLY)  # The system's file cache needs no heap.
        return stage.results()

    def load(self, source: Any, names: list[str], call: Call) -> list[tuple[Any, Handle]]:
        """This is the only stage that reads the user's DataFrame."""
        load = partial(
            spark_worker.load, arguments_for_workers(call), names, self.resources.task_bytes
        )
        loaded = [(info, packed) for info, (packed,) in self._run_stage(source, load).values()]
        if is_instance(self._session, "pyspark.sql.connect.session", "SparkSession"):
            self.min_tasks = min(len(loaded), _MAX_GUESSED_CORES)  # It does not tell its cores.
        else:
            self.min_tasks = self._session.sparkContext.defaultParallelism
        return loaded

    def results(
        self, function: bytes, calls: Calls, has_outputs: bool
    ) -> Iterator[tuple[TaskResult, list[Handle]]]:
        if not calls:
            return iter(())
        described = [(arguments, [each.checksum for each in inputs]) for arguments, inputs in calls]
        routes: dict[_Stage, list[Route]] = {}
        for number, (_, inputs) in enumerate(calls):
            for place, each in enumerate(inputs):
                routes.setdefault(each.stage, []).append((each.task, each.number, number, place))
        # A task has a fixed cost, so there are no more of them than cores unless the data is large.
        size = sum(size for _, checksums in described for size, _ in checksums)
        tasks = min(max(self.min_tasks, -(-size // _BYTES_IN_TASK)), len(calls))
        homes = ({each.partition for each in inputs} for _, inputs in calls)
        if len(routes) == 1 and all(len(each) == 1 for each in homes):
            ((stage, own),) = routes.items()
            rows = stage.outputs(own).coalesce(tasks)
        else:
            idle = [number for number, (_, inputs) in enumerate(calls) if not inputs]
            rows, own = self._shuffled(routes, idle, tasks), []
        results = self._run_stage(
            rows, partial(spark_worker.run, self.resources, function, described, own), has_outputs
        )
        if len(results) != len(calls):  # Some input never became whole.
            raise RowsChangedError
        calls.clear()
        return iter(results.values())

    def _shuffled(self, routes: dict[_Stage, list[Route]], idle: list[int], tasks: int) -> Any:
        """The pieces of all inputs, with those of each call together in one partition."""
        parts = []
        for stage, own in routes.items():
            table = pa.table(list(map(list, zip(*own, strict=True))), _ROUTES)
            targets = self._session.createDataFrame(table).hint("broadcast")
            parts.append(
                stage.rows.join(targets, ["task", "output"]).select(
                    "call", "place", "piece", "data"
                )
            )
        if idle:  # A call without inputs needs a row all the same.
            schema = "call long, place int, piece int, data binary"
            parts.append(
                self._session.createDataFrame([(each, 0, 0, b"") for each in idle], schema)
            )
        rows = reduce(lambda first, second: first.union(second), parts)
        # Hashing may put few calls all in one partition, so later versions of Spark are told where.
        has_ids = hasattr(type(rows), "repartitionById")
        rows = (
            rows.repartitionById(tasks, functions.col("call").cast("int"))
            if has_ids
            else rows.repartition(2 * tasks, "call")
        )
        return rows.sortWithinPartitions("call")
