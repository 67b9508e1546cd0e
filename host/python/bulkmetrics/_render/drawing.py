"""What the figures have in common."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from bulkmetrics._render.cells import truncate
from bulkmetrics._render.selection import Record

Panel = Callable[[Axes], None]

MAX_LINES = 10
MAX_TICKS = 12
FONT_SIZE = 9
_MAX_POINTS = 600
_LEGEND_WIDTH = 62  # A panel has room for about this many letters in a line.
WORSE = "#b3261e"
GUIDE: Any = {"color": "0.65", "linestyle": "--", "linewidth": 0.8}


def downsample(size: int) -> Any:
    """Evenly spaced indices into so many points, few enough to draw."""
    return np.unique(np.linspace(0, size - 1, min(size, _MAX_POINTS)).astype(int))


def column(records: Sequence[Record], field: str) -> Any:
    """One field of each record, with NaN for what is undefined."""
    return np.array([record[field] for record in records], dtype=float)


def shade(axes: Axes, xs: Any, low: Any, high: Any, colour: str) -> None:
    axes.fill_between(xs, low, high, color=colour, alpha=0.2, linewidth=0)


def legend(axes: Axes, handles: list[Any], names: list[str], title: str | None = None) -> None:
    """Goes below the axes, where it can cover no data. Each panel has a figure of its own."""
    # Matplotlib leaves out names that start with an underscore.
    labels = [" " + truncate(name, 24) for name in names]
    columns = max(_LEGEND_WIDTH // (max(map(len, labels), default=0) + 6), 1)
    axes.figure.legend(
        handles,
        labels,
        title=title,
        loc="outside lower center",
        ncols=columns,
        frameon=False,
        fontsize=FONT_SIZE,
        columnspacing=1,
        handletextpad=0.3,
    )


def name_ticks(axes: Axes, names: Sequence[str]) -> None:
    indices = range(0, len(names), -(-len(names) // MAX_TICKS))
    shown = [truncate(names[index], 19) for index in indices]
    axes.set_xticks(indices, shown, rotation=90 if sum(map(len, shown)) > 40 else 0)


def line_with_band(axes: Axes, xs: Any, records: Sequence[Record], colour: str) -> list[Any]:
    handles = axes.plot(xs, column(records, "value"), ".-", color=colour, linewidth=1.2)
    shade(axes, xs, column(records, "low"), column(records, "high"), colour)
    return handles
