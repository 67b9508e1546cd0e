"""The tables of slices: their metrics, those that a search found, and the gaps between them."""

from collections import defaultdict
from collections.abc import Iterator
from operator import itemgetter
from typing import Any

from bulkmetrics._render import cells, selection
from bulkmetrics._render.cells import Numbers
from bulkmetrics._render.selection import Document, Record, primary, slice_key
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

_MAX_MODELS = 3


def found(document: Document, limits: DisplayLimits) -> Iterator[Table]:
    if not (records := document["found_slices"]):
        return
    value = records[0]["metric"] + (f" minus {name}'s" if (name := records[0]["baseline"]) else "")
    columns = [SLICE, Column.model(document), ROWS, Column.number("value", value)]
    columns += [Column.interval(document), Column.number("rest", "elsewhere")]
    columns.append(Column("adjusted p", lambda each: cells.p_value(each["p_adjusted"])))
    note = "slices were chosen on half of the rows, and their values come from the other half"
    yield Table("Weak slices that were found", records, columns, [note], (limits.rows, "slices"))


def by_metric(document: Document, limits: DisplayLimits) -> Iterator[Table]:
    """Has a row for each slice and model, and a column for each metric."""
    is_search = bool(document["found_slices"])
    slices = selection.notable_slices(document, limits.slices)
    if not slices or (is_search and not limits.is_wide):
        return
    shown = {(), *map(slice_key, slices)}
    results = [
        each for each in document["results"] if each["fold"] is None and slice_key(each) in shown
    ]
    marked = [each for each in results if each.get("clearly_worse")]
    models = _notable_models(document, marked)
    results = [each for each in results if each["model"] in models]
    names = [cells.quantity_name(each) for each in primary(results) or results]
    # The first metric stays, and then those in which some slice is clearly worse.
    wanted = list(dict.fromkeys([names[0], *map(cells.quantity_name, marked), *names]))
    rows: dict[Any, dict[str, Any]] = defaultdict(dict)
    for record in results:
        row = rows[slice_key(record), record["model"]]
        row |= {"first": record, cells.quantity_name(record): record}

    def values(name: str) -> Column:
        return Column(name, lambda row: Numbers.of(row.get(name), "value", limits.is_wide))

    columns = [
        Column("slice", lambda row: cells.slice_name(row["first"]), is_text=True),
        Column("model", lambda row: cells.model_name(document, row["first"]), is_text=True),
        Column("rows", lambda row: ROWS.cell(row["first"])),
        *map(values, sorted(wanted[: limits.metrics], key=[*names, *wanted].index)),
    ]
    notes = [f"{MARK} clearly worse than the other slices of the same columns"] * bool(marked)
    notes += ["a slice's row here has only its held-out half"] * is_search
    notes += omitted(selection.count_slices(document), len(slices), "slices")
    notes += omitted(len(wanted), limits.metrics, "metrics")
    notes += omitted(len(document["models"]), len(models), "models")
    yield Table("By slice", list(rows.values()), columns, notes)


def _notable_models(document: Document, marked: list[Record]) -> list[str]:
    """The best model, those with a slice that is clearly worse, and then the next best."""
    ranked = selection.ranked(document)
    names = [each["model"] for each in (*ranked[:1], *marked, *ranked)]
    return list(dict.fromkeys([*names, *map(itemgetter("name"), document["models"])]))[:_MAX_MODELS]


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
