"""Means over the tasks of a suite, and changes as a share of the baseline."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bulkmetrics as bm


@pytest.fixture(scope="module")
def suite():
    """The old model wins the one large task, and the new one the three small ones."""
    random = np.random.default_rng(0)
    task = np.repeat(list("abcd"), [20_000, 300, 400, 500])
    old, new = (
        random.random(len(task)) < np.where(task == "a", *rates)
        for rates in [(0.8, 0.4), (0.7, 0.6)]
    )
    return pd.DataFrame({"task": task, "old": old, "new": new})


def test_each_task_counts_once(suite, device):
    options = {"value": ["old", "new"], "device": device, "require": "diff.mean.low>0"}
    assert not bm.evaluate(suite, **options).gates[0]
    report = bm.evaluate(suite, macro_over="task", **options)
    by_task = suite.groupby("task")["new"]
    result = report.get("mean", model="new")
    assert result.value == pytest.approx(by_task.mean().mean())
    assert result.std_error == pytest.approx(np.sqrt((by_task.sem() ** 2).sum()) / 4, rel=0.08)
    assert report.gates[0]
    assert report.leaderboard()[0].model == report.to_dict()["verdict"]["best_model"] == "new"


def test_a_harness_folder_gives_the_unweighted_aggregate():
    folder = Path(__file__).parents[1] / "io" / "logs" / "harness" / "lab__one"
    results = json.loads(next(folder.glob("results*")).read_text())["results"]
    means = [each["acc,none"] for each in results.values() if "acc,none" in each]
    report = bm.evaluate(folder, value="acc", where="acc IS NOT NULL", macro_over="task")
    assert len(means) > 1
    assert report.get("mean").value == pytest.approx(np.mean(means))


def test_a_relative_change_is_a_share_of_the_baseline(suite):
    report = bm.evaluate(suite, value=["old", "new"])
    change, back = report.comparison("mean"), report.comparison("mean", model="old", baseline="new")
    assert change.relative == pytest.approx(suite.new.mean() / suite.old.mean() - 1)
    assert change.relative_low < change.relative < change.relative_high < 0
    assert 1 + back.relative_low == pytest.approx(1 / (1 + change.relative_high), rel=1e-3)
    assert report.check(f"rel.mean.high<{change.relative_high + 1e-9}")
    assert not bm.Report.from_dict(report.to_dict()).check(f"rel.mean.high<{change.relative}")
