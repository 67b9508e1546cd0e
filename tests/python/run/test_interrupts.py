"""Ctrl-C stops every kind of call, with or without a `progress` function."""

import signal
import time

import numpy as np
import pyarrow as pa
import pyarrow.parquet
import pytest
from sklearn.dummy import DummyRegressor

import bulkmetrics as bm

ROWS = 400_000
# Each call takes minutes unless it is stopped.
ENDLESS = {"resamples": 1_000_000, "condense": False, "device": "cpu"}
random = np.random.default_rng(0)
TABLE = {
    "y": random.random(ROWS) < 0.5,
    "s": random.random(ROWS),
    "p": random.random(ROWS),
    "size": np.arange(ROWS) % 2 + 1,
    "split": np.arange(ROWS) % 3 == 0,
}
SPLIT = pa.array(["train", "validation"]).take(TABLE["split"].astype(int))
TRIALS = {"label": "s", "prediction": "p", "split": SPLIT}


def from_a_file(folder):
    pa.parquet.write_table(pa.table(TABLE), path := folder / "rows.parquet")
    return lambda: bm.evaluate(path, label="y", score="s", memory_limit="16MB", **ENDLESS)


def accumulated(folder):
    accumulator = bm.Accumulator(**ENDLESS)
    accumulator.update(TABLE, label="y", score="s")
    return accumulator.result


def leaking(folder):
    features = {f"feature {number}": TABLE["p"] for number in range(5000)}
    return lambda: bm.find_leaks({"y": TABLE["y"], **features}, label="y", device="cpu")


def called(entry, *tables, **arguments):
    return lambda folder: lambda: entry(*tables, **arguments, **ENDLESS)


CALLS = {
    "evaluate": called(bm.evaluate, TABLE, label="y", score="s"),
    "file in parts": from_a_file,
    "update": lambda folder: (
        lambda: bm.Accumulator(**ENDLESS).update(TABLE, label="s", prediction="p")
    ),
    "result": accumulated,
    "best_threshold": called(bm.best_threshold, TABLE, label="y", score="s"),
    "drift": called(bm.drift, TABLE, TABLE, label="y", score="s"),
    "learning_curve": called(bm.learning_curve, TABLE, size="size", **TRIALS),
    "validation_curve": called(bm.validation_curve, TABLE, parameter="size", **TRIALS),
    "bias_variance": called(bm.bias_variance, TABLE, label="s", runs=["p", "size"]),
    "cross_validate": called(bm.cross_validate, DummyRegressor(), TABLE["p"][:, None], TABLE["s"]),
    "find_leaks": leaking,
}


@pytest.mark.parametrize("name", CALLS)
def test_ctrl_c(name, tmp_path):
    """The timer counts the processor's time, so that a busy machine does not fail the test."""
    call = CALLS[name](tmp_path)
    before = signal.signal(signal.SIGPROF, signal.default_int_handler)
    start = time.thread_time()
    signal.setitimer(signal.ITIMER_PROF, 1)
    try:
        with pytest.raises(KeyboardInterrupt):
            call()
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, before)
    assert time.thread_time() - start < 4
