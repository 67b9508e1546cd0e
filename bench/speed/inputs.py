"""Measures what small files, lazy tables and many runs cost.

    python -m bench.speed.inputs

Each figure of memory is the peak of a new process, beyond that of its imports.
"""

import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset
import pyarrow.parquet

import bulkmetrics as bm
from bench.speed.measures import memory_of_process, seconds_in_turn

FILES, LAZY_ROWS, RUNS = 200, 30_000_000, 300
OPENERS: dict[str, Callable[[str], Any]] = {
    "a path": str,
    "an Arrow dataset": pa.dataset.dataset,
    "a lazy frame": pl.scan_parquet,
    "a relation": duckdb.read_parquet,
}
auc = partial(bm.evaluate, label="y", score="s", metrics="roc_auc", resamples=0)


def scores(rows: int) -> Any:
    random = np.random.default_rng(0)
    return pa.table({"y": random.integers(0, 2, rows), "s": random.random(rows)})


def small_files(folder: Path) -> None:
    frame = scores(100).to_pandas()
    formats = {
        "csv": (partial(frame.to_csv, index=False), pd.read_csv),
        "jsonl": (
            partial(frame.to_json, orient="records", lines=True),
            partial(pd.read_json, lines=True),
        ),
        "parquet": (frame.to_parquet, pd.read_parquet),
    }
    for name, (write, read) in formats.items():
        paths = [folder / f"{number}.{name}" for number in range(FILES)]
        for path in paths:
            write(path)
        calls = [partial(auc, paths), partial(read, paths[0])]
        ours, theirs = seconds_in_turn(list(calls), 3)
        each = ours / FILES
        cells = f"{each * 1e3:.1f} ms | {each / theirs:.1f}x pandas"
        print(f"| each of {FILES} small .{name} files | {cells} |")


def write_runs(folder: Path) -> None:
    (folder / "runs").mkdir()
    (folder / "qrels").write_text("".join(f"{query} 0 d0 1\n" for query in range(50)))
    for run in range(RUNS):
        lines = (
            f"{q} Q0 d{d and run * 100 + d} {d} {-d} x\n" for q in range(50) for d in range(100)
        )
        (folder / "runs" / f"{run}.run").write_text("".join(lines))


def print_peak(job: str, folder: str) -> None:
    auc(scores(100), where="true")
    before = memory_of_process("VmHWM")
    if job in OPENERS:
        auc(OPENERS[job](f"{folder}/large"), memory_limit="50MB")
    else:
        bm.evaluate(f"{folder}/runs", qrels=f"{folder}/qrels", resamples=0)
    print(memory_of_process("VmHWM") - before)


def main() -> None:
    print("| job | cost | against |\n|---|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        small_files(Path(folder))
        pa.parquet.write_table(scores(LAZY_ROWS), f"{folder}/large")
        write_runs(Path(folder))
        peaks = {
            job: int(subprocess.check_output([sys.executable, "-m", __spec__.name, job, folder]))
            for job in (*OPENERS, "runs")
        }
    for job in OPENERS:
        cells = f"{peaks[job] / 1e6:.0f} MB | {peaks[job] / peaks['a path']:.1f}x a path"
        print(f"| {LAZY_ROWS:,} rows from {job}, with a limit of 50 MB | {cells} |")
    cells = f"{peaks['runs'] / 1e6:.0f} MB | {peaks['runs'] / RUNS / 5000:.0f} bytes a line"
    print(f"| {RUNS} runs of 5,000 lines | {cells} |")


if __name__ == "__main__":
    print_peak(*sys.argv[1:]) if sys.argv[1:] else main()
