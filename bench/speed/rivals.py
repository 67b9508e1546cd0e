"""The other libraries' fastest ways to the same numbers. Each is imported when it is first run."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from scipy import stats
from sklearn import metrics

from bench.speed.measures import THREADS, seconds

RESAMPLES = 1000


def _sklearn_values(label: Any, score: Any, weight: Any = None, slices: Any = None) -> list[float]:
    for part in (slices or {}).values():
        order = np.argsort(part, kind="stable")
        for rows in np.split(order, np.flatnonzero(np.diff(part[order])) + 1):
            _sklearn_values(label[rows], score[rows])
    return [
        metric(label, score, sample_weight=weight)
        for metric in (metrics.roc_auc_score, metrics.average_precision_score)
    ]


def _scors_sorted(label: Any, score: Any) -> tuple[Any, Any]:
    import scors

    order = scors.argsort(score)
    return label[order], score[order]


def _scors_values(label: Any, score: Any) -> list[float]:
    import scors

    rows = _scors_sorted(label, score)
    return [
        metric(*rows, order=scors.Order.ASCENDING)
        for metric in (scors.roc_auc, scors.average_precision)
    ]


def _polars_ds_values(label: Any, score: Any) -> list[float]:
    import polars
    import polars_ds

    table = polars.DataFrame({"y": label, "s": score.astype(float)})  # It takes no float32.
    found = table.select(polars_ds.query_binary_metrics("y", "s")).item()
    return [found["roc_auc"], found["avg_precision"]]


def _rapidstats_values(label: Any, score: Any) -> list[float]:
    from rapidstats.metrics import average_precision, roc_auc

    return [roc_auc(label, score), average_precision(label, score)]


def _scipy_interval(label: Any, score: Any, resamples: int) -> tuple[float, float]:
    low, high = stats.bootstrap(
        (label, score),
        metrics.roc_auc_score,
        paired=True,
        vectorized=False,
        method="percentile",
        n_resamples=resamples,
        batch=1,
    ).confidence_interval
    return low, high


def _rapidstats_interval(label: Any, score: Any, resamples: int) -> tuple[float, float]:
    from rapidstats import Bootstrap

    low, _, high = Bootstrap(resamples, sampling_method="poisson", seed=0).roc_auc(label, score)
    return low, high


def _scors_interval(label: Any, score: Any, resamples: int) -> tuple[float, float]:
    import scors

    rows = _scors_sorted(label, score)

    def resample(seed: int) -> Any:
        weights = np.random.default_rng(seed).poisson(1, len(label)).astype(score.dtype)
        return scors.roc_auc(*rows, weights, scors.Order.ASCENDING)

    with ThreadPoolExecutor(THREADS) as pool:
        low, high = np.quantile(list(pool.map(resample, range(resamples))), [0.025, 0.975])
    return low, high


VALUES: dict[str, Any] = {
    "scikit-learn": _sklearn_values,
    "scors": _scors_values,
    "polars-ds": _polars_ds_values,
    "rapidstats": _rapidstats_values,
}
# With the resamples that are timed.
INTERVALS = {
    "SciPy": (_scipy_interval, 10),
    "rapidstats": (_rapidstats_interval, 200),
    "scors": (_scors_interval, 200),
}


def time_values(name: str, data: dict[str, Any]) -> tuple[float, list[float]]:
    """The time of AUC and average precision, and those two."""
    found = []
    return seconds(lambda: found.append(VALUES[name](**data))), found[0]


def time_interval(name: str, label: Any, score: Any) -> tuple[float, float, float]:
    """The time of the AUC's interval, scaled to `RESAMPLES`, and its limits."""
    interval, timed = INTERVALS[name]
    found = []
    time = seconds(lambda: found.append(interval(label, score, timed)))
    return time * RESAMPLES / timed, *found[0]
