"""The arguments of `evaluate`, and what can be done with its report."""

import csv
import doctest
import io
import json
import math
import pickle
from html.parser import HTMLParser
from pathlib import Path

import matplotlib
import numpy as np
import pytest

import bulkmetrics as bm

matplotlib.use("agg")

HOSTILE = "=<script>$\\x$\x1b[2J\n'\"_"


@pytest.fixture
def report(binary):
    label, score = binary
    return bm.evaluate(
        label=label,
        score={"old": score, "new": (score + label) / 2},
        resamples=100,
        slices={"part": np.arange(300) % 3, "label": label},
    )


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


def test_lookups(report):
    assert (report.get("roc_auc").model, report.get("roc_auc").rows) == ("old", 300)
    undefined = report.get("roc_auc", model="new", slice={"label": 1})
    assert math.isnan(undefined.value)
    assert undefined.note == "there are no negatives"
    difference = report.get("f1", model="new").value - report.get("f1").value
    assert report.comparison("f1").value == difference
    for missing in (
        {"model": "newer"},
        {"slice": {"part": 7}},
        {"class_": 1},
        {"average": "macro"},
    ):
        with pytest.raises(KeyError):
            report.get("f1", **missing)


def test_json_has_the_documented_fields(report):
    stored = json.loads(report.to_json(), parse_constant=pytest.fail)
    assert stored == report.to_dict()
    assert (stored["schema"], stored["task"], stored["settings"]["resamples"], stored["folds"]) == (
        1,
        "binary",
        100,
        [],
    )
    assert set(stored["results"][0]) == set(report.to_arrow().column_names)
    assert set(stored["comparisons"][0]) == set(report.to_pandas("comparisons").columns)
    assert report.to_pandas()["value"].tolist()[:3] == [
        record["value"] for record in stored["results"][:3]
    ]


def test_a_report_survives_json_and_pickle(tmp_path):
    report = bm.evaluate(
        label=[0, 1, 1],
        score=[-np.inf, 0, np.inf],
        threshold=np.inf,
        keep_resamples=True,
        resamples=40,
    )
    report.to_json(tmp_path / "report.json")
    for copy in (bm.Report.load(tmp_path / "report.json"), pickle.loads(pickle.dumps(report))):
        assert copy.to_dict() == report.to_dict()
        assert copy.to_html() == report.to_html()
        assert copy.curve()["threshold"].tolist() == [np.inf, 0, -np.inf]
        assert np.isnan(copy.get("roc_auc").resamples).any()
    with pytest.raises(bm.InputError, match="schema 2"):
        bm.Report.from_dict(report.to_dict() | {"schema": 2})


def test_a_stored_report_of_schema_1_opens_whole():
    path = Path(__file__).parents[1] / "report_schema_1.json"
    report = bm.Report.load(path)
    stored = json.loads(path.read_text())
    assert {name: report.to_dict()[name] for name in stored} == stored
    assert report.get("roc_auc", model="b", slice={"part": "x"}).value == 0.75
    assert "roc_auc" in str(report)
    assert "<img" in report.to_html()


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.text, self.images = set(), "", []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        if tag == "img":
            self.images.append(dict(attributes)["alt"])

    def handle_data(self, data):
        self.text += data


def test_the_page_has_its_figures_whatever_the_size():
    random = np.random.default_rng(0)
    label = random.integers(0, 2, 200_000)
    report = bm.evaluate(
        label=label,
        score=random.random(200_000),
        slices={"id": np.arange(200_000) % 500},
        resamples=20,
        device="cpu",
    )
    page = report.to_html()
    assert Page(page).images == [
        "ROC curve",
        "Precision and recall",
        "Calibration",
        "Confusion matrix",
        "Slices",
    ]
    assert len(page) < 300_000
    assert len(str(report).splitlines()) <= 25
    regression = bm.evaluate(label=random.random(50), prediction=random.random(50))
    assert Page(regression.to_html()).images == ["Residuals by prediction", "Residuals"]


@pytest.mark.filterwarnings("error")
def test_users_text_stays_text():
    names = [HOSTILE, "b", "c"]
    report = bm.evaluate(
        label=names * 4,
        class_scores={HOSTILE: np.eye(3)[[0, 1, 2, 1] * 3], "other": np.ones((12, 3)) / 3},
        classes=names,
        slices={HOSTILE: names[:2] * 6},
        resamples=50,
    )
    for page in map(Page, (report.to_html(), report._repr_html_())):
        assert "script" not in page.tags
        assert "<script>" in page.text
    assert "\x1b" not in str(report)
    cells = [cell for row in csv.reader(io.StringIO(report.to_csv())) for cell in row]
    assert not any(cell.startswith("=") or "\x1b" in cell for cell in cells)
    assert any(cell.startswith("'=<script>") for cell in cells)
    assert report.to_dict()["classes"] == names


def test_a_failed_write_leaves_the_old_file(report, tmp_path, monkeypatch):
    path = tmp_path / "report.json"
    path.write_text("old")

    def fill_disk(self, text, encoding):
        self.write_bytes(b"half")
        raise OSError("no space left")

    monkeypatch.setattr(Path, "write_text", fill_disk)
    with pytest.raises(OSError, match="no space"):
        report.to_json(path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_examples_in_docstrings():
    for module in (bm, bm.metrics._ranking):
        assert doctest.testmod(module) == (0, 2 if module is bm else 1)
