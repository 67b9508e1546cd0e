"""Times whole calls from Python on two CPU threads, beside their peers in the same run.

Prints the tables in docs/performance.md, in about five minutes. Name sections to run only those.
"""

import argparse
import importlib.metadata
import multiprocessing
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
from scipy import stats
from sklearn import metrics

import bulkmetrics as bm
from workloads import binary, multiclass, seconds, seconds_in_turn

THREADS = 2
RESAMPLES = 1000
TIMED_RESAMPLES = 10  # Of SciPy's, whose time is then scaled up to `RESAMPLES`.
AUC_AND_AP = ["roc_auc", "average_precision"]

Row = tuple[str, str, str, str, str]
Call = Callable[[], object]
HEADER = ("job", "bulkmetrics", "against", "ratio", "target")


def ours(label: Any, **arguments: Any) -> Callable[[], bm.Report]:
    usual: dict[str, Any] = {"metrics": "roc_auc", "device": "cpu", "threads": THREADS}
    return partial(bm.evaluate, label=label, **(usual | arguments))


def shown(time: float) -> str:
    return f"{time:.3g} s" if time >= 1 else f"{time * 1000:.3g} ms"


def faster(job: str, time: float, peer: str, peer_time: float, target: float) -> Row:
    ratio = peer_time / time
    verdict = f"{target:,}x" + ("" if ratio >= target else ", **missed**")
    return job, shown(time), f"{peer}, {shown(peer_time)}", f"{ratio:,.0f}x faster", verdict


def costs(job: str, call: Call, base: str, base_call: Call, most: float, budget: float = 6) -> Row:
    time, base_time = seconds_in_turn([call, base_call], budget)
    ratio = time / base_time
    verdict = f"at most {most}x" + ("" if ratio <= most else ", **missed**")
    return job, shown(time), f"{base}, {shown(base_time)}", f"{ratio:.2f}x the time", verdict


def check(found: float, wanted: float, tolerance: float = 1e-10) -> None:
    if not abs(found - wanted) <= tolerance:
        raise AssertionError(f"{found} is not {wanted}")


def _auc_and_ap(rows: int, target: float) -> Row:
    label, score = binary(rows)
    call = ours(label, score=score, metrics=AUC_AND_AP, resamples=0)
    wanted: list[float] = []

    def peer() -> None:
        wanted[:] = (
            metrics.roc_auc_score(label, score),
            metrics.average_precision_score(label, score),
        )

    row = faster(
        f"AUC + AP, {rows:,} rows",
        seconds(lambda: call().results),
        "scikit-learn",
        seconds(peer),
        target,
    )
    for result, value in zip(call().results, wanted, strict=True):
        check(result.value, value)
    return row


def values() -> Iterator[Row]:
    yield _auc_and_ap(10**7, 30)
    yield _auc_and_ap(1000, 10)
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


def bootstrap() -> Iterator[Row]:
    for share, target in ((0.5, 600), (0.03, 2000)):
        label, score = binary(10**6, share)
        peer = partial(
            stats.bootstrap,
            (label, score),
            metrics.roc_auc_score,
            paired=True,
            vectorized=False,
            method="percentile",
            n_resamples=TIMED_RESAMPLES,
            batch=1,
        )
        job = f"AUC, 1,000,000 rows x 1,000 resamples, {share:.0%} positives"
        yield faster(
            job,
            seconds(ours(label, score=score)),
            "SciPy, scaled",
            seconds(peer) * RESAMPLES / TIMED_RESAMPLES,
            target,
        )


def options() -> Iterator[Row]:
    random = np.random.default_rng(1)
    rows = 10**6
    label, score = binary(rows)
    variants: dict[str, tuple[dict[str, Any], float]] = {
        "100 slices": ({"slices": {"part": random.integers(0, 100, rows)}}, 3),
        "arbitrary weights": ({"weight": random.random(rows)}, 3),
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
            ours(label, **(plain | changes)),
            "without",
            ours(label, **plain),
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

    def status(field: str) -> int:
        return 1024 * int(
            re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0]
        )

    ours([0, 1], score=[0, 1])()
    label, scores = make()
    Path("/proc/self/clear_refs").write_text("5")  # Forgets the peak so far.
    before = status("VmRSS")
    ours(label, **{role: scores}, **arguments)()
    return status("VmHWM") - before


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
        run(Path(__file__).parents[1] / "examples" / "make_example.py", path, "--rows", 10**8)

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
        for section in (values, bootstrap, options, workflow, memory, files)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=", ".join(sections))
    chosen = [sections[name] for name in parser.parse_args().sections or sections]
    packages = ("scikit-learn", "scipy", "numpy", "duckdb")
    print(", ".join(f"{name} {importlib.metadata.version(name)}" for name in packages), end="\n\n")
    print("|", " | ".join(HEADER), "|\n|---|--:|---|--:|---|")
    for section in chosen:
        for row in section():
            print("|", " | ".join(row), "|", flush=True)


if __name__ == "__main__":
    main()
