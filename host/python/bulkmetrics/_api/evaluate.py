"""`bulkmetrics.evaluate`."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

from bulkmetrics._errors import suggestion
from bulkmetrics._io.load import loaded
from bulkmetrics._io.tables import is_dask
from bulkmetrics._report import Report
from bulkmetrics._run.call import Call
from bulkmetrics._run.stream import Stream
from bulkmetrics._shared import SHARED


def evaluate(
    data: Any = None,
    *,
    label: Any = None,
    score: Any = None,
    class_scores: Any = None,
    classes: Any = None,
    prediction: Any = None,
    task: Literal["binary", "multiclass", "multilabel", "regression"] | None = None,
    positive: Any = None,
    logits: bool = False,
    threshold: float | Mapping[str, float] | None = None,
    weight: Any = None,
    count: Any = None,
    slices: Any = None,
    slice_expr: Mapping[str, str] | None = None,
    fold: Any = None,
    repeat: Any = None,
    train_rows: float | None = None,
    cluster: Any = None,
    group: Any = None,
    metrics: str | Sequence[str] | None = None,
    average: str | Sequence[str] | None = None,
    resamples: int = 1000,
    confidence: float = 0.95,
    seed: int = 0,
    interval: Literal["auto", "percentile", "bca", "wilson", "delong"] = "auto",
    scheme: Literal["poisson", "multinomial", "stratified"] = "poisson",
    curves: bool | int | Literal["all"] = False,
    bands: bool | int = False,
    figures: bool | None = None,
    keep_resamples: bool = False,
    missing: Literal["error", "drop"] = "error",
    where: str | None = None,
    labels_from: Any = None,
    id: str | None = None,
    encoding: str = "utf-8",
    decimal: Literal[".", ","] | None = None,
    device: str = "auto",
    threads: int | None = None,
    memory_limit: int | str | None = None,
    scheduler: Any = None,
    progress: Callable[[float], object] | None = None,
) -> Report:
    """Compute metrics with confidence intervals, overall and for each slice.

    Column arguments are arrays or, with `data`, column names. `score`, `class_scores`,
    `prediction` and `threshold` also take `{model name: ...}`; each later model is compared with
    the first on the same resamples.

    Args:
        data: A table, a Dask DataFrame, a path, a glob, a folder or a list of paths.
        label: The true class or target; several columns for a multilabel task.
        score: Binary scores, higher for positives. Several names are several models.
        class_scores: One column for each class, an n x K array or a column of lists.
        classes: The label of each of those columns; by default their names, else 0 to K - 1.
        prediction: The predicted class or value.
        task: Needed only where the other arguments leave it open.
        positive: Needed unless labels are true/false, yes/no, 0/1 or -1/1.
        logits: Whether the scores are logits.
        threshold: Positive means score >= threshold; 0.5 for probabilities and 0 for logits.
        weight: The importance of each row.
        count: How many identical rows each one stands for.
        slices: Columns to report by, where a tuple crosses its columns; or `{name: array}`.
        slice_expr: `{name: SQL}` of slices to compute.
        fold: The cross-validation fold of each out-of-fold prediction.
        repeat: The repetition of the cross-validation. Pooled intervals then need `cluster`.
        train_rows: For comparing models across folds, the rows that each was trained on. By
            default those of the other folds in its repeat.
        cluster: The unit to resample in place of rows, such as a user.
        group: The unit within which `group_auc` ranks.
        metrics: Names, "all" or "default".
        average: Which of "macro", "micro", "weighted" and "class" to compute; by default all.
        resamples: 0 turns the bootstrap off.
        confidence: The level of the intervals.
        seed: Gives the same intervals on every back end.
        interval: "auto" is Wilson for plain proportions, BCa for small data, else percentile.
        scheme: How resamples are drawn.
        curves: ROC, PR and reliability curves: True, the most points, or "all" thresholds.
        bands: Pointwise confidence bands for the ROC and PR curves: True, or the grid size.
        figures: Whether to compute what `plot` and `to_html` draw for the whole data. By default
            they are, unless `metrics` is given or `resamples` is 0.
        keep_resamples: Whether each result keeps its resampled values.
        missing: What to do about rows with a missing value.
        where: An SQL condition on the rows of `data`.
        labels_from: Another table or file with the labels and weights, matched on `id`.
        id: The column that matches rows to `labels_from`.
        encoding: Of CSV files.
        decimal: The decimal mark of text files, where they leave it in doubt.
        device: "auto", "cpu", "cuda" or "cuda:N".
        threads: By default one for each processor.
        memory_limit: The most working memory, in bytes or like "4GB"; by default what is free. A
            larger job runs in parts, with the same results. On a cluster it is for each worker.
        scheduler: The address or `Client` of a Dask cluster to run on. For a Dask DataFrame it is
            by default the current client.
        progress: Called about ten times a second with the share of the work that is done.

    Raises:
        InputError: The message names the column and the row at fault.
        DeviceError: A CUDA call failed on a GPU that was asked for or holds the data.
        StorageError: The temporary folder has no room for the rows that do not fit in memory.
    """
    call = Call(dict(locals()))
    if scheduler is not None or is_dask(data):
        from bulkmetrics._run.dask import evaluate_partitions

        return evaluate_partitions(call, data)
    request = call.request(data is not None)
    stream = Stream(call)
    with loaded(data, request, call.reading, stream.add) as origin:
        return stream.evaluate(request, origin)


def shared_call(entry: str, given: Mapping[str, Any]) -> Call:
    """A call with the arguments that an entry point shares with `evaluate`, and their defaults."""
    for name in given.keys() - SHARED[entry]:
        hint = f"; {suggestion(name, SHARED[entry])}" if name not in SHARED["evaluate"] else ""
        raise TypeError(f"there is no argument {name!r} here{hint}")
    return Call({**(evaluate.__kwdefaults__ or {}), **given})
