"""A gate passes only if all that it names was judged and held, and it changes nothing else."""

import itertools
import json

import numpy as np
import pandas as pd
import pytest

import bulkmetrics as bm
from jobs import table

SITES = {"v": [1, 1, 0, 0, 1, 1], "site": list("aabbcc"), "id": range(6)}


def failures(report, condition, **options):
    """They must be the same once the report has been stored."""
    outcome = report.check(condition, **options)
    stored = bm.Report.from_dict(json.loads(report.to_json()))
    assert stored.check(condition, **options) == outcome
    assert outcome.passed == (not outcome.failures)
    return " ".join(outcome.failures)


def test_a_model_that_lacks_the_metric_fails():
    label = np.arange(100) % 2
    report = bm.evaluate(label=label, score={"a": label * 0.9}, prediction={"b": label})
    assert failures(report, "roc_auc>0.5") == "there is no roc_auc of b"
    assert failures(report, "roc_auc[model=b]>0.5") == "there is no roc_auc of b"
    assert failures(report, "roc_auc[model=a]>0.5") == ""


def test_a_missing_number_fails_with_its_reason():
    assert "a single row" in failures(bm.evaluate(value=[3]), "mean.low>0")
    assert "undefined" in failures(bm.evaluate(value=[3, 4], resamples=0), "mean.low>0")
    label, fold = np.arange(40) % 2, np.arange(40) // 10
    report = bm.evaluate(label=label * (fold > 0), score=label, fold=fold, metrics="roc_auc")
    assert "is undefined in 1 fold" in failures(report, "roc_auc.mean>0.5")


def test_every_value_of_a_repeated_name_is_judged():
    report = bm.evaluate(SITES, value="v", slices="site")
    assert failures(report, "mean[site=a,site=c]>0.5") == ""
    assert "site=b" in failures(report, "mean[site=b,site=c]>0.5")
    with pytest.raises(bm.InputError, match='finds no site "d"'):
        report.check("mean[site=d,site=a]>0.5")


def test_only_min_rows_exempts_and_never_the_last_slice():
    report = bm.evaluate(value=[0] * 3 + [1] * 9, slices={"s": [0] * 3 + [1] * 9}, min_rows=5)
    assert failures(report, "mean[s=*]>0.5") == ""
    assert "too small" in failures(report, "mean[s=0]>0.5")
    assert "too small" in failures(report, "mean[s=*]>0.5", min_rows=10)


def test_a_gap_has_not_judged_an_undefined_slice():
    label, group = np.arange(600) % 2, np.arange(600) // 200
    report = bm.evaluate(
        label=label, prediction=label * (group > 0), slices={"g": group}, gaps=True
    )
    for field in ("", ".high"):
        assert "g=0 is undefined" in failures(report, f"gap.precision[g]{field}<0.1")
    assert report.gap("precision").high == 1


def vanishing(tmp_path):
    """Each way in which the slice b can lose all of its rows."""
    rows = pd.DataFrame(SITES)
    holes = rows.assign(v=rows["v"].where(rows["site"] != "b"))
    options = {"value": "v", "slices": "site"}
    yield bm.evaluate(holes, **options, missing="drop")
    yield bm.evaluate(holes, **options, missing="drop", memory_limit=100)
    yield bm.evaluate(rows, **options, count="v")
    for more in ({}, {"cluster": "id"}):
        accumulator = bm.Accumulator(**options, **more, missing="drop")
        for _, batch in holes.groupby("site"):
            accumulator.update(batch)
        yield accumulator.result()
    long = pd.concat([rows.assign(m="old"), holes.dropna().assign(m="new")])
    yield bm.evaluate(long, **options, model="m", id="id", unmatched="drop")
    labels = {"labels_from": rows[["id", "site"]], "id": "id", "unmatched": "drop"}
    yield bm.evaluate(holes.dropna()[["id", "v"]], **options, **labels)
    for site, own in rows.groupby("site"):
        (folder := tmp_path / f"site={site}").mkdir()
        own[own["v"] > 0][["v"]].to_csv(folder / "part.csv", index=False)
    yield bm.evaluate(tmp_path, **options)


def test_a_slice_that_vanished_fails(tmp_path):
    for report in vanishing(tmp_path):
        for scope in ("*", "b"):
            assert failures(report, f"mean[site={scope}]>0.5") == "no rows are left in site=b"
        assert failures(report, "mean[site=a]>0.5") == ""
        assert "vanished_slices" in [each["code"] for each in report.warnings]


@pytest.mark.parametrize("text", ["", "id,v\n"])
@pytest.mark.parametrize("name", ["crashed.csv", "m=crashed/part.csv"])
def test_a_model_without_rows_is_refused(tmp_path, text, name):
    for path, rows in ((name, text), (name.replace("crashed", "good"), "id,v\n1,1\n2,0\n")):
        (tmp_path / path).parent.mkdir(exist_ok=True)
        (tmp_path / path).write_text(rows)
    with pytest.raises(bm.InputError, match=r'no rows for the \w+ "crashed"'):
        bm.evaluate(tmp_path, value="v", model="m" if "=" in name else "filename", id="id")


@pytest.mark.parametrize(
    ("rows", "broken", "size"), [(58, 29, 1), (5000, 29, 1), (8000, 4000, 500), (8000, 120, 40)]
)
def test_a_search_that_could_not_judge_fails(rows, broken, size):
    place = np.arange(rows)
    features = {"f": place < broken} | ({"g": place % 3} if broken == 120 else {})
    report = bm.find_slices(value=place >= broken, features=features, cluster=place // size)
    assert failures(report, "found_slices==0")
    assert report.finding("no_weak_slice") is None


def without_gates(report, like):
    """All of the report that the one without gates also has."""
    found, wanted = report.to_dict(), like.to_dict()

    def place(record):
        return [record.get(name) for name in ("model", "slice", "by", "metric", "class", "average")]

    kept = {
        name: [each for each in found[name] if place(each) in map(place, wanted[name])]
        for name in ("results", "comparisons", "gaps")
    }
    whole = ("leaderboard", "weakest_slices", "found_slices", "findings", "time_blocks")
    lines = [line for line in found["verdict"]["lines"] if not line.lower().startswith(_OF_GATES)]
    return kept | {name: found.get(name) for name in whole} | {"lines": lines}


_OF_GATES = ("passed", "failed", "warning")
GATES = ["brier<1", "diff.f1[late=*].p_adjusted>0.05", "gap.recall[part].low==0", "mcc[pet=*]>0"]


@pytest.mark.parametrize("gaps", [False, True])
def test_gates_change_nothing_else_and_not_each_other(gaps):
    rows = table(1000)
    rows["b"] = rows["b"].where(rows["part"] != "x", rows["w"])
    options = {"label": "y", "score": ["a", "b"], "slices": "part", "gaps": gaps, "resamples": 100}
    plain = bm.evaluate(rows, **options)
    assert plain.finding("weak_slice")
    alone = {gate: bm.evaluate(rows, **options, require=gate).gates[0] for gate in GATES}
    for gates in itertools.combinations(GATES, 2):
        gated = bm.evaluate(rows, **options, require=gates)
        assert without_gates(gated, plain) == without_gates(plain, plain)
        assert gated.gates == [alone[gate] for gate in gates]


def test_gates_change_nothing_in_the_analyses():
    rows = table(2000)
    worse = rows.assign(a=rows["a"].where(rows["pet"] != "cat", rows["w"]))
    columns = {"label": "y", "score": "a", "resamples": 100}
    for call, gates in (
        (
            lambda **more: bm.drift(rows, worse, **columns, **more),
            ["mcc[pet=*]>0", "psi[part=*]<1"],
        ),
        (lambda **more: bm.find_slices(worse, **columns, features="pet", **more), ["recall>0"]),
        (lambda **more: bm.evaluate(worse, **columns, time="b", **more), ["log_loss[pet=*]<9"]),
    ):
        plain = call()
        assert without_gates(call(require=gates), plain) == without_gates(plain, plain)


def test_a_damaged_report_is_refused_or_still_shows():
    options = {"label": "y", "score": ["a", "b"], "slices": "late", "gaps": True, "resamples": 20}
    text = bm.evaluate(table(200), **options, figures=False, require="f1>0").to_json()
    whole = json.loads(text)
    places = [(key, None) for key in whole] + [("settings", key) for key in whole["settings"]]
    for key, records in whole.items():
        if isinstance(records, list) and records and isinstance(records[0], dict):
            places += [(key, field) for field in records[0]]
    refused = 0
    for key, field in places:
        stored = json.loads(text)
        owner = stored if field is None else stored[key] if key == "settings" else stored[key][0]
        del owner[field or key]
        try:
            report = bm.Report.from_dict(stored)
        except bm.InputError:
            refused += 1
            continue
        assert all([str(report), report.to_markdown(), report.to_csv(), report.check("f1>0")])
    assert refused > 50


def test_folds_classes_and_crosses_that_vanished_fail():
    rows = table(300).assign(fold=np.arange(300) % 3, id=range(300))
    holes = rows.assign(
        a=rows["a"].where(rows["fold"] > 0), guess=rows["pet"].where(rows["pet"] != "eel")
    )
    by_fold = bm.evaluate(holes, label="y", score="a", fold="fold", missing="drop")
    for condition in ("roc_auc[fold=*]>0", "roc_auc.mean>0", "roc_auc[fold=0]>0"):
        assert failures(by_fold, condition) == "no rows are left in fold=0"
    assert failures(by_fold, "roc_auc[fold=1]>0") == failures(by_fold, "roc_auc>0") == ""
    by_class = bm.evaluate(
        holes, label="pet", prediction="guess", task="multiclass", missing="drop"
    )
    assert failures(by_class, "f1[class=*]>0") == "no rows are left in class=eel"
    lacking = rows[(rows["fold"] > 0) | (rows["part"] != "x")]
    long = pd.concat([rows.assign(m="old"), lacking.assign(m="new")])
    crossed = bm.evaluate(
        long, value="a", model="m", id="id", unmatched="drop", slices=[("part", "y", "fold")]
    )
    assert "part=x, y=false, fold=0" in failures(crossed, "mean[part=*,y=*,fold=*]>0")


def test_a_search_counts_only_the_rows_of_its_metric_and_all_slices_that_it_found():
    place = np.arange(3000)
    features = {"features": {"f": (place % 10).astype(str)}}
    rare = bm.find_slices(label=place < 2, prediction=place < 1, metrics="recall", **features)
    light = bm.find_slices(value=place % 2, weight=place < 4, **features)
    for report in (rare, light):
        assert "could find nothing" in failures(report, "found_slices==0")
    cut = bm.find_slices(value=place % 10 > 2, top=1, **features)
    assert "more weak slices" in failures(cut, "found_slices<=1")
    assert failures(cut, "found_slices>=1") == ""


def test_a_gap_gate_does_not_take_in_the_slices_of_another_gate():
    rows = table(600)
    rows["a"] = rows["a"].where(rows["pet"] == "cat", 1 - rows["a"])
    report = bm.evaluate(
        rows, label="y", score="a", slices="late", require=["gap.roc_auc<0.3", "f1[pet=*]>=0"]
    )
    assert report.gates[0]
    assert failures(report, "gap.roc_auc<0.3") == ""
    assert failures(report, "gap.roc_auc[pet]<0.3")
