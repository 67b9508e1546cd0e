"""The tables of folds, and of the reports that do not come from `evaluate`."""

from collections import defaultdict
from collections.abc import Iterator
from operator import itemgetter

import numpy as np

from bulkmetrics import _core
from bulkmetrics._render import cells, selection
from bulkmetrics._render.cells import Numbers
from bulkmetrics._render.selection import DISTANCES, Document, Record, having, overall, primary
from bulkmetrics._render.table import METRIC, ROWS, SLICE, Column, DisplayLimits, Table, notes_of

FIT_CODES = ("overfitting", "underfitting", "good_fit", "fit_unknown")
_MAX_FOLD_COLUMNS = 4


def folds(document: Document, limits: DisplayLimits) -> Iterator[Table]:
    means = selection.by_metric(primary(document["folds"]))
    by_fold: dict[str, dict[tuple[str, str], Record]] = defaultdict(dict)
    for record in primary(document["results"]):
        if record["fold"] is not None:
            by_fold[record["fold"]][record["model"], record["metric"]] = record
    columns = [METRIC, Column.model(document), Column.number("mean")]
    columns.append(Column.number("std", "standard deviation"))
    columns.append(Column("folds", lambda mean: f"{mean['count']} of {len(by_fold)}"))
    yield Table("Across folds", means, columns)

    def values(mean: Record) -> Column:
        key, header = (mean["model"], mean["metric"]), cells.metric_of_model(document, mean)
        return Column(header, lambda each: Numbers.of(by_fold[each["fold"]][key], "value"))

    firsts = [next(iter(records.values())) for records in by_fold.values()]
    columns = [Column("fold", itemgetter("fold"), is_text=True), ROWS]
    columns += map(values, means[:_MAX_FOLD_COLUMNS])
    yield Table("Each fold", firsts, columns, limit=(limits.rows, "folds"), is_long=True)

    columns = [METRIC, Column.model(document)]
    for field in ("apparent", "out_of_bag", "no_information"):
        columns.append(Column.number(field, field.replace("_", " ")))
    columns += [Column.number("point632", ".632"), Column.number("point632_plus", ".632+")]
    yield Table("Bootstrap estimates", primary(document["estimates_632"]), columns)


def chosen_value(record: Record) -> str:
    """Writes a threshold in full, since a rounded one may flag other rows."""
    value = record["value"]
    if value is None or record["metric"] != "threshold":
        return cells.number(value)
    with np.errstate(over="ignore"):
        return str(np.float32(value)) if float(np.float32(value)) == value else repr(value)


def _chosen_interval(record: Record) -> str:
    """Each row has a unit of its own, and thresholds near 1 need many digits to tell them apart."""
    numbers = Numbers.of(record, None, limits=True)
    is_point = record["metric"] == "threshold" and not numbers.width
    return numbers.text(".9g" if is_point else cells.style_of([numbers]))


def _goal(settings: Record) -> str:
    costs = "a false positive costs {cost_fp:g} and a false negative {cost_fn:g}".format(**settings)
    for name, text in (
        ("beta", "the best F{:g}"),
        ("min_precision", "the most recall at a precision of {:g}"),
        ("min_recall", "the most precision at a recall of {:g}"),
    ):
        if settings[name] is not None:
            return f"Threshold for {text.format(settings[name])}; {costs}"
    return f"Cheapest threshold when {costs}"


def threshold(document: Document, limits: DisplayLimits) -> Iterator[Table]:
    results = document["results"]
    has_test = any(each["metric"].startswith("test_") for each in results)
    prefix, held_out = ("test_", "on test rows") if has_test else ("out_of_bag_", "out of bag")
    found = {(cells.slice_name(each), each["model"], each["metric"]): each for each in results}

    def beside(record: Record, metric: str) -> Record:
        """Another metric of the same model and slice; empty if the report lacks it."""
        other: Record = found.get((cells.slice_name(record), record["model"], metric), {})
        return other

    defaults = [model["threshold"] for model in document["models"]]
    if against := " or ".join(dict.fromkeys(f"{each:g}" for each in defaults if each is not None)):
        note = f"costs are totals, and the saving is against a threshold of {against}"
    else:
        note = "costs are totals; there is no default threshold to count a saving from"
    whole = [record for record in overall(results) if not record["metric"].startswith(prefix)]
    columns = [
        Column("", itemgetter("metric"), is_text=True),
        Column.model(document),
        Column("where chosen", chosen_value),
        Column(cells.interval_title(document), _chosen_interval),
        Column(held_out, lambda each: cells.with_interval(beside(each, prefix + each["metric"]))),
    ]
    yield Table(_goal(document["settings"]), whole, columns, [note, *notes_of(document, whole)])

    sliced = [record for record in having(results, metric="threshold") if record["slice"]]
    columns = [
        SLICE,
        Column.model(document),
        ROWS,
        Column("threshold", chosen_value),
        Column.interval(document),
        Column("cost", lambda each: Numbers.of(beside(each, "cost"), "value")),
        Column(held_out, lambda each: cells.estimate(beside(each, prefix + "cost"))),
    ]
    yield Table("By slice", sliced, columns, limit=(limits.rows, "thresholds"), is_long=True)


def _distance_column(metric: str) -> Column:
    def cell(group: dict[str, Record]) -> Numbers:
        if group.get(metric, {}).get("noise") is None:
            return Numbers.of(group.get(metric), "value")
        return Numbers("{} ({})", (group[metric]["value"], group[metric]["noise"]))

    return Column(metric, cell)


def drift_distances(document: Document, limits: DisplayLimits) -> Iterator[Table]:
    def beyond_noise(group: dict[str, Record]) -> float:
        return float((group["psi"]["value"] or 0) - (group["psi"]["noise"] or 0))

    groups = sorted(selection.distances(document), key=beyond_noise, reverse=True)
    whole = [group for group in groups if not group["psi"]["slice"]]
    sliced = [group for group in groups if group["psi"]["slice"]]
    columns = [
        Column("slice", lambda group: SLICE.cell(group["psi"]), is_text=True),
        Column("column", lambda group: cells.subject_name(group["psi"]), is_text=True),
        *map(_distance_column, DISTANCES),
    ]
    percent, limit = 100 * document["settings"]["confidence"], (limits.rows, "columns")
    note = f"in brackets, what noise alone stays below {percent:g}% of the time"
    yield Table("Distance from the reference", whole, columns, [note], limit)
    yield Table("Furthest slices and windows", sliced, columns, limit=limit, is_long=True)


def drift_changes(document: Document, limits: DisplayLimits) -> Iterator[Table]:
    def evidence(record: Record) -> tuple[float, float]:
        change = record["change"]
        return 1 if change["p_value"] is None else change["p_value"], -abs(change["value"] or 0)

    # The engine gives one comparison for each result that is no distance, in the same order.
    measured = [record for record in document["results"] if record["metric"] not in DISTANCES]
    pairs = zip(measured, document["comparisons"], strict=True)
    records: list[Record] = [record | {"change": change} for record, change in pairs]
    first = set(map(id, primary(records)))
    whole = [each for each in overall(records) if id(each) in first or each["model"] is None]
    main = next((record["metric"] for record in whole if record["model"] is not None), None)
    sliced = sorted(
        filter(itemgetter("slice"), having(primary(records), metric=main)), key=evidence
    )
    columns = [
        SLICE,
        METRIC,
        Column.model(document),
        Column.number("reference"),
        Column.number("value", "current"),
        Column("change", lambda each: Numbers.of(each["change"], "value")),
        Column(
            cells.interval_title(document),
            lambda each: Numbers.of(each["change"], None, limits=True),
        ),
        Column("Holm p", lambda each: cells.p_value(each["change"]["p_adjusted"])),
    ]
    limit = (limits.rows, "changes")
    yield Table("Labels and quality", whole, columns, limit=limit)
    yield Table("Clearest changes in slices and windows", sliced, columns, [], limit, is_long=True)


def curve(document: Document, limits: DisplayLimits) -> Iterator[Table]:
    fits = {
        (finding["model"], cells.slice_name(finding)): finding["code"].replace("_", " ")
        for finding in document["findings"]
        if document["analysis"] == "validation_curve" and finding["code"] in FIT_CODES
    }

    def fit_at(validation: Record) -> str:
        return str(fits.get((validation["model"], cells.slice_name(validation)), ""))

    parameter = next(iter(document["results"][0]["slice"]))
    columns = [
        Column(parameter, lambda point: point[0]["slice"][parameter], is_text=True),
        Column("training", lambda point: cells.estimate(point[0])),
        Column("validation", lambda point: cells.estimate(point[1])),
        Column("reading", lambda point: fit_at(point[1]), is_text=True),
    ]
    for model, points in selection.curve_points(document).items():
        title = f"{cells.quantity_name(points[0][1])} of {model}"
        if points[0][1]["interval"]:
            title += f", with its {cells.interval_title(document)}"
        # The note of a mean over folds says how many there were.
        means = [each for point in points for each in point if each["interval"] == "student_t"]
        yield Table(title, points, columns, list(dict.fromkeys(mean["note"] for mean in means)))


def _value_column(metric: str) -> Column:
    """For a table whose items are records by metric."""
    return Column(metric, lambda item: Numbers.of(item.get(metric), "value"))


def bias_variance(document: Document, limits: DisplayLimits) -> Iterator[Table]:
    whole = overall(document["results"])
    title = "0-1 loss" if _core.TaskTraits(document["task"]).has_classes else "Squared loss"
    columns = [Column("part", itemgetter("metric"), is_text=True), Column.number("value")]
    yield Table(title, whole, [*columns, Column.interval(document)], notes_of(document, whole))

    # Each item is the slice's first record, with all its records added under their metrics' names.
    by_slice: dict[str, dict[str, Record]] = {}
    for record in filter(itemgetter("slice"), document["results"]):
        by_slice.setdefault(cells.slice_name(record), dict(record))[record["metric"]] = record
    columns = [SLICE, ROWS, *(_value_column(record["metric"]) for record in whole)]
    yield Table(
        "By slice", [*by_slice.values()], columns, [], (limits.rows, "slices"), is_long=True
    )


def leaks(document: Document, limits: DisplayLimits) -> Iterator[Table]:
    pairs = [each for each in having(document["results"], metric="shared_ids") if each["slice"]]
    columns = [
        Column("first", lambda pair: pair["slice"]["first"], is_text=True),
        Column("second", lambda pair: pair["slice"]["second"], is_text=True),
        Column("shared", lambda pair: cells.amount(pair["value"])),
        Column("ids in second", ROWS.cell),
    ]
    yield Table("Shared ids", pairs, columns)
    columns = [Column("feature", lambda item: item["feature_r2"]["feature"], is_text=True)]
    columns += map(_value_column, ("feature_r2", "feature_auc"))
    features = selection.strongest_features(document)
    yield Table("Each feature alone", features, columns, limit=(limits.rows, "features"))
