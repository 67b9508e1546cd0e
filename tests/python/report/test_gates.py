"""Gates from Python, and the verdict that a report opens with."""

import json
import pickle

import numpy as np
import pytest
from sklearn.naive_bayes import GaussianNB

import bulkmetrics as bm
from jobs import table

MODELS = {"label": "churned", "score": ["old", "new"]}


def test_gates_get_what_they_need_and_are_stored(example, command):
    require = ["brier<0.3", "roc_auc[country=*].low>0.79", "gap.equalized_odds[device].high<0.9"]
    report = bm.evaluate(example, **MODELS, require=require)
    assert [(gate.condition, gate.passed) for gate in report.gates] == list(
        zip(require, [True, False, True], strict=True)
    )
    assert "for roc_auc of old on country=BR" in report.gates[1].failures[0]
    assert pickle.loads(pickle.dumps(report)).gates == report.gates
    assert report.curve()["tp"].size  # Gates leave the default figures on.
    flags = [part for each in require for part in ("--require", each)]
    status, text, _ = command(
        example,
        "--label",
        "churned",
        "--score",
        "old",
        "--score",
        "new",
        *flags,
        "--format",
        "json",
    )
    stored = json.loads(text)
    assert (status, stored["gates"], stored["verdict"]) == (
        1,
        report.gates,
        report.to_dict()["verdict"],
    )
    assert (stored["verdict"]["passed"], stored["verdict"]["best_model"]) == (False, "new")
    for text in (str(report), report.to_markdown(), report.to_html(), report.to_json()):
        places = [
            text.find(part)
            for part in ("1 gate failed, and 2 passed", "new is better than old", "little data")
        ]
        assert 0 < places[0] < places[1] < places[2]


def test_check_is_true_or_false_and_changes_nothing(example):
    report = bm.evaluate(example, **MODELS, slices="country")
    assert report.check("roc_auc.low>0.7")
    assert not report.check("roc_auc.low>0.8")
    assert report.gates == []
    gate = report.check("diff.roc_auc[country=*].low>0", min_rows=800)
    assert (gate["passed"], len(gate["exempt"])) == (True, 3)
    assert not report.check("roc_auc>0.99", min_rows=10_000)
    for condition, message in [
        ("gap.recall[country]<1", "needs an evaluation with gaps"),
        ("gap.recall[country=DE]<1", "spans all values"),
        ("recall[country]<1", "cannot read"),
    ]:
        with pytest.raises(bm.InputError, match=message):
            report.check(condition)


def test_every_call_takes_gates():
    rows = table(300)
    accumulator = bm.Accumulator(label="y", score="a", require="gap.fpr[part]<0", min_rows=5)
    accumulator.update(rows)
    reports = [
        pickle.loads(pickle.dumps(accumulator)).result(),
        bm.best_threshold(rows, label="y", score="a", require="out_of_bag_mcc>1"),
        bm.drift(rows, rows, score="a", require="psi<0"),
        bm.find_leaks(rows, rows, id="user", require="shared_ids==0"),
        bm.find_slices(rows, label="y", score="a", features="part", require="brier<0"),
    ]
    for report in reports:
        assert str(report).startswith("FAILED: 1 gate failed, and 0 passed")


def verdict(**arguments):
    return bm.evaluate(**arguments).to_dict()["verdict"]


def test_the_verdict_names_a_winner_only_if_there_is_one():
    random = np.random.default_rng(0)
    a, b, c = random.random((3, 500)) + np.array([[0], [0], [0.3]])
    assert verdict(value={"a": a, "b": b})["best_model"] is None
    assert "cannot be told from" in verdict(value={"a": a, "b": b})["lines"][0]
    assert "not tested" in verdict(value={"a": a, "c": c}, resamples=0)["lines"][0]
    assert verdict(value={"a": a, "b": b, "c": c})["best_model"] == "c"
    assert verdict(value={"a": a, "b": b, "c": c}, lower_is_better=True)["best_model"] is None
    (line,) = verdict(value={"a": a, "c": c}, lower_is_better=True)["lines"]
    assert line.startswith("a is better than c: mean is 0.5")
    assert f"a difference of {a.mean() - c.mean():.3f} [-" in line
    label = random.random(500) < 0.5
    guesses = {"bold": label | (a < 0.5), "shy": label & (b < 0.5)}
    lines = verdict(label=label, prediction=guesses, metrics="recall,precision")["lines"]
    assert lines[1].startswith("but shy is better than bold by precision")


def test_the_verdict_rests_on_the_tests_that_were_made():
    random = np.random.default_rng(0)
    label, noise = random.integers(0, 2, 2000), random.random(2000)
    good = label * 0.4 + random.random(2000) * 0.6
    scores = {"fair": np.where(np.arange(2000) % 2, good, noise), "good": good, "bad": noise}
    options = {"label": label, "score": scores, "metrics": "roc_auc", "fold": np.arange(2000) % 5}
    assert verdict(**options, compare="all")["best_model"] == "good"
    assert verdict(**options)["lines"][0].startswith("good is ahead of bad, but that was not")
    scores["fair"] = good / 10  # It flags nothing, and so has no precision.
    assert verdict(label=label, score=scores, metrics="precision")["best_model"] == "good"
    lines = verdict(
        label=label, score=1 - good * (noise < 0.3), slices={"x": noise < 0.3}, resamples=0
    )["lines"]
    assert any("is clearly worse: " in line for line in lines)
    assert "level with" in verdict(value={"a": noise, "b": noise}, resamples=0)["lines"][0]


def test_a_gate_on_every_slice_needs_one_to_judge():
    report = bm.evaluate(value=[0, 1] * 20, slices={"x": [1, 2] * 20}, min_rows=30)
    assert report.check("mean[x=*]>0.9").failures == ["every slice is too small to judge"]
    assert report.check("mean[x=1]>0.9").exempt == [{"x": "1"}]


def test_infinite_limits_survive_json():
    report = bm.evaluate(
        value={"a": [1e300, -1e300, 3e300] * 10, "b": [-1e300, 2e300, -4e300] * 10}
    )
    assert str(bm.Report.from_dict(report.to_dict())) == str(report)


def test_bootstrap_estimates_include_what_gates_add():
    rows = table(100)
    options = {
        "slices": {"part": rows["part"]},
        "require": ["accuracy>0", "gap.recall.low==0"],
        "resamples": 20,
    }
    report = bm.cross_validate(
        GaussianNB(), rows[["a"]], rows["y"], cv=bm.OutOfBagBootstrap(3), **options
    )
    assert {"accuracy", "fpr"} <= {each["metric"] for each in report.estimates_632}
    assert report.gates[0]
