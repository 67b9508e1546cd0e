"""The report as HTML. Jinja escapes every value, pictures are images, and the page's policy lets no
script run but the one that sorts tables."""

import base64
import datetime
import hashlib
from typing import Any

import jinja2

from bulkmetrics import _core
from bulkmetrics._render import about, summary, verdict
from bulkmetrics._render.selection import Document
from bulkmetrics._render.table import MARK, DisplayLimits

_PAGE_LIMITS = DisplayLimits(
    classes=1000,
    slices=500,
    models=100,
    differences=5000,
    matrices=0,
    rows=5000,
    metrics=10,
    grids=10,
    has_gains=True,
)
_NOTEBOOK_LIMITS = DisplayLimits(
    classes=10,
    slices=8,
    models=12,
    differences=2,
    matrices=1,
    rows=12,
    metrics=4,
    elsewhere="to_html() shows more",
)

_templates = jinja2.Environment(
    loader=jinja2.PackageLoader("bulkmetrics._render"),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
    undefined=jinja2.StrictUndefined,
)
_templates.globals.update(mark=MARK, most_rows=110)  # A longer table scrolls by itself.


def _render(template: str, document: Document, limits: DisplayLimits, **extra: Any) -> str:
    return _templates.get_template(template).render(
        verdict=verdict.lines(document),
        leading=list(summary.leading_tables(document, limits)),
        tables=list(summary.other_tables(document, limits)),
        about=list(about.sentences(document)),
        warnings=verdict.other_warnings(document),
        **extra,
    )


def fragment(document: Document) -> str:
    return _render("fragment.html", document, _NOTEBOOK_LIMITS)


def page(document: Document) -> str:
    from bulkmetrics._render.plots import leading_panels, other_panels, picture

    first, later = (
        [(title, base64.b64encode(picture(panel)).decode()) for title, panel in panels(document)]
        for panels in (leading_panels, other_panels)
    )
    script = _templates.get_template("sort.js").render()
    drawn = document["curves"] or document["residuals"] or document["settings"]["figures"]
    task = _core.TaskTraits(document["task"])
    can_draw = document["analysis"] in ("evaluation", "threshold") and task.predicts_labels
    return _render(
        "page.html",
        document,
        _PAGE_LIMITS,
        title=summary.TITLES[document["analysis"]],
        headline=about.headline(document),
        date=datetime.date.today().isoformat(),
        leading_pictures=first,
        pictures=later,
        lacks_figures=can_draw and not drawn,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
