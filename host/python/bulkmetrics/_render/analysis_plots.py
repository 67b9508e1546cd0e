"""The figures of folds, and of the reports that do not come from `evaluate`."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from bulkmetrics._render import cells, selection
from bulkmetrics._render.cells import quantity_name, subject_name, truncate
from bulkmetrics._render.drawing import (
    GUIDE,
    MAX_LINES,
    MAX_TICKS,
    Panel,
    column,
    downsample,
    legend,
    line_with_band,
    name_ticks,
)
from bulkmetrics._render.selection import Document, Record, having, overall, same_quantity

_MAX_BARS = 20
_MAX_SPANS = 10  # A point is an outlier if it is this many times the others' range from the median.
_CHOICE_STYLES = {"best_value": "--", "one_standard_error": ":"}


def panels(document: Document) -> list[tuple[str, Panel]]:
    analysis = document["analysis"]
    chosen: list[tuple[str, Any]] = []
    if document["folds"]:
        chosen.append(("Folds", _folds))
    if analysis == "threshold":
        chosen.append(("Cost by threshold", _costs) if document["curves"] else ("Cost", _cost_bars))
    if analysis == "drift":
        chosen.append(("Distance from the reference", _distances))
        if "window" in document["settings"]["columns"]:
            chosen.append(("Distance by window", _distance_by_window))
            chosen += [("Quality by window", _quality_by_window)] if document["comparisons"] else []
    if analysis in ("learning_curve", "validation_curve"):
        chosen.append((analysis.replace("_", " ").capitalize(), _curve))
    if analysis == "bias_variance":
        chosen.append(("Parts of the loss", _loss_parts))
    if analysis == "leaks":
        has_features = selection.strongest_features(document)
        chosen.append(("Each feature alone", _features) if has_features else ("Shared ids", _ids))
    return [(title, partial(draw, document)) for title, draw in chosen]


def _bars(axes: Axes, names: list[str], records: list[Record], label: str) -> Any:
    names, records = names[:_MAX_BARS], records[:_MAX_BARS]
    bars = axes.barh(range(len(names)), column(records, "value"), height=0.6)
    axes.hlines(range(len(names)), column(records, "low"), column(records, "high"), color="black")
    axes.set_yticks(range(len(names)), [truncate(name, 28) for name in names])
    axes.set(xlabel=label, ylim=(len(names) - 0.5, -0.5))
    return bars


def _folds(document: Document, axes: Axes) -> None:
    means, handles = same_quantity(document["folds"], document["folds"][0])[-MAX_LINES:], []
    in_folds = [record for record in document["results"] if record["fold"] is not None]
    for index, mean in enumerate(means):
        own = having(same_quantity(in_folds, mean), model=mean["model"])
        own = [own[kept] for kept in downsample(len(own))]
        xs = np.arange(len(own)) + 0.5 * ((index + 0.5) / len(means) - 0.5)
        axes.vlines(xs, column(own, "low"), column(own, "high"), color=f"C{index}", linewidth=0.8)
        handles += axes.plot(xs, column(own, "value"), "o", color=f"C{index}", markersize=3.5)
        axes.axhline(column([mean], "mean")[0], **(GUIDE | {"color": f"C{index}"}))
    name_ticks(axes, [record["fold"] for record in own])
    axes.set(xlabel="fold", ylabel=truncate(quantity_name(means[0]), 30))
    legend(axes, handles, [mean["model"] for mean in means], title="dashed: mean over folds")


def _shading(document: Document) -> str:
    return f"shaded: {cells.interval_title(document)}"


def _costs(document: Document, axes: Axes) -> None:
    chosen = {(each["model"], each["metric"]): each for each in overall(document["results"])}
    curves, handles = overall(document["curves"])[-MAX_LINES:], []
    for index, curve in enumerate(curves):
        kept, colour = downsample(len(curve["cost"])), f"C{index}"
        best, cost = chosen[curve["model"], "threshold"], chosen[curve["model"], "cost"]
        xs, ys = curve["threshold"][kept], curve["cost"][kept]
        handles += axes.plot(xs, ys, color=colour, linewidth=1.3)
        axes.plot(column([best], "value"), column([cost], "value"), "o", color=colour)
        if np.isfinite(ends := [column([best], end)[0] for end in ("low", "high")]).all():
            axes.axvspan(ends[0], ends[1], color=colour, alpha=0.15, linewidth=0)
    for default in {model["threshold"] for model in document["models"]} - {None}:
        axes.axvline(default, **GUIDE)
    axes.set(xlabel="threshold (dot: chosen; dashed: default)", ylabel="total cost")
    shaded = _shading(document) if document["settings"]["resamples"] else None
    legend(axes, handles, [curve["model"] for curve in curves], title=shaded)


def _cost_bars(document: Document, axes: Axes) -> None:
    records = [each for each in overall(document["results"]) if each["metric"].endswith("cost")]
    _bars(axes, [cells.metric_of_model(document, each) for each in records], records, "total cost")


def _largest_psi(document: Document) -> list[Record]:
    whole = overall([group["psi"] for group in selection.distances(document)])
    return sorted(whole, key=lambda record: -(record["value"] or 0))


def _distances(document: Document, axes: Axes) -> None:
    records = _largest_psi(document)[:_MAX_BARS]
    _bars(axes, list(map(subject_name, records)), records, "PSI")
    noise = column(records, "noise")
    marks = axes.plot(noise, range(len(noise)), "|", color="black", markersize=14)
    legend(axes, list(marks), ["noise alone"])


def _in_windows(document: Document, like: Record) -> list[Record]:
    """The results in each window for the same quantity, model and feature."""
    window = document["settings"]["columns"]["window"][0]
    alike = having(document["results"], model=like["model"], feature=like.get("feature"))
    return [record for record in same_quantity(alike, like) if list(record["slice"]) == window]


def _window_axis(axes: Axes, records: list[Record], label: str) -> None:
    window = next(iter(records[0]["slice"]))
    name_ticks(axes, [record["slice"][window] or "(missing)" for record in records])
    axes.set(xlabel=truncate(window, 30), ylabel=truncate(label, 30))


def _distance_by_window(document: Document, axes: Axes) -> None:
    subjects, handles = _largest_psi(document)[: MAX_LINES // 2], []
    for index, subject in enumerate(subjects):
        own = _in_windows(document, subject)
        handles += axes.plot(column(own, "value"), ".-", color=f"C{index}", linewidth=1.2)
        axes.plot(column(own, "noise"), **(GUIDE | {"color": f"C{index}"}))
    _window_axis(axes, own, "PSI")
    legend(axes, handles, list(map(subject_name, subjects)), title="dashed: noise alone")


def _quality_by_window(document: Document, axes: Axes) -> None:
    changes = [record for record in overall(document["comparisons"]) if record["model"] is not None]
    subjects, handles = same_quantity(changes, changes[0])[-MAX_LINES:], []
    for index, subject in enumerate(subjects):
        own = _in_windows(document, subject)
        handles += line_with_band(axes, range(len(own)), own, f"C{index}")
        axes.plot(column(own, "reference"), **(GUIDE | {"color": f"C{index}"}))
    _window_axis(axes, own, quantity_name(changes[0]))
    legend(axes, handles, [subject["model"] for subject in subjects], title="dashed: the reference")


def _focus(axes: Axes, xs: Any, lines: Sequence[Sequence[Record]]) -> None:
    """Keeps an outlier from flattening the other points, and marks it at the edge instead."""
    values, lows, highs = (
        np.array([column(line, field) for line in lines]) for field in ("value", "low", "high")
    )
    finite = values[np.isfinite(values)]
    if finite.size < 4 or np.abs(finite).max() <= 1:
        return
    gaps = np.abs(finite - np.median(finite))
    better = finite[gaps <= np.quantile(gaps, 0.7, method="lower")]
    far = np.abs(values - np.median(finite)) > _MAX_SPANS * np.ptp(better)
    if np.ptp(better) == 0 or not far.any():
        return
    shown = np.concatenate([each[~far] for each in (values, lows, highs)])
    low, high = np.nanmin(shown), np.nanmax(shown)
    low, high = low - (high - low) / 10, high + (high - low) / 10
    axes.set_ylim(low, high)
    for index, line in enumerate(values):
        for edge, marker, beyond in ((low, "v", line < low), (high, "^", line > high)):
            axes.plot(xs[beyond], [edge] * beyond.sum(), marker, color=f"C{index}", clip_on=False)


def _curve_axis(document: Document, axes: Axes, values: list[str]) -> Any:
    """Places the values as numbers if they are distinct ones, and otherwise evenly by name."""
    try:
        xs = np.array(values, dtype=float)
    except ValueError:
        xs = np.array([np.nan])
    if not np.isfinite(xs).all() or len(set(xs)) < len(xs):
        xs = np.arange(len(values), dtype=float)
        name_ticks(axes, values)
    elif xs.min() > 0 and (document["analysis"] == "learning_curve" or xs.max() >= 20 * xs.min()):
        axes.set_xscale("log")
        axes.minorticks_off()
        step = -(-len(xs) // (MAX_TICKS // 2))
        axes.set_xticks(xs[::step], [f"{x:.4g}" if x < 1000 else f"{x:,.0f}" for x in xs[::step]])
    return xs


def _curve(document: Document, axes: Axes) -> None:
    models = list(selection.curve_points(document).items())[-MAX_LINES // 2 :]
    first, last_model = models[0][1], models[-1][0]
    parameter = next(iter(first[0][0]["slice"]))
    values = [train["slice"][parameter] for train, _ in first]
    xs = _curve_axis(document, axes, values)
    handles, names = [], []
    lines: list[list[Record]] = []
    for model, points in models:
        for side, split in enumerate(("training", "validation")):
            records = [point[side] for point in points]
            handles += line_with_band(axes, xs, records, f"C{len(lines)}")
            names.append(f"{split}: {model}" if len(models) > 1 else split)
            lines.append(records)
    for finding in having(document["findings"], model=last_model):
        if style := _CHOICE_STYLES.get(finding["code"]):
            x = xs[values.index(finding["slice"][parameter])]
            handles.append(axes.axvline(x, **(GUIDE | {"linestyle": style, "color": "0.3"})))
            names.append(finding["code"].replace("_", " "))
    _focus(axes, xs, lines)
    axes.set(xlabel=truncate(parameter, 30), ylabel=truncate(quantity_name(first[0][0]), 30))
    legend(axes, handles, names, title=_shading(document) if first[0][1]["interval"] else None)


def _loss_parts(document: Document, axes: Axes) -> None:
    records = overall(document["results"])
    _bars(axes, [record["metric"] for record in records], records, "mean over rows and runs")


def _features(document: Document, axes: Axes) -> None:
    records = [group["feature_r2"] for group in selection.strongest_features(document)]
    _bars(axes, [record["feature"] for record in records], records, "share of the label explained")
    axes.set_xlim(0, 1)


def _ids(document: Document, axes: Axes) -> None:
    records = [record for record in document["results"] if record["slice"]]
    _bars(axes, [" and ".join(record["slice"].values()) for record in records], records, "ids")
