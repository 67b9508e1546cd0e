"""What the figures have in common."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from bulkmetrics._render.cells import Record
from bulkmetrics._render.terminal import fitted

Panel = Callable[[Axes], None]

MOST_LINES = 10
MOST_POINTS = 600
GUIDE: Any = {"color": "0.65", "linestyle": "--", "linewidth": 0.8}


def thinned(size: int) -> Any:
    """Evenly spaced indices, few enough to draw."""
    return np.unique(np.linspace(0, size - 1, min(size, MOST_POINTS)).astype(int))


def column(records: Sequence[Record], field: str) -> Any:
    """One field of each record, with NaN for what is undefined."""
    return np.array([record[field] for record in records], dtype=float)


def legend(axes: Axes, handles: list[Any], names: list[str], **options: Any) -> None:
    # Matplotlib leaves out names that start with an underscore.
    axes.legend(handles, [" " + fitted(name, 28) for name in names], **options)
