"""Which tables a report has, and in what order. Every form of the report shows these."""

from collections.abc import Iterator

from bulkmetrics._render import analysis_tables, class_tables, model_tables, slice_tables
from bulkmetrics._render.selection import Document
from bulkmetrics._render.table import DisplayLimits, Table

TITLES = {
    "evaluation": "Evaluation report",
    "threshold": "Threshold report",
    "drift": "Drift report",
    "learning_curve": "Learning curve",
    "validation_curve": "Validation curve",
    "bias_variance": "Bias and variance",
    "leaks": "Leak check",
}


def tables_of_slices(document: Document, limits: DisplayLimits) -> Iterator[Table]:
    """These come first, and on the page the plots of the slices follow them."""
    is_evaluation = document["analysis"] == "evaluation"
    makers = (slice_tables.found, slice_tables.by_metric) if is_evaluation else ()
    return (table for maker in makers for table in maker(document, limits) if table.rows)


def other_tables(document: Document, limits: DisplayLimits) -> Iterator[Table]:
    evaluation = (
        model_tables.leaderboard,
        model_tables.metrics,
        model_tables.comparisons,
        slice_tables.gaps,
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
    return (table for maker in makers for table in maker(document, limits) if table.rows)


def tables(document: Document, limits: DisplayLimits) -> list[Table]:
    return [*tables_of_slices(document, limits), *other_tables(document, limits)]
