"""Each error's advice is followed here, and must lead to the right number."""

import re

import numpy as np
import pytest

import bulkmetrics as bm

Y, S = [1, 0, 1, 0], [0.9, 0.8, 0.75, 0.1]
WORDS = ["spam", "ham", "spam", "ham"]
LONG = {"m": list("aaabb"), "id": [1, 2, 3, 2, 1], "v": [1, 0, 1, 1, 1]}
MISSED = {"task": "ranking", "label": [1, 1], "group": [1, 1], "metrics": "recall@2"}
# The arguments that are refused, the change that the advice asks for, and the first result then.
CASES = [
    ({"label": WORDS, "score": S}, {"positive": "spam"}, 0.75),
    ({"label": [*Y, 1], "score": [*S, np.nan]}, {"missing": "drop"}, 0.75),
    ({"label": Y, "prediction": S}, {"score": S, "prediction": None}, 0.75),
    ({"label": [1, 2, 3], "prediction": [1, 2, 6]}, {"task": "regression"}, 1),
    ({"label": [1, 2, 3], "prediction": [1, 2, 6]}, {"task": "multiclass"}, 2 / 3),
    ({"label": Y, "score": [3, 2, 1, -1], "metrics": "accuracy"}, {"logits": True}, 0.75),
    ({"label": Y, "score": [3, 2, 1, -1], "metrics": "accuracy"}, {"threshold": 2}, 0.5),
    ({"label": WORDS[:2], "class_scores": np.eye(2)}, {"classes": ["spam", "ham"]}, 1),
    ({"label": [1, 0], "score": 1 - np.eye(2)}, {"class_scores": 1 - np.eye(2), "score": None}, 1),
    ({"label": Y, "score": S, "task": "ranking", "metrics": "mrr"}, {"group": [1, 1, 2, 2]}, 1),
    (
        {"label": Y, "prediction": [1, 1, 1, 0], "metrics": "f1", "average": "macro"},
        {"task": "multiclass"},
        (0.8 + 2 / 3) / 2,
    ),
    (
        {"value": [1, 0, 0], "group": [1, 1, 2], "weight": [2, 1, 1]},
        {"cluster": [1, 1, 2], "group": None},
        0.5,
    ),
    ({"data": LONG, "value": "v", "model": "m", "id": "id"}, {"unmatched": "drop"}, 0.5),
    (
        {"data": {"y": Y, "s": S}, "label": "y", "score": "s", "id": "s"},
        {"labels_from": {"s": S, "y": Y}},
        0.75,
    ),
    (
        {"label": [[1, 0], [1]], "prediction": [[1, 1], [1]], "metrics": "accuracy"},
        {"task": "binary"},
        2 / 3,
    ),
    ({"data": b"1,0.9\n0,0.8\n", "label": "y", "score": "s"}, {"columns": "y,s"}, 1),
    ({"data": b'v\n"1,250"\n', "value": "v"}, {"decimal": ","}, 1.25),
    ({"data": b"v,\xe9\n2,1\n", "value": "v"}, {"encoding": "cp1252"}, 2),
    (
        {
            "data": b"y,p\n1.1,1.10\n1.1,1.1\n",
            "label": "y",
            "prediction": "p",
            "task": "multiclass",
        },
        {"classes": "1.1,1.10"},
        0.5,
    ),
]


@pytest.mark.parametrize(("refused", "change", "right"), CASES)
def test_an_option_that_is_advised(tmp_path, refused, change, right):
    if isinstance(refused.get("data"), bytes):
        (tmp_path / "a").write_bytes(refused["data"])
        refused = refused | {"data": tmp_path / "a"}
    with pytest.raises(bm.InputError) as raised:
        bm.evaluate(**refused)
    assert change.keys() & set(re.findall(r"`(\w+)", raised.value.advice))
    assert bm.evaluate(**refused | change).results[0].value == pytest.approx(right)


def test_an_item_that_was_not_retrieved():
    with pytest.raises(bm.InputError, match="missed items -inf"):
        bm.evaluate(score=[1, np.nan], **MISSED)
    assert bm.evaluate(score=[1, -np.inf], **MISSED).results[0].value == 0.5
    with pytest.raises(bm.InputError, match="with the score -inf"):
        bm.evaluate(task="ranking", label=[[1], []], score=[[1], []])
    report = bm.evaluate(task="ranking", label=[[1, 0], [1]], score=[[1, 0], [-np.inf]])
    assert report.get("mrr").value == 0.5
