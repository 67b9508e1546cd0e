"""The report's figures. Each draws what the engine computed, and none grows with the rows."""

import io
import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bulkmetrics._render import analysis_plots
from bulkmetrics._render.cells import (
    Document,
    Record,
    amount,
    interval_title,
    overall,
    quantity_name,
    slice_name,
)
from bulkmetrics._render.drawing import (
    GUIDE,
    MAX_LINES,
    MAX_POINTS,
    Panel,
    column,
    downsample,
    legend,
)
from bulkmetrics._render.terminal import truncate

_STYLE: Any = {
    "text.parse_math": False,  # Dollar signs in users' text are not formulas.
    "text.usetex": False,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "bulkmetrics",
}
_SIZE = (4.6, 3.7)
_MAX_SLICES = 18
_MAX_CLASSES = 30
_MAX_MATRICES = 3


def figure(document: Document) -> Figure:
    import matplotlib.pyplot as plt

    panels = [panel for _, panel in _panels(document)]
    columns = min(len(panels), 3)
    rows = -(-len(panels) // columns)
    with matplotlib.rc_context(_STYLE):
        drawn = plt.figure(figsize=(columns * _SIZE[0], rows * _SIZE[1]), layout="constrained")
        for index, panel in enumerate(panels, 1):
            panel(drawn.add_subplot(rows, columns, index))
    return drawn


def pictures(document: Document) -> Iterator[tuple[str, bytes]]:
    """Each panel's title and its SVG."""
    for title, panel in _panels(document):
        stream = io.BytesIO()
        with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")  # The browser has the fonts.
            drawn = Figure(figsize=_SIZE, layout="constrained")
            panel(drawn.add_subplot())
            drawn.savefig(stream, format="svg", metadata={"Date": None, "Creator": None})
        yield title, stream.getvalue()


def _panels(document: Document) -> list[tuple[str, Panel]]:
    panels = analysis_plots.panels(document)
    if document["curves"]:
        panels += [
            ("ROC curve", partial(_curves, document, "roc")),
            ("Precision and recall", partial(_curves, document, "pr")),
        ]
    if document["reliability"]:
        panels.append(("Calibration", partial(_calibration, document)))
    if len(document["classes"]) <= _MAX_CLASSES:
        matrices = overall(document["confusion"])[-_MAX_MATRICES:]
        panels += [("Confusion matrix", partial(_matrix, document, record)) for record in matrices]
    if document["residuals"]:
        panels += [
            ("Residuals by prediction", partial(_residual_trend, document)),
            ("Residuals", partial(_residual_spread, document)),
        ]
    is_sliced = (
        document["analysis"] in ("evaluation", "threshold")
        and "slice" in document["settings"]["columns"]
    )
    if is_sliced or not panels:
        panels.append(("Slices", partial(_forest, document)))
    return [(title, partial(_titled, title, panel)) for title, panel in panels]


def _titled(title: str, panel: Panel, axes: Axes) -> None:
    axes.set_title(title, loc="left", fontweight="bold")
    panel(axes)


def _lines(document: Document, section: str) -> list[tuple[str, str, Record]]:
    """The colour, name and record of each line of a panel."""
    lines = []
    for index, record in enumerate(overall(document[section])[-MAX_LINES:]):
        parts = (
            [record["model"]] if len(document["models"]) > 1 or record.get("class") is None else []
        )
        lines.append(
            (
                f"C{index}",
                ": ".join(parts + ([] if record.get("class") is None else [record["class"]])),
                record,
            )
        )
    return lines


def _curves(document: Document, kind: str, axes: Axes) -> None:
    x, y = ("fpr", "tpr") if kind == "roc" else ("tpr", "precision")
    bands = {
        (band["model"], band["class"]): band
        for band in overall(document["bands"])
        if band["curve"] == kind
    }
    lines, handles = _lines(document, "curves"), []
    for colour, _, curve in lines:
        kept = downsample(len(curve[x]))
        xs, ys = curve[x][kept], curve[y][kept]
        start = [0] if kind == "roc" else ys[:1]
        handles += axes.plot(
            np.append(0, xs),
            np.append(start, ys),
            color=colour,
            linewidth=1.3,
            drawstyle="default" if kind == "roc" else "steps-pre",
        )
        if band := bands.get((curve["model"], curve["class"])):
            step = -(-len(band["grid"]) // MAX_POINTS)
            axes.fill_between(
                band["grid"][::step],
                band["low"][::step],
                band["high"][::step],
                color=colour,
                alpha=0.2,
                linewidth=0,
            )
    if kind == "roc":
        axes.plot([0, 1], [0, 1], **GUIDE)
    labels = (
        ("false positive rate", "true positive rate") if kind == "roc" else ("recall", "precision")
    )
    axes.set(xlabel=labels[0], ylabel=labels[1], xlim=(-0.01, 1.01), ylim=(-0.01, 1.01))
    legend(
        axes,
        handles,
        [name for _, name, _ in lines],
        loc="lower right" if kind == "roc" else "best",
        title=f"shaded: pointwise {interval_title(document)}" if bands else None,
    )


def _calibration(document: Document, axes: Axes) -> None:
    lines, handles = _lines(document, "reliability"), []
    for colour, _, curve in lines:
        handles += axes.plot(curve["predicted"], curve["observed"], color=colour, linewidth=1)
        axes.scatter(
            curve["predicted"],
            curve["observed"],
            4 + 60 * curve["weight"] / curve["weight"].max(),
            color=colour,
        )
    axes.plot([0, 1], [0, 1], **GUIDE)
    binary = document["task"] == "binary"
    axes.set(
        xlabel="predicted probability" + ("" if binary else " of the top class"),
        ylabel="observed share " + ("of positives" if binary else "right"),
    )
    legend(
        axes,
        handles,
        [name for _, name, _ in lines],
        loc="upper left",
        title="dot area: weight in the bin",
    )


def _matrix(document: Document, record: Record, axes: Axes) -> None:
    cells, names = record["matrix"], [truncate(name, 16) for name in document["classes"]]
    shades = cells / np.maximum(cells.sum(axis=1, keepdims=True), np.finfo(float).tiny)
    axes.imshow(shades, cmap="Blues", vmin=0, vmax=1, aspect="auto", interpolation="none")
    axes.set_xticks(range(len(names)), names, rotation=90 if sum(map(len, names)) > 40 else 0)
    axes.set_yticks(range(len(names)), names)
    axes.set(
        xlabel=f"predicted by {truncate(record['model'], 24)}", ylabel="true class (shaded by row)"
    )
    for (row, index), value in np.ndenumerate(cells) if len(names) <= 8 else ():
        axes.text(
            index,
            row,
            amount(value),
            ha="center",
            va="center",
            color="white" if shades[row, index] > 0.55 else "black",
        )


def _residual_trend(document: Document, axes: Axes) -> None:
    lines = _lines(document, "residuals")
    handles = [
        axes.errorbar(
            each["predicted"],
            each["mean"],
            each["deviation"],
            color=colour,
            fmt="o",
            markersize=3,
            elinewidth=0.7,
        )
        for colour, _, each in lines
    ]
    axes.axhline(0, **GUIDE)
    axes.set(xlabel="prediction", ylabel="target less prediction")
    legend(axes, handles, [name for _, name, _ in lines], title="mean and standard deviation")


def _residual_spread(document: Document, axes: Axes) -> None:
    lines = [line for line in _lines(document, "residuals") if np.isfinite(line[2]["edges"]).all()]
    handles = [
        axes.stairs(each["weight"], each["edges"], color=colour) for colour, _, each in lines
    ]
    axes.set(xlabel="target less prediction", ylabel="weight" if document["weighted"] else "rows")
    legend(axes, handles, [name for _, name, _ in lines])


def _forest(document: Document, axes: Axes) -> None:
    """The first metric in each slice. Of many slices it shows the weakest and then the largest."""
    first = document["results"][0]
    records = [
        each
        for each in document["results"]
        if quantity_name(each) == quantity_name(first) and each["fold"] is None
    ]
    sizes = {slice_name(record): record["rows"] for record in records}
    weak = [
        slice_name(record)
        for record in document["weakest_slices"]
        if record["model"] == records[-1]["model"]
    ]
    wanted = [
        slice_name(first),
        *weak[: _MAX_SLICES // 2],
        *sorted(sizes, key=sizes.__getitem__, reverse=True),
    ]
    shown = set(list(dict.fromkeys(wanted))[:_MAX_SLICES])
    indices = {name: index for index, name in enumerate(name for name in sizes if name in shown)}
    models = list(dict.fromkeys(record["model"] for record in records))[-MAX_LINES:]
    handles = []
    for number, model in enumerate(models):
        own = [
            record
            for record in records
            if record["model"] == model and slice_name(record) in indices
        ]
        heights = [
            indices[slice_name(record)] + 0.6 * ((number + 0.5) / len(models) - 0.5)
            for record in own
        ]
        value, low, high = (column(own, field) for field in ("value", "low", "high"))
        axes.hlines(heights, low, high, color=f"C{number}", linewidth=1.2)
        handles += axes.plot(value, heights, "o", color=f"C{number}", markersize=3.5)
        axes.axvline(value[0], **(GUIDE | {"color": f"C{number}", "alpha": 0.5}))
    axes.set_yticks(
        list(indices.values()),
        [f"{truncate(name, 30)} ({sizes[name]:,})" for name in indices],
        fontsize=8,
    )
    omitted = (
        f"; {len(indices) - 1} of {len(sizes) - 1:,} slices" if len(indices) < len(sizes) else ""
    )
    axes.set(xlabel=truncate(quantity_name(first), 30) + omitted, ylim=(len(indices) - 0.5, -0.5))
    if len(models) > 1:
        legend(
            axes,
            handles,
            models,
            loc="lower right",
            bbox_to_anchor=(1, 1),
            ncols=2,
            borderpad=0,
            columnspacing=0.5,
            handletextpad=0,
        )
