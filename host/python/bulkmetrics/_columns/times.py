"""Reads a column of times that came as text."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from bulkmetrics._columns.values import Values
from bulkmetrics._errors import InputError


def as_times(part: Values) -> Values:
    """Numbers stay as they are. Text must be numbers or ISO dates, which become seconds."""
    if part.categories is None:
        return part
    times, codes = _parsed(part.categories), part.on_host()
    if times is None:
        first = next(
            (code for code, name in enumerate(part.categories) if _parsed([name]) is None), 0
        )
        raise InputError(
            f'time column "{part.name}" has "{part.categories[first][:80]}"',
            "`time` takes numbers, or dates all written like 2024-03-31 or 2024-03-31 08:00",
            int(np.argmax(codes == first)),
        )
    return replace(part, array=np.append(times, np.nan)[codes], categories=None)


def _parsed(texts: list[str]) -> Any:
    import pyarrow as pa
    import pyarrow.compute as pc

    column = pa.array(texts, pa.string())
    with suppress(pa.ArrowInvalid):
        return column.cast(pa.float64()).to_numpy()
    column = pc.replace_substring_regex(column, r"^(\d{4}-\d\d)$", r"\1-01")  # It is a month.
    for zone in (None, "UTC"):
        with suppress(pa.ArrowInvalid):
            return column.cast(pa.timestamp("ns", zone)).cast(pa.int64()).to_numpy() / 1e9
    return None
