"""A table of text, which the terminal and the HTML page each lay out in their own way."""

import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

from bulkmetrics._render import cells
from bulkmetrics._render.cells import Numbers
from bulkmetrics._render.selection import Document, Record

MARK = "*"  # It follows a value that is clearly worse than in the other slices.


@dataclass(frozen=True)
class DisplayLimits:
    """The most of each thing that is shown."""

    classes: int
    slices: int
    models: int
    differences: int  # This counts the slices in which models clearly differ.
    matrices: int
    rows: int  # This is for all other lists, such as folds and features.
    metrics: int  # So many stand side by side in the table of slices.
    grids: int = 1  # So many metrics have a grid of models and slices.
    has_gains: bool = False  # The decile table is shown even if no metric asks for it.
    elsewhere: str = "the JSON report has all"


_ALL = sys.maxsize
EVERYTHING = DisplayLimits(_ALL, _ALL, _ALL, _ALL, _ALL, _ALL, _ALL, grids=_ALL, has_gains=True)


class Omission(str):
    """A note on what a table leaves out. Each form of the report adds where to find the rest."""


@dataclass(frozen=True)
class Column:
    header: str
    cell: Callable[[Any], str | Numbers]
    is_text: bool = False  # Text is aligned left, and numbers right.

    def texts(self, items: Sequence[Any]) -> list[str]:
        """The column's cells. If a number is marked, the others leave room for the mark."""
        found = list(map(self.cell, items))
        numbers = [each for each in found if isinstance(each, Numbers)]
        style, room = cells.style_of(numbers), " " * any(each.is_marked for each in numbers)
        return [
            each if isinstance(each, str) else each.text(style) + (MARK if each.is_marked else room)
            for each in found
        ]

    @classmethod
    def number(cls, field: str, header: str | None = None) -> Self:
        return cls(header or field, lambda record: Numbers.of(record, field))

    @classmethod
    def model(cls, document: Document) -> Self:
        return cls("model", lambda record: cells.model_name(document, record), is_text=True)

    @classmethod
    def interval(cls, document: Document) -> Self:
        return cls(
            cells.interval_title(document), lambda record: Numbers.of(record, None, limits=True)
        )


METRIC = Column("metric", cells.quantity_name, is_text=True)
SLICE = Column("slice", lambda each: cells.slice_name(each) if each["slice"] else "", is_text=True)
ROWS = Column("rows", lambda record: f"{record['rows']:,}")


class Table:
    """Has a row for each item, and leaves out the columns that are empty throughout.

    `limit` is the most rows, with the word for them in the note that says how many there are. A
    table that `is_long`, such as one with a row for each slice, goes below the page's figures.
    """

    def __init__(
        self,
        title: str,
        items: Sequence[Any],
        columns: list[Column],
        notes: Iterable[str] = (),
        limit: tuple[int, str] | None = None,
        is_long: bool = False,
    ) -> None:
        self.title, self.notes, self.is_long = title, list(notes), is_long
        if limit is not None:
            self.notes += omitted(len(items), *limit)
            items = items[: limit[0]]
        filled = [(each, texts) for each in columns if any(texts := each.texts(items))]
        self.columns = [column for column, _ in filled]
        # The first row is the header. A table without items has no rows at all.
        self.rows = list(zip(*([each.header, *texts] for each, texts in filled), strict=True))


def omitted(total: int, shown: int, what: str) -> list[str]:
    return [Omission(f"shown: {shown:,}, out of {total:,} {what}")] if total > shown else []


def notes_of(document: Document, records: list[Record]) -> list[str]:
    """Each distinct note once, after the metrics that have it."""
    noted = defaultdict(list)
    for record in records:
        if record["note"]:
            noted[record["note"]].append(cells.metric_of_model(document, record))
    return [
        note
        if len(names) == len(records) > 2
        else f"{cells.listed([*dict.fromkeys(names)], 8)}: {note}"
        for note, names in noted.items()
    ]
