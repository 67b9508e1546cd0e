"""The records that a report's lookups return. Pickles name this module."""

import dataclasses
import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from bulkmetrics import _core


@cache
def _fields_of(record: Any) -> list[tuple[str, str, Any]]:
    """Each field's name, its key in a report, and the value that stands for null."""
    unset: dict[Any, Any] = {bool: False, float: math.nan}
    return [
        (each.name, each.name.rstrip("_"), unset.get(each.type))
        for each in dataclasses.fields(record)
    ]


@dataclass(frozen=True, kw_only=True)
class _Estimate:
    model: str | None  # It is None if the number describes a feature or the labels.
    slice: dict[str, str | None]
    metric: str
    class_: str | None
    average: str | None
    value: float
    low: float
    high: float
    std_error: float
    interval: str | None
    valid_resamples: int | None
    note: str | None
    condensed: bool = False  # Records that were stored by the first release lack it.

    def __float__(self) -> float:
        return float(self.value)

    @classmethod
    def _of(cls, record: Mapping[str, Any]) -> Self:
        kind: Any = cls
        values: dict[str, Any] = {
            name: unset if (value := record.get(key)) is None else value
            for name, key, unset in _fields_of(kind)
        }
        return cls(**values)


@dataclass(frozen=True, kw_only=True)
class Result(_Estimate):
    """One number with its interval. What is undefined is NaN, and `note` says why.

    In drift, a distance has `noise`, which sampling alone stays below at the confidence level, and
    a metric has its `reference` value.
    """

    fold: str | None
    rows: int
    weight: float
    unweighted: float
    majority_baseline: float
    feature: str | None
    noise: float
    reference: float
    resamples: NDArray[np.float64] | None = dataclasses.field(repr=False, compare=False)


@dataclass(frozen=True, kw_only=True)
class Comparison(_Estimate):
    """`model` less `baseline`. `p_adjusted` is by Holm's method, across models and slices.

    `relative` is the difference as a share of the baseline's value, with limits of its own.
    """

    baseline: str
    p_value: float
    p_adjusted: float
    relative: float = math.nan
    relative_low: float = math.nan
    relative_high: float = math.nan

    def _reversed(self, model: Result, baseline: Result) -> Self:
        """The same comparison with the two results in this order."""
        change = -self.value, -self.high, -self.low
        errors = self.std_error, model.std_error, baseline.value, baseline.std_error
        numbers = (*change, *_core.relative_change(*change, *errors))
        names = ("value", "low", "high", "relative", "relative_low", "relative_high")
        fields: dict[str, Any] = dict(zip(names, numbers, strict=True))
        return dataclasses.replace(self, model=self.baseline, baseline=str(self.model), **fields)


class Fields(dict[str, Any]):
    """A record of the JSON report, whose fields can also be read as attributes."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(name) from None


class GateOutcome(Fields):
    """It is true only if the gate passed, so that `assert report.check(...)` can fail."""

    def __bool__(self) -> bool:
        return bool(self["passed"])
