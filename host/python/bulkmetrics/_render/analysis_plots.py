"""The figures of folds, and of the reports that do not come from `evaluate`."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from bulkmetrics._render.analysis_tables import curve_points, distances, strongest_features
from bulkmetrics._render.cells import (
    Document,
    Record,
    interval_title,
    model_name,
    overall,
    quantity_name,
    subject_name,
)
from bulkmetrics._render.drawing import GUIDE, MAX_LINES, Panel, column, downsample, legend
from bulkmetrics._render.terminal import truncate

_MAX_BARS = 20
_MAX_TICKS = 12
_MAX_SPANS = 10  # How far a curve's axis reaches, in spans of its better points.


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
        chosen.append((analysis.replace("_", " ").capitalize(), _trials))
    if analysis == "bias_variance":
        chosen.append(("Parts of the loss", _loss_parts))
    if analysis == "leaks":
        chosen.append(
            ("Each feature alone", _features)
            if strongest_features(document)
            else ("Shared ids", _ids)
        )
    return [(title, partial(draw, document)) for title, draw in chosen]


def _name_ticks(axes: Axes, names: Sequence[str]) -> None:
    indices = range(0, len(names), -(-len(names) // _MAX_TICKS))
    shown = [truncate(names[index], 19) for index in indices]
    axes.set_xticks(indices, shown, rotation=90 if sum(map(len, shown)) > 40 else 0)


def _bars(axes: Axes, names: list[str], records: list[Record], label: str) -> Any:
    names, records = names[:_MAX_BARS], records[:_MAX_BARS]
    bars = axes.barh(range(len(names)), column(records, "value"), height=0.6)
    axes.hlines(range(len(names)), column(records, "low"), column(records, "high"), color="black")
    axes.set_yticks(range(len(names)), [truncate(name, 28) for name in names])
    axes.set(xlabel=label, ylim=(len(names) - 0.5, -0.5))
    return bars


def _folds(document: Document, axes: Axes) -> None:
    name = quantity_name(document["folds"][0])
    means = [record for record in document["folds"] if quantity_name(record) == name][-MAX_LINES:]
    handles = []
    for index, mean in enumerate(means):
        own = [
            record
            for record in document["results"]
            if record["fold"] is not None
            and (record["model"], quantity_name(record)) == (mean["model"], name)
        ]
        own = [own[index] for index in downsample(len(own))]
        xs = np.arange(len(own)) + 0.5 * ((index + 0.5) / len(means) - 0.5)
        axes.vlines(xs, column(own, "low"), column(own, "high"), color=f"C{index}", linewidth=0.8)
        handles += axes.plot(xs, column(own, "value"), "o", color=f"C{index}", markersize=3.5)
        axes.axhline(column([mean], "mean")[0], **(GUIDE | {"color": f"C{index}"}))
    _name_ticks(axes, [record["fold"] for record in own])
    axes.set(xlabel="fold", ylabel=truncate(name, 30))
    legend(axes, handles, [mean["model"] for mean in means], title="dashed: mean over folds")


def _costs(document: Document, axes: Axes) -> None:
    chosen = {
        (record["model"], record["metric"]): record for record in overall(document["results"])
    }
    curves, handles = overall(document["curves"])[-MAX_LINES:], []
    for index, curve in enumerate(curves):
        kept, best = downsample(len(curve["cost"])), chosen[curve["model"], "threshold"]
        handles += axes.plot(
            curve["threshold"][kept], curve["cost"][kept], color=f"C{index}", linewidth=1.3
        )
        axes.plot(
            column([best], "value"),
            column([chosen[curve["model"], "cost"]], "value"),
            "o",
            color=f"C{index}",
        )
        if np.isfinite(ends := [column([best], end)[0] for end in ("low", "high")]).all():
            axes.axvspan(ends[0], ends[1], color=f"C{index}", alpha=0.15, linewidth=0)
    for default in {model["threshold"] for model in document["models"]} - {None}:
        axes.axvline(default, **GUIDE)
    axes.set(xlabel="threshold (dot: chosen; dashed: default)", ylabel="total cost")
    shaded = f"shaded: {interval_title(document)}" if document["settings"]["resamples"] else None
    legend(axes, handles, [curve["model"] for curve in curves], title=shaded)


def _cost_bars(document: Document, axes: Axes) -> None:
    records = [each for each in overall(document["results"]) if each["metric"].endswith("cost")]
    names = [
        " of ".join(filter(None, [each["metric"], model_name(document, each)])) for each in records
    ]
    _bars(axes, names, records, "total cost")


def _largest_psi(document: Document) -> list[Record]:
    whole = overall([group["psi"] for group in distances(document)])
    return sorted(whole, key=lambda record: -(record["value"] or 0))


def _distances(document: Document, axes: Axes) -> None:
    records = _largest_psi(document)[:_MAX_BARS]
    _bars(axes, list(map(subject_name, records)), records, "PSI")
    marks = axes.plot(
        column(records, "noise"), range(len(records)), "|", color="black", markersize=14
    )
    legend(axes, list(marks), ["noise alone"])


def _in_windows(document: Document, like: Record) -> list[Record]:
    """The records of the same number in each window."""
    window = document["settings"]["columns"]["window"][0]
    fields = ("model", "metric", "class", "average", "feature")
    return [
        record
        for record in document["results"]
        if list(record["slice"]) == window
        and all(record.get(field) == like.get(field) for field in fields)
    ]


def _window_axis(axes: Axes, records: list[Record], label: str) -> None:
    window = next(iter(records[0]["slice"]))
    _name_ticks(axes, [record["slice"][window] or "(missing)" for record in records])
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
    subjects, handles = (
        [record for record in changes if quantity_name(record) == quantity_name(changes[0])][
            -MAX_LINES:
        ],
        [],
    )
    for index, subject in enumerate(subjects):
        own = _in_windows(document, subject)
        handles += axes.plot(column(own, "value"), ".-", color=f"C{index}", linewidth=1.2)
        axes.fill_between(
            range(len(own)),
            column(own, "low"),
            column(own, "high"),
            color=f"C{index}",
            alpha=0.2,
            linewidth=0,
        )
        axes.plot(column(own, "reference"), **(GUIDE | {"color": f"C{index}"}))
    _window_axis(axes, own, quantity_name(changes[0]))
    legend(axes, handles, [subject["model"] for subject in subjects], title="dashed: the reference")


def _focus(axes: Axes, xs: Any, lines: Sequence[Sequence[Record]]) -> None:
    """Keeps a point that is far off from flattening the others, and marks it at the edge."""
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


def _trials(document: Document, axes: Axes) -> None:
    models = dict(list(curve_points(document).items())[-MAX_LINES // 2 :])
    first = next(iter(models.values()))
    parameter = next(iter(first[0][0]["slice"]))
    values = [train["slice"][parameter] for train, _ in first]
    try:
        xs = np.array(values, dtype=float)
    except ValueError:
        xs = np.array([np.nan])
    if not np.isfinite(xs).all() or len(set(xs)) < len(xs):
        xs = np.arange(len(values), dtype=float)
        _name_ticks(axes, values)
    elif xs.min() > 0 and (document["analysis"] == "learning_curve" or xs.max() >= 20 * xs.min()):
        axes.set_xscale("log")
        axes.minorticks_off()
        step = -(-len(xs) // (_MAX_TICKS // 2))
        axes.set_xticks(xs[::step], [f"{x:.4g}" if x < 1000 else f"{x:,.0f}" for x in xs[::step]])
    handles: list[Any] = []
    names = []
    lines: list[Sequence[Record]] = []
    for index, (model, points) in enumerate(models.items()):
        for split, records in zip(
            ("training", "validation"), zip(*points, strict=True), strict=True
        ):
            colour = f"C{len(lines)}"
            lines.append(records)
            handles += axes.plot(xs, column(records, "value"), ".-", color=colour, linewidth=1.2)
            axes.fill_between(
                xs,
                column(records, "low"),
                column(records, "high"),
                color=colour,
                alpha=0.2,
                linewidth=0,
            )
            names.append(f"{split}: {model}" if len(models) > 1 else split)
        for finding in document["findings"] if index == len(models) - 1 else ():
            if finding["model"] == model and finding["code"] in (
                "best_value",
                "one_standard_error",
            ):
                style = {
                    "linestyle": "--" if finding["code"] == "best_value" else ":",
                    "color": "0.3",
                }
                handles.append(
                    axes.axvline(xs[values.index(finding["slice"][parameter])], **(GUIDE | style))
                )
                names.append(finding["code"].replace("_", " "))
    _focus(axes, xs, lines)
    axes.set(xlabel=truncate(parameter, 30), ylabel=truncate(quantity_name(first[0][0]), 30))
    legend(
        axes,
        handles,
        names,
        title=f"shaded: {interval_title(document)}" if first[0][1]["interval"] else None,
    )


def _loss_parts(document: Document, axes: Axes) -> None:
    records = overall(document["results"])
    _bars(axes, [record["metric"] for record in records], records, "mean over rows and runs")


def _features(document: Document, axes: Axes) -> None:
    records = [group["feature_r2"] for group in strongest_features(document)]
    _bars(axes, [record["feature"] for record in records], records, "share of the label explained")
    axes.set_xlim(0, 1)


def _ids(document: Document, axes: Axes) -> None:
    records = [record for record in document["results"] if record["slice"]]
    _bars(axes, [" and ".join(record["slice"].values()) for record in records], records, "ids")
