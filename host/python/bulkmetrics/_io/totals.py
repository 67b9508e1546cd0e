"""Finds a row that sums other rows, as spreadsheets and pivot tables add one."""

from typing import Any

import numpy as np

from bulkmetrics._errors import InputError

_ROUNDING = 1e-3  # A total may be rounded, or be the sum of numbers that were rounded afterwards.
_MAX_ROWS = 100_000  # Summing more would slow every call, and no spreadsheet has many more.


def ends_in_total(columns: list[Any]) -> bool:
    """For a last row that is called a total, one column that it sums is proof enough."""
    numeric = [column for column in columns if len(column) > 2 and not np.isnan(column[:-1]).all()]
    if any(np.isnan(column[-1]) for column in numeric):
        return False  # The row is dropped or refused for its missing value.
    return any(np.isclose(np.nansum(each[:-1]), each[-1], _ROUNDING, 0) for each in numeric)


def refuse_total(columns: list[Any]) -> None:
    """Without a name, a row must be a sum in every column, and too plainly so for chance."""
    are_numbers = all(isinstance(each, np.ndarray) and each.ndim == 1 for each in columns)
    if not are_numbers or len({len(each) for each in columns}) != 1:
        return
    if not 3 < len(columns[0]) <= _MAX_ROWS:
        return
    kind = columns[0].dtype.kind
    if kind == "b" or (kind != "f" and -10 < columns[0].min() <= columns[0].max() < 10):
        return  # Flags and small classes hold no rare number.
    for row in _rows_like_totals(columns[0]):
        terms = [each[1:] if row == 0 else each[:row] for each in columns]
        totals = np.array([each[row] for each in columns], np.float64)
        count = np.count_nonzero(terms[0])
        is_at_end = row in (0, len(columns[0]) - 1)
        is_of_many = is_at_end and count >= 8 and terms[0].min() >= 0 and _is_rare(totals[0], 50)
        # A few numbers can add up by chance, but hardly to two sums that are far apart.
        is_of_two = count >= 3 and all(_is_rare(each, 10) for each in (*totals, np.ptp(totals)))
        sums = (np.nansum(each, dtype=np.float64) for each in terms)
        are_sums = (
            abs(own - total) <= _ROUNDING * abs(total)
            for own, total in zip(sums, totals, strict=True)
        )
        if (is_of_many or is_of_two) and np.isfinite(totals).all() and all(are_sums):
            raise InputError("a row is the total of other rows", "remove that row", row)


def _is_rare(number: float, least: int) -> bool:
    """Small whole numbers often turn up as sums by chance. Other numbers seldom do."""
    return abs(number) >= least or round(number, 4) % 1 != 0


def _rows_like_totals(column: Any) -> list[int]:
    """The first and the last row, and the first within that sums all positive numbers above it."""
    head = column[:1000].astype(np.float64)
    head = head[: (head > 0).argmin() or None] if head[0] > 0 else head[:0]
    is_sum = np.isclose(np.cumsum(head)[:-1], head[1:], 1e-9, 0) if len(head) > 3 else head[:0]
    return [0, *(np.flatnonzero(is_sum[2:])[:1] + 3).tolist(), len(column) - 1]
