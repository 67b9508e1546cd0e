"""Tables of text, and how numbers and names are written in them."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

Document = Mapping[str, Any]
Record = Mapping[str, Any]


@dataclass
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]
    text_columns: tuple[int, ...] = (0,)  # The others hold numbers.
    notes: list[str] = field(default_factory=list)
    is_long: bool = False  # It has a row for each class or slice, and so can be long.


@dataclass(frozen=True)
class DisplayLimits:
    """How many of each thing are shown."""

    classes: int
    slices: int
    differences: int  # Between models, within slices.
    matrices: int
    rows: int  # Folds, features, findings and the like.


def number(value: float | None) -> str:
    if value is None:
        return "undefined"
    if value == 0 or 0.001 <= abs(value) < 100:
        return f"{value:.4f}"
    return f"{value:,.1f}" if 100 <= abs(value) < 1e12 else f"{value:.3e}"


def amount(value: float) -> str:
    return f"{value:,.0f}" if float(value).is_integer() and abs(value) < 1e15 else f"{value:,.6g}"


def interval(record: Record) -> str:
    low, high = record["low"], record["high"]
    if low is None:
        return ""
    if number(low) == number(high):  # Scores can crowd near 1, and so then do thresholds.
        if high - low > 1e-12 * abs(high):
            digits = 2 + math.ceil(math.log10(max(abs(low), abs(high)) / (high - low)))
            return f"[{low:.{digits}g}, {high:.{digits}g}]"
        if record.get("metric") == "threshold":
            return f"[{low:.9g}, {high:.9g}]"
    return f"[{number(low)}, {number(high)}]"


def slice_name(record: Record) -> str:
    parts = [
        f"{column}={'(missing)' if value is None else value}"
        for column, value in record["slice"].items()
    ]
    return ", ".join(parts) or (
        "all rows" if record.get("fold") is None else f"fold {record['fold']}"
    )


def quantity_name(record: Record) -> str:
    detail = record["average"] or record["class"]
    return str(record["metric"]) + ("" if detail is None else f" ({detail})")


def interval_title(document: Document) -> str:
    return f"{100 * document['settings']['confidence']:g}% interval"


def primary(records: list[Record]) -> list[Record]:
    """Of the records for each slice, model and metric, the first that is not for one class."""
    first: dict[Any, Record] = {}
    for record in records:
        if record["class"] is None:
            first.setdefault(
                (
                    *record.get("slice", {}).items(),
                    *map(record.get, ("fold", "model", "feature", "metric")),
                ),
                record,
            )
    return list(first.values())


def by_metric(records: list[Record]) -> list[Record]:
    """With the models of each metric side by side."""
    order = list(dict.fromkeys(record["metric"] for record in records))
    return sorted(records, key=lambda record: order.index(record["metric"]))


def overall(records: list[Record]) -> list[Record]:
    return [record for record in records if not record["slice"] and record.get("fold") is None]


def model_name(document: Document, record: Record) -> str:
    return str(record["model"] or "") if len(document["models"]) > 1 else ""


def omitted(shown: int, total: int, what: str) -> list[str]:
    return [f"{shown} of {total:,} {what}; the JSON report has all"] if total > shown else []


def p_value(value: float | None) -> str:
    return "" if value is None else "<1e-15" if value < 1e-15 else f"{value:.2g}"


def with_interval(record: Record) -> str:
    return f"{number(record['value'])} {interval(record)}".strip()


def subject_name(record: Record) -> str:
    """The feature, or the model's output, that a record is about."""
    name = str(record.get("feature") or record["model"] or "the labels")
    return name if record["class"] is None else f"{name} ({record['class']})"


def notes_of(document: Document, records: list[Record]) -> list[str]:
    noted = defaultdict(list)
    for record in records:
        if record["note"]:
            noted[record["note"]].append(
                " of ".join(filter(None, [record["metric"], model_name(document, record)]))
            )
    return [f"{', '.join(dict.fromkeys(names))}: {note}" for note, names in noted.items()]
