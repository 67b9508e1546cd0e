"""Times whole calls on the GPU, and checks every value and interval against the CPU back end.

It prints a line of JSON as each job ends, and exits with 1 if one fails or differs from the CPU.
Under the simulator it runs each job on a few rows, and reports no times.
"""

import argparse
import json
import re
import statistics
import sys
import traceback
from collections import Counter
from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from time import perf_counter
from typing import Any

import numpy as np

import bulkmetrics as bm
from bench.gpu.arrays import SIMULATED, free_bytes, uploaded
from bench.gpu.workloads import JOBS, Columns, Job

TOLERANCE = 1e-12
REHEARSED_ROWS, REHEARSED_RESAMPLES = 200, 8

Call = Callable[[], bm.Report | float]


def numbers_of(outcome: bm.Report | float) -> Any:
    if not isinstance(outcome, bm.Report):
        return np.array([outcome])
    records: list[bm.Result | bm.Comparison] = [*outcome.results, *outcome.comparisons]
    return np.array([(record.value, record.low, record.high) for record in records])


def difference(on_gpu: bm.Report | float, on_cpu: bm.Report | float) -> float:
    """The largest between the two, relative for numbers above 1. What is undefined must match."""
    found, wanted = numbers_of(on_gpu), numbers_of(on_cpu)
    finite = np.isfinite(wanted)
    np.testing.assert_array_equal(np.isfinite(found), finite)
    np.testing.assert_array_equal(found[~finite], wanted[~finite])
    found, wanted = found[finite], wanted[finite]
    return float(np.max(abs(found - wanted) / np.maximum(1, abs(wanted))))


def timed(call: Call) -> tuple[bm.Report | float, float]:
    start = perf_counter()
    outcome = call()
    return outcome, 1000 * (perf_counter() - start)


def warm_ms(call: Call, first_ms: float) -> float:
    """The median of seven more calls, or one more if the first took over 0.3 s."""
    repeats = 1 if SIMULATED or first_ms > 300 else 7
    return statistics.median(timed(call)[1] for _ in range(repeats))


def kernel_times(call: Call) -> dict[str, Any]:
    """The time in kernels and copies, if torch is there. Its profiler sees the whole process."""
    torch = import_module("torch") if find_spec("torch") and not SIMULATED else None
    if torch is None or not torch.cuda.is_available():
        return {}
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profiler:
        call()
    events = [event for event in profiler.events() if event.device_type.name == "CUDA"]
    times: Counter[str] = Counter()
    for event in events:
        times[re.sub(r"\w+::|^void ", "", event.name)[:120]] += event.device_time / 1000
    return {
        "device_ms": times.total(),
        "launches": len(events),
        "largest_ms": dict(times.most_common(8)),
    }


def calls_of(job: Job, columns: Columns) -> tuple[Call, Call]:
    """The job on the GPU and on the CPU."""
    options = dict(job.options)
    if SIMULATED:
        options["resamples"] = min(options.get("resamples", 1000), REHEARSED_RESAMPLES)
    placed = columns if job.from_host else uploaded(columns)
    return (
        lambda: job.call(**placed, **options, device="cuda"),
        lambda: job.call(**columns, **options, device="cpu"),
    )


def measure(job: Job, rows: int) -> dict[str, Any]:
    on_gpu, on_cpu = calls_of(job, job.columns(rows))
    free = free_bytes()
    outcome, first_ms = timed(on_gpu)
    if isinstance(outcome, bm.Report) and outcome.backend != "cuda":
        raise AssertionError(f"the job ran on the {outcome.backend} back end")
    record: dict[str, Any] = {"first_ms": first_ms, "ms": warm_ms(on_gpu, first_ms)}
    if job.target_ms is not None:
        record |= {"h100_target_ms": job.target_ms, "met": record["ms"] <= job.target_ms}
    if job.estimate_ms is not None:
        record["h100_estimate_ms"] = job.estimate_ms
    record["kept_bytes"] = free - free_bytes()
    record |= kernel_times(on_gpu)
    if job.slow_on_cpu:
        record["compared_rows"] = max(rows // 100, REHEARSED_ROWS)
        on_gpu, on_cpu = calls_of(job, job.columns(record["compared_rows"]))
        outcome, wanted = on_gpu(), on_cpu()
    else:
        wanted, cpu_ms = timed(on_cpu)
        record["cpu_ms"] = warm_ms(on_cpu, cpu_ms) if cpu_ms < 300 else cpu_ms
    agreement = {"difference": difference(outcome, wanted)}
    return agreement if SIMULATED else record | agreement


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="runs the jobs whose name has it")
    arguments = parser.parse_args()
    jobs = [job for job in JOBS if arguments.pattern in job.name]
    if not jobs:
        parser.error(f"no job's name has {arguments.pattern!r}")
    if SIMULATED:  # Jobs of one name differ only in their rows.
        jobs = list({job.name: job for job in jobs}.values())

    failed = False
    for job in jobs:
        rows = REHEARSED_ROWS if SIMULATED else job.rows
        try:
            record = measure(job, rows)
        except Exception:
            record = {"reason": traceback.format_exc(-2)}
        bm.release_memory()
        agrees = "difference" in record and record["difference"] <= TOLERANCE
        failed |= not agrees
        heading = {"name": job.name, "rows": rows, "status": "passed" if agrees else "failed"}
        print(json.dumps(heading | record), flush=True)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
