"""Drop-ins that judge each class against the rest."""

import warnings
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from bulkmetrics._errors import InputError, quoted
from bulkmetrics.metrics._common import (
    Floats,
    by_position,
    check_choice,
    class_values,
    in_label_order,
    label_key,
    mean,
    run,
    run_classes,
    run_each_row,
    warn_undefined,
    width,
)

_NAMES = ("precision", "recall", "f-score")


class _Scores:
    """Precision, recall and F score for the chosen labels, from one pass over the data."""

    def __init__(
        self,
        y_true: Any,
        y_pred: Any,
        beta: float,
        weight: Any,
        zero_division: Any,
        warn_for: Collection[str] = _NAMES,
        metrics: dict[str, str] | None = None,
    ) -> None:
        """`metrics` maps the names in warnings to the engine's, in place of the usual three."""
        if zero_division not in ("warn", 0, 1) and zero_division == zero_division:
            raise InputError(f'zero_division must be "warn", 0, 1 or NaN, not {zero_division!r}')
        self.truth, self._predicted = by_position(y_true), by_position(y_pred)
        self._weight = weight
        self._zero_division = zero_division
        self._warn_for = warn_for
        f_score = {0: "precision", np.inf: "recall"}.get(beta, f"f{float(beta)}")
        metrics = metrics or dict(zip(_NAMES, ("precision", "recall", f_score), strict=True))
        self._names, self._metrics = list(metrics), list(metrics.values())
        self.report = run_classes(
            self.truth, self._predicted, weight, *self._metrics, "tp", "fp", "fn", "tn"
        )
        self.classes = in_label_order(self.report.classes, self.truth)
        self.choose(None)

    def choose(self, labels: Any) -> None:
        self.labels = list(self.classes if labels is None else labels)
        indices = {label_key(name): index for index, name in enumerate(self.report.classes)}
        self._indices = [indices.get(label_key(name), -1) for name in self.labels]
        if width(self.truth) > 1 and -1 in self._indices:
            raise InputError(
                f"the labels of a multilabel task are column numbers below {len(indices)}"
            )

    def choose_for(self, average: str | None, labels: Any, pos_label: Any) -> None:
        check_choice("average", average, ("micro", "macro", "samples", "weighted", "binary", None))
        if average == "binary":
            if width(self.truth) > 1 or len(self.classes) > 2:
                raise InputError(
                    'the task is not binary, so average is "micro", "macro", "weighted" or None'
                )
            if len(self.classes) == 2 and label_key(pos_label) not in map(label_key, self.classes):
                raise InputError(
                    f"pos_label={pos_label!r} is not among the labels {quoted(self.classes)}"
                )
            labels = [pos_label]
        elif pos_label not in (None, 1):
            warnings.warn('pos_label is ignored unless average is "binary"', stacklevel=3)
        self.choose(labels)

    def outcomes(self, samplewise: bool) -> Floats:
        """A row of tn, fp, fn and tp for each chosen label or, if `samplewise`, for each sample."""
        counts = ("tn", "fp", "fn", "tp")
        if samplewise:
            cells = run_each_row(
                self.truth,
                self._predicted,
                self._weight,
                "prediction",
                *counts,
                columns=self._indices,
            )
            weights = 1 if self._weight is None else np.asarray(self._weight)[:, None]
            return np.asarray(np.column_stack(cells) * weights)
        total = self.report.results[0].weight
        return np.column_stack([self._of_chosen(each, total * (each == "tn")) for each in counts])

    def _of_chosen(self, metric: str, if_absent: float) -> Floats:
        return np.append(class_values(self.report, metric), if_absent)[self._indices]

    def support(self) -> Any:
        support = self._of_chosen("tp", 0) + self._of_chosen("fn", 0)
        return np.rint(support).astype(np.int64) if self._weight is None else support

    def averaged(self, average: str | None) -> list[Any]:
        if average == "samples":
            values = run_each_row(
                self.truth,
                self._predicted,
                self._weight,
                "prediction",
                *self._metrics,
                columns=self._indices,
            )
        elif average == "micro":
            cells = [self._of_chosen(count, 0).sum() for count in ("tp", "fp", "fn")]
            pooled = run(
                [1, 0, 1, 0], [*cells, 1], *self._metrics, prediction=[1, 1, 0, 0], task="binary"
            )
            values = [class_values(pooled, metric) for metric in self._metrics]
        else:
            values = [self._of_chosen(metric, np.nan) for metric in self._metrics]
        for name, each in zip(self._names, values, strict=True):
            if self._zero_division == "warn" and name in self._warn_for and np.isnan(each).any():
                warn_undefined(
                    f"{name} is undefined for some labels and set to 0; choose with zero_division"
                )
            each[np.isnan(each)] = 0 if self._zero_division == "warn" else self._zero_division
        weights = self._weight if average == "samples" else None
        if average == "weighted":
            weights = self.support()
        return values if average is None else [mean(each, weights) for each in values]


def precision_recall_fscore_support(
    y_true: Any,
    y_pred: Any,
    *,
    beta: float = 1.0,
    labels: Any = None,
    pos_label: Any = 1,
    average: str | None = None,
    warn_for: Collection[str] = _NAMES,
    sample_weight: Any = None,
    zero_division: Any = "warn",
) -> tuple[Any, Any, Any, Any]:
    """Precision, recall, F score and, without an average, the support of each class."""
    scores = _Scores(y_true, y_pred, beta, sample_weight, zero_division, warn_for)
    scores.choose_for(average, labels, pos_label)
    precision, recall, f_score = scores.averaged(average)
    return precision, recall, f_score, scores.support() if average is None else None


def precision_score(
    y_true: Any,
    y_pred: Any,
    *,
    labels: Any = None,
    pos_label: Any = 1,
    average: str | None = "binary",
    sample_weight: Any = None,
    zero_division: Any = "warn",
) -> Any:
    """tp / (tp + fp)."""
    return precision_recall_fscore_support(**locals(), warn_for=["precision"])[0]


def recall_score(
    y_true: Any,
    y_pred: Any,
    *,
    labels: Any = None,
    pos_label: Any = 1,
    average: str | None = "binary",
    sample_weight: Any = None,
    zero_division: Any = "warn",
) -> Any:
    """tp / (tp + fn)."""
    return precision_recall_fscore_support(**locals(), warn_for=["recall"])[1]


def f1_score(
    y_true: Any,
    y_pred: Any,
    *,
    labels: Any = None,
    pos_label: Any = 1,
    average: str | None = "binary",
    sample_weight: Any = None,
    zero_division: Any = "warn",
) -> Any:
    """The harmonic mean of precision and recall."""
    return fbeta_score(**locals(), beta=1)


def fbeta_score(
    y_true: Any,
    y_pred: Any,
    *,
    beta: float,
    labels: Any = None,
    pos_label: Any = 1,
    average: str | None = "binary",
    sample_weight: Any = None,
    zero_division: Any = "warn",
) -> Any:
    """The harmonic mean of precision and recall, in which recall counts beta squared times."""
    return precision_recall_fscore_support(**locals(), warn_for=["f-score"])[2]


def jaccard_score(
    y_true: Any,
    y_pred: Any,
    *,
    labels: Any = None,
    pos_label: Any = 1,
    average: str | None = "binary",
    sample_weight: Any = None,
    zero_division: Any = "warn",
) -> Any:
    """tp / (tp + fp + fn), or the intersection over the union."""
    scores = _Scores(
        y_true, y_pred, 1, sample_weight, zero_division, ["jaccard"], {"jaccard": "iou"}
    )
    scores.choose_for(average, labels, pos_label)
    return scores.averaged(average)[0]


def multilabel_confusion_matrix(
    y_true: Any,
    y_pred: Any,
    *,
    sample_weight: Any = None,
    labels: Any = None,
    samplewise: bool = False,
) -> Any:
    """[[tn, fp], [fn, tp]] for each class or, if `samplewise`, for each sample."""
    scores = _Scores(y_true, y_pred, 1, sample_weight, 0)
    scores.choose(labels)
    matrices = scores.outcomes(samplewise).reshape(-1, 2, 2)
    return np.rint(matrices).astype(np.int64) if sample_weight is None else matrices


def _label_names(scores: _Scores, given: bool) -> list[str]:
    """Writes labels as Python does, where the engine writes true for True and 1 for 1.0."""
    if given or width(scores.truth) > 1 or scores.truth.parts[0].categories is not None:
        return list(map(str, np.asarray(scores.labels)))
    if "float" in str(getattr(scores.truth.parts[0].array, "dtype", "")):
        return [str(float(label_key(name))) for name in scores.labels]
    return [name.capitalize() for name in scores.labels]


def classification_report(
    y_true: Any,
    y_pred: Any,
    *,
    labels: Any = None,
    target_names: Sequence[str] | None = None,
    sample_weight: Any = None,
    digits: int = 2,
    output_dict: bool = False,
    zero_division: Any = "warn",
) -> Any:
    """Precision, recall, F1 and support for each class and on average, as text or a dict."""
    scores = _Scores(y_true, y_pred, 1, sample_weight, zero_division)
    scores.choose(labels)
    names = _label_names(scores, labels is not None) if target_names is None else list(target_names)
    if labels is None and len(names) != len(scores.labels):
        raise InputError(
            f"there are {len(names)} target_names for {len(scores.labels)} classes", "pass `labels`"
        )
    multilabel = width(scores.truth) > 1
    support = scores.support()
    by_class = list(zip(names, *scores.averaged(None), support, strict=False))
    averages = ["micro", "macro", "weighted"] + (["samples"] if multilabel else [])
    means = [(f"{average} avg", *scores.averaged(average), support.sum()) for average in averages]
    if not multilabel and set(map(label_key, scores.labels)) >= set(map(label_key, scores.classes)):
        means[0] = ("accuracy", None, None, *means[0][3:])

    fields = ("precision", "recall", "f1-score", "support")
    if output_dict:
        return {
            name: cells[2]
            if cells[0] is None
            else dict(zip(fields, map(float, cells), strict=True))
            for name, *cells in by_class + means
        }
    margin = max(digits, *(len(row[0]) for row in by_class + means))

    def line(name: str, *cells: Any) -> str:
        texts = [
            cell if isinstance(cell, str) else "" if cell is None else f"{cell:.{digits}f}"
            for cell in cells[:3]
        ]
        return f"{name:>{margin}} " + "".join(f" {text!s:>9}" for text in [*texts, cells[3]]) + "\n"

    return "\n".join(
        "".join(line(*row) for row in block) for block in ([("", *fields)], by_class, means)
    )
