"""Drop-ins that take scores."""

from typing import Any

import numpy as np

from bulkmetrics._columns.values import Converted, Kind
from bulkmetrics._errors import InputError
from bulkmetrics._report import Report
from bulkmetrics.metrics._common import (
    Floats,
    by_position,
    check_choice,
    class_values,
    mean,
    run,
    run_binary,
    run_class_scores,
    run_each_row,
    run_with_greater_positive,
    warn_undefined,
    width,
)

_AVERAGES = ("micro", "macro", "weighted", "samples", None)


def _value(report: Report, metric: str, instead: float) -> float:
    result = report.get(metric)
    if np.isnan(result.value):
        warn_undefined(f"{metric} is undefined: {result.note}")
        return instead
    return result.value


def _averaged(
    truth: Converted,
    scores: Converted,
    weight: Any,
    metric: str,
    average: str | None,
    instead: float,
    labels: Any = None,
) -> Any:
    """Averages over the classes. A class without a value counts as `instead`, which may be NaN."""

    def run_for(wanted: str, *metrics: str, **arguments: Any) -> Report:
        if width(truth) > 1:
            return run(truth, weight, *metrics, score=scores, average=wanted, **arguments)
        return run_class_scores(truth, scores, weight, labels, *metrics, average=wanted)

    if average in ("micro", "weighted"):
        report = run_for(average, metric)
        if average == "micro" or report.get(metric).note is None or not np.isnan(instead):
            return _value(report, metric, instead)
    if average == "samples":
        (values,) = run_each_row(truth, scores, weight, "score", metric)
    else:
        values = class_values(run_for("class", metric), metric)
    if np.isnan(values).any():
        warn_undefined(f"{metric} is undefined for some classes or samples")
        values = np.nan_to_num(values, nan=instead)
    if average is None:
        return values
    if average == "weighted":  # Classes that never occur have no weight, and so spoil nothing.
        return report.get(metric).value
    if np.isnan(values).any():
        return float("nan")
    return mean(values, weight if average == "samples" else None)


def roc_auc_score(
    y_true: Any,
    y_score: Any,
    *,
    average: str | None = "macro",
    sample_weight: Any = None,
    max_fpr: float | None = None,
    multi_class: str = "raise",
    labels: Any = None,
) -> Any:
    """The area under the ROC curve: the chance that a positive outranks a negative, ties half.

    >>> roc_auc_score([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
    0.75
    """
    check_choice("average", average, _AVERAGES)
    check_choice("multi_class", multi_class, ("raise", "ovr", "ovo"))
    truth, scores = by_position(y_true), by_position(y_score, Kind.NUMBER)
    metric = "roc_auc" if max_fpr in (None, 1) else f"partial_auc@{float(max_fpr or 0)}"
    if width(scores) == 1:
        report = run_with_greater_positive(truth, scores, sample_weight, metric)
        return _value(report, metric, np.nan)
    if width(truth) == 1 and multi_class == "raise":
        raise InputError('multi_class must be "ovo" or "ovr" for several columns of scores')
    if width(truth) == 1 and multi_class == "ovo":
        check_choice("average", average, ("macro", "weighted"))
        check_choice("max_fpr", max_fpr, (None, 1))
        report = run_class_scores(
            truth, scores, sample_weight, labels, "roc_auc_ovo", average=average
        )
        return _value(report, "roc_auc_ovo", np.nan)
    return _averaged(truth, scores, sample_weight, metric, average, np.nan, labels)


def average_precision_score(
    y_true: Any,
    y_score: Any,
    *,
    average: str | None = "macro",
    pos_label: Any = 1,
    sample_weight: Any = None,
) -> Any:
    """The sum over thresholds of the precision times the gain in recall."""
    check_choice("average", average, _AVERAGES)
    truth, scores = by_position(y_true), by_position(y_score, Kind.NUMBER)
    if width(scores) == 1:
        report = run_binary(truth, scores, sample_weight, pos_label, "average_precision")
        return _value(report, "average_precision", 0.0)
    check_choice("pos_label", pos_label, (1,))
    return _averaged(truth, scores, sample_weight, "average_precision", average, 0.0)


def _curve(y_true: Any, y_score: Any, pos_label: Any, weight: Any) -> dict[str, Floats]:
    truth, scores = by_position(y_true), by_position(y_score, Kind.NUMBER)
    if width(truth) > 1:
        raise InputError("a curve is for one column of labels")
    curve = run(truth, weight, "roc_auc", score=scores, positive=pos_label, curves="all").curve()
    for count, what in (("tp", "positive"), ("fp", "negative")):
        if curve[count][-1] == 0:
            warn_undefined(f"there are no {what} samples in y_true")
    return curve


def _with_ends(inner: Any) -> Any:
    return np.concatenate([[True], inner, [True]])


def roc_curve(
    y_true: Any,
    y_score: Any,
    *,
    pos_label: Any = None,
    sample_weight: Any = None,
    drop_intermediate: bool = True,
) -> tuple[Floats, Floats, Floats]:
    """False positive rates, true positive rates and their falling thresholds."""
    curve = _curve(y_true, y_score, pos_label, sample_weight)
    kept: Any = slice(None)
    if drop_intermediate and len(curve["tp"]) > 2:
        kept = _with_ends((np.diff(curve["fp"], 2) != 0) | (np.diff(curve["tp"], 2) != 0))
    fpr, tpr = (
        np.concatenate([[curve[rate][0] * 0], curve[rate][kept]]) for rate in ("fpr", "tpr")
    )
    return fpr, tpr, np.concatenate([[np.inf], curve["threshold"][kept]])


def precision_recall_curve(
    y_true: Any,
    y_score: Any,
    *,
    pos_label: Any = None,
    sample_weight: Any = None,
    drop_intermediate: bool = False,
) -> tuple[Floats, Floats, Floats]:
    """Precisions, recalls and their rising thresholds; the last point is precision 1, recall 0."""
    curve = _curve(y_true, y_score, pos_label, sample_weight)
    kept: Any = slice(None)
    if drop_intermediate and len(curve["tp"]) > 2:
        gains = np.diff(curve["tp"]) != 0
        kept = _with_ends(gains[:-1] | gains[1:])
    recall = np.nan_to_num(curve["tpr"][kept], nan=1.0)
    return (
        np.append(curve["precision"][kept][::-1], 1),
        np.append(recall[::-1], 0),
        curve["threshold"][kept][::-1],
    )


def det_curve(
    y_true: Any,
    y_score: Any,
    pos_label: Any = None,
    sample_weight: Any = None,
    drop_intermediate: bool = False,
) -> tuple[Floats, Floats, Floats]:
    """False positive rates, false negative rates and their rising thresholds."""
    curve = _curve(y_true, y_score, pos_label, sample_weight)
    if curve["tp"][-1] == 0 or curve["fp"][-1] == 0:
        raise InputError("a detection error curve needs both classes in y_true")
    fpr, tpr = (np.append(0, curve[rate]) for rate in ("fpr", "tpr"))
    thresholds = np.append(np.inf, curve["threshold"])
    if drop_intermediate and len(tpr) > 2:
        gains = np.diff(tpr) != 0
        kept = _with_ends(gains[:-1] | gains[1:])
        fpr, tpr, thresholds = fpr[kept], tpr[kept], thresholds[kept]
    # It runs from the last point without false positives to the first without false negatives.
    span = slice(int(np.searchsorted(fpr, 0, "right")) - 1, int(np.searchsorted(tpr, tpr[-1])) + 1)
    return fpr[span][::-1], 1 - tpr[span][::-1], thresholds[span][::-1]


def auc(x: Any, y: Any) -> float:
    """The area under any curve by the trapezoidal rule, where x must only rise or only fall."""
    x, y = (by_position(data, Kind.NUMBER).parts[0].on_host().ravel() for data in (x, y))
    if len(x) != len(y) or len(x) < 2:
        raise InputError("x and y need the same length, of at least 2")
    steps = np.diff(x.astype(float))
    if (steps < 0).any() and (steps > 0).any():
        raise InputError("x is neither increasing nor decreasing")
    # Each point weighs half of the steps on either side of it.
    widths = np.convolve(np.abs(steps), [0.5, 0.5])
    if not widths.any():
        return 0.0
    result = run(None, widths, "mean", value=y).get("mean")
    return result.value * result.weight


def top_k_accuracy_score(
    y_true: Any,
    y_score: Any,
    *,
    k: int = 2,
    normalize: bool = True,
    sample_weight: Any = None,
    labels: Any = None,
) -> float:
    """The share of rows whose class is among the k highest scores. A tie earns a share."""
    truth, scores = by_position(y_true), by_position(y_score, Kind.NUMBER)
    metric = f"top_k_accuracy@{k}"
    if width(scores) > 1:
        result = run_class_scores(truth, scores, sample_weight, labels, metric).get(metric)
        return result.value if normalize else result.value * result.weight
    if k < 1:
        raise InputError("k must be at least 1")
    report = run_with_greater_positive(truth, scores, sample_weight, "default", labels=labels)
    logits = report._data["models"][0]["threshold"] is None
    result = run_with_greater_positive(
        truth, scores, sample_weight, "accuracy", labels=labels, logits=logits
    ).get("accuracy")
    value = result.value if k == 1 else 1.0
    return value if normalize else value * result.weight
