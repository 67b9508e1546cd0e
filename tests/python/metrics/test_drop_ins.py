"""`bulkmetrics.metrics` against the installed scikit-learn, on seeded random data."""

import inspect
import itertools

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as theirs
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score

import bulkmetrics as bm
from bulkmetrics import metrics as ours

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

FUNCTIONS = [name for name in ours.__all__ if name.islower()]
SPELLINGS = [
    np.array([0, 1, 2, 3]),
    np.array([-3.0, 1.0, 10.0, 20.0]),
    np.array(["10", "9", "a", "b"]),
]


def assert_same(found, wanted):
    assert isinstance(found, np.ndarray) == isinstance(wanted, np.ndarray)
    if isinstance(wanted, dict):
        assert list(found) == list(wanted)
        found, wanted = tuple(found.values()), tuple(wanted.values())
    if isinstance(wanted, tuple):
        for pair in zip(found, wanted, strict=True):
            assert_same(*pair)
    elif wanted is None or isinstance(wanted, str):
        assert found == wanted
    else:
        assert np.shape(found) == np.shape(wanted)
        np.testing.assert_allclose(found, wanted, rtol=1e-10, atol=1e-12)


def compare(name, *data, **choices):
    """For every combination of the choices."""
    for values in itertools.product(*choices.values()):
        arguments = dict(zip(choices, values, strict=True))
        try:
            assert_same(
                getattr(ours, name)(*data, **arguments), getattr(theirs, name)(*data, **arguments)
            )
        except Exception as error:
            error.add_note(f"{name} with {arguments}")
            raise


@pytest.fixture(params=[7, 60])
def draw(request):
    rows = request.param
    random = np.random.default_rng(rows)
    return rows, random, [None, random.integers(1, 4, rows), random.integers(1, 9, rows) / 4]


@pytest.mark.parametrize("name", FUNCTIONS)
def test_signatures(name):
    found, wanted = (
        inspect.signature(getattr(module, name)).parameters for module in (ours, theirs)
    )
    for parameter in wanted.values():
        assert found[parameter.name].kind == parameter.kind
        assert repr(found[parameter.name].default) == repr(parameter.default)


@pytest.mark.parametrize(
    "names", [*SPELLINGS, np.array([False, True]), np.array([-1, 1]), np.array([1, 2])]
)
def test_binary_scores(draw, names):
    rows, random, weights = draw
    codes = np.arange(rows) % 2
    label, score = (
        names[codes],
        np.round(random.random(rows) * 0.7 + 0.2 * codes + 0.01, 1) * 0.9 + 0.02,
    )
    compare("roc_auc_score", label, score, sample_weight=weights, max_fpr=[None, 0.3])
    compare("log_loss", label, score, sample_weight=weights, normalize=[True, False])
    compare(
        "top_k_accuracy_score",
        label,
        score,
        sample_weight=weights,
        k=[1, 2],
        normalize=[True, False],
    )
    for name in ("roc_curve", "precision_recall_curve"):
        compare(
            name,
            label,
            score,
            sample_weight=weights,
            pos_label=names[:2].tolist(),
            drop_intermediate=[True, False],
        )
    compare(
        "average_precision_score", label, score, sample_weight=weights, pos_label=names[:2].tolist()
    )
    compare(
        "brier_score_loss",
        label,
        score,
        sample_weight=weights,
        pos_label=names[:2].tolist(),
        scale_by_half=["auto", False],
    )
    compare(
        "f1_score",
        label,
        names[(score > 0.5) * 1],
        sample_weight=weights,
        pos_label=names[:2].tolist(),
    )
    compare("classification_report", label, names[(score > 0.5) * 1], output_dict=[True, False])


@pytest.mark.parametrize("names", SPELLINGS)
def test_class_scores(draw, names):
    rows, random, weights = draw
    label, scores = names[np.arange(rows) % 4], random.dirichlet(np.ones(4), rows)
    averages = ["macro", "weighted", "micro", None]
    compare(
        "roc_auc_score", label, scores, multi_class=["ovr"], average=averages, sample_weight=weights
    )
    compare("roc_auc_score", label, scores, multi_class=["ovo"], average=averages[:2])
    compare("average_precision_score", label, scores, average=averages, sample_weight=weights)
    compare(
        "top_k_accuracy_score",
        label,
        scores,
        k=[1, 3],
        sample_weight=weights,
        normalize=[True, False],
    )
    compare("log_loss", names[np.arange(rows) % 3], scores, labels=[names], sample_weight=weights)
    compare("log_loss", np.eye(4)[np.arange(rows) % 4], scores)
    compare(
        "brier_score_loss",
        label,
        scores,
        sample_weight=weights,
        scale_by_half=["auto", True, False],
    )


@pytest.mark.parametrize("names", SPELLINGS)
def test_predicted_classes(draw, names):
    rows, random, weights = draw
    data = names[random.integers(0, 3, rows)], names[random.integers(1, 4, rows)]
    labels = [
        None,
        names[[2, 0]].tolist(),
        [*names[::-1].tolist(), "z" if names.dtype.kind == "U" else 99],
    ]
    compare(
        "precision_recall_fscore_support",
        *data,
        sample_weight=weights,
        labels=labels,
        beta=[0, 0.5, np.inf],
        average=[None, "micro", "macro", "weighted"],
        zero_division=["warn", 1, np.nan],
    )
    for name in ("precision_score", "recall_score", "f1_score"):
        compare(name, *data, average=["macro", None])
    compare("fbeta_score", *data, beta=[2], average=["weighted"])
    compare(
        "confusion_matrix",
        *data,
        sample_weight=weights,
        labels=labels,
        normalize=[None, "true", "pred", "all"],
    )
    compare(
        "cohen_kappa_score",
        *data,
        sample_weight=weights,
        labels=labels,
        weights=[None, "linear", "quadratic"],
    )
    compare(
        "classification_report", *data, sample_weight=weights, labels=labels, output_dict=[True]
    )
    compare(
        "classification_report",
        *data,
        digits=[5],
        target_names=[None, ["a long name for a class", "b", "c", "d"]],
    )
    compare("accuracy_score", *data, sample_weight=weights, normalize=[True, False])
    compare("balanced_accuracy_score", *data, sample_weight=weights, adjusted=[True, False])
    compare("matthews_corrcoef", *data, sample_weight=weights)
    assert ours.confusion_matrix(*data).dtype == np.int64


def test_multilabel(draw):
    rows, random, weights = draw
    label = np.roll(np.eye(3, dtype=int)[np.arange(rows) % 3], 1) | (random.random((rows, 3)) < 0.1)
    scores = np.round(random.random((rows, 3)), 1)
    averages = [None, "micro", "macro", "weighted", "samples"]
    for name in ("roc_auc_score", "average_precision_score"):
        compare(name, label, scores, average=averages, sample_weight=weights)
    compare(
        "precision_recall_fscore_support",
        label,
        scores > 0.6,
        average=averages,
        sample_weight=weights,
        labels=[None, [2, 0]],
        zero_division=[0, 1, np.nan],
    )
    compare("accuracy_score", label, scores > 0.6, sample_weight=weights)
    compare("classification_report", label, scores > 0.6, digits=[5])


def test_regression(draw):
    rows, random, weights = draw
    target, prediction = random.standard_normal((2, rows, 3))
    target[:, 2] = 1
    for name in (
        "mean_absolute_error",
        "mean_squared_error",
        "root_mean_squared_error",
        "r2_score",
    ):
        compare(name, target[:, 0], prediction[:, 0], sample_weight=weights)
        compare(
            name,
            pd.DataFrame(target),
            prediction,
            sample_weight=weights,
            multioutput=["raw_values", "uniform_average", [1, 2, 3]],
        )
    compare(
        "r2_score", target, prediction, sample_weight=weights, multioutput=["variance_weighted"]
    )
    compare("r2_score", target, target, multioutput=["raw_values"], force_finite=[True, False])


def test_undefined_values_get_scikit_learns_stand_ins():
    for name in ("roc_auc_score", "average_precision_score", "roc_curve", "precision_recall_curve"):
        compare(name, [0, 0], [0.1, 0.2])
    for name in ("f1_score", "matthews_corrcoef", "cohen_kappa_score", "confusion_matrix"):
        compare(name, [0, 0], [0, 0])
    compare("r2_score", [1], [2])
    with pytest.warns(ours.UndefinedMetricWarning):
        ours.precision_score([0, 1], [0, 0])


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("accuracy_score", ([0, 1], [0.2, 0.7]), "probabilities"),
        ("accuracy_score", ([0.5, 1], [0.5, 1]), "continuous"),
        ("accuracy_score", (["0", "1"], [0, 1]), "mix text and numbers"),
        ("f1_score", ([0, 1, 2], [0, 1, 2]), "not binary"),
        ("f1_score", (["a", "b"], ["a", "b"]), "pos_label"),
        ("roc_auc_score", ([0, 1, 2], [0.1, 0.2, 0.3]), "more than two"),
        ("roc_auc_score", ([0, 1, 2], np.eye(3)), "multi_class"),
        ("log_loss", ([0, 1], np.eye(3)[:2]), "2 classes for 3 columns"),
        ("log_loss", ([0, 1], [0.5, 2]), r"not in \[0, 1\]"),
        ("mean_squared_error", ([0, 1], [0, np.nan]), "missing"),
    ],
)
def test_bad_input_is_a_value_error(name, data, message):
    with pytest.raises(ValueError, match=message):
        getattr(ours, name)(*data)


def test_they_work_in_make_scorer(binary):
    label, score = binary
    for name, method in (
        ("roc_auc_score", "decision_function"),
        ("log_loss", "predict_proba"),
        ("f1_score", "predict"),
    ):
        found, wanted = (
            cross_val_score(
                LogisticRegression(),
                score[:, None],
                label,
                error_score="raise",
                scoring=theirs.make_scorer(getattr(module, name), response_method=method),
            )
            for module in (bm.metrics, theirs)
        )
        assert_same(found, wanted)


@pytest.mark.parametrize("name", ["roc_auc_score", "average_precision_score", "f1_score"])
@pytest.mark.parametrize("weights", [[2, -1], [1, np.nan], [1, 1, 1]])
def test_weights_are_checked_when_rows_are_averaged(name, weights):
    flags = np.eye(2, dtype=int)
    with pytest.raises(bm.InputError, match="weight column"):
        getattr(ours, name)(flags, flags, average="samples", sample_weight=weights)


def test_losses_of_classes_and_overlaps(draw):
    rows, random, weights = draw
    classes, flags = random.integers(0, 3, (2, rows)), random.integers(0, 2, (2, rows, 3))
    averages = [None, "micro", "macro", "weighted"]
    for data in (classes, flags):
        compare("hamming_loss", *data, sample_weight=weights)
        compare("zero_one_loss", *data, sample_weight=weights, normalize=[True, False])
        compare(
            "jaccard_score", *data, sample_weight=weights, average=averages, labels=[None, [2, 0]]
        )
        compare("multilabel_confusion_matrix", *data, sample_weight=weights, labels=[None, [2, 0]])
    compare("jaccard_score", *(classes > 0), sample_weight=weights)
    compare("jaccard_score", *flags, sample_weight=weights, average=["samples"])
    compare("multilabel_confusion_matrix", *flags, sample_weight=weights, samplewise=[True])
    compare("multilabel_confusion_matrix", *classes, labels=[[7, 1]])


def test_curves_and_rankings(draw):
    rows, random, weights = draw
    label, score = np.arange(rows) % 2, random.integers(0, 9, rows) / 8
    for scores in (score, score + label):
        compare("det_curve", label, scores, sample_weight=weights, drop_intermediate=[False, True])
    for x in (np.sort(score), np.sort(score)[::-1]):
        compare("auc", x, random.normal(size=rows))
    grades, scores = random.integers(0, 4, (2, rows, 6))
    compare("ndcg_score", grades, scores, k=[None, 1, 4, 9], sample_weight=weights)
    compare("dcg_score", grades - 1, scores, k=[None, 4], log_base=[2, 10], sample_weight=weights)


def test_forecasts(draw):
    rows, random, weights = draw
    truth, guess = random.integers(0, 6, (rows, 2)), random.integers(1, 9, (rows, 2)) / 2
    choices = {"sample_weight": weights, "multioutput": ["raw_values", "uniform_average", [1, 3]]}
    for name in (
        "mean_absolute_percentage_error",
        "mean_squared_log_error",
        "root_mean_squared_log_error",
        "median_absolute_error",
        "explained_variance_score",
    ):
        compare(name, truth, guess, **choices)
    compare("mean_pinball_loss", truth, guess, alpha=[0, 0.5, 0.9], **choices)
    compare("explained_variance_score", truth, guess, multioutput=["variance_weighted"])
    for predicted in (guess, guess * 0 + 1):
        compare("explained_variance_score", truth * 0, predicted)
    compare("max_error", truth[:, 0], guess[:, 0])
    compare("mean_poisson_deviance", truth[:, 0], guess[:, 0], sample_weight=weights)
    compare("mean_gamma_deviance", truth[:, 0] + 1, guess[:, 0], sample_weight=weights)
    with pytest.raises(ValueError, match="0 or less"):
        ours.mean_gamma_deviance([0, 1], [1, 1])


@pytest.mark.parametrize(
    ("name", "data", "options"),
    [
        ("balanced_accuracy_score", ([0, 1], [0, 2]), {}),
        ("confusion_matrix", ([1, 1], [1, 1]), {}),
        ("f1_score", ([0, 1], [0, 1]), {"average": "macro", "pos_label": 0}),
        ("jaccard_score", ([0, 0], [0, 0]), {}),
    ],
)
def test_warnings_come_where_scikit_learns_do(name, data, options):
    for module in (ours, theirs):
        with pytest.warns(UserWarning, match="."):
            getattr(module, name)(*data, **options)


def test_an_offset_never_gives_a_wrong_explained_variance():
    truth = np.arange(100.0)
    guess = truth + np.tile([10, -10], 50)
    assert ours.explained_variance_score(truth, guess + 1e5) == pytest.approx(0.879988, abs=1e-7)
    with pytest.raises(ValueError, match="offset"):
        ours.explained_variance_score(truth, guess + 1e9)
