"""Drop-ins for probabilities."""

from typing import Any

import numpy as np

from bulkmetrics._columns.values import Converted, Kind
from bulkmetrics._errors import InputError
from bulkmetrics._records import Result
from bulkmetrics.metrics._common import (
    as_matrix,
    by_position,
    check_choice,
    run_binary,
    run_class_scores,
    run_with_greater_positive,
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
