"""Evaluates billions of rows under a memory limit, and checks each AUC against an exact count.

A row should take at most twice as long as in memory. The largest job needs 45 GB in TMPDIR.
"""

import argparse
import multiprocessing
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

import bulkmetrics as bm
from bench.speed.measures import check, memory_of_process, seconds
from bench.speed.workloads import binary

LIMIT = 4 * 10**9
BATCH = 2 * 10**6
BASE_ROWS = 10**7
OPTIONS: dict[str, Any] = {"metrics": "roc_auc", "device": "cpu", "threads": 2}


Batches = Iterator[tuple[Any, Any]]


def scored(share: float, rows: int) -> Batches:
    return (binary(BATCH, share, seed) for seed in range(rows // BATCH))


def rare_positives(rows: int) -> Batches:
    return scored(0.03, rows)


def _ranked(rows: int) -> Batches:
    """Labels, and each of the ranks 0 to rows - 1 once. Half of the rows are positive."""
    random = np.random.default_rng(0)
    for start in range(0, rows, BATCH):
        rank = np.arange(start, start + BATCH) * 2_654_435_761 % rows  # A prime.
        yield random.random(BATCH) * rows < rank, rank


def without_ties(rows: int) -> Batches:
    return ((label, np.log((rank + 1) / (rows - rank))) for label, rank in _ranked(rows))


def auc_by_counting(rows: int) -> float:
    """Of `rare_positives`, from how often each float32 occurs in each class."""
    counts = np.zeros((2**30, 2), np.uint32)  # Only the pages that are used take memory.
    for label, score in rare_positives(rows):
        np.add.at(counts.reshape(-1), 2 * score.view(np.uint32) + label, np.uint32(1))
    twice_pairs = positives = negatives = 0
    for run in filter(np.any, counts.reshape(-1, 2**20, 2)):
        negative, positive = run.T.astype(np.int64)
        twice_pairs += int(positive @ (2 * (negatives + np.cumsum(negative)) - negative))
        positives, negatives = positives + int(positive.sum()), negatives + int(negative.sum())
    return twice_pairs / (2 * positives * negatives)


def auc_by_ranks(rows: int) -> float:
    """Of `without_ties`, as Mann and Whitney's U."""
    ranks = positives = 0
    for label, rank in _ranked(rows):
        ranks, positives = ranks + int(rank[label].sum()), positives + int(label.sum())
    return (ranks - positives * (positives - 1) // 2) / (positives * (rows - positives))


def accumulate(
    batches: Callable[[int], Batches], rows: int, intervals: dict[str, Any]
) -> tuple[float, float, int]:
    """The AUC, the time without that of making the batches, and the peak resident memory."""
    accumulator = bm.Accumulator(memory_limit=LIMIT, **OPTIONS, **intervals)
    spent = 0.0
    for label, score in batches(rows):
        start = time.perf_counter()
        accumulator.update(label=label, score=score)
        spent += time.perf_counter() - start
    start = time.perf_counter()
    auc = accumulator.result().get("roc_auc")
    spent += time.perf_counter() - start
    if auc.rows != rows or (intervals["resamples"] and not auc.low < auc.value < auc.high):
        raise AssertionError(auc)
    return auc.value, spent, memory_of_process("VmHWM")


JOBS = {
    "billion": ("float32, 3% positives", rare_positives, auc_by_counting, 10**9),
    "untied": ("float64, no ties, 50% positives", without_ties, auc_by_ranks, 3 * 10**8),
    "overflow": ("float32, 3% positives", rare_positives, auc_by_counting, 44 * 10**8),
}


def compare_condensed() -> None:
    """Condensed resamples should take at most 1.3 times as long as the value alone."""
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as fresh:
        for resamples in (0, 10_000):
            job = (partial(scored, 0.5), 10**9, {"resamples": resamples})
            auc, spent, peak = fresh.apply(accumulate, job)
            print(f"{resamples:,} resamples: AUC {auc:.6f}, {spent:.3g} s, {peak / 1e9:.2f} GB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--condensed", action="store_true", help=compare_condensed.__doc__)
    parser.add_argument("--per-row", action="store_true", help="Draw resamples for each row.")
    parser.add_argument("jobs", nargs="*", help=", ".join(JOBS))
    arguments = parser.parse_args()
    if arguments.condensed:
        return compare_condensed()
    intervals: dict[str, Any] = {
        "resamples": 1000,
        "condense": False if arguments.per_row else "auto",
    }
    chosen = [JOBS[name] for name in arguments.jobs or JOBS]
    print(f"| rows | scores | time | peak memory | a row | at {BASE_ROWS:,} rows | in memory |")
    print("|--:|---|--:|--:|--:|--:|--:|")
    for name, batches, exact, rows in chosen:
        label, score = map(np.concatenate, zip(*batches(BASE_ROWS), strict=True))
        in_memory = seconds(partial(bm.evaluate, label=label, score=score, **OPTIONS, **intervals))
        with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as fresh:
            small = min(
                fresh.apply(accumulate, (batches, BASE_ROWS, intervals))[1] for _ in range(3)
            )
            auc, spent, peak = fresh.apply(accumulate, (batches, rows, intervals))
        check(auc, exact(rows), 1e-12)
        each = " | ".join(
            f"{share * 1e9:.0f} ns"
            for share in (spent / rows, small / BASE_ROWS, in_memory / BASE_ROWS)
        )
        print(f"| {rows:,} | {name} | {spent:.3g} s | {peak / 1e9:.2f} GB | {each} |", flush=True)


if __name__ == "__main__":
    main()
