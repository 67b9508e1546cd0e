"""The report as plain text for one screen."""

from rich.cells import cell_len, set_cell_size

from bulkmetrics._render import summary as _summary
from bulkmetrics._render.cells import DisplayLimits, Document, Table

_LIMITS = DisplayLimits(classes=8, slices=5, differences=2, matrices=1, rows=12)
_MAX_CELL_WIDTH = 40


def printable(text: str) -> str:
    """Shows control characters as escapes, so that no data can move the cursor or fake a line."""
    return (
        text
        if text.isprintable()
        else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
    )


def summary(document: Document) -> str:
    blocks = [printable(_summary.headline(document))]
    blocks += map(_render, _summary.tables(document, _LIMITS))
    if findings := _summary.findings(document, _LIMITS):
        blocks.append("\n".join(map(printable, findings)))
    return "\n\n".join([*blocks, printable(_summary.backend_line(document))])


def warnings(document: Document) -> list[str]:
    return [f"warning: {printable(warning['message'])}" for warning in document["warnings"]]


def truncate(text: str, width: int = _MAX_CELL_WIDTH) -> str:
    text = printable(text)
    return text if cell_len(text) <= width else set_cell_size(text, width - 3) + "..."


def _render(table: Table) -> str:
    rows = [list(map(truncate, row)) for row in [table.header, *table.rows]]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    lines = [printable(table.title)] if table.title else []
    for row in rows:
        cells = []
        for index, (text, width) in enumerate(zip(row, widths, strict=True)):
            padding = " " * (width - cell_len(text))
            cells.append(text + padding if index in table.text_columns else padding + text)
        lines.append("  ".join(cells).rstrip())
    return "\n".join(lines + [f"  {printable(note)}" for note in table.notes])
