"""Names for experiment trackers, and tables with a column for each slice column."""

import pytest

import bulkmetrics as bm
from conftest import peer
from jobs import table

ODD = ["<18", ">18", "a b", "a/b", "..", "", "é:ü", "x" * 300, "x" * 301, None]


@pytest.fixture(scope="module")
def report():
    rows = table(600).assign(model=ODD * 60)
    metrics = "roc_auc,tpr_at_fpr@0.01,recall@10%"
    return bm.evaluate(
        rows,
        label="y",
        score=["a", "b"],
        metrics=metrics,
        slices=["model", ("part", "late")],
        resamples=50,
    )


def test_each_number_has_one_name(report):
    flat = report.to_flat()
    assert len(flat) == len(report.results) + len(report.comparisons)
    assert flat["tpr_at_fpr_at_0.01/b"] == float(report.get("tpr_at_fpr@0.01", model="b"))
    assert flat["recall_at_10_percent/b/minus_a"] == report.comparison("recall@10%").value
    where = {"part": "x", "late": False}
    assert (
        report.to_flat(intervals=True)["roc_auc/a/part_x/late_false/low"]
        == report.get("roc_auc", slice=where).low
    )


def test_the_first_average_needs_no_name():
    report = bm.evaluate(
        label=[0, 1, 2], prediction=[0, 1, 1], classes={0: "cat", 1: "dog", 2: "eel"}, metrics="f1"
    )
    assert list(report.to_flat()) == [
        "f1",
        "f1/micro",
        "f1/weighted",
        "f1/class_cat",
        "f1/class_dog",
        "f1/class_eel",
    ]


def test_mlflow_accepts_the_names(report, tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    monkeypatch.chdir(tmp_path)
    mlflow = peer("mlflow")
    mlflow.set_tracking_uri(f"sqlite:///{tmp_path}/runs.db")
    flat = report.to_flat(intervals=True)
    with mlflow.start_run() as run:
        mlflow.log_metrics(flat)
    assert mlflow.get_run(run.info.run_id).data.metrics == pytest.approx(flat, nan_ok=True)


def test_slice_columns_are_columns_of_the_frame(report):
    frame = report.to_pandas()
    assert set(frame["model"]) == {"a", "b"}
    assert "<18" in set(frame["slice.model"])
    chosen = frame.query("part == 'z' and late == 'true' and model == 'b' and metric == 'roc_auc'")
    assert (
        chosen["value"].item()
        == report.get("roc_auc", model="b", slice={"part": "z", "late": True}).value
    )
