"""Forest plots, which set values and their intervals one below the other."""

import textwrap
from collections.abc import Sequence
from functools import partial
from typing import Any

from matplotlib.axes import Axes

from bulkmetrics._render import selection, slice_plots
from bulkmetrics._render.cells import interval_title, quantity_name, slice_name, truncate
from bulkmetrics._render.drawing import GUIDE, WORSE, Panel, column, legend
from bulkmetrics._render.selection import Document, Record, having, same_quantity, slice_key
from bulkmetrics._render.shown_slices import count_slices, notable_models, notable_slices, series

_MAX_ROWS = 18
_MAX_METRICS = 3
_MAX_MODELS = 4
_LABEL_WIDTH = 34


def of_slices(document: Document) -> list[tuple[str, Panel]]:
    """Plots of the first metric, and of those in which some slice is clearly worse."""
    if document["analysis"] not in ("evaluation", "threshold"):
        return []
    results = document["results"]
    likes = {
        quantity_name(each): each for each in [results[0], *having(results, clearly_worse=True)]
    }
    shown = list(likes.values())[:_MAX_METRICS]
    panels: list[tuple[str, Panel]] = [
        (f"By {truncate(name, 30)}", partial(slice_plots.line, document, slices, like))
        for name, slices in series(document).items()
        for like in shown
    ]
    if len(document["models"]) > _MAX_MODELS:
        slices = notable_slices(document, slice_plots.MAX_CELLS, with_series=False)
        draw = partial(slice_plots.heatmap, document, slices, shown[0])
        return panels + [("Models by slice", draw)] * bool(slices)
    slices = notable_slices(document, _MAX_ROWS - 1, with_series=False)
    return panels + [
        ("Slices", partial(_slices, document, slices, like)) for like in shown if slices
    ]


def of_all_rows(document: Document) -> list[tuple[str, Panel]]:
    return [("All rows", partial(_slices, document, [], document["results"][0]))]


def of_models(document: Document) -> list[tuple[str, Panel]]:
    return [("Leaderboard", partial(_models, document))] if selection.ranked(document) else []


def of_classes(document: Document) -> list[tuple[str, Panel]]:
    has_many = document["analysis"] == "evaluation" and len(document["classes"]) > _MAX_ROWS
    results = selection.of_each_class(document) if has_many else []
    return [("Worst classes", partial(_classes, document, results))] if results else []


def _points(axes: Axes, heights: Sequence[float], records: list[Record], colour: str) -> Any:
    value, low, high = (column(records, field) for field in ("value", "low", "high"))
    axes.hlines(heights, low, high, color=colour, linewidth=1.2)
    return axes.plot(value, heights, "o", color=colour, markersize=3.5)[0]


def _label(document: Document, axes: Axes, names: list[str], like: Record, share: str) -> None:
    lines = 2 if len(names) <= _MAX_ROWS * 2 // 3 else 1
    wrapped = (
        textwrap.wrap(name, _LABEL_WIDTH, max_lines=lines, placeholder="...") for name in names
    )
    axes.set_yticks(range(len(names)), list(map("\n".join, wrapped)), fontsize=8)
    label = truncate(quantity_name(like), 24)
    label += f", {interval_title(document)}" if like["low"] is not None else ""
    axes.set(xlabel=label + share, ylim=(len(names) - 0.5, -0.5))
    axes.locator_params(axis="x", nbins=5)


def _share(shown: int, total: int, what: str) -> str:
    return f"\nshown: {shown}, out of {total:,} {what}" if shown < total else ""


def _slices(document: Document, slices: list[Record], like: Record, axes: Axes) -> None:
    rows = [document["results"][0], *slices]
    places = {slice_key(record): place for place, record in enumerate(rows)}
    records = having(same_quantity(document["results"], like), fold=None)
    models = notable_models(document, _MAX_MODELS)
    handles, rings = [], []
    for index, model in enumerate(models):
        own = [each for each in having(records, model=model) if slice_key(each) in places]
        offset, colour = 0.6 * ((index + 0.5) / len(models) - 0.5), f"C{index}"
        heights = [places[slice_key(each)] + offset for each in own]
        handles.append(_points(axes, heights, own, colour))
        for whole in column(own[:1], "value"):
            axes.axvline(whole, **(GUIDE | {"color": colour, "alpha": 0.5}))
        for each, height in zip(own, heights, strict=True):
            if each.get("clearly_worse"):
                rings += axes.plot(
                    each["value"], height, "o", color=WORSE, fillstyle="none", markersize=8
                )
    names = [
        f"{truncate(slice_name(each), 2 * _LABEL_WIDTH - 12)} ({each['rows']:,})" for each in rows
    ]
    _label(document, axes, names, like, _share(len(slices), count_slices(document), "slices"))
    if len(document["models"]) == 1:
        handles, models = [], []
    if handles or rings:
        legend(axes, handles + rings[:1], models + ["clearly worse"] * bool(rings))


def _models(document: Document, axes: Axes) -> None:
    ranked = selection.ranked(document)
    shown = ranked[:_MAX_ROWS]
    _points(axes, range(len(shown)), shown, "0.45")
    if places := [place for place, each in enumerate(shown) if each["rank_low"] == 1]:
        contenders = _points(axes, places, [shown[place] for place in places], "C0")
        legend(axes, [contenders], ["could be the best"])
    names = [truncate(each["model"], _LABEL_WIDTH) for each in shown]
    _label(document, axes, names, shown[0], _share(len(shown), len(ranked), "models"))


def _classes(document: Document, results: list[Record], axes: Axes) -> None:
    """Draws the first metric of the best model."""
    model = (selection.ranked(document, 2) or results)[0]["model"]
    own = having(results, model=model) or results
    shown = selection.worst_first(having(own, metric=own[0]["metric"]))[:_MAX_ROWS]
    handle = _points(axes, range(len(shown)), shown, "C0")
    names = [truncate(each["class"], _LABEL_WIDTH) for each in shown]
    share = _share(len(shown), len(document["classes"]), "classes")
    _label(document, axes, names, {**shown[0], "class": None}, share)
    if len(document["models"]) > 1:
        legend(axes, [handle], [shown[0]["model"]])
