"""Remembers the ids of an accumulator's items, so that none is counted twice."""

from typing import Any

import numpy as np

from bulkmetrics._columns.values import Values
from bulkmetrics._errors import InputError, counted

Runs = list[Any]  # It holds sorted arrays of hashes, each more than twice as long as the next.


def hashes_of(items: list[Values]) -> Any:
    """The distinct 64-bit hashes of the rows of a key, which are the same in every batch."""
    import pyarrow as pa
    import pyarrow.compute as pc

    from bulkmetrics._columns.arrow import hashed_ids

    def as_text(part: Values) -> Any:
        cells = pa.array(part.on_host())
        named = cells if part.categories is None else pa.array(part.categories).take(cells)
        return named.cast(pa.large_binary() if part.categories is not None else pa.large_string())

    def hashed(salt: bytes) -> Any:
        ends = [pa.scalar(each, pa.large_binary()) for each in (salt, b"\x1f")]
        return hashed_ids(pc.binary_join_element_wise(*texts, *ends)).to_numpy().view(np.uint64)

    texts = [as_text(part).cast(pa.large_binary()) for part in items]
    # One hash has only the 53 bits of a float's digits, so two are combined.
    return np.unique(hashed(b"a") ^ (hashed(b"b") << np.uint64(32)))


def with_added(runs: Runs, added: Any) -> Runs:
    """Refuses hashes that were seen before. Merging short runs keeps the cost near linear."""
    found = (run[np.searchsorted(run, added).clip(max=len(run) - 1)] == added for run in runs)
    if repeats := sum(int(each.sum()) for each in found):
        raise InputError(
            f"{counted(repeats, 'item')} came in an earlier batch too",
            "give each item once, under its own `id`",
        )
    runs = list(runs)
    while runs and len(runs[-1]) <= 2 * len(added):
        added = np.sort(np.concatenate([runs.pop(), added]), kind="stable")
    return [*runs, added]
