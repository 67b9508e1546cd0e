"""Drop-ins for regression."""

from typing import Any

import numpy as np

from bulkmetrics._columns.values import Kind
from bulkmetrics._errors import InputError
from bulkmetrics.metrics._common import (
    Floats,
    by_position,
    check_choice,
    each_column,
    run,
    warn_undefined,
    width,
)

_UNIFORM = "uniform_average"


def _outputs(y_true: Any, y_pred: Any, weight: Any, *metrics: str, strict: bool = False) -> Floats:
    """The values, with a row for each metric and a column for each output.

    If `strict`, an undefined value is an error.
    """
    truth, predicted = (each_column(by_position(data, Kind.NUMBER)) for data in (y_true, y_pred))
    if len(truth) != len(predicted):
        raise InputError(f"y_true has {len(truth)} outputs but y_pred has {len(predicted)}")
    reports = [
        run(a, weight, *metrics, prediction=b, task="regression")
        for a, b in zip(truth, predicted, strict=True)
    ]
    for result in (each for report in reports if strict for each in report.results):
        if np.isnan(result.value):
            raise InputError(f"{result.metric} is undefined: {result.note}")
    return np.array([[report.get(metric).value for report in reports] for metric in metrics])


def _one_output(y_true: Any, y_pred: Any, weight: Any, metric: str) -> float:
    if width(by_position(y_true, Kind.NUMBER)) > 1:
        raise InputError(f"{metric} takes one output")
    return float(_outputs(y_true, y_pred, weight, metric, strict=True)[0, 0])


def _combined(values: Floats, multioutput: Any) -> Any:
    if not isinstance(multioutput, str):
        if len(multioutput) != len(values):
            raise InputError(f"there are {len(multioutput)} weights for {len(values)} outputs")
        return float(np.average(values, weights=multioutput))
    check_choice("multioutput", multioutput, ("raw_values", "uniform_average"))
    return values if multioutput == "raw_values" else float(np.average(values))


def mean_absolute_error(
    y_true: Any, y_pred: Any, *, sample_weight: Any = None, multioutput: Any = _UNIFORM
) -> Any:
    """The mean of |y_true - y_pred|."""
    return _combined(_outputs(y_true, y_pred, sample_weight, "mae")[0], multioutput)


def mean_squared_error(
    y_true: Any, y_pred: Any, *, sample_weight: Any = None, multioutput: Any = _UNIFORM
) -> Any:
    """The mean of (y_true - y_pred) squared."""
    return _combined(_outputs(y_true, y_pred, sample_weight, "mse")[0], multioutput)


def root_mean_squared_error(
    y_true: Any, y_pred: Any, *, sample_weight: Any = None, multioutput: Any = _UNIFORM
) -> Any:
    """The square root of each output's mean squared error."""
    return _combined(_outputs(y_true, y_pred, sample_weight, "rmse")[0], multioutput)


def root_mean_squared_log_error(
    y_true: Any, y_pred: Any, *, sample_weight: Any = None, multioutput: Any = _UNIFORM
) -> Any:
    """The root mean squared error of log(1 + y)."""
    values = _outputs(y_true, y_pred, sample_weight, "rmsle", strict=True)[0]
    return _combined(values, multioutput)


def mean_squared_log_error(
    y_true: Any, y_pred: Any, *, sample_weight: Any = None, multioutput: Any = _UNIFORM
) -> Any:
    """The mean squared error of log(1 + y)."""
    values = _outputs(y_true, y_pred, sample_weight, "rmsle", strict=True)[0]
    return _combined(values**2, multioutput)


def median_absolute_error(
    y_true: Any, y_pred: Any, *, sample_weight: Any = None, multioutput: Any = _UNIFORM
) -> Any:
    """The median of |y_true - y_pred|."""
    values = _outputs(y_true, y_pred, sample_weight, "median_absolute_error", strict=True)[0]
    return _combined(values, multioutput)


def mean_pinball_loss(
    y_true: Any,
    y_pred: Any,
    *,
    sample_weight: Any = None,
    alpha: float = 0.5,
    multioutput: Any = _UNIFORM,
) -> Any:
    """The loss of a forecast of the quantile `alpha`."""
    return _combined(
        _outputs(y_true, y_pred, sample_weight, f"pinball@{float(alpha)}")[0], multioutput
    )


def mean_absolute_percentage_error(
    y_true: Any, y_pred: Any, *, sample_weight: Any = None, multioutput: Any = _UNIFORM
) -> Any:
    """The mean of |y_true - y_pred| / |y_true|, where a label of 0 counts as float64's epsilon."""
    values = _outputs(y_true, y_pred, sample_weight, "mape")[0]
    if np.isnan(values).any():
        truth, predicted = (
            np.column_stack([part.on_host() for part in by_position(data, Kind.NUMBER).parts])
            for data in (y_true, y_pred)
        )
        shift = np.where(truth == 0, np.finfo(float).eps, 0)
        values = _outputs(truth + shift, predicted + shift, sample_weight, "mape")[0]
    return _combined(values, multioutput)


def mean_poisson_deviance(y_true: Any, y_pred: Any, *, sample_weight: Any = None) -> float:
    """The loss of predicted counts, which must be above 0."""
    return _one_output(y_true, y_pred, sample_weight, "poisson_deviance")


def mean_gamma_deviance(y_true: Any, y_pred: Any, *, sample_weight: Any = None) -> float:
    """A loss of relative errors, for labels and predictions above 0."""
    return _one_output(y_true, y_pred, sample_weight, "gamma_deviance")


def max_error(y_true: Any, y_pred: Any) -> float:
    """The largest |y_true - y_pred|."""
    return _one_output(y_true, y_pred, None, "max_error")


def _explained(
    truth: Any, weight: Any, values: Floats, is_perfect: Any, multioutput: Any, force_finite: bool
) -> Any:
    """Combines shares of the variance, of which those of constant labels are NaN."""
    constant = np.isnan(values)
    if isinstance(multioutput, str) and multioutput == "variance_weighted":
        # Any model's mse is the variance times 1 - r2. For one that predicts a constant that
        # factor is at least 1, so dividing by it loses no precision.
        zeros = np.broadcast_to(np.int8(0), (truth.parts[0].shape[0], len(values)))
        r2, mse = _outputs(truth, zeros, weight, "r2", "mse")
        variances = np.where(constant, 0, mse / (1 - r2))
        multioutput = variances if variances.any() else _UNIFORM
    if_perfect, otherwise = (1.0, 0.0) if force_finite else (np.nan, -np.inf)
    return _combined(
        np.where(constant, np.where(is_perfect, if_perfect, otherwise), values), multioutput
    )


def r2_score(
    y_true: Any,
    y_pred: Any,
    *,
    sample_weight: Any = None,
    multioutput: Any = _UNIFORM,
    force_finite: bool = True,
) -> Any:
    """1 less the mean squared error over the variance of y_true."""
    truth = by_position(y_true, Kind.NUMBER)
    values, errors = _outputs(truth, y_pred, sample_weight, "r2", "mse")
    if truth.parts[0].shape[0] < 2:
        warn_undefined("r2 is undefined for fewer than two samples")
        return float("nan")
    return _explained(truth, sample_weight, values, errors == 0, multioutput, force_finite)


def explained_variance_score(
    y_true: Any,
    y_pred: Any,
    *,
    sample_weight: Any = None,
    multioutput: Any = _UNIFORM,
    force_finite: bool = True,
) -> Any:
    """1 less the variance of the errors over that of y_true."""
    truth = by_position(y_true, Kind.NUMBER)
    values, r2 = _outputs(truth, y_pred, sample_weight, "explained_variance", "r2")
    if (np.isnan(values) & ~np.isnan(r2)).any():
        raise InputError("the predictions are too far off the labels; subtract their offset")
    # Constant labels are explained by constant predictions, whose own r2 is then undefined too.
    is_perfect = np.isnan(values).any() and np.isnan(
        _outputs(y_pred, y_pred, sample_weight, "r2")[0]
    )
    return _explained(truth, sample_weight, values, is_perfect, multioutput, force_finite)
