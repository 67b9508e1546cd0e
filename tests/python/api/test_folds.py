import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import (
    datasets,
    ensemble,
    linear_model,
    metrics,
    model_selection,
    neighbors,
    pipeline,
    svm,
)

import bulkmetrics as bm

LOGISTIC = linear_model.LogisticRegression()


def codes(report):
    return {warning["code"] for warning in report.warnings}


@pytest.fixture(scope="module")
def problem():
    return datasets.make_classification(120, 5, flip_y=0.2, random_state=0)


def test_the_folds_of_rocr_hiv(expected, device):
    dataset = expected["rocr_hiv"]
    report = bm.evaluate(
        dataset["path"], label="label", score=["svm", "nn"], fold="fold", resamples=0, device=device
    )
    for model, summaries in dataset["across_folds"].items():
        for metric, summary in summaries.items():
            found = report.across_folds(metric, model=model)
            assert [found["mean"], found["std"], found["count"]] == pytest.approx(
                [summary["mean"], summary["sd"], 10], abs=1e-12
            )
            for fold, answers in [(None, dataset["overall"]), *dataset["by"]["fold"].items()]:
                value = report.get(metric, model=model, fold=fold).value
                assert value == pytest.approx(answers["scores"][model][metric], abs=1e-12)

    differences = [
        each["scores"]["nn"]["roc_auc"] - each["scores"]["svm"]["roc_auc"]
        for each in dataset["by"]["fold"].values()
    ]
    spread = np.std(differences, ddof=1) * np.sqrt(1 / 10 + 1 / 9)
    found = report.comparison("roc_auc")
    assert found.interval == "corrected_t"
    assert [found.low, found.high] == pytest.approx(
        stats.t.interval(0.95, 9, np.mean(differences), spread), rel=1e-10
    )
    assert found.p_value == pytest.approx(
        2 * stats.t.sf(abs(np.mean(differences)) / spread, 9), rel=1e-10
    )
    assert len(report.comparisons) == 2


def test_the_folds_of_hpc_cv(expected, device):
    dataset = expected["hpc_cv"]
    report = bm.evaluate(
        dataset["path"],
        label="obs",
        class_scores=dataset["read"]["scores"],
        fold="fold",
        resamples=0,
        device=device,
    )
    accuracies = {fold: answers["accuracy"] for fold, answers in dataset["by"]["fold"].items()}
    assert {fold: report.get("accuracy", fold=fold).value for fold in accuracies} == pytest.approx(
        accuracies, abs=1e-12
    )
    assert report.across_folds("accuracy")["std"] == pytest.approx(
        np.std(list(accuracies.values()), ddof=1)
    )
    assert not codes(report) & {"fold_lacks_class", "unbalanced_folds"}


def test_warnings_about_folds(binary):
    label, score = binary
    rows = np.arange(300)

    def warned(**columns):
        return codes(bm.evaluate(label=label, score=score, resamples=0, **columns))

    assert warned(fold=rows % 3, cluster=rows % 30) == set()
    assert warned(fold=rows % 3, cluster=rows // 2) == {"cluster_spans_folds"}
    assert warned(fold=label) == {"fold_lacks_class", "unbalanced_folds"}
    assert warned(fold=label ^ (rows % 5 == 0)) == {"unbalanced_folds"}
    assert warned(fold=rows) == {"leave_one_out"}
    assert warned(fold=rows % 100 // 50, repeat=rows // 100, cluster=rows % 100) == set()


def test_repeats_need_a_cluster_for_a_pooled_interval(binary):
    label, score = binary
    rows = np.arange(1200)
    columns = {
        "label": np.tile(label, 4),
        "score": np.tile(score, 4),
        "fold": rows % 3,
        "repeat": rows // 300,
        "interval": "percentile",
    }
    alone = bm.evaluate(**columns)
    assert np.isnan(alone.get("recall").low)
    assert "cluster" in alone.get("roc_auc").note
    assert alone.get("roc_auc", fold="3/2").low > 0
    once = bm.evaluate(label=label, score=score, cluster=rows[:300], interval="percentile")
    assert bm.evaluate(**columns, cluster=rows % 300).get("roc_auc").low == pytest.approx(
        once.get("roc_auc").low
    )


@pytest.mark.parametrize(
    "cv",
    [
        4,
        model_selection.ShuffleSplit(1, test_size=0.3, random_state=0),
        model_selection.ShuffleSplit(3, test_size=0.3, random_state=0),
        model_selection.RepeatedStratifiedKFold(n_splits=3, n_repeats=2, random_state=0),
        model_selection.GroupKFold(3),
        model_selection.TimeSeriesSplit(3),
        bm.OutOfBagBootstrap(3),
    ],
    ids=lambda cv: type(cv).__name__,
)
def test_cross_validate_agrees_with_scikit_learn(problem, cv):
    groups = np.arange(120) // 4 if isinstance(cv, model_selection.GroupKFold) else None
    names = ["roc_auc", "accuracy"]
    models = {"logistic": LOGISTIC, "svm": svm.SVC()}
    report = bm.cross_validate(models, *problem, cv=cv, groups=groups, metrics=names, resamples=50)
    for model, estimator in models.items():
        wanted = model_selection.cross_validate(
            estimator, *problem, cv=cv, groups=groups, scoring=names
        )
        for metric in names:
            found = [
                each.value
                for each in report.results
                if each.fold and (each.model, each.metric) == (model, metric)
            ]
            assert found == pytest.approx(wanted[f"test_{metric}"], abs=1e-12)
    assert report.get("roc_auc").low < report.get("roc_auc").value
    assert not np.isnan(report.comparison("roc_auc").p_value)
    assert "cluster_spans_folds" not in codes(report)
    assert not hasattr(LOGISTIC, "coef_")


def test_leave_one_out_and_columns_by_row(problem):
    X, y = problem
    words = pd.Series(np.where(y, "bad", "good"), index=np.arange(120)[::-1])
    weight = np.linspace(1, 2, 120)
    report = bm.cross_validate(
        LOGISTIC,
        pd.DataFrame(X),
        words,
        cv=model_selection.LeaveOneOut(),
        positive="bad",
        weight=weight,
        slices={"high": X[:, 0] > 0},
    )
    score = model_selection.cross_val_predict(
        LOGISTIC, X, words, cv=model_selection.LeaveOneOut(), method="predict_proba"
    )[:, 0]
    high = X[:, 0] > 0
    assert report.folds == []
    assert report.get("roc_auc", slice={"high": True}).value == pytest.approx(
        metrics.roc_auc_score(y[high], score[high], sample_weight=weight[high])
    )


def test_other_tasks():
    X, y = datasets.load_iris(return_X_y=True)
    unseen = bm.cross_validate(neighbors.KNeighborsClassifier(), X, y, cv=model_selection.KFold(3))
    assert unseen.get("accuracy").value == 0
    assert "fold_lacks_class" in codes(unseen)
    ridge = bm.cross_validate(linear_model.Ridge(), X[:, 1:], X[:, 0])
    assert ridge.across_folds("r2")["mean"] == pytest.approx(
        model_selection.cross_val_score(linear_model.Ridge(), X[:, 1:], X[:, 0]).mean()
    )
    X, y = datasets.make_multilabel_classification(90, n_classes=3, random_state=0)
    forest = ensemble.RandomForestClassifier(5, random_state=0)
    assert bm.cross_validate(forest, X, y, cv=3).across_folds("roc_auc")["mean"] == pytest.approx(
        model_selection.cross_val_score(forest, X, y, cv=3, scoring="roc_auc").mean()
    )


def test_632_plus_sees_through_a_model_that_memorises():
    """The example of Efron and Tibshirani: one nearest neighbour, on labels that are noise."""
    X, y = np.random.default_rng(0).normal(size=(200, 5)), np.arange(200) % 2
    report = bm.cross_validate(
        neighbors.KNeighborsClassifier(1),
        X,
        y,
        cv=bm.OutOfBagBootstrap(30),
        metrics="accuracy,brier",
    )
    accuracy, brier = report.estimates_632
    assert (accuracy["apparent"], accuracy["no_information"]) == (1, 0.5)
    error = 1 - accuracy["out_of_bag"]
    assert brier["point632"] == pytest.approx(0.632 * error)
    capped = min(error, 0.5)
    share = capped / 0.5
    assert brier["point632_plus"] == pytest.approx(
        0.632 * error + capped * 0.368 * 0.632 * share / (1 - 0.368 * share)
    )
    assert accuracy["point632_plus"] == pytest.approx(1 - brier["point632_plus"])
    assert accuracy["point632"] > 0.63 > 0.57 > accuracy["point632_plus"]
    assert ".632+" in str(report)


def test_counts_scale_the_training_rows_too(problem):
    models = {"linear": LOGISTIC, "near": neighbors.KNeighborsClassifier()}
    plain, counted = (
        bm.cross_validate(models, *problem, count=count, resamples=0).comparison("roc_auc")
        for count in (None, np.full(120, 10))
    )
    assert counted.p_value == pytest.approx(plain.p_value)


def test_margins_of_pairs_are_not_taken_for_class_scores():
    search = model_selection.GridSearchCV(svm.SVC(), {"decision_function_shape": ["ovo"]}, cv=2)
    for model in (search, pipeline.make_pipeline(svm.SVC(decision_function_shape="ovo"))):
        report = bm.cross_validate(model, *datasets.load_iris(return_X_y=True), cv=2, resamples=0)
        assert {each.metric for each in report.results} == {"accuracy", "f1"}
