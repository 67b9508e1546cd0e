"""Arrays in a card's memory through the CUDA runtime alone, so that no tensor library is needed."""

import ctypes
import os
import shutil
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from bench.speed.workloads import BFloat16

SIMULATED = "CUDASIM" in os.environ

_TO_DEVICE, _TO_HOST = 1, 2  # Of cudaMemcpyKind.
_CPU, _CUDA = 1, 2  # Of DLPack's device types.


class _TensorStart(ctypes.Structure):
    """The first fields of DLPack's DLTensor."""

    _fields_ = (("data", ctypes.c_void_p), ("device_type", ctypes.c_int), ("card", ctypes.c_int))


@cache
def _runtime() -> ctypes.CDLL:
    """The system's runtime, or else that of the toolkit or of NVIDIA's Python packages."""
    folders = [Path(nvcc).resolve().parents[1]] if (nvcc := shutil.which("nvcc")) else []
    if packages := find_spec("nvidia"):
        folders += map(Path, packages.submodule_search_locations or [])
    files = [str(file) for folder in folders for file in folder.rglob("libcudart.so.*")]
    for name in ("libcudart.so.13", "libcudart.so.12", *files):
        with suppress(OSError):
            return ctypes.CDLL(name)
    raise RuntimeError("libcudart was not found; add its folder to LD_LIBRARY_PATH")


def cuda(function: str, *arguments: object) -> None:
    if status := getattr(_runtime(), function)(*arguments):
        raise RuntimeError(f"{function} gave CUDA error {status}")


def current_card() -> int:
    card = ctypes.c_int()
    cuda("cudaGetDevice", ctypes.byref(card))
    return card.value


def free_bytes() -> int:
    free, total = ctypes.c_size_t(), ctypes.c_size_t()
    cuda("cudaDeviceSynchronize")
    cuda("cudaMemGetInfo", ctypes.byref(free), ctypes.byref(total))
    return free.value


@contextmanager
def on_card(card: int) -> Iterator[None]:
    before = current_card()
    cuda("cudaSetDevice", card)
    try:
        yield
    finally:
        cuda("cudaSetDevice", before)


class Allocation:
    """Memory on the current card, which is freed with this object."""

    def __init__(self, size: int) -> None:
        pointer = ctypes.c_void_p()
        cuda("cudaMalloc", ctypes.byref(pointer), ctypes.c_size_t(size))
        weakref.finalize(self, cuda, "cudaFree", pointer).atexit = False
        self.address, self.card = pointer.value or 0, current_card()


class DeviceArray:
    """A copy of a NumPy array that offers DLPack, and can be cut into runs of rows."""

    def __init__(self, host: Any, memory: Allocation, offset: int = 0) -> None:
        self._host, self._memory, self._offset = host, memory, offset
        self.shape, self.dtype, self.address = host.shape, host.dtype, memory.address + offset
        self.ndim = host.ndim

    def __len__(self) -> int:
        return len(self._host)

    def reshape(self, *shape: Any) -> "DeviceArray":
        return DeviceArray(self._host.reshape(*shape), self._memory, self._offset)

    def __getitem__(self, rows: slice) -> "DeviceArray":
        offset = self._offset + rows.indices(len(self))[0] * self._host.strides[0]
        return DeviceArray(self._host[rows], self._memory, offset)

    def __dlpack_device__(self) -> tuple[int, int]:
        return _CUDA, self._memory.card

    def __dlpack__(self, *, dl_device: tuple[int, int] | None = None, **_: Any) -> Any:
        if dl_device == (_CPU, 0):
            copy = np.empty_like(self._host)
            _copy(copy.ctypes.data, self.address, copy.nbytes, _TO_HOST)
            return copy.__dlpack__()
        # NumPy fills in the shape and the type, and only the place is changed.
        capsule = self._host.__dlpack__()
        pointer_in = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
            ("PyCapsule_GetPointer", ctypes.pythonapi)
        )
        tensor = _TensorStart.from_address(pointer_in(capsule, b"dltensor"))
        tensor.data, tensor.device_type, tensor.card = self.address, _CUDA, self._memory.card
        return capsule


def uploaded(value: Any) -> Any:
    """The value with each NumPy array, also those in dicts, copied to the current card."""
    if isinstance(value, dict):
        return {name: uploaded(each) for name, each in value.items()}
    if isinstance(value, BFloat16):
        return BFloat16(uploaded(value.bits))
    if not isinstance(value, np.ndarray):
        return value
    host = np.ascontiguousarray(value)
    memory = Allocation(host.nbytes)
    _copy(memory.address, host.ctypes.data, host.nbytes, _TO_DEVICE)
    cuda("cudaDeviceSynchronize")  # A copy from pageable memory may return before it has landed.
    return DeviceArray(host, memory)


def _copy(target: int, source: int, size: int, kind: int) -> None:
    cuda(
        "cudaMemcpy", ctypes.c_void_p(target), ctypes.c_void_p(source), ctypes.c_size_t(size), kind
    )
