"""`bulkmetrics.evaluate`."""

from typing import Any, Unpack

from bulkmetrics._io.load import load_columns
from bulkmetrics._io.tables import is_dask
from bulkmetrics._options import EvaluateOptions
from bulkmetrics._report import Report
from bulkmetrics._run.call import Call
from bulkmetrics._run.stream import Stream
from bulkmetrics._signatures import declarations, show_options


@show_options(catch_all=False)
def evaluate(data: Any = None, **arguments: Unpack[EvaluateOptions]) -> Report:
    """Compute metrics with confidence intervals, overall and for each slice.

    Column arguments are arrays or, with `data`, column names. `score`, `class_scores`,
    `prediction` and `threshold` also take `{model name: ...}`; each later model is compared with
    the first on the same resamples.

    Args:
        data: A table, a Dask DataFrame, a path, a glob, a folder or a list of paths.

    Raises:
        InputError: The message names the column and the row at fault.
        DeviceError: A CUDA call failed on a GPU that was asked for or holds the data.
        StorageError: The temporary folder has no room for the rows that do not fit in memory.
    """
    for name in arguments.keys() - declarations(EvaluateOptions):
        raise TypeError(f"evaluate() got an unexpected keyword argument {name!r}")
    call = Call(EvaluateOptions, arguments, data)
    if call.arguments["scheduler"] is not None or is_dask(data):
        from bulkmetrics._run.dask import evaluate_partitions

        return evaluate_partitions(call, data)
    request = call.request(data is not None)
    stream = Stream(call)
    with load_columns(data, request, call.read_options, stream.add) as origin:
        return stream.evaluate(request, origin)
