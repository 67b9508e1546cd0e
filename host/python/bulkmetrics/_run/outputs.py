"""Brings a model's outputs to the engine's form: numbers, of which higher ones rank first."""

from dataclasses import replace

import numpy as np

from bulkmetrics import _core
from bulkmetrics._columns.request import Model
from bulkmetrics._columns.values import Values
from bulkmetrics._errors import InputError, quoted
from bulkmetrics._io.options import ReadOptions


def with_outcomes(model: Model, positive: str | None, seen: set[str]) -> Model:
    """Turns values such as "pass" and "fail" into 1 and 0, and adds their names to `seen`."""
    if positive is None:
        return model
    (part,) = model.predictions.values
    distinct, codes = np.unique(part.on_host(), return_inverse=True)
    names = list(map(replace(part, array=distinct).text_at, range(len(distinct))))
    seen.update(name for name in names if name is not None)
    wanted = _core.label_key(positive)
    flags = [np.nan if name is None else _core.label_key(name) == wanted for name in names]
    outcomes = Values(np.array(flags, np.float32)[codes], part.name)
    return replace(model, predictions=replace(model.predictions, values=[outcomes]))


def check_outcomes(seen: set[str], positive: str, options: ReadOptions) -> None:
    """Judges the names of all batches together, since any one may have no success."""
    others = [name for name in sorted(seen) if _core.label_key(name) != _core.label_key(positive)]
    holds = f"the values are {quoted(sorted(seen))}"
    if any(name.strip().casefold() == positive.casefold() for name in others):
        raise InputError(
            f'{holds}, and one differs from "{positive}" in letter case', "spell it alike"
        )
    if len(others) == len(seen) > 1:
        raise InputError(f'{holds} but not "{positive}"', "check `positive`")
    if len(others) > 1 or len(others) == len(seen):
        options.warn("one_vs_rest", f'{holds}; all but "{positive}" count as 0')


def with_scores_reversed(model: Model, ranks_items: bool) -> Model:
    """In a ranking, either infinity marks an item that was not retrieved."""

    def negated(part: Values) -> Values:
        scores = part.on_host()
        scores = 0 - (scores if scores.dtype.kind == "f" else scores.astype(np.float64))
        if ranks_items:
            scores[np.isinf(scores)] = -np.inf
        return replace(part, array=scores)

    return replace(
        model,
        scores=replace(model.scores, values=list(map(negated, model.scores.values))),
        threshold=None if model.threshold is None else 0 - model.threshold,
    )
