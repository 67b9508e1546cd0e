"""The share of each job's processor time that one thread spends while the others wait.

The jobs are those of `bench.speed.sorts`, with 64 threads on however many cores there are. A sample
of the calling thread is serial unless its stack shows a parallel loop. Starting, waking and joining
the threads is shown apart, as few cores make it slow. This needs `perf`, and a build with symbols:
`scripts/setup -Ccmake.build-type=RelWithDebInfo`.
"""

import argparse
import os
import signal
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path

from bench.speed.measures import Call, ours
from bench.speed.sorts import JOBS

THREADS = 64
SECONDS = 2
WORKERS = "bulkmetrics::kernels::Workers"
IN_PARALLEL = f"{WORKERS}::noting_failure"
TARGET = 0.03


def stacks_of(call: Call) -> tuple[list[list[str]], float]:
    """This thread's sampled stacks, and its share of the process's time."""
    with tempfile.TemporaryDirectory() as folder:
        data = str(Path(folder, "perf.data"))
        record = ["perf", "record", "-q", "-F", "2000", "--call-graph", "dwarf,65528", "-m", "64M"]
        with subprocess.Popen(
            [*record, "-s", "--no-inherit", "-t", str(os.getpid()), "-o", data]
        ) as perf:
            time.sleep(1)  # perf has attached by then.
            own, everyone, end = time.thread_time(), time.process_time(), time.time() + SECONDS
            while time.time() < end:
                call()
            share = (time.thread_time() - own) / (time.process_time() - everyone)
            perf.send_signal(signal.SIGINT)
        script = ["perf", "script", "--no-inline", "-F", "ip,sym", "-i", data]
        text = subprocess.run(script, check=True, capture_output=True, text=True).stdout
    samples = (sample.splitlines() for sample in text.strip().split("\n\n"))
    return [[line.split(maxsplit=1)[-1] for line in sample if line] for sample in samples], share


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", help="also lists these jobs' serial functions")
    named = parser.parse_args().jobs
    print("| job | serial work | waking threads |\n|---|--:|--:|")
    for name in named or JOBS:
        call = ours(**JOBS[name].make(), threads=THREADS)
        call()
        stacks, share = stacks_of(call)
        serial = [stack for stack in stacks if not any(IN_PARALLEL in frame for frame in stack)]
        if len(serial) == len(stacks):
            raise SystemExit("no sample shows a parallel loop; does the build have symbols?")
        each = share / len(stacks)
        functions = Counter(
            next((f for f in own if "bulkmetrics" in f), "Python") for own in serial
        )
        waking = each * sum(functions.pop(f"{WORKERS}::{step}", 0) for step in ("run", "stop"))
        work = each * functions.total()
        verdict = "" if work < TARGET else ", **missed**"
        print(f"| {JOBS[name].name} | {work:.1%}{verdict} | {waking:.1%} |", flush=True)
        for function, samples in functions.most_common(8 if named else 0):
            print(f"{each * samples:8.1%} {function[:140]}")


if __name__ == "__main__":
    main()
