"""Tensors of torch, CuPy, JAX and other libraries, which reach the engine through DLPack."""

import sys
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np

_ARROW_METHODS = ("__arrow_c_stream__", "__arrow_c_array__", "__arrow_array__")
_CUDA_DEVICES = (2, 13)  # These are DLPack's numbers for device and managed memory.
_LEGACY_STREAM = 1  # This is DLPack's number for the stream that the engine runs on.


def is_instance(data: Any, library: str, type_name: str) -> bool:
    """Like `isinstance`, without importing a library that the program does not use."""
    return isinstance(data, getattr(sys.modules.get(library), type_name, ()))


def has_member(data: Any, name: str) -> bool:
    """Like `hasattr`, but a table's column does not count, though pandas offers it as one."""
    return hasattr(type(data), name) or name in getattr(data, "__dict__", ())


def is_arrow(data: Any) -> bool:
    return any(hasattr(data, method) for method in _ARROW_METHODS)


def is_tensor(data: Any) -> bool:
    """Whether it is an array of a library other than NumPy and the libraries of tables."""
    if isinstance(data, np.ndarray) or is_arrow(data):
        return False
    return hasattr(data, "__dlpack__") or hasattr(data, "__cuda_array_interface__")


def is_cudf(data: Any) -> bool:
    return is_instance(data, "cudf", "Series") or is_instance(data, "cudf", "Index")


def exportable(tensor: Any) -> Any:
    """Removes what DLPack cannot express, such as a gradient, or refuses the tensor."""
    if len(getattr(getattr(tensor, "sharding", None), "device_set", ())) > 1:
        raise ValueError("it is spread over several devices; move it to one with jax.device_put")
    if getattr(tensor, "requires_grad", False):
        tensor = tensor.detach()
    # torch can negate a view by setting a flag, and would export its memory without the flag.
    return tensor.resolve_neg() if is_instance(tensor, "torch", "Tensor") else tensor


def capsule_of(tensor: Any) -> Any:
    """Exports a tensor. The engine's stream then waits for its library's current one."""
    kind, gpu = tensor.__dlpack_device__()
    if kind not in _CUDA_DEVICES:
        return tensor.__dlpack__()
    with _on_own_gpu(tensor, gpu):
        return tensor.__dlpack__(stream=_LEGACY_STREAM)


def _on_own_gpu(tensor: Any, gpu: int) -> AbstractContextManager[Any]:
    """torch and CuPy order the streams of their current GPU, so it must be the tensor's."""
    switch: AbstractContextManager[Any] = nullcontext()
    if is_instance(tensor, "torch", "Tensor"):
        switch = sys.modules["torch"].cuda.device(gpu)
    elif is_instance(tensor, "cupy", "ndarray"):
        switch = sys.modules["cupy"].cuda.Device(gpu)
    return switch
