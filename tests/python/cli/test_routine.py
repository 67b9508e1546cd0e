"""The config file, stored reports, the list of metrics, the help, and the wording of errors."""

import json

import pytest

import bulkmetrics as bm
from bulkmetrics import _core
from bulkmetrics._cli.catalogue import entries
from bulkmetrics._cli.help import OWN_TOPIC, topic_of
from bulkmetrics._options import EvaluateOptions
from bulkmetrics._signatures import declarations

CONFIG = """
label = "churned"
score = ["old", "new"]
resamples = 100
seed = 7
format = "json"
metrics = ["roc_auc", {profit = "40 * tp - min(10 * fp, 1e9)"}]
better = {profit = "higher"}
"""


def test_flags_win_over_the_config_file(command, example, tmp_path):
    (tmp_path / "eval.toml").write_text(CONFIG, encoding="utf-8-sig")
    status, out, _ = command(example, "--config", "eval.toml", "--seed", 0, "--score", "new")
    flags = [
        "--label",
        "churned",
        "--score",
        "new",
        "--resamples",
        100,
        "--better",
        "profit=higher",
    ]
    plain = command(
        example,
        *flags,
        "--metrics",
        "roc_auc,profit=40 * tp - min(10 * fp, 1e9)",
        "--format",
        "json",
    )
    assert (status, json.loads(out)) == (0, json.loads(plain[1]))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("resampels = 1", 'did you mean "resamples"'),
        ('gaps = "false"', "true or false"),
        ("label = ", "cannot read eval.toml"),
        ("cost_fp = 1", "no option"),
    ],
)
def test_a_bad_config_file_is_refused(command, example, tmp_path, text, message):
    (tmp_path / "eval.toml").write_text(text)
    status, _, err = command(example, "--config", "eval.toml")
    assert (status, message in err) == (2, True), err


def test_a_stored_report_is_shown_and_judged(command, example, tmp_path):
    report = bm.evaluate(example, label="churned", score="new", require="roc_auc>0.99")
    stored = report.to_json(tmp_path / "report.json")
    assert command("report.json", "--format", "csv", name="show")[:2] == (0, report.to_csv())
    status, out, _ = command(
        "report.json", "--require", "roc_auc>0.5", "--html", "page.html", name="show"
    )
    assert (status, out[:6], (tmp_path / "page.html").exists()) == (0, "PASSED", True)
    assert command("report.json", "--require", "f1>0.99", name="show")[0] == 1
    assert command("report.json", "--html", "report.json", name="show")[0] == 2
    assert command("absent.json", name="show")[0] == 2
    assert (tmp_path / "report.json").read_text() == stored


def test_every_metric_has_its_line(command):
    out = command(name="metrics")[1]
    for task in _core.Task:
        listed = {each.name.partition("@")[0] for each in entries(task) if each.line in out}
        assert listed == {name.partition("@")[0] for name in _core.metrics_of_task(task)}


def test_the_help_opens_with_examples_and_groups_every_flag(command):
    out = command("--help")[1]
    assert (
        out.index("Examples:")
        < out.index("--label COL")
        < out.index("Intervals:")
        < out.index("--seed")
    )
    assert OWN_TOPIC not in map(topic_of, declarations(EvaluateOptions))


def test_a_call_without_columns_lists_them(command, example):
    status, _, err = command(example)
    assert (status, '"churned"' in err, "--label" in err) == (2, True, True)


@pytest.mark.parametrize(
    ("arguments", "listed", "absent"),
    [
        ({"score": [0.1, 0.9]}, "roc_auc", "rmse"),
        ({"prediction": [0.1, 0.9], "label": [0.5, 2]}, "rmse", "roc_auc"),
    ],
)
def test_an_unknown_metric_lists_those_of_the_task(arguments, listed, absent):
    with pytest.raises(bm.InputError, match=listed) as caught:
        bm.evaluate(**{"label": [0, 1], "metrics": "goodness"} | arguments)
    assert absent not in str(caught.value)


@pytest.mark.parametrize(
    "name",
    [
        name
        for name, each in declarations(EvaluateOptions).items()
        if each.type not in (bool, bool | None) and name != "scheduler"
    ],
)
def test_an_error_names_the_argument_and_no_address(name):
    with pytest.raises((bm.InputError, TypeError)) as caught:
        bm.evaluate(**{"label": [0, 1], "score": [0.1, 0.9], name: object()})
    assert name.removesuffix("s") in str(caught.value)
    assert "0x" not in str(caught.value)
