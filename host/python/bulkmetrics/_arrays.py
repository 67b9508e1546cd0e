"""Handing arrays of any library to the engine, without a copy where their layout allows."""

import enum
import sys
from dataclasses import dataclass
from typing import Any

import numpy as np

from bulkmetrics import _core
from bulkmetrics._errors import InputError

_CUDA_DEVICES = (2, 13)  # DLPack's numbers for device and managed memory.
_LEGACY_STREAM = 1  # DLPack's number for the stream that the engine runs on.
_ARROW_METHODS = ("__arrow_c_stream__", "__arrow_c_array__", "__arrow_array__")


class Kind(enum.Enum):
    """What a column is used as, which decides what becomes of its text."""

    NUMBER = enum.auto()
    LABEL = enum.auto()  # A class or a target: numbers if it holds only numbers.
    FEATURE = enum.auto()  # The same, but times are numbers and "NA" among text is a value.
    SLICE = enum.auto()
    ID = enum.auto()  # Only equality matters. A value gets the same number in every batch.


@dataclass(frozen=True)
class Values:
    """One column or a matrix, as a NumPy array or another library's tensor."""

    array: Any
    name: str = ""
    categories: list[str] | None = None  # If the array holds indices into these; -1 is missing.

    @property
    def width(self) -> int:
        shape = getattr(self.array, "shape", None)
        if shape is None:
            return self.block().width
        return int(shape[1]) if len(shape) == 2 else 1

    @property
    def is_empty(self) -> bool:
        return tuple(getattr(self.array, "shape", ()))[:1] == (0,)

    def on_host(self) -> Any:
        """As a NumPy array, copied from the GPU if that is where it is."""
        array = self.array
        if isinstance(array, np.ndarray):
            return array
        if "bfloat16" in str(getattr(array, "dtype", "")):  # NumPy has no such type.
            array = array.float() if hasattr(array, "float") else array.astype("float32")
        if array.__dlpack_device__()[0] in _CUDA_DEVICES:
            return np.from_dlpack(array, device="cpu")
        return np.from_dlpack(array)

    def block(self) -> _core.Block:
        array = self.array
        if not isinstance(array, np.ndarray):
            on_gpu = array.__dlpack_device__()[0] in _CUDA_DEVICES
            array = array.__dlpack__(stream=_LEGACY_STREAM) if on_gpu else array.__dlpack__()
        return _core.Block(array, self.name, self.categories)


@dataclass(frozen=True)
class Converted:
    """Columns that have been through `values_of` already."""

    parts: list[Values]


def label_text(value: Any) -> str:
    """A label or slice value as the engine spells it."""
    if isinstance(value, str):
        return str(value)
    if getattr(value, "ndim", None) == 0 and not isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)


def column_names(table: Any) -> list[Any] | None:
    """The names of a table's columns, or None for something that is no table."""
    if isinstance(table, np.ndarray):
        return list(table.dtype.names) if table.dtype.names else None
    if isinstance(table, dict):
        return list(table)
    names = getattr(table, "column_names", None)
    if names is None:
        names = getattr(table, "columns", None)
    return None if names is None else list(names)


def values_of(data: Any, kind: Kind, name: str | None = None) -> list[Values]:
    """The columns of an array, a series, a table or a list. A name replaces a series' own."""
    if isinstance(data, Converted):
        return data.parts
    if (names := column_names(data)) is not None:
        return [part for key in names for part in values_of(data[key], kind, str(key))]
    if name is None:
        own = getattr(data, "name", None)
        name = "" if own is None else str(own)
    try:
        return [_convert(data, kind, name)]
    except InputError:
        raise
    except (TypeError, ValueError, RuntimeError, OverflowError) as error:
        what = f'column "{name}"' if name else f"a value of type {type(data).__name__}"
        raise InputError(f"cannot read {what}: {error}") from error


def _convert(data: Any, kind: Kind, name: str) -> Values:
    if isinstance(data, np.ndarray) and hasattr(data, "mask"):
        return (
            _through_arrow(data, kind, name) if data.mask.any() else _convert(data.data, kind, name)
        )
    if isinstance(data, np.ndarray):
        if data.ndim not in (1, 2):
            raise ValueError(f"it has {data.ndim} dimensions, not 1 or 2")
        if data.dtype.kind in "biuf" and data.dtype.itemsize <= 8:
            return Values(np.require(np.asarray(data), data.dtype.newbyteorder("="), ["A"]), name)
        if data.dtype.name == "bfloat16":
            return Values(data.astype(np.float32), name)
        return _through_arrow(data, kind, name)

    pandas = sys.modules.get("pandas")
    if pandas is not None and isinstance(data, pandas.Series | pandas.Index):
        if isinstance(data.dtype, np.dtype):
            return _convert(data.to_numpy(), kind, name)
        data = data.array
    if pandas is not None and isinstance(data, pandas.Categorical):
        if kind is Kind.ID:
            return _through_arrow(data, kind, name)
        if kind is Kind.NUMBER:
            return _convert(np.asarray(data), kind, name)
        return Values(data.codes, name, [label_text(value) for value in data.categories])
    if any(hasattr(data, method) for method in _ARROW_METHODS):
        return _through_arrow(data, kind, name)
    if hasattr(data, "__dlpack__"):
        return Values(data.detach() if getattr(data, "requires_grad", False) else data, name)
    array = np.asarray(data)
    # NumPy would turn the NaN among strings into the text "nan".
    return _convert(
        np.asarray(data, dtype=object) if array.dtype.kind in "US" else array, kind, name
    )


def _through_arrow(data: Any, kind: Kind, name: str) -> Values:
    from bulkmetrics._arrow import from_arrow

    return from_arrow(data, kind, name)
