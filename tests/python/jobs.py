"""A table with a column for every role, and jobs on it that must work on data of any size."""

import numpy as np
import pandas as pd
import pytest

JOBS = {
    "binary": {"label": "y", "score": "a", "metrics": "all"},
    "paired": {"label": "y", "score": ["a", "b"], "slices": ["part", ("part", "late")]},
    "weighted": {"label": "y", "score": "a", "weight": "w", "slices": "part"},
    "clustered": {"label": "y", "score": "a", "cluster": "user"},
    "multiclass": {"label": "pet", "class_scores": ["cat", "dog", "eel"], "weight": "w"},
    "classes": {"label": "pet", "prediction": "guess", "task": "multiclass"},
    "regression": {"label": "amount", "prediction": "b", "slices": "late"},
    "groups": {"label": "y", "score": "a", "group": "user", "slices": "part", "gaps": True},
    "mean": {"value": ["a", "b", "w"], "compare": "all", "slices": "late"},
    "samples": {"value": "y", "group": "user", "metrics": "mean,pass@1"},
    "ranking": {"task": "ranking", "label": "y", "score": ["a", "b"], "group": "user"},
    "time": {"label": "y", "score": ["a", "b"], "time": "amount", "slices": "late"},
    "time and users": {"label": "amount", "prediction": "b", "time": "a", "cluster": "user"},
    "formulas": {
        "metrics": "ratio=sum(a)/sum(w),spread=sqrt(mean(amount^2)-mean(amount)^2)",
        "cluster": "user",
        "slices": "part",
    },
    "budgets": {
        "label": "y",
        "score": ["a", "b"],
        "metrics": "recall@5%,precision@100,lift@10%,gini,profit=sum(prediction*label*w)-fp/4",
        "slices": "late",
    },
    "suite": {"value": ["a", "b"], "macro_over": "part"},
    "mean of groups": {
        "label": "y",
        "score": "a",
        "group": "user",
        "metrics": "each=group_mean(f1)",
    },
}


def table(rows=3000):
    """Its late rows have a class and a slice that the early ones lack."""
    random = np.random.default_rng(0)
    late = np.arange(rows) >= rows * 0.9
    y = random.random(rows) < 0.3
    pets = np.array(["cat", "dog", "eel"])
    pet = random.integers(0, 2 + late)
    shares = random.dirichlet([1, 1, 1], rows) / 2 + np.eye(3)[pet] / 2 * y[:, None]
    shares /= shares.sum(axis=1, keepdims=True)
    return pd.DataFrame(
        {
            "y": y,
            "a": np.round(random.random(rows) * 0.7 + 0.3 * y, 2),
            "b": random.random(rows) * 0.8 + 0.2 * y,
            "w": random.random(rows),
            "part": np.array(["x", "y", "z"])[random.integers(0, 2 + late)],
            "late": late,
            "user": [f"user {number}" for number in random.integers(0, rows // 5, rows)],
            "pet": pets[pet],
            "guess": pets[shares.argmax(axis=1)],
            "amount": y + random.normal(size=rows),
        }
        | dict(zip(pets, shares.T, strict=True))
    )


def assert_same(found, wanted, fields=("rows", "value", "low", "high", "std_error", "p_value")):
    for section in ("results", "comparisons"):
        records = zip(found.to_dict()[section], wanted.to_dict()[section], strict=True)
        for one, other in records:
            keys = ("model", "slice", "metric", "class", "average")
            assert [one[key] for key in keys] == [other[key] for key in keys]
            for field in other.keys() & fields:
                near = other[field] and pytest.approx(other[field], rel=1e-11, abs=1e-12)
                assert one[field] == near, (field, one)


def assert_same_numbers(found, wanted, tolerance, place=()):
    """Of two pieces of JSON, in which all else must be equal."""
    if isinstance(wanted, dict):
        assert found.keys() == wanted.keys(), place
        for key in wanted:
            assert_same_numbers(found[key], wanted[key], tolerance, (*place, key))
    elif isinstance(wanted, list):
        assert len(found) == len(wanted), place
        for index, each in enumerate(wanted):
            assert_same_numbers(found[index], each, tolerance, (*place, index))
    elif isinstance(wanted, float):
        assert found == pytest.approx(wanted, rel=tolerance, abs=tolerance), place
    else:
        assert found == wanted, place
