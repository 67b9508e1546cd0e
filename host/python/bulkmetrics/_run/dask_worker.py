"""The tasks that run on Dask's workers.

The first item of a task's result is small and goes to the client. It names the worker, and says
which of the other items hold anything. Those stay on the cluster.
"""

import os
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

from bulkmetrics import _core
from bulkmetrics._errors import InputError
from bulkmetrics._io.load import load_columns
from bulkmetrics._io.options import Traits
from bulkmetrics._io.paths import File
from bulkmetrics._io.query import text_traits
from bulkmetrics._options import EvaluateOptions
from bulkmetrics._run import cluster_tasks
from bulkmetrics._run.call import Call


def _address() -> str:
    from distributed import get_worker

    return str(get_worker().address)


def _with_head(result: object, outputs: list[bytes]) -> tuple[Any, ...]:
    return (result, _address(), list(map(bool, outputs))), *outputs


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
) -> tuple[Any, ...]:
    info, packed = cluster_tasks.load_partition(arguments, data, number, traits)
    return _with_head(info, [packed])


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
    resources: cluster_tasks.Resources,
    workers: dict[str, str | None],
    function: bytes,
    arguments: bytes,
    *inputs: bytes,
) -> tuple[Any, ...]:
    gpus = _core.gpu_count() if resources.device in ("auto", "cuda") else 0
    gpu = gpu_of_worker(_address(), workers, gpus) if gpus else None
    held = list(map(bytes, inputs))
    return _with_head(*cluster_tasks.run_task(resources, gpu, function, arguments, held))
