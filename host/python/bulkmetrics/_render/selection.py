"""Picks out the records of a report that tables, plots and gates show."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np

from bulkmetrics import _core

Document = Mapping[str, Any]  # A whole report, in the shape of its JSON.
Record = Mapping[str, Any]  # One entry in a section of it, such as a result or a curve.

DISTANCES = ("psi", "ks_distance", "wasserstein")


def having(records: list[Record], **fields: Any) -> list[Record]:
    return [each for each in records if all(each.get(name) == fields[name] for name in fields)]


def slice_key(record: Record) -> tuple[Any, ...]:
    return tuple(record.get("slice", {}).items())


def overall(records: list[Record]) -> list[Record]:
    """The records for all rows, without those for a slice or a fold."""
    return [record for record in records if not record["slice"] and record.get("fold") is None]


def primary(records: list[Record]) -> list[Record]:
    """One record for each slice, model and metric: its first average, and never a single class."""
    first: dict[Any, Record] = {}
    for record in records:
        if record["class"] is None:
            fields = map(record.get, ("fold", "model", "baseline", "feature", "by", "metric"))
            first.setdefault((*slice_key(record), *fields), record)
    return list(first.values())


def same_quantity(records: list[Record], like: Record) -> list[Record]:
    return having(records, **{name: like[name] for name in ("metric", "class", "average")})


def by_metric(records: list[Record]) -> list[Record]:
    """Sorts the records so that the models of each metric stand side by side."""
    order = list(dict.fromkeys(record["metric"] for record in records))
    return sorted(records, key=lambda record: order.index(record["metric"]))


def gains_in_parts(gains: Record, parts: int) -> list[Record]:
    """The engine's percentiles at the end of each part, with that part's rows and positives."""
    step = len(gains["share"]) // parts
    columns = {name: each[step - 1 :: step] for name, each in gains.items() if name != "model"}
    columns |= {name: np.diff(columns[name], prepend=0) for name in ("rows", "positives")}
    return [{name: float(each[part]) for name, each in columns.items()} for part in range(parts)]


def is_significant(document: Document, record: Record) -> bool:
    p = record.get("p_adjusted")
    return p is not None and bool(p < 1 - document["settings"]["confidence"])


def ranked(document: Document, least: int = 3) -> list[Record]:
    """The leaderboard by the first metric, if there are at least so many models."""
    records = document["leaderboard"] if len(document["models"]) >= least else []
    return having(records, metric=records[0]["metric"]) if records else []


def worst_first(records: list[Record]) -> list[Record]:
    """Sorts the results of one metric. Undefined ones come last."""
    sign = -1 if _core.is_loss(records[0]["metric"]) else 1
    return sorted(records, key=lambda each: (each["value"] is None, sign * (each["value"] or 0)))


def of_each_class(document: Document) -> list[Record]:
    return [record for record in overall(document["results"]) if record["class"] is not None]


def distances(document: Document) -> list[dict[str, Record]]:
    """A drift report's distances by metric, for each variable in each slice."""
    groups: dict[Any, dict[str, Record]] = defaultdict(dict)
    for record in document["results"]:
        if record["metric"] in DISTANCES:
            key = (*record["slice"].items(), *map(record.get, ("model", "class", "feature")))
            groups[key][record["metric"]] = record
    return list(groups.values())


def curve_points(document: Document) -> dict[str, list[tuple[Record, Record]]]:
    """For each model, its first metric's training and validation records along a curve."""
    records = primary(document["results"]) or document["results"]
    points = {}
    for model in dict.fromkeys(record["model"] for record in records):
        own = having(records, model=model)
        own = same_quantity(own, own[0])
        points[model] = list(zip(own[::2], own[1::2], strict=True))
    return points


def strongest_features(document: Document) -> list[dict[str, Record]]:
    """Each feature's results by metric. Flagged features come first, then high `feature_r2`."""
    flagged = {finding["feature"] for finding in document["findings"]}
    groups: dict[str, dict[str, Record]] = defaultdict(dict)
    for record in document["results"]:
        if "feature" in record:
            groups[record["feature"]][record["metric"]] = record
    order = sorted(
        groups, key=lambda name: (name not in flagged, -(groups[name]["feature_r2"]["value"] or 0))
    )
    return [groups[name] for name in order]
