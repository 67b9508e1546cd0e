"""Arrays on a GPU that have `__cuda_array_interface__` and no DLPack, such as Numba's."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from bulkmetrics import _core

_DLPACK_CODES = {"i": 0, "u": 1, "f": 2, "c": 5, "b": 6}  # The keys are NumPy's kinds.
_DLPACK_BFLOAT, _BFLOAT16 = 4, np.dtype("V2")
_LEGACY_STREAM = 1  # This is the interface's number for the stream that the engine runs on.


@dataclass(frozen=True)
class CudaArray:
    owner: Any  # This reference keeps the memory alive.
    address: int
    gpu: int | None  # It is None if the array is empty or on the host.
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    strides: tuple[int, ...]  # These count elements, not bytes.

    @classmethod
    def of(cls, data: Any) -> Self:
        """Waits for the stream that the interface names. Masked values become NaN in a copy."""
        interface = data.__cuda_array_interface__
        array = cls._described(data, interface)
        if array.gpu is None:
            return array
        if interface.get("stream") not in (None, _LEGACY_STREAM):
            array.buffer().wait_for_stream(interface["stream"])
        mask = interface.get("mask")
        return array if mask is None else array._with_nans(cls.of(mask))

    @classmethod
    def of_bfloat16(cls, raw: Any) -> Self:
        """Describes a dense NumPy array of 16-bit words as bfloat16, which NumPy lacks."""
        return cls(raw, raw.ctypes.data, None, _BFLOAT16, raw.shape, _dense_strides(raw.shape))

    @classmethod
    def _described(cls, owner: Any, interface: dict[str, Any]) -> Self:
        dtype, shape = np.dtype(interface["typestr"]), tuple(interface["shape"])
        if len(shape) not in (1, 2):
            raise ValueError(f"it has {len(shape)} dimensions, not 1 or 2")
        if dtype.kind not in _DLPACK_CODES or not dtype.isnative:
            raise ValueError(f'its type "{dtype.str}" is not a number in native byte order')
        if math.prod(shape) == 0:
            return cls(owner, 0, None, dtype, shape, _dense_strides(shape))
        address, byte_strides = interface["data"][0], interface.get("strides")
        if any(offset % dtype.itemsize for offset in (address, *(byte_strides or ()))):
            raise ValueError("its values are not aligned in memory; copy it first")
        if (gpu := _core.device_holding(address)) is None:
            raise ValueError("its __cuda_array_interface__ points to memory that is on no GPU")
        strides = tuple(stride // dtype.itemsize for stride in byte_strides or ())
        return cls(owner, address, gpu, dtype, shape, strides or _dense_strides(shape))

    def _with_nans(self, valid: Self) -> Self:
        owner, address = self.buffer().with_nans(valid._broadcast(self.shape).buffer())
        dtype = self.dtype if self.dtype.kind == "f" else np.dtype(np.float64)
        strides = _dense_strides(self.shape)
        return replace(self, owner=owner, address=address, dtype=dtype, strides=strides)

    def _broadcast(self, shape: tuple[int, ...]) -> Self:
        if np.broadcast_shapes(self.shape, shape) != shape:
            raise ValueError(f"its mask has the shape {self.shape}, not {shape}")
        pairs = zip(self.shape, self.strides, strict=True)
        own = [stride if size > 1 else 0 for size, stride in pairs]
        return replace(self, shape=shape, strides=(0,) * (len(shape) - len(own)) + tuple(own))

    def column(self, index: int) -> Self:
        address = self.address + index * self.strides[1] * self.dtype.itemsize
        return replace(self, address=address, shape=self.shape[:1], strides=self.strides[:1])

    def buffer(self, name: str = "", categories: list[str] | None = None) -> _core.Buffer:
        code = _DLPACK_BFLOAT if self.dtype == _BFLOAT16 else _DLPACK_CODES[self.dtype.kind]
        element = (code, 8 * self.dtype.itemsize)
        return _core.Buffer.at(
            self.owner, self.address, self.gpu, element, self.shape, self.strides, name, categories
        )


def _dense_strides(shape: tuple[int, ...]) -> tuple[int, ...]:
    return (*shape[1:], 1)
