"""The tables of slices: their metrics, those that a search found, and the gaps between them."""

import itertools
from collections.abc import Iterator
from functools import partial
from operator import itemgetter
from typing import Any

from bulkmetrics._render import cells, selection
from bulkmetrics._render.cells import Numbers
from bulkmetrics._render.selection import Document, Record, primary, slice_key
from bulkmetrics._render.shown_slices import count_slices, notable_models, notable_slices
from bulkmetrics._render.table import (
    MARK,
    METRIC,
    ROWS,
    SLICE,
    Column,
    DisplayLimits,
    Table,
    notes_of,
    omitted,
)

_Results = dict[tuple[Any, str, str], Record]  # The key is the slice, the model and the metric.
_MODELS_IN_GRID = 3  # From so many models on, they stand side by side.
_ROWS_ABOVE_PLOTS = 30


def found(document: Document, limits: DisplayLimits) -> Iterator[Table]:
    if not (records := document["found_slices"]):
        return
    value = records[0]["metric"] + (f" minus {name}'s" if (name := records[0]["baseline"]) else "")
    columns = [SLICE, Column.model(document), ROWS, Column.number("value", value)]
    columns += [Column.interval(document), Column.number("rest", "elsewhere")]
    columns.append(Column("adjusted p", lambda each: cells.p_value(each["p_adjusted"])))
    note = "slices were chosen on half of the rows, and their values come from the other half"
    yield Table("Weak slices that were found", records, columns, [note], (limits.rows, "slices"))


def by_slice(document: Document, limits: DisplayLimits) -> Iterator[Table]:
    is_search = bool(document["found_slices"])
    slices = notable_slices(document, limits.slices)
    if not slices or (is_search and limits.grids == 1):
        return
    places = {key: place for place, key in enumerate([(), *map(slice_key, slices)])}
    models = notable_models(document, limits.models)
    results = [
        each for each in document["results"] if each["fold"] is None and slice_key(each) in places
    ]
    marked = [each for each in results if each.get("clearly_worse")]
    names = [cells.quantity_name(each) for each in primary(results) or results]
    # The first metric stays, and then those in which some slice is clearly worse.
    wanted = list(dict.fromkeys([names[0], *map(cells.quantity_name, marked), *names]))
    found = {(slice_key(each), each["model"], cells.quantity_name(each)): each for each in results}
    notes = [f"{MARK} clearly worse than the other slices of the same columns"] * bool(marked)
    notes += ["a slice's row here has only its held-out half"] * is_search
    notes += omitted(count_slices(document), len(slices), "slices")
    notes += omitted(len(document["models"]), len(models), "models")
    slices.insert(0, results[0])
    if len(models) < _MODELS_IN_GRID:
        shown = sorted(wanted[: limits.metrics], key=[*names, *wanted].index)
        notes += omitted(len(wanted), limits.metrics, "metrics")
        yield _of_few_models(found, slices, models, shown, notes)
        return
    notes += omitted(len(wanted), limits.grids, "metrics")
    for name in wanted[: limits.grids]:
        yield _grid(found, slices, models, name, notes, is_first=name == wanted[0])


def _of_few_models(
    found: _Results, slices: list[Record], models: list[str], metrics: list[str], notes: list[str]
) -> Table:
    """Has a row for each slice and model, and a column for each metric."""

    def values(name: str) -> Column:
        return Column(
            name, lambda row: cells.estimate(found.get((slice_key(row[0]), row[1], name)))
        )

    columns = [
        Column("slice", lambda row: cells.slice_name(row[0]), is_text=True),
        Column("model", lambda row: row[1] if models[1:] else "", is_text=True),
        Column("rows", lambda row: ROWS.cell(row[0])),
        *map(values, metrics),
    ]
    rows = list(itertools.product(slices, models))
    return Table("By slice", rows, columns, notes, is_long=len(rows) > _ROWS_ABOVE_PLOTS)


def _grid(
    found: _Results,
    slices: list[Record],
    models: list[str],
    metric: str,
    notes: list[str],
    is_first: bool,
) -> Table:
    """Has a cell for each model and slice. Whichever there are more of go down the page."""

    def cell(slice_: Record, model: str) -> Numbers:
        return cells.estimate(found.get((slice_key(slice_), model, metric)))

    items: list[Any] = slices
    columns = [Column("slice", cells.slice_name, is_text=True), ROWS]
    columns += [Column(model, partial(cell, model=model)) for model in models]
    if len(models) >= len(slices):
        items, columns = models, [Column("model", str, is_text=True)]
        columns += [Column(cells.slice_name(each), partial(cell, each)) for each in slices]
    return Table(f"By slice: {metric}", items, columns, notes, is_long=not is_first)


def gaps(document: Document, limits: DisplayLimits) -> Iterator[Table]:
    records = primary(document["gaps"]) or document["gaps"]

    def end(field: str) -> Column:
        def values(gap: Record) -> str:
            texts = (gap[field] or {}).values()
            return ", ".join("(missing)" if each is None else each for each in texts)

        return Column(field, values, is_text=True)

    def ratio(gap: Record) -> Numbers:
        fields = {"value": gap["ratio"], "low": gap["ratio_low"], "high": gap["ratio_high"]}
        return cells.estimate(None if gap["ratio"] is None else fields)

    columns = [Column("by", itemgetter("by"), is_text=True), METRIC, Column.model(document)]
    columns += [Column.number("value", "gap"), Column.interval(document), end("lowest")]
    columns += [end("highest"), Column("ratio", ratio)]
    clear_first = sorted(range(len(records)), key=lambda place: not records[place]["low"])
    shown = [records[place] for place in sorted(clear_first[: limits.rows])]
    notes = [
        f"by {by}, {note}"
        for by in dict.fromkeys(gap["by"] for gap in shown)
        for note in notes_of(document, selection.having(shown, by=by))
    ]
    yield Table(
        "Gaps between slices", shown, columns, notes + omitted(len(records), len(shown), "gaps")
    )
