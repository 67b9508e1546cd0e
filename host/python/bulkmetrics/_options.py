"""The command line's flags. Each is named after the argument that it stands for."""

from typing import Annotated, Any

from typer import Option

_Text = str | None
_Texts = list[str] | None
_Number = float | None
REQUIRED = ...


def _flag(kind: Any, default: Any, metavar: str | None, help: str, *names: str) -> tuple[Any, Any]:
    return Annotated[kind, Option(*names, metavar=metavar, help=help)], default


def _column(help: str) -> tuple[Any, Any]:
    return _flag(_Text, None, "COL", help)


def _switch(name: str, help: str) -> tuple[Any, Any]:
    return _flag(bool, False, None, help, name)


# Each one's annotation and default, in the order of the help.
FLAGS = {
    "label": _flag(_Texts, None, "COL", "The true class or target; A,B,C for multilabel."),
    "score": _flag(_Texts, None, "COL", "A binary score; repeat for several models."),
    "class_scores": _flag(
        _Texts,
        None,
        "[MODEL=]A,B,C",
        "One column for each class, or one column of lists; repeatable.",
    ),
    "classes": _flag(_Text, None, "a,b,c", "The label of each of those columns."),
    "prediction": _flag(_Texts, None, "COL", "The predicted class or value; repeatable."),
    "cost_fp": _flag(float, 1, None, "The cost of a false positive."),
    "cost_fn": _flag(float, 1, None, "The cost of a false negative."),
    "beta": _flag(_Number, None, None, "Choose for the best F-beta in place of the least cost."),
    "min_precision": _flag(_Number, None, None, "Choose for the most recall with this precision."),
    "min_recall": _flag(_Number, None, None, "Choose for the most precision with this recall."),
    "test": _flag(_Texts, None, "FILE", "Judge the threshold on these rows, not out of bag."),
    "features": _flag(
        _Texts, None, "A,B", "Feature columns, where * matches any text; repeatable."
    ),
    "categorical": _flag(_Texts, None, "A,B", "Features that are categories although numbers."),
    "window": _column("Compare each of these periods of CURRENT with the whole reference."),
    "bins": _flag(int, 10, None, "For the PSI of numbers, at the reference's quantiles."),
    "size": _column("The number of rows that each prediction's model was trained on."),
    "parameter": _column("The hyperparameter's value for each prediction."),
    "split": _column("Whether each prediction is of train or validation rows."),
    "simpler": _flag(str, "auto", None, "Which values give simpler models: auto, lower or higher."),
    "runs": _flag(
        list[str], REQUIRED, "A,B,C", "Each run's predictions, where * matches any text."
    ),
    "loss": _flag(_Text, None, None, "squared or zero_one."),
    "task": _flag(_Text, None, None, "binary, multiclass, multilabel or regression."),
    "positive": _flag(
        _Text, None, "LABEL", "Needed unless labels are true/false, yes/no, 0/1 or -1/1."
    ),
    "logits": _switch("--logits", "The scores are logits."),
    "threshold": _flag(
        _Texts, None, "[MODEL=]T", "Positive means score >= T; 0.5 for probabilities, 0 for logits."
    ),
    "weight": _column("The importance of each row."),
    "count": _column("How many identical rows each one stands for."),
    "slices": _flag(
        _Texts, None, "COL[,COL]", "Report by this column or cross; repeatable.", "--slice"
    ),
    "slice_expr": _flag(_Texts, None, "NAME=SQL", "Report by a computed column; repeatable."),
    "fold": _column("The cross-validation fold of each prediction."),
    "repeat": _column("The repetition of the cross-validation."),
    "train_rows": _flag(_Number, None, "N", "The training size, if not that of the other folds."),
    "cluster": _column("Resample these units in place of rows."),
    "group": _column("The unit within which group_auc ranks."),
    "metrics": _flag(_Texts, None, "a,b", "Metric names, or all."),
    "average": _flag(_Text, None, "a,b", "Which of macro, micro, weighted and class to compute."),
    "resamples": _flag(int, 1000, None, "0 turns the bootstrap off."),
    "confidence": _flag(float, 0.95, None, "The level of the intervals."),
    "seed": _flag(int, 0, None, "Gives the same intervals on every back end."),
    "interval": _flag(str, "auto", None, "auto, percentile, bca, wilson or delong."),
    "scheme": _flag(str, "poisson", None, "poisson, multinomial or stratified."),
    "curves": _flag(_Text, None, "N|all", "Add curves of at most N points to the JSON."),
    "bands": _flag(int | None, None, "N", "Add pointwise bands on a grid of N points to the JSON."),
    "keep_resamples": _switch("--keep-resamples", "Add the resampled values to the JSON."),
    "missing": _flag(str, "error", None, "error, or drop rows with a missing value."),
    "where": _flag(_Texts, None, "SQL", "Use only the rows that meet this; repeatable."),
    "labels_from": _flag(
        _Text, None, "FILE", "Take labels and weights from here, matched on --id."
    ),
    "id": _column("The column that matches rows between files."),
    "encoding": _flag(str, "utf-8", None, "Of CSV files: utf-8, utf-16 or latin-1."),
    "decimal": _flag(_Text, None, ".|,", "The decimal mark, where a file leaves it in doubt."),
    "device": _flag(str, "auto", None, "auto, cpu, cuda or cuda:N."),
    "threads": _flag(int | None, None, None, "By default one for each processor."),
    "memory_limit": _flag(
        _Text, None, "SIZE", "The most working memory, such as 4GB; by default what is free."
    ),
    "scheduler": _flag(
        _Text, None, "ADDRESS", "Run on this Dask cluster, whose workers can read the files."
    ),
    "format": _flag(str, "text", None, "text, json or csv, on standard output."),
    "html": _flag(_Text, None, "FILE", "Also write a page with figures."),
    "require": _flag(
        _Texts, None, "GATE", "Exit with 1 unless, say, 'roc_auc.low>=0.8'; repeatable."
    ),
}
