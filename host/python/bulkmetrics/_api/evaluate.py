"""`bulkmetrics.evaluate`."""

from collections.abc import Mapping
from typing import Any, Unpack

from bulkmetrics import _core
from bulkmetrics._errors import InputError
from bulkmetrics._io.load import load_columns
from bulkmetrics._io.tables import is_dask, is_spark
from bulkmetrics._options import EvaluateOptions
from bulkmetrics._report import Report
from bulkmetrics._run.call import Call
from bulkmetrics._run.grids import request_of
from bulkmetrics._run.stream import Stream
from bulkmetrics._signatures import declarations, show_options


@show_options()
def evaluate(data: Any = None, **arguments: Unpack[EvaluateOptions]) -> Report:
    """Compute metrics with confidence intervals, overall and for each slice.

    Column arguments are arrays or, with `data`, column names. `score`, `class_scores`,
    `prediction`, `value` and `threshold` also take `{model name: ...}`; the models are then ranked
    and compared on the same resamples.

    Args:
        data: A table, a Dask or Spark DataFrame, a path, a glob, a folder or a list of paths.

    Raises:
        InputError: The message names the column and the row at fault.
        DeviceError: A CUDA call failed on a GPU that was asked for or holds the data.
        StorageError: The temporary folder has no room for the rows that do not fit in memory.
    """
    for name in arguments.keys() - declarations(EvaluateOptions):
        raise TypeError(f"evaluate() got an unexpected keyword argument {name!r}")
    call = Call(EvaluateOptions, arguments, data)
    data = call.data
    if call.arguments["qrels"] is not None:
        return _evaluate_runs(call, data, arguments)
    if is_spark(data):
        from bulkmetrics._run.spark import evaluate_dataframe

        return evaluate_dataframe(call, data)
    if call.arguments["scheduler"] is not None or is_dask(data):
        from bulkmetrics._run.dask import evaluate_partitions

        return evaluate_partitions(call, data)
    stream = Stream(call)
    with (
        request_of(call, data is not None) as request,
        load_columns(data, request, call.read_options, stream.add) as origin,
    ):
        return stream.evaluate(request, origin)


def _evaluate_runs(call: Call, runs: Any, arguments: Mapping[str, Any]) -> Report:
    from bulkmetrics._io.runs import COLUMNS, read_runs

    others = ("value", "labels_from", "scheduler", "training_run", "columns")
    for name in (*COLUMNS, *others):
        given = arguments.get(name)
        if given is not None and (name != "task" or given != "ranking"):
            raise InputError(f"runs and qrels leave no use for {name}", f"leave out `{name}`")
    table, files = read_runs(
        runs, arguments["qrels"], call.arguments["lower_is_better"], call.read_options
    )
    warnings = call.read_options.warnings
    call = Call(EvaluateOptions, {**arguments, **COLUMNS, "lower_is_better": False})
    call.read_options.warnings.extend(warnings)
    with call.table(table, call.request(True)) as loaded:
        return call.run(_core.Engine.evaluate, loaded.native, **(loaded.origin | files))
