"""Drop-ins that judge the whole confusion matrix."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bulkmetrics._columns.values import Converted
from bulkmetrics._errors import InputError
from bulkmetrics._report import Report
from bulkmetrics.metrics._common import (
    Floats,
    are_whole,
    by_position,
    check_choice,
    class_values,
    in_label_order,
    label_key,
    run,
    run_classes,
    warn_undefined,
    width,
)


def _one_label(y_true: Any) -> Converted:
    truth = by_position(y_true)
    if width(truth) > 1:
        raise InputError("this metric is not for multilabel tasks")
    return truth


def _matrix(y_true: Any, y_pred: Any, labels: Any, weight: Any) -> Floats:
    truth = _one_label(y_true)
    report = run_classes(truth, by_position(y_pred), weight, "accuracy")
    if not report._data["confusion"]:
        raise InputError(
            f"a confusion matrix takes at most 1024 classes, not {len(report.classes)}"
        )
    if len(report.classes if labels is None else labels) == 1:
        warnings.warn("a single label was found, so the matrix has one cell", stacklevel=3)
    indices = {label_key(name): index for index, name in enumerate(report.classes)}
    labels = in_label_order(report.classes, truth) if labels is None else labels
    order = [indices.get(label_key(name), -1) for name in labels]
    if max(order, default=-1) < 0:
        raise InputError("none of the labels occurs")
    # The index -1 of an absent label picks the added row and column of zeros.
    return np.pad(report.confusion_matrix(), (0, 1))[np.ix_(order, order)]


def confusion_matrix(
    y_true: Any,
    y_pred: Any,
    *,
    labels: Any = None,
    sample_weight: Any = None,
    normalize: str | None = None,
) -> NDArray[Any]:
    """The rows, or their weight, with true classes down and predicted ones across."""
    check_choice("normalize", normalize, ("true", "pred", "all", None))
    matrix = _matrix(y_true, y_pred, labels, sample_weight)
    if normalize is None:
        return np.rint(matrix).astype(np.int64) if are_whole(sample_weight) else matrix
    totals = matrix.sum(axis={"true": 1, "pred": 0, "all": None}[normalize], keepdims=True)
    return np.asarray(matrix / np.where(totals > 0, totals, 1))


def accuracy_score(
    y_true: Any, y_pred: Any, *, normalize: bool = True, sample_weight: Any = None
) -> float:
    """The share of rows predicted right; a multilabel row needs all of its classes right."""
    report = run_classes(by_position(y_true), by_position(y_pred), sample_weight, "accuracy")
    result = report.get("accuracy")
    if normalize:
        return result.value
    total = result.value * result.weight
    return float(round(total)) if are_whole(sample_weight) else total


def zero_one_loss(
    y_true: Any, y_pred: Any, *, normalize: bool = True, sample_weight: Any = None
) -> float:
    """The share of rows predicted wrong or, without `normalize`, their number."""
    result = run_classes(by_position(y_true), by_position(y_pred), sample_weight, "accuracy").get(
        "accuracy"
    )
    if normalize:
        return 1 - result.value
    total = (1 - result.value) * result.weight
    return float(round(total)) if are_whole(sample_weight) else total


def hamming_loss(y_true: Any, y_pred: Any, *, sample_weight: Any = None) -> float:
    """The share of labels predicted wrong, where each class of a multilabel row counts."""
    truth = by_position(y_true)
    if width(truth) == 1:
        return zero_one_loss(truth, y_pred, sample_weight=sample_weight)
    report = run_classes(truth, by_position(y_pred), sample_weight, "fp", "fn", average="micro")
    return sum(each.value for each in report.results) / (report.results[0].weight * width(truth))


def balanced_accuracy_score(
    y_true: Any, y_pred: Any, *, sample_weight: Any = None, adjusted: bool = False
) -> float:
    """The mean recall of the classes that occur; with `adjusted`, rescaled so that chance is 0."""
    report = run_classes(
        _one_label(y_true), by_position(y_pred), sample_weight, "balanced_accuracy", "recall"
    )
    if np.isnan(class_values(report, "recall")).any():
        warnings.warn("y_pred contains classes not in y_true", stacklevel=2)
    value = report.get("balanced_accuracy").value
    if not adjusted:
        return value
    classes = int(np.isfinite(class_values(report, "recall")).sum())
    return (classes * value - 1) / (classes - 1) if classes > 1 else float("nan")


def matthews_corrcoef(y_true: Any, y_pred: Any, *, sample_weight: Any = None) -> float:
    """The correlation of true and predicted classes; 0 if either has only one."""
    report = run_classes(_one_label(y_true), by_position(y_pred), sample_weight, "mcc")
    value = report.get("mcc").value
    return 0.0 if np.isnan(value) else value


def _run_cells(matrix: Floats, metric: str, task: str) -> Report:
    """Evaluates the table that has a weighted row for each cell."""
    rows, columns = np.indices(matrix.shape).reshape(2, -1)
    return run(rows, matrix.ravel(), metric, prediction=columns, task=task)


def cohen_kappa_score(
    y1: Any,
    y2: Any,
    *,
    labels: Any = None,
    weights: str | None = None,
    sample_weight: Any = None,
    replace_undefined_by: float = np.nan,
) -> float:
    """1 less the disagreement over that expected by chance, which `weights` grade by distance."""
    check_choice("weights", weights, ("linear", "quadratic", None))
    kappa = float("nan")
    if labels is None and weights is None:
        report = run_classes(_one_label(y1), by_position(y2), sample_weight, "cohen_kappa")
        kappa = report.get("cohen_kappa").value
    elif (matrix := _matrix(y1, y2, labels, sample_weight)).any():
        if weights is None:
            kappa = _run_cells(matrix, "cohen_kappa", "multiclass").get("cohen_kappa").value
        else:
            distance = "mae" if weights == "linear" else "mse"
            seen, by_chance = (
                _run_cells(cells, distance, "regression").get(distance).value
                for cells in (matrix, np.outer(matrix.sum(axis=1), matrix.sum(axis=0)))
            )
            kappa = 1 - seen / by_chance if by_chance > 0 else kappa
    if np.isnan(kappa):
        warn_undefined("cohen_kappa_score is undefined, as chance alone would agree everywhere")
        return replace_undefined_by
    return kappa
