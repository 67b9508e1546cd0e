"""Turns one-hot columns into classes, for a multiclass task."""

from dataclasses import replace

import numpy as np

from bulkmetrics import _core
from bulkmetrics._columns.request import Model, Request, Source
from bulkmetrics._columns.values import Values
from bulkmetrics._errors import InputError


def decode_one_hot(request: Request, declared: list[str]) -> tuple[Source, list[Model], list[str]]:
    """The labels, the models and the classes, all in the order of the labels' columns."""
    given = _names_of(request.label)
    names = [given[place] for place in _core.match_columns([], declared, given)]
    prefixes, _, rests = zip(*(name.partition("_") for name in names), strict=True)
    stems = list(rests) if len(set(prefixes)) == 1 else names
    are_named = all(stems) and len(set(stems)) == len(stems)
    classes = declared or (stems if are_named else list(map(str, range(len(names)))))
    if len(classes) != len(names):
        raise InputError(
            f"there are {len(classes)} classes for {len(names)} columns", "check `classes`"
        )

    def in_order(source: Source) -> Source:
        if source.width != len(names) or len(source.values) == 1:
            return source
        columns = [part.column(index) for part in source.values for index in range(part.width)]
        places = _core.match_columns(names, declared, _names_of(source))
        return replace(source, values=[replace(columns[place], name="") for place in places])

    def decoded(source: Source) -> Source:
        if source.width != len(names):
            return source
        return replace(source, values=[Values(_codes(in_order(source)), "", classes)])

    models = [
        replace(model, scores=in_order(model.scores), predictions=decoded(model.predictions))
        for model in request.models
    ]
    return decoded(request.label), models, classes


def _names_of(source: Source) -> list[str]:
    return [part.name * (part.width == 1) for part in source.values for _ in range(part.width)]


def _codes(source: Source) -> np.ndarray:
    """Each row's class, or -1 if any of its values is missing."""
    flags = np.column_stack([_numbers(part) for part in source.values])
    is_missing = (flags != flags).any(axis=1)
    is_one_hot = ((flags == 1).sum(axis=1) == 1) & ((flags != 0).sum(axis=1) == 1)
    if (faulty := np.flatnonzero(~is_one_hot & ~is_missing)).size:
        raise InputError(
            f"the {source.role} columns do not hold one 1 among zeros in every row",
            "for rows with several classes or none, say `task=multilabel`",
            int(faulty[0]),
        )
    return np.where(is_missing, -1, flags.argmax(axis=1))


def _numbers(part: Values) -> np.ndarray:
    if part.categories is None:
        return np.asarray(part.on_host())
    flags = {"0": 0, "no": 0, "1": 1, "yes": 1}
    numbers = [flags.get(_core.label_key(name), -1) for name in part.categories]
    return np.asarray(np.array([*numbers, np.nan])[part.on_host()])
