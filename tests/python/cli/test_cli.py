import csv
import gzip
import io
import json
import subprocess
import sys

import pytest

import bulkmetrics as bm

MODELS = ("--label", "churned", "--score", "old", "--score", "new")


def test_the_three_formats_agree_with_python(command, example):
    flags = (
        example,
        *MODELS,
        "--slice",
        "country,device",
        "--threshold",
        "0.3",
        "--threshold",
        "new=0.4",
        "--seed",
        "3",
    )
    report = bm.evaluate(
        example,
        label="churned",
        score=["old", "new"],
        slices=[("country", "device")],
        threshold={"old": 0.3, "new": 0.4},
        seed=3,
    )
    status, text, errors = command(*flags)
    assert status == 0
    assert text == f"{report}\n"
    assert errors == f"warning: {report.warnings[0]['message']}\n"
    assert "new: country=BR, device=tablet is clearly worse" in text
    assert (
        json.loads(command(*flags, "--format", "json")[1])["results"] == report.to_dict()["results"]
    )
    rows = list(csv.DictReader(io.StringIO(command(*flags, "--format", "csv")[1])))
    assert [float(row["low"]) for row in rows] == [result.low for result in report.results]


def test_standard_input_and_column_lists(command):
    content = gzip.compress(b'a,b,"p,a",pb\n1,0,0.9,0.6\n0,1,0.2,0.7\n')
    status, text, _ = command(
        "-", "--label", "a,b", "--class-scores", 'm="p,a",pb', "--format", "json", stdin=content
    )
    first = json.loads(text)["results"][0]
    assert (status, first["model"], first["metric"], first["value"]) == (0, "m", "accuracy", 0.5)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (
            (),
            '"s" has 1 missing value, first in row 2 of standard input; pass --missing drop',
        ),
        (("--slice", "\x1b[2Jx"), 'no column "\\x1b[2Jx"'),
        (("--format", "xml"), "--format takes"),
        (("--threshold", "high"), "not a number"),
        (("--resamples", "many"), "--resamples"),
        (("--html", "nowhere/page.html"), "--html"),
        (("--require", "roc_auc=1"), "cannot read the requirement"),
        (("--missing", "drop", "--require", "roc_auc[y=7]>0"), 'finds no y "7"; there are "0"'),
    ],
)
def test_bad_input_exits_with_2(command, flags, message):
    status, text, errors = command(
        "-", "--label", "y", "--score", "s", *flags, stdin=b"y,s\n0,1\n1,\n"
    )
    assert (status, text) == (2, "")
    assert message in errors
    assert "Traceback" not in errors


def test_a_failed_gate_exits_with_1_and_still_reports(command, example, tmp_path):
    assert (
        command(example, *MODELS, "--require", "diff.roc_auc.low>0", "--require", "brier<0.2")[0]
        == 0
    )
    status, text, errors = command(
        example, *MODELS, "--require", "roc_auc.low>=0.8", "--html", "page.html"
    )
    assert status == 1
    assert "roc_auc" in text
    assert errors.startswith("failed roc_auc.low>=0.8: low is 0.7")
    assert "ROC curve" in (tmp_path / "page.html").read_text()


@pytest.mark.parametrize(
    ("gate", "failures"),
    [
        ("roc_auc[model=new].low >= 0.8", 0),
        ("roc_auc[country=*]>0.99", 8),
        ("roc_auc[device=tablet,country=BR,model=new]>=0.75", 1),
        ("diff.roc_auc[country=*,device=*].high>0", 1),
        ("diff.f0.5.p_value<0.05", 0),
        ("tpr_at_fpr@0.01.low>=-1e-3", 0),
        ("roc_auc[churned=1]>=0", 2),
        ("ROC_AUC.low[country='DE']>=1E-3", 0),
    ],
)
def test_gates(example, gate, failures):
    report = bm.evaluate(
        example,
        label="churned",
        score=["old", "new"],
        metrics="roc_auc,f0.5,tpr_at_fpr@0.01",
        slices=["country", ("country", "device"), "churned"],
        resamples=200,
    )
    assert len(report.check(gate).failures) == failures


def test_help_imports_nothing_heavy():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "bulkmetrics", "evaluate", "--help"],
        capture_output=True,
        text=True,
        check=True,
    )
    assert "--labels-from" in done.stdout
    assert not any(name in done.stderr for name in ("numpy", "duckdb", "pyarrow", "matplotlib"))


def test_conditions_add_up(command, example):
    _, text, _ = command(example, *MODELS, "--where", "customer >= 10", "--where", "customer < 15")
    assert "\nbinary, 10 rows" in text


LOANS = ("--label", "default", "--score", "new", "--resamples", "50")
TRIALS = ("trials.csv", "--label", "y", "--prediction", "predicted", "--split", "split")
COMMANDS = {
    "evaluate": (
        ("spring.csv", *LOANS, "--fold", "fold"),
        "roc_auc.mean>0.8",
        "roc_auc[fold=*]>0.85",
    ),
    "threshold": (
        ("spring.csv", *LOANS, "--cost-fn", "5"),
        "out_of_bag_specificity>0.4",
        "threshold[region=*]>0.5",
    ),
    "drift": (
        ("spring.csv", "summer.csv", *LOANS, "--features", "age,reg*", "--window", "month"),
        "psi[feature=region,month=*]<0.1",
        "diff.roc_auc[month=*].high>0",
    ),
    "learning-curve": (
        (*TRIALS, "--size", "size", "--where", "degree=5"),
        "r2[size=160,split=validation]>0.7",
        "mae[size=*,split=train]<0.1",
    ),
    "validation-curve": (
        (*TRIALS, "--parameter", "degree", "--fold", "fold"),
        "r2[degree=3,split=train]>0.7",
        "r2[degree=*,split=train]>0.7",
    ),
    "bias-variance": (("runs.csv", "--label", "y", "--runs", "run_*"), "bias<0.2", "variance<0.2"),
    "leaks": (
        ("spring.csv", "summer.csv", "--label", "default", "--id", "loan"),
        "feature_auc[feature=age]<0.6",
        "shared_ids==0",
    ),
}


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_three_outputs_and_gates(name, command, workflow, tmp_path):
    arguments, met, missed = COMMANDS[name]
    arguments = [workflow / each if each.endswith(".csv") else each for each in arguments]
    status, text, errors = command(
        *arguments,
        "--require",
        met,
        "--require",
        missed,
        "--format",
        "json",
        "--html",
        "page.html",
        name=name,
    )
    assert status == 1, errors
    assert f"failed {missed}" in errors
    assert f"failed {met}" not in errors
    report = bm.Report.from_dict(json.loads(text))
    assert report.to_dict() == json.loads(text)
    assert "<img" in (tmp_path / "page.html").read_text()
    assert str(report).splitlines()[0] in report._repr_html_().replace("&#34;", '"')
    assert (
        len(report.to_csv().splitlines())
        == report.to_arrow().num_rows + 1
        == len(report.results) + 1
    )
