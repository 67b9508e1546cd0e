"""`bulkmetrics doctor`."""

import dataclasses
import re
import sys
from types import SimpleNamespace

import pytest

import bulkmetrics as bm
from bulkmetrics import _cli
from bulkmetrics._cli import doctor as _doctor
from bulkmetrics._cli import self_test as _self_test


@pytest.fixture
def doctor(monkeypatch, capsys):
    """Runs the command in this process and on few rows. Gives its status and its output."""
    monkeypatch.setattr(_self_test, "_ROWS", 60)
    monkeypatch.setattr(_self_test, "_LARGE_ROWS", 600)
    monkeypatch.setattr(_cli.signal, "signal", lambda number, handler: None)
    monkeypatch.setattr(sys, "argv", ["bulkmetrics", "doctor"])

    def run():
        with pytest.raises(SystemExit) as ended:
            _cli.main()
        return ended.value.code, capsys.readouterr().out

    return run


def test_a_sound_installation(command):
    status, output, _ = command(name="doctor")
    assert status == 0
    assert f"bulkmetrics {bm.__version__}" in output
    assert re.search(r"^cpu: .*(baseline|AVX2|AVX-512)", output, re.MULTILINE)
    assert re.search(r"check of cpu: all \d{3,} values agree", output)
    assert ("no GPU is usable: " in output) == (bm.gpu_count() == 0)


def test_the_few_rows_of_these_tests_agree(doctor):
    assert doctor()[0] == 0


@pytest.mark.cuda
def test_each_card_is_described_and_checked(doctor):
    status, output = doctor()
    assert status == 0
    assert re.search(r"driver: for CUDA up to 1\d\.\d", output)
    for gpu in range(bm.gpu_count()):
        assert re.search(rf"cuda:{gpu}: .+, capability \d+\.\d, \d+ multiprocessors", output)
        assert re.search(rf"check of cuda:{gpu}: all \d{{3,}} values agree", output)


@pytest.mark.parametrize(
    ("field", "error"), [("value", 1e-8), ("value", float("nan")), ("resamples", 1e-8)]
)
def test_a_wrong_number_fails(doctor, monkeypatch, field, error):
    def spoilt(result):
        if result.metric != "mae" or getattr(result, field) is None:
            return result
        return dataclasses.replace(result, **{field: getattr(result, field) + error})

    def evaluate(**arguments):
        return SimpleNamespace(results=list(map(spoilt, bm.evaluate(**arguments).results)))

    monkeypatch.setattr(_self_test, "evaluate", evaluate)
    status, output = doctor()
    assert status == 1
    assert "check of cpu: MISMATCH" in output
    assert "regression, 60 rows, mae" in output


def test_a_device_that_fails_is_reported(doctor, monkeypatch):
    def fail(device):
        raise bm.DeviceError("out of memory")

    monkeypatch.setattr(_doctor, "checks_on", fail)
    status, output = doctor()
    assert status == 3
    assert "FAILED, out of memory" in output
