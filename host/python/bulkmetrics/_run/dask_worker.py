"""The tasks that run on Dask's workers.

The first item of a task's result is small and goes to the client. The rest stay on the cluster.
"""

import os
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import urlsplit

from bulkmetrics import _core
from bulkmetrics._errors import InputError, NoRowsError
from bulkmetrics._io.load import load_columns
from bulkmetrics._io.options import ReadOptions, Traits
from bulkmetrics._io.paths import File
from bulkmetrics._io.query import text_traits
from bulkmetrics._options import EvaluateOptions
from bulkmetrics._run.call import Call, names_by_role
from bulkmetrics._run.engine import engine_for
from bulkmetrics._run.stream import table_of_batch
from bulkmetrics._run.task import LabelSample


@dataclass(frozen=True)
class PartitionInfo:
    """What the client learns about a loaded partition that has rows."""

    worker: str
    source: File | None
    rows: int
    shape: bytes
    task: str | None
    sample: list[LabelSample]
    origin: dict[str, Any]
    warnings: list[dict[str, str]]
    outcomes: set[str]


@dataclass(frozen=True)
class TaskResult:
    worker: str
    reply: bytes
    filled: list[bool]  # It says for each output whether that holds anything.
    backend: str
    failure: str  # It says why the GPU was given up, and is usually empty.


def _address() -> str:
    from distributed import get_worker

    return str(get_worker().address)


def options_of_part(call: Call, number: int) -> ReadOptions:
    return replace(call.read_options, partial=True, part=number, first_entry=number << 32)


def partition_traits(arguments: dict[str, Any], file: File) -> Traits:
    call = Call(EvaluateOptions, arguments)
    return text_traits(file, call.request(True), call.read_options)


def locate_error(
    arguments: dict[str, Any], traits: Traits, file: File, error: InputError
) -> InputError:
    call = Call(EvaluateOptions, arguments)
    try:
        with load_columns(file, call.request(True), replace(call.read_options, traits=traits)):
            raise error
    except InputError as located:
        return located


def load_partition(
    arguments: dict[str, Any], data: Any, number: int, traits: Traits | None
) -> tuple[PartitionInfo | None, bytes]:
    """`data` is a `File` or a table."""
    call = Call(EvaluateOptions, arguments)
    request = call.request(True)
    source = data if isinstance(data, File) else None
    options = replace(options_of_part(call, number), traits=traits)
    try:
        with load_columns(data, request, options) as origin:
            if request.is_empty:
                return None, b""
            table, sample = table_of_batch(call, request)
            with call.engine() as engine:
                packed, rows, shape = engine.pack(table)
    except NoRowsError:
        return None, b""
    origin = {**origin, "columns": names_by_role(request)}
    task = call.stated_task(request)
    return PartitionInfo(
        _address(), source, rows, shape, task, sample, origin, options.warnings, call.outcomes
    ), packed


def visible_gpus() -> str | None:
    return os.environ.get("CUDA_VISIBLE_DEVICES")


def gpu_of_worker(address: str, workers: dict[str, str | None], gpus: int) -> int:
    """The workers of one host that have the same `visible_gpus` take those in turn.

    Under dask-cuda each worker lists them in an order of its own, and so takes its first.
    """
    own = urlsplit(address).hostname, workers.get(address)
    return (
        sum(
            other < address and (urlsplit(other).hostname, visible) == own
            for other, visible in workers.items()
        )
        % gpus
    )


def run_task(
    settings: tuple[str, int, int, dict[str, str | None]],
    function: bytes,
    arguments: bytes,
    *inputs: bytes,
) -> tuple[Any, ...]:
    device, threads, task_bytes, workers = settings
    gpus = _core.gpu_count() if device in ("auto", "cuda") else 0
    gpu = gpu_of_worker(_address(), workers, gpus) if gpus else None
    with engine_for(device, threads, gpu) as engine:
        reply, outputs, backend, failure = engine.run_task(
            function, arguments, list(map(bytes, inputs)), task_bytes
        )
    return TaskResult(_address(), reply, list(map(bool, outputs)), backend, failure), *outputs
