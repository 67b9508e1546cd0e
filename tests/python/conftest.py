import importlib
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import bulkmetrics as bm

ROOT = Path(__file__).parents[2]
REFERENCE_DATA = Path(os.environ.get("BULKMETRICS_DATA", ROOT.parent / "shared" / "data"))


def peer(name):
    """Imports an optional package. Without it the test is skipped, unless all are required."""
    is_required = "BULKMETRICS_REQUIRE_PEERS" in os.environ
    return importlib.import_module(name) if is_required else pytest.importorskip(name)


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
def device(request):
    return request.param


def pytest_runtest_setup(item):
    if item.get_closest_marker("cuda") and bm.gpu_count() == 0:
        assert "BULKMETRICS_REQUIRE_GPU" not in os.environ, "no GPU, but one is required"
        pytest.skip("no GPU")


@pytest.fixture(scope="session")
def expected():
    """Real predictions with the answers of scikit-learn, SciPy and pROC."""
    if not REFERENCE_DATA.is_dir():
        pytest.skip(f"no reference data in {REFERENCE_DATA}; set BULKMETRICS_DATA")
    datasets = json.loads((REFERENCE_DATA / "expected.json").read_text())["datasets"]
    for dataset in datasets.values():
        dataset["path"] = REFERENCE_DATA / dataset["read"]["file"]
    return datasets


@pytest.fixture
def example():
    return ROOT / "examples" / "churn.csv"


@pytest.fixture(scope="session")
def workflow():
    """The folder of the files that docs/workflow.md reads."""
    subprocess.run([sys.executable, "examples/make_workflow.py"], cwd=ROOT, check=True)
    return ROOT / "build" / "examples"


@pytest.fixture
def binary():
    random = np.random.default_rng(1)
    label = random.integers(0, 2, 300)
    return label, np.round(
        1 / (1 + np.exp(0.7 - 1.4 * label - random.standard_normal(300))) * 64
    ) / 64


@pytest.fixture
def command(tmp_path):
    """Runs a command in the test's folder."""

    def run(*arguments, stdin=b"", name="evaluate"):
        line = [sys.executable, "-m", "bulkmetrics", name, *map(str, arguments)]
        done = subprocess.run(line, input=stdin, capture_output=True, cwd=tmp_path, check=False)
        return done.returncode, done.stdout.decode(), done.stderr.decode()

    return run


@pytest.fixture(scope="session")
def tasks():
    """The folder of real rankings and benchmarks, and the answers of their usual tools."""
    if not (folder := REFERENCE_DATA / "tasks").is_dir():
        pytest.skip(f"no reference data in {folder}; set BULKMETRICS_DATA")
    return folder, json.loads((folder / "expected.json").read_text())["dev"]
