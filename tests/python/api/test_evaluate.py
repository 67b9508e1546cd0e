"""The arguments of `evaluate`."""

import doctest

import numpy as np
import pytest

import bulkmetrics as bm


@pytest.mark.parametrize(
    ("arguments", "task"),
    [
        ({"label": [0, 1], "score": [0.1, 0.2]}, "binary"),
        ({"label": [True, False], "prediction": [1, 1]}, "binary"),
        ({"label": ["a", "b"], "prediction": ["a", "a"], "positive": "a"}, "binary"),
        ({"label": ["a", "b"], "prediction": ["a", "c"]}, "multiclass"),
        ({"label": [0, 1, 2], "prediction": [0, 1, 1], "metrics": "f1"}, "multiclass"),
        ({"label": [0, 1], "class_scores": np.eye(2)}, "multiclass"),
        ({"label": np.eye(2), "score": np.eye(2)}, "multilabel"),
        ({"label": np.eye(2), "prediction": np.eye(2)}, "multilabel"),
        ({"label": [0.5, 1], "prediction": [1, 1]}, "regression"),
        ({"label": [0, 1, 2], "prediction": [0.5, 1, 1]}, "regression"),
        ({"label": [0, 1, 2], "prediction": [0, 1, 1], "metrics": "mae"}, "regression"),
    ],
)
def test_the_task_follows_from_the_arguments(arguments, task):
    report = bm.evaluate(**arguments, resamples=20)
    assert report.task == task
    assert task in str(report)
    assert report.plot().axes


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (
            {"label": [0, 1, 2], "prediction": [0, 1, 1], "score": None},
            'say task="multiclass" or task="regression"',
        ),
        ({"prediction": [0.2, 0.9], "score": None}, "pass probabilities as score="),
        ({"score": None}, "there is no model"),
        ({"label": "y"}, "no table"),
        ({"score": ["a", "b"]}, "where numbers are needed"),
        ({"score": [1j, 2j]}, "cannot read"),
        ({"score": np.eye(2)}, "class_scores="),
        ({"score": np.zeros((2, 2, 2))}, "3 dimensions"),
        ({"score": [1, 2, 3]}, "3 rows but the labels have 2"),
        ({"metrics": "roc_acu"}, 'did you mean "roc_auc"'),
        ({"interval": "normal"}, "takes auto, percentile"),
        ({"resamples": -1}, "check resamples="),
        ({"resamples": 10**30}, "too large"),
        ({"device": "gpu"}, "cuda:N"),
        ({"device": "cuda:99"}, "cannot run on cuda:99"),
        ({"threshold": {"other": 0.5}}, "no such model"),
        ({"classes": [0, 1]}, "no meaning in a binary task"),
        ({"data": {"y": [0, 1], "Score": [1, 2]}, "score": "scroe"}, 'did you mean "Score"'),
    ],
)
def test_bad_arguments_say_what_to_do(arguments, message):
    with pytest.raises(bm.InputError, match=message):
        bm.evaluate(**({"label": [0, 1], "score": [0.1, 0.2]} | arguments))


def test_a_slice_column_of_ids_is_refused():
    rows = np.arange(1_000_001)
    with pytest.raises(bm.InputError, match='"id" has more than 1000000 distinct values'):
        bm.evaluate(label=rows % 2, score=rows, slices={"id": rows})


def test_default_metrics_go_where_they_can():
    report = bm.evaluate(
        label=[0, 1],
        score={"p": [0.1, 0.9], "margin": [-2, 3]},
        prediction={"rule": [0, 1]},
        resamples=0,
    )
    found = {
        model: [result.metric for result in report.results if result.model == model]
        for model in ("margin", "rule")
    }
    assert found == {
        "margin": ["roc_auc", "average_precision"],
        "rule": ["accuracy", "precision", "recall", "f1"],
    }
    assert len(report.comparisons) == 6


def test_examples_in_docstrings():
    for module in (bm, bm.metrics._ranking):
        assert doctest.testmod(module) == (0, 2 if module is bm else 1)
