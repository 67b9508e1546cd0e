"""What a reader sees first, as tables of text. The terminal and the HTML page both show these."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

Document = Mapping[str, Any]
Record = Mapping[str, Any]

_METHODS = {"percentile": "percentile", "bca": "BCa", "wilson": "Wilson", "delong": "DeLong"}


@dataclass
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]
    text_columns: tuple[int, ...] = (0,)  # The others hold numbers.
    notes: list[str] = field(default_factory=list)
    lists_parts: bool = False  # It has a row for each class or slice, and so can be long.


@dataclass(frozen=True)
class Room:
    """How many of each thing are shown."""

    classes: int
    slices: int
    differences: int  # Between models, within slices.
    matrices: int


def number(value: float | None) -> str:
    if value is None:
        return "undefined"
    if value == 0 or 0.001 <= abs(value) < 100:
        return f"{value:.4f}"
    return f"{value:,.1f}" if 100 <= abs(value) < 1e12 else f"{value:.3e}"


def amount(value: float) -> str:
    return f"{value:,.0f}" if float(value).is_integer() and abs(value) < 1e15 else f"{value:,.6g}"


def limits(record: Record) -> str:
    return "" if record["low"] is None else f"[{number(record['low'])}, {number(record['high'])}]"


def slice_name(record: Record) -> str:
    parts = [
        f"{column}={'(missing)' if value is None else value}"
        for column, value in record["slice"].items()
    ]
    return ", ".join(parts) or "all rows"


def quantity_name(record: Record) -> str:
    detail = record["average"] or record["class"]
    return str(record["metric"]) + ("" if detail is None else f" ({detail})")


def level(document: Document) -> str:
    return f"{100 * document['settings']['confidence']:g}% interval"


def leading(records: list[Record]) -> list[Record]:
    """Of the records for each slice, model and metric, the first that is not for one class."""
    first: dict[Any, Record] = {}
    for record in records:
        if record["class"] is None:
            first.setdefault(
                (tuple(record["slice"].items()), record["model"], record["metric"]), record
            )
    return list(first.values())


def overall(records: list[Record]) -> list[Record]:
    return [record for record in records if not record["slice"]]


def headline(document: Document) -> str:
    first, settings = document["results"][0], document["settings"]
    parts = [document["task"], f"{first['rows']:,} rows"]
    if document["weighted"]:
        parts.append(f"total weight {amount(first['weight'])}")
    if document["task"] == "binary":
        parts.append(f'positive class "{document["classes"][1]}"')
    elif document["classes"]:
        parts.append(f"{len(document['classes']):,} classes")
    if settings["resamples"]:
        units = " of clusters" if "cluster" in settings["columns"] else ""
        parts.append(f"{settings['resamples']:,} {settings['scheme']} resamples{units}")
    return ", ".join(parts)


def backend_line(document: Document) -> str:
    note = document["backend_note"]
    return f"back end: {document['backend']}" + (f" ({note})" if note else "")


def tables(document: Document, room: Room) -> Iterator[Table]:
    """Those that have rows, less the columns that are empty throughout."""
    makers = (_metrics, _classes, _matrices, _comparisons, _weakest)
    for maker, table in ((each, table) for each in makers for table in each(document, room)):
        used = [
            place for place in range(len(table.header)) if any(row[place] for row in table.rows)
        ]
        if used:
            yield Table(
                table.title,
                [table.header[place] for place in used],
                [[row[place] for place in used] for row in table.rows],
                tuple(new for new, old in enumerate(used) if old in table.text_columns),
                table.notes,
                maker in (_classes, _weakest),
            )


def _model(document: Document, record: Record) -> str:
    return str(record["model"]) if len(document["models"]) > 1 else ""


def _more(shown: int, total: int, what: str) -> list[str]:
    return [f"{shown} of {total:,} {what}; the JSON report has all"] if total > shown else []


def _metrics(document: Document, room: Room) -> Iterator[Table]:
    records = leading(overall(document["results"]))
    order = {
        metric: place
        for place, metric in enumerate(dict.fromkeys(record["metric"] for record in records))
    }
    records.sort(key=lambda record: order[record["metric"]])
    rows = [
        [
            quantity_name(record),
            _model(document, record),
            number(record["value"]),
            limits(record),
            _METHODS.get(record["interval"], ""),
            number(record["unweighted"]) if document["weighted"] else "",
        ]
        for record in records
    ]
    noted = defaultdict(list)
    for record in records:
        if record["note"]:
            noted[record["note"]].append(
                " of ".join(filter(None, [record["metric"], _model(document, record)]))
            )
    notes = [f"{', '.join(names)}: {note}" for note, names in noted.items()]
    yield Table(
        "",
        ["metric", "model", "value", level(document), "method", "unweighted"],
        rows,
        (0, 1, 4),
        notes,
    )


def _classes(document: Document, room: Room) -> Iterator[Table]:
    by_class: dict[tuple[str, str], dict[str, Record]] = defaultdict(dict)
    for record in overall(document["results"]):
        if record["class"] is not None:
            by_class[record["class"], _model(document, record)][record["metric"]] = record
    metrics = list(next(iter(by_class.values()), []))[:3]
    keys = list(by_class)
    if len(keys) > room.classes:
        values: dict[Any, Any] = {
            key: by_class[key].get(metrics[0], {}).get("value") for key in keys
        }
        keys = sorted(keys, key=lambda key: math.inf if values[key] is None else values[key])[
            : room.classes
        ]
    rows = [
        [
            *key,
            *(
                f"{number(cell['value'])} {limits(cell)}".strip() if cell else ""
                for cell in map(by_class[key].get, metrics)
            ),
        ]
        for key in keys
    ]
    notes = (
        _more(len(keys), len(by_class), f"shown, those with the lowest {metrics[0]}")
        if keys
        else []
    )
    yield Table("By class", ["class", "model", *metrics], rows, (0, 1), notes)


def _matrices(document: Document, room: Room) -> Iterator[Table]:
    classes = document["classes"]
    thresholds = {model["name"]: model["threshold"] for model in document["models"]}
    shown = room.matrices if len(classes) <= room.classes else 0
    for record in overall(document["confusion"])[::-1][:shown]:
        threshold = thresholds[record["model"]]
        title = "Confusion matrix" + (f" of {record['model']}" if len(thresholds) > 1 else "")
        title += "" if threshold is None else f" at threshold {threshold:g}"
        rows = [
            [name, *map(amount, row)] for name, row in zip(classes, record["matrix"], strict=True)
        ]
        yield Table(title, ["true \\ predicted", *classes], rows)


def _p_value(value: float | None) -> str:
    return "" if value is None else "<1e-15" if value < 1e-15 else f"{value:.2g}"


def _comparisons(document: Document, room: Room) -> Iterator[Table]:
    records = leading(document["comparisons"])
    sliced = [record for record in records if record["slice"] and record["p_adjusted"] is not None]
    clear = [
        record for record in sliced if record["p_adjusted"] < 1 - document["settings"]["confidence"]
    ]
    clear = [
        record
        for record in clear
        if record["metric"] == records[0]["metric"] and not record["note"]
    ]
    clear.sort(
        key=lambda record: (record["value"] * (records[0]["value"] or 0) >= 0, record["p_value"])
    )
    rows = [
        [
            quantity_name(record),
            record["model"] if len(document["models"]) > 2 else "",
            slice_name(record) if clear else "",
            number(record["value"]),
            limits(record),
            _p_value(record["p_value"]),
            _p_value(record["p_adjusted"]) if sliced or len(document["models"]) > 2 else "",
        ]
        for record in overall(records) + clear[: room.differences]
    ]
    names = [model["name"] for model in document["models"]]
    title = f"{names[1]} minus {names[0]}" if len(names) == 2 else f"Each model minus {names[0]}"
    header = ["metric", "model", "slice", "difference", level(document), "p", "Holm p"]
    yield Table(
        title,
        header,
        rows,
        (0, 1, 2),
        _more(room.differences, len(clear), "slices with a clear difference"),
    )


def _weakest(document: Document, room: Room) -> Iterator[Table]:
    model = document["models"][-1]["name"]
    records = [record for record in document["weakest_slices"] if record["model"] == model][
        : room.slices
    ]
    rows = [
        [
            slice_name(record),
            f"{record['rows']:,}",
            number(record["value"]),
            limits(record),
            number(record["rest"]),
            "" if record["z"] is None else f"{record['z']:.1f}",
        ]
        for record in records
    ]
    title = (
        "Weakest slices" + (f" of {model}" if len(document["models"]) > 1 else "") + ", by evidence"
    )
    yield Table(
        title,
        [
            "slice",
            "rows",
            quantity_name(records[0]) if records else "",
            level(document),
            "rest",
            "z",
        ],
        rows,
    )
