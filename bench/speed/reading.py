"""Times reading wide and long files, against pyarrow's own read of the same file.

    python -m bench.speed.reading

Each case runs in a new process, and its memory is the peak beyond that of the imports.
"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

import bulkmetrics as bm

SHAPES = [(50_000, 1000), (5_000_000, 2), (100, 400), (100, 4000), (100, 16_000), (100, 64_000)]


def write(path: Path, rows: int, classes: int) -> None:
    random = np.random.default_rng(0)
    scores = {f"p_{each}": random.random(rows, np.float32) for each in range(classes)}
    pa.csv.write_csv(pa.table({"y": random.integers(0, classes, rows)} | scores), path)


def measure(reader: str, path: str, classes: int) -> None:
    """Prints the seconds and the megabytes that one read takes."""
    import bulkmetrics._io.query  # noqa: F401

    names = [f"p_{each}" for each in range(classes)]
    pa.array([0])  # The first array imports pandas, if that is installed.
    before, start = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.perf_counter()
    if reader == "pyarrow":
        pa.csv.read_csv(path, pa.csv.ReadOptions(block_size=1 << 24))
    else:
        bm.evaluate(path, label="y", class_scores=names, metrics="accuracy", resamples=0)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(time.perf_counter() - start, (peak - before) / 1000)


def main() -> None:
    print(
        "| rows x classes | file, MB | pyarrow, s | read and accuracy, s | ratio | memory / file |"
    )
    print("|---|--:|--:|--:|--:|--:|")
    for rows, classes in SHAPES:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "scores.csv")
            subprocess.run(
                [sys.executable, "-m", __spec__.name, "write", path, str(rows), str(classes)],
                check=True,
            )
            size = path.stat().st_size / 1e6
            (theirs, _), (ours, memory) = (
                map(
                    float,
                    subprocess.check_output(
                        [sys.executable, "-m", __spec__.name, each, path, str(classes)]
                    ).split(),
                )
                for each in ("pyarrow", "bulkmetrics")
            )
        cells = (
            f"{size:.1f} | {theirs:.2f} | {ours:.2f} | {ours / theirs:.1f} | {memory / size:.1f}"
        )
        print(f"| {rows:,} x {classes:,} | {cells} |", flush=True)


if __name__ == "__main__":
    if len(sys.argv) == 1:
        main()
    elif sys.argv[1] == "write":
        write(Path(sys.argv[2]), int(sys.argv[3]), int(sys.argv[4]))
    else:
        measure(sys.argv[1], sys.argv[2], int(sys.argv[3]))
