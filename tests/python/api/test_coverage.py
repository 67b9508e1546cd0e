"""A small, seeded coverage study. With 400 data sets a share has a standard error of 0.012."""

import numpy as np
import pytest
from scipy import stats

import bulkmetrics as bm
from coverage_study import BY_CLUSTER, BY_ROW, Setting, coverage


@pytest.mark.parametrize("name", ["balanced", "weighted", BY_CLUSTER])
def test_intervals_cover(name):
    for metric, (covered, _) in coverage(Setting(name, 1200, 400)).items():
        assert 0.90 <= covered <= 0.985, metric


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


def test_resampling_the_rows_of_clusters_does_not():
    assert all(covered < 0.89 for covered, _ in coverage(Setting(BY_ROW, 600, 300)).values())


def test_the_product_warns_where_few_positives_make_it_miss():
    covered, warned = coverage(Setting("2% positives", 300, 200))["AUC"]
    assert covered < 0.91
    assert warned == 1
