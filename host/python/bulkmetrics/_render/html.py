"""The report as HTML. Jinja escapes every value, and pictures are images, which run no script."""

import base64
import json
from typing import Any

import jinja2

from bulkmetrics._render import summary as _summary
from bulkmetrics._render.cells import Document, Room

_PAGE_ROOM = Room(classes=100, slices=20, differences=4, matrices=0, parts=100)
_NOTEBOOK_ROOM = Room(classes=10, slices=5, differences=2, matrices=1, parts=12)
_MOST_LISTED = 20

_templates = jinja2.Environment(
    loader=jinja2.PackageLoader("bulkmetrics._render"),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
    undefined=jinja2.StrictUndefined,
)


def _render(template: str, document: Document, room: Room, **extra: Any) -> str:
    return _templates.get_template(template).render(
        title=_summary.title(document),
        findings=_summary.findings(document, room),
        headline=_summary.headline(document),
        backend=_summary.backend_line(document),
        tables=list(_summary.tables(document, room)),
        warnings=document["warnings"],
        **extra,
    )


def fragment(document: Document) -> str:
    return _render("fragment.html", document, _NOTEBOOK_ROOM)


def _shortened(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _shortened(item) for key, item in value.items()}
    if not isinstance(value, list):
        return value
    more = [f"and {len(value) - _MOST_LISTED} more"] if len(value) > _MOST_LISTED else []
    return [*map(_shortened, value[:_MOST_LISTED]), *more]


def page(document: Document, settings: dict[str, Any]) -> str:
    """A whole page. `settings` are JSON values, which are listed at its end."""
    from bulkmetrics._render.plots import pictures

    return _render(
        "page.html",
        document,
        _PAGE_ROOM,
        pictures=[(title, base64.b64encode(svg).decode()) for title, svg in pictures(document)],
        has_figures=bool(
            document["curves"]
            or document["residuals"]
            or document["settings"]["figures"]
            or document["analysis"] not in ("evaluation", "threshold")
        ),
        settings={
            name: json.dumps(_shortened(value), ensure_ascii=False)
            for name, value in settings.items()
        },
    )
