"""What is said about a chosen threshold."""

import re

import numpy as np
import pytest
from scipy.special import expit

import bulkmetrics as bm


def draw(random, rows):
    score = expit(-1.5 + 2 * random.normal(size=rows))
    return {"label": random.random(rows) < score, "score": score}


def test_intervals_cover_the_populations_best_cost_and_saving():
    random = np.random.default_rng(0)
    p = draw(random, 10**6)["score"]
    cost = 200 * np.minimum(1 - p, 5 * p).mean()
    saving = 200 * np.where(p >= 0.5, 1 - p, 5 * p).mean() - cost
    reports = [
        bm.best_threshold(**draw(random, 200), cost_fn=5, resamples=200, seed=seed, curves=False)
        for seed in range(200)
    ]
    for metric, truth in (("cost", cost), ("saving", saving)):
        found = [report.get(metric) for report in reports]
        assert np.mean([each.low <= truth <= each.high for each in found]) > 0.88


def test_p_values_agree_with_intervals():
    random = np.random.default_rng(0)
    table = draw(random, 20_000) | {"part": np.arange(20_000) % 100}
    table["other"] = expit(np.log(table["score"]) + random.normal(size=20_000))
    report = bm.best_threshold(
        table, label="label", score=["score", "other"], slices="part", cost_fn=5, resamples=200
    )
    clear = [each for each in report.comparisons if min(abs(each.low), abs(each.high)) > 1e-9]
    assert [each.p_value < 0.05 for each in clear] == [each.low * each.high > 0 for each in clear]


@pytest.mark.parametrize(
    ("y", "note", "recall"),
    [([0, 0, 1, 0], "flag nothing, not even", 0), ([1, 1, 0, 0], "only the infinite scores", 1)],
)
def test_an_infinite_threshold_says_what_it_flags(y, note, recall):
    table = {"y": y, "s": [np.inf, np.inf, 0.5, 0.7]}
    report = bm.best_threshold(table, test=table, label="y", score="s", resamples=0)
    assert note in report.get("threshold").note
    assert report.get("test_cost").value == report.get("cost").value
    assert report.get("test_recall").value == recall


def test_limits_near_one_are_told_apart():
    table = draw(np.random.default_rng(0), 500)
    report = bm.best_threshold(label=table["label"], score=1 - (1 - table["score"]) * 1e-5)
    low, high = map(float, re.search(r"^\s*threshold .*\[(.*), (.*)\]", str(report), re.M).groups())
    assert low < report.get("threshold").value < high < 1


def test_without_a_curve_the_costs_are_drawn():
    report = bm.best_threshold(**draw(np.random.default_rng(0), 50), resamples=0)
    assert [axes.get_title("left") for axes in report.plot().axes] == ["Cost"]
