"""`bulkmetrics.bias_variance`."""

from typing import Any, Unpack

from bulkmetrics import _core
from bulkmetrics._columns.request import Request
from bulkmetrics._errors import InputError
from bulkmetrics._io.features import expand
from bulkmetrics._options import BiasVarianceOptions
from bulkmetrics._report import Report
from bulkmetrics._run.call import Call
from bulkmetrics._signatures import show_options

_TASKS = {None: None, "squared": "regression", "zero_one": "multiclass"}


@show_options()
def bias_variance(data: Any = None, **arguments: Unpack[BiasVarianceOptions]) -> Report:
    """Split the loss on the same rows, over many training runs, into bias and variance.

    The report has `loss`, `bias` and `variance`. For the squared loss `bias` is squared, and the
    two add up to `loss`. For the 0-1 loss, `bias` and `net_variance` do. `data` is as for
    `evaluate`.
    """
    if "runs" not in arguments:
        raise TypeError("bias_variance() missing 1 required keyword-only argument: 'runs'")
    runs, loss = arguments["runs"], arguments.get("loss")
    if loss not in _TASKS:
        raise InputError(f'there is no loss "{loss}"', "`loss` takes squared or zero_one")
    call = Call(BiasVarianceOptions, arguments)
    listed = runs if isinstance(runs, list | tuple) else [runs]
    if data is not None and all(isinstance(name, str) for name in listed):
        others = Request(True, call.arguments, labelled=False).names()
        runs = expand(data, runs, others, call.read_options)
    request = Request(data is not None, {**call.arguments, "prediction": {"runs": runs}})

    def task_of(request: Request) -> str:
        try:
            return "regression" if call.infer_task(request) == "regression" else "multiclass"
        except InputError as error:
            raise InputError(error.problem, "say `loss=zero_one` or `loss=squared`") from None

    with call.table(data, request, _TASKS[loss] or task_of, runs=True) as table:
        name = "squared" if table.task == "regression" else "zero_one"
        return call.run(_core.Engine.bias_variance, table.native, loss=name, **table.origin)
