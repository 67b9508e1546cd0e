"""Estimates each kind of job's time on an H100 under the simulator, and holds it to a budget.

    python -m bench.gpu.estimates SIMULATOR [NAME]

SIMULATOR is cudasim's `run`. With a part of a job's name, it also lists that job's largest kernels.
None of these times is a measurement.

A job runs at two sizes on a card of one multiprocessor. The counts of instructions tell how each
kernel's work grows with the rows, and the times how fast a multiprocessor does it. No kernel takes
less than it does for the smaller size on the whole card. The host's launches and waits are added in
full, although a card would hide some of them behind its kernels.
"""

import argparse
import math
import sys
from collections import defaultdict
from pathlib import Path

from bench.gpu.arrays import uploaded
from bench.gpu.simulator import Profile, profile
from bench.gpu.workloads import ESTIMATED, Job
from bench.speed.measures import print_counts

MULTIPROCESSORS = 132
LAUNCH_MS = 0.002
SLACK = 1.15  # A job's budget is this many times the estimate that is on record.


def run(name: str, rows: str) -> None:
    (job,) = (each for each in ESTIMATED if each.name == name)
    job.call(**uploaded(job.columns(int(rows))), **job.options, device="cuda")


def growth(doubling: float, factor: float) -> float:
    """Of work that was multiplied by `doubling` when the rows doubled, at `factor` times them."""
    if doubling > 1.55:
        return 1 + (factor - 1) * 2 * (1 - 1 / min(doubling, 2))
    # Rank blocks grow with a logarithm or a root of the rows.
    return float(factor ** math.log2(max(doubling, 1)))


def estimate(simulator: str, job: Job) -> dict[str, float]:
    def profile_of(rows: int, multiprocessors: int) -> Profile:
        program = "import sys; from bench.gpu.estimates import run; run(*sys.argv[1:])"
        command = (sys.executable, "-c", program, job.name, str(rows))
        return profile(simulator, *command, CUDASIM_TIMING="1", CUDASIM_SMS=str(multiprocessors))

    rows = job.estimated_rows
    whole = profile_of(rows if rows == job.rows else rows // 2, MULTIPROCESSORS)
    times: defaultdict[str, float] = defaultdict(float, {"the host": whole.host_ms})
    least = {kernel.name: kernel.estimated_ms for kernel in whole.kernels}
    small, large = (
        (whole, whole) if rows == job.rows else (profile_of(rows // 2, 1), profile_of(rows, 1))
    )
    before = {kernel.name: kernel.instructions for kernel in small.kernels}
    for kernel in large.kernels:
        doubling = kernel.instructions / before.get(kernel.name, kernel.instructions / 2)
        starting = kernel.launches * LAUNCH_MS
        working = (
            (kernel.estimated_ms - starting) * growth(doubling, job.rows / rows) / MULTIPROCESSORS
        )
        times[kernel.label] += max(starting + working, least.get(kernel.name, 0))
    return times


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("simulator", type=Path)
    parser.add_argument("name", nargs="?", default="")
    arguments = parser.parse_args()
    lines = []
    for job in (each for each in ESTIMATED if arguments.name in each.name):
        times = estimate(str(arguments.simulator.resolve()), job)
        if not sum(times.values()) > 0:
            raise AssertionError(f"the simulator gave no estimate for {job.name}")
        lines.append(
            (
                f"{job.name}: estimated ms",
                sum(times.values()),
                round(SLACK * (job.estimate_ms or 0), 1),
            )
        )
        for name, time in sorted(times.items(), key=lambda each: -each[1])[
            : 12 if arguments.name else 0
        ]:
            print(f"{time:8.2f} {name}")
    return print_counts(lines)


if __name__ == "__main__":
    sys.exit(main())
