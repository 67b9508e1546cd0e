"""Times whole calls from Python on two CPU threads, beside their peers in the same run.

It takes about ten minutes. Name sections to run only those. It
needs the `bench` extra.
"""

import argparse
import importlib.metadata
import multiprocessing
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
from sklearn import metrics

import bulkmetrics as bm
from bench.speed import rivals
from bench.speed.measures import (
    THREADS,
    Call,
    Row,
    check,
    costs,
    faster,
    memory_of_process,
    ours,
    per_row,
    seconds,
    shown,
)
from bench.speed.workloads import binary, multiclass, other_shapes

AUC_AND_AP = ["roc_auc", "average_precision"]
HEADER = ("job", "bulkmetrics", "against", "ratio", "target")


def _auc_and_ap(job: str, data: dict[str, Any], targets: dict[str, float]) -> Iterator[Row]:
    call = ours(**data, metrics=AUC_AND_AP, resamples=0)
    time = seconds(lambda: call().results)
    for name, target in targets.items():
        peer_time, found = rivals.time_values(name, data)
        for metric, value in zip(AUC_AND_AP, found, strict=True):
            check(call().get(metric).value, value, 1e-10 if name == "scikit-learn" else 1e-3)
        yield faster(f"AUC + AP, {job}", time, name, peer_time, target)


def values() -> Iterator[Row]:
    for rows, targets in (
        (10**7, {"scikit-learn": 60.0, "scors": 1, "polars-ds": 1, "rapidstats": 1}),
        (1000, {"scikit-learn": 10.0}),
    ):
        label, score = binary(rows)
        yield from _auc_and_ap(f"{rows:,} rows", {"label": label, "score": score}, targets)
    label, scores = multiclass(50_000, 1000)
    peer = partial(metrics.roc_auc_score, label, scores, multi_class="ovr")
    peer_time = seconds(peer)
    for name, average in (("macro", "macro"), ("macro, micro, weighted and per-class", None)):
        call = ours(label, class_scores=scores, resamples=0, average=average)
        yield faster(
            f"{name} AUC, 50,000 rows x 1,000 classes",
            seconds(call),
            "scikit-learn's macro",
            peer_time,
            40,
        )
    check(call().get("roc_auc").value, peer())

    target, guess = np.random.default_rng(0).random((2, 10**8), dtype=np.float32)
    call = ours(target, prediction=guess, metrics=None, resamples=0)

    def squared_error() -> float:
        return float(np.mean((target - guess) ** 2))

    check(call().get("rmse").value ** 2, squared_error(), 1e-6)
    job = "regression values, 100,000,000 rows"
    yield costs(job, call, "NumPy's mean squared error", squared_error, 2)


def bootstrap() -> Iterator[Row]:
    for share, target in ((0.5, 1000), (0.03, 4000)):
        label, score = binary(10**6, share)
        call = per_row(label, score=score)
        time, auc = seconds(call), call().get("roc_auc")
        job = f"AUC, 1,000,000 rows x 1,000 per-row resamples, {share:.0%} positives"
        for name in rivals.INTERVALS:
            peer_time, low, high = rivals.time_interval(name, label, score)
            check((low + high) / 2, auc.value, 3 * auc.std_error)
            yield faster(job, time, f"{name}, scaled", peer_time, target if name == "SciPy" else 20)


def shapes() -> Iterator[Row]:
    for name, data in other_shapes(10**7).items():
        yield from _auc_and_ap(f"10,000,000 rows, {name}", data, {"scikit-learn": 0})
    label, score = binary(10**6)
    for name, data in other_shapes(10**6).items():
        yield costs(
            f"that job with {name}", per_row(**data), "without", per_row(label, score=score), 3
        )


def instruction_sets() -> Iterator[Row]:
    def within(isa: str, call: Call) -> None:
        os.environ["BULKMETRICS_ISA"] = isa
        bm.release_memory()  # The next engine reads the setting.
        call()

    if "avx512bw" not in Path("/proc/cpuinfo").read_text():
        return
    for job, rows, share, arguments in (
        ("AUC + AP, 10,000,000 rows", 10**7, 0.5, {"metrics": AUC_AND_AP, "resamples": 0}),
        ("that job", 10**6, 0.5, {}),
        ("that job at 3% positives", 10**6, 0.03, {}),
        ("that job with the default five metrics", 10**6, 0.5, {"metrics": None}),
    ):
        label, score = binary(rows, share)
        narrow, wide = (
            partial(within, isa, per_row(label, score=score, **arguments))
            for isa in ("avx2", "avx512")
        )
        yield costs(f"{job}, on AVX2", narrow, "AVX-512", wide, 2)


def options() -> Iterator[Row]:
    random = np.random.default_rng(1)
    rows = 10**6
    label, score = binary(rows)
    variants: dict[str, tuple[dict[str, Any], float]] = {
        "100 slices": ({"slices": {"part": random.integers(0, 100, rows)}}, 3),
        "one weight a class": ({"weight": np.where(label, 1.0, 10.0)}, 1.5),
        "two paired models": (
            {"score": {"a": score, "b": score * random.uniform(0.9, 1, rows).astype("f4")}},
            2.5,
        ),
        "100,000 clusters": ({"cluster": random.integers(0, rows // 10, rows)}, 1.5),
        "BCa": ({"interval": "bca"}, 1.5),
        "multinomial scheme": ({"scheme": "multinomial"}, 8),
        "the default five metrics and figures": ({"metrics": None}, 5),
    }
    plain = {"score": score, "interval": "percentile"}
    for name, (changes, most) in variants.items():
        yield costs(
            f"that job with {name}",
            per_row(label, **(plain | changes)),
            "without",
            per_row(label, **plain),
            most,
        )

    label, score = binary(10**7)
    part = random.integers(0, 100_000, 10**7)
    for name, parts in (
        ("equal", part),
        ("one with half the rows", part * (random.random(10**7) < 0.5)),
    ):
        sliced = ours(label, score=score, resamples=0, slices={"part": parts})
        yield costs(
            f"AUC, 10,000,000 rows, 100,000 slices, {name}",
            sliced,
            "unsliced",
            ours(label, score=score, resamples=0),
            4,
        )


def workflow() -> Iterator[Row]:
    label, score = binary(10**7)
    plain: dict[str, Any] = {"resamples": 0, "device": "cpu", "threads": THREADS}
    halves = score[: 5 * 10**6], score[5 * 10**6 :]
    for name, call in (
        (
            "cheapest threshold, 10,000,000 rows",
            partial(bm.best_threshold, label=label, score=score, cost_fn=10, **plain),
        ),
        ("drift of a score, 5,000,000 rows against 5,000,000", partial(bm.drift, *halves, **plain)),
    ):
        yield costs(name, call, "one AUC of 10,000,000", ours(label, score=score, resamples=0), 3)


def _peak_bytes(make: Callable[[], tuple[Any, Any]], role: str, arguments: dict[str, Any]) -> int:
    """How far a call raises a fresh process's resident memory."""

    ours([0, 1], score=[0, 1])()
    label, scores = make()
    Path("/proc/self/clear_refs").write_text("5")  # Forgets the peak so far.
    before = memory_of_process("VmRSS")
    ours(label, **{role: scores}, **arguments)()
    return memory_of_process("VmHWM") - before


def memory() -> Iterator[Row]:
    def peak(*arguments: Any) -> int:
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            return pool.apply(_peak_bytes, arguments)

    for resamples in (0, 1000, 4000):
        used = peak(
            partial(binary, 10**7), "score", {"metrics": AUC_AND_AP, "resamples": resamples}
        )
        verdict = "at most 16" + ("" if used <= 16e7 else ", **missed**")
        yield (
            f"memory, AUC + AP, 10,000,000 rows, {resamples:,} resamples",
            f"{used / 1e6:.0f} MB",
            "",
            f"{used / 1e7:.1f} bytes a row",
            verdict,
        )
    used = peak(partial(multiclass, 50_000, 1000), "class_scores", {"resamples": 0})
    yield (
        "memory, AUC, 50,000 rows x 1,000 classes",
        f"{used / 1e6:.0f} MB",
        "the input, 200 MB",
        f"{used / 2e8:.2f}x",
        "below 1x" + ("" if used < 2e8 else ", **missed**"),
    )


def files() -> Iterator[Row]:
    def run(*arguments: object) -> None:
        subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True)

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "rows.parquet")
        run(Path(__file__).parents[2] / "examples" / "make_example.py", path, "--rows", 10**8)

        def load() -> None:
            with duckdb.connect(config={"threads": THREADS}) as connection:
                connection.read_parquet(str(path)).select("churned, new").to_arrow_table()

        call = ours("churned", data=path, score="new", metrics=None, resamples=0)
        yield costs(
            "default metrics from Parquet, 100,000,000 rows",
            call,
            "DuckDB loading the columns",
            load,
            3,
            15,
        )
    time = seconds(partial(run, "-m", "bulkmetrics", "--help"))
    yield (
        "`bulkmetrics --help`",
        shown(time),
        "",
        "",
        "300 ms" + ("" if time <= 0.3 else ", **missed**"),
    )


def main() -> None:
    sections = {
        section.__name__: section
        for section in (
            values,
            bootstrap,
            shapes,
            options,
            instruction_sets,
            workflow,
            memory,
            files,
        )
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=", ".join(sections))
    chosen = [sections[name] for name in parser.parse_args().sections or sections]
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:THREADS])  # For the peers too.
    packages = ("scikit-learn", "scipy", "scors", "polars-ds", "rapidstats", "numpy", "duckdb")
    print(", ".join(f"{name} {importlib.metadata.version(name)}" for name in packages), end="\n\n")
    print("|", " | ".join(HEADER), "|\n|---|--:|---|--:|---|")
    for section in chosen:
        for row in section():
            print("|", " | ".join(row), "|", flush=True)


if __name__ == "__main__":
    main()
