"""Leaks that bins of equal size would miss, and features that are not plain numbers."""

import numpy as np
import pandas as pd
import pytest

import bulkmetrics as bm


def flagged(table, **options):
    report = bm.find_leaks(table, label="y", **options)
    return [each["feature"] for each in report.findings if each["code"] == "leaking_feature"]


@pytest.mark.parametrize(
    ("task", "draw"),
    [
        ("regression", lambda random: random.lognormal(0, 2, 2000)),
        ("regression", lambda random: random.normal(size=40)),
        ("regression", lambda random: random.normal(size=20)),
        ("multiclass", lambda random: random.choice(4, 2000, p=[0.991, 0.003, 0.003, 0.003])),
        ("multiclass", lambda random: random.integers(0, 300, 2000)),
    ],
)
def test_a_copy_of_the_label(task, draw, device):
    random = np.random.default_rng(0)
    y = draw(random)
    table = {"y": y, "copy": y, "twin": random.permutation(y)}
    assert flagged(table, task=task, device=device) == ["copy"]


@pytest.mark.parametrize("source", ["frame", "sql", "csv"])
def test_times_and_text(source, tmp_path, device):
    random = np.random.default_rng(0)
    y = random.integers(0, 2, 500)
    seconds = random.integers(0, 10**6, 500) + (y - 1) * 10**6
    leaky = pd.DataFrame(
        {
            "time": pd.to_datetime(seconds, unit="s"),
            "zoned": pd.to_datetime(seconds, unit="s", utc=True).tz_convert("Asia/Kolkata"),
            "wait": pd.to_timedelta(seconds, unit="s"),
            "closed": pd.Series(pd.to_datetime(seconds * 1000, unit="s")).dt.date.where(y == 1),
            "reason": np.where(y, [f"reason {row}" for row in range(500)], None),
        }
    )
    twins = leaky.sample(frac=1, random_state=0, ignore_index=True).add_prefix("twin_")
    table = leaky.join(twins).assign(y=y)
    table.to_csv(tmp_path / "t.csv", index=False)
    found = flagged(
        tmp_path / "t.csv" if source == "csv" else table,
        where="true" if source == "sql" else None,
        device=device,
    )
    assert found == list(leaky)


def test_lists_are_skipped_or_named(tmp_path):
    table = pd.DataFrame({"y": [0, 1] * 20, "x": [0, 1] * 20, "embedding": [[1.0, 2.0]] * 40})
    table.to_parquet(tmp_path / "t.parquet")
    for data in (table, tmp_path / "t.parquet"):
        assert flagged(data) == ["x"]
        with pytest.raises(bm.InputError, match='"embedding" holds lists'):
            flagged(data, features="embedding")
        with pytest.raises(bm.InputError, match='"embedding" holds lists'):
            bm.drift(data, data, features="embedding")
