"""In every task, each option either changes the report or is refused."""

import numpy as np
import pandas as pd
import pytest

import bulkmetrics as bm
from bulkmetrics import _core
from bulkmetrics._options import EvaluateOptions
from bulkmetrics._signatures import declarations

RANDOM = np.random.default_rng(0)
ROWS = np.arange(240)
TABLE = pd.DataFrame(
    {name: RANDOM.random(240) for name in ("a", "b", "c", "d")}
    | {name: RANDOM.integers(0, 2, 240) for name in ("y", "z")}
    | {"k": RANDOM.integers(0, 3, 240), "j": RANDOM.integers(0, 3, 240), "row": ROWS}
    | {"q": ROWS // 4, "half": ROWS // 4 % 2, "third": ROWS // 4 % 3, "n": 1 + ROWS // 4 % 3}
)
TASKS = {
    "binary": {"label": "y", "score": "a"},
    "multiclass": {"label": "k", "prediction": "j"},
    "multilabel": {"label": ["y", "z"], "class_scores": ["a", "b"]},
    "regression": {"label": "a", "prediction": "b"},
    "mean": {"value": "a"},
    "ranking": {"label": "k", "score": "a", "group": "q"},
}
SECOND_MODEL = {"score": "c", "prediction": "y", "class_scores": ["c", "d"], "value": "c"}
# Each option's value, and those that it needs beside it to have anything to act on.
OPTIONS = {
    "positive": (0, {}),
    "logits": (True, {}),
    "threshold": (0.3, {}),
    "metrics": ("all", {}),
    "classes": ([2, 1, 0], {}),
    "class_axis": (1, {}),
    "average": ("micro", {}),
    "group": ("third", {}),
    "weight": ("n", {}),
    "count": ("n", {}),
    "cluster": ("third", {}),
    "time": ("third", {}),
    "fold": ("half", {}),
    "repeat": ("third", {"fold": "half", "cluster": "q"}),
    "train_rows": (9, {"fold": "half", "models": 2}),
    "model": ("half", {}),
    "training_run": ("half", {}),
    "id": ("half", {}),
    "labels_from": (TABLE[::-1], {}),
    "unmatched": ("drop", {}),
    "qrels": ({"1": {"1": 1}}, {}),
    "slices": ("half", {}),
    "slice_expr": ({"e": "half"}, {}),
    "compute": ({"a": "b * b", "j": "y"}, {}),
    "where": ("half = 1", {}),
    "ignore_label": (0, {}),
    "lower_is_better": (True, {"models": 2}),
    "gain": ("exponential", {}),
    "relevant_from": (2, {}),
    "compare": ("all", {"models": 3}),
    "gaps": (True, {"slices": "half"}),
    "macro_over": ("third", {"slices": "third"}),
    "better": ({"own": "lower"}, {"metrics": "own=mean(d)", "models": 2}),
    "min_rows": (1000, {"slices": "half", "gaps": True}),
    "require": ("accuracy>2", {}),
    "curves": (3, {}),
    "bands": (3, {}),
    "resamples": (50, {}),
    "confidence": (0.5, {}),
    "seed": (1, {}),
    "interval": ("percentile", {}),
    "scheme": ("multinomial", {}),
    "keep_resamples": (True, {}),
    "missing": ("drop", {"compute": {"w": "nullif(half, 0)"}, "weight": "w"}),
}
# These say what is evaluated, how text is decoded, or how fast and with which pictures it is done.
OTHERS = {
    *("task", "label", "score", "class_scores", "prediction", "value"),
    *("columns", "encoding", "decimal"),
    *("device", "threads", "memory_limit", "progress", "scheduler", "condense", "figures"),
}


def outcome(task, models=1, **options):
    columns = dict(TASKS[task])
    for name in columns.keys() & SECOND_MODEL if models > 1 else ():
        columns[name] = {"own": columns[name]} | {
            f"m{n}": SECOND_MODEL[name] for n in range(1, models)
        }
    try:
        document = bm.evaluate(
            TABLE, **columns | {"task": task, "resamples": 40} | options
        ).to_dict()
    except bm.InputError as error:
        return str(error)
    return repr(
        {key: each for key, each in document.items() if key not in ("settings", "warnings")}
    )


def test_every_option_is_tried():
    assert OPTIONS.keys() | OTHERS == declarations(EvaluateOptions).keys()


@pytest.mark.parametrize("task", TASKS)
def test_no_option_is_ignored(task):
    assert outcome(task) == outcome(task)
    ignored = [
        name
        for name, (value, beside) in OPTIONS.items()
        if outcome(task, **beside) == outcome(task, **beside | {name: value})
    ]
    assert ignored == (["metrics"] if task == "mean" else [])  # The mean is all that there is.


def test_every_task_is_tried():
    assert list(TASKS) == list(_core.Task.__members__)
