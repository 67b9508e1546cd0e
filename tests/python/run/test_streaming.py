"""Files that do not fit in the memory limit give the same report, and leave nothing behind."""

import os
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bulkmetrics as bm
from jobs import JOBS, assert_same, table


@pytest.fixture(scope="module")
def rows():
    return table(9000)


@pytest.mark.parametrize("job", JOBS)
@pytest.mark.parametrize("form", ["csv", "parquet"])
def test_a_limit_changes_nothing(rows, job, form, tmp_path):
    path = tmp_path / f"rows.{form}"
    getattr(rows, f"to_{form}")(path, index=False)
    options = JOBS[job] | {"resamples": 50}
    assert_same(bm.evaluate(path, memory_limit="200kB", **options), bm.evaluate(path, **options))


def test_a_join_and_a_filter(rows, tmp_path):
    rows = rows.assign(id=range(len(rows)))
    rows[["id", "a"]].to_csv(tmp_path / "scores.csv")
    rows[["id", "y"]][::-1].to_parquet(tmp_path / "labels.parquet")
    options = {"label": "y", "score": "a", "resamples": 50}
    joined = bm.evaluate(
        tmp_path / "scores.csv",
        labels_from=tmp_path / "labels.parquet",
        id="id",
        where="a > 0.1",
        memory_limit=100_000,
        **options,
    )
    assert_same(joined, bm.evaluate(rows[rows["a"] > 0.1], **options))


def test_the_task_is_told_from_all_rows(tmp_path):
    values = np.append(np.arange(9000) % 2, 0.5)
    pd.DataFrame({"y": values, "p": values}).to_parquet(tmp_path / "rows.parquet")
    report = bm.evaluate(tmp_path / "rows.parquet", label="y", prediction="p", memory_limit=1e5)
    assert report.get("mae").rows == 9001


def test_a_fault_is_placed_in_its_file(rows, tmp_path, command):
    rows[:4000].to_csv(tmp_path / "one.csv")
    rows.assign(a=rows["a"].mask(rows.index == 8000))[4000:].to_csv(tmp_path / "two.csv")
    flags = ["--label", "y", "--score", "a", "--memory-limit", "100 KiB"]
    status, _, error = command("one.csv", "two.csv", *flags)
    assert status == 2
    assert "first in row 4001 of two.csv" in error


@pytest.mark.parametrize("limit", ["lots", "4 GG", "-1", 0, float("nan")])
def test_a_limit_that_is_no_size(limit):
    with pytest.raises(bm.InputError, match="memory_limit"):
        bm.evaluate(label=[1], score=[1], memory_limit=limit)


@pytest.fixture
def spilling(tmp_path):
    """Starts a job that reads a pipe and spills, and gives its temporary folder."""
    random = np.random.default_rng(0)
    columns = {"y": random.random(400_000) < 0.5, "s": random.random(400_000)}
    pd.DataFrame(columns).to_parquet(tmp_path / "rows.parquet")
    folder = tmp_path / "scratch"
    folder.mkdir()
    started = []

    def start(source, **settings):
        line = f"evaluate {source} --label y --score s --memory-limit 2MB --resamples 1000000"
        with (tmp_path / "rows.parquet").open("rb") as stream:
            started.append(
                subprocess.Popen(
                    [sys.executable, "-m", "bulkmetrics", *line.split()],
                    stdin=stream,
                    stderr=subprocess.PIPE,
                    cwd=tmp_path,
                    env=os.environ | {"TMPDIR": str(folder)},
                    text=True,
                    **settings,
                )
            )
        return started[-1], folder

    yield start
    for process in started:
        process.kill()


def has_spilt(process, folder):
    listing = ["ls", "-l", Path("/proc", str(process.pid), "fd")]
    files = subprocess.run(listing, capture_output=True, text=True, check=False).stdout
    return any(str(folder) in line and "(deleted)" in line for line in files.splitlines())


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_leaves_no_file(spilling, ending):
    process, folder = spilling("-", preexec_fn=lambda: signal.signal(ending, signal.SIG_DFL))
    while not has_spilt(process, folder):
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.01)
    assert list(folder.iterdir())
    process.send_signal(ending)
    assert process.communicate(timeout=60)[1].strip() == ""
    assert process.returncode == 128 + ending
    assert not list(folder.iterdir())


@pytest.mark.parametrize("source", ["-", "rows.parquet"])
def test_a_full_disk_is_named_and_leaves_no_file(spilling, source):
    process, folder = spilling(
        source, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (10**6, 10**6))
    )
    assert "set TMPDIR to a folder with room" in process.communicate(timeout=60)[1]
    assert process.returncode == 3
    assert not list(folder.iterdir())
