"""The tables of the models' metrics on all rows, and of how the models compare."""

from collections.abc import Iterator
from operator import itemgetter

from bulkmetrics._render import cells
from bulkmetrics._render.selection import (
    Document,
    Record,
    by_metric,
    having,
    is_significant,
    overall,
    primary,
    ranked,
)
from bulkmetrics._render.table import METRIC, Column, DisplayLimits, Table, notes_of, omitted

_METHODS = {"bca": "BCa", "wilson": "Wilson", "delong": "DeLong"}


def leaderboard(document: Document, limits: DisplayLimits) -> Iterator[Table]:
    if not (records := ranked(document)):
        return

    def ranks(record: Record) -> str:
        low, high = record["rank_low"], record["rank_high"]
        return "" if low is None else str(low) if low == high else f"{low} to {high}"

    columns = [Column("rank", lambda each: str(each["rank"])), Column.model(document)]
    columns += [Column.number("value"), Column.interval(document), Column("could rank", ranks)]
    results = having(primary(overall(document["results"])), metric=records[0]["metric"])
    notes = notes_of(document, results)
    title = f"Leaderboard by {cells.quantity_name(records[0])}"
    yield Table(title, records, columns, notes, limit=(limits.rows, "models"))


def metrics(document: Document, limits: DisplayLimits) -> Iterator[Table]:
    records = by_metric(primary(overall(document["results"])))
    if len(records) == len(ranked(document)) and not document["weighted"]:
        return  # The leaderboard has them all.
    columns = [METRIC, Column.model(document), Column.number("value"), Column.interval(document)]
    columns.append(
        Column(
            "method",
            lambda each: _METHODS.get(each["interval"], each["interval"] or ""),
            is_text=True,
        )
    )
    if document["weighted"]:
        columns.append(Column.number("unweighted"))
    title = "Pooled over all folds" if document["folds"] else "All rows"
    yield Table(title, records, columns, notes_of(document, records))


def comparisons(document: Document, limits: DisplayLimits) -> Iterator[Table]:
    if not (records := primary(document["comparisons"])):
        return
    first = records[0]
    sliced = [record for record in records if record["slice"] and record["p_adjusted"] is not None]
    clear = [
        each for each in having(sliced, metric=first["metric"]) if is_significant(document, each)
    ]
    # Slices that go against the overall difference come first, because they are the surprise.
    clear.sort(key=lambda each: (each["value"] * (first["value"] or 0) >= 0, each["p_value"]))

    others, baselines = ({*map(itemgetter(side), records)} for side in ("model", "baseline"))
    columns = [METRIC]
    if len(others) > 1:
        columns.append(Column.model(document))
    if len(baselines) > 1:
        columns.append(Column("baseline", itemgetter("baseline"), is_text=True))
    if clear:
        columns.append(Column("slice", cells.slice_name, is_text=True))
    columns += [Column.number("value", "difference"), Column.interval(document)]
    columns.append(Column("p", lambda each: cells.p_value(each["p_value"])))
    if sliced or len(others) > 1:
        columns.append(Column("Holm p", lambda each: cells.p_value(each["p_adjusted"])))
    whole = overall(records)
    shown = whole[: max(limits.rows, len(having(whole, baseline=first["baseline"])))]
    notes = notes_of(document, shown) + omitted(len(whole), len(shown), "comparisons")
    notes += omitted(len(clear), limits.differences, "slices with a clear difference")
    title = first["model"] if len(others) == 1 else "Each model"
    title += f" minus {first['baseline'] if len(baselines) == 1 else 'each earlier one'}"
    yield Table(title, shown + clear[: limits.differences], columns, notes)
