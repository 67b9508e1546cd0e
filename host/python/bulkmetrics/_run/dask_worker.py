"""The tasks that run on Dask's workers. Each returns a small head, and then what it stores."""

from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import urlsplit

from bulkmetrics import _core
from bulkmetrics._errors import NoRowsError
from bulkmetrics._io.load import loaded
from bulkmetrics._io.query import count_texts
from bulkmetrics._io.tables import TextCounts
from bulkmetrics._options import EvaluateOptions
from bulkmetrics._run.call import Call, column_names_of
from bulkmetrics._run.engine import engine_for
from bulkmetrics._run.stream import table_of_batch
from bulkmetrics._run.task import Outcomes


@dataclass(frozen=True)
class Part:
    file: str
    rows: range | None = None


@dataclass(frozen=True)
class Summary:
    """Of a partition that has rows."""

    worker: str
    part: Part | None
    rows: int
    shape: bytes
    task: str | None
    sample: list[Outcomes]
    origin: dict[str, Any]


@dataclass(frozen=True)
class Done:
    worker: str
    reply: bytes
    filled: list[bool]  # For each output, whether it holds anything.
    backend: str
    failure: str  # Of the GPU.


def _address() -> str:
    from distributed import get_worker

    return str(get_worker().address)


def count_part_texts(arguments: dict[str, Any], part: Part) -> TextCounts:
    call = Call(EvaluateOptions, arguments)
    return count_texts(part.file, call.request(True), replace(call.reading, rows=part.rows))


def load_partition(
    arguments: dict[str, Any], source: Any, text_counts: TextCounts | None
) -> tuple[Summary | None, bytes]:
    """`source` is a `Part` or a table."""
    call = Call(EvaluateOptions, arguments)
    request = call.request(True)
    part = source if isinstance(source, Part) else None
    reading = replace(
        call.reading, rows=part.rows if part else None, partial=True, text_counts=text_counts
    )
    try:
        with loaded(part.file if part else source, request, reading) as origin:
            if request.label.values[0].is_empty:
                return None, b""
            table, sample = table_of_batch(call, request)
            with call.engine() as engine:
                packed, rows, shape = engine.pack(table)
    except NoRowsError:
        return None, b""
    origin = {**origin, "columns": column_names_of(request)}
    return Summary(_address(), part, rows, shape, call.stated_task(request), sample, origin), packed


def own_gpu(address: str, workers: list[str], gpus: int) -> int:
    """The workers of one host take its GPUs in turn."""
    host = urlsplit(address).hostname
    return sum(other < address and urlsplit(other).hostname == host for other in workers) % gpus


def run_step(
    settings: tuple[str, int, int, list[str]], step: bytes, order: bytes, *inputs: bytes
) -> tuple[Any, ...]:
    device, threads, step_bytes, workers = settings
    gpus = _core.gpu_count() if device in ("auto", "cuda") else 0
    gpu = own_gpu(_address(), workers, gpus) if gpus else None
    with engine_for(device, threads, gpu) as engine:
        reply, outputs, backend, failure = engine.run_step(
            step, order, list(map(bytes, inputs)), step_bytes
        )
    return Done(_address(), reply, list(map(bool, outputs)), backend, failure), *outputs
