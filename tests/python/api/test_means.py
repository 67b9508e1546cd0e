"""Means of any value, and many models."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bulkmetrics as bm
from jobs import assert_same


def benchmark(skills=(0.5, 0.8, 0.51), questions=1500):
    random = np.random.default_rng(0)
    wide = pd.DataFrame({f"m{n}": random.random(questions) < p for n, p in enumerate(skills)})
    return wide.assign(doc=[f"q{n}" for n in range(questions)], topic=np.arange(questions) % 3)


def long_form(wide):
    return wide.melt(["doc", "topic"], var_name="name", value_name="acc")


LONG = {"value": "acc", "model": "name", "id": "doc"}


def test_zeros_and_ones_get_wilsons_interval(device):
    result = bm.evaluate(value=[1] * 17 + [0] * 3, device=device).get("mean")
    wanted = stats.binomtest(17, 20).proportion_ci(method="wilson")
    assert (result.value, result.interval) == (0.85, "wilson")
    assert (result.low, result.high) == pytest.approx(wanted)


@pytest.mark.parametrize("options", [{}, {"weight": "w"}, {"cluster": "user"}, {"group": "user"}])
def test_batches_and_parts_give_the_same(options):
    random = np.random.default_rng(0)
    rows = pd.DataFrame(random.normal(-1, 2, (3000, 2)), columns=["a", "b"])
    rows = rows.assign(w=random.random(3000), user=np.arange(3000) // 6)
    options = options | {"value": ["a", "b"], "resamples": 50}
    whole = bm.evaluate(rows, **options)
    weights = rows["w"] if "weight" in options else None
    assert whole.get("mean").value == pytest.approx(np.average(rows["a"], weights=weights))
    accumulator = bm.Accumulator(**options)
    accumulator.update(rows[:1001])
    accumulator = pickle.loads(pickle.dumps(accumulator))
    accumulator.update(rows[1001:])
    assert_same(accumulator.result(), whole)
    assert_same(bm.evaluate(rows, **options, memory_limit="30kB"), whole)


def test_long_format_is_paired_by_id():
    wide = benchmark()
    rows = long_form(wide)
    rows = pd.concat(
        [rows[:1500], rows[1500:3000][::-1], rows[3000:].sample(frac=1, random_state=0)]
    )
    options = {"slices": "topic", "compare": "all", "resamples": 100}
    assert_same(
        bm.evaluate(rows, **LONG, **options), bm.evaluate(wide, value=["m0", "m1", "m2"], **options)
    )


def test_long_format_serves_a_classifier(binary, tmp_path):
    label, score = binary
    ids = np.arange(len(label))
    rows = pd.DataFrame(
        {"m": np.repeat([7, 3], len(ids)), "id": np.tile(ids, 2), "s": np.r_[score, score**2]}
    )
    labels = pd.DataFrame({"id": ids, "y": label})[::-1]
    options = {"threshold": {"3": 0.2}, "resamples": 20}
    found = bm.evaluate(
        rows, label="y", score="s", model="m", id="id", labels_from=labels, **options
    )
    assert_same(found, bm.evaluate(label=label, score={"7": score, "3": score**2}, **options))


@pytest.mark.parametrize(
    ("change", "message", "row"),
    [
        (lambda rows: rows.drop(1504), '1 id cannot be paired, such as "q4", which "m1" did', 4),
        (lambda rows: pd.concat([rows, rows[5:6]]), '"name", "doc" is repeated in 1 row', 4500),
        (lambda rows: rows.assign(topic=rows.topic.mask(rows.index == 3001, 9)), "differs", 3001),
        (lambda rows: rows.assign(doc=rows.doc.mask(rows.index == 9)), '"doc" has 1 missing', 9),
        (lambda rows: rows.assign(acc=(rows.acc * 1).mask(rows.index == 1507)), "acc of m1", 1507),
    ],
)
def test_rows_that_cannot_be_paired_are_named(change, message, row):
    with pytest.raises(bm.InputError, match=message) as caught:
        bm.evaluate(change(long_form(benchmark())), **LONG, slices="topic")
    assert caught.value.row == row


def test_unmatched_ids_can_be_dropped():
    report = bm.evaluate(long_form(benchmark()).drop(1504), **LONG, unmatched="drop")
    assert report.get("mean").rows == 1499
    assert report.warnings[0]["code"] == "unmatched_ids"


def test_leaderboard_and_pairs():
    options = {"value": ["m0", "m1", "m2"], "data": benchmark()}
    report = bm.evaluate(**options, compare="all")
    ranks = [(each["model"], each["rank_low"], each["rank_high"]) for each in report.leaderboard()]
    assert ranks[0] == ("m1", 1, 1)
    assert sorted(ranks[1:]) == [("m0", 2, 3), ("m2", 2, 3)]
    assert report.leaderboard() == bm.evaluate(**options).leaderboard("mean")
    assert bm.evaluate(**options, lower_is_better=True).leaderboard()[-1]["model"] == "m1"
    assert "could detect a difference of about 0.05" in report.comparison("mean", model="m2").note
    assert report.comparison("mean", model="m1").note is None

    best = bm.evaluate(**options, compare="best")
    assert [(each.model, each.baseline) for each in best.comparisons] == [
        ("m0", "m1"),
        ("m2", "m1"),
    ]
    for each in best.comparisons:
        assert each == report.comparison("mean", model=each.model, baseline="m1")
        assert each.low < each.value < each.high < 0
    assert bm.Report.from_dict(report.to_dict()).leaderboard() == report.leaderboard()
    assert "Leaderboard by mean" in report.to_html()


def test_logs_of_several_models(tmp_path, command):
    (tmp_path / "logs").mkdir()
    for name, rows in long_form(benchmark((0.5, 0.8, 0.805))).groupby("name"):
        rows = rows.rename(columns={"doc": "doc_id"})
        rows.to_json(tmp_path / "logs" / f"{name}.jsonl", orient="records", lines=True)
    line = [
        "logs/*.jsonl",
        "--value",
        "acc",
        "--model",
        "filename",
        "--id",
        "doc_id",
        "--compare",
        "all",
    ]
    status, text, _ = command(*line, "--require", "diff.mean[baseline=m0].low>0")
    assert status == 0
    assert "m2 cannot be told from m1" in text
    status, text, errors = command(*line, "--format", "json", "--require", "diff.mean.low>0")
    assert (status, len(json.loads(text)["comparisons"])) == (1, 3)
    assert "m2 minus m1" in errors


def test_cruxeval(tasks):
    folder, expected = tasks
    rows = pd.read_csv(folder / "cruxeval.csv")
    samples = rows.loc[rows.index.repeat(rows["samples"])]
    samples["passed"] = samples.groupby(level=0).cumcount() < samples["correct"]
    metrics = ["mean", "pass@1", "pass@2", "pass@5"]
    report = bm.evaluate(samples, value="passed", model="model", group="question", metrics=metrics)
    for model, wanted in expected["cruxeval"]["leaderboard"].items():
        assert report.get("mean", model=model).value == pytest.approx(
            wanted["inspect_mean"], abs=1e-10
        )
        for metric in metrics[1:]:
            result, peer = report.get(metric, model=model), wanted[f"human_eval_{metric}"]
            assert result.value == pytest.approx(peer["value"], abs=1e-10)
            assert result.std_error == pytest.approx(peer["stderr"], rel=0.1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            {"metrics": "pass@3"},
            "needs 3 samples of every problem, and 1 group has fewer, first in row 3",
        ),
        ({"metrics": "pass@1", "group": None}, "needs groups"),
        ({"metrics": "pass@1", "value": [0.5] * 5}, "values of 0 and 1"),
        ({"slices": {"s": [0, 0, 0, 1, 2]}}, 'differ in their slice by "s", first in row 4'),
        ({"label": [0] * 5}, "values alone"),
        ({"metrics": "mae"}, "does not apply to a mean"),
        ({"gain": "exponential"}, "for a ranking"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(bm.InputError, match=message):
        bm.evaluate(**{"value": [0, 1, 1, 0, 1], "group": [1, 1, 1, 2, 2]} | options)


@pytest.mark.parametrize("column", ["acc", "Latency"])
def test_a_mean_answers_to_the_name_of_its_column(column):
    table = {
        column: [1, 0, 1, 1, 0, 0, 1, 0],
        "model": ["a"] * 4 + ["b"] * 4,
        "id": [0, 1, 2, 3] * 2,
    }
    report = bm.evaluate(table, value=column, model="model", id="id", require=f"{column}>0.5")
    assert report.gates[0].failures == ["value is 0.25 for mean of b on all rows"]
    stored = bm.Report.from_dict(report.to_dict())
    assert stored.get(column, model="a").value == 0.75
    assert stored.check(f"{column}[model=a]>0.5")
