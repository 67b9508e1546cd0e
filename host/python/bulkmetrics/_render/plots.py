"""The report's figures. Each draws what the engine computed, and none grows with the rows."""

import io
import threading
import warnings
from functools import partial
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text

from bulkmetrics import _core
from bulkmetrics._render import analysis_plots, forest_plots
from bulkmetrics._render.cells import amount, interval_title, truncate
from bulkmetrics._render.drawing import (
    FONT_SIZE,
    GUIDE,
    MAX_LINES,
    Panel,
    downsample,
    legend,
    shade,
)
from bulkmetrics._render.selection import Document, Record, having, overall
from bulkmetrics._render.shown_slices import notable_models

# Matplotlib takes these from its global settings alone, so they are set while a picture is saved.
_SVG_SETTINGS: Any = {"svg.fonttype": "none", "svg.hashsalt": "bulkmetrics"}
_saving = threading.Lock()
_SIZE = (4.8, 4.2)
_MAX_CLASSES = 12
_MAX_MATRICES = 3
_RARE = 0.05
_MAX_BAND_POINTS = 600


def figure(document: Document) -> Figure:
    import matplotlib.pyplot as plt

    panels = [panel for _, panel in leading_panels(document) + other_panels(document)]
    columns = min(len(panels), 3)
    rows = -(-len(panels) // columns)
    drawn = plt.figure(figsize=(columns * _SIZE[0], rows * _SIZE[1]), layout="constrained")
    grid = drawn.add_gridspec(rows, columns)
    for index, panel in enumerate(panels):
        panel(drawn.add_subfigure(grid[index]).add_subplot())
    return drawn


def picture(panel: Panel) -> bytes:
    """The panel as SVG."""
    stream = io.BytesIO()
    drawn = Figure(figsize=_SIZE, layout="constrained")
    panel(drawn.add_subplot())
    with _saving, matplotlib.rc_context(_SVG_SETTINGS), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The browser has the fonts.
        drawn.savefig(stream, format="svg", metadata={"Date": None, "Creator": None})
    return stream.getvalue()


def leading_panels(document: Document) -> list[tuple[str, Panel]]:
    return _with_titles(forest_plots.of_models(document) + forest_plots.of_slices(document))


def other_panels(document: Document) -> list[tuple[str, Panel]]:
    panels = forest_plots.of_classes(document)
    panels += analysis_plots.panels(document)
    if document["curves"]:
        panels.append(("ROC curve", partial(_curves, document, "roc")))
        panels.append(("Precision and recall", partial(_curves, document, "pr")))
    if document["reliability"]:
        panels.append(("Calibration", partial(_calibration, document)))
    if document["gains"]:
        panels.append(("Gains", partial(_gains, document)))
    matrices = overall(document["confusion"])
    for model in notable_models(document, _MAX_MATRICES):
        for record in having(matrices, model=model):
            panels.append(("Confusion matrix", partial(_matrix, document, record)))
    if document["residuals"]:
        panels.append(("Residuals by prediction", partial(_residual_trend, document)))
        panels.append(("Residuals", partial(_residual_spread, document)))
    if not panels and not leading_panels(document):
        panels = forest_plots.of_all_rows(document)
    return _with_titles(panels)


def _with_titles(panels: list[tuple[str, Panel]]) -> list[tuple[str, Panel]]:
    return [(title, partial(_titled, title, panel)) for title, panel in panels]


def _titled(title: str, panel: Panel, axes: Axes) -> None:
    """Styles the panel's own artists, and so leaves matplotlib's global settings alone."""
    axes.spines[["top", "right"]].set_visible(False)
    axes.tick_params(labelsize=FONT_SIZE)
    panel(axes)
    for text in axes.figure.findobj(Text):
        # Dollar signs in users' text are not formulas.
        text.set(
            parse_math=False, usetex=False, fontsize=min(float(text.get_fontsize()), FONT_SIZE)
        )
    axes.set_title(title, loc="left", fontweight="bold", fontsize=FONT_SIZE + 2)


def _lines(document: Document, section: str) -> list[tuple[str, Record]]:
    """The colour and record of each line that a panel draws from a section of the report."""
    order = {name: at for at, name in enumerate(notable_models(document, MAX_LINES))}
    records = [
        each for each in document[section] if not each.get("slice") and each["model"] in order
    ]
    records = sorted(records, key=lambda each: order[each["model"]])[:MAX_LINES]
    return [(f"C{index}", record) for index, record in enumerate(records)]


def _line_names(document: Document, lines: list[tuple[str, Record]]) -> list[str]:
    several = len(document["models"]) > 1

    def name(record: Record) -> str:
        if record.get("class") is None:
            return str(record["model"])
        return f"{record['model']}: {record['class']}" if several else str(record["class"])

    return [name(record) for _, record in lines]


def _curves(document: Document, kind: str, axes: Axes) -> None:
    is_roc = kind == "roc"
    x, y = ("fpr", "tpr") if is_roc else ("tpr", "precision")
    bands = having(overall(document["bands"]), curve=kind)
    lines, handles = _lines(document, "curves"), []
    for colour, curve in lines:
        kept = downsample(len(curve[x]))
        xs, ys = np.append(0, curve[x][kept]), curve[y][kept]
        ys, style = np.append([0] if is_roc else ys[:1], ys), "default" if is_roc else "steps-pre"
        handles += axes.plot(xs, ys, color=colour, linewidth=1.3, drawstyle=style)
        for band in having(bands, **{name: curve[name] for name in ("model", "class")}):
            step = -(-len(band["grid"]) // _MAX_BAND_POINTS)
            shade(axes, band["grid"][::step], band["low"][::step], band["high"][::step], colour)
    if is_roc:
        axes.plot([0, 1], [0, 1], **GUIDE)
    labels = ("false positive rate", "true positive rate") if is_roc else ("recall", "precision")
    axes.set(xlabel=labels[0], ylabel=labels[1], xlim=(-0.01, 1.01), ylim=(-0.01, 1.01))
    title = f"shaded: pointwise {interval_title(document)}" if bands else None
    legend(axes, handles, _line_names(document, lines), title=title)


def _calibration(document: Document, axes: Axes) -> None:
    lines, handles = _lines(document, "reliability"), []
    for colour, curve in lines:
        style: Any = {"color": colour, "linewidth": 1}
        handles += axes.plot(curve["predicted"], curve["observed"], "o-", markersize=3, **style)
        if "low" in curve:
            axes.vlines(curve["predicted"], curve["low"], curve["high"], alpha=0.6, **style)
    predicted = np.concatenate([[], *(curve["predicted"] for _, curve in lines)])
    least, most = predicted[predicted > 0].min(initial=1), predicted.max(initial=0)
    if np.median(predicted) < _RARE and most > 10 * least:  # Most bins would lie in one corner.
        for scale in (axes.set_xscale, axes.set_yscale):
            scale(
                "symlog", linthresh=10 ** np.floor(np.log10(max(least, most / 1e4))), linscale=0.3
            )
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter("{x:g}")
    diagonal = np.unique([0, *predicted, min(1.2 * most, 1)])
    axes.plot(diagonal, diagonal, **GUIDE)
    binary = _core.TaskTraits(document["task"]).has_positive_class
    axes.set_xlabel("predicted probability" + ("" if binary else " of the top class"))
    axes.set_ylabel("observed share " + ("of positives" if binary else "right"))
    has_limits = any(np.isfinite(curve.get("low", np.nan)).any() for _, curve in lines)
    title = f"bars: {interval_title(document)}" if has_limits else None
    legend(axes, handles, _line_names(document, lines), title=title)


def _gains(document: Document, axes: Axes) -> None:
    lines, handles = _lines(document, "gains"), []
    for colour, each in lines:
        share, recall, low, high = (
            np.append(0, each[name]) for name in ("share", "recall", "recall_low", "recall_high")
        )
        handles += axes.plot(share, recall, color=colour, linewidth=1.3)
        shade(axes, share, low, high, colour)
    axes.plot([0, 1], [0, 1], **GUIDE)
    axes.set(xlabel="share of the rows, from the highest score", ylabel="recall")
    legend(axes, handles, _line_names(document, lines))


def _matrix(document: Document, record: Record, axes: Axes) -> None:
    """Of many classes it shows those of the pairs that are most often confused."""
    cells, size = record["matrix"], len(document["classes"])
    shades = cells / np.maximum(cells.sum(axis=1, keepdims=True), np.finfo(float).tiny)
    most_confused = np.argsort(-cells * ~np.eye(size, dtype=bool), axis=None, kind="stable")
    pairs = np.transpose(np.unravel_index(most_confused[: _MAX_CLASSES**2], cells.shape))
    shown = sorted(list(dict.fromkeys([*pairs.flat, *range(size)]))[:_MAX_CLASSES])
    cells, shades = cells[np.ix_(shown, shown)], shades[np.ix_(shown, shown)]
    names = [truncate(document["classes"][place], 16) for place in shown]
    image = axes.imshow(shades, cmap="Blues", vmin=0, vmax=1, aspect="auto", interpolation="none")
    axes.figure.colorbar(image, ax=axes, label="share of the true class")
    axes.set_xticks(range(len(names)), names, rotation=90 if sum(map(len, names)) > 30 else 0)
    axes.set_yticks(range(len(names)), names)
    note = f"\nthe {len(shown)} most confused of {size:,} classes" * (len(shown) < size)
    axes.set(xlabel=f"predicted by {truncate(record['model'], 24)}{note}", ylabel="true class")
    texts = np.vectorize(lambda value: amount(round(value, 2 if value < 100 else 0)))(cells)
    points = min(FONT_SIZE, 300 / (len(names) * max(map(len, texts.flat))))
    for (y, x), text in np.ndenumerate(texts):
        colour = "white" if shades[y, x] > 0.55 else "black" if cells[y, x] else "0.7"
        axes.text(x, y, text, ha="center", va="center", color=colour, fontsize=points)


def _residual_trend(document: Document, axes: Axes) -> None:
    lines, handles = _lines(document, "residuals"), []
    for colour, each in lines:
        points = each["predicted"], each["mean"], each["deviation"]
        handles.append(axes.errorbar(*points, color=colour, fmt="o", markersize=3, elinewidth=0.7))
    axes.axhline(0, **GUIDE)
    axes.set(xlabel="prediction", ylabel="target less prediction")
    legend(axes, handles, _line_names(document, lines), title="mean and standard deviation")


def _residual_spread(document: Document, axes: Axes) -> None:
    lines = [line for line in _lines(document, "residuals") if np.isfinite(line[1]["edges"]).all()]
    handles = [axes.stairs(each["weight"], each["edges"], color=colour) for colour, each in lines]
    axes.set(xlabel="target less prediction", ylabel="weight" if document["weighted"] else "rows")
    legend(axes, handles, _line_names(document, lines))
