"""The report as plain text for one screen."""

import itertools

from rich.cells import cell_len

from bulkmetrics._render import about, summary, verdict
from bulkmetrics._render.cells import printable, truncate
from bulkmetrics._render.selection import Document
from bulkmetrics._render.table import DisplayLimits, Table

LIMITS = DisplayLimits(
    classes=8,
    slices=8,
    models=12,
    differences=2,
    matrices=1,
    rows=12,
    metrics=3,
    elsewhere="--all-rows or to_html() shows more",
)
_MAX_WIDTH = 120
_MAX_CELL_WIDTH = 60


def report_text(document: Document, limits: DisplayLimits = LIMITS) -> str:
    opening = [line.text for line in verdict.lines(document)]
    closing = [about.headline(document), about.source(document), about.made_by(document)]
    opening_text, closing_text = (
        "\n".join(map(printable, filter(None, each))) for each in (opening, closing)
    )
    tables = map(_table_text, summary.tables(document, limits))
    return "\n\n".join(filter(None, [opening_text, *tables, closing_text]))


def warnings(document: Document) -> list[str]:
    return [f"warning: {printable(warning['message'])}" for warning in document["warnings"]]


def other_warnings(document: Document) -> list[str]:
    """Those that the text does not hold already."""
    return warnings({"warnings": verdict.other_warnings(document)})


def _parts(widths: list[int], table: Table) -> list[list[int]]:
    """Deals the columns of a wide table into parts, each of which repeats the leading names."""
    names = list(itertools.takewhile(lambda at: table.columns[at].is_text, range(len(widths))))
    parts = [list(names)]
    for at in range(len(names), len(widths)):
        is_full = sum(widths[each] + 2 for each in parts[-1]) + widths[at] > _MAX_WIDTH
        if is_full and len(parts[-1]) > len(names) + 2:
            parts.append(list(names))
        parts[-1].append(at)
    return parts


def _table_text(table: Table) -> str:
    rows = [[truncate(text, _MAX_CELL_WIDTH) for text in row] for row in table.rows]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    lines = [printable(table.title)] if table.title else []
    for number, part in enumerate(_parts(widths, table)):
        lines += [""] * (number > 0)
        for row in rows:
            cells = []
            for at in part:
                padding = " " * (widths[at] - cell_len(row[at]))
                cells.append(row[at] + padding if table.columns[at].is_text else padding + row[at])
            lines.append("  ".join(cells).rstrip())
    return "\n".join(lines + [f"  {printable(note)}" for note in table.notes])
