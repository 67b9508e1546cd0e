"""Learning and validation curves at their edges."""

import numpy as np
import pytest
from sklearn import datasets, linear_model, metrics, model_selection, tree

import bulkmetrics as bm

LOGISTIC = linear_model.LogisticRegression()
TREE = tree.DecisionTreeClassifier(random_state=0)


@pytest.fixture(scope="module")
def problem():
    return datasets.make_classification(40, 6, flip_y=0.2, random_state=0)


@pytest.mark.parametrize("cv", [5, model_selection.ShuffleSplit(1, test_size=20, random_state=0)])
def test_the_worst_overfitting_is_read_as_such(cv):
    random = np.random.default_rng(0)
    for _ in range(5):
        X, y = random.normal(size=(100, 70)), random.normal(size=100)
        report = bm.learning_curve(linear_model.LinearRegression(), X, y, sizes=[1.0], cv=cv)
        assert report.findings[0]["code"] == "overfitting"


def test_default_means_the_curves_own_metric(problem):
    plain, gated = (
        bm.validation_curve(
            linear_model.Ridge(), *problem, parameter="alpha", values=[1, 30], metrics=names
        )
        for names in (None, "default,mae")
    )
    assert gated.findings == plain.findings
    with pytest.raises(bm.InputError, match=r"mae\[alpha=\*,split=validation\]"):
        gated.check("mae<1")


def test_a_small_training_set_has_the_rare_class():
    X, y = datasets.make_classification(400, weights=[0.97], random_state=0)
    report = bm.learning_curve(LOGISTIC, X, y, sizes=[2, 32])
    assert report.get("roc_auc", slice={"size": 2, "split": "train"}).value == 1


def test_leave_one_out_is_pooled(problem):
    cv = model_selection.LeaveOneOut()
    report = bm.learning_curve(LOGISTIC, *problem, sizes=[1.0], cv=cv)
    score = model_selection.cross_val_predict(LOGISTIC, *problem, cv=cv, method="predict_proba")
    assert report.get("roc_auc", slice={"size": 39, "split": "validation"}).value == pytest.approx(
        metrics.roc_auc_score(problem[1], score[:, 1])
    )
    assert "leave_one_out" in {warning["code"] for warning in report.warnings}
    assert "<img" in report.to_html()


def test_one_feature_is_not_all_features(problem):
    report = bm.validation_curve(TREE, *problem, parameter="max_features", values=[1, 1.0, 1])
    _, held = model_selection.validation_curve(
        TREE,
        *problem,
        param_name="max_features",
        param_range=np.array([1, 1.0], dtype=object),
        scoring="roc_auc",
    )
    found = [
        report.get("roc_auc", slice={"max_features": value, "split": "validation"}).value
        for value in ("1", "1.0")
    ]
    assert found == pytest.approx(held.mean(axis=1))
    assert found[0] != found[1]


def test_bands_stay_in_the_metrics_range():
    report = bm.learning_curve(
        size=[9] * 8,
        split=["train", "train", "validation", "validation"] * 2,
        fold=[1] * 4 + [2] * 4,
        label=[0, 1] * 4,
        score=[0.1, 0.9] * 3 + [0.5, 0.5],
    )
    held = report.get("roc_auc", slice={"size": 9, "split": "validation"})
    assert (held.low, held.value, held.high) == (0, 0.75, 1)


def test_one_bad_point_does_not_flatten_the_plot():
    random = np.random.default_rng(0)
    y, error = random.normal(size=(2, 800))
    report = bm.validation_curve(
        parameter=np.repeat([1, 2, 3, 4], 200),
        split=np.tile(np.repeat(["train", "validation"], 100), 4),
        label=y,
        prediction=y + error * np.repeat([0.6, 0.7, 0.4, 0.5, 0.3, 0.5, 0.1, 100], 100),
    )
    low, high = report.plot().axes[0].get_ylim()
    assert -1 < low < 0.5 < high < 1.5
