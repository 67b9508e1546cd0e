"""What the figures have in common."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from bulkmetrics._render.cells import Record
from bulkmetrics._render.terminal import truncate

Panel = Callable[[Axes], None]

MAX_LINES = 10
MAX_POINTS = 600
GUIDE: Any = {"color": "0.65", "linestyle": "--", "linewidth": 0.8}


def downsample(size: int) -> Any:
    """Evenly spaced indices, few enough to draw."""
    return np.unique(np.linspace(0, size - 1, min(size, MAX_POINTS)).astype(int))


def column(records: Sequence[Record], field: str) -> Any:
    """One field of each record, with NaN for what is undefined."""
    return np.array([record[field] for record in records], dtype=float)


def legend(axes: Axes, handles: list[Any], names: list[str], **options: Any) -> None:
    # Matplotlib leaves out names that start with an underscore.
    axes.legend(handles, [" " + truncate(name, 28) for name in names], **options)
