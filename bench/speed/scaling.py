"""Prints the per-row CPU time against rows, resamples and slices, and plots it in a file."""

import sys

import numpy as np
from matplotlib.figure import Figure

from bench.speed.measures import Call, per_row, seconds, shown
from bench.speed.workloads import binary

SHARES = {"50% positives": 0.5, "3% positives": 0.03}
SWEEPS = {
    "rows": ("1,000 resamples", [10**4, 10**5, 10**6, 10**7]),
    "resamples": ("1,000,000 rows", [10, 100, 1000, 10**4]),
    "slices": ("1,000,000 rows x 1,000 resamples", [10, 100, 1000, 10**4]),
}


def job(share: float, rows: int = 10**6, resamples: int = 1000, slices: int = 0) -> Call:
    label, score = binary(rows, share)
    parts = {"part": np.random.default_rng(1).integers(0, slices, rows)} if slices else None
    return per_row(label, score=score, resamples=resamples, slices=parts, interval="percentile")


def main() -> None:
    (path,) = sys.argv[1:]
    figure = Figure((10, 3.3), layout="constrained")
    panels = figure.subplots(1, len(SWEEPS), sharey=True)
    print("| AUC against | positives | 1x | 10x | 100x | 1,000x |\n|---|--:|--:|--:|--:|--:|")
    for axes, (name, (fixed, sizes)) in zip(panels, SWEEPS.items(), strict=True):
        for title, share in SHARES.items():
            times = [seconds(job(share, **{name: size}), 1.5) for size in sizes]
            axes.loglog(sizes, times, "o-", label=title)
            cells = " | ".join(map(shown, times))
            print(f"| {name}, from {sizes[0]:,} | {share:.0%} | {cells} |", flush=True)
        axes.set(xlabel=name, title=fixed)
        axes.grid(alpha=0.3)
    panels[0].set_ylabel("seconds for the AUC and its interval")
    panels[0].legend()
    figure.savefig(path, dpi=90)


if __name__ == "__main__":
    main()
