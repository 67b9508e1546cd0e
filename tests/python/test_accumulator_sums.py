"""For metrics that are sums, an accumulator keeps a few bytes a row or none."""

import pickle

import numpy as np
import pytest

import bulkmetrics as bm
from jobs import assert_same

SUMS = "log_loss,brier,normalized_entropy,ece,accuracy,top_k_accuracy@5"


def tokens(shape, vocabulary, seed=0):
    random = np.random.default_rng(seed)
    label = random.integers(0, vocabulary, shape)
    logits = random.standard_normal((*shape, vocabulary), np.float32)
    np.put_along_axis(logits, label[..., None], 3, -1)
    return label, logits


def fed(batches, **options):
    accumulator = bm.Accumulator(**options)
    for batch in batches:
        accumulator.update(**batch)
    return accumulator


def split(columns, parts):
    pieces = {name: np.array_split(column, parts) for name, column in columns.items()}
    return [{name: pieces[name][part] for name in columns} for part in range(parts)]


@pytest.mark.parametrize("limit", [None, "100kB"])
@pytest.mark.parametrize("logits", [True, False])
def test_summaries_of_class_scores_give_the_same_report(logits, limit, device):
    label, scores = tokens((40, 15), 30)
    label[:, -2:] = -100
    scores = scores if logits else np.exp(scores) / np.exp(scores).sum(-1, keepdims=True)
    scores[:2] *= 1 if logits else 0.9
    columns = {"label": label, "class_scores": scores}
    options = {"task": "multiclass", "logits": logits, "ignore_label": -100, "metrics": SUMS}
    options |= {"resamples": 16}
    first, second = split(columns, 2)
    shards = [fed([each], **options, memory_limit=limit, device=device) for each in (first, second)]
    found = shards[0].merge(pickle.loads(pickle.dumps(shards[1]))).result()
    whole = bm.evaluate(**columns, **options, device="cpu")
    assert_same(found, whole)
    assert found.warnings == whole.warnings
    assert found.reliability()["observed"] == pytest.approx(whole.reliability()["observed"])
    assert shards[1].nbytes < second["class_scores"].nbytes / 2


@pytest.mark.parametrize(("vocabulary", "shape"), [(5000, (8, 100)), (500_000, (2, 10))])
def test_a_language_models_loss_takes_a_few_bytes_a_token(vocabulary, shape):
    label, logits = tokens(shape, vocabulary)
    options = {"task": "multiclass", "logits": True, "metrics": "log_loss"}
    accumulator = fed([{"label": label, "class_scores": logits}], **options)
    assert accumulator.nbytes < 2000 + 30 * label.size
    exact = logits.astype(float)
    losses = np.log(np.exp(exact).sum(-1)) - np.take_along_axis(exact, label[..., None], -1)[..., 0]
    result = accumulator.result().get("log_loss")
    assert result.value == pytest.approx(losses.mean(), rel=1e-12)
    assert result.low < result.value < result.high


def test_shards_merge_whatever_the_width_of_their_integer_scores():
    batches = [{"label": np.arange(8), "class_scores": np.eye(8, dtype=kind)} for kind in "bq"]
    narrow, wide = (fed([batch], metrics="brier") for batch in batches)
    result = narrow.merge(wide).result().get("brier")
    assert (result.rows, result.value) == (16, 0)


def classifier(task, rows, seed=0):
    random = np.random.default_rng(seed)
    if task == "multiclass":
        label, logits = tokens((rows,), 3, seed)
        return {"label": label, "class_scores": logits}
    label = random.random((rows, 2) if task == "multilabel" else rows) < 0.4
    return {"label": label, "score": random.normal(label * 2.0 - 1)}


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("task", ["binary", "multiclass", "multilabel"])
def test_many_rows_become_sums_that_resample_as_the_rows_would(task, weighted):
    columns = classifier(task, 200_000)
    if weighted:  # The later weights change the scale on which they are summed.
        columns["weight"] = np.linspace(1, 9, 200_000)
    options = {"task": task, "logits": True, "metrics": "log_loss,brier,accuracy,f1"}
    options |= {"resamples": 50}
    accumulator = fed(split(columns, 7), **options)
    found, whole = (
        pickle.loads(pickle.dumps(accumulator)).result(),
        bm.evaluate(**columns, **options),
    )
    assert_same(found, whole, ["rows", "value", "unweighted", "low", "high", "condensed"])
    assert (found.warnings, found.classes) == (whole.warnings, whole.classes)
    assert found.to_dict()["models"] == whole.to_dict()["models"]
    if task != "multilabel":
        assert found.confusion_matrix() == pytest.approx(whole.confusion_matrix())
    sizes = []
    for _ in range(2):
        accumulator.update(**columns)
        sizes.append(accumulator.nbytes)
    assert sizes[0] == sizes[1]


def test_sums_are_resampled_on_the_accumulators_device(device):
    columns, options = classifier("binary", 33_000), {"logits": True, "metrics": "log_loss,f1"}
    found = fed([columns], **options, resamples=8, device=device).result()
    assert found.backend == device
    assert_same(found, bm.evaluate(**columns, **options, resamples=8, device="cpu"))


def test_shards_of_sums_name_their_classes_together_and_draw_apart():
    score = np.random.default_rng(0).random(40_000)
    options = {"metrics": "brier", "positive": "cat"}
    cats, dogs = (
        fed([{"label": [name] * 40_000, "score": score}], **options) for name in ("cat", "dog")
    )
    alone = cats.result().get("brier").std_error
    twice = fed([], **options).merge(cats).merge(cats).result().get("brier")
    assert twice.std_error / alone == pytest.approx(0.5**0.5, abs=0.07)
    report = cats.merge(dogs).result()
    assert report.classes == ["dog", "cat"]
    assert report.get("brier").value == pytest.approx(np.mean(score**2 + (1 - score) ** 2) / 2)
