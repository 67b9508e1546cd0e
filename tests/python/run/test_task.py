"""The task is guessed from every row, wherever the value that decides it stands."""

import numpy as np
import pandas as pd
import pytest

import bulkmetrics as bm
from producers import Tensor

ROWS = 5000  # More than the first rows, which are tried by themselves.
HUGE = 2**62


def guess(label, prediction, **arguments):
    """The task, or the error."""
    try:
        return bm.evaluate(
            label=label, prediction=prediction, resamples=0, missing="drop", **arguments
        ).task
    except bm.InputError as error:
        return error.problem


def column(usual, odd, row):
    values = np.resize(np.array([*usual, odd])[:-1], ROWS)
    values[row] = odd
    return values


@pytest.mark.parametrize("row", [0, 256, 3000, ROWS - 1])
@pytest.mark.parametrize(
    ("usual", "odd", "expected"),
    [
        ([0], 1, "binary"),
        ([-1, 1], 1, "binary"),
        ([0.0, -0.0, np.nan], 1, "binary"),
        ([0, 1], 2, "whole numbers can be"),
        ([-1, 1], 0, "whole numbers can be"),
        ([0, 4, np.nan], 3, "whole numbers can be"),
        ([0, 1], np.inf, "whole numbers can be"),
        ([HUGE, HUGE + 1], HUGE + 2, "whole numbers can be"),
        ([HUGE, HUGE + 5000], HUGE + 1, "whole numbers can be"),
        ([0, 1], 0.5, "regression"),
        ([np.nan], 0.5, "regression"),
        ([1, 2, 3, 4], 2.5, "regression"),
    ],
)
def test_one_row_decides(device, usual, odd, expected, row):
    values = column(usual, odd, row)
    tensor = Tensor(values, gpu=0 if device == "cuda" else None)
    assert guess(tensor, tensor).startswith(expected)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_fractions_among_the_predictions(dtype):
    fractions = column([0, 1], 0.5, -1).astype(dtype)
    assert "the labels have two values" in guess(column([0], 1, -1), fractions)
    assert guess(column([0, 1], 2, -1), fractions) == "regression"
    assert guess(column([0, 1], 2, -1), column([0], 1, -1), metrics="f1") == "multiclass"


def test_categories_count_only_if_a_row_has_them():
    def text(usual, odd):
        return pd.Categorical.from_codes(column(usual, odd, -1), ["yes", "maybe", "YES", "no"])

    assert guess(text([0, -1, 3], 2), text([0], 3)) == "binary"
    assert guess(text([0, -1, 3], 1), text([0], 3)) == "multiclass"


def test_every_column_of_a_matrix_is_looked_at():
    runs = np.zeros((ROWS, 3))
    runs[-1, 2] = 0.5
    report = bm.bias_variance(label=np.arange(ROWS) % 3, runs=runs, resamples=0)
    assert report.task == "regression"
