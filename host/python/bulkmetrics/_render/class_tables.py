"""The tables of classes. Of many classes they show the worst, and the pairs most often confused."""

from collections.abc import Iterator
from operator import itemgetter

import numpy as np

from bulkmetrics._render import cells, selection
from bulkmetrics._render.cells import Numbers
from bulkmetrics._render.selection import Document, Record, overall, ranked
from bulkmetrics._render.table import Column, DisplayLimits, Table

_MAX_MATRIX_CLASSES = 10
_MAX_LISTED = 20  # Longer lists start with the worst classes, and end after so many pairs.


def by_class(document: Document, limits: DisplayLimits) -> Iterator[Table]:
    if not (results := selection.of_each_class(document)):
        return
    records = {(each["model"], each["class"], each["metric"]): each for each in results}
    metrics = list(dict.fromkeys(each["metric"] for each in results))[:3]
    firsts = selection.having(results, metric=metrics[0])

    def values(metric: str) -> Column:
        return Column(
            metric, lambda each: cells.estimate(records.get((each["model"], each["class"], metric)))
        )

    title = "By class"
    if len(firsts) > min(limits.classes, _MAX_LISTED):
        title, firsts = f"Worst classes by {metrics[0]}", selection.worst_first(firsts)
    names = [Column("class", itemgetter("class"), is_text=True), Column.model(document)]
    limit = (limits.classes, "classes" if len(document["models"]) == 1 else "classes of models")
    yield Table(title, firsts, [*names, *map(values, metrics)], limit=limit)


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
    return Table(
        title,
        order.tolist()[: _MAX_LISTED if limits.classes >= len(classes) else None],
        columns,
        limit=(limits.classes, "confused pairs"),
    )
