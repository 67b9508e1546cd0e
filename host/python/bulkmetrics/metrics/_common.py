"""What the drop-ins share: scikit-learn's rules for labels, and for what is undefined."""

import warnings
from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bulkmetrics._api.evaluate import evaluate
from bulkmetrics._columns.arrays import values_of
from bulkmetrics._columns.tensors import is_cudf
from bulkmetrics._columns.values import Converted, Kind, Values, label_text
from bulkmetrics._errors import InputError, quoted
from bulkmetrics._report import Report

Floats = NDArray[np.float64]

_BATCH_ROWS = 100_000


class UndefinedMetricWarning(UserWarning):
    """A metric is undefined, and scikit-learn's stand-in value was returned."""


def warn_undefined(message: str) -> None:
    warnings.warn(message, UndefinedMetricWarning, stacklevel=3)


def check_choice(name: str, value: Any, choices: Collection[Any]) -> None:
    if value not in choices:
        raise InputError(f"{name} must be one of {quoted(choices)}, not {value!r}")


def by_position(data: Any, kind: Kind = Kind.LABEL) -> Converted:
    """Converts columns and drops their names, because scikit-learn goes by position."""
    categories = getattr(getattr(data, "dtype", None), "categories", None)
    if getattr(categories, "dtype", np.dtype("O")).kind in "biuf":
        # Categories are passed on as text, so numbers are unpacked to keep their numeric order.
        data = data.astype(data.dtype.categories.dtype) if is_cudf(data) else np.asarray(data)
    return Converted([Values(part.array, "", part.categories) for part in values_of(data, kind)])


def width(columns: Converted) -> int:
    return sum(part.width for part in columns.parts)


def each_column(columns: Converted) -> list[Converted]:
    return [
        Converted([part.column(index)]) for part in columns.parts for index in range(part.width)
    ]


def as_matrix(columns: Converted) -> Any:
    """The columns side by side, in their own library and on their own device where it allows."""
    arrays = [part.array for part in columns.parts]
    if len(arrays) == 1 and hasattr(arrays[0], "argmax"):
        return arrays[0]
    if len(set(map(type, arrays))) == 1 and hasattr(arrays[0], "__array_function__"):
        return np.column_stack(arrays)  # NumPy hands this to CuPy.
    return np.column_stack([part.on_host() for part in columns.parts])


def run(label: Any, weight: Any, *metrics: str, **arguments: Any) -> Report:
    return evaluate(label=label, weight=weight, metrics=metrics, resamples=0, **arguments)


def run_classes(
    truth: Converted, predicted: Converted, weight: Any, *metrics: str, average: str = "class"
) -> Report:
    """Evaluates predicted classes. Two classes run as multiclass, so that none is positive."""
    task = "multilabel" if width(truth) > 1 else "multiclass"
    report = run(truth, weight, *metrics, prediction=predicted, task=task, average=average)
    are_text = {part.categories is not None for part in truth.parts + predicted.parts}
    if len(are_text) > 1:
        raise InputError("the labels and predictions mix text and numbers")
    are_integers = (label_key(name).lstrip("-").isdigit() for name in report.classes)
    if are_text == {False} and not all(are_integers):
        raise InputError("classification metrics take classes, not continuous values")
    return report


def label_key(label: Any) -> str:
    """A key that is the same for labels that Python holds equal, such as True, 1 and 1.0."""
    text = label_text(label)
    return {"true": "1", "false": "0"}.get(text.lower(), text)


def in_label_order(names: list[str], labels: Converted) -> list[str]:
    """Sorts text as scikit-learn does, with "10" before "9", which the engine does not."""
    return sorted(names) if any(part.categories is not None for part in labels.parts) else names


def sorted_labels(labels: Converted) -> list[str]:
    return in_label_order(run_classes(labels, labels, None, "tp", average="micro").classes, labels)


def run_binary(
    truth: Converted, scores: Converted, weight: Any, positive: Any, *metrics: str, **arguments: Any
) -> Report:
    report = run(truth, weight, *metrics, score=scores, positive=positive, **arguments)
    if any(warning["code"] == "one_vs_rest" for warning in report.warnings):
        raise InputError("y_true has more than two classes, but there is one column of scores")
    return report


def run_with_greater_positive(
    truth: Converted,
    scores: Converted,
    weight: Any,
    *metrics: str,
    labels: Any = None,
    **arguments: Any,
) -> Report:
    """Where scikit-learn has no `pos_label`, the positive class is the greater label."""
    if labels is None:
        try:
            return run_binary(truth, scores, weight, None, *metrics, **arguments)
        except InputError:  # Any fault but an unknown positive class is raised again below.
            if width(truth) > 1:
                raise
    greater = sorted_labels(truth)[-1] if labels is None else max(labels)
    return run_binary(truth, scores, weight, greater, *metrics, **arguments)


def run_class_scores(
    truth: Converted, scores: Converted, weight: Any, labels: Any, *metrics: str, **arguments: Any
) -> Report:
    """Evaluates columns of scores that stand for the labels in sorted order."""
    if labels is not None and list(labels) != sorted(labels):
        raise InputError("labels must be in sorted order, as the columns of scores are taken to be")
    classes = sorted_labels(truth) if labels is None else labels
    if len(classes) != width(scores):
        raise InputError(
            f"there are {len(classes)} classes for {width(scores)} columns of scores",
            "pass `labels`",
        )
    return run(truth, weight, *metrics, class_scores=scores, classes=classes, **arguments)


def class_values(report: Report, metric: str) -> Floats:
    records = report._data["results"]
    return np.array([each["value"] for each in records if each["metric"] == metric], dtype=float)


def run_each_row(
    truth: Converted,
    outputs: Converted,
    weight: Any,
    role: str,
    *metrics: str,
    columns: Any = slice(None),
) -> list[Floats]:
    """For average="samples": each row of a multilabel task is a slice of a binary one."""
    if width(truth) < 2:
        raise InputError('average="samples" is for multilabel tasks')
    labels, values = (
        np.column_stack([part.on_host() for part in each.parts])[:, columns]
        for each in (truth, outputs)
    )
    if weight is not None:  # The rows are averaged here, but the engine still checks their weights.
        run(np.zeros(len(labels)), weight, "mae", prediction=np.zeros(len(labels)))
    found: list[list[Floats]] = [[] for _ in metrics]
    for first in range(0, len(labels), _BATCH_ROWS):
        rows = slice(first, first + _BATCH_ROWS)
        numbers = np.arange(labels[rows].size) // labels.shape[1]
        batch = {role: values[rows].ravel(), "slices": {"row": numbers}}
        report = run(labels[rows].ravel(), None, *metrics, task="binary", **batch)
        for parts, metric in zip(found, metrics, strict=True):
            parts.append(class_values(report, metric)[1:])
    return [np.concatenate(parts) for parts in found]


def mean(values: Floats, weights: Any = None) -> float:
    """Averages the values that are not NaN, without weights if theirs are all zero."""
    known = ~np.isnan(values)
    if not known.any():
        return float("nan")
    if weights is not None:
        weights = values_of(weights, Kind.NUMBER)[0].on_host().astype(float).ravel()[known]
    return float(np.average(values[known], weights=weights if np.any(weights) else None))


def are_whole(weight: Any) -> bool:
    """Whether scikit-learn gives counts under these weights as integers."""
    if weight is None:
        return True
    kind = str(getattr(values_of(weight, Kind.NUMBER)[0].array, "dtype", ""))
    return "int" in kind or "bool" in kind
