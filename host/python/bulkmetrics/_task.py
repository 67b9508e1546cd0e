"""Telling the task from the arguments, and asking where they leave it open."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from bulkmetrics._arrays import Values, label_text
from bulkmetrics._errors import InputError, quoted
from bulkmetrics._request import Request

_REGRESSION_METRICS = {"mae", "mse", "rmse", "r2"}
_NUMBER = re.compile(r"[+-]?[\d.,]*\d([eE][+-]?\d+)?")
_PLAIN_NUMBER = re.compile(r"[+-]?\d*\.?\d+")
_FLAGS = {"true": "1", "false": "0", "yes": "yes", "no": "no"}


def infer_task(
    request: Request, has_positive: bool, has_classes: bool, metrics: Sequence[str]
) -> str:
    if request.label.width > 1:
        return "multilabel"
    if request.has_class_scores:
        return "multiclass"
    if has_positive or any(model.scores for model in request.models):
        return "binary"
    if has_classes:
        return "multiclass"
    named = set(metrics) - {"all", "default"}
    if named & _REGRESSION_METRICS:
        return "regression"

    columns = request.label.values + [
        part for model in request.models for part in model.predictions.values
    ]
    labels = request.label.values or columns
    if not named:
        _refuse_spoilt_numbers(columns)
    if named or any(part.categories is not None for part in columns):
        return "binary" if _are_two(columns) else "multiclass"
    if not _are_whole(labels) or not (_are_whole(columns) or _are_two(labels)):
        return "regression"
    if not _are_whole(columns):
        raise InputError(
            "the labels have two values but the predictions are fractions",
            "pass probabilities as `score`, or say `task=regression`",
        )
    if _are_two(columns):
        return "binary"
    raise InputError(
        "whole numbers can be classes or quantities", "say `task=multiclass` or `task=regression`"
    )


def task_of_labels(request: Request) -> str:
    """For labels without a model, where two classes need no positive one."""
    task = infer_task(request, False, False, [])
    return "multiclass" if task == "binary" else task


def _refuse_spoilt_numbers(columns: list[Values]) -> None:
    """One stray word, or thousands separators, must not turn quantities into classes."""
    for part in columns:
        names = part.categories or []
        odd = [name for name in names if not _PLAIN_NUMBER.fullmatch(name)]
        if len(names) > 2 and sum(bool(_NUMBER.fullmatch(name)) for name in names) > len(names) / 2:
            raise InputError(
                f'column "{part.name}" is text of mostly numbers, with {quoted(odd or names, 3)}',
                "say `task=regression` to read it as quantities, or `task=multiclass`",
            )


def _present(part: Values) -> Any:
    """The values that are not missing, on the host."""
    array = part.on_host()
    if part.categories is not None:
        return array[array >= 0]
    return array[~np.isnan(array)] if array.dtype.kind == "f" else array


def _are_whole(columns: list[Values]) -> bool:
    arrays = map(_present, columns)
    return all(
        array.dtype.kind != "f" or np.array_equal(array, np.floor(array)) for array in arrays
    )


def _are_two(columns: list[Values]) -> bool:
    """Whether there are at most two distinct values in all."""
    seen = set()
    for part in columns:
        array = _present(part)
        for _ in range(3 if part.categories is None else 8):  # Text has more spellings of each.
            if array.size == 0:
                break
            value = array.flat[0]
            text = label_text(value) if part.categories is None else part.categories[value]
            seen.add(_FLAGS.get(text.strip().lower(), text))
            array = array[array != value]
    return len(seen) <= 2
