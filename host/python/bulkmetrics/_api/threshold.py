"""`bulkmetrics.best_threshold`."""

from contextlib import ExitStack
from typing import Any

from bulkmetrics import _core
from bulkmetrics._api.evaluate import shared_call
from bulkmetrics._columns.request import Request
from bulkmetrics._errors import InputError
from bulkmetrics._report import Report
from bulkmetrics._run.settings import number


def best_threshold(
    data: Any = None,
    *,
    cost_fp: float = 1,
    cost_fn: float = 1,
    beta: float | None = None,
    min_precision: float | None = None,
    min_recall: float | None = None,
    test: Any = None,
    **arguments: Any,
) -> Report:
    """Find the best of all thresholds, overall and for each slice.

    The report has `threshold`, and there the total `cost`, `precision`, `recall`, `f1` and the
    `saving` against the default threshold. The same names after `test_` or `out_of_bag_` judge the
    threshold on rows that did not choose it.

    Args:
        data: As for `evaluate`.
        cost_fp: The cost of a false positive.
        cost_fn: The cost of a false negative.
        beta: Choose for the best F-beta in place of the least cost.
        min_precision: Choose for the most recall with at least this precision.
        min_recall: Choose for the most precision with at least this recall.
        test: Another table or file with the same columns, to judge the threshold on.
        **arguments: Those of `evaluate` for binary scores. `threshold` is the default one.
    """
    goal: dict[str, Any] = {
        "cost_fp": number("cost_fp", cost_fp),
        "cost_fn": number("cost_fn", cost_fn),
        "beta": beta,
        "min_precision": min_precision,
        "min_recall": min_recall,
    }
    goal = {name: None if value is None else number(name, value) for name, value in goal.items()}
    call = shared_call("best_threshold", arguments)
    if call.arguments["task"] not in (None, "binary"):
        raise InputError("a threshold is chosen for a binary task", "leave out `task`")
    if call.arguments["score"] is None:
        raise InputError("there are no scores", "pass `score`")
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
        return call.run(
            _core.Engine.best_threshold,
            table.native,
            second,
            _core.ThresholdGoal(**goal),
            **settings,
        )
