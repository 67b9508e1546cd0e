"""The tables of classes. Of many classes they show the worst, and the pairs most often confused."""

import math
from collections import defaultdict
from collections.abc import Iterator
from operator import itemgetter

import numpy as np

from bulkmetrics import _core
from bulkmetrics._render import cells
from bulkmetrics._render.cells import Numbers
from bulkmetrics._render.selection import Document, Record, overall, ranked
from bulkmetrics._render.table import Column, DisplayLimits, Table

_MAX_MATRIX_CLASSES = 10


def by_class(document: Document, limits: DisplayLimits) -> Iterator[Table]:
    records: dict[tuple[str, str], dict[str, Record]] = defaultdict(dict)
    for record in overall(document["results"]):
        if record["class"] is not None:
            records[record["class"], cells.model_name(document, record)][record["metric"]] = record
    if not records:
        return
    keys = list(records)
    metrics = list(records[keys[0]])[:3]
    sign = -1 if _core.is_loss(metrics[0]) else 1

    def quality(key: tuple[str, str]) -> float:
        value = records[key].get(metrics[0], {}).get("value")
        return math.inf if value is None else sign * float(value)

    def values(metric: str) -> Column:
        return Column(metric, lambda key: cells.estimate(records[key].get(metric)))

    title = "By class"
    if len(keys) > limits.classes:
        keys.sort(key=quality)
        title = f"Worst classes by {metrics[0]}"
    names = [
        Column("class", itemgetter(0), is_text=True),
        Column("model", itemgetter(1), is_text=True),
    ]
    limit = (limits.classes, "classes" if len(document["models"]) == 1 else "classes of models")
    yield Table(title, keys, [*names, *map(values, metrics)], limit=limit)


def confusion(document: Document, limits: DisplayLimits) -> Iterator[Table]:
    """Shows the best model's first, or else the last one's."""
    best = [record["model"] for record in ranked(document, 2)[:1]]
    records = overall(document["confusion"])[::-1]
    records.sort(key=lambda each: each["model"] not in best)
    if len(document["classes"]) > min(limits.classes, _MAX_MATRIX_CLASSES):
        yield from (_confused_pairs(document, record, limits) for record in records[:1])
    else:
        yield from (_matrix(document, record) for record in records[: limits.matrices])


def _of_model(document: Document, record: Record) -> str:
    return f" of {record['model']}" if len(document["models"]) > 1 else ""


def _amount(value: float, matrix: np.ndarray) -> str | Numbers:
    is_whole = np.array_equal(matrix, matrix.round())
    return cells.amount(value) if is_whole else Numbers("{}", (value,))


def _matrix(document: Document, record: Record) -> Table:
    classes, matrix = document["classes"], record["matrix"]
    threshold = {model["name"]: model["threshold"] for model in document["models"]}[record["model"]]
    title = f"Confusion matrix{_of_model(document, record)}"
    title += "" if threshold is None else f" at threshold {threshold:g}"
    columns = [Column("true \\ predicted", itemgetter(0), is_text=True)]
    columns += [Column(name, itemgetter(index)) for index, name in enumerate(classes, 1)]
    rows = zip(classes, matrix, strict=True)
    return Table(
        title, [[name, *(_amount(each, matrix) for each in row)] for name, row in rows], columns
    )


def _confused_pairs(document: Document, record: Record, limits: DisplayLimits) -> Table:
    classes, matrix = document["classes"], record["matrix"]
    true, predicted = np.nonzero(matrix * ~np.eye(len(classes), dtype=bool))
    amounts = matrix[true, predicted]
    order = np.argsort(-amounts, kind="stable")
    columns = [
        Column("true class", lambda pair: classes[true[pair]], is_text=True),
        Column("predicted as", lambda pair: classes[predicted[pair]], is_text=True),
        Column(
            "weight" if document["weighted"] else "rows",
            lambda pair: _amount(amounts[pair], amounts),
        ),
    ]
    title = f"Most confused pairs{_of_model(document, record)}"
    return Table(title, order.tolist(), columns, limit=(limits.classes, "confused pairs"))
