"""Refuses a last row that sums the rows above it, as spreadsheets and pivot tables add one."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from bulkmetrics._errors import InputError

_ROUNDING = 1e-3  # A total may be rounded, or be the sum of numbers that were rounded afterwards.
# Few or small whole numbers can add up to the last one by chance.
_MIN_TERMS = 8
_MIN_SUM = 50
_PROBE = 64


def refuse_named_total(columns: Iterable[Any], title: str) -> None:
    """For a last row that is called a total, one column that it sums is proof enough."""
    if any(_ends_in_sum(column, 2, _ROUNDING) for column in columns):
        raise InputError(f"the last row of {title} is the total of the others", "remove that row")


def refuse_total(columns: list[Any]) -> None:
    """Without a name, the row must be the exact sum of many others in every column."""

    def is_total(column: Any) -> bool:
        is_number = isinstance(column, np.ndarray) and column.ndim == 1 and len(column) > _MIN_TERMS
        if not is_number or not column[-1] >= max(_MIN_SUM, column[:-1][:_PROBE].sum() - 1):
            return False  # Nearly all data ends here, without a pass over its rows.
        return bool(column.min() >= 0) and _ends_in_sum(column, _MIN_TERMS, 1e-9)

    if columns and all(map(is_total, columns)):
        raise InputError("a row is the total of all others", "remove that row", len(columns[0]) - 1)


def _ends_in_sum(column: Any, min_terms: int, tolerance: float) -> bool:
    terms = np.nan_to_num(column[:-1].astype(np.float64))
    is_sum = np.isclose(terms.sum(), column[-1], rtol=tolerance, atol=0)
    return bool(is_sum) and np.count_nonzero(terms) >= min_terms
