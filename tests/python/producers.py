"""Stand-ins for the GPU libraries, which behave as their documentation and source say."""

import ctypes
import weakref
from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

from bulkmetrics import _core

HOST_TO_DEVICE = 1


def cuda(function, *arguments):
    """Calls the CUDA runtime that the engine uses."""
    for library in (ctypes.CDLL(None), ctypes.CDLL(_core.__file__)):
        if hasattr(library, function):
            assert getattr(library, function)(*arguments) == 0
            return
    pytest.skip("needs a build with the shared CUDA runtime")


def current_gpu():
    gpu = ctypes.c_int()
    cuda("cudaGetDevice", ctypes.byref(gpu))
    return gpu.value


@contextmanager
def on_gpu(gpu):
    before = current_gpu()
    cuda("cudaSetDevice", gpu)
    try:
        yield
    finally:
        cuda("cudaSetDevice", before)


def free_bytes(gpu=0):
    free, total = ctypes.c_size_t(), ctypes.c_size_t()
    with on_gpu(gpu):
        cuda("cudaMemGetInfo", ctypes.byref(free), ctypes.byref(total))
    return free.value


class DeviceCopy:
    """An array's bytes on a GPU. A view's are those of its base, so that it keeps its layout."""

    def __init__(self, array, gpu=0):
        whole = array.base if isinstance(array.base, np.ndarray) else array
        pointer, size = ctypes.c_void_p(), ctypes.c_size_t(whole.nbytes)
        with on_gpu(gpu):
            cuda("cudaMalloc", ctypes.byref(pointer), size)
            cuda("cudaMemcpy", pointer, ctypes.c_void_p(whole.ctypes.data), size, HOST_TO_DEVICE)
        self.address = (pointer.value or 0) + array.ctypes.data - whole.ctypes.data
        self.free = weakref.finalize(self, cuda, "cudaFree", pointer)


class Tensor:
    """What torch, CuPy and JAX have in common. With `gpu`, the values are on that one."""

    def __init__(self, array, requires_grad=False, gpu=None, bfloat16=False):
        self.array, self.requires_grad, self.shape = array, requires_grad, array.shape
        self.gpu, self.bfloat16 = gpu, bfloat16
        self.copy = None if gpu is None else DeviceCopy(array, gpu)
        self.streams = []

    def detach(self):
        return type(self)(self.array, gpu=self.gpu)

    def __dlpack_device__(self):
        return (1, 0) if self.gpu is None else (2, self.gpu)

    def __dlpack__(self, stream=None):
        """Has no `dl_device`, like torch up to 2.8. It edits the capsule of the host's array."""
        assert not self.requires_grad
        self.streams.append(stream)
        capsule = self.array.__dlpack__()
        open_capsule = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
        tensor = open_capsule(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
        if self.bfloat16:
            ctypes.c_uint8.from_address(tensor + 20).value = 4
        if self.gpu is not None:
            ctypes.c_void_p.from_address(tensor).value = self.copy.address
            (ctypes.c_int32 * 2).from_address(tensor + 8)[:] = self.__dlpack_device__()
        return capsule


class TorchTensor(Tensor):
    negated = False

    def resolve_neg(self):
        return TorchTensor(-self.array, gpu=self.gpu) if self.negated else self

    def __dlpack__(self, stream=None):
        if self.array.dtype.kind == "c":
            raise BufferError("the tensor has the conjugate bit")
        if self.gpu is not None and self.gpu != current_gpu():
            raise BufferError("the tensor is not on the current device")
        return super().__dlpack__(stream)


torch = SimpleNamespace(Tensor=TorchTensor, cuda=SimpleNamespace(device=on_gpu))


class CupyArray(Tensor):
    """Computes on the host, and puts each result on the GPU."""

    def __init__(self, array, gpu=0):
        super().__init__(np.array(array), gpu=gpu)
        self.dtype = self.array.dtype

    def __dlpack__(self, stream=None):
        assert self.gpu == current_gpu(), "it would order the streams of another GPU"
        return super().__dlpack__(stream)

    def __array__(self, dtype=None, copy=None):
        raise TypeError("no implicit copy to the host")

    def __array_function__(self, function, types, arguments, options):
        return CupyArray(function([each.array for each in arguments[0]]))

    def __bool__(self):
        return bool(self.array)

    def __int__(self):
        return int(self.array)


def _on_the_array(method):
    def call(self, *arguments):
        plain = (each.array if isinstance(each, CupyArray) else each for each in arguments)
        return CupyArray(getattr(self.array, method)(*plain), self.gpu)

    return call


for _method in ("all", "any", "argmax", "reshape", "sum"):
    setattr(CupyArray, _method, _on_the_array(_method))
for _operator in ("eq", "ne", "or", "mul", "truediv", "getitem"):
    setattr(CupyArray, f"__{_operator}__", _on_the_array(f"__{_operator}__"))

cupy = SimpleNamespace(ndarray=CupyArray, asarray=CupyArray, cuda=SimpleNamespace(Device=on_gpu))


class InterfaceArray:
    """Has `__cuda_array_interface__` and nothing else."""

    def __init__(self, array, gpu=0, **entries):
        self.copy = DeviceCopy(array, gpu)
        self.__cuda_array_interface__ = {
            "shape": array.shape,
            "typestr": array.dtype.str,
            "data": (self.copy.address if array.size else 0, True),
            "strides": None if array.flags.c_contiguous else array.strides,
            "version": 3,
            **entries,
        }


class CudfSeries:
    """Holds an Arrow array, and counts the values that are asked for on the host."""

    downloaded = 0
    name = None

    def __init__(self, values):
        self.values = values if isinstance(values, pa.Array) else pa.array(values)
        self.null_count = self.values.null_count

    @property
    def dtype(self):
        kind = self.values.type
        if pa.types.is_dictionary(kind):
            categories = CudfSeries(self.values.dictionary)
            return SimpleNamespace(name="category", kind="O", categories=categories)
        if pa.types.is_list(kind) or pa.types.is_decimal(kind):
            return SimpleNamespace(name="list" if pa.types.is_list(kind) else "decimal64", kind="O")
        return np.dtype(object if pa.types.is_string(kind) else kind.to_pandas_dtype())

    @property
    def cat(self):
        return SimpleNamespace(codes=CudfSeries(self.values.indices))

    @property
    def list(self):
        lengths = CudfSeries(pc.list_value_length(self.values))
        return SimpleNamespace(len=lambda: lengths, leaves=CudfSeries(self.values.flatten()))

    def __len__(self):
        return len(self.values)

    def __iter__(self):
        raise TypeError("a column is not iterable")

    def __arrow_array__(self, type=None):
        raise TypeError("no implicit copy to the host")

    def min(self):
        return pc.min(self.values).as_py()

    def max(self):
        return pc.max(self.values).as_py()

    def astype(self, dtype):
        return CudfSeries(self.values.cast(pa.from_numpy_dtype(dtype), safe=False))

    def factorize(self):
        encoded = self.values.dictionary_encode()
        return CudfSeries(encoded.indices).to_cupy(na_value=-1), CudfSeries(encoded.dictionary)

    def to_cupy(self, na_value=None):
        filled = self.values if na_value is None else self.values.fill_null(na_value)
        assert filled.null_count == 0
        return CupyArray(filled.to_numpy(zero_copy_only=False))

    def to_arrow(self):
        CudfSeries.downloaded += len(self)
        return self.values


class CudfIndex:
    def __init__(self, values):
        self.to_series = lambda: CudfSeries(values)


class CudfFrame:
    def __init__(self, columns):
        self._series = {name: CudfSeries(values) for name, values in columns.items()}
        self.columns = list(columns)

    def __getitem__(self, name):
        return self._series[name]


cudf = SimpleNamespace(Series=CudfSeries, Index=CudfIndex, DataFrame=CudfFrame)
