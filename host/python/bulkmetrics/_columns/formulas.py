"""Finds the columns that a call's formulas read."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

from bulkmetrics import _core

_OUTPUTS = ("score", "class_scores", "prediction")


@lru_cache(maxsize=256)
def _parsed(spelling: str) -> _core.FormulaNeeds:
    return _core.FormulaNeeds(spelling)


def formulas_in(metrics: Iterable[str] | None) -> list[_core.FormulaNeeds]:
    return [_parsed(each) for each in metrics or () if _core.spells_formula(each)]


def is_mean(arguments: Mapping[str, Any]) -> bool:
    """Whether the rows have no labels, but only values or the columns of formulas."""
    if arguments["value"] is not None:
        return True
    has_labels = any(arguments[name] is not None for name in ("label", *_OUTPUTS))
    return not has_labels and bool(formulas_in(arguments["metrics"]))


def columns_of_formulas(arguments: Mapping[str, Any]) -> list[str]:
    """A bare word such as `label` stands for that argument if the call has it."""
    roles = {name for name in ("label", "score", "value") if arguments[name] is not None}
    if any(arguments[name] is not None for name in _OUTPUTS):
        roles.add("prediction")
    read = (each for formula in formulas_in(arguments["metrics"]) for each in formula.columns)
    return list(dict.fromkeys(name for name, is_quoted in read if is_quoted or name not in roles))
