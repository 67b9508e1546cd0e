"""`bulkmetrics.cross_validate`."""

from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from bulkmetrics._api.evaluate import evaluate
from bulkmetrics._options import NOT_WITH_ESTIMATOR, EvaluateOptions
from bulkmetrics._out_of_bag import OutOfBagBootstrap
from bulkmetrics._report import Report
from bulkmetrics._run.call import Call
from bulkmetrics._signatures import show_options

if TYPE_CHECKING:
    from bulkmetrics._api.fitting import Trainer

_MAX_MISMATCHED_VALUES = 2_000_000


@show_options(hidden=NOT_WITH_ESTIMATOR)
def cross_validate(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    cv: Any = 5,
    groups: Any = None,
    n_jobs: int | None = None,
    **arguments: Unpack[EvaluateOptions],
) -> Report:
    """Fit a fresh clone for each split, and evaluate all the held-out predictions in one call.

    The report has each fold's values, their mean and standard deviation in `folds`, and the pooled
    values. It needs scikit-learn. Columns have a value for each row of `X`, and are not passed to
    `fit`.

    Args:
        estimator: A scikit-learn estimator, or `{model name: estimator}` to compare several.
        X: The features, in any form that the estimator takes.
        y: The labels or targets.
        cv: Whatever scikit-learn takes: a number of folds, a splitter, or pairs of row numbers.
            With `OutOfBagBootstrap` the report also has `estimates_632`.
        groups: For the splitter. They are also the default `cluster`.
        n_jobs: How many fits run at once, as in scikit-learn.
    """
    from bulkmetrics._api.fitting import Trainer

    Call(EvaluateOptions, arguments)  # Refuses a wrong option before anything is trained.
    trainer = Trainer(estimator, X, y, cv, groups, n_jobs, arguments)
    trials = trainer.trials
    columns = trainer.columns(trials) | trainer.folds(trials)
    if "repeat" in columns and columns["cluster"] is None and columns.get("scheme") != "stratified":
        columns["cluster"] = np.concatenate([trial.test for trial in trials])
    is_bootstrap = isinstance(trainer.splitter, OutOfBagBootstrap)
    if is_bootstrap:  # Each resample is a repeat, even if it shares no test row with the last.
        sizes = [len(trial.test) for trial in trials]
        columns |= {"fold": None, "repeat": np.repeat(np.arange(1, len(trials) + 1), sizes)}
    if columns.get("train_rows") is None:
        columns["train_rows"] = trainer.train_rows()
    report = evaluate(**columns)
    if is_bootstrap:
        _add_632_estimates(report, trainer)
    return report


def _add_632_estimates(report: Report, trainer: "Trainer") -> None:
    from bulkmetrics._api.fitting import Trial

    rows = trainer.rows
    # Only the overall values are needed, so everything else is turned off.
    plain: dict[str, Any] = dict.fromkeys(
        ["slices", "cluster", "train_rows", "require", "macro_over"]
    )
    plain |= dict.fromkeys(["curves", "bands", "figures", "keep_resamples", "gaps"], False)
    plain |= {"resamples": 0, "interval": "auto"}
    # Gates and gaps may have added metrics, which these evaluations need too.
    rates = [gap.metric for gap in report.gaps if gap.metric in ("selection_rate", "recall", "fpr")]
    names = [name for name in report._settings["metrics"] if "=" not in name]
    plain["metrics"] = [trainer.arguments.get("metrics") or "default", *names, *rates]
    fitted = trainer.columns([Trial(rows, rows)]) | plain

    # The no-information value pairs each label with every prediction, or with a random few if that
    # would be too many.
    width = max(len(report.classes), 1)
    random = np.random.default_rng(trainer.arguments.get("seed", 0))
    order = random.permutation(rows)
    shifts = random.permutation(rows)[: max(_MAX_MISMATCHED_VALUES // (width * len(rows)), 1)]
    others = order[(rows + shifts[:, None]) % len(rows)].reshape(-1)
    mismatched = fitted | trainer.of_rows(np.tile(rows, len(shifts))) | plain
    mismatched["task"] = fitted["task"]
    for role in ("score", "class_scores", "prediction"):
        if fitted.get(role):
            mismatched[role] = {
                name: None if each is None else each[others] for name, each in fitted[role].items()
            }
    report._native.add_632_estimates(evaluate(**fitted)._native, evaluate(**mismatched)._native)
    del report._data  # The cached document lacks the new estimates.
    report._check_gates()
