"""Batches give the report of all their rows."""

import os
import pickle
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import bulkmetrics as bm
from jobs import JOBS, assert_same, table

STORED = Path(__file__).with_name("accumulators_format_1.pickle")


def fed(rows, cuts=(), **options):
    accumulator = bm.Accumulator(**options)
    for start, end in zip([0, *cuts], [*cuts, len(rows)], strict=True):
        accumulator.update(rows[start:end])
    return accumulator


@pytest.mark.parametrize("job", JOBS)
def test_any_batching(job):
    rows, options = table(), JOBS[job] | {"resamples": 100}
    assert_same(fed(rows, [1, 1, 700, 2950], **options).result(), bm.evaluate(rows, **options))


def test_arrays_of_mixed_types(binary, device):
    label, score = binary
    accumulator = bm.Accumulator(resamples=16, device=device)
    accumulator.update(label=label[:100].tolist(), score=score[:100].tolist())
    accumulator.update(label=[], score=[])
    accumulator.update(label=label[100:] == 1, score=score[100:])
    assert accumulator.rows == 300
    assert_same(accumulator.result(), bm.evaluate(label=label, score=score, resamples=16))


def test_a_batch_may_be_reused():
    label, score = np.array([0, 1]), np.array([0.2, 0.4])
    accumulator = bm.Accumulator(metrics="roc_auc")
    accumulator.update(label=label, score=score)
    score += 0.3
    accumulator.update(label=label, score=score)
    assert accumulator.result().get("roc_auc").value == 0.75


@pytest.mark.parametrize("job", JOBS)
def test_shards_that_were_pickled_merge(job):
    rows, options = table(), JOBS[job] | {"resamples": 400}
    shards = [pickle.dumps(fed(part, **options)) for part in (rows[:1000], rows[1000:])]
    first, second = (
        bm.Accumulator(**options).merge(pickle.loads(shards[0])).merge(pickle.loads(shards[1]))
        for _ in range(2)
    )
    whole = bm.evaluate(rows, **options)
    assert_same(first.result(), second.result())
    assert_same(first.result(), whole, ["rows", "value"])
    assert first.result().results[0].std_error == pytest.approx(whole.results[0].std_error, 0.2)


def test_pickles_of_format_1_open_and_go_on():
    """The file holds, for the jobs of its release, an accumulator of the table's first 60 rows."""
    rows = table(100)
    rows["half"] = rows["a"].astype("f2")
    jobs = JOBS | {
        "16 bits": {"label": "y", "score": "half"},
        "confusion": {"label": "y", "score": "a", "metrics": "f1"},
    }
    stored = pickle.loads(STORED.read_bytes())
    assert len(stored) == 9
    for name, accumulator in stored.items():
        accumulator.update(rows[60:])
        report = accumulator.result()
        assert_same(report, bm.evaluate(rows, **jobs[name], resamples=20), ["rows", "value"])
        assert report.results[0].low < report.results[0].high


def test_running_sums_of_format_1_lack_only_the_later_metrics():
    """The file holds an accumulator of all regression metrics, with the table's first 60 rows."""
    rows, options = table(100), JOBS["regression"] | {"resamples": 20}
    stored = pickle.loads(STORED.with_name("all_regression_format_1.pickle").read_bytes())
    report = fed(rows[60:], **options, metrics="all").merge(stored).result()
    assert_same(report, bm.evaluate(rows, **options, metrics="mae,mse,rmse,r2"), ["rows", "value"])


def test_class_scores_of_format_1_merge_with_summaries():
    """The file holds an accumulator of top-k accuracy, with the table's first 60 rows."""
    rows = table(100)
    options = JOBS["multiclass"] | {"resamples": 20, "metrics": "top_k_accuracy@2,f1"}
    stored = pickle.loads(STORED.with_name("top_k_format_1.pickle").read_bytes())
    report = stored.merge(fed(rows[60:], **options)).result()
    assert_same(report, bm.evaluate(rows, **options))


def test_pickles_of_format_2_open_and_go_on():
    """The file holds a condensed regression with all metrics of its time, and a top-k accuracy."""
    rows = table(100)
    jobs = [
        JOBS["regression"] | {"metrics": "mae,mse,rmse,r2,mape,wape", "condense": True},
        JOBS["multiclass"] | {"metrics": "top_k_accuracy@2,f1"},
    ]
    stored = pickle.loads(STORED.with_name("accumulators_format_2.pickle").read_bytes())
    for accumulator, options in zip(stored, jobs, strict=True):
        accumulator.update(rows[60:])
        report, whole = accumulator.result(), bm.evaluate(rows, **options, resamples=20)
        assert_same(report, whole, ["rows", "value", "condensed"])


def test_pickles_of_format_3_open_and_go_on():
    """The file holds an accumulator for each of these jobs, with the first 60 rows."""
    rows = table(100)
    jobs = [
        JOBS["regression"] | {"metrics": "all", "weight": "w"},
        JOBS["classes"] | {"ignore_label": "cat"},
        {"value": ["a", "b", "w"], "lower_is_better": True, "compare": "best"},
        {"task": "ranking", "label": "y", "score": "a", "group": "user", "gain": "exponential"},
        JOBS["weighted"] | {"gaps": True, "min_rows": 20, "require": "gap.fpr.low==0"},
    ]
    stored = pickle.loads(STORED.with_name("accumulators_format_3.pickle").read_bytes())
    for accumulator, options in zip(stored, jobs, strict=True):
        accumulator.update(rows[60:])
        whole = bm.evaluate(rows, **options, resamples=20)
        assert_same(accumulator.result(), whole, ["rows", "value"])
    assert [gap.note for gap in accumulator.result().gaps] == [gap.note for gap in whole.gaps]
    assert accumulator.result().gates == whole.gates != []


def test_class_scores_of_format_3_merge_with_summaries():
    """The file holds an accumulator for each of these metrics, with the first 60 rows."""
    rows = table(100)
    stored = pickle.loads(STORED.with_name("class_scores_format_3.pickle").read_bytes())
    for accumulator, metrics in zip(stored, ["log_loss", "top_k_accuracy@2,f1"], strict=True):
        options = JOBS["multiclass"] | {"resamples": 20, "metrics": metrics}
        report = accumulator.merge(fed(rows[60:], **options)).result()
        assert_same(report, bm.evaluate(rows, **options))


def test_pickles_of_format_4_open_and_go_on():
    """The file holds an accumulator for each of these jobs, with the first 60 rows."""
    rows = table(120).assign(day=np.arange(120) // 2, seed=np.arange(120) % 2)
    rows.loc[:1, ["part", "a"]] = "lost", np.nan
    jobs = [
        {"value": "b", "time": "day", "training_run": "seed"},
        {"label": "y", "score": "a", "missing": "drop", "require": "brier[part=*]<1"},
        JOBS["multiclass"] | {"metrics": "log_loss,top_k_accuracy@2"},
    ]
    stored = pickle.loads(STORED.with_name("accumulators_format_4.pickle").read_bytes())
    for accumulator, options in zip(stored[:-1], jobs, strict=True):
        accumulator.update(rows[60:])
        found, whole = accumulator.result(), bm.evaluate(rows, **options, resamples=20)
        assert_same(found, whole, ["rows", "value"])
        for field in ("models", "time_blocks", "vanished_slices", "gates"):
            assert found.to_dict().get(field) == whole.to_dict().get(field)
    assert not stored[1].result().gates[0].passed


FORMAT_5 = [
    JOBS["formulas"] | {"better": {"ratio": "lower"}},
    JOBS["suite"],
    JOBS["regression"] | {"condense": True},
    JOBS["budgets"],
]


def test_pickles_of_format_5_open_and_go_on():
    """The file holds an accumulator for each of those jobs, with the first 60 rows."""
    rows = table(120)
    stored = pickle.loads(STORED.with_name("accumulators_format_5.pickle").read_bytes())
    for accumulator, options in zip(stored, FORMAT_5, strict=True):
        accumulator.update(rows[60:])
        found, whole = accumulator.result(), bm.evaluate(rows, **options, resamples=20)
        assert_same(found, whole)
        assert found.to_dict()["decisions"] == whole.to_dict()["decisions"]


def test_bucket_sums_of_format_4_open_and_go_on():
    """The file's last accumulator has summed the table's first 40,000 rows, without resamples."""
    rows = table(41_000)
    stored = pickle.loads(STORED.with_name("accumulators_format_4.pickle").read_bytes())[-1]
    stored.update(rows[40_000:])
    options = {"label": "y", "score": "b", "weight": "w", "metrics": "log_loss,f1"}
    assert_same(stored.result(), bm.evaluate(rows, **options, resamples=0))


@pytest.mark.parametrize("limit", [None, "400kB"])
def test_top_k_accuracy_keeps_no_class_scores(limit):
    random = np.random.default_rng(0)
    label = random.integers(0, 300, 6000)
    scores = (random.standard_normal((6000, 300)) + 2 * np.eye(300)[label]).round(1)
    options = {"metrics": "accuracy,top_k_accuracy@5,top_k_accuracy@50", "resamples": 50}
    accumulator, sizes = bm.Accumulator(**options, memory_limit=limit), []
    for rows in (slice(3000), slice(3000, None)):
        accumulator.update(label=label[rows], class_scores=scores[rows])
        sizes.append(accumulator.nbytes)
    assert (sizes[1] - sizes[0]) / 3000 < (10 if limit is None else 100)
    assert_same(accumulator.result(), bm.evaluate(label=label, class_scores=scores, **options))


def test_three_prediction_columns_are_refused():
    batch = {"label": [0, 1, 2], "prediction": np.eye(3, dtype=int)}
    for call in (bm.Accumulator(task="multiclass").update, partial(bm.evaluate, task="multiclass")):
        with pytest.raises(bm.InputError, match="3 prediction columns"):
            call(**batch)


@pytest.mark.parametrize("job", JOBS)
def test_reset_forgets_the_batches(job):
    rows, options = table(), JOBS[job] | {"resamples": 50}
    accumulator = fed(rows[2000:], **options)
    accumulator.reset()
    assert accumulator.rows == 0
    with pytest.raises(bm.InputError, match="no rows"):
        accumulator.result()
    accumulator.update(rows[:500])
    assert accumulator.result().to_dict() == fed(rows[:500], **options).result().to_dict()


def test_percentage_errors_in_batches_and_out_of_core():
    rows, options = table(), JOBS["regression"] | {"metrics": "mape,wape", "weight": "w"}
    whole = bm.evaluate(rows, **options)
    assert_same(fed(rows, [700, 2950], **options).result(), whole)
    assert_same(bm.evaluate(rows, **options, memory_limit="100kB"), whole)


def test_a_pickle_from_the_future_or_a_damaged_one_is_refused():
    state = fed(table(50), **JOBS["binary"]).__getstate__()
    for change, cause in (({"format": 2}, "upgrade"), ({"saved": state["saved"][:-9]}, "damaged")):
        with pytest.raises(bm.InputError, match=cause):
            bm.Accumulator().__setstate__(state | change)


@pytest.mark.parametrize(
    ("kind", "options", "bytes_a_row"),
    [("f4", {}, 5), ("f8", {}, 9), ("f2", {}, 0), ("f4", {"metrics": "f1"}, 0)],
)
def test_what_is_kept(kind, options, bytes_a_row):
    random = np.random.default_rng(0)
    batch = {"label": random.integers(0, 2, 50_000), "score": random.random(50_000).astype(kind)}
    accumulator = bm.Accumulator(**options)
    sizes = []
    for _ in range(2):
        accumulator.update(**batch)
        sizes.append(accumulator.nbytes)
    assert (sizes[1] - sizes[0]) / 50_000 == pytest.approx(bytes_a_row, abs=0.02)


def test_a_refused_batch_changes_nothing(binary):
    accumulator = bm.Accumulator(resamples=20)
    accumulator.update(label=binary[0], score=binary[1])
    before = accumulator.result().to_dict()
    for batch, cause in (
        ({"score": [0.5, np.nan]}, "missing value, first in row 1"),
        ({"score": np.float32([0.5, 0.5])}, "type of their scores"),
        ({"score": [0.5]}, "1 row but"),
        ({"score": [0.5, 0.5], "weight": [1, 1]}, "weight"),
        ({"score": {"a": [0.5, 0.5], "b": [0.5, 0.5]}}, "model"),
    ):
        with pytest.raises(bm.InputError, match=cause):
            accumulator.update(label=[0, 1], **batch)
    with pytest.raises(TypeError, match="options go to Accumulator"):
        accumulator.update(label=[1], score=[1], seed=1)
    with pytest.raises(TypeError, match="pass the label array to update"):
        bm.Accumulator(label=[0, 1])
    for name, value in (("seed", 1), ("positive", 0), ("threshold", 0.3), ("where", "true")):
        with pytest.raises(bm.InputError, match=f'differ in "{name}"'):
            bm.Accumulator(resamples=20, **{name: value}).merge(accumulator)
    assert accumulator.result().to_dict() == before
    with pytest.raises(bm.InputError, match="no rows"):
        bm.Accumulator().result()


def test_threads_may_share_one(binary):
    accumulator = bm.Accumulator(resamples=0)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: accumulator.update(label=binary[0], score=binary[1]), range(40)))
    whole = bm.evaluate(label=binary[0], score=binary[1], count=[40] * 300, resamples=0)
    assert_same(accumulator.result(), whole)


def test_a_task_that_the_first_batch_told_is_named_in_errors():
    with pytest.raises(bm.InputError, match="first batch was read as a binary task"):
        bm.Accumulator().update(label=["cat"], prediction=["dog"])


def test_a_batch_without_usable_rows_decides_nothing():
    accumulator = bm.Accumulator(missing="drop")
    accumulator.update(label=[np.nan], prediction=[np.nan])
    accumulator.update(label=[0.5, 2.5], prediction=[1, 1])
    assert accumulator.result().get("mae").value == 1
    assert "1 row" in accumulator.result().warnings[0]["message"]


def test_a_long_chain_of_merges_keeps_its_shards_apart():
    batch = {"label": np.zeros(24), "prediction": np.arange(24.0)}
    total = bm.Accumulator(metrics="mae", resamples=200)
    for _ in range(200):
        shard = bm.Accumulator(metrics="mae", resamples=200)
        shard.update(**batch)
        total = shard.merge(total)
    wanted = batch["prediction"].std() / np.sqrt(24 * 200)
    assert total.result().get("mae").std_error == pytest.approx(wanted, 0.2)


@pytest.mark.parametrize("role", ["cluster", "group", "slices"])
@pytest.mark.parametrize(
    ("first", "second"),
    [
        (pa.array([None, *range(2**60, 2**60 + 3)] * 25), pa.array([2**60, 2**60 + 1] * 50)),
        (pa.array([None, 1, 2, 3] * 25), pa.array([1, 2**60, 2**60 + 1, 2**60 + 2] * 25)),
        (np.uint64([0, 1] * 50), np.uint64([2**63, 2**63 + 1] * 50)),
        (np.float32([0] * 100), np.float32([0.1, 0.2] * 50)),
        (pd.Categorical(list("abcd") * 25), np.array(list("dcba") * 25)),
    ],
)
def test_values_stay_the_same_across_batches(binary, role, first, second):
    label, score = (column[:200] for column in binary)
    options = {"missing": "drop", "metrics": "group_auc" if role == "group" else "roc_auc"}
    accumulator = bm.Accumulator(**options)
    for rows, values in ((slice(100), first), (slice(100, 200), second)):
        accumulator.update(label=label[rows], score=score[rows], **{role: values})
    if isinstance(first, pa.Array):
        together = pa.concat_arrays([first, second])
    else:
        together = np.concatenate([first, second])
    whole = bm.evaluate(label=label, score=score, **options, **{role: together})
    assert_same(accumulator.result(), whole)
    assert accumulator.result().warnings == whole.warnings


def test_scores_are_never_rounded_to_join_batches():
    accumulator = bm.Accumulator()
    accumulator.update(label=[0], score=np.int64([2**60]))
    with pytest.raises(bm.InputError, match="too large for float64"):
        accumulator.update(label=[1], score=np.uint64([2**60 + 1]))


@pytest.mark.parametrize(("kind", "metric"), [("f8", "f1"), ("f2", "roc_auc")])
def test_a_fixed_size_holds_under_a_limit(kind, metric):
    random = np.random.default_rng(0)
    batch = {"label": random.random(300_000) < 0.5, "score": random.random(300_000).astype(kind)}
    accumulator = bm.Accumulator(metrics=metric, memory_limit="2MB")
    accumulator.update(**batch)
    assert accumulator.nbytes < 100_000
    assert_same(accumulator.result(), bm.evaluate(metrics=metric, **batch), ["rows", "value"])


@pytest.mark.parametrize("scales", [(1e200, 1e200), (1e-200, 1e-200), (1e-200, 1e200), (0, 1e-200)])
def test_running_sums_take_weights_of_any_size(scales):
    random = np.random.default_rng(0)
    label = random.normal(size=(2, 500))
    columns = {"label": label, "prediction": label + random.normal(size=label.shape)}
    columns["weight"] = random.random(label.shape) * np.array(scales)[:, None]
    shards = [bm.Accumulator(), bm.Accumulator()]
    for index, shard in enumerate(shards):
        shard.update(**{name: column[index] for name, column in columns.items()})
    result = pickle.loads(pickle.dumps(shards[0])).merge(shards[1]).result().get("r2")
    whole = bm.evaluate(**{name: column.ravel() for name, column in columns.items()}).get("r2")
    assert (result.value, result.weight) == pytest.approx(
        (whole.value, whole.weight), abs=0, rel=1e-9
    )
    assert result.std_error == pytest.approx(whole.std_error, rel=0.15)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_keeps_the_rows_that_its_parent_spilled():
    random = np.random.default_rng(0)
    accumulator = bm.Accumulator(metrics="roc_auc", resamples=0, memory_limit="400kB", device="cpu")
    for _ in range(10):
        accumulator.update(label=random.random(20_000) < 0.3, score=random.random(20_000))
    wanted = pickle.dumps(accumulator)
    reader, writer = os.pipe()
    if (child := os.fork()) == 0:
        try:
            os.read(reader, 1)
            os._exit(pickle.dumps(accumulator) != wanted)
        finally:
            os._exit(2)
    del accumulator
    os.write(writer, b"x")
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 0
