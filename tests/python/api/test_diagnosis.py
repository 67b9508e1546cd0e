"""Planted faults are found, and their clean twins are left alone."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import datasets, linear_model, model_selection, tree

import bulkmetrics as bm


def codes(report):
    return {finding["code"] for finding in report.findings} - {"rule"}


def period(seed, rows=4000, shift=0.0, signal=1.5, rate=0.3):
    random = np.random.default_rng(seed)
    label = random.random(rows) < rate
    return {
        "label": label,
        "score": 1
        / (1 + np.exp(-random.normal(signal * (label - 0.3), np.sqrt(1.5 - 0.21 * signal**2)))),
        "age": random.normal(shift, 1, rows),
        "city": random.choice(["a", "b", "c"], rows),
        "weight": random.random(rows),
    }


def test_distances_match_scipy(device):
    before, after = period(0, 700), period(1, 500, shift=0.3)
    for table in (before, after):
        table["tied"] = np.round(table["age"] * 2).astype(np.int16)
    plain, weighted = (
        bm.drift(before, after, features=["age", "tied"], weight=weight, device=device)
        for weight in (None, "weight")
    )
    for name in ("age", "tied"):
        a, b = before[name], after[name]
        assert plain.get("ks_distance", feature=name).value == pytest.approx(
            stats.ks_2samp(a, b).statistic, abs=1e-12
        )
        assert plain.get("wasserstein", feature=name).value == pytest.approx(
            stats.wasserstein_distance(a, b), abs=1e-12
        )
        assert weighted.get("wasserstein", feature=name).value == pytest.approx(
            stats.wasserstein_distance(a, b, before["weight"], after["weight"]), abs=1e-12
        )
    edges = np.quantile(before["age"], np.arange(1, 10) / 10, method="inverted_cdf")
    p, q = (
        np.bincount(np.searchsorted(edges, each["age"])) / len(each["age"])
        for each in (before, after)
    )
    assert plain.get("psi", feature="age").value == pytest.approx(
        stats.entropy(p, q) + stats.entropy(q, p), abs=1e-12
    )


@pytest.mark.parametrize(
    ("planted", "found"),
    [
        ({}, {"no_data_shift", "no_quality_loss"}),
        ({"shift": 0.4}, {"data_shift", "no_quality_loss"}),
        ({"signal": 0.9}, {"no_data_shift", "quality_loss"}),
        ({"rate": 0.36}, {"no_data_shift", "label_shift", "no_quality_loss"}),
    ],
)
def test_a_shift_is_told_from_a_loss_of_quality(planted, found):
    report = bm.drift(
        period(0), period(1, **planted), label="label", score="score", features=["age", "city"]
    )
    assert codes(report) == found
    change = report.comparison("roc_auc")
    assert change.value == report.get("roc_auc").value - report.get("roc_auc").reference
    assert (change.high < 0) == ("quality_loss" in found)


def test_a_tiny_shift_in_many_rows_is_no_alarm():
    random = np.random.default_rng(0)
    report = bm.drift(random.normal(0, 1, 10**6), random.normal(0.01, 1, 10**6))
    assert report.get("ks_distance").value > report.get("ks_distance").noise
    assert codes(report) == {"no_data_shift"}


@pytest.mark.parametrize("weight", [None, "weight"])
def test_noise_is_exceeded_about_one_time_in_twenty(weight):
    slices = np.arange(200_000) % 1000
    before, after = (period(seed, 200_000) | {"part": slices} for seed in (0, 1))
    report = bm.drift(before, after, features=["age", "city"], slices="part", weight=weight)
    table = report.to_pandas().assign(over=lambda rows: rows["value"] > rows["noise"])
    rates = table.groupby(["feature", "metric"])["over"].mean()
    # With weights, the bins of age hold so few effective rows that PSI's level is raised.
    generous = [("age", "wasserstein"), ("age", "psi")][: 2 if weight else 1]
    assert rates.drop(generous).between(0.025, 0.08).all(), rates
    assert rates[generous].between(0, 0.05, inclusive="neither").all(), rates
    assert codes(report) == {"no_data_shift"}


def test_errors_name_the_file_of_either_table(tmp_path):
    (tmp_path / "good.csv").write_text("y,s\n0,0.1\n1,0.9\n")
    (tmp_path / "bad.csv").write_text("y,s\n0,0.1\n1,\n")
    good, bad = tmp_path / "good.csv", tmp_path / "bad.csv"
    for side, call in {
        "reference": lambda: bm.drift(bad, good, score="s"),
        "current": lambda: bm.drift(good, bad, score="s"),
        "test": lambda: bm.best_threshold(good, label="y", score="s", test=bad),
    }.items():
        with pytest.raises(bm.InputError, match=rf"in the {side} data, .* row 2 of \S*bad.csv"):
            call()


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
def test_a_planted_leak(task):
    random = np.random.default_rng(0)
    signal = random.normal(size=2000)
    target = signal + random.normal(size=2000)
    label = {
        "binary": target > 3,
        "multiclass": pd.cut(target, 4).astype(str),
        "regression": target,
    }[task]
    clean = pd.DataFrame(
        {
            "id": np.arange(2000),
            "y": label,
            "signal": signal,
            "name": [f"n{row}" for row in range(2000)],
        }
    )
    others = (
        pd.DataFrame({"id": np.arange(2000.0, 2100)}),
        pd.DataFrame({"id": ["2100", "x", None]}),
    )
    assert codes(bm.find_leaks(clean, *others, id="id", label="y")) == {
        "no_shared_ids",
        "no_leaking_feature",
    }
    leaky = clean.assign(id=clean["id"] + 3, late=-np.exp(target))
    report = bm.find_leaks(leaky, *others, id="id", label="y")
    assert [
        finding["feature"] for finding in report.findings if finding["code"] == "leaking_feature"
    ] == ["late"]
    assert [result.value for result in report.results if result.metric == "shared_ids"] == [
        3,
        3,
        0,
        0,
    ]


@pytest.mark.parametrize(
    ("estimator", "reading"),
    [
        (tree.DecisionTreeClassifier(random_state=0), "overfitting"),
        (tree.DecisionTreeClassifier(max_depth=5, min_samples_leaf=25, random_state=0), "good_fit"),
        (linear_model.LogisticRegression(), "underfitting"),
    ],
)
def test_a_learning_curve_is_read(estimator, reading):
    X, y = datasets.make_circles(1200, noise=0.2, factor=0.5, random_state=0)
    report = bm.learning_curve(estimator, X, y, sizes=[100, 0.5, 1.0])
    assert codes(report) == {reading}
    assert report.finding(reading)["slice"]["size"] == "960"
    assert report.plot().axes[0].get_xscale() == "log"


def test_a_validation_curve_matches_scikit_learn():
    X, y = datasets.make_regression(60, 40, n_informative=5, noise=60, random_state=0)
    alphas = np.logspace(-1, 2, 31)
    report = bm.validation_curve(
        linear_model.Ridge(), X, y, parameter="alpha", values=alphas, metrics="mse"
    )
    train, held = (
        -each
        for each in model_selection.validation_curve(
            linear_model.Ridge(),
            X,
            y,
            param_name="alpha",
            param_range=alphas,
            scoring="neg_mean_squared_error",
        )
    )
    for split, wanted in (("train", train), ("validation", held)):
        found = [report.get("mse", slice={"alpha": alpha, "split": split}) for alpha in alphas]
        assert [each.value for each in found] == pytest.approx(wanted.mean(axis=1))
        assert [each.std_error for each in found] == pytest.approx(stats.sem(wanted, axis=1))
    best = held.mean(axis=1).argmin()
    simplest = alphas[held.mean(axis=1) <= held[best].mean() + stats.sem(held[best])].max()
    assert float(report.finding("best_value")["slice"]["alpha"]) == alphas[best] < simplest
    assert float(report.finding("one_standard_error")["slice"]["alpha"]) == simplest


def test_bias_and_variance_of_simulated_runs(device):
    random = np.random.default_rng(0)
    truth = random.normal(size=400)
    runs = truth[:, None] + 0.5 + random.normal(0, 2, (400, 50))
    report = bm.bias_variance(label=truth, runs=runs, resamples=16, device=device)
    loss, bias, variance = (report.get(part).value for part in ("loss", "bias", "variance"))
    assert bias + variance == pytest.approx(loss, rel=1e-12)
    assert loss == pytest.approx(np.mean((runs - truth[:, None]) ** 2), rel=1e-12)
    assert [bias, variance] == pytest.approx([0.25 + 4 / 50, 4 * 49 / 50], abs=0.08)
    assert codes(report) == {"mostly_variance"}
    words = bm.bias_variance(
        label=["a", "b"], runs=[["a", "a", "c"], ["a", "a", "b"]], device=device, resamples=0
    )
    assert [result.value for result in words.results] == pytest.approx([1 / 2, 1 / 2, 1 / 3, 0])
