"""Logs that lm-evaluation-harness and Inspect wrote give those tools' own figures."""

import json
import shutil
import zipfile
from pathlib import Path

import pytest

import bulkmetrics as bm
from bulkmetrics._io import inspect_logs
from bulkmetrics._io.paths import File

LOGS = Path(__file__).with_name("logs")


@pytest.fixture
def harness(tmp_path):
    return shutil.copytree(LOGS / "harness", tmp_path / "out")


def summaries(folder):
    for path in folder.glob("*/results_*.json"):
        yield path.parent.name, json.loads(path.read_text())["results"]


def rewrite(path, change):
    records = [json.loads(line) for line in path.read_text().splitlines()]
    path.write_text("".join(json.dumps(record) + "\n" for record in change(records)))


@pytest.mark.parametrize("metric", ["acc", "acc_norm"])
def test_a_harness_folder_gives_the_leaderboard(harness, command, metric):
    status, output, _ = command(harness, "--value", metric, "--format", "json")
    report = bm.Report.from_dict(json.loads(output))
    assert (status, len(report.leaderboard("mean")), len(report.comparisons)) == (0, 2, 3)
    for model, results in summaries(harness):
        assert report.get("mean", model=model).rows == 10
        for task in ("sums", "order"):
            found = report.get("mean", model=model, slice={"task": task})
            assert found.value == pytest.approx(results[task][f"{metric},none"])
    assert not report.check("mean[task=*]>=0")  # The third task has no such metric.


def test_answer_filters_are_not_pooled(harness):
    for data in (harness, harness / "lab__one", next(harness.glob("*/samples_words*"))):
        for more in ({}, {"group": "doc_id"}, {"slices": "filter"}):
            with pytest.raises(bm.InputError, match="scored twice, under the filter") as raised:
                bm.evaluate(data, value="exact_match", **more)
    report = bm.evaluate(harness, value="exact_match", where=raised.value.advice.split("as in")[1])
    for model, results in summaries(harness):
        found = report.get("mean", model=model)
        assert (found.rows, found.value) == (4, results["words"]["exact_match,whole"])
    by_filter = bm.evaluate(harness / "lab__one", value="exact_match", model="filter")
    assert by_filter.comparison("mean", model="letter").value == 0


def test_a_task_that_was_run_again_is_not_pooled(harness):
    first = next(harness.glob("lab__one/samples_sums*"))
    shutil.copy(first, first.with_name("samples_sums_2027-01-01T00-00-00.1.jsonl"))
    with pytest.raises(bm.InputError, match="under the filename") as raised:
        bm.evaluate(harness, value="acc")
    report = bm.evaluate(harness, value="acc", where=raised.value.advice.split("as in")[1])
    assert report.get("mean", model="lab__one").rows == 10


def test_other_documents_are_not_paired(harness):
    path = next(harness.glob("lab__two/samples_sums*"))
    rewrite(path, lambda records: records[::-1])
    assert bm.evaluate(harness, value="acc").get("mean", model="lab__two").value == 0.5
    rewrite(path, lambda records: [each | {"doc_id": 5 - each["doc_id"]} for each in records])
    with pytest.raises(bm.InputError, match=r"doc_hash.* differs"):
        bm.evaluate(harness, value="acc")
    path.unlink()
    with pytest.raises(bm.InputError, match="6 ids cannot be paired"):
        bm.evaluate(harness, value="acc")
    assert bm.evaluate(harness, value="acc", unmatched="drop").results[0].rows == 4


def test_a_metric_of_the_corpus_is_no_mean(harness):
    for path in harness.glob("*/samples_sums*"):
        rewrite(path, lambda records: [each | {"f1": [0, 1]} for each in records])
    with pytest.raises(bm.InputError, match="is no mean"):
        bm.evaluate(harness, value="f1")


def test_models_of_one_name_in_two_folders(harness, tmp_path):
    shutil.copytree(harness / "lab__two", tmp_path / "tuned" / "lab__one")
    report = bm.evaluate([harness / "lab__one", tmp_path / "tuned"], value="acc")
    assert [each["name"] for each in report.to_dict()["models"]] == [
        "out/lab__one",
        "tuned/lab__one",
    ]


def test_a_search_of_logs_looks_at_the_documents(harness):
    def searched(**options):
        report = bm.find_slices(harness, value="acc", min_rows=2, **options)
        return report.to_dict()["settings"]["columns"]["feature"][0], report.warnings

    assert searched()[0] == ["task", "doc.question", "doc.answer", "doc.level"]
    features, warnings = searched(features=["acc_*", "doc.l*"])
    assert (features, warnings[0]["code"]) == (["doc.level"], "skipped_feature")
    with pytest.raises(bm.InputError, match="differs between"):
        searched(features="acc_norm")


@pytest.mark.parametrize("value", ["acc", "match", "scores.match.value"])
@pytest.mark.parametrize("folder", ["inspect", "inspect_json"])
def test_inspect_logs(folder, value):
    report = bm.evaluate(LOGS / folder, value=value, slices="task")
    for path in (LOGS / folder).iterdir():
        header = inspect_logs._opened(File(path.name, str(path)))[0]
        model = {"model": header["eval"]["model"]} if folder == "inspect" else {}
        found = report.get("mean", slice={"task": header["eval"]["task"]}, **model)
        (scores,) = header["results"]["scores"]
        assert found.value == pytest.approx(scores["metrics"]["accuracy"]["value"])
        assert found.rows == header["eval"]["dataset"]["samples"]  # Epochs add no rows.


def write_inspect(path, model, values, status="success"):
    with zipfile.ZipFile(path, "w") as log:
        about = {"version": 2, "status": status, "eval": {"model": model, "task": "t"}}
        log.writestr("header.json", json.dumps(about))
        for number, epochs in enumerate(values):
            for epoch, value in enumerate(epochs, 1):
                sample = {"id": number, "epoch": epoch, "scores": {"s": {"value": value}}}
                log.writestr(f"samples/{number}_epoch_{epoch}.json", json.dumps(sample))


def test_models_may_differ_in_their_epochs(tmp_path):
    write_inspect(tmp_path / "a.eval", "a", ["CCI", "IIP"])
    write_inspect(tmp_path / "b.eval", "b", ["C", "N"])
    report = bm.evaluate(tmp_path, value="s")
    assert [each.value for each in report.results[:2]] == pytest.approx([2.5 / 6, 0.5])
    write_inspect(tmp_path / "b.eval", "b", ["C"], "cancelled")
    with pytest.raises(bm.InputError, match="cancelled"):
        bm.evaluate(tmp_path, value="s")


def test_a_damaged_inspect_log_is_refused(tmp_path):
    path = Path(shutil.copy(next((LOGS / "inspect").iterdir()), tmp_path))
    content = bytearray(path.read_bytes())
    content[zipfile.ZipFile(path).getinfo("samples/1_epoch_1.json").header_offset + 200] ^= 1
    path.write_bytes(content)
    with pytest.raises(bm.InputError, match="cannot read"):
        bm.evaluate(path, value="acc")


def test_no_model_or_filter_is_lost_on_the_way(harness):
    words = next(harness.glob("lab__one/samples_words*"))
    with pytest.raises(bm.InputError, match="scored twice"):
        bm.Accumulator(value="exact_match").update(words)
    with pytest.raises(bm.InputError, match="scored twice"):
        bm.evaluate(shutil.copy(words, harness / "renamed.jsonl"), value="exact_match")
    with pytest.raises(bm.InputError, match=r"renamed.jsonl. is no log"):
        bm.evaluate(harness, value="acc")
    for path in [harness / "renamed.jsonl", *harness.glob("lab__two/samples*")]:
        path.unlink()
    with pytest.raises(bm.InputError, match=r"lab__two.* has no samples"):
        bm.evaluate(harness, value="acc")


def test_epochs_as_rows():
    options = {"value": "acc", "where": "task = 'sums' and acc >= 0"}
    report = bm.evaluate(LOGS / "inspect", cluster="problem", slices="epoch", **options)
    assert report.get("mean", slice={"epoch": 2}).rows == 3
