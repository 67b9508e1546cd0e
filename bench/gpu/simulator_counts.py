"""Counts what the sweeps and the sort execute under the simulator, and holds the counts to budgets.

    python -m bench.gpu.simulator_counts SIMULATOR BENCHMARK

SIMULATOR is cudasim's `run`, and BENCHMARK is `bulkmetrics_bench`. The counts are of PTX
instructions and requested bytes. They are not times, and say nothing about speed by themselves.
"""

import sys
from pathlib import Path

from bench.gpu.simulator import Profile, profile
from bench.speed.measures import print_counts

ROWS = 500_000
RESAMPLED_ROWS = 100_000
CONDENSED_ROWS = 2_000_000
RESAMPLES = 1024


def job(simulator: str, data: str, arguments: str, condense: bool = False) -> Profile:
    program = (
        "import bulkmetrics as bm, numpy as np; from bench.speed.workloads import *; "
        f"y, s = {data}; "
        f"bm.evaluate(label=y, device='cuda', condense={condense}, {arguments})"
    )
    return profile(simulator, sys.executable, "-c", program)


def main() -> int:
    simulator, benchmark = (str(Path(argument).resolve()) for argument in sys.argv[1:])
    lines: list[tuple[str, float, float]] = []

    point = job(
        simulator, f"binary({ROWS})", "score=s, metrics='roc_auc,average_precision', resamples=0"
    )
    bare = profile(
        simulator,
        benchmark,
        "--benchmark_filter=bare_cub_sort",
        "--benchmark_min_time=0.000001",
        str(ROWS),
    )
    sorts = bare.only("Histogram")[0].launches
    moved, bare_moved = point.global_bytes, bare.global_bytes
    lines.append(("AUC + AP: global bytes a row", moved / ROWS, 80))
    lines.append(("the same, over a bare CUB sort of the scores", moved / (bare_moved / sorts), 2))

    profiles = [point]
    instructions = []
    for resamples in (0, 1000):
        arguments = f"score=s, metrics='roc_auc,average_precision', resamples={resamples}"
        profiles.append(job(simulator, f"binary({CONDENSED_ROWS})", arguments, condense=True))
        instructions.append(sum(kernel.instructions for kernel in profiles[-1].kernels))
    name = "AUC + AP, condensed: PTX instructions over those without intervals"
    lines.append((name, instructions[1] / instructions[0], 1.5))

    for name, share, keep, budgets in (
        ("per row", 0.5, True, (25, 29)),
        ("collapsed", 0.5, False, (21, 26)),
        ("collapsed, 3% positives", 0.03, False, (2.3, 2.6)),
    ):
        arguments = "score=s, metrics='roc_auc,average_precision', interval='percentile'"
        arguments += f", resamples={RESAMPLES}, keep_resamples={keep}"
        profiles.append(job(simulator, f"binary({RESAMPLED_ROWS}, {share})", arguments))
        for sweep, functor, budget in zip(
            ("AUC", "AP"), ("TallyTiles", "FoldTiles"), budgets, strict=True
        ):
            (kernel,) = (
                each for each in profiles[-1].only("resample_kernel") if functor in each.name
            )
            lines.append(
                (
                    f"{sweep} sweep, {name}: PTX instructions a row and resample",
                    kernel.instructions / RESAMPLED_ROWS / RESAMPLES,
                    budget,
                )
            )

    for name, rows, arguments in (
        ("8 resamples", RESAMPLED_ROWS, "resamples=8, keep_resamples=True"),
        ("8 resamples, collapsed", RESAMPLED_ROWS, "resamples=8"),
        ("64 resamples, collapsed", RESAMPLED_ROWS, "resamples=64"),
        ("slices of 10 rows, collapsed", 10_000, "slices={'part': np.arange(len(y)) // 10}"),
    ):
        arguments += ", score=s, metrics='roc_auc', interval='percentile'"
        (kernel,) = job(simulator, f"binary({rows})", arguments).only("resample_kernel")
        lines.append((f"AUC sweep, {name}: idle lanes of 32", 32 - kernel.lanes, 16))

    # Beyond 256 slices, their codes outgrow a byte and they take one sort of their own.
    sliced = "score=s, metrics='all', interval='bca'"
    sliced += ", slices={{'part': np.arange(len(y)) % {}}}, resamples={}"
    by_class = "class_scores=s, metrics='roc_auc,f1,log_loss', interval='bca', resamples=16"
    for name, runs in (
        ("3 to 250 slices", [("binary(6000)", sliced.format(slices, 16)) for slices in (3, 250)]),
        (
            "16 to 1,000 resamples",
            [("binary(600)", sliced.format(3, resamples)) for resamples in (16, 1000)],
        ),
        ("3 to 30 classes", [(f"multiclass(1000, {classes})", by_class) for classes in (3, 30)]),
    ):
        few, many = (job(simulator, *run) for run in runs)
        profiles += [few, many]
        # CUB's sort takes a launch for each eight bits of the key, and the segment is part of it.
        launches = [
            sum(kernel.launches for kernel in each.only("bulkmetrics::")) for each in (few, many)
        ]
        lines.append(
            (f"from {name}: more launches, besides CUB's sort passes", launches[1] - launches[0], 0)
        )
        lines.append(
            (f"from {name}: more synchronisations", many.synchronisations - few.synchronisations, 0)
        )
    local = sum(kernel.local_bytes for each in profiles for kernel in each.kernels)
    lines.append(("local memory bytes in all of these jobs", local, 0))

    return print_counts(lines)


if __name__ == "__main__":
    sys.exit(main())
