"""Evaluates on a Dask cluster. The engine says which tasks to run, and Dask runs them."""

import operator
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import Any

from bulkmetrics import _core
from bulkmetrics._errors import InputError, NoRowsError
from bulkmetrics._io.files import count_parquet_rows
from bulkmetrics._io.load import load_columns
from bulkmetrics._io.options import Seen, Traits
from bulkmetrics._io.paths import File, find_files, paths_of
from bulkmetrics._io.reader import name_key
from bulkmetrics._io.selection import Selection
from bulkmetrics._io.tables import is_dask
from bulkmetrics._report import Report
from bulkmetrics._run.call import Call
from bulkmetrics._run.dask_worker import (
    PartitionInfo,
    load_partition,
    locate_error,
    options_of_part,
    partition_traits,
    run_task,
    visible_gpus,
)
from bulkmetrics._run.engine import engine_for, read_device
from bulkmetrics._run.stream import Stream
from bulkmetrics._run.task import task_of_samples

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
    read_device(str(call.arguments["device"]))
    if call.read_options.labels_from is not None or call.read_options.id:
        raise InputError("labels_from cannot join partitions", "merge the two tables with Dask")
    if call.arguments["id"] is not None and not call.read_options.is_long:
        raise InputError("ids cannot be compared across partitions", "leave out `id`")
    if call.read_options.is_long:
        raise InputError("long format needs all rows at once", "pivot the table with Dask")
    if "sample" in call.arguments:
        raise InputError("logs need all rows at once", "leave out `scheduler`")
    request = call.request(True)
    request.require_names("partitioned")
    if is_dask(data):
        data = _columns_in_use(call, data, request.names())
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


def _columns_in_use(call: Call, frame: Any, names: list[str]) -> Any:
    """All columns stay if a name is unknown, so that the error can suggest one."""
    options = call.read_options
    keys = {name_key(key) for key in frame.columns}
    names += [mention[0] for mention in Selection(options).mentions] if options.has_sql else []
    computed = {*options.compute, *options.slice_expr}
    names = [name for name in names if name not in computed or name_key(name) in keys]
    used = [{name_key(name), name_key(name.partition(".")[0])} & keys for name in names]
    wanted = set().union(*used)
    return frame[[key for key in frame.columns if name_key(key) in wanted]] if all(used) else frame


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


class _DaskScheduler:
    """Runs the engine's tasks. Their outputs are futures, which Dask recomputes if lost."""

    def __init__(self, client: distributed.Client, call: Call) -> None:
        self._client = client
        try:
            client.wait_for_workers(1, _WORKER_TIMEOUT)
        except TimeoutError:
            raise InputError("the Dask cluster has no workers") from None
        workers = client.scheduler_info(n_workers=-1)["workers"]
        limit = call.read_options.memory_limit
        memory = min(
            (limit or (each["memory_limit"] or _DEFAULT_WORKER_MEMORY) // 2) // each["nthreads"]
            for each in workers.values()
        )
        self.task_bytes = max(memory // 2, 1)  # The other half holds the tasks' outputs.
        self.min_tasks = 2 * sum(worker["nthreads"] for worker in workers.values())
        self.backends: set[str] = set()
        self.failures: set[str] = set()
        device, threads = str(call.arguments["device"]), call.read_options.threads or 1
        self._settings = (device, threads, self.task_bytes, client.run(visible_gpus))

    def outputs_of(
        self, task: distributed.Future, indices: list[int], worker: str
    ) -> list[distributed.Future]:
        """Splits items off a task's result on its own worker, so that only those items travel."""
        futures: list[distributed.Future] = self._client.map(
            operator.getitem,
            [task] * len(indices),
            indices,
            workers=[worker],
            allow_other_workers=True,
            pure=False,
        )
        return futures

    def heads(self, tasks: list[distributed.Future]) -> Iterator[tuple[distributed.Future, Any]]:
        """Yields each task with its result's first item. It empties the list, to free results."""
        heads = self._client.map(operator.itemgetter(0), tasks, pure=False)
        while tasks:
            yield tasks.pop(0), heads.pop(0).result()

    def run(
        self, function: bytes, calls: list[tuple[bytes, list[Any]]]
    ) -> Iterator[tuple[bytes, list[Any]]]:
        tasks = [
            self._client.submit(run_task, self._settings, function, arguments, *inputs, pure=False)
            for arguments, inputs in calls
        ]
        calls.clear()
        for task, result in self.heads(tasks):
            self.backends.add(result.backend)
            self.failures.update(filter(None, [result.failure]))
            indices = [index for index, filled in enumerate(result.filled, 1) if filled]
            outputs = iter(self.outputs_of(task, indices, result.worker))
            yield result.reply, [next(outputs) if filled else None for filled in result.filled]


def _on_cluster(call: Call, data: Any, client: distributed.Client) -> Report:
    files = [] if is_dask(data) else _file_partitions(data)
    scheduler = _DaskScheduler(client, call)
    # Loading needs no GPU, and the client and the progress function cannot be sent to workers.
    arguments = call.arguments | {"device": "cpu", "scheduler": None, "progress": None}
    arguments["threads"] = call.read_options.threads or 1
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
    partitions = []
    infos: list[PartitionInfo] = []
    for task, info in scheduler.heads(tasks):
        if info is not None:
            infos.append(info)
            partitions.append(
                (*scheduler.outputs_of(task, [1], info.worker), info.rows, info.shape)
            )
        del task
    filtered = bool(call.read_options.where)
    if not infos:
        raise InputError("no row meets the condition" if filtered else "there are no rows")

    first, samples = infos[0], [each for info in infos for each in info.sample]
    chosen = first.task or task_of_samples(samples, call.settings["metrics"])
    call.check_task(chosen, call.request(True))
    try:
        with engine_for("cpu", call.read_options.threads) as engine:
            native = engine.evaluate_on_cluster(
                scheduler,
                partitions,
                _core.Task[chosen],
                scheduler.task_bytes,
                scheduler.min_tasks,
                call.options,
                call.arguments["progress"],
            )
    except InputError as error:
        locate = partial(client.submit, locate_error, arguments, traits, pure=False)
        raise _located(error, infos, lambda *given: locate(*given).result()) from None
    backend = "cuda" if "cuda" in scheduler.backends else "cpu"
    native.set_backend(backend, sorted(scheduler.failures))
    origin = {"files": list(dict.fromkeys(each.title for each in files))} if files else {}
    call.read_options.warnings.extend(warning for info in infos for warning in info.warnings)
    call.outcomes.update(*(info.outcomes for info in infos))
    return call.report(native, first.origin | origin)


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
