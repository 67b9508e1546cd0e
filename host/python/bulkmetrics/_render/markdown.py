"""The report as Markdown, for a pull request or a model card."""

import re

from bulkmetrics._render import about, summary, verdict
from bulkmetrics._render.cells import printable
from bulkmetrics._render.selection import Document
from bulkmetrics._render.table import MARK, DisplayLimits, Table

LIMITS = DisplayLimits(
    classes=10, slices=20, models=20, differences=4, matrices=1, rows=30, metrics=6, grids=2
)
# Only what could take effect is escaped, so that names such as roc_auc stay easy to read.
_MARKUP = re.compile(
    r"""[\\`*~$|]
    | (?<![^\W_])_ | _(?![^\W_])  # An underscore within a word has no effect.
    | (?<=\])[(\[:] | :(?=//) | (?<=www)\.  # These make links.
    | ^[#>+=\[-] | (?<=\d)[.)](?=[ ]|$)  # These start headings, quotations and lists.
    """,
    re.VERBOSE,
)
_HTML = {r"&(?=[#\w]+;)": "&amp;", r"<(?=[A-Za-z/!?])": "&lt;", r"(?<!\w)@": "@&#8203;"}


def _escaped(text: str) -> str:
    text = _MARKUP.sub(r"\\\g<0>", printable(text).strip())
    for pattern, entity in _HTML.items():
        text = re.sub(pattern, entity, text)
    return text


def report_markdown(document: Document, limits: DisplayLimits = LIMITS) -> str:
    opening = [
        f"- **{_escaped(text)}**" if kind == "failed" else f"- {_escaped(text)}"
        for kind, text in verdict.lines(document)
    ]
    closing = [f"- {topic}: {_escaped(text)}" for topic, text in about.sentences(document)]
    closing += [
        f"- Warning: {_escaped(each['message'])}" for each in verdict.other_warnings(document)
    ]
    blocks = [f"## {summary.TITLES[document['analysis']]}", "\n".join(opening)]
    blocks += map(_table, summary.tables(document, limits))
    return "\n\n".join(filter(None, [*blocks, "### What was evaluated", "\n".join(closing)])) + "\n"


def _table(table: Table) -> str:
    def row(texts: tuple[str, ...], is_header: bool = False) -> str:
        written = [
            _escaped(text) if column.is_text or is_header else _number(text.strip())
            for text, column in zip(texts, table.columns, strict=True)
        ]
        return f"| {' | '.join(written)} |"

    rule = "|" + "".join("---|" if column.is_text else "--:|" for column in table.columns)
    rows = [row(table.rows[0], is_header=True), rule, *map(row, table.rows[1:])]
    return "\n\n".join(
        [f"### {_escaped(table.title)}", "\n".join(rows), *map(_escaped, table.notes)]
    )


def _number(text: str) -> str:
    return f"**{text.removesuffix(MARK)}** \\{MARK}" if text.endswith(MARK) else text
