"""Every option of the public functions and of the command line, each declared once.

A function takes `**arguments: Unpack[SomeOptions]`, which is what editors and mypy read. Its
defaults, its `help()` and its command's flags are all generated from the same fields. This module
imports nothing heavy, because `bulkmetrics --help` loads it.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal, TypedDict


@dataclass(frozen=True)
class Option:
    """In `help`, backquotes mark the name of another option, which becomes a flag in `--help`."""

    help: str
    default: Any = None


@dataclass(frozen=True)
class Flag:
    """How an option differs on the command line. Without one, it still gets a flag."""

    metavar: str | None = None
    help: str | None = None  # Replaces a help text that speaks of Python values.
    type: Any = None  # By default the option's own if that is a number or a bool, and else text.
    name: str | None = None


NO_FLAG = Flag(name="")
_COLUMN = Flag("COL")
_KEY = Flag("COL[,COL]")
_Names = str | Sequence[str] | None
_NAME_LISTS = Flag("A,B", type=list[str])
_Metric = str | Callable[..., Any]
_Metrics = _Metric | Mapping[str, _Metric | None]


class _Label(TypedDict, total=False):
    label: Annotated[
        Any,
        Option("The true class or target; several columns for a multilabel task."),
        Flag("COL", "The true class or target; A,B,C for multilabel.", list[str]),
    ]


class _Scores(TypedDict, total=False):
    score: Annotated[
        Any,
        Option("Binary scores, higher for positives. Several names are several models."),
        Flag("COL", type=list[str]),
    ]
    group: Annotated[
        Any,
        Option(
            "The query of a ranking, the problem of a mean's samples, or the unit of group_auc "
            "and group_mean."
        ),
        _COLUMN,
    ]


class _Predictions(TypedDict, total=False):
    class_scores: Annotated[
        Any,
        Option("One column for each class, an n x K array or a column of lists."),
        Flag("[MODEL=]A,B,C", "One column for each class, or one column of lists.", list[str]),
    ]
    prediction: Annotated[Any, Option("The predicted class or value."), Flag("COL", type=list[str])]


class _Count(TypedDict, total=False):
    count: Annotated[Any, Option("How many identical rows each one stands for."), _COLUMN]


class _Rows(_Count, total=False):
    weight: Annotated[Any, Option("The importance of each row."), _COLUMN]
    cluster: Annotated[Any, Option("Units to resample in place of rows, such as users."), _COLUMN]


class _SliceColumns(TypedDict, total=False):
    slices: Annotated[
        Any,
        Option("Columns to report by, where a tuple crosses its columns; or {name: array}."),
        Flag("COL[,COL]", "Report by this column or cross.", list[str], "--slice"),
    ]


class _Folds(TypedDict, total=False):
    fold: Annotated[Any, Option("The cross-validation fold of each prediction."), _COLUMN]
    repeat: Annotated[
        Any,
        Option("The repetition of the cross-validation. Pooled intervals then need `cluster`."),
        _COLUMN,
    ]


class _Models(TypedDict, total=False):
    value: Annotated[
        Any,
        Option("Any number for each row, to be averaged. Several names are several models."),
        Flag("COL", type=list[str]),
    ]
    model: Annotated[
        Any,
        Option("The column that names each row's model, such as filename; `id` pairs them."),
        _COLUMN,
    ]


class _Time(TypedDict, total=False):
    time: Annotated[
        Any,
        Option("Numbers or dates. Runs of neighbouring times are resampled together."),
        _COLUMN,
    ]


class _Dependence(_Time, total=False):
    training_run: Annotated[
        Any,
        Option("The column that names each row's training run. A model is the mean of its runs."),
        _COLUMN,
    ]


class Columns(_Label, _Scores, _Predictions, _Models, _Rows, _SliceColumns, _Folds, _Dependence):
    """The options that hold a value for each row."""


class _Task(TypedDict, total=False):
    task: Annotated[
        Literal["binary", "multiclass", "multilabel", "regression", "mean", "ranking"] | None,
        Option("Needed only where the other arguments leave it open."),
    ]


class _Binary(_Label, _Scores, _Task, total=False):
    positive: Annotated[
        Any,
        Option("Needed unless labels are true/false, yes/no, 0/1 or -1/1; also a good `value`."),
        Flag("LABEL"),
    ]
    logits: Annotated[bool, Option("The scores are logits.", False)]
    threshold: Annotated[
        float | Mapping[str, float] | None,
        Option("Positive means score >= threshold; 0.5 for probabilities and 0 for logits."),
        Flag("[MODEL=]T", type=list[str]),
    ]
    metrics: Annotated[
        _Metrics | Sequence[_Metrics] | None,
        Option('Names, "all", "default", or {name: formula or function}; or a list of these.'),
        Flag(
            "a,b",
            "Names, all, default, or formulas such as 'wer=sum(errors)/sum(words)'.",
            list[str],
        ),
    ]
    better: Annotated[
        Mapping[str, Literal["higher", "lower"]] | None,
        Option('{name: "higher" or "lower"}. A formula without one names no winner or weak slice.'),
        Flag("NAME=higher|lower", "Which values of a formula are better.", list[str]),
    ]


class _AnyTask(_Binary, _Predictions, total=False):
    classes: Annotated[
        Any,
        Option(
            "The label of each of `class_scores`; by default their names, else 0 to K - 1. "
            "{label: name} also gives the names to show."
        ),
        Flag(
            "a,b,c", "The label of each of `class_scores`; by default their names, else 0 to K - 1."
        ),
    ]
    average: Annotated[
        _Names, Option("Which of macro, micro, weighted and class; by default all."), Flag("a,b")
    ]


class _Slices(_SliceColumns, total=False):
    slice_expr: Annotated[
        Mapping[str, str] | None,
        Option("{name: SQL} of slices to compute."),
        Flag("NAME=SQL", "Report by a computed column.", list[str]),
    ]


class _Figures(TypedDict, total=False):
    curves: Annotated[
        bool | int | Literal["all"],
        Option(
            'ROC, PR and reliability curves: True, the most points, or "all" thresholds.', False
        ),
        Flag("N|all", "Add curves of at most N points to the JSON."),
    ]
    figures: Annotated[
        bool | None,
        Option(
            "Whether to compute what plot() and to_html() draw for the whole data. By default "
            "they are, unless `metrics` is given or `resamples` is 0."
        ),
        NO_FLAG,
    ]


class _Intervals(TypedDict, total=False):
    resamples: Annotated[int, Option("0 turns the bootstrap off.", 1000)]
    confidence: Annotated[float, Option("The level of the intervals.", 0.95)]
    seed: Annotated[int, Option("Gives the same intervals on every back end.", 0)]
    interval: Annotated[
        Literal["auto", "percentile", "bca", "wilson", "delong"],
        Option("By default it is chosen by the kind of metric and the size of the data.", "auto"),
    ]
    scheme: Annotated[
        Literal["poisson", "multinomial", "stratified"],
        Option("How resamples are drawn.", "poisson"),
    ]
    condense: Annotated[
        bool | Literal["auto"],
        Option(
            "Resample a few hundred sums in place of the rows. By default this is done in large "
            "slices, wherever it leaves the intervals as they are.",
            "auto",
        ),
        Flag(type=bool, name="--condense/--no-condense"),
    ]
    keep_resamples: Annotated[bool, Option("Keep each result's resampled values.", False)]


class _Input(TypedDict, total=False):
    missing: Annotated[
        Literal["error", "drop", "mask"],
        Option(
            "For rows with a missing value; mask drops just a missing multilabel cell.",
            "error",
        ),
    ]
    where: Annotated[
        str | None, Option("An SQL condition that rows must meet."), Flag("SQL", type=list[str])
    ]
    compute: Annotated[
        Mapping[str, str] | None,
        Option("{name: SQL} of columns to compute, which any argument may then name."),
        Flag("NAME=SQL", "A computed column, which any flag may then name.", list[str]),
    ]
    columns: Annotated[_Names, Option("The names of a text file that has no header."), Flag("A,B")]
    encoding: Annotated[str, Option("Of text files, such as cp1252 or utf-16.", "utf-8")]
    decimal: Annotated[
        Literal[".", ","] | None,
        Option("The decimal mark, where a text file leaves it in doubt."),
        Flag(".|,"),
    ]


class _Resources(TypedDict, total=False):
    device: Annotated[str, Option("auto, cpu, cuda or cuda:N.", "auto")]
    threads: Annotated[int | None, Option("By default one for each processor.")]
    memory_limit: Annotated[
        int | str | None,
        Option(
            "The most working memory, in bytes or like 4GB; by default what is free. A larger job "
            "runs in parts, with the same results. On a cluster it is for each worker."
        ),
        Flag("SIZE"),
    ]
    progress: Annotated[
        Callable[[float], object] | None,
        Option("Called about ten times a second with the share of the work that is done."),
        NO_FLAG,
    ]


class _Gates(TypedDict, total=False):
    require: Annotated[
        _Names,
        Option("Conditions whose outcome the report records, such as roc_auc.low>=0.8."),
        Flag("GATE", "Exit with 1 unless, say, 'roc_auc.low>=0.8'.", list[str]),
    ]
    min_rows: Annotated[
        int | None,
        Option("Smaller slices are exempt from gates and gaps. A search skips those under 30."),
    ]


class _Common(_Rows, _Intervals, _Input, _Resources, _Gates, total=False):
    labels_from: Annotated[
        Any,
        Option("Another table with the labels and weights, matched on `id` or else in order."),
        Flag("FILE"),
    ]
    id: Annotated[
        Any, Option("The columns that match rows to `labels_from`, or across `model`."), _KEY
    ]
    unmatched: Annotated[
        Literal["error", "drop"], Option("What to do about ids that only one table has.", "error")
    ]


class _Evaluation(_AnyTask, _Models, _Common, _Figures, total=False):
    ignore_label: Annotated[
        Any, Option("Leave out the rows of this class, such as padding."), Flag("LABEL")
    ]
    lower_is_better: Annotated[
        bool, Option("The `value` is a loss or a cost, or a lower `score` ranks first.", False)
    ]
    class_axis: Annotated[
        int | None, Option("The axis of the classes in arrays of scores or one-hot masks.")
    ]
    gain: Annotated[
        Literal["linear", "exponential"],
        Option("In NDCG, a grade gains itself, or 2 to its power less 1.", "linear"),
    ]
    relevant_from: Annotated[
        float, Option("The least grade that counts as relevant, apart from in NDCG.", 1)
    ]


class AccumulatorOptions(_Evaluation, _Slices, _Folds, _Dependence, total=False):
    compare: Annotated[
        Literal["first", "best", "all"],
        Option(
            "What each model is compared with, where the first metric says which is best.", "first"
        ),
    ]
    macro_over: Annotated[
        str | None,
        Option("A slice column, such as a suite's task. Overall results become means over it."),
        _COLUMN,
    ]
    gaps: Annotated[
        bool, Option("Measure how far apart the slices of each of `slices` are.", False)
    ]
    bands: Annotated[
        bool | int,
        Option("Pointwise bands for the ROC and PR curves: True, or the grid size.", False),
        Flag("N", "Add pointwise bands on a grid of N points to the JSON.", int),
    ]
    train_rows: Annotated[
        float | None,
        Option("For comparing models, a fold's training rows; by default the rest of its repeat."),
        Flag("N"),
    ]


class EvaluateOptions(AccumulatorOptions, total=False):
    scheduler: Annotated[
        Any,
        Option("A Dask cluster's address or Client; for a Dask DataFrame, by default the current."),
        Flag("ADDRESS", "Run on this Dask cluster, whose workers can read the files."),
    ]
    qrels: Annotated[
        Any,
        Option("Relevance judgements, as a file or a dict; the data is then runs."),
        Flag("FILE"),
    ]


# An estimator supplies these options itself, or has no table for them to refer to.
NOT_WITH_ESTIMATOR = (
    *("label", "score", "class_scores", "prediction", "classes", "fold", "repeat", "logits"),
    *(
        "where",
        "compute",
        "slice_expr",
        "class_axis",
        "labels_from",
        "id",
        "value",
        "model",
        "qrels",
    ),
    *("lower_is_better", "gain", "relevant_from", "time", "training_run"),
)


class ThresholdOptions(_Binary, _Slices, _Common, _Figures, total=False):
    cost_fp: Annotated[float, Option("The cost of a false positive.", 1)]
    cost_fn: Annotated[float, Option("The cost of a false negative.", 1)]
    beta: Annotated[float | None, Option("Choose for the best F-beta in place of the least cost.")]
    min_precision: Annotated[
        float | None, Option("Choose for the most recall with at least this precision.")
    ]
    min_recall: Annotated[
        float | None, Option("Choose for the most precision with at least this recall.")
    ]
    test: Annotated[
        Any,
        Option("Another table with the same columns, to judge the threshold on, not out of bag."),
        Flag("FILE", type=list[str]),
    ]


class _Categorical(TypedDict, total=False):
    categorical: Annotated[
        _Names, Option("Features that are categories although numbers."), _NAME_LISTS
    ]


class DriftOptions(_AnyTask, _Slices, _Common, _Categorical, _Time, total=False):
    features: Annotated[_Names, Option("Columns to compare; * matches any text."), _NAME_LISTS]
    window: Annotated[
        str | None,
        Option("A column, or a name in `slice_expr`, that divides the current data into periods."),
        _COLUMN,
    ]
    bins: Annotated[int, Option("For the PSI of numbers, at the reference's quantiles.", 10)]


class SliceSearchOptions(_Evaluation, _Categorical, total=False):
    features: Annotated[
        Any,
        Option(
            "The columns to search, by default all others; * matches any text. Or {name: array}.",
            "*",
        ),
        Flag("A,B", "The columns to search, by default all others; * matches any text.", list[str]),
    ]
    depth: Annotated[int, Option("The most conditions in a slice, from 1 to 3.", 3)]
    top: Annotated[int, Option("The most slices to list for each model.", 10)]


class _Curve(_AnyTask, _Folds, _Common, total=False):
    split: Annotated[Any, Option('The column that says "train" or "validation".'), _COLUMN]


class LearningCurveOptions(_Curve, total=False):
    size: Annotated[Any, Option("How many rows each prediction's model was trained on."), _COLUMN]


class ValidationCurveOptions(_Curve, total=False):
    parameter: Annotated[Any, Option("The hyperparameter's value for each prediction."), _COLUMN]
    simpler: Annotated[
        Literal["auto", "lower", "higher"],
        Option("Which values give simpler models; by default the end that trains worse.", "auto"),
    ]


class _Runs(TypedDict):
    runs: Annotated[
        Any,
        Option("A rows x runs matrix of predictions, or its columns' names; * matches any text."),
        Flag("A,B,C", "Each run's predictions, where * matches any text.", list[str]),
    ]


class BiasVarianceOptions(_Label, _Slices, _Common, _Runs, total=False):
    loss: Annotated[
        Literal["squared", "zero_one"] | None,
        Option("Needed where the labels leave it open whether they are classes."),
    ]


class LeakOptions(_Label, _Task, _Count, _Input, _Resources, _Gates, _Categorical, total=False):
    id: Annotated[_Names, Option("The columns whose values no tables should share."), _KEY]
    features: Annotated[
        str | Sequence[str],
        Option("The first table's columns to check, by default all; * matches any text.", "*"),
        _NAME_LISTS,
    ]
