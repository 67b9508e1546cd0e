"""The plots of slices that a forest plot does not suit: ordered ones, and those of many models."""

import numpy as np
from matplotlib.axes import Axes

from bulkmetrics._render.cells import interval_title, quantity_name, slice_name, truncate
from bulkmetrics._render.drawing import (
    GUIDE,
    MAX_LINES,
    WORSE,
    column,
    legend,
    line_with_band,
    name_ticks,
)
from bulkmetrics._render.selection import Document, Record, same_quantity, slice_key
from bulkmetrics._render.shown_slices import count_slices, notable_models

MAX_CELLS = 40  # A heatmap has at most so many in each direction.


def _results_of(
    document: Document, slices: list[Record], like: Record, models: list[str]
) -> list[list[Record]]:
    """For each model, its result in each slice."""
    alike = (each for each in same_quantity(document["results"], like) if each["fold"] is None)
    found = {(each["model"], slice_key(each)): each for each in alike}
    absent = dict.fromkeys(("value", "low", "high"))
    return [[found.get((model, slice_key(each)), absent) for each in slices] for model in models]


def line(document: Document, slices: list[Record], like: Record, axes: Axes) -> None:
    (name,) = slices[0]["slice"]
    slices = [each for each in slices if each["slice"][name] is not None]
    models, handles, rings = notable_models(document, MAX_LINES), [], []
    for index, own in enumerate(_results_of(document, [{"slice": {}}, *slices], like, models)):
        whole, *own = own
        handles += line_with_band(axes, range(len(own)), own, f"C{index}")
        axes.axhline(column([whole], "value")[0], **(GUIDE | {"color": f"C{index}", "alpha": 0.5}))
        if worse := [place for place, each in enumerate(own) if each.get("clearly_worse")]:
            values = column(own, "value")[worse]
            rings += axes.plot(worse, values, "o", color=WORSE, fillstyle="none", markersize=8)
    name_ticks(axes, [each["slice"][name].removesuffix(" 00:00:00") for each in slices])
    axes.set(xlabel=truncate(name, 30), ylabel=truncate(quantity_name(like), 30))
    title = "dashed: all rows" + (
        f"; shaded: {interval_title(document)}" if like["interval"] else ""
    )
    title += f"; the first {len(models)} models" * (len(models) < len(document["models"]))
    legend(axes, handles + rings[:1], models + ["clearly worse"] * bool(rings), title=title)


def heatmap(document: Document, slices: list[Record], like: Record, axes: Axes) -> None:
    models = notable_models(document, MAX_CELLS)
    results = _results_of(document, slices, like, models)
    values = np.array([column(own, "value") for own in results])
    image = axes.imshow(values, aspect="auto", interpolation="none")
    axes.figure.colorbar(image, ax=axes, label=truncate(quantity_name(like), 30))
    for y, own in enumerate(results):
        worse = [x for x, each in enumerate(own) if each.get("clearly_worse")]
        axes.plot(worse, [y] * len(worse), "x", color="white", markersize=4)
    names = [truncate(slice_name(each), 20) for each in slices]
    axes.set_xticks(range(len(slices)), names, rotation=90, fontsize=7)
    axes.set_yticks(range(len(models)), [truncate(name, 20) for name in models], fontsize=7)
    sizes = (
        (len(models), len(document["models"]), "models"),
        (len(slices), count_slices(document), "slices"),
    )
    notes = [f"{shown} of {total:,} {what}" for shown, total, what in sizes if shown < total]
    notes += ["x: clearly worse"] * any(
        each.get("clearly_worse") for own in results for each in own
    )
    axes.set_xlabel("; ".join(notes))
