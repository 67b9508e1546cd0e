"""Drift between data sets that differ in their types, classes and slices, or have few rows."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import bulkmetrics as bm


def messages(records):
    return {record["code"]: record["message"] for record in records}


def scored(seed, rows=3000, centre=0):
    random = np.random.default_rng(seed)
    score = expit(centre + 2 * random.normal(size=rows))
    return pd.DataFrame({"y": (random.random(rows) < score) * 1, "s": score})


def drift_of(before, after, **options):
    return bm.drift({"x": before}, {"x": after}, **options or {"features": "x"})


@pytest.mark.parametrize("weight", [None, "w"])
def test_windows_with_few_positives_raise_no_alarm(weight):
    for seed in range(0, 12, 2):
        before, after = (
            scored(seed + side, centre=-5).assign(day=np.arange(3000) % 30, w=[1, 2, 3] * 1000)
            for side in (0, 1)
        )
        report = bm.drift(
            before, after, label="y", score="s", window="day", weight=weight, resamples=200
        )
        in_windows = [finding for finding in report.findings if finding["slice"]]
        assert not {"quality_loss", "label_shift"} & messages(in_windows).keys()
        assert "too little data" in str(report)
        assert "unreliable_p_values" in messages(report.warnings)


def test_an_undefined_metric_is_named_as_the_cause():
    report = bm.drift(scored(0), scored(1).assign(y=0), label="y", score="s", resamples=50)
    assert "roc_auc is undefined: there are no pos" in report.finding("quality_unknown")["message"]
    assert report.finding("label_shift")


def test_a_stray_word_hides_no_shift(device):
    numbers = np.random.default_rng(0).normal(size=500)
    text = ["unknown", *map(str, numbers + 5)]
    for pair in ((numbers, text), (text, numbers)):
        report = drift_of(*pair, features="x", device=device)
        assert report.get("wasserstein", feature="x").value == pytest.approx(5)
        assert '"unknown" as missing' in messages(report.warnings)["feature_changed_type"]


def test_a_feature_that_changes_type():
    words = drift_of([1.0, 2.0] * 50, ["a", "b"] * 50)
    assert "count as categories" in messages(words.warnings)["feature_changed_type"]
    assert words.finding("data_shift")
    assert drift_of(["a", "b"] * 50, [None] * 100).warnings == []


@pytest.mark.parametrize("role", ["features", "categorical"])
@pytest.mark.parametrize(
    ("before", "after"),
    [
        ([0, 1, 1], ["0.0", "1.0", "1.0"]),
        (["0", "1", "1"], ["0.0", "1.0", "1.0"]),
        ([False, True, True], [0, 1, 1]),
        (np.float32([0.1, 0.2, 0.7]), [0.1, 0.2, 0.7]),
        ([0.1, 0.2, 0.7], np.float32([0.1, 0.2, 0.7])),
        (np.float32([0.1, 0.2, 0.7]), np.float32([0.1, 0.2, 0.7]).astype(float)),
    ],
)
def test_the_same_values_in_another_type_have_not_moved(before, after, role, device):
    report = drift_of(np.tile(before, 50), np.tile(after, 50), device=device, **{role: "x"})
    assert {result.value for result in report.results} == {0}


def test_versions_that_look_like_one_number_stay_apart():
    assert drift_of(["1.1"] * 100, ["1.1", "1.10"] * 50).finding("data_shift")


def test_ids_have_too_many_values():
    report = drift_of(np.arange(500), np.arange(500, 1000), categorical="x")
    assert "too many distinct values" in report.finding("shift_unknown")["message"]
    assert "few rows" not in str(report)


@pytest.mark.parametrize(("lost", "gate"), [("y", "roc_auc[day=*]>0.7"), ("s", "psi[day=*]<0.1")])
def test_a_window_without_rows_fails_a_gate(lost, gate):
    after = scored(1).assign(day=np.arange(3000) % 3)
    after[lost] = after[lost].where(after["day"] != 1)
    report = bm.drift(
        scored(0), after, label="y", score="s", window="day", missing="drop", resamples=50
    )
    (failure,) = report.check(gate).failures
    assert "undefined" in failure
    assert "on day=1: the current data has no" in failure
    assert "<img" in report.to_html()


def test_slices_are_matched_and_a_vanished_one_is_reported():
    before = scored(0).assign(part=np.arange(3000) % 3)
    after = scored(1).assign(part=["0.0", "1.0"] * 1500)
    report = bm.drift(before, after, label="y", score="s", slices="part", resamples=50)
    assert report.get("psi", slice={"part": "1.0"}).value < 0.1
    assert abs(report.comparison("roc_auc", slice={"part": "1.0"}).value) < 0.1
    gone = report.get("roc_auc", slice={"part": 2})
    assert np.isnan(gone.value)
    assert gone.reference > 0.7
    assert "part=2" in messages(report.warnings)["vanished_slices"]


def test_a_class_appears_or_vanishes():
    few, more = ({"y": list(classes) * 200} for classes in ("abc", "abcd"))
    for pair, change in (((few, more), "0 to 0.25"), ((more, few), "0.25 to 0")):
        report = bm.drift(*pair, label="y", prediction="y", resamples=50)
        assert any(each["message"].endswith(f'"d" went from {change}') for each in report.findings)
        assert report.get("f1").value == report.get("f1").reference == 1
