"""Evaluates a Dask DataFrame, or files on a Dask cluster."""

import operator
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import Any

from bulkmetrics._errors import InputError, NoRowsError
from bulkmetrics._io.files import count_parquet_rows
from bulkmetrics._io.load import load_columns
from bulkmetrics._io.options import Seen, Traits
from bulkmetrics._io.paths import File, find_files, paths_of
from bulkmetrics._io.tables import is_dask
from bulkmetrics._report import Report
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
from bulkmetrics._run.cluster_tasks import PartitionInfo, TaskResult, options_of_part
from bulkmetrics._run.dask_worker import (
    load_partition,
    locate_error,
    partition_traits,
    run_task,
    visible_gpus,
)
from bulkmetrics._run.stream import Stream

try:
    import distributed
    from dask.delayed import delayed
except ImportError as error:
    raise ImportError("running on Dask needs the extra bulkmetrics[dask]") from error

_ROWS_IN_PARTITION = 1 << 23  # A larger Parquet file is read by several tasks.
_DEFAULT_WORKER_MEMORY = 4 << 30
_WORKER_TIMEOUT = 30  # A cluster gets this many seconds to start a worker.


def evaluate_partitions(call: Call, data: Any) -> Report:
    scheduler = call.arguments["scheduler"]
    check_call(call, "Dask")
    if is_dask(data):
        data = data[columns_in_use(call, list(data.columns))]
    if scheduler is None:
        with suppress(ValueError):  # There is no current client.
            scheduler = distributed.get_client()
    if scheduler is None:
        return _without_cluster(call, data)
    with _outside_the_pool():
        if isinstance(scheduler, distributed.Client):
            return _on_cluster(call, data, scheduler)
        with _connect(scheduler) as client:
            return _on_cluster(call, data, client)


@contextmanager
def _outside_the_pool() -> Iterator[None]:
    """Within a Dask task, gives up its thread, which the tasks that it waits for may need."""
    has_left = False
    with suppress(ValueError, KeyError):  # This is no task, or it has left the pool already.
        if hasattr(distributed.worker.thread_state, "key"):
            distributed.secede()
            has_left = True
    try:
        yield
    finally:
        if has_left:
            distributed.rejoin()


def _connect(address: Any) -> distributed.Client:
    try:
        return distributed.Client(address, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(
            f'cannot reach a Dask scheduler at "{address}": {error}', "check `scheduler`"
        ) from None


def _without_cluster(call: Call, frame: Any) -> Report:
    """Streams the partitions through this process, one after another."""
    stream = Stream(call)

    def add(partition: Any, number: int, before: Any) -> Any:
        request, options = call.request(True), options_of_part(call, number)
        with suppress(NoRowsError), load_columns(partition, request, options) as origin:
            if not request.is_empty:
                stream.add(request)
                return request, origin
        return before

    # All partitions are in one graph, so that the steps which they share are computed once.
    last = delayed(None)
    for number, partition in enumerate(frame.to_delayed()):
        last = delayed(add, pure=False)(partition, number, last)
    last = last.compute(scheduler="synchronous", optimize_graph=False)
    if last is None:
        raise InputError("there are no rows")
    return stream.evaluate(*last)


def _file_partitions(data: Any) -> list[File]:
    files = (
        [file for file in find_files(paths_of(data) or []) if not file.is_empty]
        if paths_of(data)
        else []
    )
    if not files or any(file.is_stream and "://" not in file.path for file in files):
        raise InputError(
            "a cluster takes a Dask DataFrame, or files that its workers can read",
            "leave out `scheduler`",
        )
    parts = []
    for file in files:
        file = file if "://" in file.title else replace(file, title=file.path)
        rows = count_parquet_rows(file) or 0
        starts = range(0, rows, _ROWS_IN_PARTITION)
        parts += [replace(file, rows=range(n, n + _ROWS_IN_PARTITION)) for n in starts] or [file]
    return parts


class _DaskScheduler(Scheduler):
    """The tasks' outputs are futures, which Dask recomputes if they are lost."""

    place = "on Dask workers"

    def __init__(self, client: distributed.Client, call: Call) -> None:
        self._client = client
        try:
            client.wait_for_workers(1, _WORKER_TIMEOUT)
        except TimeoutError:
            raise InputError("the Dask cluster has no workers") from None
        workers = client.scheduler_info(n_workers=-1)["workers"].values()
        limit = call.read_options.memory_limit
        memory = min(
            (limit or (each["memory_limit"] or _DEFAULT_WORKER_MEMORY) // 2) // each["nthreads"]
            for each in workers
        )
        super().__init__(call, memory, 2 * sum(worker["nthreads"] for worker in workers))
        self._gpus = client.run(visible_gpus)

    def finished(self, tasks: list[distributed.Future]) -> Iterator[tuple[Any, list[Handle]]]:
        """Yields each task's result and outputs. It empties the list, to free the results."""
        heads = self._client.map(operator.itemgetter(0), tasks, pure=False)
        while tasks:
            task, (result, worker, filled) = tasks.pop(0), heads.pop(0).result()
            # The outputs are split apart on their own worker, so that each travels by itself.
            places = [place for place, is_filled in enumerate(filled, 1) if is_filled]
            outputs = iter(
                self._client.map(
                    operator.getitem,
                    [task] * len(places),
                    places,
                    workers=[worker],
                    allow_other_workers=True,
                    pure=False,
                )
            )
            yield result, [next(outputs) if is_filled else None for is_filled in filled]

    def results(
        self, function: bytes, calls: Calls, has_outputs: bool
    ) -> Iterator[tuple[TaskResult, list[Handle]]]:
        submit = partial(self._client.submit, run_task, self.resources, self._gpus, pure=False)
        tasks = [submit(function, arguments, *inputs) for arguments, inputs in calls]
        calls.clear()
        return self.finished(tasks)


def _on_cluster(call: Call, data: Any, client: distributed.Client) -> Report:
    files = [] if is_dask(data) else _file_partitions(data)
    scheduler, arguments = _DaskScheduler(client, call), arguments_for_workers(call)
    # Text columns are typed from all files together, so that every partition agrees.
    traits: Traits = {}
    for own in client.gather(
        [client.submit(partition_traits, arguments, each, pure=False) for each in files]
    ):
        traits |= {use: seen | traits.get(use, Seen()) for use, seen in own.items()}
    sources = client.compute(data.to_delayed()) if is_dask(data) else files
    tasks = [
        client.submit(
            load_partition, arguments, each, number, traits if files else None, pure=False
        )
        for number, each in enumerate(sources)
    ]
    del sources  # Dask frees a result once nothing here refers to it.
    loaded = [(info, packed) for info, (packed,) in scheduler.finished(tasks) if info is not None]
    origin = {"files": list(dict.fromkeys(each.title for each in files))} if files else {}
    try:
        return evaluate_loaded(call, scheduler, loaded, **origin)
    except InputError as error:
        locate = partial(client.submit, locate_error, arguments, traits, pure=False)
        infos = [info for info, _ in loaded]
        raise _located(error, infos, lambda *given: locate(*given).result()) from None


def _located(
    error: InputError, infos: list[PartitionInfo], locate: Callable[[File, InputError], Any]
) -> InputError:
    """Has a worker read the file of the row at fault again, to learn its number there."""
    row = error.row
    for info in infos:
        if row is None or info.source is None:
            break
        if row < info.rows:
            found: InputError = locate(info.source, InputError(error.problem, error.advice, row))
            return found
        row -= info.rows
    return error
