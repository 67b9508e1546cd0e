"""`bulkmetrics.learning_curve` and `bulkmetrics.validation_curve`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Unpack

from bulkmetrics import _core
from bulkmetrics._columns.request import Request
from bulkmetrics._columns.values import Kind
from bulkmetrics._errors import InputError
from bulkmetrics._options import LearningCurveOptions, ValidationCurveOptions
from bulkmetrics._report import Report
from bulkmetrics._run.call import Call
from bulkmetrics._run.settings import as_choice
from bulkmetrics._signatures import show_options


@show_options()
def learning_curve(
    data: Any = None,
    X: Any = None,
    y: Any = None,
    *,
    sizes: Sequence[float] = (0.1, 0.2, 0.4, 0.7, 1.0),
    cv: Any = 5,
    groups: Any = None,
    n_jobs: int | None = None,
    **arguments: Unpack[LearningCurveOptions],
) -> Report:
    """Set training against validation metrics by training size, and say how the model fits.

    A result's slice is `{size column: ..., "split": "train" or "validation"}`. With `fold` or
    `repeat` it is a mean over the folds. `findings` hold the reading and its rule.

    Args:
        data: Predictions, as for `evaluate`; or a scikit-learn estimator, with `X` and `y`.
        sizes: For an estimator, numbers of rows, or floats that are shares of the training rows.
        cv, groups, n_jobs: For an estimator, as for `cross_validate`.
    """
    call = Call(LearningCurveOptions, arguments)  # Refuses a wrong option before any training.
    if X is None and not hasattr(data, "fit"):
        return _curve(call, data, "size", "size")
    from bulkmetrics._api.fitting import Trainer

    trainer = Trainer(data, X, y, cv, groups, n_jobs, arguments)
    predicted = trainer.along(trainer.by_size(sizes), "size")
    return _curve(Call(LearningCurveOptions, predicted), None, "size", "size")


@show_options()
def validation_curve(
    data: Any = None,
    X: Any = None,
    y: Any = None,
    *,
    values: Sequence[Any] | None = None,
    cv: Any = 5,
    groups: Any = None,
    n_jobs: int | None = None,
    **arguments: Unpack[ValidationCurveOptions],
) -> Report:
    """The same as `learning_curve` over a hyperparameter, with the best value and a simpler one.

    `report.finding("best_value")` and `report.finding("one_standard_error")` have those values in
    their slices. The first metric decides them.

    Args:
        data: Predictions, as for `evaluate`; or a scikit-learn estimator, with `X` and `y`.
        values: For an estimator, the values to try. `parameter` is then the hyperparameter's name.
        cv, groups, n_jobs: For an estimator, as for `cross_validate`.
    """
    call = Call(ValidationCurveOptions, arguments)  # Refuses a wrong option before any training.
    as_choice(_core.Simpler, "simpler", call.arguments["simpler"])
    if X is None and not hasattr(data, "fit"):
        return _curve(call, data, "parameter", "parameter")
    from bulkmetrics._api.fitting import Trainer

    name = call.arguments["parameter"]
    if not isinstance(name, str) or values is None or len(values) == 0:
        raise InputError("an estimator needs a parameter to vary", "pass `parameter` and `values`")
    trainer = Trainer(data, X, y, cv, groups, n_jobs, arguments)
    predicted = trainer.along(trainer.by_value(name, values), "parameter")
    return _curve(Call(ValidationCurveOptions, predicted), None, "parameter", name)


def _curve(call: Call, data: Any, option: str, name: str) -> Report:
    """`option` holds the column along the curve, which is called `name` unless it has its own."""
    if call.arguments[option] is None or call.arguments["split"] is None:
        raise InputError("the predictions are not tagged", f"pass `{option}` and `split`")
    request = Request(data is not None, call.arguments)
    tags = request.add("parameter", Kind.SLICE, call.arguments[option])
    tags.values = [replace(part, name=part.name or name) for part in tags.values]
    request.add("split", Kind.SLICE, call.arguments["split"])
    simpler = _core.Simpler[call.arguments.get("simpler", "auto")]
    with call.table(data, request) as table:
        return call.run(_core.Engine.curve, table.native, option == "size", simpler, **table.origin)
