"""A bootstrap splitter, which scikit-learn lacks. Pickles name this module."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from bulkmetrics._errors import InputError
from bulkmetrics._run.settings import as_integer


@dataclass(frozen=True)
class OutOfBagBootstrap:
    """Trains on rows drawn with replacement, and tests on the rows that were not drawn.

    It is a scikit-learn splitter. With it, `cross_validate` also gives the .632 and .632+
    estimates. With `groups`, whole groups are drawn. A draw that leaves nothing out is made again.
    """

    n_splits: int = 200
    random_state: int | None = 0

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return self.n_splits

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[Any, Any]]:
        rows = np.arange(X.shape[0] if hasattr(X, "shape") else len(X))
        unit = rows if groups is None else np.unique(groups, return_inverse=True)[1]
        units = int(unit.max(initial=0)) + 1
        if units < 2 or len(unit) != len(rows):
            raise InputError("the bootstrap needs two rows or groups, and a group for each row")
        random = np.random.default_rng(self.random_state)
        for _ in range(as_integer("n_splits", self.n_splits)):
            draws = np.ones(units, dtype=int)
            while draws.all():
                draws = np.bincount(random.integers(0, units, units), minlength=units)
            yield np.repeat(rows, draws[unit]), rows[draws[unit] == 0]
