"""`bulkmetrics.best_threshold`."""

from contextlib import ExitStack
from typing import Any, Unpack

from bulkmetrics import _core
from bulkmetrics._columns.request import Request
from bulkmetrics._errors import InputError
from bulkmetrics._io.features import columns_to_suggest
from bulkmetrics._options import ThresholdOptions
from bulkmetrics._report import Report
from bulkmetrics._run.call import Call
from bulkmetrics._run.settings import as_float
from bulkmetrics._signatures import show_options


@show_options()
def best_threshold(data: Any = None, **arguments: Unpack[ThresholdOptions]) -> Report:
    """Find the best of all thresholds, overall and for each slice.

    The report has `threshold`, and there the total `cost`, `precision`, `recall`, `f1` and the
    `saving` against the default threshold. The same names after `test_` or `out_of_bag_` judge the
    threshold on rows that did not choose it. `data` is as for `evaluate`, and the `threshold`
    option sets the default threshold.
    """
    call = Call(ThresholdOptions, arguments)
    goal: dict[str, Any] = {
        name: as_float(name, call.arguments[name]) for name in ("cost_fp", "cost_fn")
    }
    for name in ("beta", "min_precision", "min_recall"):
        goal[name] = None if call.arguments[name] is None else as_float(name, call.arguments[name])
    test = call.arguments["test"]
    if call.arguments["task"] not in (None, "binary"):
        raise InputError("a threshold is chosen for a binary task", "leave out `task`")
    if call.arguments["score"] is None:
        hint = columns_to_suggest(data, call.read_options)
        raise InputError(f"there are no scores{hint}", "pass `score`")
    with ExitStack() as stack:
        request = Request(data is not None, call.arguments)
        if test is not None:
            request.require_names("test")
        table = stack.enter_context(call.table(data, request, "binary"))
        settings, second = table.origin | goal, None
        if test is not None:
            again = Request(True, call.arguments)
            tested = stack.enter_context(
                call.table(test, again, "binary", input=1, labels_from=None, id=None)
            )
            settings["test"], second = tested.origin.get("files", True), tested.native
        native_goal = _core.ThresholdGoal(**goal)
        return call.run(_core.Engine.best_threshold, table.native, second, native_goal, **settings)
