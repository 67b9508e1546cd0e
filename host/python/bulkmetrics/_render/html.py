"""The report as HTML. Jinja escapes every value, and pictures are images, which run no script."""

import base64
import json
from typing import Any

import jinja2

from bulkmetrics._render import summary
from bulkmetrics._render.selection import Document
from bulkmetrics._render.table import DisplayLimits

_PAGE_LIMITS = DisplayLimits(classes=100, slices=20, differences=4, matrices=0, rows=100)
_NOTEBOOK_LIMITS = DisplayLimits(classes=10, slices=5, differences=2, matrices=1, rows=12)
_MAX_LISTED = 20

_templates = jinja2.Environment(
    loader=jinja2.PackageLoader("bulkmetrics._render"),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
    undefined=jinja2.StrictUndefined,
)


def _render(template: str, document: Document, limits: DisplayLimits, **extra: Any) -> str:
    return _templates.get_template(template).render(
        title=summary.TITLES[document["analysis"]],
        findings=summary.findings(document, limits),
        headline=summary.headline(document),
        backend=summary.backend_line(document),
        tables=list(summary.tables(document, limits)),
        warnings=document["warnings"],
        **extra,
    )


def fragment(document: Document) -> str:
    return _render("fragment.html", document, _NOTEBOOK_LIMITS)


def _shortened(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _shortened(item) for key, item in value.items()}
    if not isinstance(value, list):
        return value
    omitted = [f"and {len(value) - _MAX_LISTED} more"] if len(value) > _MAX_LISTED else []
    return [*map(_shortened, value[:_MAX_LISTED]), *omitted]


def page(document: Document, settings: dict[str, Any]) -> str:
    """A whole page. `settings` are JSON values, which are listed at its end."""
    from bulkmetrics._render.plots import pictures

    texts = {name: json.dumps(_shortened(settings[name]), ensure_ascii=False) for name in settings}
    drawn = document["curves"] or document["residuals"] or document["settings"]["figures"]
    return _render(
        "page.html",
        document,
        _PAGE_LIMITS,
        pictures=[(title, base64.b64encode(svg).decode()) for title, svg in pictures(document)],
        has_figures=drawn or document["analysis"] not in ("evaluation", "threshold"),
        settings=texts,
    )
