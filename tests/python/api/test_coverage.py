"""A seeded part of the coverage study.

Each scenario stops as soon as its rate of failures is clearly nearer to 5% than to 10%, by Wald's
sequential test. A true 10% passes that about once in 20 times, and a true 5% fails once in 500.
"""

from collections import defaultdict

import numpy as np
import pytest
from scipy import stats

import bulkmetrics as bm
from bench.coverage import trials
from bench.coverage.study import outcomes_of

PASSES, FAILS = np.log(1 / 20), np.log(500)


def too_often(scenario):
    """The names of the intervals and tests that fail too often."""
    evidence = defaultdict(float)
    for seed in range(1, 3000):
        for outcome in outcomes_of(scenario, seed):
            if PASSES < evidence[outcome.name] < FAILS:
                evidence[outcome.name] += np.log(0.10 / 0.05 if outcome.failed else 0.90 / 0.95)
        if not any(PASSES < each < FAILS for each in evidence.values()) and seed >= 20:
            break
    assert evidence
    return [name for name, each in evidence.items() if each > PASSES]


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
        "t5 errors, 1,000 rows",
        "mean, normal, 2 rows",
        "mean, Weibull 0.5, 100 rows",
        "mean, ratings, clusters",
        "mean, 150 users, 1% fail",
        "time, errors AR 0.7, two models",
        "time, 200 days x 20, users",
        "runs, 3 against 3",
        "verdict, two models",
        "verdict, 12 players",
        "ratio, 300 rows",
        "skewed terms, spread 0.7, 60 rows",
        "quantiles, 300 rows",
        "budgets, 100 positives",
        "budgets, a nearly pure top",
        "suite, uneven tasks",
        "relative, 30 rows",
    ],
)
def test_the_promise_holds(scenario):
    assert not too_often(scenario)


def test_an_interval_of_ninety_percent_is_caught(monkeypatch):
    monkeypatch.setitem(trials.ONE_THREAD, "confidence", 0.9)
    assert too_often("balanced, 200 rows")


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
