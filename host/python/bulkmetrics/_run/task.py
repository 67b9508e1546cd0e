"""Works out the task from the arguments or the values, and refuses to guess where it is unclear."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from bulkmetrics import _core
from bulkmetrics._columns.formulas import is_mean
from bulkmetrics._columns.request import Request
from bulkmetrics._columns.values import Values, label_text
from bulkmetrics._errors import InputError, quoted

# This matches a number as a spreadsheet may show it, with separators, a currency or a percent sign.
_NUMBER = re.compile(r"[(+\-\u2212$€£¥\s]*[\d.,'\u2019_\s]*\d([eE][+-]?\d+)?[)%$€£¥\s]*")
_PLAIN_NUMBER = re.compile(r"[+-]?\d*\.?\d+")
# These metrics are the same whichever of two classes is the positive one.
_SYMMETRIC = {"accuracy", "balanced_accuracy", "mcc", "cohen_kappa"}
_FIRST_ROWS = 4096
_DISTINCT_NUMBERS = 3
_DISTINCT_TEXTS = 8  # Text needs more, since "Yes" and "yes" are one class.


LabelSample = tuple[list[Values], list[Values]]  # It holds some labels, then some predictions.


def likely_task(arguments: Mapping[str, Any]) -> str | None:
    """The task as far as the arguments tell, before any column is looked at."""
    if arguments["task"] is not None or is_mean(arguments):
        return str(arguments["task"] or "mean")
    labels = arguments["label"]
    if not isinstance(labels, str) and not (isinstance(labels, list) and len(labels) == 1):
        return None  # They may be several columns.
    if arguments["class_scores"] is not None:
        return "multiclass"
    return None if arguments["score"] is None else "binary"


def stated_task(
    request: Request, has_positive: bool, has_classes: bool, metrics: Sequence[str]
) -> str | None:
    if request.has_values:
        return "mean"
    if request.label.width > 1:
        return "multilabel"
    if request.has_class_scores:
        return "multiclass"
    if has_positive or any(model.scores for model in request.models):
        return "binary"
    if has_classes:
        return "multiclass"
    return "regression" if any(map(_core.is_regression_metric, metrics)) else None


def guess_task(engine: _core.Engine, request: Request, metrics: Sequence[str]) -> str:
    """Guesses from the labels and predictions, without copying them from a GPU."""
    # A fraction or a third class in the first rows settles it. Any other guess needs all rows.
    with suppress(InputError):
        task = task_of_samples([sample_of(engine, request, _FIRST_ROWS)], metrics)
        if task in ("regression", "multiclass"):
            return task
    return task_of_samples([sample_of(engine, request)], metrics)


def sample_of(engine: _core.Engine, request: Request, rows: int | None = None) -> LabelSample:
    """Takes just enough distinct labels and predictions to tell the task, with none missing."""

    def telling(part: Values) -> Values:
        if part.categories is None:
            return part.sample(engine, _DISTINCT_NUMBERS, rows)
        codes = part.sample(engine, _DISTINCT_TEXTS + 1, rows).array  # One may be the missing code.
        return replace(part, array=codes[codes >= 0][:_DISTINCT_TEXTS])

    predictions = [part for model in request.models for part in model.predictions.values]
    return list(map(telling, request.label.values)), list(map(telling, predictions))


def task_of_samples(samples: Sequence[LabelSample], metrics: Sequence[str]) -> str:
    labels, predictions = ([part for sample in samples for part in sample[side]] for side in (0, 1))
    named = set(metrics)
    columns = labels + predictions
    labels = labels or columns
    if not named:
        _refuse_numeric_text(columns)
    if named and named <= _SYMMETRIC and not _follow_a_convention(columns):
        return "multiclass"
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


def _refuse_numeric_text(columns: list[Values]) -> None:
    """One stray word, or thousands separators, must not turn quantities into classes."""
    for part in columns:
        names = part.categories or []
        odd = [name for name in names if not _PLAIN_NUMBER.fullmatch(name)]
        if len(names) > 2 and sum(bool(_NUMBER.fullmatch(name)) for name in names) > len(names) / 2:
            raise InputError(
                f'column "{part.name}" is text of mostly numbers, with {quoted(odd or names, 3)}',
                "say `task=regression` to read it as quantities, or `task=multiclass`",
            )


def _are_whole(columns: list[Values]) -> bool:
    return all(
        part.array.dtype.kind != "f" or np.array_equal(part.array, np.floor(part.array))
        for part in columns
    )


def _are_two(columns: list[Values]) -> bool:
    return len(_distinct(columns)) <= 2


def _follow_a_convention(columns: list[Values]) -> bool:
    return _distinct(columns) <= set(map(_core.label_key, ["0", "1", "-1", "no", "yes"]))


def _distinct(columns: list[Values]) -> set[str]:
    texts = (
        label_text(value) if part.categories is None else part.categories[value]
        for part in columns
        for value in part.array
    )
    return set(map(_core.label_key, texts))
