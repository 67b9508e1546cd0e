"""The one form that every library's column is converted to before it reaches the engine."""

import enum
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from bulkmetrics import _core
from bulkmetrics._columns.cuda_array import CudaArray
from bulkmetrics._columns.tensors import capsule_of, exportable, has_member
from bulkmetrics._errors import InputError


class Kind(enum.Enum):
    """What a column is used as, which decides what becomes of its text."""

    NUMBER = enum.auto()
    LABEL = enum.auto()  # A class or a target is read as numbers if it holds only numbers.
    FEATURE = enum.auto()  # So is a feature, but times become numbers and the text "NA" is kept.
    SLICE = enum.auto()
    KEY = enum.auto()  # Text gets codes as in a slice, but its many names stay in an Arrow array.
    ID = enum.auto()  # Text becomes a hash, so that an id gets the same number in every batch.


@dataclass(frozen=True)
class Values:
    """One column or a matrix, as a NumPy array or another library's tensor."""

    array: Any
    name: str = ""
    categories: Any = None  # If given, the array indexes these names, and -1 is missing.
    time: Literal["date", "duration"] | None = None  # If set, the numbers are seconds.

    @property
    def shape(self) -> tuple[int, ...]:
        shape = getattr(self.array, "shape", None)
        return tuple(map(int, self.buffer().shape if shape is None else shape))

    @property
    def width(self) -> int:
        shape = self.shape
        return shape[1] if len(shape) == 2 else 1

    @property
    def is_empty(self) -> bool:
        return self.shape[:1] == (0,)

    def column(self, index: int) -> "Values":
        if self.width == 1:
            return self
        if isinstance(self.array, CudaArray):
            return replace(self, array=self.array.column(index))
        return replace(self, array=self.array[:, index])

    def on_host(self) -> Any:
        """The column as a NumPy array. This copies every row from a GPU, so avoid it if you can."""
        if isinstance(self.array, np.ndarray):
            return self.array
        buffer = self.buffer()
        return _numbers_of(_copy_of(buffer), buffer)

    def text_at(self, row: Any) -> str | None:
        """One value as a report writes it, or None if it is missing."""
        value = self.on_host()[row]
        if self.categories is not None:
            return str(self.categories[value]) if value >= 0 else None
        return label_text(value) if value == value else None

    def take(self, rows: Any) -> "Values":
        """Some of the rows, on the host and in the same type."""
        if isinstance(self.array, np.ndarray):
            return replace(self, array=self.array[rows])
        buffer = self.buffer()
        raw = _copy_of(buffer)[rows]
        return replace(self, array=CudaArray.of_bfloat16(raw) if buffer.type == "bfloat16" else raw)

    def sample(self, engine: _core.Engine, distinct: int, rows: int | None) -> "Values":
        """Copies to the host a few distinct values and the first fraction in the first `rows`."""
        buffer = replace(self, categories=None).buffer()
        raw = np.frombuffer(engine.sample(buffer, rows, distinct), _storage_type(buffer))
        return replace(self, array=_numbers_of(raw, buffer))

    def buffer(self) -> _core.Buffer:
        array = self.array
        if isinstance(array, CudaArray):
            return array.buffer(self.name, self.categories)
        if not isinstance(array, np.ndarray):
            with conversion_errors(array, self.name):
                array = capsule_of(array)
        return _core.Buffer(array, self.name, self.categories)


def _copy_of(buffer: _core.Buffer) -> Any:
    raw = np.empty(buffer.shape, _storage_type(buffer))
    buffer.copy_to_host(raw)
    return raw


def _storage_type(buffer: _core.Buffer) -> str:
    return "uint16" if buffer.type == "bfloat16" else buffer.type


def _numbers_of(raw: Any, buffer: _core.Buffer) -> Any:
    """Widens bfloat16, which NumPy lacks, to the float32 whose upper half it is."""
    return (raw.astype(np.uint32) << 16).view(np.float32) if buffer.type == "bfloat16" else raw


@dataclass(frozen=True)
class Converted:
    """Marks columns as converted already, so that they can be passed on like a user's array."""

    parts: list[Values]


def label_text(value: Any) -> str:
    """Writes a label or a slice's value as the engine does, so that the two can be matched."""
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
    if isinstance(table, Mapping):
        return list(table)
    found = [name for name in ("column_names", "columns") if has_member(table, name)]
    return list(getattr(table, found[0])) if found else None


@contextmanager
def conversion_errors(data: Any, name: str) -> Iterator[None]:
    """Turns another library's refusal into an error that names the column."""
    try:
        yield
    except InputError:
        raise
    except (TypeError, ValueError, RuntimeError, OverflowError, BufferError) as error:
        what = f'column "{name}"' if name else f"a value of type {type(data).__name__}"
        raise InputError(f"cannot read {what}: {error}") from error


def from_tensor(tensor: Any, name: str) -> Values:
    with conversion_errors(tensor, name):
        return Values(
            exportable(tensor) if hasattr(tensor, "__dlpack__") else CudaArray.of(tensor), name
        )
