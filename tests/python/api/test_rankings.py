"""Rankings for search and recommendation, from tables and from TREC's files."""

import json

import numpy as np
import pandas as pd
import pytest

import bulkmetrics as bm
from jobs import assert_same

TREC_NAMES = {
    "ndcg": "ndcg",
    "ndcg@10": "ndcg_cut_10",
    "map": "map",
    "map@10": "map_cut_10",
    "precision@20": "P_20",
    "mrr": "recip_rank",
}
RANKING = {"task": "ranking", "label": "grade", "score": "s", "group": "q"}


@pytest.mark.parametrize("least", [1, 2])
def test_trec_files_give_trec_evals_figures(tasks, least):
    folder, expected = tasks
    qrels = folder / "robust03.qrels"
    report = bm.evaluate(
        folder / "*.run", qrels=qrels, metrics=list(TREC_NAMES), relevant_from=least
    )
    for run, peers in expected["robust03"]["runs"].items():
        for metric, name in TREC_NAMES.items():
            found = report.get(metric, model=f"robust03.{run}")
            assert found.value == pytest.approx(
                peers[f"pytrec_eval_threshold_{least}"][name], abs=1e-10
            )
    assert report.leaderboard("map")[0]["model"] == "robust03.aplrob03a"
    assert ("7 of 50 queries" in (report.get("map").note or "")) == (least == 2)


def test_queries_that_a_run_or_the_judgements_lack(tmp_path, command):
    (tmp_path / "qrels").write_text("1 0 a 1\n1 0 b 0\n\n2 0 a 2\r\n3 0 a 0\n")
    (tmp_path / "run").write_text("1 Q0 a 1 5 x\n1\tQ0  b 2 5 x\n3 Q0 a 1 1e0 x\n9 Q0 a 1 1 x")
    status, text, _ = command("run", "--qrels", "qrels", "--format", "json")
    report = bm.Report.from_dict(json.loads(text))
    assert (status, report.get("mrr").value) == (0, pytest.approx(0.5 / 3))
    assert report.get("mrr").note.count("1 of 3 queries scored 0") == 2
    assert report.warnings[0]["code"] == "unjudged_queries"
    assert "ranking, 3 queries" in str(report)
    assert command("run", "--qrels", "qrels", "--html", "qrels")[0] == 2


@pytest.mark.parametrize(
    ("run", "message"),
    [
        ("1 Q0 b 1 5 x\n1 Q0 a 1 5 x\n1 Q0 a 2 4 x\n", '1 repeated pair .* "1, a"'),
        ("1 Q0 a 1 5 x\n\n1 Q0 b 2 4\n", "line 3 of .* has 5 fields"),
        ("1 Q0 a 1 nan x\n", 'line 1 of .* has "nan" in place'),
        ("7 Q0 a 1 5 x\n", "no query"),
        ("\n", "no rows"),
    ],
)
def test_bad_runs(tmp_path, run, message):
    (tmp_path / "qrels").write_text("1 0 a 1\n")
    (tmp_path / "run").write_text(run)
    with pytest.raises(bm.InputError, match=message):
        bm.evaluate(tmp_path / "run", qrels=tmp_path / "qrels")


def items():
    random = np.random.default_rng(0)
    grade = random.integers(0, 4, 2000)
    table = {"q": [f"query {n // 10}" for n in range(2000)], "doc": np.arange(2000) % 10}
    return pd.DataFrame(table | {"grade": grade, "s": np.round(grade + random.normal(size=2000))})


def test_order_batches_and_matrices_change_no_value(device):
    rows, options = items(), {"metrics": "all", "resamples": 16, "device": device}
    whole = bm.evaluate(rows, **RANKING, id="doc", **options)
    assert_same(bm.evaluate(rows.sample(frac=1, random_state=0), **RANKING, **options), whole)
    accumulator = bm.Accumulator(**RANKING, **options)
    for batch in (rows[:995], rows[995:]):
        accumulator.update(batch)
    assert_same(accumulator.result(), whole)
    label, score = (rows[name].to_numpy().reshape(200, 10) for name in ("grade", "s"))
    assert_same(
        bm.evaluate(label=label, score={"s": score}, task="ranking", **options), whole, ["value"]
    )


def test_exponential_gain():
    rows = items()
    found = bm.evaluate(rows, **RANKING, gain="exponential", metrics="ndcg@5")
    assert_same(
        found, bm.evaluate(rows.assign(grade=2 ** rows["grade"] - 1), **RANKING, metrics="ndcg@5")
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"id": "grade"}, '"q", "grade" is repeated'),
        ({"group": None}, "each row's query"),
        ({"metrics": "recall"}, "write it like recall@10"),
        ({"metrics": "ndcg@0"}, "whole number of items"),
        ({"metrics": "roc_auc"}, "does not apply"),
        ({"weight": "doc"}, "differ in their weight, first in row 1"),
        ({"count": "doc"}, "one item"),
        ({"curves": True}, "no curves"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(bm.InputError, match=message):
        bm.evaluate(items(), **RANKING | options)


def test_models_in_long_format_may_retrieve_different_items():
    rows = pd.DataFrame({"m": list("aabbb"), "q": [1, 1, 1, 1, 2], "doc": list("xyxzx")})
    rows = rows.assign(grade=[1, 0, 1, 0, 1], s=[2, 1, 1, 2, 0])
    report = bm.evaluate(rows, **RANKING, model="m", id="doc", metrics="mrr")
    assert [each.value for each in report.results] == [(1 + 0) / 2, (0.5 + 1) / 2]
    with pytest.raises(bm.InputError, match="is repeated"):
        bm.evaluate(rows.assign(doc="x"), **RANKING, model="m", id="doc")
    with pytest.raises(bm.InputError, match="no rows"):
        bm.evaluate(rows[:0], **RANKING, model="m", id="doc")
    dropped = bm.evaluate(rows.assign(s=[2, 1, None, 2, 0]), **RANKING, missing="drop")
    assert "dropped_items" in [each["code"] for each in dropped.warnings]


def test_merging_never_joins_different_queries():
    def fed(**columns):
        accumulator = bm.Accumulator(task="ranking", metrics="mrr")
        accumulator.update(label=[[1, 0], [0, 1]], score=[[2, 1], [2, 1]], **columns)
        return accumulator

    assert fed().merge(fed()).result().get("mrr").rows == 4
    with pytest.raises(bm.InputError, match="given their ids"):
        fed().merge(fed(group=[0, 1]))
    result = fed(group=[0, 1]).merge(fed(group=[2, 3])).result().get("mrr")
    assert (result.rows, result.value) == (4, 0.75)
