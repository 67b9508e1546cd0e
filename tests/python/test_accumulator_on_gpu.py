"""Batches from a GPU wait there, and give the report of the same batches on the host."""

import pickle
from functools import partial

import numpy as np
import pytest

import bulkmetrics as bm
from bench.gpu.arrays import free_bytes, uploaded
from jobs import assert_same

pytestmark = pytest.mark.cuda


def batch_of(kind, seed, rows=60):
    random = np.random.default_rng(seed)
    label, number = random.integers(0, 3, rows), random.random((rows, 3), np.float32)
    return {
        "binary": {
            "label": label > 0,
            "score": number[:, 0],
            "weight": number[:, 1],
            "slices": {"s": label},
        },
        "signs": {"label": 2 * (label % 2) - 1, "score": 5 * number[:, 0]},
        "classes": {"label": label, "class_scores": number / number.sum(axis=1, keepdims=True)},
        "new labels": {"label": label + seed, "prediction": label},
        "regression": {"label": number[:, 0], "prediction": number[:, 1]},
    }[kind]


def fed(batches, **options):
    accumulator = bm.Accumulator(resamples=16, **options)
    for batch in batches:
        accumulator.update(**batch)
    return accumulator


@pytest.mark.parametrize("kind", ["binary", "signs", "classes", "new labels", "regression"])
def test_any_mix_of_homes_gives_one_report(kind):
    batches = [batch_of(kind, seed) for seed in range(4)]
    on_gpu = [uploaded(batch) for batch in batches]
    feed = partial(fed, task="multiclass" if kind == "new labels" else None)
    expected = feed(batches, device="cpu").result()
    held = feed(on_gpu)
    assert held.rows == 240
    assert held.result().backend == "cuda"
    assert_same(held.result(), expected)
    assert_same(pickle.loads(pickle.dumps(held)).result(), expected)
    assert_same(feed([*on_gpu[:2], batches[2], on_gpu[3]]).result(), expected)
    assert_same(feed(on_gpu, memory_limit=12_000).result(), expected)


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("score", np.nan, "missing value"),
        ("weight", -1, "negative value"),
        ("label", 2, "positive"),
    ],
)
def test_a_bad_batch_is_refused_and_changes_nothing(column, value, message):
    good, bad = (batch_of("binary", seed) for seed in (0, 1))
    for batch in (good, bad):
        batch["label"] = batch["label"].astype(np.int64)
    bad[column][7] = value
    accumulator = fed([uploaded(good)] * 2)
    with pytest.raises(bm.InputError, match=message):
        accumulator.update(**uploaded(bad))
    accumulator.update(**uploaded(good))
    assert_same(accumulator.result(), fed([good] * 3, device="cpu").result())


def test_ignored_rows_do_not_count():
    batches = [batch_of("classes", seed) for seed in range(3)]
    for batch in batches:
        batch["label"][:10] = -100
    accumulator = fed(map(uploaded, batches), ignore_label=-100)
    assert_same(accumulator.result(), fed(batches, ignore_label=-100, device="cpu").result())
    assert accumulator.rows == 150


def test_the_rows_grow_in_place_and_leave_with_a_reset():
    batch = uploaded(batch_of("signs", 0, 50_000))
    accumulator = fed([batch] * 4, metrics="roc_auc")
    expected = bm.evaluate(**batch, metrics="roc_auc", resamples=0).get("roc_auc").value
    assert accumulator.result().get("roc_auc").value == pytest.approx(expected, 1e-14)
    before = free_bytes()
    accumulator.reset()
    assert free_bytes() - before >= 200_000 * 12
