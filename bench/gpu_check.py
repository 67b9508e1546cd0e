"""Tests and times the CUDA back end on a machine with a GPU, without a network, in 10 minutes.

    python bench/gpu_check.py bundle    where GoogleTest and Google Benchmark are installed
    python bench/gpu_check.py run       on the GPU's machine, with the checkout and the bundle

The results go to one JSON file with the card and the commit. A step whose tool is missing is
recorded as skipped; one that fails or runs out of time fails the check. A missed speed target is
only marked, since the targets are for one card.
"""

import argparse
import importlib.util
import json
import os
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
DEADLINE = 590  # Seconds for all steps together.
PROGRAMS = ["tests/cpp/bulkmetrics_tests", "bench/bulkmetrics_bench", "bench/bulkmetrics_floors"]
SMALL_TESTS = (
    "Cases.*Cuda:Ranking.SmallSizes/Cuda:Resamples.OfClusters*Cuda:Engines.EveryLayout*Cuda"
)


def output_of(*command: object) -> str:
    return subprocess.run(
        list(map(str, command)), check=True, stdout=subprocess.PIPE, text=True, cwd=ROOT
    ).stdout.strip()


def bundle(folder: Path, build: Path) -> None:
    """Builds the programs and gathers them with the libraries that the other machine may lack."""
    output_of("cmake", "-B", build, "-DBULKMETRICS_TESTS=ON", "-DBULKMETRICS_BENCHMARKS=ON")
    output_of(
        "cmake",
        "--build",
        build,
        "--parallel",
        os.cpu_count(),
        "--target",
        *(Path(each).name for each in PROGRAMS),
    )
    folder.mkdir(parents=True, exist_ok=True)
    for program in PROGRAMS:
        output_of("strip", build / program, "-o", folder / Path(program).name)
        for library in re.findall(
            r"=> (\S*lib(?:benchmark|gtest)\S*)", output_of("ldd", build / program)
        ):
            shutil.copy(library, folder)
    (folder / "commit").write_text(
        output_of("git", "describe", "--always", "--dirty", "--abbrev=40")
    )


def json_lines(text: str) -> list[dict[str, Any]]:
    """Other libraries may print among the records."""
    return [json.loads(line) for line in text.splitlines() if line.startswith('{"name"')]


def summary_of(record: dict[str, Any]) -> str:
    """A line for a job or a case."""
    parts = [record["status"], record.get("reason")]
    if "ms" in record:
        parts.append(f"{record['rows']:,} rows in {record['ms']:,.2f} ms")
    if "h100_estimate_ms" in record:
        parts.append(f"the estimate for an H100 is {record['h100_estimate_ms']:,} ms")
    if "met" in record:
        verdict = "met" if record["met"] else "MISSED"
        parts.append(f"the H100 target of {record['h100_target_ms']:,} ms is {verdict}")
    if record.get("difference"):
        parts.append(f"{record['difference']:.1e} from the CPU")
    return f"  {record['name']}: {'; '.join(filter(None, parts))}"


class Check:
    def __init__(self, folder: Path) -> None:
        self.steps: dict[str, dict[str, Any]] = {}
        self._end = time.monotonic() + DEADLINE
        self._environment = os.environ | {"BULKMETRICS_REQUIRE_GPU": "1"}
        for name, path in (("LD_LIBRARY_PATH", folder), ("PYTHONPATH", folder / "python")):
            self._environment[name] = os.pathsep.join(
                filter(None, [os.environ.get(name), str(path)])
            )

    def run(
        self,
        name: str,
        limit: float,
        *command: object,
        lacks: str | None = None,
        parse: Callable[[str], Any] | None = None,
    ) -> None:
        """Lines of JSON are kept even from a step that fails or runs out of time."""
        step: dict[str, Any] = {"status": "skipped", "reason": lacks}
        if lacks is None:
            start = time.monotonic()
            limited = [
                "timeout",
                "--kill-after=2",
                f"{max(min(limit, self._end - start), 0.1):.1f}",
                *map(str, command),
            ]
            done = subprocess.run(
                limited,
                capture_output=True,
                text=True,
                env=self._environment,
                cwd=ROOT,
                check=False,
            )
            step = {
                "status": {0: "passed", 124: "timed out"}.get(done.returncode, "failed"),
                "seconds": round(time.monotonic() - start, 1),
            }
            output = done.stdout + done.stderr
            if parse is json_lines or (parse is not None and done.returncode == 0):
                step["results"], output = parse(done.stdout), done.stderr
            step["output"] = output[-6000 if done.returncode else -300 :]
        self.steps[name] = step
        print(
            f"{name}: {step['status']}",
            lacks or "",
            step.get("output", "") if step["status"] != "passed" else "",
            flush=True,
        )
        if parse is json_lines:
            print(*map(summary_of, step["results"]), sep="\n", flush=True)


def missing(*modules: str) -> str | None:
    return next(
        (f"no module {name}" for name in modules if importlib.util.find_spec(name) is None), None
    )


def run(folder: Path, results: Path) -> int:
    simulated = "CUDASIM" in os.environ
    check = Check(folder)
    python = sys.executable
    tests, stages, floors = (folder / Path(program).name for program in PROGRAMS)
    small = [tests, f"--gtest_filter={SMALL_TESTS}", "--gtest_brief=1"]
    whole = [tests, "--gtest_filter=*Cuda", "--gtest_brief=1"]
    check.run("tests", 60, *(small if simulated else whole))

    if missing("bulkmetrics"):
        offline = ["--no-build-isolation", "--no-deps", "--no-index"]
        place = ["--upgrade", "--target", folder / "python"]
        check.run("build the package", 150, python, "-m", "pip", "install", *offline, *place, ".")
    check.run("jobs", 240, python, "-m", "bench.gpu.jobs", parse=json_lines)
    two_cards = ["env", "CUDASIM_DEVICES=2"] if simulated else []
    check.run("interop", 120, *two_cards, python, "-m", "bench.gpu.interop", parse=json_lines)

    rows, resamples = (20_000, 64) if simulated else (10**8, 2000)
    flags = ["--benchmark_format=json", f"--benchmark_min_time={0.001 if simulated else 0.1}"]
    check.run("floors", 40, floors, *flags, rows, parse=json.loads)
    on_gpu = "--benchmark_filter=cuda/"
    check.run("stages", 80, stages, *flags, on_gpu, rows, resamples, parse=json.loads)

    peer = [python, "-m", "bench.gpu.torch_peer", rows, resamples]
    check.run("torchmetrics", 90, *peer, lacks=missing("torch", "torchmetrics"), parse=json.loads)

    no_sanitizer = None if shutil.which("compute-sanitizer") else "no compute-sanitizer"
    if simulated:
        no_sanitizer = "it cannot run under the simulator"
    for tool in ("memcheck", "racecheck"):
        sanitizer = ["compute-sanitizer", "--tool", tool, "--error-exitcode", "1"]
        check.run(tool, 60, *sanitizer, *small, lacks=no_sanitizer)

    card = (
        "simulated, so no time here is a measurement"
        if simulated
        else output_of(
            "nvidia-smi", "--query-gpu=name,driver_version,memory.total", "--format=csv,noheader"
        )
    )
    results.write_text(
        json.dumps(
            {"card": card, "commit": (folder / "commit").read_text(), "steps": check.steps},
            indent=1,
        )
    )
    print(f"wrote {results}")
    return 0 if all(step["status"] in ("passed", "skipped") for step in check.steps.values()) else 1


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("action", choices=["bundle", "run"])
    parser.add_argument("--bundle", type=Path, default=ROOT / "build" / "gpu-bundle")
    parser.add_argument("--build", type=Path, default=ROOT / "build" / "gpu", help="CMake's folder")
    parser.add_argument("--results", type=Path, default=ROOT / "build" / "gpu-results.json")
    arguments = parser.parse_args()
    if arguments.action == "bundle":
        os.environ.setdefault("CUDAARCHS", "90")  # The bundle is for another machine's card.
    if arguments.action == "bundle" or not arguments.bundle.exists():
        bundle(arguments.bundle.resolve(), arguments.build.resolve())
    return run(arguments.bundle.resolve(), arguments.results) if arguments.action == "run" else 0


if __name__ == "__main__":
    sys.exit(main())
