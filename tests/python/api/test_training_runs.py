"""A model with several training runs is their mean, and varies with the runs and with the rows."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bulkmetrics as bm
from jobs import assert_same

LONG = {"model": "recipe", "training_run": "seed", "id": "item"}
TASKS = {
    "binary": {"label": "y", "score": "score", "metrics": "all", "weight": "w"},
    "regression": {"label": "w", "prediction": "score"},
    "mean": {"value": "score"},
    "samples": {"value": "guess", "group": "problem", "metrics": "mean,pass@2"},
    "multiclass": {"label": "y", "prediction": "guess", "task": "multiclass"},
    "multilabel": {"label": ["y", "odd"], "score": ["score", "other"]},
    "ranking": {"task": "ranking", "label": "y", "score": "score", "group": "problem"},
}


@pytest.fixture(scope="module")
def rows():
    """One recipe has three seeds and the other four, on the same 400 items."""
    random = np.random.default_rng(0)
    item = np.arange(400)
    shared = {"item": item, "y": random.random(400) < 0.5, "w": random.random(400)}
    shared |= {"odd": item % 2, "problem": item // 4, "part": item // 200, "day": item // 8}
    runs = []
    for recipe, seeds in (("a", 3), ("b", 4)):
        for seed in range(seeds):
            logit = (shared["y"] - 0.5) * random.normal(2, 0.8) + random.normal(size=400)
            score = 1 / (1 + np.exp(-logit))
            own = {"score": score, "guess": score > 0.5, "other": random.random(400)}
            runs.append(pd.DataFrame(shared | own | {"recipe": recipe, "seed": seed}))
    return pd.concat(runs, ignore_index=True)


@pytest.mark.parametrize("task", TASKS)
def test_a_value_is_the_mean_over_the_runs(rows, task, device):
    options = TASKS[task] | {"slices": "part", "resamples": 50, "device": device}
    report = bm.evaluate(rows, **LONG, **options)
    for recipe, own in rows.groupby("recipe"):
        runs = [bm.evaluate(run, **options | {"resamples": 0}) for _, run in own.groupby("seed")]
        means = np.mean([[each.value for each in run.results] for run in runs], axis=0)
        found = [each.value for each in report.results if each.model == recipe]
        np.testing.assert_allclose(found, means, rtol=1e-12)
    assert [each["training_runs"] for each in report.to_dict()["models"]] == [3, 4]
    assert "means of 3 or 4 training runs" in report.to_html()
    assert_same(bm.evaluate(rows, **LONG, **options, memory_limit="150kB"), report)


def test_the_variance_is_that_of_the_rows_plus_that_of_the_runs():
    random = np.random.default_rng(0)
    x = random.normal(size=(5, 500)) + random.normal(size=500) + 0.15 * random.normal(size=(5, 1))
    seed, item = np.repeat(np.arange(5), 500), np.tile(np.arange(500), 5)
    of_rows, of_runs = stats.sem(x.mean(axis=0)), stats.sem(x.mean(axis=1))
    reach = np.hypot(1.96 * of_rows, stats.t.ppf(0.975, 4) * of_runs)
    for pairing in ({"id": item}, {"group": item}, {"cluster": item}, {"time": item}):
        result = bm.evaluate(value=x.ravel(), training_run=seed, **pairing).get("mean")
        assert result.value == pytest.approx(x.mean())
        assert result.std_error == pytest.approx(np.hypot(of_rows, of_runs), rel=0.1)
        assert result.high - result.value == pytest.approx(reach, rel=0.1)


def test_luck_of_the_seeds_names_no_winner_but_a_real_lead_does(rows):
    options = {"label": "y", "score": "score", "metrics": "roc_auc", "slices": "part", **LONG}
    options |= {"require": "diff.roc_auc[part=*].low>0", "time": "day", "cluster": "problem"}
    equal = bm.evaluate(rows, **options)
    assert equal.to_dict()["verdict"]["best_model"] is None
    assert not equal.gates[0]
    spoilt = rows.assign(score=rows["score"].where(rows["recipe"] == "b", 1 - rows["score"]))
    clear = bm.evaluate(spoilt, **options)
    assert clear.to_dict()["verdict"]["best_model"] == "b"
    assert clear.gates[0]


def test_columns_may_be_the_models(rows):
    own = rows[rows["recipe"] == "b"]
    report = bm.evaluate(own, label="y", score=["score", "other"], training_run="seed", id="item")
    assert report.to_dict()["verdict"]["best_model"] == "score"


def test_batches_and_the_command_line(rows, tmp_path, command):
    options = {"label": "y", "score": "score", "metrics": "f1", **LONG}
    accumulator = bm.Accumulator(**options)
    for _, batch in rows.groupby("part"):
        accumulator.update(batch)
        accumulator = pickle.loads(pickle.dumps(accumulator))
    whole = bm.evaluate(rows, **options)
    assert_same(accumulator.result(), whole, ["value"])
    assert accumulator.result().to_dict()["models"] == whole.to_dict()["models"]
    rows.to_csv(tmp_path / "a.csv")
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    assert command("a.csv", *flags)[1].splitlines()[0] == str(whole).splitlines()[0]


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda rows: rows[(rows["recipe"] == "b") | (rows["seed"] == 0)], {}, '"a" has a single'),
        (lambda rows: rows[:-1], {}, '"b, run 3" did not have'),
        (lambda rows: rows.assign(seed=rows["seed"].where(rows.index > 0)), {}, "missing value"),
        (lambda rows: rows, {"interval": "delong"}, "does not allow for training runs"),
        (lambda rows: rows, {"curves": True}, "no curves"),
    ],
)
def test_refusals(rows, change, options, message):
    with pytest.raises(bm.InputError, match=message):
        bm.evaluate(change(rows), label="y", score="score", **LONG, **options)


def test_rows_that_nothing_pairs_are_refused():
    with pytest.raises(bm.InputError, match="nothing pairs the rows of the training runs"):
        bm.evaluate(value=[1, 2, 2, 1], training_run=[0, 0, 1, 1])


def test_the_order_of_the_runs_changes_nothing(rows):
    options = {"value": "score", "cluster": "item", **LONG}
    reordered = rows.sort_values(["recipe", "seed"], ascending=[True, False], kind="stable")
    assert_same(bm.evaluate(reordered, **options), bm.evaluate(rows, **options))


def test_images():
    random = np.random.default_rng(0)
    label = random.integers(3, size=(20, 4, 4))
    runs = [np.where(random.random(label.shape) < 0.8, label, 0) for _ in range(2)]
    options = {"task": "multiclass", "metrics": "iou"}
    each = [bm.evaluate(label=label, prediction=run, **options).get("iou").value for run in runs]
    options |= {"training_run": np.arange(40) // 20, "id": np.r_[:20, 19:-1:-1]}
    both = bm.evaluate(
        label=np.r_[label, label[::-1]], prediction=np.r_[runs[0], runs[1][::-1]], **options
    )
    assert both.get("iou").value == pytest.approx(np.mean(each))
    assert "resamples of clusters" in str(both)
