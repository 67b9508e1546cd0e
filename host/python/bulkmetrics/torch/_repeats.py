"""Recognises the samples that a sampler repeats, so that every process gets as many."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch

from bulkmetrics._columns.arrays import values_of
from bulkmetrics._columns.values import Kind
from bulkmetrics._errors import InputError


def _totals(target: Any, rows: int, padding: Any) -> Any:
    """A number for each sample that tells whether its target is the same, however it is padded."""
    if not isinstance(target, torch.Tensor):
        return np.zeros(rows)
    cells = target.reshape(rows, -1)
    if isinstance(padding, int):
        cells = cells.masked_fill(cells == padding, 0)
    return cells.sum(1, dtype=torch.float64).cpu().numpy()


@dataclass(frozen=True)
class SeenIds:
    ids: Any = field(default_factory=lambda: np.empty(0, np.int64))  # They are sorted.
    totals: Any = field(default_factory=lambda: np.empty(0))

    def with_batch(self, ids: Any, target: Any, padding: Any) -> tuple[Any, "SeenIds"]:
        """Flags the samples of a batch that are new, and gives all that have been seen after it."""
        numbers = values_of(ids, Kind.ID, "id")[0].on_host()
        if numbers.ndim != 1 or not np.array_equal(numbers, numbers.round()):
            raise InputError("an id is one whole number or one text for each sample", "check `id`")
        if not len(numbers):
            return np.ones(0, bool), self
        every = np.concatenate([self.ids, numbers.astype(np.int64)])
        totals = np.concatenate([self.totals, _totals(target, len(numbers), padding)])
        distinct, firsts, places = np.unique(every, return_index=True, return_inverse=True)
        if not np.allclose(totals, totals[firsts][places], rtol=1e-9, atol=0, equal_nan=True):
            raise InputError("two samples have one id but different targets", "check `id`")
        is_first = firsts[places] == np.arange(len(every))
        return is_first[len(self.ids) :], SeenIds(distinct, totals[firsts])

    def merged(self, other: "SeenIds") -> "SeenIds":
        ids, firsts = np.unique(np.concatenate([self.ids, other.ids]), return_index=True)
        if len(ids) < len(self.ids) + len(other.ids):
            raise InputError(
                "several processes saw the same ids, long before their last batches",
                "give each process its own samples, and each sample its own `id`",
            )
        return SeenIds(ids, np.concatenate([self.totals, other.totals])[firsts])
