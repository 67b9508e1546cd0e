"""Each metric of each task gives the in-memory result in every mode, or is refused by name."""

import re
from functools import cache

import dask.dataframe as dd
import distributed
import pytest

import bulkmetrics as bm
from bulkmetrics import _core
from conftest import ROOT
from jobs import assert_same, table

COLUMNS = {
    "binary": {"label": "y", "score": "a"},
    "multiclass": {"label": "pet", "class_scores": ["cat", "dog", "eel"]},
    "multilabel": {"label": ["y", "late"], "score": ["a", "b"]},
    "regression": {"label": "w", "prediction": "b"},
    "mean": {"value": "y"},
    "ranking": {"label": "y", "score": "b", "group": "third"},
}
GROUPED = {"group_auc", "pass@1", "pass^2"}
METRICS = [re.sub(r"^pass@\d+", "pass@1", name) for name in dict.fromkeys(_core.metric_names())]
ROWS = table(1500).assign(third=lambda rows: rows.index // 3)
MODES = ["out_of_core", "batches", "cluster"]


@pytest.fixture(scope="module")
def client():
    with distributed.Client(processes=False, dashboard_address=None, set_as_default=False) as own:
        yield own


def supports(task, metric, mode):
    try:
        return _core.supports(_core.Task[task], metric, _core.Mode[mode])
    except bm.InputError:
        return False  # In a ranking, precision and recall need a cutoff.


def run(task, metrics, mode, client=None):
    options = COLUMNS[task] | {"task": task, "metrics": metrics, "resamples": 20}
    if any(name in GROUPED and supports(task, name, "in_memory") for name in metrics):
        options["group"] = "third"
    if mode == "cluster":
        return bm.evaluate(dd.from_pandas(ROWS, 2), scheduler=client, **options)
    if mode != "batches":
        return bm.evaluate(ROWS, memory_limit="20kB" if mode == "out_of_core" else None, **options)
    accumulator = bm.Accumulator(**options)
    accumulator.update(ROWS[:700])
    accumulator.update(ROWS[700:])
    return accumulator.result()


@cache
def in_memory(task, metrics):
    return run(task, metrics, "in_memory")


def test_every_task_is_tried():
    assert list(COLUMNS) == list(_core.Task.__members__)


@pytest.mark.parametrize("mode", ["in_memory", *MODES])
@pytest.mark.parametrize("task", COLUMNS)
def test_a_metric_gives_the_same_result_or_is_refused_by_name(client, task, mode):
    supported = [name for name in METRICS if supports(task, name, mode)]
    for name in set(METRICS) - set(supported):
        with pytest.raises(bm.InputError, match=re.escape(name)):
            run(task, [name], mode, client)
    # What an accumulator keeps depends on its metrics, so it is given one at a time.
    grouped = [(name,) for name in supported if name in GROUPED or mode == "batches"]
    others = tuple(name for name in supported if (name,) not in grouped)
    for metrics in filter(None, [*grouped, others]):
        found = run(task, metrics, mode, client)
        assert {result.metric for result in found.results} == set(metrics)
        # Rows that an accumulator has merged are drawn in another order.
        fields = ["rows", "value"] + ["low", "high"] * (mode != "batches")
        assert_same(found, in_memory(task, metrics), fields)


def stem(metric):
    return re.sub(r"(?<=[@^]).*", "", metric)


def test_the_manual_says_what_runs_where():
    page = (ROOT / "docs" / "large-data.md").read_text().partition("## What runs where")[2]
    lines = [line.strip("|").split("|") for line in page.splitlines() if line.startswith("| ")]
    modes = ["in_memory", "batches", "sums", "out_of_core", "cluster"]
    named = {name for line in lines for name in re.findall("`(.+?)`", line[1])}
    assert named <= set(map(stem, METRICS))
    for task in COLUMNS:
        for metric in (name for name in METRICS if supports(task, name, "in_memory")):
            # The first row that names the task, and either names the metric or names none.
            answers = next(
                answers
                for tasks, metrics, *answers in lines[1:]
                if task in tasks and (f"`{stem(metric)}`" in metrics or "`" not in metrics)
            )
            said = [answer.strip() == "yes" for answer in answers]
            assert [supports(task, metric, mode) for mode in modes] == said, (task, metric)
