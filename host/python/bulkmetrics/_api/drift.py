"""`bulkmetrics.drift`."""

from functools import partial
from typing import Any, Unpack

from bulkmetrics import _core
from bulkmetrics._columns.request import Request
from bulkmetrics._columns.values import Kind
from bulkmetrics._errors import InputError
from bulkmetrics._io.features import add_features, refuse_lists
from bulkmetrics._io.tables import is_table
from bulkmetrics._options import DriftOptions
from bulkmetrics._report import Report
from bulkmetrics._run.call import Call
from bulkmetrics._run.settings import as_integer
from bulkmetrics._signatures import show_options


@show_options()
def drift(reference: Any, current: Any, **arguments: Unpack[DriftOptions]) -> Report:
    """Measure how far the current data has moved from the reference, and whether quality fell.

    The report has `psi`, `ks_distance` and `wasserstein` for each model's output and each feature,
    with `noise`. With `label` it also has the label rate and the metrics, with `reference`, and
    their changes as comparisons. `findings` say what it all amounts to.

    Args:
        reference: A table or files, as for `evaluate`, or simply an array of scores.
        current: The same, with the same columns, given by name. `labels_from` is for this one.
    """
    if not is_table(reference) and not is_table(current):
        if arguments.get("score") is not None:
            raise InputError("the two arrays are the scores", "leave out `score`, or pass tables")
        reference, current = {"score": reference}, {"score": current}
        arguments["score"] = "score"
    window = arguments.get("window")
    if not isinstance(window, str | None):
        raise InputError("the window is not the name of a column", "check `window`")
    call = Call(DriftOptions, arguments)
    bins = as_integer("bins", call.arguments["bins"])
    before, after = (Request(True, call.arguments, labelled=False) for _ in range(2))
    after.add("window", Kind.SLICE, window)
    after.require_names("current")
    add_features(reference, call.arguments, call.read_options, after.names(), before, after)
    # Only the current data is divided into windows and joined to its labels.
    sql = {name: text for name, text in call.read_options.slice_expr.items() if name != window}
    task = partial(_task_of, call)
    with (
        call.table(reference, before, task, slice_expr=sql, labels_from=None, id=None) as old,
        call.table(current, after, old.task, input=1) as new,
    ):
        refuse_lists(before)
        refuse_lists(after)
        origin = new.origin | {"reference": old.origin.get("files", True), "bins": bins}
        return call.run(_core.Engine.drift, old.native, new.native, bins, **origin)


def _task_of(call: Call, request: Request) -> str:
    """Features alone need no task, and regression is the one that asks nothing of them."""
    return call.infer_task(request) if request.models else "regression"
