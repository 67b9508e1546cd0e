"""Looking numbers up in a report, and storing it."""

import csv
import dataclasses
import io
import json
import math
import pickle
from pathlib import Path

import numpy as np
import pytest

import bulkmetrics as bm
from jobs import JOBS, table


@pytest.fixture
def report(binary):
    label, score = binary
    return bm.evaluate(
        label=label,
        score={"old": score, "new": (score + label) / 2},
        resamples=100,
        slices={"part": np.arange(300) % 3, "label": label},
    )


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
    assert set(stored["comparisons"][0]) == set(report.to_arrow("comparisons").column_names)
    assert report.to_pandas()["value"].tolist()[:3] == [
        record["value"] for record in stored["results"][:3]
    ]


@pytest.mark.parametrize("job", JOBS)
def test_the_engine_writes_what_python_would(job):
    rows = table(400).replace({"part": {"x": 'é "\\\n\x7f\U0001f600', "y": "=1,2"}})
    rows["w"] *= 1e17
    report = bm.evaluate(rows, **JOBS[job], resamples=20, keep_resamples=True)
    assert report.to_json() == json.dumps(report.to_dict()) + "\n"
    assert report.to_csv() == bm.Report.from_dict(report.to_dict()).to_csv()
    lines = list(csv.DictReader(io.StringIO(report.to_csv())))
    for line, record in zip(lines, report.to_arrow().to_pylist(), strict=True):
        record["slice"] = record["slice"].replace("\x7f", "\\x7f")
        assert line == {name: "" if each is None else str(each) for name, each in record.items()}


def test_results_and_comparisons_have_every_column_of_their_tables(report):
    for record, section in ((bm.Result, "results"), (bm.Comparison, "comparisons")):
        names = {field.name.rstrip("_") for field in dataclasses.fields(record)}
        assert set(report.to_arrow(section).column_names) <= names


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


def test_stored_reports_of_formulas_suites_and_budgets_open_whole():
    stored = json.loads((Path(__file__).parents[1] / "reports_with_formulas.json").read_text())
    budgets, suite = reports = list(map(bm.Report.from_dict, stored))
    for report, fields in zip(reports, stored, strict=True):
        assert {name: report.to_dict()[name] for name in fields} == fields
        assert "<img" in report.to_html()
    assert budgets.gains(2)[1].recall == 1
    assert budgets.check("rel.profit.high>-1")
    assert "means over part" in str(suite)


def test_stored_reports_with_gates_gaps_and_found_slices_open_whole():
    stored = json.loads((Path(__file__).parents[1] / "reports_with_verdicts.json").read_text())
    evaluation, search = reports = list(map(bm.Report.from_dict, stored))
    for report, fields in zip(reports, stored, strict=True):
        assert {name: report.to_dict()[name] for name in fields} == fields
        assert 'positive class "yes"' in report.to_markdown()
        assert "<img" in report.to_html()
    assert [gate.passed for gate in evaluation.gates] == [False, True]
    assert evaluation.gap("accuracy", by="g", model="b").lowest == {"g": "1"}
    assert evaluation.leaderboard()[0].model == "c"
    assert search.found_slices[0].where == '"g" = 1'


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


def test_pickles_name_the_modules_that_released_ones_do(report):
    homes = {
        "_report": [report],
        "_records": [report.get("f1"), report.comparison("f1")],
        "_accumulator": [bm.Accumulator()],
        "_out_of_bag": [bm.OutOfBagBootstrap()],
        "_errors": [bm.InputError("a"), bm.StorageError(), bm.DeviceError()],
        "metrics._common": [bm.metrics.UndefinedMetricWarning()],
    }
    for module, things in homes.items():
        for thing in things:
            assert f"bulkmetrics.{module}\n{type(thing).__name__}\n".encode() in pickle.dumps(
                thing, 2
            )
