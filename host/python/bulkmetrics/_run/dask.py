"""Evaluating on a Dask cluster. The engine says which steps to run, and Dask runs them."""

import operator
import os
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

from bulkmetrics import _core
from bulkmetrics._errors import InputError, NoRowsError
from bulkmetrics._io import paths as _paths
from bulkmetrics._io.load import loaded
from bulkmetrics._io.tables import TextCounts, find_column, is_dask, paths_of
from bulkmetrics._report import Report
from bulkmetrics._run.call import Call
from bulkmetrics._run.dask_worker import Part, Summary, count_part_texts, load_partition, run_step
from bulkmetrics._run.engine import engine_for, read_device
from bulkmetrics._run.stream import Stream
from bulkmetrics._run.task import task_of_samples

try:
    import distributed
except ImportError as error:
    raise ImportError("running on Dask needs the extra bulkmetrics[dask]") from error

_ROWS_IN_PARTITION = 1 << 23  # Of a Parquet file.
_MEMORY_UNLESS_KNOWN = 4 << 30
_PATIENCE = 30  # Seconds to wait for a first worker.


def evaluate_partitions(call: Call, data: Any) -> Report:
    scheduler = call.arguments["scheduler"]
    read_device(str(call.arguments["device"]))
    if call.reading.labels_from is not None or call.reading.id is not None:
        raise InputError("labels_from cannot join partitions", "merge the two tables with Dask")
    request = call.request(True)
    request.require_names("partitioned")
    if is_dask(data) and not call.reading.needs_sql:
        names = {name for source in request.sources() for name in source.names}
        keys = [find_column(name, data.columns, "the table") for name in sorted(names)]
        data = data if None in keys else data[list(dict.fromkeys(keys))]
    with ExitStack() as stack:
        if isinstance(scheduler, distributed.Client):
            return _on_cluster(call, data, scheduler)
        if scheduler is not None:
            return _on_cluster(call, data, stack.enter_context(_connect(scheduler)))
        try:
            client = distributed.get_client()
        except ValueError:
            return _here(call, data)
        return _on_cluster(call, data, client)


def _connect(address: Any) -> distributed.Client:
    try:
        return distributed.Client(address, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(
            f'cannot reach a Dask scheduler at "{address}": {error}', "check `scheduler`"
        ) from None


def _here(call: Call, frame: Any) -> Report:
    """Without a cluster, one partition after the other."""
    stream = Stream(call)
    last = None
    for partition in frame.to_delayed():
        request = call.request(True)
        try:
            with loaded(
                partition.compute(), request, replace(call.reading, partial=True)
            ) as origin:
                if not request.label.values[0].is_empty:
                    stream.add(request)
                    last = request, origin
        except NoRowsError:
            continue
    if last is None:
        raise InputError("there are no rows")
    return stream.evaluate(*last)


def _file_parts(data: Any) -> list[Part]:
    import pyarrow.parquet

    paths = paths_of(data)
    if paths is None or any(map(_paths.is_pipe, paths)):
        raise InputError(
            "a cluster takes a Dask DataFrame, or files that its workers can read",
            "leave out `scheduler`",
        )
    parts = []
    for file in dict.fromkeys(
        os.path.abspath(file) for path in paths for file in _paths.expand(path)
    ):
        try:
            rows = pyarrow.parquet.read_metadata(file).num_rows
        except pyarrow.ArrowInvalid:
            parts.append(Part(file))
            continue
        for start in range(0, rows, _ROWS_IN_PARTITION):
            parts.append(Part(file, range(start, min(start + _ROWS_IN_PARTITION, rows))))
    return parts


class _Site:
    """Stored bytes are futures, which Dask computes again if their worker is lost."""

    def __init__(self, client: distributed.Client, call: Call) -> None:
        self._client = client
        try:
            client.wait_for_workers(1, _PATIENCE)
        except TimeoutError:
            raise InputError("the Dask cluster has no workers") from None
        workers = client.scheduler_info(n_workers=-1)["workers"]
        memory = min(
            (call.reading.memory_limit or (worker["memory_limit"] or _MEMORY_UNLESS_KNOWN) // 2)
            // worker["nthreads"]
            for worker in workers.values()
        )
        self.step_bytes = max(memory // 2, 1)  # The rest holds what the steps store.
        self.least_calls = 2 * sum(worker["nthreads"] for worker in workers.values())
        self.backends: set[str] = set()
        self.failures: set[str] = set()
        self._settings = (
            str(call.arguments["device"]),
            call.reading.threads or 1,
            self.step_bytes,
            sorted(workers),
        )

    def parts_of(
        self, task: distributed.Future, places: list[int], worker: str
    ) -> list[distributed.Future]:
        """Items of a task's result. They are taken where it lies, so that only they travel."""
        futures: list[distributed.Future] = self._client.map(
            operator.getitem,
            [task] * len(places),
            places,
            workers=[worker],
            allow_other_workers=True,
            pure=False,
        )
        return futures

    def heads(self, tasks: list[distributed.Future]) -> Iterator[tuple[distributed.Future, Any]]:
        """Each task with the first item of its result, in order. The list is used up."""
        heads = self._client.map(operator.itemgetter(0), tasks, pure=False)
        while tasks:
            yield tasks.pop(0), heads.pop(0).result()

    def run(
        self, step: bytes, calls: list[tuple[bytes, list[Any]]]
    ) -> Iterator[tuple[bytes, list[Any]]]:
        tasks = [
            self._client.submit(run_step, self._settings, step, order, *inputs, pure=False)
            for order, inputs in calls
        ]
        calls.clear()
        for task, done in self.heads(tasks):
            self.backends.add(done.backend)
            self.failures.update(filter(None, [done.failure]))
            places = [place for place, filled in enumerate(done.filled, 1) if filled]
            outputs = iter(self.parts_of(task, places, done.worker))
            yield done.reply, [next(outputs) if filled else None for filled in done.filled]


def _on_cluster(call: Call, data: Any, client: distributed.Client) -> Report:
    parts = [] if is_dask(data) else _file_parts(data)
    site = _Site(client, call)
    arguments = {
        **call.arguments,
        "scheduler": None,
        "progress": None,
        "device": "cpu",
        "threads": call.reading.threads or 1,
    }
    # Text is typed from all the files, as it is in one process.
    counting = [client.submit(count_part_texts, arguments, part, pure=False) for part in parts]
    counts = sum(client.gather(counting), TextCounts()) if parts else None
    sources = client.compute(data.to_delayed()) if is_dask(data) else parts
    tasks = [
        client.submit(load_partition, arguments, source, counts, pure=False) for source in sources
    ]
    del sources
    partitions = []
    summaries: list[Summary] = []
    for task, summary in site.heads(tasks):
        if summary is not None:
            summaries.append(summary)
            partitions.append(
                (site.parts_of(task, [1], summary.worker)[0], summary.rows, summary.shape)
            )
        del task
    if not summaries:
        raise InputError(
            "no row meets the condition" if call.reading.where else "there are no rows"
        )

    first = summaries[0]
    chosen = first.task or task_of_samples(
        [each for summary in summaries for each in summary.sample], call.settings["metrics"]
    )
    call.check_task(chosen, call.request(True))
    try:
        with engine_for("cpu", call.reading.threads) as engine:
            native = engine.evaluate_at(
                site,
                partitions,
                _core.Task[chosen],
                site.step_bytes,
                site.least_calls,
                call.options,
                call.arguments["progress"],
            )
    except InputError as error:
        raise _placed(error, summaries, filtered=bool(call.reading.where)) from None
    native.set_backend("cuda" if "cuda" in site.backends else "cpu", sorted(site.failures))
    files = {"files": list(dict.fromkeys(part.file for part in parts))} if parts else {}
    return Report(native, call.settings | first.origin | files)


def _placed(error: InputError, summaries: list[Summary], filtered: bool) -> InputError:
    row = error.row
    for summary in summaries:
        if row is None or summary.part is None:
            break
        if row < summary.rows:
            number = row + 1 + (summary.part.rows.start if summary.part.rows else 0)
            place = summary.part.file if filtered else f"row {number} of {summary.part.file}"
            return InputError(f"{error.problem}, first in {place}", error.advice)
        row -= summary.rows
    return error
