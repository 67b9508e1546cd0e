"""Holds each kind of job to a budget of bytes, launches and synchronisations under the simulator.

    python -m bench.gpu.job_budgets SIMULATOR

SIMULATOR is cudasim's `run`. The counts are of whole calls, and are not times. The columns lie on
the GPU unless a job says otherwise. The library must use the shared CUDA runtime.
"""

import ctypes
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

import bulkmetrics as bm
from bench.gpu.simulator import Profile, profile
from bench.speed.measures import print_counts
from bench.speed.workloads import binary, multiclass

Arguments = dict[str, Any]
HOST_TO_DEVICE = 1


class OnGpu:
    """A copy of an array in GPU memory, which lasts until the process ends."""

    def __init__(self, array: Any) -> None:
        runtime, pointer = ctypes.CDLL(None), ctypes.c_void_p()
        size, source = ctypes.c_size_t(array.nbytes), ctypes.c_void_p(array.ctypes.data)
        if runtime.cudaMalloc(ctypes.byref(pointer), size) != 0:
            raise MemoryError
        runtime.cudaMemcpy(pointer, source, size, HOST_TO_DEVICE)
        self.__cuda_array_interface__ = array.__array_interface__ | {"data": (pointer.value, False)}


def on_gpu(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: on_gpu(each) for key, each in value.items()}
    return OnGpu(value) if isinstance(value, np.ndarray) else value


def ids(rows: int, values: int, seed: int = 1) -> Any:
    return np.random.default_rng(seed).integers(0, values, rows, dtype=np.int32)


def uniform(rows: int, seed: int = 2) -> Any:
    return np.random.default_rng(seed).random(rows, dtype=np.float32)


def scored(rows: int, **rest: Any) -> Arguments:
    label, score = binary(rows)
    return {"label": label, "score": score, **rest}


def values(rows: int, **rest: Any) -> Arguments:
    return scored(rows, metrics="roc_auc,average_precision", resamples=0, **rest)


def auc(rows: int, **rest: Any) -> Arguments:
    return scored(rows, **{"metrics": "roc_auc", "resamples": 128} | rest)


def regression(rows: int, resamples: int) -> Arguments:
    return {"label": uniform(rows), "prediction": uniform(rows, 3), "resamples": resamples}


def classes(rows: int, count: int) -> Arguments:
    label, scores = multiclass(rows, count)
    return {"label": label, "class_scores": scores, "resamples": 500}


def pixels(rows: int, resamples: int) -> Arguments:
    label, guess = (ids(rows, 19, seed).astype(np.uint8) + 1 for seed in (1, 2))
    return {"label": label, "prediction": guess, "task": "multiclass", "resamples": resamples}


def multilabel(rows: int) -> Arguments:
    label, scores = (each.reshape(rows, 10) for each in binary(10 * rows))
    return {"label": label, "class_scores": scores, "resamples": 128}


def two_models(rows: int) -> Arguments:
    return auc(rows) | {"score": {"a": binary(rows)[1], "b": uniform(rows)}}


def queries(rows: int) -> Arguments:
    columns = {"label": ids(rows, 4), "score": uniform(rows)}
    group = np.arange(rows, dtype=np.int32) // 100
    return columns | {"group": group, "task": "ranking", "metrics": "ndcg@10", "resamples": 128}


def leaderboard(rows: int) -> Arguments:
    models = {f"model {n}": ids(rows, 2, n) for n in range(5)}
    return {"value": models, "compare": "all", "resamples": 128}


def samples(rows: int) -> Arguments:
    group = np.arange(rows, dtype=np.int32) // 10
    return {"value": ids(rows, 2), "group": group, "metrics": "mean,pass@5", "resamples": 128}


def search(rows: int) -> Arguments:
    features = {f"f{n}": ids(rows, 10, n).astype(np.uint8) for n in range(6)}
    is_weak = (features["f0"] == 1) & (features["f1"] < 2)
    return {
        "value": uniform(rows, 9) - is_weak / np.float32(2),
        "features": features,
        "resamples": 128,
    }


def from_host(rows: int) -> Arguments:
    return values(rows) | {"label": binary(rows)[0].astype(np.int64)}


def condensed(arguments: Arguments) -> Arguments:
    return arguments | {"condense": True}


@dataclass(frozen=True)
class Job:
    rows: int
    arguments: Callable[[int], Arguments]
    # The budgets.
    global_bytes_a_row: float | None  # A job that has an estimate of time needs none.
    launches: int
    synchronisations: int
    # For its figures, a formula's sums by bucket, and the rows from which the task is guessed.
    more_bytes_down: int = 0
    # The first rows of so many columns are downloaded, to see whether the errors are serial.
    serial_columns: int = 0


RESAMPLES_DOWN = 128 * 8  # A leaderboard downloads each model's resampled values.
HOST = "AUC + AP from the host, int64 labels"
RATIO = "own=sum(abs(label - prediction)) / sum(abs(label))"
OF_GROUPS = "p95=quantile(label, 0.95),each=group_mean(mae)"
PIXELS = "confusion values, byte labels"
MULTINOMIAL = "AUC, multinomial scheme"
JOBS = {
    "AUC + AP": Job(500_000, values, None, 34, 9),
    "AUC + AP, 100 slices": Job(
        500_000, lambda n: values(n, slices={"s": ids(n, 100)}), 159, 72, 23
    ),
    "AUC + AP, weights": Job(500_000, lambda n: values(n, weight=uniform(n)), 207, 60, 15),
    HOST: Job(500_000, from_host, 81, 34, 7),
    "regression values": Job(500_000, lambda n: regression(n, 0), None, 14, 13, 1_200),
    "regression": Job(20_000, lambda n: regression(n, 128), 2_300, 72, 21, 5_500, 2),
    PIXELS: Job(2_000_000, lambda n: pixels(n, 0), 6, 44, 19, 1_000),
    "confusion, byte labels": Job(2_000_000, lambda n: pixels(n, 128), 8, 80, 26, 2_000, 2),
    "AUC, 500 slices x 500": Job(
        10_000, lambda n: auc(n, slices={"s": ids(n, 500)}, resamples=500), 17_000, 128, 32
    ),
    "AUC, clusters of 10": Job(50_000, lambda n: auc(n, cluster=ids(n, n // 10)), 680, 78, 30),
    "AUC, clusters in folds": Job(
        20_000, lambda n: auc(n, cluster=ids(n, n // 10), fold=ids(n, 2, 5)), 2_300, 206, 70
    ),
    "AUC, two models": Job(20_000, two_models, 1_200, 77, 22, 2 * RESAMPLES_DOWN, 3),
    "AUC, DeLong": Job(50_000, lambda n: auc(n, resamples=0, interval="delong"), 410, 58, 14, 0, 2),
    MULTINOMIAL: Job(20_000, lambda n: auc(n, scheme="multinomial"), 930, 51, 14, 0, 2),
    "group AUC, groups of 20": Job(
        100_000, lambda n: auc(n, metrics="group_auc", group=ids(n, n // 20)), 620, 150, 60
    ),
    "all binary metrics": Job(10_000, lambda n: auc(n, metrics="all"), 5_000, 370, 75, 0, 2),
    "default report, 50 classes x 500": Job(500, lambda n: classes(n, 50), 280_000, 223, 45),
    "default report, 10 labels": Job(2_000, multilabel, 28_000, 186, 26, 62_000, 2),
    "condensed default report": Job(
        200_000, lambda n: condensed(scored(n, resamples=128)), None, 230, 54, 22_000, 2
    ),
    "condensed AUC, two models, weights, clusters": Job(
        100_000,
        lambda n: condensed(two_models(n)) | {"weight": uniform(n), "cluster": ids(n, n // 10)},
        None,
        174,
        44,
        2 * RESAMPLES_DOWN,
    ),
    "condensed regression": Job(
        200_000, lambda n: condensed(regression(n, 128)), None, 58, 21, 5_500, 2
    ),
    "condensed confusion, 50 images": Job(
        1_000_000,
        lambda n: condensed(pixels(n, 128)) | {"cluster": ids(n, 50)},
        68,
        128,
        44,
        3_000,
    ),
    "NDCG@10, queries of 100": Job(100_000, queries, None, 91, 32),
    "leaderboard of 5": Job(10_000, leaderboard, None, 91, 34, 5 * RESAMPLES_DOWN, 2),
    "pass@5, 10 samples": Job(50_000, samples, 380, 74, 30),
    "slice search, 6 features": Job(50_000, search, None, 279, 154, 460_000),
    "a ratio of two sums": Job(
        200_000,
        lambda n: condensed(regression(n, 128)) | {"metrics": RATIO},
        None,
        43,
        16,
        68_000,
        2,
    ),
    "a quantile and a mean over groups": Job(
        10_000,
        lambda n: regression(n, 128) | {"metrics": OF_GROUPS, "group": ids(n, n // 10)},
        1_700,
        191,
        65,
        18_600,
        2,
    ),
    "median error": Job(
        10_000,
        lambda n: regression(n, 128) | {"metrics": "median_absolute_error"},
        1_900,
        93,
        16,
        18_600,
        2,
    ),
}

# What any job may download: the columns' ranges, and a few counts.
BYTES_DOWN_A_JOB = 600
BYTES_DOWN_A_RESULT = 200
BYTES_DOWN_A_SERIAL_COLUMN = 2_000 * 8


def run(name: str) -> None:
    """Prints how many results the job has."""
    job = JOBS[name]
    arguments = {"condense": False} | job.arguments(job.rows)
    call: Any = bm.find_slices if "features" in arguments else bm.evaluate
    report = call(device="cuda", **(arguments if name == HOST else on_gpu(arguments)))
    print(len(report.results) + len(report.comparisons))


def feed(batches: str) -> None:
    accumulator = bm.Accumulator()
    batch = on_gpu(scored(1000, weight=uniform(1000)))
    for _ in range(int(batches)):
        accumulator.update(**batch)


def update_counts(simulator: str) -> list[tuple[str, float, float]]:
    program = "import sys; from bench.gpu.job_budgets import feed; feed(sys.argv[1])"
    few, many = (profile(simulator, sys.executable, "-c", program, n) for n in ("10", "110"))
    name = "an Accumulator's update"
    return [
        (f"{name}: synchronisations", (many.synchronisations - few.synchronisations) / 100, 1),
        (f"{name}: bytes down", (many.bytes_down - few.bytes_down) / 100, 8),
    ]


def special_counts(profiles: dict[str, Profile]) -> list[tuple[str, float, float]]:
    (evening,) = profiles[MULTINOMIAL].only("EvenOutCounts")
    return [
        (f"{HOST}: bytes up a row", profiles[HOST].bytes_up / JOBS[HOST].rows, 6),
        (
            f"{PIXELS}: peak memory over the input's",
            profiles[PIXELS].peak_bytes / (2 * JOBS[PIXELS].rows),
            1.1,
        ),
        (f"{MULTINOMIAL}: idle lanes of 32 in evening out the counts", 32 - evening.lanes, 8),
    ]


def main() -> int:
    simulator = str(Path(sys.argv[1]).resolve())
    program = "import sys; from bench.gpu.job_budgets import run; run(sys.argv[1])"
    profiles = {name: profile(simulator, sys.executable, "-c", program, name) for name in JOBS}
    lines = special_counts(profiles) + update_counts(simulator)
    for name, job in JOBS.items():
        found = profiles[name]
        most_down = BYTES_DOWN_A_JOB + job.more_bytes_down + BYTES_DOWN_A_RESULT * int(found.output)
        most_down += BYTES_DOWN_A_SERIAL_COLUMN * job.serial_columns
        if (most := job.global_bytes_a_row) is not None:
            lines.append((f"{name}: global bytes a row", found.global_bytes / job.rows, most))
        lines += [
            (f"{name}: bytes down", found.bytes_down, most_down),
            (f"{name}: launches", found.launches, job.launches),
            (f"{name}: synchronisations", found.synchronisations, job.synchronisations),
        ]
    # A formula's slots are indexed as it runs, so they cannot lie in registers.
    kernels = (each for found in profiles.values() for each in found.kernels)
    local = sum(each.local_bytes for each in kernels if "RunProgram" not in each.name)
    return print_counts([*lines, ("local memory bytes in all of these jobs", local, 0)])


if __name__ == "__main__":
    sys.exit(main())
