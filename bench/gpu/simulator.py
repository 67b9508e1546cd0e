"""Running a command under the CUDA simulator, and reading its profile."""

import os
import re
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Kernel:
    name: str
    launches: int
    instructions: float  # Of threads.
    lanes: float
    global_bytes: int
    local_bytes: int
    estimated_ms: float = 0
    label: str = ""  # A shorter name, and what bounds its time.


@dataclass(frozen=True)
class Profile:
    kernels: list[Kernel]
    synchronisations: int
    bytes_up: int
    bytes_down: int
    peak_bytes: int
    output: str  # Of the command.
    host_ms: float  # With CUDASIM_TIMING, the estimate for its launches and waits.

    def only(self, part_of_name: str) -> list[Kernel]:
        return [kernel for kernel in self.kernels if part_of_name in kernel.name]

    @property
    def global_bytes(self) -> int:
        return sum(kernel.global_bytes for kernel in self.kernels)

    @property
    def launches(self) -> int:
        return sum(kernel.launches for kernel in self.kernels)


def profile(simulator: str, *command: str, **settings: str) -> Profile:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "profile")
        done = subprocess.run(
            [simulator, *command],
            env=os.environ | settings | {"CUDASIM_PROFILE": str(path)},
            cwd=Path(__file__).parents[2],
            check=False,
            capture_output=True,
            text=True,
        )
        if done.returncode != 0:
            raise RuntimeError(done.stderr)
        text, _, rest = path.read_text().partition("estimated, not measured")
    timing, _, end = rest.partition("launching and waiting")
    text += end
    estimates = {
        int(number): (float(time), f"{name} ({bound})")
        for number, time, bound, name in re.findall(
            r"^ *(\d+) +([\d.]+) (\w+)(?: +[\d.]+){8} +(.+)$", timing, re.MULTILINE
        )
    }
    rows = re.findall(
        r"^ *\d+ \S+ +(\d+) +(\d+) +(\d+\.\d) +(\d+) +\d+ +\d+ +(\d+)$", text, re.MULTILINE
    )
    names = re.findall(r"^ *(\d+) (.+)$", text.partition("peak device memory")[2], re.MULTILINE)
    kernels = [
        Kernel(
            name,
            int(launches),
            int(warps) * float(lanes),
            float(lanes),
            int(moved),
            int(local),
            *estimates.get(int(number), (0, "")),
        )
        for (number, name), (launches, warps, lanes, moved, local) in zip(names, rows, strict=True)
    ]

    def total(name: str) -> int:
        return int(re.findall(rf"{name}:? (\d+)", text)[0])

    return Profile(
        kernels,
        total("synchronisations"),
        total("H2D"),
        total("D2H"),
        total("peak device memory"),
        done.stdout,
        sum(map(float, re.findall(r"host spends (\S+)", timing))),
    )
