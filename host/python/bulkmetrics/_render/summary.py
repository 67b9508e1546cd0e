"""What a reader sees first, as tables of text. The terminal and the HTML page both show these."""

import math
from collections import defaultdict
from collections.abc import Iterator
from operator import itemgetter

from bulkmetrics._render import analysis_tables, cells
from bulkmetrics._render.selection import Document, Record, by_metric, having, overall, primary
from bulkmetrics._render.table import (
    METRIC,
    ROWS,
    SLICE,
    Column,
    DisplayLimits,
    Table,
    notes_of,
    omitted,
)

_METHODS = {"bca": "BCa", "wilson": "Wilson", "delong": "DeLong"}
TITLES = {
    "evaluation": "Evaluation report",
    "threshold": "Threshold report",
    "drift": "Drift report",
    "learning_curve": "Learning curve",
    "validation_curve": "Validation curve",
    "bias_variance": "Bias and variance",
    "leaks": "Leak check",
}


def headline(document: Document) -> str:
    analysis, settings = document["analysis"], document["settings"]
    if analysis == "leaks":
        sizes = [f"{each['rows']:,} rows" for each in document["results"] if "feature" in each]
        return ", ".join(["leak check", *sizes[:1]])
    first = document["results"][0]
    parts = [document["task"]] if settings["columns"].keys() & {"label", "value"} else ["no labels"]
    units = {"ranking": "queries", "mean": "groups"} if "group" in settings["columns"] else {}
    rows = f"{'current ' if analysis == 'drift' else ''}{units.get(document['task'], 'rows')}"
    is_curve = analysis.endswith("_curve")
    if not is_curve:
        parts.append(f"{first['rows']:,} {rows}")
    if document["weighted"] and not is_curve:
        parts.append(f"total weight {cells.amount(first['weight'])}")
    if document["task"] == "binary" and document["classes"]:
        parts.append(f'positive class "{document["classes"][1]}"')
    elif document["classes"]:
        parts.append(f"{len(document['classes']):,} classes")
    if any(record["valid_resamples"] is not None for record in document["results"]):
        drawn = " of clusters" if "cluster" in settings["columns"] else ""
        drawn = " of groups" if having(document["warnings"], code="groups_resampled") else drawn
        parts.append(f"{settings['resamples']:,} {settings['scheme']} resamples{drawn}")
    return ", ".join(parts)


def backend_line(document: Document) -> str:
    note = document["backend_note"]
    return f"back end: {document['backend']}" + (f" ({note})" if note else "")


def tables(document: Document, limits: DisplayLimits) -> Iterator[Table]:
    evaluation = (
        _leaderboard,
        _metrics,
        analysis_tables.folds,
        _classes,
        _matrices,
        _comparisons,
        _weakest,
    )
    makers = {
        "evaluation": evaluation,
        "threshold": (analysis_tables.threshold, _comparisons),
        "drift": (analysis_tables.drift_distances, analysis_tables.drift_changes),
        "learning_curve": (analysis_tables.curve,),
        "validation_curve": (analysis_tables.curve,),
        "bias_variance": (analysis_tables.bias_variance,),
        "leaks": (analysis_tables.leaks,),
    }[document["analysis"]]
    return (table for maker in makers for table in maker(document, limits) if table.rows)


def findings(document: Document, limits: DisplayLimits) -> list[str]:
    """The findings as lines, with alike ones together and the rule behind them last."""
    by_code, rules = defaultdict(list), []
    for finding in document["findings"]:
        code, message = finding["code"], finding["message"]
        if document["analysis"] == "validation_curve" and code in analysis_tables.FIT_CODES:
            continue  # The curve's table shows these.
        if code == "weak_slice":
            continue  # So does the table of the weakest slices.
        in_slice = SLICE.cell(finding) if document["analysis"] == "drift" else ""
        where = ", ".join(filter(None, [cells.model_name(document, finding), in_slice]))
        if code == "rule":
            rules.append(f"rule: {message}")
        else:
            by_code[code].append(f"{where}: {message}" if where else message)
    shown = []
    for alike in by_code.values():
        shown += alike[: limits.slices] + omitted(len(alike), limits.slices, "such findings")
    return shown + rules


def _ranked(document: Document) -> list[Record]:
    """The leaderboard by the first metric. Two models need none beside their comparison."""
    records = document["leaderboard"] if len(document["models"]) > 2 else []
    return having(records, metric=records[0]["metric"]) if records else []


def _leaderboard(document: Document, limits: DisplayLimits) -> Iterator[Table]:
    if not (records := _ranked(document)):
        return

    def ranks(record: Record) -> str:
        low, high = record["rank_low"], record["rank_high"]
        return "" if low is None else str(low) if low == high else f"{low} to {high}"

    columns = [Column("rank", lambda each: str(each["rank"])), Column.model(document)]
    columns += [Column.number("value"), Column.interval(document), Column("could rank", ranks)]
    contenders = [record["model"] for record in having(records, rank_low=1)]
    results = having(primary(overall(document["results"])), metric=records[0]["metric"])
    notes = notes_of(document, results)
    if contenders[1:]:
        notes.insert(0, f"cannot be told from the best: {', '.join(contenders[1:])}")
    elif contenders:
        notes.insert(0, f"{contenders[0]} is the only one that could be the best")
    title = f"Leaderboard by {cells.quantity_name(records[0])}"
    yield Table(title, records, columns, notes, limit=(limits.rows, "models"))


def _metrics(document: Document, limits: DisplayLimits) -> Iterator[Table]:
    records = by_metric(primary(overall(document["results"])))
    if len(records) == len(_ranked(document)) and not document["weighted"]:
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
    title = "Pooled over all folds" if document["folds"] else ""
    yield Table(title, records, columns, notes_of(document, records))


def _classes(document: Document, limits: DisplayLimits) -> Iterator[Table]:
    by_class: dict[tuple[str, str], dict[str, Record]] = defaultdict(dict)
    for record in overall(document["results"]):
        if record["class"] is not None:
            by_class[record["class"], cells.model_name(document, record)][record["metric"]] = record
    if not by_class:
        return
    keys = list(by_class)
    metrics = list(by_class[keys[0]])[:3]

    def first_value(key: tuple[str, str]) -> float:
        value = by_class[key].get(metrics[0], {}).get("value")
        return math.inf if value is None else float(value)

    def values(metric: str) -> Column:
        return Column(metric, lambda key: cells.with_interval(by_class[key].get(metric)))

    if len(keys) > limits.classes:
        keys.sort(key=first_value)
    names = [
        Column("class", itemgetter(0), is_text=True),
        Column("model", itemgetter(1), is_text=True),
    ]
    limit = (limits.classes, f"shown, those with the lowest {metrics[0]}")
    yield Table("By class", keys, [*names, *map(values, metrics)], limit=limit, is_long=True)


def _matrices(document: Document, limits: DisplayLimits) -> Iterator[Table]:
    classes = document["classes"]
    thresholds = {model["name"]: model["threshold"] for model in document["models"]}
    shown = limits.matrices if len(classes) <= limits.classes else 0
    for record in overall(document["confusion"])[::-1][:shown]:
        threshold = thresholds[record["model"]]
        title = "Confusion matrix" + (f" of {record['model']}" if len(thresholds) > 1 else "")
        title += "" if threshold is None else f" at threshold {threshold:g}"
        pairs = zip(classes, record["matrix"], strict=True)
        columns = [Column("true \\ predicted", itemgetter(0), is_text=True)]
        columns += [Column(name, itemgetter(index)) for index, name in enumerate(classes, 1)]
        yield Table(title, [[name, *map(cells.amount, row)] for name, row in pairs], columns)


def _comparisons(document: Document, limits: DisplayLimits) -> Iterator[Table]:
    if not (records := primary(document["comparisons"])):
        return
    first, alpha = records[0], 1 - document["settings"]["confidence"]
    sliced = [record for record in records if record["slice"] and record["p_adjusted"] is not None]
    clear = [each for each in having(sliced, metric=first["metric"]) if each["p_adjusted"] < alpha]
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


def _weakest(document: Document, limits: DisplayLimits) -> Iterator[Table]:
    """Shows the slices that are clearly worse or, if none could be tested, those that look so."""
    alpha, records = 1 - document["settings"]["confidence"], document["weakest_slices"]
    tested = [each for each in records if each.get("p_adjusted") is not None]
    shown = [each for each in tested if each["p_adjusted"] < alpha] if tested else list(records)
    columns = [SLICE, Column.model(document), ROWS, METRIC, Column.number("value")]
    columns += [Column.interval(document), Column.number("rest")]
    columns.append(Column("adjusted p", lambda each: cells.p_value(each.get("p_adjusted"))))
    title = "Slices that are clearly worse" if tested else "Weakest slices, not tested"
    shown.sort(key=lambda each: each.get("p_adjusted") or 0)
    yield Table(title, shown, columns, limit=(limits.slices, "such slices"), is_long=True)
