"""Times leaderboards, rankings, segmentation, slice search and gaps against a peer in the same run.

    python -m bench.speed.tasks [JOB]...

Each time is the best of three whole calls from Python, or one call of a slow peer.
"""

import itertools
import sys
import timeit
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import ndcg_score

import bulkmetrics as bm
from bench.speed.measures import peak_bytes


def seconds(call: Callable[[], Any], repeat: int = 3) -> float:
    return min(timeit.repeat(call, number=1, repeat=repeat))


def show(job: str, time: float, against: str, target: str, is_met: bool) -> None:
    print(f"| {job} | {time:.2g} s | {against} | {target}{'' if is_met else ', missed'} |")


def leaderboard(random: np.random.Generator) -> None:
    values = {f"model {n}": random.random(100_000) < 0.5 + n / 1000 for n in range(100)}
    call = partial(bm.evaluate, value=values, device="cpu")
    alone, own = seconds(partial(call, resamples=0)), seconds(partial(call, compare="all"))
    job = "100 models x 100,000 questions, all pairs"
    show(job, own, f"the values alone, {alone:.3f} s", "5x that plus 1 s", own <= 5 * alone + 1)


def ranking(random: np.random.Generator) -> None:
    grades = random.integers(0, 5, (200_000, 100), dtype=np.int8)
    scores = random.standard_normal(grades.shape, np.float32) + grades / np.float32(4)
    options: dict[str, Any] = {"task": "ranking", "metrics": "ndcg@10", "device": "cpu"}
    call = partial(bm.evaluate, label=grades, score=scores, **options)
    own, job = seconds(call), "NDCG@10 of 200,000 queries x 100, with intervals"
    for ignore_ties, target in ((False, 120), (True, 3)):
        gain = seconds(partial(ndcg_score, grades, scores, k=10, ignore_ties=ignore_ties), 1) / own
        against = f"{gain:.1f}x faster than `ndcg_score`" + " with `ignore_ties`" * ignore_ties
        show(job, own, against, f"{target}x", gain >= target)
    size = peak_bytes(call) / grades.size
    show(job, own, f"{size:.1f} bytes a row", "at most 24", size <= 24)


def segmentation(random: np.random.Generator) -> None:
    label, guess = random.integers(0, 19, (2, 200, 500, 1000), dtype=np.uint8)
    options: dict[str, Any] = {"task": "multiclass", "metrics": "iou", "device": "cpu"}
    call = partial(bm.evaluate, label=label, prediction=guess, **options)
    own = seconds(call)
    gain = seconds(lambda: np.bincount((label.astype(np.uint16) * 19 + guess).ravel())) / own
    against = f"{gain:.1f}x faster than `bincount`, in {peak_bytes(call) / 1e6:.0f} MB"
    show("IoU of 1e8 pixels in 19 classes, with intervals", own, against, "3x", gain >= 3)


def slice_search(random: np.random.Generator) -> None:
    rows = 2_000_000
    names = [f"f{number}" for number in range(12)]
    table = pd.DataFrame({name: random.integers(0, 10, rows, np.int8) for name in names})
    table["label"] = random.random(rows) < 0.3
    signal = np.full(rows, 2.0)
    for first, second in zip(names[:10:2], names[1:10:2], strict=True):
        signal[(table[first] == 3) & (table[second] == 7)] = 1
    margin = signal * (table["label"] - 0.5) + random.standard_normal(rows)
    table["score"] = (1 / (1 + np.exp(-margin))).astype(np.float32)
    call = partial(bm.find_slices, table, label="label", score="score", device="cpu")

    def by_pandas() -> None:
        errors = table.assign(error=(table["score"] >= 0.5) != table["label"])
        for depth in (1, 2, 3):
            for columns in itertools.combinations(names, depth):
                errors.groupby(list(columns))["error"].agg(["size", "mean"])

    own, found = seconds(call), len(call().found_slices)
    job = f"a search of 2,000,000 rows x 12 features that finds {found} slices"
    gain = seconds(by_pandas, 1) / own
    show(job, own, f"{gain:.1f}x faster than pandas' `groupby`", "20x", gain >= 20)
    size = peak_bytes(call) / rows
    show(job, own, f"{size:.1f} bytes a row", "at most 32", size <= 32)


def gaps(random: np.random.Generator) -> None:
    from fairlearn.metrics import (
        MetricFrame,
        false_positive_rate,
        selection_rate,
        true_positive_rate,
    )

    label, guess = random.random((2, 100_000)) < 0.3
    group = random.integers(0, 5, len(label))
    rates = {
        "selection_rate": selection_rate,
        "tpr": true_positive_rate,
        "fpr": false_positive_rate,
    }
    options: dict[str, Any] = {
        "metrics": list(rates),
        "gaps": True,
        "resamples": 100,
        "device": "cpu",
    }
    own = seconds(lambda: bm.evaluate(label=label, prediction=guess, slices=group, **options).gaps)

    def by_fairlearn() -> Any:
        columns = {"y_true": label, "y_pred": guess, "sensitive_features": group}
        frame = MetricFrame(metrics=rates, **columns, n_boot=100, ci_quantiles=[0.025, 0.975])
        return frame.difference_ci()

    gain = seconds(by_fairlearn, 1) / own
    job = "gaps in three rates, 100,000 rows in 5 groups, 100 resamples"
    show(job, own, f"{gain:,.0f}x faster than fairlearn", "1,000x", gain >= 1000)


if __name__ == "__main__":
    print("| job | time | against | target |\n|---|--:|---|---|")
    for benchmark in (leaderboard, ranking, segmentation, slice_search, gaps):
        if benchmark.__name__ in sys.argv or not sys.argv[1:]:
            benchmark(np.random.default_rng(0))
