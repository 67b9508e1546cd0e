"""A small, seeded part of the coverage study. In 150 data sets, a 5% rate stays below 11%."""

import numpy as np
import pytest
from scipy import stats

import bulkmetrics as bm
from coverage_study import rates


@pytest.mark.parametrize(
    "scenario",
    [
        "balanced, 200 rows",
        "groups, 700",
        "10 positives, skewed",
        "ECE, calibrated, 1,000 rows",
        "ECE, two calibrated models",
        "KS, no skill",
        "macro, 300 classes x 5",
        "macro areas, 30 classes x 10, weak, ties",
        "weights, recall 0.998",
        "clusters, 30 unequal, two models",
        "disagreements, 1 to 0",
        "two models in 50 slices of 10, weights",
        "weak slices, rare positives",
        "drift of ECE",
        "drift of RMSE, log-normal, 12 windows",
        "floor on precision, weights, clusters",
        "cross-validation, 100 features",
        "benchmark, 30 problems x 10, skill 0",
        "ranking, 50 queries, equal models",
        "leaderboard, 8 equal models x 200",
    ],
)
def test_the_promise_holds(scenario):
    found = rates(scenario, 150)
    assert found
    assert all(rate.failed < 0.11 for rate in found.values()), found


def test_what_still_misses_is_warned_about():
    rate = rates("t3 errors, 1,000 rows", 150)["rmse"]
    assert rate.silent < 0.05 < rate.failed


@pytest.mark.parametrize("weighted", [False, True])
def test_rates_and_percentage_errors_cover(weighted):
    miss, alarm = stats.norm.cdf(-0.5), stats.norm.sf(1)
    error = np.sqrt(2 / np.pi)
    truths = {
        "npv": (1 - alarm) / (1 - alarm + miss),
        "fpr": alarm,
        "fnr": miss,
        "selection_rate": (alarm + 1 - miss) / 2,
        "mape": error * np.log(2) / 5,
        "wape": error / 7.5,
    }
    covered = dict.fromkeys(truths, 0)
    for seed in range(400):
        random = np.random.default_rng(seed)
        label, noise = random.random(600) < 0.5, random.standard_normal(600)
        amount = random.uniform(5, 10, 600)
        shared = {"seed": seed, "threads": 1, "weight": random.random(600) if weighted else None}
        names = list(truths)
        rates = bm.evaluate(
            label=label, score=noise + 1.5 * label, threshold=1, metrics=names[:4], **shared
        )
        errors = bm.evaluate(label=amount, prediction=amount + noise, metrics=names[4:], **shared)
        for result in (*rates.results, *errors.results):
            covered[result.metric] += result.low <= truths[result.metric] <= result.high
    assert all(0.915 <= count / 400 <= 0.985 for count in covered.values()), covered
