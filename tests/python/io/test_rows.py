"""Filters, computed slices and joins keep each row's values together, and in their types."""

import enum
import re
import uuid

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import bulkmetrics as bm

Y, S = [1, 0, 1, 0], [0.9, 0.8, 0.75, 0.1]  # Their AUC is 0.75.
PLAIN = {"label": "y", "score": "s", "metrics": "roc_auc", "resamples": 0}


def auc(data, **arguments):
    return bm.evaluate(data, **PLAIN | arguments).get("roc_auc").value


@pytest.mark.parametrize(
    "expression",
    ["rank() over (order by x) % 2 = 0", "k in (select * from range(9))", "random() < 0.5"],
)
def test_an_expression_moves_no_row(expression):
    random = np.random.default_rng(0)
    y = random.random(300_000) < 0.5
    s = random.normal(2.0 * y)
    table = pa.table({"y": y, "x": random.random(len(y)), "k": random.integers(0, 20, len(y))})
    options = {"score": s, "resamples": 20, "keep_resamples": True, "condense": False}
    plain = bm.evaluate(table, **PLAIN | options).get("roc_auc")
    first, second = (
        bm.evaluate(table, slice_expr={"part": expression}, **PLAIN | options) for _ in range(2)
    )
    assert (first.get("roc_auc").value, first.get("roc_auc").low) == (plain.value, plain.low)
    assert first.to_dict() == second.to_dict()


def test_a_filter_applies_to_an_array_beside_the_table():
    table = {"y": [*Y, 0], "age": [70, 70, 70, 70, np.nan]}
    for scores in (np.array([*S, 1.0]), np.array(S)):
        assert auc(table, score=scores, where="age > 60") == 0.75


@pytest.mark.parametrize(
    ("where", "rows"),
    [
        ("version = '3.10'", 4),
        ("'3.1' = Version", 2),
        ("version != '3.1'", 6),
        ("version in ('3.10', '3.9')", 6),
        ("version not in ('3.1', '3.9')", 4),
        ("version is not distinct from '3.10'", 4),
        ("version = '3.10' and s > 0.5", 3),
        ("version::DOUBLE = 3.1", 6),
    ],
)
def test_a_quoted_decimal_matches_what_is_written(tmp_path, where, rows):
    versions = ["3.10"] * 4 + ["3.1"] * 2 + ["3.9"] * 2
    pd.DataFrame({"y": Y * 2, "s": S * 2, "version": versions}).to_csv(tmp_path / "a.csv")
    assert bm.evaluate(tmp_path / "a.csv", where=where, **PLAIN).get("roc_auc").rows == rows


@pytest.mark.parametrize(
    ("where", "rows"),
    [
        ("price = '9.5'", 4),
        ("price = '9.500'", 4),
        ("price in ('9.5', '12.0')", 6),
        ("price = '7.25' or price > 10", 4),
    ],
)
def test_a_quoted_decimal_is_a_number_if_each_number_has_one_spelling(tmp_path, where, rows):
    prices = ["9.50"] * 4 + ["7.25"] * 2 + ["12.00"] * 2
    pd.DataFrame({"y": Y * 2, "s": S * 2, "price": prices}).to_csv(tmp_path / "a.csv")
    assert bm.evaluate(tmp_path / "a.csv", where=where, **PLAIN).get("roc_auc").rows == rows


def test_two_spellings_of_a_number_are_found_across_files(tmp_path):
    for name, version in {"a": "3.1", "b": "3.10"}.items():
        pd.DataFrame({"y": Y, "s": S, "version": version}).to_csv(tmp_path / f"{name}.csv")
    report = bm.evaluate(tmp_path / "*.csv", where="version = '3.10'", **PLAIN)
    assert report.get("roc_auc").rows == len(Y)


def test_no_name_is_reserved():
    names = ["rowid", "file_row_number", "rows", "_", "__", "c0", "filename"]
    table = pa.table({"y": [*Y, 1], "s": [*S, None]} | dict.fromkeys(names, (9, 3, 7, 1, 5)))
    where = " AND ".join(f'"{name}" > 2' for name in names)
    with pytest.raises(bm.InputError, match="row 5 of the table"):
        auc(table, where=where)


def test_an_expression_gives_one_value_a_row():
    with pytest.raises(bm.InputError, match="one value for each row"):
        auc({"y": Y, "s": S}, slice_expr={"each": "unnest(range(y))"})


@pytest.mark.parametrize("where", ["random() < 0.01", "s > (SELECT max(s) - 99 FROM rows)"])
def test_a_memory_limit_changes_no_selection(where):
    table = {"y": Y * 10_000, "s": np.arange(40_000)}
    assert auc(table, where=where) == auc(table, where=where, memory_limit="1MB")


@pytest.mark.parametrize("where", [None, "true"])
def test_a_filter_changes_no_type(where):
    half = {"y": [0, 1], "s": np.float16([0.05, 0.1]), "g": ["N/A", "007"]}
    report = bm.evaluate(half, label="y", score="s", threshold=0.1, slices="g", where=where)
    assert report.get("recall").value == report.get("recall", slice={"g": "007"}).value == 1
    assert report.get("recall", slice={"g": "N/A"}).rows == 1
    assert auc({"y": Y, "s": list(map(str, S))}, where=where) == 0.75


class Town(enum.Enum):
    A = "a"
    B = "b"


@pytest.mark.parametrize("where", [None, "true"])
def test_objects_and_extension_types_are_compared_by_value(where):
    ids = [uuid.UUID(int=each) for each in (1, 1, 2, 2)]
    for column, name in (
        (pl.Series(ids, dtype=pl.Object), ids[0]),
        (pa.array([each.bytes for each in ids], pa.uuid()), ids[0]),
        (pd.Series([Town.A, Town.A, Town.B, Town.B]), Town.A),
        (pa.RunEndEncodedArray.from_arrays([2, 4], ["a", "b"]), "a"),
    ):
        report = bm.evaluate({"y": Y, "s": S, "g": column}, slices="g", where=where, **PLAIN)
        assert report.get("roc_auc", slice={"g": name}).rows == 2


@pytest.mark.parametrize("where", [None, "y >= 0"])
def test_a_lazy_table_computes_the_columns_in_use_once(where):
    calls = []

    def scores(column):
        calls.append(len(column))
        return column

    frame = pl.LazyFrame({"y": Y, "s": S}).with_columns(
        pl.col("s").map_batches(scores, return_dtype=pl.Float64),
        unused=pl.col("y").map_batches(lambda _: 1 / 0, return_dtype=pl.Float64),
    )
    assert (auc(frame, where=where), calls) == (0.75, [4])
    rows = duckdb.sql("SELECT range % 2 AS y, range AS s, error('no') AS unused FROM range(4)")
    assert auc(rows, where=where) == 0.75


def test_a_stream_is_not_used_up_by_a_pattern():
    table = pa.table({"y": [1.5, 2.5], "run1": [1.5, 2.5], "run2": [2.5, 3.5]})
    assert bm.bias_variance(table.to_reader(), label="y", runs="run*").get("loss").value == 0.5


def test_a_key_of_several_columns(tmp_path):
    keys = {"user": [1, 1, 11, 11], "item": ["11", "1", "1", "11"]}
    pd.DataFrame(keys | {"s": S}).to_csv(tmp_path / "s.csv")
    labels = pd.DataFrame(keys | {"y": Y})[::-1].astype({"user": float})
    assert auc(tmp_path / "s.csv", labels_from=labels, id=["user", "item"]) == 0.75
    with pytest.raises(bm.InputError, match='2 repeated ids, such as "1", "11"'):
        auc(tmp_path / "s.csv", labels_from=labels, id="user")


def test_only_the_ids_in_both():
    joined = {"labels_from": {"id": [9, 8, 3, 2, 1, 0], "y": [1, 1, *Y[::-1]]}, "id": "id"}
    scores = {"id": [7, 0, 1, 2, 3], "s": [0.5, *S]}
    with pytest.raises(bm.InputError, match='unmatched="drop"'):
        auc(scores, **joined)
    report = bm.evaluate(scores, unmatched="drop", **joined, **PLAIN)
    assert (report.get("roc_auc").value, report.get("roc_auc").rows) == (0.75, 4)
    assert re.search("1 unmatched id.*2 unmatched ids", report.warnings[0]["message"])


def test_labels_by_row_order():
    assert auc({"s": S}, labels_from={"y": Y}) == 0.75
    report = bm.evaluate({"s": S, "key": S}, labels_from={"y": Y, "key": S}, **PLAIN)
    assert report.warnings[0]["code"] == "matched_by_order"
    with pytest.raises(bm.InputError, match=r"has 4 rows and .* has 3"):
        auc({"s": S}, labels_from={"y": Y[:3]})
