"""Segmentation and token classification: labels of any shape, and ignored ones."""

import json

import numpy as np
import pytest
from sklearn.metrics import jaccard_score

import bulkmetrics as bm
from jobs import assert_same

OPTIONS = {"task": "multiclass", "metrics": "iou,accuracy", "resamples": 50}


def images(dtype, ignored):
    random = np.random.default_rng(0)
    label = random.integers(0, 5, (12, 7, 9))
    guess = np.where(random.random(label.shape) < random.random((12, 1, 1)), label, 2)
    label[random.random(label.shape) < 0.1] = ignored
    return label.astype(dtype), guess.astype(dtype)


@pytest.mark.parametrize(
    ("dtype", "ignored"),
    [("uint8", 255), ("int64", -100), ("int16", -1), ("float32", 9), ("int32", 10**6)],
)
def test_images_are_their_pixels_in_clusters(device, dtype, ignored):
    label, guess = images(dtype, ignored)
    city, options = np.arange(12) % 2, OPTIONS | {"device": device}
    found = bm.evaluate(
        label=label, prediction=guess, slices={"city": city}, ignore_label=ignored, **options
    )
    kept = label != ignored
    image = np.nonzero(kept)[0]
    wanted = bm.evaluate(
        label=label[kept],
        prediction=guess[kept],
        cluster=image,
        slices={"city": city[image]},
        **options,
    )
    assert_same(found, wanted)
    assert found.get("iou").value == pytest.approx(
        jaccard_score(label[kept], guess[kept], average="macro")
    )


def test_batches_of_images():
    label, guess = images("uint8", 255)
    accumulator = bm.Accumulator(**OPTIONS, ignore_label=255)
    for batch in (slice(5), slice(5, None)):
        accumulator.update(label=label[batch], prediction=guess[batch])
    assert_same(
        accumulator.result(),
        bm.evaluate(label=label, prediction=guess, ignore_label=255, **OPTIONS),
    )


def test_class_scores_lie_on_the_last_or_the_second_axis():
    label, guess = images("int64", -100)
    scores, options = np.eye(5)[guess], OPTIONS | {"label": label, "ignore_label": -100}
    wanted = bm.evaluate(prediction=guess, **options)
    for given in (scores, np.moveaxis(scores, -1, 1)):
        assert_same(bm.evaluate(class_scores=given, **options), wanted)


def test_tokens_with_text_labels_and_masks():
    label = [["B", "O", "pad"], ["O", "O", "B"]]
    report = bm.evaluate(
        label=label, prediction=[["B"] * 3, ["O"] * 3], ignore_label="pad", **OPTIONS
    )
    assert (report.classes, report.get("accuracy").value) == (["B", "O"], 0.6)
    mask = np.array(label) == "B"
    assert (
        bm.evaluate(label=mask, prediction=mask | mask[0], task="binary", metrics="iou")
        .get("iou")
        .value
        == 2 / 3
    )


def test_ignored_rows_in_parts():
    label, guess = (np.tile(each.ravel(), 5) for each in images("int64", -100))
    options = OPTIONS | {"label": label, "prediction": guess, "ignore_label": -100}
    assert_same(bm.evaluate(**options, memory_limit="50kB"), bm.evaluate(**options))


def test_refusals():
    label, guess = images("uint8", 255)
    with pytest.raises(bm.InputError, match="say which task"):
        bm.evaluate(label=label, prediction=guess)
    with pytest.raises(bm.InputError, match=r"prediction has \(12, 9, 7\)"):
        bm.evaluate(label=label, prediction=guess.swapaxes(1, 2), **OPTIONS)
    with pytest.raises(bm.InputError, match="every label is ignored"):
        bm.evaluate(label=label * 0, prediction=guess, ignore_label=0, **OPTIONS)
    with pytest.raises(bm.InputError, match="first at index 3 of the first axis"):
        bm.evaluate(
            label=label, prediction=guess, weight=np.where(np.arange(12) == 3, -1, 1), **OPTIONS
        )
    with pytest.raises(bm.InputError, match="say task"):
        bm.evaluate(label=[[2, 1], [0]], prediction=[[2, 1], [0]])


@pytest.mark.parametrize("condense", [False, True])
def test_a_predicted_ignored_label_is_a_miss_and_no_class(device, condense):
    columns = {"label": [0, 1, 2, 2, 1, 1] * 9, "prediction": [0, 0, 2, 2, 1, 1] * 9}
    options = OPTIONS | {"device": device, "condense": condense, "cluster": np.arange(54)}
    report = bm.evaluate(**columns, **options, ignore_label=0, slices={"half": np.arange(54) // 30})
    for key in (None, {"half": 1}):
        result = report.get("iou", slice=key)
        assert result.low < result.value == pytest.approx((2 / 3 + 1) / 2)
        assert result.value < result.high
    assert report.get("accuracy").value == 0.8


def test_an_empty_image_is_not_taken_for_one_hot_rows():
    accumulator = bm.Accumulator(**OPTIONS)
    for image in (np.arange(6).reshape(2, 3), np.zeros((2, 3), int)):
        accumulator.update(label=image, prediction=image)
    assert accumulator.rows == 12


def test_masks_in_numpy_files(tmp_path, command):
    masks = dict(zip("yab", np.random.default_rng(0).integers(0, 3, (3, 20, 4, 5)), strict=True))
    for name, mask in masks.items():
        np.save(tmp_path / name, mask)
    for models in ("a", "ab"):
        flags = [part for name in models for part in ("--prediction", f"{name}.npy")]
        _, text, _ = command("--label", "y.npy", *flags, "--task", "multiclass", "--format", "json")
        guesses = {f"{name}.npy": masks[name] for name in models}
        wanted = bm.evaluate(label=masks["y"], prediction=guesses, task="multiclass")
        assert json.loads(text)["results"] == wanted.to_dict()["results"]
        assert json.loads(text)["settings"]["columns"]["label"] == [["y.npy"]]
