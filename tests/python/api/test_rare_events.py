"""At a rate of 0.2%, the defaults catch bad probabilities, and budgets judge the top rows."""

import numpy as np
import pandas as pd
import pytest

import bulkmetrics as bm


def clicks(seed, rows=1_000_000):
    """The probabilities are true, and one device has several times the others' rate."""
    random = np.random.default_rng(seed)
    country, kind = random.integers(0, 5, rows), random.integers(0, 3, rows)
    p = 1 / (1 + np.exp(7.2 - random.normal(size=rows) - 1.2 * (kind == 0)))
    return pd.DataFrame({"y": random.random(rows) < p, "p": p, "country": country, "device": kind})


@pytest.fixture(scope="module")
def truth():
    return clicks(0)


def test_the_report_tells_bad_probabilities_from_true_ones(truth):
    good, bad = (bm.evaluate(label=truth.y, score=truth.p * factor) for factor in (1, 1.2))
    assert good.finding("miscalibrated") is None
    assert good.get("calibration_ratio").low < 1 < bad.get("calibration_ratio").low
    assert "too high" in bad.finding("miscalibrated")["message"]
    text = str(bad)
    assert text.index("calibration_ratio") < text.index("\nace") < text.index("\nprecision")
    bins = good.reliability()
    assert bins["weight"] == pytest.approx(len(truth) / 15, rel=0.01)
    assert ((bins["low"] < bins["predicted"]) & (bins["predicted"] < bins["high"])).sum() >= 12


def test_ace_sees_what_ece_cannot(truth):
    shuffled = truth.p.clip(upper=0.06).to_numpy()[::-1]
    report = bm.evaluate(label=truth.y, score=shuffled, metrics="ece,ace")
    assert report.get("ace").low > 5 * report.get("ece").value


def test_scores_that_are_no_probabilities_get_none_of_it(truth):
    report = bm.evaluate(label=truth.y, score=np.log(truth.p))
    assert {each.metric for each in report.results} == {"roc_auc", "average_precision"}


@pytest.mark.parametrize(("label", "code"), [("y", "quality_loss"), (None, "data_shift")])
def test_drift_notices_probabilities_that_are_a_fifth_too_high(truth, label, code):
    later = clicks(1)
    assert bm.drift(truth, later, label=label, score="p").finding(code) is None
    assert bm.drift(truth, later.assign(p=later.p * 1.2), label=label, score="p").finding(code)


def test_the_search_blames_no_base_rate_and_finds_an_overpredicted_country():
    truth = clicks(2, 3_000_000)
    assert not bm.find_slices(truth, label="y", score="p").found_slices
    inflated = truth.assign(p=truth.p * np.where(truth.country == 3, 1.35, 1))
    assert bm.find_slices(inflated, label="y", score="p").found_slices[0].slice == {"country": "3"}


def test_a_tie_at_the_cut_gets_its_expected_part(device):
    label, score = [1, 1, 0, 0, 1, 0, 0, 0, 0, 1], [9, 5, 5, 5, 5, 1, 1, 1, 1, 0]
    report = bm.evaluate(
        label=label, score=score, metrics="recall@20%,precision@2,lift@20%", device=device
    )
    assert list(report.to_flat().values()) == pytest.approx([1.5 / 4, 0.75, 0.75 / 0.4])


def test_the_decile_table_agrees_with_the_metrics(truth):
    report = bm.evaluate(truth, label="y", score="p", metrics="lift@10%,recall@30%")
    deciles = report.gains(10)
    assert [each.rows for each in deciles] == pytest.approx([len(truth) / 10] * 10)
    assert deciles[1].positives == pytest.approx(truth.nlargest(200_000, "p").y[100_000:].sum())
    assert deciles[0].lift == pytest.approx(report.get("lift@10%").value)
    assert deciles[2].recall_low == pytest.approx(report.get("recall@30%").low, abs=0.005)
    assert "Deciles" in str(report)
    assert 'alt="Gains"' in report.to_html()
    with pytest.raises(bm.InputError, match="divide 100"):
        report.gains(7)


def test_named_slices_are_not_blamed_for_their_base_rate(truth):
    report = bm.evaluate(truth, label="y", score="p", slices="device")
    assert [each["code"] for each in report.findings] == ["no_weak_slice"]


@pytest.mark.parametrize("metrics", [None, "calibration_ratio"])
@pytest.mark.parametrize("elsewhere", [1, 1.15])
def test_a_slice_that_is_further_off_than_the_rest_is_named(truth, metrics, elsewhere):
    table = truth.assign(p=truth.p * np.where(truth.country == 2, 1.8, elsewhere))
    report = bm.evaluate(table, label="y", score="p", slices="country", metrics=metrics)
    assert [(each["code"], each["slice"]) for each in report.findings] == [
        ("miscalibrated", {}),
        ("miscalibrated", {"country": "2"}),
    ]
