"""Arrays and tables of every library give the values of plain NumPy arrays."""

import datetime
import decimal
import multiprocessing
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import bulkmetrics as bm
from producers import Tensor


def auc(label, score, **arguments):
    return (
        bm.evaluate(label=label, score=score, metrics="roc_auc", resamples=0, **arguments)
        .get("roc_auc")
        .value
    )


def chunked(values):
    whole = pa.array([values[0], *values])
    return pa.chunked_array([whole[1:100], whole[100:100], whole[100:]])


NUMBERS = {
    "list": list,
    "float16": lambda values: values.astype(np.float16),
    "big-endian": lambda values: values.astype(">f8"),
    "strided": lambda values: np.repeat(values[::-1], 2)[::-2],
    "unaligned": lambda values: np.rec.fromarrays([values.astype("i1"), values])["f1"],
    "read-only": lambda values: np.frombuffer(values.tobytes(), values.dtype),
    "column vector": lambda values: values[:, None],
    "objects": lambda values: values.astype(object),
    "masked": np.ma.array,
    "pandas": pd.Series,
    "pandas nullable": lambda values: pd.Series(values).convert_dtypes(),
    "pandas arrow": lambda values: pd.Series(values).convert_dtypes(dtype_backend="pyarrow"),
    "pandas categorical": lambda values: pd.Series(values, dtype="category"),
    "polars": pl.Series,
    "arrow": pa.array,
    "arrow chunked": chunked,
    "arrow dictionary": lambda values: pa.array(values).dictionary_encode(),
    "arrow decimal": lambda values: pa.array([decimal.Decimal(float(value)) for value in values]),
    "tensor": lambda values: Tensor(values, requires_grad=True),
}
TEXTS = {
    "list": list,
    "numpy": np.array,
    "numpy bytes": lambda values: np.array(values, "S"),
    "objects": lambda values: np.array(values, object),
    "pandas": pd.Series,
    "pandas categorical": lambda values: pd.Series(
        pd.Categorical(values, ["unused", "good", "bad"])
    ),
    "polars": pl.Series,
    "polars categorical": lambda values: pl.Series(values, dtype=pl.Categorical),
    "polars enum": lambda values: pl.Series(values, dtype=pl.Enum(["good", "bad"])),
    "arrow chunked": chunked,
    "arrow views": lambda values: pa.array(values, pa.string_view()),
    "arrow dictionaries": lambda values: pa.chunked_array(
        [pa.array([value]).dictionary_encode() for value in values]
    ),
}


@pytest.mark.parametrize("form", NUMBERS)
def test_numbers(binary, form):
    assert auc(*map(NUMBERS[form], binary)) == auc(*binary)


@pytest.mark.parametrize("form", TEXTS)
def test_text(binary, form):
    label, score = binary
    text = TEXTS[form](["bad" if each else "good" for each in label])
    assert auc(text, score, positive="bad") == auc(label, score)
    report = bm.evaluate(label=label, score=score, slices={"kind": text}, cluster=text, resamples=0)
    assert report.get("recall", slice={"kind": "bad"}).rows == label.sum()


@pytest.mark.parametrize(
    "column",
    [
        [1, None, 0, 1],
        ["yes", np.nan, "no", "yes"],
        np.ma.array([1, 1, 0, 1], mask=[0, 1, 0, 0]),
        pd.array([True, None, False, True]),
        pd.Series([1, None, 0, 1], dtype="Int8"),
        pd.Series(["yes", None, "no", "yes"], dtype="category"),
        pl.Series([1.0, None, 0.0, 1.0]),
        pa.array(["yes", None, "no", "yes"]).dictionary_encode(null_encoding="encode"),
    ],
)
def test_nulls_are_missing(column):
    score = [0.9, 0.5, 0.3, 0.1]
    with pytest.raises(bm.InputError, match="1 missing value, first in row 1") as raised:
        auc(column, score)
    assert raised.value.row == 1
    assert 'missing="drop"' in str(raised.value)
    assert auc(column, score, missing="drop") == 0.5
    report = bm.evaluate(label=[1, 1, 0, 0], score=score, slices={"c": column}, resamples=0)
    assert report.get("recall", slice={"c": None}).rows == 1


def test_nothing_is_narrowed():
    assert auc([0, 1], Tensor(np.array([1, 1 + 2.0**-40]))) == 1
    assert auc([0, 1], pa.array([2**62, 2**62 + 1])) == 1
    with pytest.raises(bm.InputError, match="too large for float64"):
        auc([0, 1, 1], pa.array([2**62, 2**62 + 1, None]), missing="drop")
    report = bm.evaluate(
        label=[0, 1, 1], score=[0, 1, 1], slices={"id": pa.array([2**62, 2**62 + 1, None])}
    )
    assert report.get("recall", slice={"id": 2**62 + 1}).rows == 1


def test_slices_are_found_by_their_python_values():
    values = {"flag": True, "size": 2.5, "whole": 3.0, "day": datetime.date(2024, 2, 29)}
    report = bm.evaluate(
        label=[1], score=[1], slices={name: [value] for name, value in values.items()}, resamples=0
    )
    assert [
        report.get("recall", slice={name: value}).slice[name] for name, value in values.items()
    ] == [
        "true",
        "2.5",
        "3",
        "2024-02-29",
    ]


@pytest.mark.parametrize(
    "table",
    [
        dict,
        pd.DataFrame,
        pl.DataFrame,
        pl.LazyFrame,
        pa.table,
        lambda columns: duckdb.from_arrow(pa.table(columns)),
        lambda columns: pd.DataFrame(columns).to_records(),
    ],
)
@pytest.mark.parametrize("where", [None, "s >= 0"])
def test_tables(binary, table, where):
    assert auc("y", "s", data=table({"y": binary[0], "s": binary[1]}), where=where) == auc(*binary)


def test_class_scores_in_any_form(device):
    random = np.random.default_rng(0)
    label, scores = random.integers(0, 3, 40), random.dirichlet(np.ones(3), 40)
    forms = [
        scores,
        np.asfortranarray(scores),
        scores.tolist(),
        pd.DataFrame(scores)[[2, 0, 1]],
        pd.Series(list(scores)),
        pl.Series(scores),
        pa.array([[], *scores.tolist()])[1:],
        Tensor(scores),
    ]
    values = {
        bm.evaluate(label=label, class_scores=form, resamples=0, device=device).get("roc_auc").value
        for form in forms
    }
    assert len(values) == 1
    with pytest.raises(bm.InputError, match="differ in length, first in row 1"):
        bm.evaluate(label=[0, 1], class_scores=pa.array([[0.5, 0.5], [1.0]]))


def large_job(seed=0):
    random = np.random.default_rng(0)
    report = bm.evaluate(
        label=random.integers(0, 2, 70_000),
        score=random.random(70_000),
        metrics="roc_auc",
        resamples=200,
        seed=seed,
        device="cpu",
    )
    return report.get("roc_auc").low


@pytest.mark.filterwarnings("ignore:.*fork")
def test_threads_and_forked_children():
    wanted = list(map(large_job, range(4)))
    assert len(set(wanted)) == 4
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(large_job, range(4))) == wanted
    with multiprocessing.get_context("fork").Pool(2) as children:
        assert children.map_async(large_job, range(4)).get(120) == wanted


def test_another_thread_can_interrupt_an_endless_job():
    values = np.random.default_rng(0).random(2_000_000)
    working = threading.Event()
    threading.Thread(
        target=lambda: working.wait() and os.kill(os.getpid(), signal.SIGINT), daemon=True
    ).start()
    with pytest.raises(KeyboardInterrupt):
        bm.evaluate(
            label=values,
            prediction=-values,
            resamples=1_000_000,
            device="cpu",
            progress=lambda share: working.set(),
        )
    assert auc([0, 1], [0, 1], device="cpu") == 1


def test_pandas_spellings(binary):
    frame = pd.DataFrame(
        {0: binary[0], "old": binary[1], "new": 1 - binary[1], "month": pd.Period("2024-01")}
    )
    frame["band"] = pd.cut(frame["old"], [-1, 0.5, 1])
    for score in (frame.columns[1:3].astype(str), frame[["old", "new"]]):
        for where in (None, "old >= 0"):
            report = bm.evaluate(
                frame, label=0, score=score, slices=[("month", "band")], where=where, resamples=0
            )
            assert report.get("roc_auc", model="new").value == pytest.approx(1 - auc(*binary))
            assert report.get("recall", slice={"month": "2024-01", "band": "(0.5, 1.0]"}).value == 1
