"""What the workers of any cluster do: load a partition, and run the engine's tasks."""

from dataclasses import dataclass, replace
from typing import Any

from bulkmetrics._errors import NoRowsError
from bulkmetrics._io.load import load_columns
from bulkmetrics._io.options import ReadOptions, Traits
from bulkmetrics._io.paths import File
from bulkmetrics._options import EvaluateOptions
from bulkmetrics._run.call import Call, names_by_role
from bulkmetrics._run.engine import engine_for
from bulkmetrics._run.stream import table_of_batch
from bulkmetrics._run.task import LabelSample


@dataclass(frozen=True)
class PartitionInfo:
    """What the client learns about a loaded partition that has rows."""

    source: File | None
    rows: int
    shape: bytes
    task: str | None
    sample: list[LabelSample]
    origin: dict[str, Any]
    warnings: list[dict[str, str]]
    outcomes: set[str]


@dataclass(frozen=True)
class Resources:
    """What each task may use."""

    device: str
    threads: int
    task_bytes: int


@dataclass(frozen=True)
class TaskResult:
    reply: bytes
    backend: str
    failure: str  # It says why the GPU was given up, and is usually empty.


def options_of_part(call: Call, number: int, first_row: int = 0) -> ReadOptions:
    """A partition that is loaded in pieces says at which of its rows each piece starts."""
    entry = (number << 32) + first_row
    return replace(
        call.read_options, partial=True, part=number + (first_row << 16), first_entry=entry
    )


def load_partition(
    arguments: dict[str, Any], data: Any, number: int, traits: Traits | None, first_row: int = 0
) -> tuple[PartitionInfo | None, bytes]:
    """`data` is a `File` or a table. It gives the rows as the engine packs them."""
    call = Call(EvaluateOptions, arguments)
    request = call.request(True)
    source = data if isinstance(data, File) else None
    options = replace(options_of_part(call, number, first_row), traits=traits)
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
        source, rows, shape, task, sample, origin, options.warnings, call.outcomes
    ), packed


def run_task(
    resources: Resources, gpu: int | None, function: bytes, arguments: bytes, inputs: list[bytes]
) -> tuple[TaskResult, list[bytes]]:
    with engine_for(resources.device, resources.threads, gpu) as engine:
        reply, outputs, backend, failure = engine.run_task(
            function, arguments, inputs, resources.task_bytes
        )
    return TaskResult(reply, backend, failure), outputs
