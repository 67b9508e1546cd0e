"""Drop-ins for rankings, in which each row of a matrix is a query."""

import math
from typing import Any

from bulkmetrics._columns.values import Kind
from bulkmetrics._errors import InputError
from bulkmetrics.metrics._common import as_matrix, by_position, run


def _matrices(y_true: Any, y_score: Any) -> list[Any]:
    matrices = [as_matrix(by_position(data, Kind.NUMBER)) for data in (y_true, y_score)]
    if matrices[0].ndim != 2 or matrices[0].shape[1] < 2:
        raise InputError("y_true needs a row for each query, with two items or more")
    return matrices


def _mean(metric: str, grades: Any, scores: Any, k: int | None, weight: Any) -> float:
    name = metric if k is None else f"{metric}@{k}"
    return run(grades, weight, name, score=scores, task="ranking").get(name).value


def ndcg_score(
    y_true: Any,
    y_score: Any,
    *,
    k: int | None = None,
    sample_weight: Any = None,
    ignore_ties: bool = False,
) -> float:
    """The mean over queries of the discounted gain, as a share of the best possible."""
    grades, scores = _matrices(y_true, y_score)
    if grades.min() < 0:
        raise InputError("ndcg_score takes no negative grades")
    return _mean("ndcg", grades, scores, k, sample_weight)


def dcg_score(
    y_true: Any,
    y_score: Any,
    *,
    k: int | None = None,
    log_base: float = 2,
    sample_weight: Any = None,
    ignore_ties: bool = False,
) -> float:
    """The mean over queries of the sum of the grades, each over the logarithm of its rank + 1."""
    grades, scores = _matrices(y_true, y_score)
    value = _mean("dcg", grades, scores, k, sample_weight)
    if grades.min() < 0:  # The engine lets a negative grade gain nothing, but here it costs.
        value -= _mean("dcg", -grades, scores, k, sample_weight)
    return value * math.log2(log_base)
