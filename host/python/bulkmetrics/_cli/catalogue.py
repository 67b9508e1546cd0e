"""A line on each built-in metric, for `bulkmetrics metrics` and for the manual's reference."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from bulkmetrics import _core

# A key may start with a task, in which the name has a meaning of its own.
_LINES = {
    "roc_auc": "the chance that a positive scores above a negative",
    "average_precision": "the area under the curve of precision and recall",
    "partial_auc@": "the ROC area up to this false positive rate, where chance is 0.5",
    "ks": "the largest gap between the true and the false positive rate",
    "tpr_at_fpr@": "the best recall with at most this false positive rate",
    "precision_at_recall@": "the best precision with at least this recall",
    "eer": "the error rate at which false positives and false negatives are as likely",
    "group_auc": "the mean AUC within the groups that have both classes",
    "roc_auc_ovo": "the mean AUC over all pairs of classes",
    "top_k_accuracy@": "the share of rows whose class is among so many best scores",
    "tp": "the positives that are predicted positive",
    "fp": "the negatives that are predicted positive",
    "fn": "the positives that are predicted negative",
    "tn": "the negatives that are predicted negative",
    "accuracy": "the share of rows that are predicted right",
    "balanced_accuracy": "the mean recall of the classes",
    "precision": "the share of the predicted positives that are positive",
    "recall": "the share of the positives that are predicted positive",
    "specificity": "the share of the negatives that are predicted negative",
    "npv": "the share of the predicted negatives that are negative",
    "fpr": "1 - specificity",
    "fnr": "1 - recall",
    "selection_rate": "the share of rows that are predicted positive",
    "f1": "the harmonic mean of precision and recall; f0.5 and f2 weigh them otherwise",
    "iou": "the intersection over the union, tp / (tp + fp + fn)",
    "mcc": "the correlation of labels and predictions",
    "cohen_kappa": "their agreement beyond chance",
    "recall@": "the share of the positives that are in the top share or number of rows",
    "precision@": "the share of positives in the top share or number of rows",
    "lift@": "that precision over the rate of positives in all rows",
    "log_loss": "the mean of minus the logarithm of the label's probability",
    "brier": "the mean squared error of the probabilities",
    "normalized_entropy": "the log loss over that of always predicting the classes' shares",
    "ece": "the mean gap between predicted and observed shares, in bins of equal width",
    "ace": "the same in bins of equal weight, which suits rare events",
    "calibration_ratio": "predicted over observed positives, which is best at 1",
    "gini": "2 AUC - 1",
    "perplexity": "e to the power of the log loss",
    "mae": "the mean absolute error",
    "mse": "the mean squared error",
    "rmse": "the root of the mean squared error",
    "r2": "the share of the labels' variance that the predictions explain",
    "mape": "the mean of the absolute error over the absolute label",
    "wape": "the total absolute error over the total absolute label",
    "smape": "the mean of the absolute error over the mean size of label and prediction",
    "mean_error": "the mean of prediction less label",
    "pinball@": "the loss of a prediction of this quantile",
    "explained_variance": "r2 without the mean error",
    "rmsle": "the RMSE of the logarithms of 1 + label and 1 + prediction",
    "poisson_deviance": "the mean deviance of predicted counts",
    "gamma_deviance": "the mean deviance of predicted positive amounts",
    "max_error": "the largest absolute error",
    "median_absolute_error": "the median absolute error",
    "mean": "the mean of the values",
    "pass@": "the chance that one of so many samples of a problem passes",
    "pass^": "the chance that all of so many samples pass",
    "ndcg": "the discounted gain of a query's items, over that of the best order",
    "dcg": "the discounted gain of a query's items",
    "mrr": "1 over the rank of a query's first relevant item",
    "map": "the mean precision at a query's relevant items",
    "ranking recall@": "the share of a query's relevant items that are among its first",
    "ranking precision@": "the share of a query's first items that are relevant",
    "hit_rate@": "the share of queries with a relevant item among their first",
}


class Entry(NamedTuple):
    name: str
    better: str  # It is "higher", "lower" or empty.
    line: str


def entries(task: _core.Task) -> Iterator[Entry]:
    """A metric that takes a number is listed once, with a typical one."""
    names = _core.metrics_of_task(task)
    for name in names:
        if any(other.startswith(f"{name}@") for other in names) and f"{name}@" not in _LINES:
            continue
        stem = re.sub(r"(?<=[@^]).*", "", name)
        key = next(each for each in (f"{task.name} {stem}", stem, stem[:-1]) if each in _LINES)
        yield Entry(name, _core.direction_of(name, task), _LINES[key])


def listing() -> str:
    parts = []
    for task in _core.Task:
        lines = [f"  {each.name:<24}{each.better:<8}{each.line}" for each in entries(task)]
        parts.append("\n".join([f"{task.name:<26}better", *lines]))
    closing = (
        "The number after @ or ^ is yours to choose. ece, ace, ndcg, dcg, mrr and map need none.\n"
        "Any other metric can be a formula: --metrics 'wer=sum(errors)/sum(words)'."
    )
    return "\n\n".join([*parts, closing])
