"""`bulkmetrics.learning_curve` and `bulkmetrics.validation_curve`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal

from bulkmetrics import _core
from bulkmetrics._api.evaluate import shared_call
from bulkmetrics._columns.request import Request
from bulkmetrics._columns.values import Kind
from bulkmetrics._errors import InputError
from bulkmetrics._report import Report
from bulkmetrics._run.settings import choice


def learning_curve(
    data: Any = None,
    X: Any = None,
    y: Any = None,
    *,
    size: Any = None,
    split: Any = None,
    sizes: Sequence[float] = (0.1, 0.2, 0.4, 0.7, 1.0),
    cv: Any = 5,
    groups: Any = None,
    n_jobs: int | None = None,
    **arguments: Any,
) -> Report:
    """Set training against validation metrics by training size, and say how the model fits.

    A result's slice is `{size column: ..., "split": "train" or "validation"}`. With `fold` or
    `repeat` it is a mean over the folds. `findings` hold the reading and its rule.

    Args:
        data: Predictions, as for `evaluate`; or a scikit-learn estimator, with `X` and `y`.
        size: The column with the number of rows that each prediction's model was trained on.
        split: The column that says "train" or "validation".
        sizes: For an estimator, numbers of rows, or floats that are shares of the training rows.
        cv, groups, n_jobs: For an estimator, as for `cross_validate`.
        **arguments: Those of `evaluate`, less slices and figures.
    """
    if X is not None or hasattr(data, "fit"):
        from bulkmetrics._api.fitting import Fitting

        shared_call("learning_curve", arguments)
        fitting = Fitting(data, X, y, cv, groups, n_jobs, arguments)
        size, split, arguments = fitting.along(fitting.by_size(sizes))
        data = None
    return _curve("learning_curve", data, ("size", size), split, "auto", arguments)


def validation_curve(
    data: Any = None,
    X: Any = None,
    y: Any = None,
    *,
    parameter: Any = None,
    split: Any = None,
    simpler: Literal["auto", "lower", "higher"] = "auto",
    values: Sequence[Any] | None = None,
    cv: Any = 5,
    groups: Any = None,
    n_jobs: int | None = None,
    **arguments: Any,
) -> Report:
    """The same as `learning_curve` over a hyperparameter, with the best value and a simpler one.

    `report.finding("best_value")` and `report.finding("one_standard_error")` have those values in
    their slices. The first metric decides them.

    Args:
        data: Predictions, as for `evaluate`; or a scikit-learn estimator, with `X` and `y`.
        parameter: The column with the hyperparameter's value; for an estimator, its name.
        split: The column that says "train" or "validation".
        simpler: Which values give simpler models. "auto" takes the end that trains worse.
        values: For an estimator, the values to try.
        cv, groups, n_jobs: For an estimator, as for `cross_validate`.
        **arguments: Those of `evaluate`, less slices and figures.
    """
    choice(_core.Simpler, "simpler", simpler)
    name = "parameter"
    if X is not None or hasattr(data, "fit"):
        from bulkmetrics._api.fitting import Fitting

        if not isinstance(parameter, str) or values is None or len(values) == 0:
            raise InputError(
                "an estimator needs a parameter to vary", "pass `parameter` and `values`"
            )
        shared_call("validation_curve", arguments)
        fitting = Fitting(data, X, y, cv, groups, n_jobs, arguments)
        name = parameter
        parameter, split, arguments = fitting.along(fitting.by_value(name, values))
        data = None
    return _curve("validation_curve", data, (name, parameter), split, simpler, arguments)


def _curve(
    entry: str,
    data: Any,
    parameter: tuple[str, Any],
    split: Any,
    simpler: str,
    arguments: dict[str, Any],
) -> Report:
    name, column = parameter
    if column is None or split is None:
        raise InputError("the predictions are not tagged", f"pass `{name}` and `split`")
    call = shared_call(entry, arguments)
    request = Request(data is not None, call.arguments)
    tags = request.add("parameter", Kind.SLICE, column)
    tags.values = [replace(part, name=part.name or name) for part in tags.values]
    request.add("split", Kind.SLICE, split)
    with call.table(data, request) as table:
        learning = entry == "learning_curve"
        return call.run(
            _core.Engine.curve, table.native, learning, _core.Simpler[simpler], **table.origin
        )
