"""Real predictions against the answers of scikit-learn, SciPy and pROC."""

import json
import math

import pytest

import bulkmetrics as bm
from jobs import assert_same_numbers

NAMES = {
    "kappa": "cohen_kappa",
    "top2_accuracy": "top_k_accuracy@2",
    "roc_auc_ovr": "roc_auc",
}
BINARY = [
    "asah",
    "hanley_mcneil",
    "hanley_mcneil_counts",
    "rocr_hiv",
    "hpc_cv_vf_vs_rest",
    "flchain",
]


def close(value):
    return pytest.approx(math.nan if value is None else value, abs=1e-12, rel=1e-12, nan_ok=True)


def parts(dataset):
    """Each slice with its answers."""
    yield {}, dataset["overall"]
    for columns, by_value in dataset.get("by", {}).items():
        for values, answers in by_value.items():
            yield dict(zip(columns.split("*"), values.split("*"), strict=True)), answers


def evaluate(dataset, **arguments):
    read = dataset["read"]
    if read["task"] == "binary":
        columns = {
            "label": read["label"],
            "score": read["scores"],
            "positive": read["positive"],
            "threshold": read["thresholds"],
            "count": read["weight"],
        }
    elif read["task"] == "multiclass":
        columns = {"label": read["label"], "class_scores": read["scores"]}
    else:
        columns = {"label": read["target"], "prediction": read["predictions"]}
    slices = [tuple(name.split("*")) for name in dataset.get("by", {})]
    return bm.evaluate(
        dataset["path"], **(columns | {"slices": slices, "resamples": 0} | arguments)
    )


@pytest.mark.parametrize("name", BINARY)
def test_binary_values(expected, name, device):
    report = evaluate(
        expected[name], metrics=["all", "partial_auc@0.2"], curves="all", device=device
    )
    for part, answers in parts(expected[name]):
        for model, of_model in answers["scores"].items():
            values = {
                key: of_model[key]
                for key in ("roc_auc", "average_precision", "log_loss", "brier")
                if key in of_model
            }
            values |= of_model["at_threshold"]
            for bound, areas in (of_model.get("partial_auc_by_max_fpr") or {}).items():
                values[f"partial_auc@{bound}"] = areas and areas["mcclish"]
            for metric, value in values.items():
                result = report.get(metric, model=model, slice=part)
                assert result.value == close(value), result
                assert result.rows == answers["n"] or name == "hanley_mcneil_counts"
            curve = report.curve(model=model, slice=part)
            if "distinct_scores" in of_model:
                assert len(curve["threshold"]) == of_model["distinct_scores"]
            for field, points in of_model.get("curve", {}).items():
                assert list(curve[field]) == list(map(close, points))


@pytest.mark.parametrize("name", [name for name in BINARY if name != "hanley_mcneil_counts"])
def test_delong(expected, name, device):
    dataset = expected[name]
    models = dataset["read"]["scores"]
    checked = 0
    for first in range(len(models)):
        order = models[first:] + models[:first]
        report = evaluate(dataset, score=order, metrics="roc_auc", interval="delong", device=device)
        for part, answers in parts(dataset):
            if answer := answers["scores"][order[0]].get("delong"):
                result = report.get("roc_auc", slice=part)
                assert [result.std_error**2, result.low, result.high] == close(
                    [answer["variance"], *answer["ci95"]]
                )
                checked += 1
            for model in order[1:]:
                if answer := answers.get("delong_paired", {}).get(f"{model} - {order[0]}"):
                    found = report.comparison("roc_auc", model=model, slice=part)
                    assert [found.value, found.p_value, found.low, found.high] == close(
                        [answer["difference"], answer["p_two_sided"], *answer["ci95"]]
                    )
                    checked += 1
    assert checked >= 2 * len(models) - 1


def test_counts_give_the_intervals_of_the_rows(expected, device):
    for interval in ("delong", "auto"):
        counted, rows = (
            evaluate(expected[name], resamples=500, interval=interval, device=device).get("roc_auc")
            for name in ("hanley_mcneil_counts", "hanley_mcneil")
        )
        assert [counted.low, counted.high] == close([rows.low, rows.high])


def test_multiclass_values(expected, device):
    report = evaluate(expected["hpc_cv"], metrics="all", device=device)
    for part, answers in parts(expected["hpc_cv"]):
        for key, answer in answers.items():
            if key == "confusion":
                assert report.confusion_matrix(slice=part).tolist() == answer
            elif key == "per_class":
                for metric, values in answer.items():
                    found = [
                        report.get(NAMES.get(metric, metric), slice=part, class_=name)
                        for name in report.classes
                    ]
                    assert [result.value for result in found] == list(map(close, values))
            elif isinstance(answer, dict):
                for metric, value in answer.items():
                    assert report.get(
                        NAMES.get(metric, metric), slice=part, average=key
                    ).value == close(value)
            elif key != "n":
                assert report.get(NAMES.get(key, key), slice=part).value == close(answer)


def test_regression_values(expected, device):
    dataset = expected["solubility_test"]
    report = evaluate(dataset, metrics="all", device=device)
    for metric in ("mae", "mse", "rmse", "r2"):
        assert report.get(metric).value == close(
            dataset["overall"]["predictions"]["prediction"][metric]
        )


@pytest.mark.parametrize("name", ["asah", "hanley_mcneil", "rocr_hiv", "hpc_cv", "solubility_test"])
@pytest.mark.parametrize("interval", ["percentile", "bca"])
def test_limits_agree_with_scipy(expected, name, interval):
    assert expected[name]["bootstrap"]
    for answer in expected[name]["bootstrap"]:
        metric, *words = answer["statistic"].replace(",", "").split()
        models = [word for word in words if word in expected[name]["read"].get("scores", [])]
        arguments = {"slices": None, "metrics": metric, "resamples": 20_000, "interval": interval}
        if models:
            thresholds = expected[name]["read"]["thresholds"]
            arguments |= {
                "score": models[::-1],
                "threshold": {model: thresholds[model] for model in models},
            }
        for scheme in (
            ["poisson", "multinomial"] if answer["resampling"] == "rows" else ["stratified"]
        ):
            report = evaluate(expected[name], scheme=scheme, **arguments)
            found = report.comparison(metric) if len(models) == 2 else report.get(metric)
            assert found.interval == interval
            assert found.value == close(answer["estimate"])
            assert found.std_error == pytest.approx(answer["standard_error"], rel=0.03)
            if limits := answer.get(f"{interval}95"):
                slack = (4.5 if interval == "percentile" else 7) * max(
                    answer["percentile_monte_carlo_se"]
                )
                assert [found.low, found.high] == pytest.approx(limits, abs=slack), (scheme, answer)


@pytest.mark.cuda
@pytest.mark.parametrize(
    ("name", "flags"),
    [
        (
            "flchain",
            "--label death --score flc_group --score kappa --score lambda --threshold 2"
            " --slice sex --slice age_band",
        ),
        ("hpc_cv", "--label obs --class-scores VF,F,M,L --slice fold"),
    ],
)
def test_the_command_gives_the_same_report_on_a_gpu(expected, command, name, flags):
    reports = {}
    for device in ("cpu", "cuda"):
        status, output, _ = command(
            expected[name]["path"], *flags.split(), "--device", device, "--format", "json"
        )
        assert status == 0
        reports[device] = json.loads(output)
        assert reports[device].pop("backend") == device
    assert all(each["interval"] for each in reports["cuda"]["results"] if not each["slice"])
    assert any(each["slice"] and each["interval"] for each in reports["cuda"]["results"])
    assert_same_numbers(reports["cuda"], reports["cpu"], 1e-12)
