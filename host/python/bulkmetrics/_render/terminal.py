"""The report as plain text for one screen."""

from rich.cells import cell_len

from bulkmetrics._render import about, summary, verdict
from bulkmetrics._render.cells import printable, truncate
from bulkmetrics._render.selection import Document
from bulkmetrics._render.table import DisplayLimits, Table

_LIMITS = DisplayLimits(classes=8, slices=8, differences=2, matrices=1, rows=12, metrics=5)
_MAX_CELL_WIDTH = 60


def report_text(document: Document) -> str:
    opening = [line.text for line in verdict.lines(document)]
    closing = [about.headline(document), about.source(document), about.made_by(document)]
    opening_text, closing_text = (
        "\n".join(map(printable, filter(None, each))) for each in (opening, closing)
    )
    tables = map(_table_text, summary.tables(document, _LIMITS))
    return "\n\n".join(filter(None, [opening_text, *tables, closing_text]))


def warnings(document: Document) -> list[str]:
    return [f"warning: {printable(warning['message'])}" for warning in document["warnings"]]


def other_warnings(document: Document) -> list[str]:
    """Those that the text does not hold already."""
    return warnings({"warnings": verdict.other_warnings(document)})


def _table_text(table: Table) -> str:
    rows = [[truncate(text, _MAX_CELL_WIDTH) for text in row] for row in table.rows]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    lines = [printable(table.title)] if table.title else []
    for row in rows:
        cells = []
        for text, width, column in zip(row, widths, table.columns, strict=True):
            padding = " " * (width - cell_len(text))
            cells.append(text + padding if column.is_text else padding + text)
        lines.append("  ".join(cells).rstrip())
    return "\n".join(lines + [f"  {printable(note)}" for note in table.notes])
