"""Rows in time order: runs of neighbouring times are resampled together."""

import pickle

import numpy as np
import pandas as pd
import pytest

import bulkmetrics as bm
from bench.coverage.dependence import series
from jobs import assert_same

TASKS = {
    "regression": {"label": "y", "prediction": ["p", "q"], "metrics": "all"},
    "mean": {"value": "error"},
    "binary": {"label": "up", "score": "score", "metrics": "all", "weight": "w"},
    "operating point": {"label": "up", "score": "score", "metrics": "tpr_at_fpr@0.2"},
    "groups": {"label": "up", "score": "score", "group": "user", "metrics": "roc_auc,group_auc"},
    "multiclass": {"label": "kind", "prediction": "guess", "task": "multiclass"},
    "multilabel": {"label": ["up", "odd"], "score": ["score", "w"], "average": "macro"},
    "samples": {"value": "right", "group": "day", "metrics": "mean,pass@2"},
    "ranking": {"task": "ranking", "label": "up", "score": "score", "group": "day"},
}


@pytest.fixture(scope="module")
def rows():
    """Every model is good or bad for weeks at a time. The rows are shuffled."""
    random = np.random.default_rng(0)
    day = random.permutation(3000) // 10
    skill, other = (series(random, 300, "AR 0.9")[day] for _ in range(2))
    y, kind = random.normal(size=3000), random.integers(3, size=3000)
    right = random.normal(size=3000) < skill + 0.5
    return pd.DataFrame(
        {
            "day": day,
            "y": y,
            "p": y + skill,
            "q": y + other,
            "error": skill + random.normal(size=3000),
            "up": y > 0,
            "odd": kind == 1,
            "score": 1 / (1 + np.exp(-np.sign(y) * (skill + 1) - random.normal(size=3000))),
            "w": random.random(3000),
            "kind": kind,
            "guess": np.where(right & (skill > -0.5), kind, (kind + 1) % 3),
            "right": right,
            "user": random.integers(150, size=3000),
            "site": random.choice(["north", "south"], 3000),
        }
    )


def width(record):
    return record.high - record.low


def codes(report):
    return [each["code"] for each in report.warnings]


@pytest.mark.parametrize("task", TASKS)
def test_every_task_widens_and_runs_in_parts(rows, task, device):
    options = TASKS[task] | {"resamples": 200, "device": device}
    plain, timed = (bm.evaluate(rows, **options, time=time) for time in (None, "day"))
    assert_same(timed, plain, ["value"])
    assert width(timed.results[0]) > 1.5 * width(plain.results[0])
    blocks = timed.to_dict()["time_blocks"]
    assert 8 <= blocks["count"] <= 30
    assert blocks["length"] == pytest.approx(300 / blocks["count"])
    assert f"{blocks['count']} blocks of time" in str(timed)
    if task != "regression":  # Its median needs all rows at once.
        assert_same(bm.evaluate(rows, **options, time="day", memory_limit="200kB"), timed)


def test_blocks_are_clusters(rows):
    options = {"label": "y", "prediction": ["p", "q"], "slices": "site", "gaps": True}
    timed = bm.evaluate(rows, **options, time="day")
    count = timed.to_dict()["time_blocks"]["count"]
    block = np.searchsorted(np.arange(1, count + 1) * 300 // count, rows["day"], "right")
    clustered = bm.evaluate(rows.assign(block=block), **options, cluster="block")
    assert_same(timed, clustered)
    assert timed.gaps == clustered.gaps


def test_time_and_clusters_each_count(rows):
    effect = np.random.default_rng(1).normal(size=150)[rows["user"]]
    table = rows.assign(error=rows["error"] + 3 * effect)
    errors = [
        bm.evaluate(table, value="error", **options).get("mean").std_error
        for options in ({"time": "day"}, {"cluster": "user"}, {"time": "day", "cluster": "user"})
    ]
    assert errors[2] == pytest.approx(np.hypot(*errors[:2]), rel=0.1)


def test_independent_rows_keep_their_interval():
    values = np.random.default_rng(0).normal(size=50_000)
    timed = bm.evaluate(value=values, time=np.arange(50_000))
    assert timed.to_dict()["time_blocks"]["count"] > 200
    assert width(timed.get("mean")) == pytest.approx(3.92 / np.sqrt(50_000), rel=0.12)
    parts = bm.evaluate(value=values, time=np.arange(50_000), memory_limit="1MB")
    assert_same(parts, timed)


def test_dates_in_any_form(rows, tmp_path, command):
    dates = pd.Timestamp("2024-01-01") + pd.to_timedelta(rows["day"], "D")
    wanted = bm.evaluate(value=rows["error"], time=rows["day"])
    forms = [dates, dates.dt.date, dates.astype(str), dates.dt.tz_localize("Asia/Tokyo")]
    for form in [*forms, dates.astype(str).astype("category"), rows["day"].astype(str)]:
        assert_same(bm.evaluate(value=rows["error"], time=form), wanted)
    rows.assign(day=dates).to_csv(tmp_path / "a.csv")
    status, text, _ = command("a.csv", "--value=error", "--time=day", "--require=mean.low>5")
    assert status == 1
    assert f"{wanted.to_dict()['time_blocks']['count']} blocks of time" in text


@pytest.mark.parametrize(
    ("time", "message"),
    [
        (["2024-01-01", "Monday", "2024-01-03"], 'has "Monday", first in row 1'),
        (["01/02/2024", "02/02/2024", "03/02/2024"], "written like 2024-03-31"),
        ([1, np.nan, 3], "missing value"),
        ([1, np.inf, 3], "infinite value"),
    ],
)
def test_a_bad_time_is_refused(time, message):
    with pytest.raises(bm.InputError, match=message):
        bm.evaluate(value=[1, 2, 4], time=time)


def test_a_single_time_proves_no_limit():
    result = bm.evaluate(value=np.arange(100.0), time=[7] * 100).get("mean")
    assert np.isnan(result.low)
    assert "single cluster" in result.note


def test_batches_merge_and_are_stored(rows):
    options = {"label": "y", "prediction": "p", "time": "day"}
    first, second = bm.Accumulator(**options), bm.Accumulator(**options)
    first.update(rows[:1000])
    second.update(rows[1000:])
    merged = pickle.loads(pickle.dumps(first)).merge(second)
    assert_same(merged.result(), bm.evaluate(rows, **options))


def test_drift_tells_a_loss_from_a_long_memory():
    random = np.random.default_rng(0)
    label, error = random.normal(size=10_000), series(random, 10_000, "AR 0.9")
    table = pd.DataFrame({"y": label, "p": label + error, "hour": np.arange(10_000)})
    table["week"] = table["hour"] // 1000
    worse = table.assign(p=label + error * np.where(table["week"] == 8, 4, 1))
    options = {"label": "y", "prediction": "p", "window": "week", "metrics": "mae"}
    unaware = bm.drift(table[:5000], table[5000:], **options)
    assert "serial_errors" in codes(unaware)
    assert bm.drift(table[:5000], table[5000:], **options, time="hour").finding("no_quality_loss")
    lost = bm.drift(table[:5000], worse[5000:], **options, time="hour")
    assert {"week": "8"} in [
        each["slice"] for each in lost.findings if each["code"] == "quality_loss"
    ]


@pytest.mark.parametrize("task", ["regression", "mean", "binary", "multiclass"])
def test_serial_errors_without_time_draw_a_warning(rows, task):
    options = TASKS[task] | {"metrics": None, "resamples": 20}
    in_order = rows.sort_values("day", kind="stable")
    assert "serial_errors" in codes(bm.evaluate(in_order, **options))
    assert "serial_errors" in codes(bm.evaluate(in_order, **options, memory_limit="100kB"))
    assert "serial_errors" not in codes(bm.evaluate(in_order, **options, time="day"))
    for order in ("w", "y", "score", "kind"):
        assert "serial_errors" not in codes(bm.evaluate(rows.sort_values(order), **options))


def test_the_memory_of_one_slice_or_model_is_found():
    random = np.random.default_rng(0)
    day, part = np.arange(3000) // 10, np.arange(3000) % 10
    lasting, noise = series(random, 300, "AR 0.9")[day], random.normal(size=(12, 3000))
    cancelling = np.where(part < 2, lasting * (1 - 2 * part), noise[0])
    for columns in (
        {"value": cancelling, "slices": {"part": part}},
        {"value": dict(enumerate([*noise, lasting]))},
    ):
        assert bm.evaluate(**columns, time=day).to_dict()["time_blocks"]["count"] < 20


@pytest.mark.parametrize(("days", "blocks"), [(14, 3), (30, 4), (60, 8)])
def test_a_few_days_are_not_taken_to_be_independent(days, blocks):
    rows = np.arange(10 * days)
    report = bm.evaluate(value=np.random.default_rng(0).random(len(rows)), time=rows // 10)
    assert report.to_dict()["time_blocks"]["count"] == blocks
