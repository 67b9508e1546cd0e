"""Tests of slices against the other rows, and of models within slices."""

import numpy as np
import pandas as pd
import pytest

import bulkmetrics as bm


@pytest.fixture(scope="module")
def rows():
    random = np.random.default_rng(0)
    label = random.random(4000) < 0.3
    frame = pd.DataFrame({"y": label, "shop": np.arange(4000) % 20})
    for model, skill in (("a", 2.0), ("b", 2.15)):
        frame[model] = 1 / (1 + np.exp(1 - skill * label - random.normal(size=4000)))
    return frame


def test_every_metric_is_examined_and_rows_are_listed_once(rows):
    """Scaling a shop's scores down leaves its AUC as it was, and its recall at 0."""
    scaled = rows.assign(
        a=rows["a"].mask(rows["shop"] == 7, rows["a"] / 2), town=rows["shop"] + 100
    )
    report = bm.evaluate(scaled, label="y", score="a", slices=["shop", "town", ("shop", "town")])
    (weak,) = [each for each in report.weakest_slices if each["p_adjusted"] < 0.05]
    others = scaled[scaled["y"] & (scaled["shop"] != 7)]
    assert (weak["slice"], weak["metric"], weak["value"]) == ({"shop": "7"}, "recall", 0)
    assert weak["rest"] == pytest.approx((others["a"] >= 0.5).mean())
    assert [each["code"] for each in report.findings] == ["weak_slice"]
    assert "shop=7 is clearly worse: recall is 0 against" in str(report)


def test_it_says_when_no_slice_is_worse(rows):
    report = bm.evaluate(rows, label="y", score="a", slices="shop")
    assert report.finding("no_weak_slice")["message"] == "no slice is clearly worse"
    assert "no slice is clearly worse" in str(report)


def test_slices_do_not_weaken_the_whole_datas_test(rows):
    report = bm.evaluate(rows, label="y", score=["a", "b"], slices="shop", metrics="roc_auc")
    whole, *sliced = report.comparisons
    assert whole.p_adjusted == whole.p_value
    least = min(sliced, key=lambda each: each.p_value)
    assert least.p_adjusted == pytest.approx(min(20 * least.p_value, 1))


def test_a_p_value_that_cannot_be_trusted_is_left_out(rows, tmp_path, command):
    tiny = rows.assign(part=np.where(rows.index < 4, "tiny", "rest"))
    report = bm.evaluate(tiny, label="y", score=["a", "b"], slices="part", metrics="log_loss")
    few, many = (report.comparison("log_loss", slice={"part": each}) for each in ("tiny", "rest"))
    assert np.isnan([few.p_value, few.p_adjusted]).all()
    assert "too little data to trust a p-value" in few.note
    assert many.p_adjusted == many.p_value
    tiny.to_csv(tmp_path / "a.csv")
    flags = ["a.csv", "--label=y", "--score=a", "--score=b", "--require"]
    gates = [f"diff.log_loss[part={each}].p_value<=1" for each in ("*", "tiny")]
    assert [command(*flags, gate)[0] for gate in gates] == [1, 1]
    assert command(*flags, gates[0], "--min-rows=5")[0] == 0


@pytest.mark.parametrize("limit", [None, "100kB"])
def test_groups_are_resampled_by_default(rows, limit):
    options = {"label": "y", "score": "a", "metrics": "roc_auc", "resamples": 100}
    table = rows.assign(user=rows.index // 4)
    grouped = bm.evaluate(table, group="user", memory_limit=limit, **options)
    clustered = bm.evaluate(table, cluster="user", **options)
    assert grouped.get("roc_auc").low == pytest.approx(clustered.get("roc_auc").low)
    assert "groups_resampled" in [each["code"] for each in grouped.warnings]
    by_row = bm.evaluate(table, group="user", interval="delong", **options)
    assert "groups_not_resampled" in [each["code"] for each in by_row.warnings]


@pytest.mark.parametrize("name", ["f1", "f1.0"])
def test_any_spelling_of_f1_warns_about_its_averages(name):
    report = bm.evaluate(label=[0] * 9 + [1, 2], prediction=[0] * 11, metrics=name, resamples=0)
    assert "macro_micro_gap" in [each["code"] for each in report.warnings]
