"""How the benchmarks take times and memory, and hold figures to their targets."""

import math
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import Any

import bulkmetrics as bm

THREADS = 2

Call = Callable[[], object]
Row = tuple[str, str, str, str, str]  # The job, our figure, the other, their ratio, the target.


def ours(label: Any, **arguments: Any) -> Callable[[], bm.Report]:
    usual: dict[str, Any] = {"metrics": "roc_auc", "device": "cpu", "threads": THREADS}
    return partial(bm.evaluate, label=label, **(usual | arguments))


def per_row(label: Any, **arguments: Any) -> Callable[[], bm.Report]:
    return ours(label, condense=False, **arguments)


def seconds_in_turn(calls: list[Call], budget: float) -> list[float]:
    """The fastest time of each. Taking turns lets all of them meet the same load on the machine."""
    fastest, end = [math.inf] * len(calls), perf_counter() + budget
    while perf_counter() < end:
        for place, call in enumerate(calls):
            start = perf_counter()
            call()
            fastest[place] = min(fastest[place], perf_counter() - start)
    return fastest


def seconds(call: Call, budget: float = 3) -> float:
    """The fastest of as many calls as start within the budget."""
    return seconds_in_turn([call], budget)[0]


def memory_of_process(field: str) -> int:
    """In bytes: VmRSS is what is resident, and VmHWM its peak."""
    return 1024 * int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def peak_bytes(call: Call) -> int:
    """How far the call raises the resident memory."""
    bm.release_memory()
    Path("/proc/self/clear_refs").write_text("5")  # This resets the peak.
    before = memory_of_process("VmRSS")
    call()
    return memory_of_process("VmHWM") - before


def print_counts(lines: list[tuple[str, float, float]]) -> int:
    """Prints names, values and the most that each may be. Gives an exit status."""
    print("| count | value | budget |\n|---|--:|--:|")
    for name, value, most in lines:
        print(f"| {name} | {value:.3g} | {most:g}{'' if value <= most else ', **exceeded**'} |")
    return 0 if all(value <= most for _, value, most in lines) else 1


def shown(time: float) -> str:
    if time < 1e-3:
        return f"{time * 1e6:.3g} µs"
    return f"{time:.3g} s" if time >= 1 else f"{time * 1000:.3g} ms"


def faster(job: str, time: float, peer: str, peer_time: float, target: float = 0) -> Row:
    ratio = peer_time / time
    verdict = f"{target:,.0f}x" + ("" if ratio >= target else ", **missed**") if target else ""
    return (
        job,
        shown(time),
        f"{peer}, {shown(peer_time)}",
        f"{ratio:,.{int(ratio < 20)}f}x faster",
        verdict,
    )


def costs(job: str, call: Call, base: str, base_call: Call, most: float, budget: float = 6) -> Row:
    time, base_time = seconds_in_turn([call, base_call], budget)
    ratio = time / base_time
    verdict = f"at most {most}x" + ("" if ratio <= most else ", **missed**")
    return job, shown(time), f"{base}, {shown(base_time)}", f"{ratio:.2f}x the time", verdict


def check(found: float, wanted: float, tolerance: float = 1e-10) -> None:
    if not abs(found - wanted) <= tolerance:
        raise AssertionError(f"{found} is not {wanted}")
