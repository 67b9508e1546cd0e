"""How numbers and names are written, in tables and in plots."""

import math

from rich.cells import cell_len, set_cell_size

from bulkmetrics._render.selection import Document, Record


def printable(text: str) -> str:
    """Shows control characters as escapes, so that no data can move the cursor or fake a line."""
    if text.isprintable():
        return text
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)


def truncate(text: str, width: int) -> str:
    text = printable(text)
    return text if cell_len(text) <= width else set_cell_size(text, width - 3) + "..."


def number(value: float | None) -> str:
    if value is None:
        return "undefined"
    if value == 0 or 0.001 <= abs(value) < 100:
        return f"{value:.4f}"
    return f"{value:,.1f}" if 100 <= abs(value) < 1e12 else f"{value:.3e}"


def amount(value: float) -> str:
    return f"{value:,.0f}" if float(value).is_integer() and abs(value) < 1e15 else f"{value:,.6g}"


def p_value(value: float | None) -> str:
    return "" if value is None else "<1e-15" if value < 1e-15 else f"{value:.2g}"


def interval(record: Record) -> str:
    low, high = record["low"], record["high"]
    if low is None:
        return ""
    if number(low) == number(high):  # Thresholds near 1 need more digits to tell them apart.
        if high - low > 1e-12 * abs(high):
            digits = 2 + math.ceil(math.log10(max(abs(low), abs(high)) / (high - low)))
            return f"[{low:.{digits}g}, {high:.{digits}g}]"
        if record.get("metric") == "threshold":
            return f"[{low:.9g}, {high:.9g}]"
    return f"[{number(low)}, {number(high)}]"


def with_interval(record: Record | None) -> str:
    return f"{number(record['value'])} {interval(record)}".strip() if record else ""


def interval_title(document: Document) -> str:
    return f"{100 * document['settings']['confidence']:g}% interval"


def slice_name(record: Record) -> str:
    if not record["slice"]:
        return "all rows" if record.get("fold") is None else f"fold {record['fold']}"
    pairs = record["slice"].items()
    return ", ".join(f"{name}={'(missing)' if value is None else value}" for name, value in pairs)


def quantity_name(record: Record) -> str:
    detail = record["average"] or record["class"]
    return str(record["metric"]) + ("" if detail is None else f" ({detail})")


def model_name(document: Document, record: Record) -> str:
    """Empty if the report has only one model, which then needs no name."""
    return str(record["model"] or "") if len(document["models"]) > 1 else ""


def metric_of_model(document: Document, record: Record) -> str:
    name = " of ".join(filter(None, [record["metric"], model_name(document, record)]))
    has_baselines = "baseline" in record and document["settings"].get("compare") == "all"
    return f"{name} minus {record['baseline']}" if has_baselines else name


def subject_name(record: Record) -> str:
    """The feature, or the model's output, that a record is about."""
    name = str(record.get("feature") or record["model"] or "the labels")
    return name if record["class"] is None else f"{name} ({record['class']})"
