"""Telling the task from the arguments, and asking where they leave it open."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from bulkmetrics._arrays import Values, label_text
from bulkmetrics._errors import InputError, quoted
from bulkmetrics._request import Request

_REGRESSION_METRICS = {"mae", "mse", "rmse", "r2"}
_NUMBER = re.compile(r"[+-]?[\d.,]*\d([eE][+-]?\d+)?")
_PLAIN_NUMBER = re.compile(r"[+-]?\d*\.?\d+")
_FLAGS = {"true": "1", "false": "0", "yes": "yes", "no": "no"}


Outcomes = tuple[list[Values], list[Values]]  # Labels and predictions.


def stated_task(
    request: Request, has_positive: bool, has_classes: bool, metrics: Sequence[str]
) -> str | None:
    if request.label.width > 1:
        return "multilabel"
    if request.has_class_scores:
        return "multiclass"
    if has_positive or any(model.scores for model in request.models):
        return "binary"
    if has_classes:
        return "multiclass"
    return "regression" if set(metrics) & _REGRESSION_METRICS else None


def outcomes_of(request: Request) -> Outcomes:
    predictions = [part for model in request.models for part in model.predictions.values]
    return request.label.values, predictions


def sample_of(request: Request) -> Outcomes:
    """As few of the labels and predictions as tell the task."""

    def telling(part: Values) -> Values:
        array = _present(part)
        fraction = array[array != np.floor(array)][:1] if array.dtype.kind == "f" else array[:0]
        return replace(part, array=np.concatenate([_some_distinct(part), fraction]))

    labels, predictions = outcomes_of(request)
    return list(map(telling, labels)), list(map(telling, predictions))


def task_of_samples(samples: Sequence[Outcomes], metrics: Sequence[str]) -> str:
    labels, predictions = ([part for sample in samples for part in sample[side]] for side in (0, 1))
    return task_of_values((labels, predictions), metrics)


def task_of_values(outcomes: Outcomes, metrics: Sequence[str]) -> str:
    named = set(metrics) - {"all", "default"}
    columns = outcomes[0] + outcomes[1]
    labels = outcomes[0] or columns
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
    task = stated_task(request, False, False, []) or task_of_values(outcomes_of(request), [])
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


def _some_distinct(part: Values) -> Any:
    array = _present(part).ravel()
    found = array[:0]
    for _ in range(3 if part.categories is None else 8):  # Text has more spellings of each.
        if array.size:
            found = np.append(found, array[:1])
            array = array[array != array[0]]
    return found


def _are_two(columns: list[Values]) -> bool:
    """Whether there are at most two distinct values in all."""
    texts = (
        label_text(value) if part.categories is None else part.categories[value]
        for part in columns
        for value in _some_distinct(part)
    )
    return len({_FLAGS.get(text.strip().lower(), text) for text in texts}) <= 2
