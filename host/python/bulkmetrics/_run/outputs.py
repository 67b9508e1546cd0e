"""Brings a model's outputs to the engine's form: numbers, of which higher ones rank first."""

from dataclasses import replace

import numpy as np

from bulkmetrics import _core
from bulkmetrics._columns.request import Model
from bulkmetrics._columns.values import Values
from bulkmetrics._errors import InputError, quoted
from bulkmetrics._io.options import ReadOptions


def with_outcomes(model: Model, positive: str | None, options: ReadOptions) -> Model:
    """Turns values such as "pass" and "fail" into 1 and 0."""
    if positive is None:
        return model
    (part,) = model.predictions.values
    distinct, codes = np.unique(part.on_host(), return_inverse=True)
    names = list(map(replace(part, array=distinct).text_at, range(len(distinct))))
    keys = [None if name is None else _core.label_key(name) for name in names]
    wanted = _core.label_key(positive)
    others = [name for name, key in zip(names, keys, strict=True) if key not in (None, wanted)]
    holds = f'value column "{part.name}" holds {quoted(filter(None, names))}'
    if any(str(name).strip().casefold() == positive.casefold() for name in others):
        raise InputError(
            f'{holds}, which differs from "{positive}" in letter case', "spell it alike"
        )
    if wanted not in keys and len(others) > 1 and not options.partial:
        raise InputError(f'{holds} but not "{positive}"', "check `positive`")
    if len(others) > 1 or wanted not in keys:
        options.warn("one_vs_rest", f'{holds}; all but "{positive}" count as 0')
    flags = np.array([np.nan if key is None else key == wanted for key in keys], np.float32)
    outcomes = Values(flags[codes], part.name)
    return replace(model, predictions=replace(model.predictions, values=[outcomes]))


def with_scores_reversed(model: Model, task: str) -> Model:
    """In a ranking, either infinity marks an item that was not retrieved."""

    def negated(part: Values) -> Values:
        scores = part.on_host()
        scores = 0 - (scores if scores.dtype.kind == "f" else scores.astype(np.float64))
        if task == "ranking":
            scores[np.isinf(scores)] = -np.inf
        return replace(part, array=scores)

    return replace(
        model,
        scores=replace(model.scores, values=list(map(negated, model.scores.values))),
        threshold=None if model.threshold is None else 0 - model.threshold,
    )
