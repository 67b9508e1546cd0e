"""How numbers and names are written, in tables and in plots."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from rich.cells import cell_len, set_cell_size

from bulkmetrics._render.selection import Document, Record

_MAX_DECIMALS = 8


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
    return "" if value is None else "<0.0001" if value < 1e-4 else f"{value:.4f}"


@dataclass(frozen=True)
class Numbers:
    """A cell's numbers, which are written once the decimals of their column are known."""

    template: str
    values: tuple[float | None, ...]
    width: float | None = None  # This is the width of the interval that they belong to.
    is_marked: bool = False

    @classmethod
    def of(cls, record: Record | None, field: str | None, limits: bool = False) -> "Numbers":
        """One field of a record, its interval, or both."""
        if not record:
            return cls("", ())
        low, high = record.get("low"), record.get("high")
        has_interval = low is not None and high is not None
        parts = ["{}"] * (field is not None) + ["[{}, {}]"] * (limits and has_interval)
        values = (*([record[field]] if field else []), *([low, high] * (limits and has_interval)))
        width = record["high"] - record["low"] if has_interval else None
        return cls(" ".join(parts), values, width, record.get("clearly_worse", False))

    def text(self, style: str) -> str:
        texts = ("undefined" if each is None else format(each, style) for each in self.values)
        return self.template.format(*texts)


def style_of(column: Sequence[Numbers]) -> str:
    """One format for a column, which shows two digits of its narrowest interval's width."""
    sizes = [abs(each) for cell in column for each in cell.values if each and math.isfinite(each)]
    largest = max(sizes, default=1)
    widths = [
        cell.width for cell in column if cell.width and 1e-12 * largest < cell.width < math.inf
    ]
    if widths:
        decimals = 1 - math.floor(math.log10(min(widths)))
    else:
        decimals = 4 if 0.1 <= largest < 10 else 3 - math.floor(math.log10(largest))
    if decimals > _MAX_DECIMALS or largest >= 1e12:
        return f".{min(max(decimals + math.floor(math.log10(largest)), 2), 12)}e"
    return f"z,.{max(decimals, 0)}f"


def estimate(record: Record | None) -> Numbers:
    return Numbers.of(record, "value", limits=True)


def with_interval(record: Record | None) -> str:
    """A value and its interval, in a sentence or among numbers of other kinds."""
    numbers = estimate(record)
    return numbers.text(style_of([numbers]))


def interval_title(document: Document) -> str:
    return f"{100 * document['settings']['confidence']:g}% interval"


def slice_name(record: Record) -> str:
    if not record["slice"]:
        return "all rows" if record.get("fold") is None else f"fold {record['fold']}"
    pairs = record["slice"].items()
    return ", ".join(f"{name}={'(missing)' if value is None else value}" for name, value in pairs)


def listed(names: Sequence[str], most: int = 5) -> str:
    others = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + others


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
