"""A column's type is certain, or it is text. SQL never orders text otherwise than people would."""

import re
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import bulkmetrics as bm


@pytest.fixture
def saved(tmp_path):
    def save(**columns):
        pd.DataFrame(columns).to_csv(tmp_path / "a.csv", index=False)
        return tmp_path / "a.csv"

    return save


def mean(data, **options):
    return bm.evaluate(data, **{"value": "v", "resamples": 0} | options).get("mean").value


@pytest.mark.parametrize(
    "names",
    [
        ["7B", "1h", "5s"],
        ["1 week", "2 weeks", "1 year"],
        ["2", "yes", "no"],
        ["epoch", "infinity", "2024-01-01"],
        ["01-02-03", "01-02-04", "01-02-05"],
        ["3.10", "3.9", "3.11"],
    ],
)
def test_text_keeps_its_spelling(saved, names):
    rows = np.arange(900)
    path = saved(v=(rows % 3 > 0) & (rows % 50 > 0), f=np.resize(names, 900))
    (found,) = bm.find_slices(path, value="v").found_slices
    assert found.slice == {"f": names[0]}
    assert mean(path, where=found.where) == 0
    assert bm.evaluate(path, value="v", slice_expr={"k": "f"}).get("mean", slice={"k": names[0]})


# In each, the last two values are the ones that the condition means.
DOUBTFUL = [
    (["3.9", "3.10", "3.11"], "x > 3.9", "versions", "> [3, 9]"),
    (["1.2.9", "1.2.10", "1.3.0"], "x >= '1.2.10'", "versions", ">= [1, 2, 10]"),
    (["09", "10", "100"], "x between '10' and '99'", "numbers", ">= 10"),
    (["n.a.", "70", "600"], "x > '50'", "numbers", "> 50"),
    (
        ["12/31/2023", "01/01/2024", "02/01/2024"],
        "x > '12/31/2023'",
        "such dates",
        ">= '2024-01-01'",
    ),
    (["v10", "v8", "v9"], "rank() over (order by x) > 1", "text", "> 'v10'"),
]


@pytest.mark.parametrize(("values", "where", "meaning", "test"), DOUBTFUL)
@pytest.mark.parametrize("is_file", [True, False])
def test_a_doubtful_order_is_refused_with_working_advice(
    saved, is_file, values, where, meaning, test
):
    data = (saved if is_file else dict)(v=[0, 1, 1], x=values)
    with pytest.raises(bm.InputError, match='"x"') as raised:
        mean(data, where=where)
    advice = re.split(r"(?<=[a-z]), (?:or )?", raised.value.advice.removeprefix("write "))
    expression = {each.partition(" for ")[2]: each.partition(" for ")[0] for each in advice}
    found = bm.evaluate(data, value="v", where=f"{expression[meaning]} {test}").get("mean")
    assert (found.rows, found.value) == (2, 1)


@pytest.mark.parametrize(
    ("values", "where"),
    [
        (["2023-12-31", "2024-01-01", "2024-02-01 10:00"], "x >= '2024-01'"),
        (["02134", "10001", "94110"], "x > '09999'"),
        (["alpha", "beta", "gamma"], "x >= 'b'"),
        (["a" * 32, "1f" * 16, "2" * 32], "x < '8'"),
        (["2023-01-05", "2024-02-15", "2025-01-01"], "x >= '2024'"),
        (["07", "08", "8"], "x = 8"),
        (["A09", "C50.9", "C50"], "x between 'C00' and 'D49'"),
        (["user17", "alice", "bob2"], "x < 'm'"),
    ],
)
def test_a_certain_order_is_kept(values, where):
    assert mean({"v": [0, 1, 1], "x": values}, where=where) == 1


def test_ordered_categories_are_not_ordered_by_their_spelling():
    levels = ["low", "mid", "high"]
    for column in (pd.Categorical(levels, levels, True), pl.Series(levels, dtype=pl.Enum(levels))):
        with pytest.raises(bm.InputError, match="IN"):
            mean({"v": [0, 1, 1], "x": column}, where="x > 'low'")
        assert mean({"v": [0, 1, 1], "x": column}, where="x IN ('mid', 'high')") == 1


@pytest.mark.parametrize("where", ["x > 5", "x * 2 > 5", "x = 5", "round(x) = 5"])
@pytest.mark.parametrize("limit", [None, "1MB"])
def test_a_stray_word_is_located(saved, where, limit):
    path = saved(v=1, x=[*map(str, range(20_000)), "#REF!", "3"])
    with pytest.raises(bm.InputError, match=r'"#REF!" among its numbers, first in row 20001 of'):
        mean(path, where=where, memory_limit=limit)


def test_decimals_become_the_nearest_floats():
    texts = [f"0.{number:06}" for number in np.random.default_rng(0).integers(0, 10**6, 300)]
    scores = pa.array(map(Decimal, texts), pa.decimal128(7, 6))
    curve = bm.evaluate(label=np.arange(300) % 2, score=scores, curves="all").curve()
    assert set(curve["threshold"]) == set(map(float, texts))


def test_computed_columns_serve_in_any_role(saved, command):
    path = saved(name=["a/1", "a/2", "b/2", "b/1"], s=[0.25, 0.5, 1, 0.5], kind="x")
    compute = {"m": "name[1]", "key": "name[3]::INT", "s": "1 - s", "v": "2 * s"}
    report = bm.evaluate(path, compute=compute, value="v", model="m", id="key")
    assert [each.value for each in report.results] == [1.25, 0.5]
    assert mean(path, compute=compute, where="m = 'b' and s > 0") == 1
    labels = {"key": [2, 1], "y": [0, 1]}
    joined = {"labels_from": labels, "id": "key", "label": "y", "score": "s", "model": "m"}
    assert bm.evaluate(path, compute=compute, **joined).get("roc_auc", model="b").value == 1
    status, output, _ = command(path, "--compute", "v=s > 0.3", "--value", "v", "--format", "csv")
    assert (status, "0.75" in output) == (0, True)


def test_a_computed_slice_may_name_the_model(saved):
    path = saved(name=["a", "b"], id=1, v=[0, 1])
    options = {"value": "v", "model": "m", "id": "id", "require": "mean[model=B]>0"}
    assert bm.evaluate(path, slice_expr={"m": "upper(name)"}, **options).gates[0]


def test_outcomes_in_words():
    outcomes = ["pass", "fail", "pass", "error"]
    report = bm.evaluate(value=outcomes, positive="pass")
    assert (report.get("mean").value, report.warnings[0]["code"]) == (0.5, "one_vs_rest")
    for positive, message in (("Pass", "letter case"), ("passed", "but not")):
        with pytest.raises(bm.InputError, match=message):
            bm.evaluate(value=outcomes, positive=positive)
    assert mean({"v": ["pass", None, "fail"]}, positive="pass", missing="drop") == 0.5


@pytest.mark.parametrize("kind", [np.uint8, np.float32])
def test_lower_scores_may_rank_first(binary, kind):
    label, score = binary[0], (64 * binary[1]).astype(kind)
    options = {"label": label, "metrics": "roc_auc,average_precision,f1", "curves": "all"}
    plain = bm.evaluate(score=score, threshold=40, **options)
    lower = bm.evaluate(score=64 - score, threshold=24, lower_is_better=True, **options)
    assert [each.value for each in lower.results] == [each.value for each in plain.results]
    assert lower.to_dict()["models"][0]["threshold"] == 24
    assert (lower.curve()["threshold"] == 64 - plain.curve()["threshold"]).all()


@pytest.mark.parametrize("name", ["columns", "column_names", "schema", "npartitions", "name"])
def test_a_column_may_have_any_name(name):
    assert mean(pd.DataFrame({"v": [0, 1], name: "x", "to_delayed": 1}), slices=name) == 0.5


def test_numbers_that_were_typed_by_hand_are_no_versions(saved):
    assert mean(saved(v=["0.9", "0.10", "0.7"]), where="v > 0.5") == 0.8
    for typed in (["0.9", "0.10", "0.05"], ["0.90", "0.5", "0.25"], ["12.10", "0.5", "0.25"]):
        assert mean(saved(v=[1, 0, 0], x=typed), where="x > 0.6") == 1


@pytest.mark.parametrize(
    ("values", "bound"),
    [
        (["checkpoint-step-900", "checkpoint-step-1000"], "checkpoint-step-900"),
        (["2024-10-5", "2024-10-15"], "2024-10-10"),
        (["12/30/2023", "01/05/2024"], "01/01/2024"),
        (["medium", "high"], "medium"),
        (["Mar", "Apr"], "Mar"),
    ],
)
@pytest.mark.parametrize("side", ["x", "lower(trim(x))", "coalesce(x, '')", "copy"])
def test_no_function_or_copy_hides_a_doubtful_order(values, bound, side):
    with pytest.raises(bm.InputError, match="SQL would order"):
        mean({"v": [0, 1], "x": values}, compute={"copy": "x"}, where=f"{side} >= '{bound}'")


def test_an_enum_of_duckdb_is_ordered():
    rows = duckdb.sql("SELECT 1 AS v, unnest(['b', 'a'])::ENUM('b', 'a') AS x")
    with pytest.raises(bm.InputError, match="categories"):
        mean(rows, where="x >= 'b'")
    assert mean(rows, where="x = 'b'", slices="x") == 1


def test_a_computed_column_is_found_in_any_letter_case():
    assert mean({"V": [1, 2]}, compute={"V": "V * 10"}) == 15
    tables = [{"id": [101, 2]}, {"id": [1, 3]}]
    assert bm.find_leaks(*tables, id="K", compute={"k": "id % 100"}).results[0].value == 1


def test_the_outcomes_of_all_batches_are_judged_together():
    accumulator = bm.Accumulator(positive="pass")
    accumulator.update(value=["fail", "error"])
    with pytest.raises(bm.InputError, match='but not "pass"'):
        accumulator.result()
    accumulator.update(value=["pass", "pass"])
    report = accumulator.result()
    assert (report.get("mean").value, report.warnings[0]["code"]) == (0.5, "one_vs_rest")


def test_a_stray_word_in_a_feature_that_may_leak(saved):
    path = saved(y=np.arange(100) % 2, x=[*range(99), "unknown"])
    with pytest.raises(bm.InputError, match='"unknown" among its numbers, first in row 100 of'):
        bm.find_leaks(path, label="y")
