"""The search for weak slices."""

import json

import numpy as np
import pandas as pd
import pytest

import bulkmetrics as bm
from bench.coverage import slices as slices_study


def table(rows=20_000, seed=0):
    random = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "country": random.choice([f"c{n}" for n in range(10)], rows),
            "device": random.integers(0, 10, rows),
            "age": random.uniform(18, 78, rows).astype(np.float32),
            "member": random.random(rows) < 0.5,
            "y": random.random(rows) < 0.3,
        }
    )


def scored(rows, is_weak, rate=0.5, seed=1):
    wrong = np.random.default_rng(seed).random(len(rows)) < np.where(is_weak, rate, 0.08)
    return rows.assign(s=np.where(rows["y"] ^ wrong, 0.8, 0.2))


def find(rows, **options):
    return bm.find_slices(rows, **{"label": "y", "score": "s", "resamples": 100} | options)


@pytest.mark.parametrize("seed", range(3))
def test_a_planted_slice_comes_first_and_alone(seed):
    rows = table(200_000, seed)
    rows["copy"] = rows["country"].where(rows.index % 20 > 0, "c0")
    is_weak = (rows["country"] == "c3") & (rows["device"] == 7)
    report = find(scored(rows, is_weak, 0.3), seed=seed)
    (found,) = report.found_slices
    assert (found.slice, found.rows) == ({"country": "c3", "device": "7"}, is_weak.sum())
    assert (found.value, found.rest) == (
        pytest.approx(0.7, abs=0.04),
        pytest.approx(0.92, abs=0.005),
    )
    assert found.p_adjusted < 1e-15
    result = report.get("accuracy", slice=found.slice)
    assert (result.value, result.rows) == (found.value, found.held_out_rows)
    assert 0.45 < found.held_out_rows / found.rows < 0.55
    assert report.get("roc_auc").rows == 200_000


def awkward(rows):
    random = np.random.default_rng(5)
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 400, len(rows)), "D")
    steps = random.integers(0, 100, len(rows))
    rare = np.where(steps < 8, np.char.add("rare", rows.index.to_numpy().astype(str)), "usual")
    return {
        "range": (rows["age"], rows["age"].between(42, 60), "[42, 60)"),
        "lowest": (steps, steps < 20, "[-inf, 20)"),
        "steps": (np.float32(steps / 100), steps >= 70, "[0.7, inf)"),
        "few numbers": (steps // 10 / 3, steps // 10 == 1, "0.3333333333333333"),
        "neighbours": (steps // 10, np.isin(steps // 10, [4, 5]), "[4, 6)"),
        "mostly zero": (np.where(steps < 70, 0, rows["age"]), steps < 70, "[-inf, 18)"),
        "missing number": (rows["age"].where(steps > 9), steps <= 9, None),
        "missing text": (rows["country"].where(steps > 9), steps <= 9, None),
        "rare": (rare, steps < 8, "(other)"),
        "quotes": (np.where(steps < 9, 'it\'s "x"', "b"), steps < 9, 'it\'s "x"'),
        "codes": (np.where(steps < 9, "007", "7"), steps < 9, "007"),
        "flag": (rows["member"], rows["member"], "true"),
        "instants": (
            days.floor("100D") + pd.Timedelta(123456789, "ns"),
            days >= "2024-11-15",
            "[2024-",
        ),
        "durations": (pd.to_timedelta(steps, "h"), steps >= 80, "[2"),
        "large": (2**62 + steps * 700, steps >= 80, ""),
        "dates": (days, days >= "2024-11-15", "[2024-11-1"),
    }


@pytest.mark.parametrize("kind", awkward(table(10)))
@pytest.mark.parametrize("form", ["frame", "csv"])
def test_where_selects_the_rows_of_a_slice(kind, form, tmp_path):
    rows = table()
    values, is_weak, text = awkward(rows)[kind]
    rows = scored(rows, is_weak).assign(**{'a "b"': values})
    if form == "csv":
        rows.to_csv(path := tmp_path / "rows.csv", index=False)
        rows = path
    found = find(rows, features=['a "b"', "device"], where="device < 9").found_slices[0]
    (value,) = found.slice.values()
    assert value == text or value.startswith(text)
    assert bm.evaluate(rows, label="y", score="s", where=found.where).get("f1").rows == found.rows


def test_a_slice_within_a_weak_one_is_listed_if_it_is_worse_still():
    rows = table(100_000)
    is_weak = rows["country"] == "c1"
    rate = np.where(rows["member"], 0.4, 0.25)
    found = find(scored(rows, is_weak, rate)).found_slices
    assert [each.slice for each in found] == [
        {"country": "c1"},
        {"country": "c1", "member": "true"},
    ]
    assert len(find(scored(rows, is_weak, rate), top=1).found_slices) == 1
    assert [each.slice for each in find(scored(rows, is_weak, rate), depth=1).found_slices] == [
        {"country": "c1"}
    ]
    large = find(scored(rows, is_weak, rate), min_rows=15_000).found_slices
    assert [each.slice for each in large] == [{"member": "true"}]


def test_the_drop_against_a_baseline_leaves_out_what_both_get_wrong():
    rows = table()
    hard, dropped = rows["country"] == "c1", rows["device"] == 2
    rows["old"] = scored(rows, hard, seed=2)["s"]
    (found,) = find(scored(rows, hard | dropped), score=["old", "s"]).found_slices
    assert (found.model, found.baseline, found.slice) == ("s", "old", {"device": "2"})
    assert found.low < found.value < found.high < -0.3 < found.rest
    # A model that gains least in some slice has not dropped there.
    rows["old"] = scored(rows, ~dropped, seed=2)["s"]
    report = find(scored(rows, False), score=["old", "s"])
    assert not report.found_slices
    assert report.finding("no_weak_slice")


def test_the_metric_decides_which_rows_count():
    rows = table()
    rows = scored(rows, np.where(rows["y"], rows["device"] == 2, rows["country"] == "c5"))
    for metrics, metric, where in [
        ("roc_auc,tpr", "recall", '"device" = 2'),
        ("fpr", "fpr", "\"country\" = 'c5'"),
    ]:
        assert [(each.metric, each.where) for each in find(rows, metrics=metrics).found_slices] == [
            (metric, where)
        ]


def test_counted_rows_are_split_as_single_ones_are():
    rows = table(100_000).drop(columns="age")
    for is_weak, wanted in [(False, []), (rows["device"] == 4, [{"device": "4"}])]:
        counted = scored(rows, is_weak, 0.12).value_counts().reset_index()
        found = find(counted, count="count").found_slices
        assert [each.slice for each in found] == wanted
    assert found[0].rows == is_weak.sum()


def test_queries_are_searched_by_their_own_features():
    random = np.random.default_rng(0)
    query = np.arange(10_000) // 10
    grade = random.integers(0, 3, len(query))
    score = np.where(query % 5 == 2, -1, 1) * grade + random.standard_normal(len(query))
    options = {"task": "ranking", "label": grade, "score": score, "group": query, "resamples": 50}
    (found,) = bm.find_slices(**options, features={"topic": query % 5}).found_slices
    assert (found.metric, found.slice, found.rows) == ("ndcg@10", {"topic": "2"}, 200)
    with pytest.raises(bm.InputError, match='differ in their feature "grade"'):
        bm.find_slices(**options, features={"grade": grade})


@pytest.mark.parametrize("noise", slices_study.NOISE)
def test_noise_seldom_gives_a_slice(noise):
    assert slices_study.share_with_a_slice(slices_study.NOISE[noise], 2000, 40) <= 0.05


def test_the_weakest_slice_of_real_predictions(tasks, command):
    flags = ["--label", "label", "--score", "score", "--metrics", "log_loss", "--format", "json"]
    status, text, _ = command(tasks[0] / "adult.csv", *flags, name="find-slices")
    found = json.loads(text)["found_slices"][0]
    wanted = tasks[1]["adult_slices"]["log_loss"]["own_top_by_welch_t"][0]
    assert (status, found["slice"], found["rows"]) == (0, {"marital": "married"}, wanted["rows"])
    assert found["low"] < wanted["mean_loss"] < found["high"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"depth": 4}, "from 1 to 3 conditions"),
        ({"top": 0}, "from 1 to 100 slices"),
        ({"features": []}, "no features"),
        ({"features": {f"f{n}": np.zeros(500) for n in range(100)}}, "make 166750 sets"),
        ({"features": {"a": [1, 2]}}, "has 2 rows"),
        ({"features": {"a": [1] * 500}, "categorical": "b"}, 'no feature "b"'),
        ({"score": "age"}, "needs a threshold"),
        ({"score": "age", "metrics": "brier"}, "brier cannot be searched"),
    ],
)
def test_what_cannot_be_searched_is_refused(options, message):
    with pytest.raises(bm.InputError, match=message):
        find(scored(table(500), False), **options)


def test_a_perfect_model_or_a_few_rows_give_nothing():
    for rows in (table(2000), table(3), table(1)):
        report = find(rows.assign(s=rows["y"] * 1.0))
        could_find = len(rows) > 3
        assert ("no slice is clearly worse" in str(report)) == could_find
        assert ("could find nothing" in str(report)) != could_find
        assert report.check("found_slices==0").passed == could_find


@pytest.mark.parametrize(
    "metric", ["mae", "rmse", "rmsle", "wape", "mape", "pinball@0.9", "r2", "gamma_deviance"]
)
def test_the_searched_metric_is_truly_a_mean_over_rows(metric):
    random = np.random.default_rng(0)
    is_weak, label = np.arange(6000) % 5 == 0, random.choice([2.0, 100.0], 6000)
    guess = label + np.where(is_weak, 4, 1) * random.choice([0.1, 1], 6000)
    columns = {"label": label, "prediction": guess, "resamples": 0}
    (found,) = bm.find_slices(**columns, features={"x": is_weak}, metrics=metric).found_slices
    whole = bm.evaluate(**columns, slices={"x": is_weak}, metrics=found.metric)
    assert found.rest == pytest.approx(whole.get(found.metric, slice={"x": False}).value, rel=0.1)


@pytest.mark.parametrize("seed", range(5))
def test_trouble_that_spans_several_ranges_is_one_slice(seed):
    rows = table(40_000, seed)
    is_weak = (rows["country"] == "c3") & rows["member"] & (rows["age"] >= 54)
    (found,) = find(scored(rows, is_weak, seed=seed + 9), resamples=0).found_slices
    assert found.slice == {"age": "[54, inf)", "member": "true", "country": "c3"}


def test_the_worst_of_all_models_comes_first_and_a_gate_counts_them():
    rows = table()
    models = {"a": False, "b": rows["device"] == 1, "c": rows["device"] > 6}
    rows = rows.assign(**{name: scored(rows, each)["s"] for name, each in models.items()})
    report = find(rows, score=list(models), require="found_slices==0", min_rows=1500)
    assert [each.model for each in report.found_slices] == ["c", "b"]
    assert report.gates[0].failures == ["found 2 weak slices"]
    assert not report.check("accuracy[device=1]>0.8")
    assert find(rows, score="a", features="device", require="found_slices==0").gates[0]
    with pytest.raises(bm.InputError, match="not known beforehand"):
        find(rows, require="accuracy[device=*]>0.8")


def test_images_and_matrices_of_queries_have_a_feature_each():
    random = np.random.default_rng(0)
    label, night = random.integers(0, 3, (300, 6, 5)), np.arange(300) % 4 == 0
    noise = random.normal(0, np.where(night, 3, 0.3)[:, None, None], label.shape)
    guess = (label + noise).round().clip(0, 2).astype(int)
    for columns in (
        {"task": "multiclass", "label": label, "prediction": guess},
        {"task": "ranking", "label": label[:, 0], "score": (label + noise)[:, 0]},
    ):
        (found,) = bm.find_slices(**columns, features={"night": night}, resamples=50).found_slices
        assert found.slice == {"night": "true"}
