"""How columns are matched to classes, and labels that are one-hot or partly missing."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import bulkmetrics as bm


def accuracy(labels, names, order=None, **arguments):
    """Each row's own column, which is at its place in `order`, has the top score."""
    scores = pd.DataFrame(np.eye(len(names))[order or list(range(len(labels)))], columns=names)
    options = {"metrics": "accuracy", "resamples": 0} | arguments
    return bm.evaluate(label=labels, class_scores=scores, **options).get("accuracy").value


@pytest.mark.parametrize(
    ("labels", "names"),
    [
        ([1, 0], ["p_1", "p_0"]),
        ([1, 0], ["1_prob", "0_prob"]),
        ([True, False], ["P(True)", "P(False)"]),
        ([0, 1, 10, *range(2, 10)], sorted(f"prob_{each}" for each in range(11))),
        ([2, 0, 1], ["c02", "c00", "c01"]),
        ([11, 10], ["p11", "p10"]),
        ([1, -1], ["p_1", "p_-1"]),
        ([3, 1, 2], ["class3_score", "class1_score", "class2_score"]),
        (["cat", "car"], ["p_cat", "p_car"]),
        (["dog", "cat"], ["probDog", "probCat", "probBird"]),
        ([0, 1, 2], ["p1", "p2", "p3"]),
        ([0, 1], ["left", "right"]),
        ([1, 0], ["p_yes", "p_no"]),
        ([0, 1], ["p_0", "p_1", "p_other"]),
        (["San Jose", "New York"], ["p_San_Jose", "p_New_York"]),
    ],
)
def test_a_name_that_says_its_class_is_believed(labels, names):
    assert accuracy(labels, names) == 1


@pytest.mark.parametrize(
    ("labels", "names"),
    [([0, 1, 2], ["p3", "p1", "p2"]), ([1, 2], ["p1", "p2", "p3"]), ([0, 1], ["p_1", "other"])],
)
def test_names_that_disagree_with_their_positions(labels, names):
    with pytest.raises(bm.InputError, match=r"disagree with their positions.*classes="):
        accuracy(labels, names)
    assert accuracy(labels, names, classes=[*labels, 9][: len(names)]) == 1


def test_names_that_disagree_with_the_declared_classes():
    with pytest.raises(bm.InputError, match="are declared to be"):
        accuracy(["dog", "cat"], ["p_dog", "p_cat", "p_other"], classes=["cat", "dog", "eel"])
    frame = pd.DataFrame({"cat": [1, 0], "dog": [0, 1], "dog_score": [0, 1], "cat_prob": [1, 0]})
    for arguments in (
        {"score": ["dog_score", "cat_prob"]},
        {"score": np.eye(2), "classes": "dog,cat"},
    ):
        with pytest.raises(bm.InputError, match=r"another order|are declared to be"):
            bm.evaluate(frame, label=["cat", "dog"], **arguments)


def test_each_model_has_its_own_prefix_and_order():
    right = np.eye(2)
    frame = pd.DataFrame(
        {"y": [0, 1], "a1": right[1], "a0": right[0], "b_0": right[0], "b_1": right[1]}
    )
    models = {"a": ["a1", "a0"], "b": ["b_0", "b_1"], "unnamed": right}
    report = bm.evaluate(frame, label="y", class_scores=models, resamples=0)
    assert [report.get("accuracy", model=name).value for name in models] == [1, 1, 1]


@pytest.mark.parametrize("task", ["multilabel", "multiclass"])
def test_several_label_columns_are_matched_by_name(task):
    flags = dict(zip(["cat", "dog", "eel"], np.eye(3, dtype=bool), strict=True))
    frame = pd.DataFrame({f"{role}_{name}": flags[name] for role in "yp" for name in flags})
    options = {"label": ["y_cat", "y_dog", "y_eel"], "task": task, "resamples": 0}
    for role in ("class_scores", "prediction"):
        report = bm.evaluate(frame, **{role: ["p_eel", "p_cat", "p_dog"]}, **options)
        assert (report.task, report.get("accuracy").value) == (task, 1)
    renamed = frame.rename(columns={"p_eel": "p_fish"})
    with pytest.raises(bm.InputError, match="another order"):
        bm.evaluate(renamed, class_scores=["p_dog", "p_cat", "p_fish"], **options)


def test_one_hot_labels():
    scores = np.array([[0.7, 0.2, 0.1], [0.5, 0.4, 0.1], [0.1, 0.2, 0.7]])
    hot = bm.evaluate(label=np.eye(3), class_scores=scores, task="multiclass")
    assert hot.results == bm.evaluate(label=[0, 1, 2], class_scores=scores).results
    named = pd.DataFrame({"y_1": [0, 1], "y_0": [1, 0]})
    for model in ({"class_scores": np.eye(2)}, {"prediction": [0, 1]}):
        assert bm.evaluate(label=named, task="multiclass", **model).get("accuracy").value == 1
    with pytest.raises(bm.InputError, match="one 1 among zeros in every row, first in row 1"):
        bm.evaluate(label=np.tril(np.ones((3, 3))), class_scores=scores, task="multiclass")


@pytest.fixture(scope="module")
def masked():
    random = np.random.default_rng(0)
    label = (random.random((3000, 3)) < 0.4).astype(float)
    scores = np.round(1 / (1 + np.exp(0.5 - label - random.normal(size=label.shape))), 2)
    label[random.random(label.shape) < [0, 0.3, 0.7]] = np.nan
    label[:10] = np.nan
    return label, scores, random.integers(1, 4, 3000)


@pytest.mark.parametrize("role", [None, "weight", "count"])
@pytest.mark.parametrize("limit", [None, "300kB"])
def test_masked_cells_are_left_out_alone(masked, device, role, limit):
    label, scores, amounts = masked
    known = ~np.isnan(label)
    weights = np.broadcast_to((amounts if role else np.ones(3000))[:, None], label.shape)
    peers = {
        "roc_auc": metrics.roc_auc_score,
        "average_precision": metrics.average_precision_score,
        "log_loss": metrics.log_loss,
        "f1": lambda y, s, sample_weight: metrics.f1_score(
            y, s >= 0.5, sample_weight=sample_weight
        ),
    }
    options = {"missing": "mask", "resamples": 16, "device": device, "memory_limit": limit}
    options |= {role: amounts} if role else {}
    report = bm.evaluate(label=label, class_scores=scores, metrics=[*peers, "accuracy"], **options)
    for name, peer in peers.items():
        for cells, which in [(known & (np.arange(3) == k), {"class_": k}) for k in range(3)] + [
            (known, {"average": "micro"})
        ]:
            result = report.get(name, **which)
            assert result.value == pytest.approx(
                peer(label[cells], scores[cells], sample_weight=weights[cells])
            )
            assert abs((result.low + result.high) / 2 - result.value) < 3 * result.std_error
            if role == "weight":
                assert result.unweighted == pytest.approx(
                    peer(label[cells], scores[cells], sample_weight=None)
                )
    right, judged = ((label == (scores >= 0.5)) | ~known).all(axis=1), known.any(axis=1)
    assert report.get("accuracy").value == pytest.approx(
        np.average(right[judged], weights=weights[judged, 0])
    )
    missing = (~known * (weights if role == "count" else 1)).sum()
    assert f"left out {missing:.0f} missing labels" in str(report.warnings)


def test_masked_text_labels_in_batches(masked):
    label, scores, _ = masked
    words = pd.DataFrame(label, columns=list("abc")).map({0: "no", 1: "yes"}.get)
    accumulator = bm.Accumulator(missing="mask", resamples=0)
    for rows in (slice(5), slice(5, None)):
        accumulator.update(label=words[rows], class_scores=scores[rows])
    whole = bm.evaluate(label=label, class_scores=scores, missing="mask", resamples=0)
    values = [each.value for each in pickle.loads(pickle.dumps(accumulator)).result().results]
    assert values == pytest.approx([each.value for each in whole.results])


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("Sensitivity", "recall"),
        ("AUROC", "roc_auc"),
        ("pr_auc", "average_precision"),
        ("f1_score", "f1"),
    ],
)
def test_other_names_of_metrics(typed, meant):
    report = bm.evaluate(label=[0, 1], score=[0.1, 0.9], metrics=[typed, meant], resamples=0)
    assert [each.metric for each in report.results] == [meant]
    assert report.get(typed).metric == meant


@pytest.mark.parametrize(
    ("typed", "hint"),
    [("precison", "precision"), ("sensitivty", "sensitivity"), ("roc_acu", "roc_auc")]
    + [(name, None) for name in ("mase", "fdr", "fpr_at_tpr", "mean_squared_log")],
)
def test_a_hint_never_offers_another_metric(typed, hint):
    with pytest.raises(bm.InputError, match=f'did you mean "{hint}"\\?$' if hint else "there are"):
        bm.evaluate(label=[0, 1], score=[0.1, 0.9], metrics=typed)
