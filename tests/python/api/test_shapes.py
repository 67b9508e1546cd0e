"""A shape means one thing, or it is refused with advice that leads to the right number."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import bulkmetrics as bm

RANDOM = np.random.default_rng(0)
LABEL, GUESS = RANDOM.integers(0, 3, (2, 4, 6, 6))
IOU = metrics.jaccard_score(LABEL.ravel(), GUESS.ravel(), average="macro")


def iou(**arguments):
    return bm.evaluate(**{"task": "multiclass", "metrics": "iou"} | arguments).get("iou").value


def one_hot(mask, axis):
    return np.moveaxis(np.eye(3, dtype=np.float32)[mask], -1, axis)


@pytest.mark.parametrize("axis", [1, -1])
def test_one_hot_masks_need_their_axis(axis):
    label, guess = one_hot(LABEL, axis), one_hot(GUESS, axis)
    for task in ("multiclass", "binary"):
        with pytest.raises(bm.InputError, match=f'class_axis="?{axis}'):
            iou(label=label, prediction=guess, task=task)
    for given in (label, LABEL, np.expand_dims(LABEL, axis)):
        assert iou(label=given, prediction=guess, class_axis=axis) == pytest.approx(IOU)
        assert iou(label=given, class_scores=guess, class_axis=axis) == pytest.approx(IOU)
    with pytest.raises(bm.InputError, match="one 1 among zeros"):
        iou(label=label, prediction=guess / 2, class_axis=axis)


def test_a_square_of_classes_needs_its_axis():
    label, guess = LABEL[..., :3, :3], GUESS[..., :3, :3]
    with pytest.raises(bm.InputError, match="class_axis"):
        iou(label=label, class_scores=one_hot(guess, 1))
    for axis in (0, 1, 2, 3):
        found = iou(label=label, class_scores=one_hot(guess, axis), class_axis=axis)
        assert found == pytest.approx(iou(label=label, prediction=guess))


@pytest.mark.parametrize("axis", [1, -1])
def test_a_channel_axis(axis):
    label = np.expand_dims(LABEL, axis)
    assert iou(label=label, prediction=GUESS) == pytest.approx(IOU)
    assert iou(label=label, class_scores=one_hot(GUESS, axis)) == pytest.approx(IOU)


def test_colours_are_no_classes():
    palette = np.uint8([[0, 0, 0], [128, 0, 0], [0, 128, 0]])
    for images in (slice(None), 0):
        with pytest.raises(bm.InputError, match="colours"):
            iou(label=palette[LABEL[images]], prediction=palette[GUESS[images]])


@pytest.mark.parametrize("padding", [-100, 255, -1])
def test_padding_is_declared(padding):
    label, guess = [[0, 1, 2, padding], [2, 0, padding, padding]], [[0, 1, 2, 0], [2, 0, 0, 0]]
    with pytest.raises(bm.InputError, match=f'ignore_label="?{padding}'):
        iou(label=label, prediction=guess)
    assert iou(label=label, prediction=guess, ignore_label=padding) == 1
    assert iou(label=label, prediction=guess, classes=[0, 1, 2, padding]) == pytest.approx(0.6)


def test_padding_is_no_negative_class():
    with pytest.raises(bm.InputError, match="ignore_label"):
        bm.evaluate(label=[0, 1, -100], score=[0.1, 0.8, 0.9], positive=1)


def test_a_matrix_of_targets():
    label = RANDOM.normal([0, 50], size=(20, 2))
    guess = label + RANDOM.normal(size=(20, 2))
    options = {"task": "regression", "prediction": guess}
    with pytest.raises(bm.InputError, match="several targets"):
        bm.evaluate(label=label, **options)
    pooled = bm.evaluate(label=label[..., None], **options).get("r2").value
    assert pooled == pytest.approx(metrics.r2_score(label.ravel(), guess.ravel()))
    found = bm.evaluate(label=label, metrics="mae", **options).get("mae").value
    assert found == pytest.approx(metrics.mean_absolute_error(label, guess))


SIZES = [3, 1, 4, 2, 4, 3]
ENTRY = np.arange(6).repeat(SIZES)
JOBS = {
    "ranking": ({"label": RANDOM.integers(0, 3, 17), "score": RANDOM.random(17)}, "group"),
    "mean": ({"value": RANDOM.random(17)}, "group"),
    "binary": ({"label": RANDOM.integers(0, 2, 17), "score": RANDOM.random(17)}, "cluster"),
    "multiclass": (
        {"label": RANDOM.integers(0, 3, 17), "class_scores": RANDOM.dirichlet([1] * 3, 17)},
        "cluster",
    ),
}


@pytest.mark.parametrize(
    "form", ["lists", "series", "frame", "jsonl", "parquet", "batches", "long"]
)
@pytest.mark.parametrize("task", JOBS)
def test_a_list_for_each_entry(tmp_path, task, form):
    flat, unit = JOBS[task]
    part = np.arange(6) % 2
    expected = bm.evaluate(task=task, **flat, **{unit: ENTRY}, slices={"part": part[ENTRY]})
    frame = pd.DataFrame(
        {name: [cells[n == ENTRY].tolist() for n in range(6)] for name, cells in flat.items()}
    ).assign(part=part)
    named = {"task": task, "slices": "part"} | {name: name for name in flat}
    if form in ("lists", "series"):
        columns = {name: frame[name].tolist() if form == "lists" else frame[name] for name in flat}
        found = bm.evaluate(task=task, **columns, slices={"part": part})
    elif form == "batches":
        accumulator = bm.Accumulator(**named)
        accumulator.update(frame[:2])
        accumulator.update(frame[2:])
        found = accumulator.result()
    elif form == "long":
        both = pd.concat([frame.assign(m="a"), frame.assign(m="b")[::-1]]).reset_index()
        found = bm.evaluate(both, **named, model="m", id="index")
    else:
        frame.to_json(tmp_path / "jsonl", orient="records", lines=True, double_precision=15)
        frame.to_parquet(tmp_path / "parquet")
        found = bm.evaluate(frame if form == "frame" else tmp_path / form, **named)
    model = found.results[0].model
    for own, other in zip(
        [r for r in found.results if r.model == model], expected.results, strict=True
    ):
        assert (own.rows, own.value) == pytest.approx((other.rows, other.value), nan_ok=True)
        assert own.low == pytest.approx(other.low, nan_ok=True)


def test_lists_that_do_not_match_name_their_row():
    frame = pd.DataFrame({"y": [[1, 0], [1, 0, 0]], "s": [[2, 1], [1, 2]]})
    with pytest.raises(bm.InputError, match="not as long as the others of its row, first in row 2"):
        bm.evaluate(frame, task="ranking", label="y", score="s")
    with pytest.raises(bm.InputError, match=r"shape \(1, 3\), but score has \(1, 2\)"):
        bm.evaluate(task="ranking", label=frame["y"].tolist(), score=frame["s"].tolist())
    with pytest.raises(bm.InputError, match="missing value, first in row 2"):
        bm.evaluate(frame.assign(s=[[2, 1], [1, 2, None]]), task="ranking", label="y", score="s")


def test_one_hot_masks_in_other_layouts():
    label, guess = one_hot(LABEL, -1), one_hot(GUESS, -1)
    void = label.copy()
    void[0, 0, 0] = 0
    ragged = {
        "label": [label[0], label[1:].reshape(18, 6, 3)],
        "prediction": [guess[0], guess[1:].reshape(18, 6, 3)],
    }
    rows = {"label": label.reshape(-1, 3), "prediction": guess.reshape(-1, 3), "ignore_label": 255}
    channel = {"label": label[..., None], "prediction": guess[..., None]}
    for arguments in (ragged, rows, channel):
        with pytest.raises(bm.InputError, match="one-hot") as raised:
            iou(**arguments)
        axis = int(raised.value.problem.split()[-1])
        assert iou(**arguments, class_axis=axis) == pytest.approx(IOU)
    with pytest.raises(bm.InputError, match="one-hot"):
        iou(label=void, prediction=guess)


def test_padding_in_other_layouts():
    label, guess = np.array([[1, 2, 0, -1], [2, 0, -1, -1]]), np.array([[1, 2, 0, 0], [2, 0, 0, 0]])
    table = pd.DataFrame({"y": label.tolist(), "p": guess.tolist()})
    for arguments in (
        {"data": table, "label": "y", "prediction": "p"},
        {"label": label[:, ::-1], "prediction": guess[:, ::-1]},
        {"label": label[..., None], "prediction": guess},
        {"label": np.where(label < 0, -100, label), "prediction": np.where(label < 0, -100, guess)},
    ):
        with pytest.raises(bm.InputError, match="padding"):
            iou(**arguments)
    assert iou(label=[[-1, 0, -1], [2, -1, 0]], prediction=[[-1, 0, -1], [2, -1, 0]]) == 1
