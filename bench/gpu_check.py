"""Tests and times the CUDA back end on a machine with a GPU, without a network, in 8 minutes.

    python bench/gpu_check.py bundle    where GoogleTest and Google Benchmark are installed
    python bench/gpu_check.py run       on the GPU's machine, with the checkout and the bundle

The results go to one JSON file with the card and the commit. A step whose tool is missing is
recorded as skipped; one that fails or runs out of time fails the check.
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
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
DEADLINE = 470  # Seconds for all steps together.
PROGRAMS = ["tests/cpp/bulkmetrics_tests", "bench/bulkmetrics_bench"]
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
        gives_json: bool = False,
    ) -> None:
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
            if gives_json and done.returncode == 0:
                step["results"] = json.loads(done.stdout)
            else:
                step["output"] = (done.stdout + done.stderr)[-6000 if done.returncode else -300 :]
        self.steps[name] = step
        print(
            f"{name}: {step['status']}",
            lacks or "",
            step.get("output", "") if step["status"] != "passed" else "",
            flush=True,
        )


def missing(*modules: str) -> str | None:
    return next(
        (f"no module {name}" for name in modules if importlib.util.find_spec(name) is None), None
    )


def run(folder: Path, results: Path) -> int:
    simulated = "CUDASIM" in os.environ
    check = Check(folder)
    tests, bench = (folder / Path(program).name for program in PROGRAMS)
    check.run("tests", 60, tests, "--gtest_filter=*Cuda", "--gtest_brief=1")

    rows, resamples = (20_000, 64) if simulated else (10**8, 2000)
    flags = ["--benchmark_format=json", f"--benchmark_min_time={0.001 if simulated else 0.3}"]
    for size, draws, share, which in (
        (rows, resamples, 0.5, "cuda/"),
        (rows, resamples, 0.03, "cuda/job"),
        (rows * 10, resamples * 5, 0.03, "cuda/job_auc_interval"),
        # Where the GPU starts to pay for data on the host.
        *((rows // part, resamples // 2, 0.5, "from_host") for part in (10, 100, 1000)),
    ):
        name = f"benchmark, {size} rows, {share:.0%} positives"
        selection = f"--benchmark_filter={which}"
        check.run(name, 80, bench, *flags, selection, size, draws, share, gives_json=True)

    no_sanitizer = (
        "it cannot run under the simulator"
        if simulated
        else None
        if shutil.which("compute-sanitizer")
        else "no compute-sanitizer"
    )
    for tool in ("memcheck", "racecheck"):
        sanitizer = ["compute-sanitizer", "--tool", tool, "--error-exitcode", "1"]
        check.run(
            tool,
            60,
            *sanitizer,
            tests,
            f"--gtest_filter={SMALL_TESTS}",
            "--gtest_brief=1",
            lacks=no_sanitizer,
        )

    no_peer = missing("torch", "torchmetrics")
    if missing("bulkmetrics") and not no_peer:
        install = [
            "install",
            "--no-build-isolation",
            "--no-deps",
            "--no-index",
            "--upgrade",
            "--target",
            folder / "python",
        ]
        check.run(
            "build the package",
            150,
            sys.executable,
            "-m",
            "pip",
            *install,
            "-Ccmake.define.CMAKE_CUDA_ARCHITECTURES=native",
            ".",
        )
    check.run(
        "torchmetrics",
        90,
        sys.executable,
        "bench/torch_peer.py",
        rows,
        resamples,
        lacks=no_peer,
        gives_json=True,
    )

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
    if arguments.action == "bundle" or not arguments.bundle.exists():
        bundle(arguments.bundle.resolve(), arguments.build.resolve())
    return run(arguments.bundle.resolve(), arguments.results) if arguments.action == "run" else 0


if __name__ == "__main__":
    sys.exit(main())
