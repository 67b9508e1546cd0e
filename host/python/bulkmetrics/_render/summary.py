"""What a reader sees first, as tables of text. The terminal and the HTML page both show these."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from bulkmetrics._render import analysis_tables
from bulkmetrics._render.cells import (
    DisplayLimits,
    Document,
    Record,
    Table,
    amount,
    by_metric,
    interval,
    interval_title,
    model_name,
    notes_of,
    number,
    omitted,
    overall,
    p_value,
    primary,
    quantity_name,
    slice_name,
    with_interval,
)

_METHODS = {"percentile": "percentile", "bca": "BCa", "wilson": "Wilson", "delong": "DeLong"}


_TITLES = {
    "evaluation": "Evaluation report",
    "threshold": "Threshold report",
    "drift": "Drift report",
    "learning_curve": "Learning curve",
    "validation_curve": "Validation curve",
    "bias_variance": "Bias and variance",
    "leaks": "Leak check",
}


def title(document: Document) -> str:
    return _TITLES[document["analysis"]]


def headline(document: Document) -> str:
    analysis, settings = document["analysis"], document["settings"]
    if analysis == "leaks":
        rows = [f"{record['rows']:,} rows" for record in document["results"] if "feature" in record]
        return ", ".join(["leak check", *rows[:1]])
    first = document["results"][0]
    parts = [document["task"]] if "label" in settings["columns"] else ["no labels"]
    is_curve = analysis.endswith("_curve")
    if not is_curve:
        parts.append(f"{first['rows']:,} {'current ' if analysis == 'drift' else ''}rows")
    if document["weighted"] and not is_curve:
        parts.append(f"total weight {amount(first['weight'])}")
    if document["task"] == "binary" and document["classes"]:
        parts.append(f'positive class "{document["classes"][1]}"')
    elif document["classes"]:
        parts.append(f"{len(document['classes']):,} classes")
    if any(record["valid_resamples"] is not None for record in document["results"]):
        units = " of clusters" if "cluster" in settings["columns"] else ""
        parts.append(f"{settings['resamples']:,} {settings['scheme']} resamples{units}")
    return ", ".join(parts)


def backend_line(document: Document) -> str:
    note = document["backend_note"]
    return f"back end: {document['backend']}" + (f" ({note})" if note else "")


def tables(document: Document, limits: DisplayLimits) -> Iterator[Table]:
    """Those that have rows, less the columns that are empty throughout."""
    makers = {
        "evaluation": (
            _metrics,
            analysis_tables.folds,
            _classes,
            _matrices,
            _comparisons,
            _weakest,
        ),
        "threshold": (analysis_tables.threshold, _comparisons),
        "drift": (analysis_tables.drift,),
        "learning_curve": (analysis_tables.curve,),
        "validation_curve": (analysis_tables.curve,),
        "bias_variance": (analysis_tables.bias_variance,),
        "leaks": (analysis_tables.leaks,),
    }[document["analysis"]]
    for table in (table for maker in makers for table in maker(document, limits)):
        used = [
            index for index in range(len(table.header)) if any(row[index] for row in table.rows)
        ]
        if used:
            yield replace(
                table,
                header=[table.header[index] for index in used],
                rows=[[row[index] for index in used] for row in table.rows],
                text_columns=tuple(
                    new for new, old in enumerate(used) if old in table.text_columns
                ),
            )


def findings(document: Document, limits: DisplayLimits) -> list[str]:
    """In words, with the rule last. A validation curve's table already has its readings."""
    lines, rules = [], []
    for finding in document["findings"]:
        if document["analysis"] == "validation_curve" and "fit" in finding["code"]:
            continue
        scope = [model_name(document, finding)]
        if document["analysis"] == "drift" and finding["slice"]:
            scope.append(slice_name(finding))
        where = ", ".join(filter(None, scope))
        if finding["code"] == "rule":
            rules.append(f"rule: {finding['message']}")
        else:
            lines.append(
                (finding["code"], f"{where}: {finding['message']}" if where else finding["message"])
            )
    shown = []
    for code in dict(lines):
        alike = [text for own, text in lines if own == code]
        shown += alike[: limits.slices] + omitted(limits.slices, len(alike), "such findings")
    return shown + rules


def _metrics(document: Document, limits: DisplayLimits) -> Iterator[Table]:
    records = by_metric(primary(overall(document["results"])))
    rows = [
        [
            quantity_name(record),
            model_name(document, record),
            number(record["value"]),
            interval(record),
            _METHODS.get(record["interval"], ""),
            number(record["unweighted"]) if document["weighted"] else "",
        ]
        for record in records
    ]
    yield Table(
        "Pooled over all folds" if document["folds"] else "",
        ["metric", "model", "value", interval_title(document), "method", "unweighted"],
        rows,
        (0, 1, 4),
        notes_of(document, records),
    )


def _classes(document: Document, limits: DisplayLimits) -> Iterator[Table]:
    by_class: dict[tuple[str, str], dict[str, Record]] = defaultdict(dict)
    for record in overall(document["results"]):
        if record["class"] is not None:
            by_class[record["class"], model_name(document, record)][record["metric"]] = record
    metrics = list(next(iter(by_class.values()), []))[:3]
    keys = list(by_class)
    if len(keys) > limits.classes:
        values: dict[Any, Any] = {
            key: by_class[key].get(metrics[0], {}).get("value") for key in keys
        }
        keys = sorted(keys, key=lambda key: math.inf if values[key] is None else values[key])[
            : limits.classes
        ]
    rows = [
        [
            *key,
            *(with_interval(cell) if cell else "" for cell in map(by_class[key].get, metrics)),
        ]
        for key in keys
    ]
    notes = (
        omitted(len(keys), len(by_class), f"shown, those with the lowest {metrics[0]}")
        if keys
        else []
    )
    yield Table("By class", ["class", "model", *metrics], rows, (0, 1), notes, True)


def _matrices(document: Document, limits: DisplayLimits) -> Iterator[Table]:
    classes = document["classes"]
    thresholds = {model["name"]: model["threshold"] for model in document["models"]}
    shown = limits.matrices if len(classes) <= limits.classes else 0
    for record in overall(document["confusion"])[::-1][:shown]:
        threshold = thresholds[record["model"]]
        title = "Confusion matrix" + (f" of {record['model']}" if len(thresholds) > 1 else "")
        title += "" if threshold is None else f" at threshold {threshold:g}"
        rows = [
            [name, *map(amount, row)] for name, row in zip(classes, record["matrix"], strict=True)
        ]
        yield Table(title, ["true \\ predicted", *classes], rows)


def _comparisons(document: Document, limits: DisplayLimits) -> Iterator[Table]:
    records = primary(document["comparisons"])
    sliced = [record for record in records if record["slice"] and record["p_adjusted"] is not None]
    clear = [
        record for record in sliced if record["p_adjusted"] < 1 - document["settings"]["confidence"]
    ]
    clear = [
        record
        for record in clear
        if record["metric"] == records[0]["metric"] and not record["note"]
    ]
    clear.sort(
        key=lambda record: (record["value"] * (records[0]["value"] or 0) >= 0, record["p_value"])
    )
    rows = [
        [
            quantity_name(record),
            record["model"] if len(document["models"]) > 2 else "",
            slice_name(record) if clear else "",
            number(record["value"]),
            interval(record),
            p_value(record["p_value"]),
            p_value(record["p_adjusted"]) if sliced or len(document["models"]) > 2 else "",
        ]
        for record in overall(records) + clear[: limits.differences]
    ]
    names = [model["name"] for model in document["models"]]
    title = f"{names[1]} minus {names[0]}" if len(names) == 2 else f"Each model minus {names[0]}"
    header = ["metric", "model", "slice", "difference", interval_title(document), "p", "Holm p"]
    yield Table(
        title,
        header,
        rows,
        (0, 1, 2),
        list(dict.fromkeys(record["note"] for record in overall(records) if record["note"]))
        + omitted(limits.differences, len(clear), "slices with a clear difference"),
    )


def _weakest(document: Document, limits: DisplayLimits) -> Iterator[Table]:
    model = document["models"][-1]["name"]
    records = [record for record in document["weakest_slices"] if record["model"] == model][
        : limits.slices
    ]
    rows = [
        [
            slice_name(record),
            f"{record['rows']:,}",
            number(record["value"]),
            interval(record),
            number(record["rest"]),
            "" if record["z"] is None else f"{record['z']:.1f}",
        ]
        for record in records
    ]
    title = (
        "Weakest slices" + (f" of {model}" if len(document["models"]) > 1 else "") + ", by evidence"
    )
    yield Table(
        title,
        [
            "slice",
            "rows",
            quantity_name(records[0]) if records else "",
            interval_title(document),
            "rest",
            "z",
        ],
        rows,
        is_long=True,
    )
