"""Checks the GPU back end inside other programs: their tensors, streams, cards and memory.

Each case runs in a process of its own and prints a line of JSON. One that lacks a library or a
second card is skipped with the reason. The exit status is 1 if any fails.
"""

import argparse
import ctypes
import json
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from importlib.util import find_spec
from types import SimpleNamespace
from typing import Any

import numpy as np

import bulkmetrics as bm
from bench.gpu import workloads as gpu_workloads
from bench.gpu.arrays import SIMULATED, Allocation, current_card, free_bytes, on_card, uploaded
from bench.speed.workloads import binary

MIB = 1 << 20
LABEL, SCORE = binary(200 if SIMULATED else 20_000)
MANY_ROWS = 2000 if SIMULATED else 10**8
BUSY_CYCLES = 500_000_000  # About a quarter of a second, by which a side stream's writes are late.

Case = Callable[[], str | None]  # It may give a remark for the record.
CASES: list[Case] = []


class SkipError(Exception):
    """The machine lacks what a case needs."""


def case(function: Case) -> Case:
    CASES.append(function)
    return function


def library(name: str) -> Any:
    if SIMULATED:
        raise SkipError(f"{name} cannot run under the simulator")
    if find_spec(name) is None:
        raise SkipError(f"no module {name}")
    module = import_module(name)
    if name == "torch" and not module.cuda.is_available():
        raise SkipError("torch has no CUDA")
    if name == "jax" and module.default_backend() != "gpu":
        raise SkipError("jax has no CUDA")
    return module


def need_two_cards() -> None:
    if bm.gpu_count() < 2:
        raise SkipError("no second card")


def auc(label: Any, score: Any, backend: str | None = "cuda", **options: Any) -> float:
    report = bm.evaluate(label=label, score=score, metrics="roc_auc", resamples=0, **options)
    assert backend in (None, report.backend), f"it ran on the {report.backend} back end"
    return report.get("roc_auc").value


def expect(found: float, label: Any = LABEL, score: Any = SCORE) -> None:
    wanted = auc(label, score, "cpu", device="cpu")
    assert abs(found - wanted) <= 1e-12, f"the AUC is {found}, and {wanted} on the CPU"


def right_or_refused(call: Callable[[], float], label: Any = LABEL, score: Any = SCORE) -> str:
    """For input that may be refused, as long as it is never misread."""
    try:
        expect(call(), label, score)
    except bm.InputError as error:
        return f"refused: {error}"
    return "accepted"


@case
def doctor() -> str:
    if SIMULATED:
        raise SkipError("too slow for a rehearsal")
    command = [sys.executable, "-m", "bulkmetrics", "doctor"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@case
def host_labels_with_device_scores() -> None:
    expect(auc(LABEL, uploaded(SCORE)))


@case
def device_data_on_the_cpu() -> str:
    return right_or_refused(lambda: auc(uploaded(LABEL), uploaded(SCORE), "cpu", device="cpu"))


@case
def cuda_array_interface() -> None:
    score = uploaded(SCORE)
    described = {"shape": SCORE.shape, "typestr": "<f4", "data": (score.address, False)}
    expect(auc(LABEL, SimpleNamespace(__cuda_array_interface__=described | {"version": 3})))


@case
def device_columns_with_where() -> str:
    table, kept = uploaded({"label": LABEL, "score": SCORE}), SCORE > 0.5
    return right_or_refused(
        lambda: auc("label", "score", None, data=table, where="score > 0.5"),
        LABEL[kept],
        SCORE[kept],
    )


@case
def data_on_a_card_that_is_not_current() -> None:
    need_two_cards()
    with on_card(1):
        label, score = uploaded(LABEL), uploaded(SCORE)
    expect(auc(label, score))
    assert current_card() == 0, "the call changed the current card"


@case
def no_context_on_another_card() -> None:
    need_two_cards()
    if SIMULATED:
        raise SkipError("the simulator has no driver to ask")
    expect(auc(LABEL, SCORE, device="cuda:1"))
    bm.release_memory()
    driver, flags, active = ctypes.CDLL("libcuda.so.1"), ctypes.c_uint(), ctypes.c_int()
    assert driver.cuDevicePrimaryCtxGetState(0, ctypes.byref(flags), ctypes.byref(active)) == 0
    assert not active.value, "a job for card 1 made a context on card 0"


def check_scratch(work: Callable[[Any], object]) -> str:
    """What `work` gives is kept alive, as a training loop keeps its accumulator."""
    columns = uploaded(gpu_workloads.weighted(MANY_ROWS))
    auc(LABEL, SCORE, device="cuda")
    bm.release_memory()
    slack = 0 if SIMULATED else 128 * MIB  # For the kernels that the driver loads on first use.
    free = free_bytes()
    _alive = work(columns)
    kept = free - free_bytes()
    bm.release_memory()
    left = free - free_bytes()
    remark = f"it keeps {kept:,} bytes, and {left:,} after release_memory()"
    assert kept <= 1024 * MIB + slack, remark
    assert left <= slack, remark
    return remark


@case
def scratch_of_a_call() -> str:
    return check_scratch(lambda columns: auc(**columns))


@case
def scratch_of_an_accumulator() -> str:
    def accumulate(columns: Any) -> bm.Accumulator:
        accumulator = bm.Accumulator(metrics="roc_auc", resamples=0, device="cuda")
        accumulator.update(**columns)
        accumulator.result()
        accumulator.reset()  # Until then it keeps the rows on the card.
        return accumulator

    return check_scratch(accumulate)


@case
def nearly_full_card() -> None:
    columns = gpu_workloads.binary(MANY_ROWS)
    placed = uploaded(columns)
    _model = Allocation(MIB if SIMULATED else free_bytes() - 300 * MIB)
    expect(auc(**placed, backend=None), **columns)


@case
def ctrl_c() -> str | None:
    """On an H100 the job would take about ten seconds."""
    columns = uploaded(gpu_workloads.binary(MANY_ROWS))
    auc(**columns)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    delay, resamples = (0.05, 64) if SIMULATED else (0.5, 100_000)
    signalled = time.perf_counter() + delay
    finished = False
    try:
        threading.Timer(delay, os.kill, (os.getpid(), signal.SIGINT)).start()
        bm.evaluate(**columns, metrics="roc_auc", resamples=resamples, keep_resamples=True)
        finished = True
        time.sleep(10)
    except KeyboardInterrupt:
        late = time.perf_counter() - signalled
    else:
        raise AssertionError("the signal was lost")
    expect(auc(uploaded(LABEL), uploaded(SCORE)))
    if SIMULATED:
        return None
    assert not finished, "the job ended before the signal"
    remark = f"it stopped {late:.2f} s after the signal"
    assert late < 1.5, remark
    return remark


@case
def torch_tensors() -> None:
    torch = library("torch")
    label, score = torch.tensor(LABEL, device="cuda"), torch.tensor(SCORE, device="cuda")
    expect(auc(label, score))
    expect(bm.metrics.roc_auc_score(label, score))
    expect(auc(label, torch.stack([-score, score], dim=1).requires_grad_()[:, 1]))
    expect(auc(label, score.bfloat16()), score=score.bfloat16().float().cpu().numpy())
    expect(auc(LABEL, score.cpu().pin_memory(), device="cuda"))


@case
def torch_negative_bit() -> str:
    torch = library("torch")
    score = torch.tensor(SCORE, device="cuda")
    view = torch.complex(score, -score).conj().imag
    assert view.is_neg(), "torch made a copy, so the case shows nothing"
    return right_or_refused(lambda: auc(LABEL, view))


@case
def torch_side_stream() -> None:
    torch = library("torch")
    score = torch.tensor(SCORE, device="cuda")
    late = torch.zeros_like(score)
    auc(LABEL, score)  # Loading the kernels would wait for the whole card.
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(BUSY_CYCLES)
        late.copy_(score)
        expect(auc(LABEL, late))


@case
def torch_on_a_card_that_is_not_current() -> None:
    torch = library("torch")
    need_two_cards()
    expect(auc(torch.tensor(LABEL, device="cuda:1"), torch.tensor(SCORE, device="cuda:1")))
    assert torch.cuda.current_device() == 0, "the call changed the current card"


@case
def cupy_arrays() -> None:
    cupy = library("cupy")
    label, score = cupy.asarray(LABEL), cupy.asarray(SCORE)
    expect(auc(label, score))
    expect(auc(label[::-1], score[::-1]))


@case
def cupy_side_stream() -> None:
    cupy = library("cupy")
    wait = cupy.RawKernel(
        'extern "C" __global__ void spin() {'
        f" for (long long end = clock64() + {BUSY_CYCLES}; clock64() < end;) {{}} }}",
        "spin",
    )
    score = cupy.asarray(SCORE)
    late = cupy.zeros_like(score)
    auc(LABEL, score)  # Loading the kernels would wait for the whole card.
    cupy.cuda.runtime.deviceSynchronize()
    with cupy.cuda.Stream(non_blocking=True):
        wait((1,), (1,), ())
        cupy.copyto(late, score)
        expect(auc(LABEL, late))


@case
def jax_arrays() -> None:
    jax = library("jax")
    expect(auc(jax.device_put(LABEL), jax.device_put(SCORE / 2) * 2))


@case
def jax_sharded_over_cards() -> str:
    jax = library("jax")
    need_two_cards()
    mesh = jax.sharding.Mesh(np.array(jax.devices()[:2]), ("rows",))
    by_rows = jax.sharding.NamedSharding(mesh, jax.sharding.PartitionSpec("rows"))
    score = jax.device_put(SCORE, by_rows)
    return right_or_refused(lambda: auc(LABEL, score, None))


@case
def cudf_columns_and_frames() -> None:
    frame = library("cudf").DataFrame({"label": LABEL, "score": SCORE})
    expect(auc(frame["label"], frame["score"]))
    expect(auc("label", "score", data=frame))


def outcome_of(function: Case) -> dict[str, Any]:
    """The parent never starts CUDA, so each forked child meets the cards as a new program would."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as child:
        try:
            return {"status": "passed", "remark": child.submit(function).result()}
        except SkipError as error:
            return {"status": "skipped", "reason": str(error)}
        except Exception as error:
            # The cause holds the child's traceback, unless the child crashed.
            return {"status": "failed", "reason": str(error.__cause__ or error)[-2000:]}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="runs the cases whose name has it")
    pattern = parser.parse_args().pattern
    cases = [function for function in CASES if pattern in function.__name__]
    if not cases:
        parser.error(f"no case's name has {pattern!r}")
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # JAX would take most of the card.
    failed = False
    for function in cases:
        outcome = outcome_of(function)
        failed |= outcome["status"] == "failed"
        print(json.dumps({"name": function.__name__} | outcome), flush=True)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
