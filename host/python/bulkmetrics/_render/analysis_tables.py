"""The tables of folds, and of the reports that do not come from `evaluate`."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from bulkmetrics._render.cells import (
    DisplayLimits,
    Document,
    Record,
    Table,
    amount,
    by_metric,
    interval,
    interval_title,
    model_name,
    notes_of,
    number,
    omitted,
    overall,
    p_value,
    primary,
    quantity_name,
    slice_name,
    subject_name,
    with_interval,
)

_MAX_FOLD_COLUMNS = 4
_HELD_OUT = {"test_": "on test rows", "out_of_bag_": "out of bag"}


def folds(document: Document, limits: DisplayLimits) -> Iterator[Table]:
    records = by_metric(primary(document["folds"]))
    each = [record for record in primary(document["results"]) if record["fold"] is not None]
    names = list(dict.fromkeys(record["fold"] for record in each))
    rows = [
        [
            quantity_name(record),
            model_name(document, record),
            number(record["mean"]),
            number(record["std"]),
            f"{record['count']} of {len(names)}",
        ]
        for record in records
    ]
    yield Table(
        "Across folds", ["metric", "model", "mean", "standard deviation", "folds"], rows, (0, 1)
    )

    shown = [(record["model"], record["metric"]) for record in records[:_MAX_FOLD_COLUMNS]]
    cells = {(record["fold"], record["model"], record["metric"]): record for record in each}
    several = len(document["models"]) > 1
    yield Table(
        "Each fold",
        [
            "fold",
            "rows",
            *(f"{metric} of {model}" if several else metric for model, metric in shown),
        ],
        [
            [
                name,
                f"{cells[name, *shown[0]]['rows']:,}",
                *(number(cells[name, *pair]["value"]) for pair in shown),
            ]
            for name in names[: limits.rows]
        ],
        notes=omitted(limits.rows, len(names), "folds"),
        is_long=True,
    )

    fields = ["apparent", "out_of_bag", "no_information", "point632", "point632_plus"]
    yield Table(
        "Bootstrap estimates",
        ["metric", "model", "apparent", "out of bag", "no information", ".632", ".632+"],
        [
            [
                quantity_name(record),
                model_name(document, record),
                *(number(record[field]) for field in fields),
            ]
            for record in primary(document["estimates_632"])
        ],
        (0, 1),
    )


def _exact(record: Record) -> str:
    """A threshold in full, since a rounded one may flag other rows."""
    value = record["value"]
    if value is None:
        return "undefined"
    with np.errstate(over="ignore"):
        return str(np.float32(value)) if float(np.float32(value)) == value else repr(value)


def _goal(settings: Record) -> str:
    costs = "a false positive costs {cost_fp:g} and a false negative {cost_fn:g}".format(**settings)
    for name, text in (
        ("beta", "the best F{:g}"),
        ("min_precision", "the most recall at a precision of {:g}"),
        ("min_recall", "the most precision at a recall of {:g}"),
    ):
        if settings[name] is not None:
            return f"Threshold for {text.format(settings[name])}; {costs}"
    return f"Cheapest threshold when {costs}"


def threshold(document: Document, limits: DisplayLimits) -> Iterator[Table]:
    prefix = "test_" if "test" in document["settings"] else "out_of_bag_"
    found = {
        (slice_name(record), record["model"], record["metric"]): record
        for record in document["results"]
    }

    def held_out(record: Record, metric: str) -> str:
        other = found.get((slice_name(record), record["model"], prefix + metric))
        return "" if other is None else with_interval(other)

    whole = [
        record for record in overall(document["results"]) if not record["metric"].startswith(prefix)
    ]
    rows = [
        [
            record["metric"],
            model_name(document, record),
            _exact(record) if record["metric"] == "threshold" else number(record["value"]),
            interval(record),
            held_out(record, record["metric"]),
        ]
        for record in whole
    ]
    defaults = dict.fromkeys(
        f"{model['threshold']:g}" for model in document["models"] if model["threshold"] is not None
    )
    notes = (
        [f"costs are totals, and the saving is against a threshold of {' or '.join(defaults)}"]
        if defaults
        else ["costs are totals; there is no default threshold to count a saving from"]
    )
    yield Table(
        _goal(document["settings"]),
        ["", "model", "where chosen", interval_title(document), _HELD_OUT[prefix]],
        rows,
        (0, 1),
        notes + notes_of(document, whole),
    )

    sliced = [
        record
        for record in document["results"]
        if record["slice"] and record["metric"] == "threshold"
    ]
    rows = [
        [
            slice_name(record),
            model_name(document, record),
            f"{record['rows']:,}",
            _exact(record),
            interval(record),
            number(found[slice_name(record), record["model"], "cost"]["value"]),
            held_out(record, "cost"),
        ]
        for record in sliced[: limits.rows]
    ]
    yield Table(
        "By slice",
        [
            "slice",
            "model",
            "rows",
            "threshold",
            interval_title(document),
            "cost",
            _HELD_OUT[prefix],
        ],
        rows,
        (0, 1),
        omitted(limits.rows, len(sliced), "thresholds"),
        True,
    )


def _distance(record: Record | None) -> str:
    if record is None:
        return ""
    return number(record["value"]) + (
        "" if record["noise"] is None else f" ({record['noise']:.2g})"
    )


def distances(document: Document) -> list[dict[str, Record]]:
    """The distances of each variable in each slice, by metric."""
    groups: dict[Any, dict[str, Record]] = defaultdict(dict)
    for record in document["results"]:
        if record["metric"] in ("psi", "ks_distance", "wasserstein"):
            groups[slice_name(record), record["model"], record["class"], record.get("feature")][
                record["metric"]
            ] = record
    return list(groups.values())


def drift(document: Document, limits: DisplayLimits) -> Iterator[Table]:
    def beyond_noise(group: dict[str, Record]) -> float:
        return float((group["psi"]["value"] or 0) - (group["psi"]["noise"] or 0))

    groups = sorted(distances(document), key=beyond_noise, reverse=True)
    metrics = ["psi", "ks_distance", "wasserstein"]
    percent = 100 * document["settings"]["confidence"]
    noise = f"in brackets, what noise alone stays below {percent:g}% of the time"
    for title, sliced in (
        ("Distance from the reference", False),
        ("Furthest slices and windows", True),
    ):
        own = [group for group in groups if bool(group["psi"]["slice"]) == sliced]
        rows = [
            [
                slice_name(group["psi"]) if sliced else "",
                subject_name(group["psi"]),
                *(_distance(group.get(metric)) for metric in metrics),
            ]
            for group in own[: limits.rows]
        ]
        yield Table(
            title,
            ["slice", "column", *metrics],
            rows,
            (0, 1),
            ([] if sliced else [noise]) + omitted(limits.rows, len(own), "shown"),
            sliced,
        )

    measured = [record for record in document["results"] if record["metric"] not in metrics]
    pairs = list(zip(measured, document["comparisons"], strict=True))
    first = {id(record) for record in primary(measured)}
    whole = [
        pair
        for pair in pairs
        if not pair[0]["slice"] and (id(pair[0]) in first or pair[0]["model"] is None)
    ]
    main = next((record["metric"] for record, _ in whole if record["model"] is not None), None)
    parts = [
        pair
        for pair in pairs
        if pair[0]["slice"] and id(pair[0]) in first and pair[0]["metric"] == main
    ]
    parts.sort(
        key=lambda pair: (
            1 if pair[1]["p_value"] is None else pair[1]["p_value"],
            -abs(pair[1]["value"] or 0),
        )
    )
    for title, chosen in (
        ("Labels and quality", whole),
        ("Clearest changes in slices and windows", parts),
    ):
        rows = [
            [
                slice_name(record) if record["slice"] else "",
                quantity_name(record),
                model_name(document, record),
                number(record["reference"]),
                number(record["value"]),
                number(change["value"]),
                interval(change),
                p_value(change["p_adjusted"]),
            ]
            for record, change in chosen[: limits.rows]
        ]
        header = [
            "slice",
            "metric",
            "model",
            "reference",
            "current",
            "change",
            interval_title(document),
            "Holm p",
        ]
        yield Table(
            title,
            header,
            rows,
            (0, 1, 2),
            omitted(limits.rows, len(chosen), "shown"),
            chosen is parts,
        )


def curve_points(document: Document) -> dict[str, list[tuple[Record, Record]]]:
    """For each model, the training and validation records of its first metric, value by value."""
    records = primary(document["results"]) or document["results"]
    points = {}
    for model in dict.fromkeys(record["model"] for record in records):
        own = [record for record in records if record["model"] == model]
        own = [record for record in own if quantity_name(record) == quantity_name(own[0])]
        points[model] = list(zip(own[::2], own[1::2], strict=True))
    return points


def curve(document: Document, limits: DisplayLimits) -> Iterator[Table]:
    readings = {
        (finding["model"], slice_name(finding)): finding["code"].replace("_", " ")
        for finding in document["findings"]
        if document["analysis"] == "validation_curve" and "fit" in finding["code"]
    }
    for model, points in curve_points(document).items():
        first = points[0][1]
        parameter = next(iter(first["slice"]))
        rows = [
            [
                train["slice"][parameter],
                with_interval(train),
                with_interval(held),
                readings.get((model, slice_name(held)), ""),
            ]
            for train, held in points
        ]
        title = f"{quantity_name(first)} of {model}" + (
            f", with its {interval_title(document)}" if first["interval"] else ""
        )
        notes = list(
            dict.fromkeys(
                record["note"]
                for point in points
                for record in point
                if (record["note"] or "").startswith("mean over")
            )
        )
        yield Table(title, [parameter, "training", "validation", "reading"], rows, (0, 3), notes)


def bias_variance(document: Document, limits: DisplayLimits) -> Iterator[Table]:
    by_slice: dict[str, list[Record]] = defaultdict(list)
    for record in document["results"]:
        by_slice[slice_name(record)].append(record)
    whole, *others = by_slice.values()
    title = "Squared loss" if document["settings"]["loss"] == "squared" else "0-1 loss"
    rows = [[record["metric"], number(record["value"]), interval(record)] for record in whole]
    yield Table(
        title, ["part", "value", interval_title(document)], rows, notes=notes_of(document, whole)
    )
    rows = [
        [slice_name(parts[0]), f"{parts[0]['rows']:,}", *(number(part["value"]) for part in parts)]
        for parts in others[: limits.rows]
    ]
    yield Table(
        "By slice",
        ["slice", "rows", *(record["metric"] for record in whole)],
        rows,
        notes=omitted(limits.rows, len(others), "slices"),
        is_long=True,
    )


def strongest_features(document: Document) -> list[dict[str, Record]]:
    """The results of each feature by metric: the flagged features first, then by `feature_r2`."""
    flagged = {finding["feature"] for finding in document["findings"]}
    groups: dict[str, dict[str, Record]] = defaultdict(dict)
    for record in document["results"]:
        if "feature" in record:
            groups[record["feature"]][record["metric"]] = record
    order = sorted(
        groups, key=lambda name: (name not in flagged, -(groups[name]["feature_r2"]["value"] or 0))
    )
    return [groups[name] for name in order]


def leaks(document: Document, limits: DisplayLimits) -> Iterator[Table]:
    rows = [
        [*record["slice"].values(), amount(record["value"]), f"{record['rows']:,}"]
        for record in document["results"]
        if record["metric"] == "shared_ids" and record["slice"]
    ]
    yield Table("Shared ids", ["first", "second", "shared", "ids in second"], rows, (0, 1))
    groups = strongest_features(document)
    metrics = ["feature_r2", "feature_auc"]
    rows = [
        [
            group["feature_r2"]["feature"],
            *(number(group[metric]["value"]) if metric in group else "" for metric in metrics),
        ]
        for group in groups[: limits.rows]
    ]
    yield Table(
        "Each feature alone",
        ["feature", *metrics],
        rows,
        notes=omitted(limits.rows, len(groups), "features"),
    )
