"""The tables of the models' metrics on all rows, and of how the models compare."""

import math
from collections.abc import Iterator
from operator import itemgetter

from bulkmetrics._render import cells
from bulkmetrics._render.selection import (
    Document,
    Record,
    by_metric,
    gains_in_parts,
    having,
    is_significant,
    overall,
    primary,
    ranked,
)
from bulkmetrics._render.table import METRIC, Column, DisplayLimits, Table, notes_of, omitted

_OF_TOP_ROWS = ("recall@", "precision@", "lift@")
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
    yield Table(title, records, columns, notes, limit=(max(limits.rows, limits.models), "models"))


def metrics(document: Document, limits: DisplayLimits) -> Iterator[Table]:
    records = by_metric(primary(overall(document["results"])))
    if (leaders := ranked(document)) and not document["weighted"]:  # The leaderboard has those.
        records = [each for each in records if each["metric"] != leaders[0]["metric"]]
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


def gains(document: Document, limits: DisplayLimits) -> Iterator[Table]:
    """The decile table of the best model, or else of the last."""
    asked = (each["metric"] for each in overall(document["results"]))
    if not (limits.has_gains or any(name.startswith(_OF_TOP_ROWS) for name in asked)):
        return

    def with_limits(name: str) -> Column:
        fields = {"value": name, "low": f"{name}_low", "high": f"{name}_high"}
        return Column(
            f"{name} so far",
            lambda part: cells.estimate(
                {key: _defined(part[each]) for key, each in fields.items()}
            ),
        )

    columns = [
        Column("top", lambda part: f"{part['share']:.0%}"),
        Column(
            "weight" if document["weighted"] else "rows",
            lambda part: cells.amount(round(part["rows"], 1)),
        ),
        Column("positives", lambda part: cells.amount(round(part["positives"], 1))),
        *map(with_limits, ("lift", "recall")),
    ]
    best = [
        each
        for top in ranked(document, 2)[:1]
        for each in having(document["gains"], model=top["model"])
    ]
    for record in best or document["gains"][-1:]:
        title = " of ".join(filter(None, ["Deciles", cells.model_name(document, record)]))
        yield Table(title, gains_in_parts(record, 10), columns, is_long=True)


def _defined(number: float) -> float | None:
    return None if math.isnan(number) else number


def _relative(comparison: Record) -> str:
    change = comparison.get("relative")
    return "" if change is None else f"{change:+z.{2 if abs(change) < 0.1 else 1}%}"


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
    if document["analysis"] == "evaluation":
        columns.append(Column("relative", _relative))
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
