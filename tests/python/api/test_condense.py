"""Condensed resamples give the intervals of per-row ones, and are used only where they do."""

import json

import numpy as np
import pytest

import bulkmetrics as bm
from bench.coverage.condensing import (
    AREAS,
    classes,
    crowded,
    gaps,
    paired,
    scored,
    tied,
    weighted,
    zipf_clusters,
)
from jobs import JOBS, assert_same, table

ALL = {"roc_auc", "average_precision", "ks", "log_loss"}


def condensed(report):
    return {record.metric for record in report.results if record.condensed}


@pytest.mark.parametrize(
    "data",
    [
        scored(35_000, signal=4.37),
        weighted(scored(35_000, 0.03), 1.5),
        paired(scored(35_000)),
    ],
)
def test_limits_are_those_of_the_rows(data):
    # At 3,000 resamples, chance alone puts two limits 0.07 to 0.1 standard errors apart.
    found = [gap for _, gap in gaps(data, 3000) if gap is not None]
    assert len(found) >= len(data["metrics"])
    assert max(found) < 0.35
    assert np.mean(found) < 0.17


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (scored(30_000), set()),
        (scored(40_000), {"roc_auc", "average_precision", "log_loss"}),
        (scored(40_000) | {"keep_resamples": True}, set()),
        (scored(40_000) | {"scheme": "multinomial"}, set()),
        (scored(40_000) | {"scheme": "multinomial", "condense": True}, set()),
        (scored(40_000, 0.0002), {"log_loss"}),
        (weighted(scored(40_000), 6), {"log_loss"}),
        (crowded(scored(100_000), 0.02), {"log_loss"}),
        (weighted(tied(scored(40_000)), 1), {"roc_auc", "average_precision", "log_loss"}),
        (
            scored(40_000) | {"count": 1 + 10**6 * (np.arange(40_000) == 7)},
            {"roc_auc", "average_precision"},
        ),
        (paired(scored(40_000)), ALL),
        (paired(scored(40_000, 0.003)), {"roc_auc", "ks", "log_loss"}),
        (paired(scored(40_000, signal=5.5), 0.01), ALL),
        (paired(scored(40_000)) | {"count": np.full(40_000, 10**6)}, set()),
        (zipf_clusters(scored(100_000), 1.0), ALL),
        (scored(50) | {"condense": True}, ALL),
        (paired(scored(50)) | {"condense": True}, ALL),
    ],
)
def test_what_is_condensed(data, expected):
    options = {"metrics": "roc_auc,average_precision,ks,log_loss", "resamples": 16}
    report = bm.evaluate(**data | options)
    assert condensed(report) == expected
    assert {each.metric for each in report.comparisons if each.condensed} <= expected
    of_rows = bm.evaluate(**data | options | {"condense": False})
    assert not condensed(of_rows)
    for own, other in zip(report.results, of_rows.results, strict=True):
        assert own.value == other.value
        assert own.condensed or own.low == pytest.approx(other.low, 1e-12, nan_ok=True)


def test_crowded_weights_keep_their_rows_in_bands_and_thresholds():
    data = {name: crowded(scored(540_000), 0.002)[name] for name in ("label", "score", "weight")}
    for entry, options in ((bm.evaluate, {"metrics": "ks", "bands": 5}), (bm.best_threshold, {})):
        found, of_rows = (
            entry(**data, **options, resamples=8, condense=choice).to_dict()
            for choice in ("auto", False)
        )
        assert (found["results"], found["bands"]) == (of_rows["results"], of_rows["bands"])


def test_the_bucket_of_a_dominant_outlier_is_drawn_as_its_row_would_be():
    error = np.random.default_rng(0).standard_normal(40_000)
    error[7] = 40
    options = {"label": error, "prediction": np.zeros(40_000), "metrics": "rmse", "resamples": 4000}
    found, of_rows = (bm.evaluate(**options, condense=each).get("rmse") for each in ("auto", False))
    assert found.condensed
    assert (found.low, found.high) == pytest.approx(
        (of_rows.low, of_rows.high), abs=0.3 * of_rows.std_error
    )


def test_a_nearly_perfect_class_keeps_its_rows_beside_condensed_ones():
    data = classes(40_000, 4, 1.5)
    data["class_scores"][:, 0] = np.where(data["label"] == 0, 9, -9)
    data["class_scores"][np.flatnonzero(data["label"] == 0)[0], 0] = -9
    data["class_scores"][np.flatnonzero(data["label"] != 0)[:3000], 0] = -9.5
    data |= {"metrics": "roc_auc", "resamples": 200}
    report, of_rows = bm.evaluate(**data), bm.evaluate(**data, condense=False)
    for own, other in zip(report.results, of_rows.results, strict=True):
        assert own.std_error == pytest.approx(other.std_error, 0.25 if own.condensed else 1e-12)
    assert report.get("roc_auc").condensed


def test_an_interval_does_not_depend_on_the_other_metrics():
    for data in (scored(40_000), paired(scored(40_000))):
        options = data | {"resamples": 50}
        together = bm.evaluate(**options | {"metrics": "all"})
        for metric in (*AREAS, "ks", "brier"):
            alone = bm.evaluate(**options | {"metrics": metric}).get(metric)
            assert (alone.low, alone.condensed) == (
                pytest.approx(together.get(metric).low, 1e-12),
                together.get(metric).condensed,
            )


def test_a_few_clusters_are_condensed_without_any_loss(device):
    rows = table()
    for job in ("classes", "regression"):
        options = JOBS[job] | {"cluster": "user", "slices": "late", "resamples": 24}
        report = bm.evaluate(rows, **options, condense=True, device=device)
        assert all(result.condensed for result in report.results if result.interval)
        assert_same(report, bm.evaluate(rows, **options, condense=False, device="cpu"))


def test_bands_and_thresholds_follow_the_rows():
    data = {name: scored(8000)[name] for name in ("label", "score", "logits")}
    data |= {"resamples": 3000, "slices": {"early": np.arange(8000) < 3000}}
    both = [bm.evaluate(**data, metrics="roc_auc", bands=11, condense=c) for c in (True, False)]
    for own, other in zip(*(report.to_dict()["bands"] for report in both), strict=True):
        assert own["value"] == other["value"]
        width = np.subtract(other["high"], other["low"])
        for limit in ("low", "high"):
            assert np.all(np.abs(np.subtract(own[limit], other[limit])) <= 0.12 * width + 5e-4)

    both = [bm.best_threshold(**data, cost_fn=3, condense=choice) for choice in (True, False)]
    for own, other in zip(*(report.results for report in both), strict=True):
        if own.metric.startswith("out_of_bag"):
            assert own.value == pytest.approx(other.value, 0.02)
            continue
        assert (own.value, own.condensed) == (other.value, True)
        assert (own.low, own.high) == pytest.approx(
            (other.low, other.high), abs=0.5 * own.std_error
        )


@pytest.mark.parametrize("job", JOBS)
def test_batches_give_the_intervals_of_the_whole(job):
    rows, options = table(), JOBS[job] | {"resamples": 100, "condense": True}
    accumulator = bm.Accumulator(**options)
    for batch in (rows[:700], rows[700:]):
        accumulator.update(batch)
    whole = bm.evaluate(rows, **options)
    assert_same(accumulator.result(), whole, ["value", "low", "high", "condensed"])


def test_large_and_small_batches_of_a_drifting_regression_mix():
    random = np.random.default_rng(0)
    errors = [random.normal(0, 1, 400_000), *random.normal(0, 3, (10, 30_000))]
    accumulator = bm.Accumulator(metrics="mae", resamples=500)
    for error in errors:
        accumulator.update(label=error, prediction=np.zeros(len(error)))
    found, absolute = accumulator.result().get("mae"), np.abs(np.concatenate(errors))
    assert found.condensed
    assert found.std_error == pytest.approx(absolute.std() / np.sqrt(len(absolute)), 0.1)


def test_the_option_and_its_flags(command, example):
    with pytest.raises(bm.InputError, match='not True, False or "auto"'):
        bm.evaluate(label=[0, 1], score=[0, 1], condense="yes")
    for flags, expected in (([], "auto"), (["--condense"], True), (["--no-condense"], False)):
        line = (example, "--label", "churned", "--score", "new", "--format", "json", *flags)
        document = json.loads(command(*line)[1])
        assert document["settings"]["condense"] == expected
        assert document["results"][0]["condensed"] == (expected is True)
