"""Which tables a report has, and in what order. Every form of the report shows these."""

from collections.abc import Iterable, Iterator
from typing import Any

from bulkmetrics._render import analysis_tables, class_tables, model_tables, slice_tables
from bulkmetrics._render.selection import Document
from bulkmetrics._render.table import DisplayLimits, Omission, Table

TITLES = {
    "evaluation": "Evaluation report",
    "threshold": "Threshold report",
    "drift": "Drift report",
    "learning_curve": "Learning curve",
    "validation_curve": "Validation curve",
    "bias_variance": "Bias and variance",
    "leaks": "Leak check",
}


def leading_tables(document: Document, limits: DisplayLimits) -> Iterator[Table]:
    """These come first, and on the page the plots of the models and slices follow them."""
    makers = (model_tables.leaderboard, slice_tables.found, slice_tables.by_slice)
    return _made(makers if document["analysis"] == "evaluation" else (), document, limits)


def other_tables(document: Document, limits: DisplayLimits) -> Iterator[Table]:
    evaluation = (
        model_tables.metrics,
        model_tables.comparisons,
        slice_tables.gaps,
        model_tables.gains,
        analysis_tables.folds,
        class_tables.by_class,
        class_tables.confusion,
    )
    makers = {
        "evaluation": evaluation,
        "threshold": (analysis_tables.threshold, model_tables.comparisons),
        "drift": (analysis_tables.drift_distances, analysis_tables.drift_changes),
        "learning_curve": (analysis_tables.curve,),
        "validation_curve": (analysis_tables.curve,),
        "bias_variance": (analysis_tables.bias_variance,),
        "leaks": (analysis_tables.leaks,),
    }[document["analysis"]]
    return _made(makers, document, limits)


def _made(makers: Iterable[Any], document: Document, limits: DisplayLimits) -> Iterator[Table]:
    for table in (table for maker in makers for table in maker(document, limits) if table.rows):
        table.notes = [
            f"{note}; {limits.elsewhere}" if isinstance(note, Omission) else note
            for note in table.notes
        ]
        yield table


def tables(document: Document, limits: DisplayLimits) -> list[Table]:
    return [*leading_tables(document, limits), *other_tables(document, limits)]
