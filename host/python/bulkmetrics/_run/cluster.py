"""Evaluates on a cluster. The engine says which tasks to run, and a scheduler runs them."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any

from bulkmetrics import _core
from bulkmetrics._errors import InputError
from bulkmetrics._io.reader import name_key, no_such_column
from bulkmetrics._io.selection import Selection
from bulkmetrics._report import Report
from bulkmetrics._run.call import Call
from bulkmetrics._run.cluster_tasks import PartitionInfo, Resources, TaskResult
from bulkmetrics._run.engine import engine_for, read_device
from bulkmetrics._run.task import task_of_samples

Handle = Any  # It stands for bytes that stay on the cluster. None stands for no bytes.
Calls = list[tuple[bytes, list[Handle]]]  # Each has its arguments and its inputs.


class Scheduler(ABC):
    """Runs each stage of the engine's work as one task for each call."""

    place: str  # It says in the report where the work was done.

    def __init__(self, call: Call, memory_of_task: int, min_tasks: int) -> None:
        device, threads = str(call.arguments["device"]), call.read_options.threads or 1
        # The other half of the memory holds the task's outputs.
        self.resources = Resources(device, threads, max(memory_of_task // 2, 1))
        self.min_tasks = min_tasks
        self.backends: set[str] = set()
        self.failures: set[str] = set()

    @abstractmethod
    def results(
        self, function: bytes, calls: Calls, has_outputs: bool
    ) -> Iterator[tuple[TaskResult, list[Handle]]]:
        """Yields the result and the outputs of each call in turn."""

    def run(
        self, function: bytes, calls: Calls, has_outputs: bool
    ) -> Iterator[tuple[bytes, list[Handle]]]:
        for result, outputs in self.results(function, calls, has_outputs):
            self.backends.add(result.backend)
            self.failures.update(filter(None, [result.failure]))
            yield result.reply, outputs


def check_call(call: Call, system: str) -> None:
    """Refuses what needs all rows in one place."""
    read_device(str(call.arguments["device"]))
    if call.read_options.labels_from is not None or call.read_options.id:
        raise InputError(
            "labels_from cannot join partitions", f"merge the two tables with {system}"
        )
    if call.arguments["id"] is not None and not call.read_options.is_long:
        raise InputError("ids cannot be compared across partitions", "leave out `id`")
    if call.read_options.is_long:
        raise InputError("long format needs all rows at once", f"pivot the table with {system}")
    if "sample" in call.arguments:
        raise InputError("logs need all rows at once", "leave out `scheduler`")
    if call.function is not None:
        raise InputError("a function needs all rows at once", "write it as a formula")
    call.request(True).require_names("partitioned")


def columns_in_use(call: Call, columns: Sequence[Any]) -> list[Any]:
    options, keys = call.read_options, set(map(name_key, columns))

    def keys_of(name: str) -> set[str]:
        return {name_key(name), name_key(name.partition(".")[0])} & keys

    names = call.request(True).names()
    for name in names:
        if not keys_of(name) and options.computed_name(name, may_be_slice=True) is None:
            raise no_such_column(name, map(str, columns), "the table")
    for mention in Selection(options).mentions if options.has_sql else []:
        names += [mention[0], ".".join(mention)]
    wanted = set().union(*map(keys_of, names))
    return [column for column in columns if name_key(column) in wanted] or list(columns[:1])


def arguments_for_workers(call: Call) -> dict[str, Any]:
    """Loading needs no GPU, and a client or a progress function cannot be sent."""
    threads = call.read_options.threads or 1
    return call.arguments | {
        "device": "cpu",
        "scheduler": None,
        "progress": None,
        "threads": threads,
    }


def evaluate_loaded(
    call: Call, scheduler: Scheduler, loaded: list[tuple[PartitionInfo, Handle]], **origin: Any
) -> Report:
    if not loaded:
        is_filtered = bool(call.read_options.where)
        raise InputError("no row meets the condition" if is_filtered else "there are no rows")
    infos = [info for info, _ in loaded]
    samples = [each for info in infos for each in info.sample]
    task = infos[0].task or task_of_samples(samples, call.built_in)
    call.check_task(task, call.request(True))
    with engine_for("cpu", call.read_options.threads) as engine:
        native = engine.evaluate_on_cluster(
            scheduler,
            [(handle, info.rows, info.shape) for info, handle in loaded],
            _core.Task[task],
            scheduler.resources.task_bytes,
            scheduler.min_tasks,
            call.options,
            call.arguments["progress"],
        )
    backend = "cuda" if "cuda" in scheduler.backends else "cpu"
    native.set_backend(backend, scheduler.place, sorted(scheduler.failures))
    call.read_options.warnings.extend(warning for info in infos for warning in info.warnings)
    call.outcomes.update(*(info.outcomes for info in infos))
    return call.report(native, infos[0].origin | origin)
