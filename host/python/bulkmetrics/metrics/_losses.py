"""Drop-ins for probabilities and for regression."""

from typing import Any

import numpy as np

from bulkmetrics._columns.values import Converted, Kind
from bulkmetrics._errors import InputError
from bulkmetrics._records import Result
from bulkmetrics.metrics._common import (
    Floats,
    as_matrix,
    by_position,
    check_choice,
    each_column,
    run,
    run_binary,
    run_class_scores,
    run_with_greater_positive,
    warn_undefined,
    width,
)


def _loss(
    metric: str, y_true: Any, scores: Converted, weight: Any, labels: Any, positive: Any = None
) -> Result:
    truth = by_position(y_true)
    if width(truth) > 1:  # The labels are one-hot rows.
        flags = as_matrix(truth)
        marks = flags == 1
        if not ((marks | (flags == 0)).all() and (marks.sum(1) == 1).all()):
            raise InputError("each row of y_true must mark exactly one class")
        classes = (flags * 1).argmax(1)  # torch has no argmax of booleans.
        truth, labels = by_position(classes), range(flags.shape[1])
    if width(scores) > 1:
        report = run_class_scores(
            truth, scores, weight, None if labels is None else sorted(labels), metric
        )
    elif positive is None:
        report = run_with_greater_positive(truth, scores, weight, metric, labels=labels)
    else:
        report = run_binary(truth, scores, weight, positive, metric)
    if np.isnan(report.get(metric).value):
        raise InputError("the probabilities are not in [0, 1]")
    return report.get(metric)


def log_loss(
    y_true: Any,
    y_proba: Any = None,
    *,
    normalize: bool = True,
    sample_weight: Any = None,
    labels: Any = None,
    y_pred: Any = "deprecated",
) -> float:
    """The mean of -log(probability of the true class). `y_pred` is the older name of `y_proba`."""
    if (y_proba is None) == isinstance(y_pred, str):
        raise InputError("pass the probabilities once, as y_proba")
    scores = by_position(y_pred if y_proba is None else y_proba, Kind.NUMBER)
    result = _loss("log_loss", y_true, scores, sample_weight, labels)
    return result.value if normalize else result.value * result.weight


def brier_score_loss(
    y_true: Any,
    y_proba: Any,
    *,
    sample_weight: Any = None,
    pos_label: Any = None,
    labels: Any = None,
    scale_by_half: Any = "auto",
) -> float:
    """The mean squared error of the probabilities, summed over classes and halved for two."""
    check_choice("scale_by_half", scale_by_half, ("auto", True, False))
    scores = by_position(y_proba, Kind.NUMBER)
    is_text = by_position(y_true).parts[0].categories is not None
    if is_text and width(scores) == 1 and pos_label is None:
        raise InputError("the labels are text, so pos_label must say which is positive")
    value = _loss("brier", y_true, scores, sample_weight, labels, pos_label).value
    if scale_by_half == "auto":
        return value
    return value * (2 if width(scores) <= 2 else 1) * (0.5 if scale_by_half else 1)


def _outputs(y_true: Any, y_pred: Any, weight: Any, *metrics: str) -> Floats:
    """The values, with a row for each metric and a column for each output."""
    truth, predicted = (each_column(by_position(data, Kind.NUMBER)) for data in (y_true, y_pred))
    if len(truth) != len(predicted):
        raise InputError(f"y_true has {len(truth)} outputs but y_pred has {len(predicted)}")
    reports = [
        run(a, weight, *metrics, prediction=b, task="regression")
        for a, b in zip(truth, predicted, strict=True)
    ]
    return np.array([[report.get(metric).value for report in reports] for metric in metrics])


def _combined(values: Floats, multioutput: Any) -> Any:
    if not isinstance(multioutput, str):
        if len(multioutput) != len(values):
            raise InputError(f"there are {len(multioutput)} weights for {len(values)} outputs")
        return float(np.average(values, weights=multioutput))
    check_choice("multioutput", multioutput, ("raw_values", "uniform_average"))
    return values if multioutput == "raw_values" else float(np.average(values))


def mean_absolute_error(
    y_true: Any, y_pred: Any, *, sample_weight: Any = None, multioutput: Any = "uniform_average"
) -> Any:
    """The mean of |y_true - y_pred|."""
    return _combined(_outputs(y_true, y_pred, sample_weight, "mae")[0], multioutput)


def mean_squared_error(
    y_true: Any, y_pred: Any, *, sample_weight: Any = None, multioutput: Any = "uniform_average"
) -> Any:
    """The mean of (y_true - y_pred) squared."""
    return _combined(_outputs(y_true, y_pred, sample_weight, "mse")[0], multioutput)


def root_mean_squared_error(
    y_true: Any, y_pred: Any, *, sample_weight: Any = None, multioutput: Any = "uniform_average"
) -> Any:
    """The square root of each output's mean squared error."""
    return _combined(_outputs(y_true, y_pred, sample_weight, "rmse")[0], multioutput)


def r2_score(
    y_true: Any,
    y_pred: Any,
    *,
    sample_weight: Any = None,
    multioutput: Any = "uniform_average",
    force_finite: bool = True,
) -> Any:
    """1 less the mean squared error over the variance of y_true."""
    truth = by_position(y_true, Kind.NUMBER)
    values, errors = _outputs(truth, y_pred, sample_weight, "r2", "mse")
    rows = truth.parts[0].shape[0]
    if rows < 2:
        warn_undefined("r2 is undefined for fewer than two samples")
        return float("nan")
    constant = np.isnan(values)
    if isinstance(multioutput, str) and multioutput == "variance_weighted":
        # Any model's mse is the variance times 1 - r2. For one that predicts a constant that
        # factor is at least 1, so dividing by it loses no precision.
        zeros = np.broadcast_to(np.int8(0), (rows, len(values)))
        r2, mse = _outputs(truth, zeros, sample_weight, "r2", "mse")
        variances = np.where(constant, 0, mse / (1 - r2))
        multioutput = variances if variances.any() else "uniform_average"
    if_perfect, otherwise = (1.0, 0.0) if force_finite else (np.nan, -np.inf)
    return _combined(
        np.where(constant, np.where(errors == 0, if_perfect, otherwise), values), multioutput
    )
