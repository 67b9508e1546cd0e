"""No output replaces an input, and one that is cut short is a failure."""

import os
import resource
import subprocess
import sys

import numpy as np
import pytest

import bulkmetrics as bm

TEXT = "y,s\n0,0.1\n1,0.7\n"
COMMAND = [sys.executable, "-m", "bulkmetrics", "evaluate", "--label=y", "--score=s"]


@pytest.fixture
def data(tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.csv").write_text(TEXT)
    os.link(tmp_path / "in/a.csv", tmp_path / "hard")
    (tmp_path / "soft").symlink_to(tmp_path / "in/a.csv")
    return tmp_path / "in/a.csv"


@pytest.mark.parametrize(
    ("source", "page"), [("in/*.csv", "soft"), ("in", "hard"), ("-", "in/a.csv")]
)
def test_a_page_replaces_no_input(data, tmp_path, source, page):
    with data.open() as stream:
        done = subprocess.run(
            [*COMMAND, source, "--html", page], stdin=stream, cwd=tmp_path, check=False
        )
    assert (done.returncode, data.read_text()) == (2, TEXT)


def test_nor_does_standard_output_or_a_call(data, tmp_path, command, monkeypatch):
    with data.open("a") as stream:
        assert subprocess.run([*COMMAND, data], stdout=stream, check=False).returncode == 2
    np.save(tmp_path / "s.npy", [0.1, 0.7])
    assert command(data, "--label=y", "--score=s.npy", "--html=s.npy")[0] == 2
    monkeypatch.chdir(tmp_path)
    report = bm.evaluate("in", label="y", score="s")
    monkeypatch.chdir(data.parent)
    for save in (report.to_json, report.to_csv, report.to_html):
        with pytest.raises(bm.InputError, match="would replace the input"):
            save(tmp_path / "soft")
    assert data.read_text() == TEXT


@pytest.mark.parametrize("unbuffered", ["", "1"])
@pytest.mark.parametrize("format", ["text", "json"])
def test_a_short_write_is_a_failure(data, tmp_path, unbuffered, format):
    with (tmp_path / "out").open("w") as stream:
        done = subprocess.run(
            [*COMMAND, data, "--format", format],
            stdout=stream,
            stderr=subprocess.PIPE,
            env=os.environ | {"PYTHONUNBUFFERED": unbuffered},
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)),
            check=False,
        )
    assert done.returncode == 3
