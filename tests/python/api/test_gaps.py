"""Gaps between slices."""

import numpy as np
import pytest
from scipy.stats import norm, studentized_range

import bulkmetrics as bm
from bench.coverage import slices as slices_study

FAIRLEARN = {
    "selection_rate": "demographic_parity",
    "tpr": "equal_opportunity",
    "equalized_odds": "equalized_odds",
}


@pytest.fixture(scope="module")
def adult(tasks):
    slices = ["sex", "race", ("sex", "race")]
    report = bm.evaluate(
        tasks[0] / "adult.csv", label="label", score="score", slices=slices, gaps=True
    )
    return report, tasks[1]["adult_fairness"]


@pytest.mark.parametrize("by", ["sex", "race"])
@pytest.mark.parametrize("metric", FAIRLEARN)
def test_values_are_fairlearns(adult, by, metric):
    gap, wanted = adult[0].gap(metric, by), adult[1][by]["fairlearn_between_groups"]
    assert gap.value == pytest.approx(wanted[f"{FAIRLEARN[metric]}_difference"], abs=1e-11)
    assert gap.ratio == pytest.approx(wanted[f"{FAIRLEARN[metric]}_ratio"], abs=1e-11)
    assert gap.low <= gap.value <= gap.high
    assert gap.ratio_low <= gap.ratio <= gap.ratio_high


def test_two_groups_get_newcombes_interval(adult):
    for metric, wanted in adult[1]["statsmodels_sex_F_minus_M"].items():
        gap, (low, high) = adult[0].gap(metric, by="sex"), wanted["newcombe95"]
        assert (gap.low, gap.high) == pytest.approx((max(-high, 0), -low), abs=1e-9)
        assert gap.ratio_low == pytest.approx(wanted["ratio_log95"][0], abs=0.01)
        assert (gap["lowest"], gap["highest"]) == ({"sex": "F"}, {"sex": "M"})


def test_an_undefined_rate_is_left_out_with_a_note(adult):
    gap = adult[0].gap("recall", by=("race", "sex"))
    assert (gap.by, gap.note) == ("sex,race", "leaves out 1 slice where it is undefined")
    assert gap.value == pytest.approx(5 / 7 - 1 / 3)
    assert adult[0].to_arrow("gaps").num_rows == len(adult[0].gaps)


def test_a_claim_allows_for_all_pairs_by_tukeys_method():
    group = np.repeat(np.arange(6), 1000)
    report = bm.evaluate(value=np.arange(6000) % 10 < 3 + 4 * (group == 5), slices=group, gaps=True)
    low, high = (report.get("mean", slice={"slice": each}) for each in (0, 5))
    stretch = studentized_range.ppf(0.95, 6, np.inf) / np.sqrt(2) / norm.ppf(0.975)
    reach = np.hypot(high.value - high.low, low.high - low.value)
    assert report.gap("mean").low == pytest.approx(0.4 - stretch * reach, abs=1e-7)


def test_a_tiny_slice_bounds_nothing_unless_it_is_exempt():
    value = np.append(np.random.default_rng(0).random(200), 50)
    options = {"value": value, "slices": {"g": np.arange(201) // 100}, "gaps": True}
    report = bm.evaluate(**options, require="gap.mean[g].high<1")
    assert (report.gap("mean").low, report.gap("mean").high) == (0, np.inf)
    assert not report.gates[0]
    assert bm.Report.from_dict(report.to_dict()).gap("mean").high == np.inf
    assert "inf" in str(report)
    (gate,) = bm.evaluate(**options, require="gap.mean[g].high<1", min_rows=10).gates
    assert (gate.passed, gate.exempt) == (True, [{"g": "2"}])
    assert bm.evaluate(**options, resamples=0).gap("mean").low is None
    assert bm.evaluate(**options, min_rows=101).gap("mean").value is None


def test_gaps_need_slices_but_not_too_many():
    with pytest.raises(bm.InputError, match="gaps lie between slices"):
        bm.evaluate(value=[1, 2], gaps=True)
    with pytest.raises(bm.InputError, match="differences between slices"):
        bm.evaluate(value=np.ones(20_000), slices=np.arange(20_000), gaps=True)


@pytest.mark.parametrize("name", slices_study.GAPS)
def test_equal_groups_seldom_get_a_gap(name):
    assert slices_study.gap_coverage(name, [100] * 6, 0, 100)[0] >= 0.9


def test_a_large_slice_of_one_value_has_a_bound():
    value = np.where(np.arange(2000) < 1000, 0, np.random.default_rng(0).random(2000))
    gap = bm.evaluate(value=value, slices=np.arange(2000) // 1000, gaps=True).gap("mean")
    assert 0.45 < gap.low < gap.high < 0.55
