"""Columns that NumPy cannot hold as plain numbers: text, nulls, dictionaries, lists and dates."""

import uuid
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bulkmetrics import _core
from bulkmetrics._columns.tensors import is_cudf, is_instance, is_tensor
from bulkmetrics._columns.values import Kind, Values, from_tensor, label_text
from bulkmetrics._errors import InputError, TextError

TOO_LARGE_WITH_NULLS = "it has both nulls and integers too large for float64; drop the nulls first"
_SPARK_FIELDS = ["type", "size", "indices", "values"]
_MAX_NAMES = 1_000_000  # The engine takes no more slices, so more are not worth copying.


def as_arrow(data: Any, name: str = "") -> pa.ChunkedArray:
    """Converts a column of any library to Arrow, on the host. A matrix becomes lists."""
    column = _exported(data, name)
    kind = column.type
    if getattr(kind, "extension_name", None) == "arrow.uuid":
        stored = column.cast(kind.storage_type).to_pylist()
        return pa.chunked_array(
            [[each and str(uuid.UUID(bytes=each)) for each in stored]], pa.string()
        )
    if isinstance(kind, pa.BaseExtensionType):
        stored = pa.chunked_array([chunk.storage for chunk in column.chunks], kind.storage_type)
        return stored.cast(pa.bool_()) if kind.extension_name == "arrow.bool8" else as_arrow(stored)
    if pa.types.is_run_end_encoded(kind):
        return pc.run_end_decode(column)
    if pa.types.is_struct(kind) and {field.name for field in kind} == set(_SPARK_FIELDS):
        return pa.chunked_array(map(dense_vectors, column.chunks), pa.large_list(pa.float64()))
    if pa.types.is_binary_view(kind):
        return column.cast(pa.large_binary())
    if pa.types.is_string_view(getattr(kind, "value_type", kind)) and column.num_chunks:
        return pa.chunked_array([_without_views(chunk) for chunk in column.chunks])
    return column


def _exported(data: Any, name: str) -> pa.ChunkedArray:
    if isinstance(data, pa.Array | pa.ChunkedArray):
        return pa.chunked_array([data]) if isinstance(data, pa.Array) else data
    if is_cudf(data):
        return pa.chunked_array([data.to_arrow()])
    if is_tensor(data):
        data = from_tensor(data, name).on_host()
    if isinstance(data, np.ndarray) and data.ndim == 2:
        flat = as_arrow(data.reshape(-1)).combine_chunks()
        width = data.shape[1]
        rows = flat if width == 1 else pa.FixedSizeListArray.from_arrays(flat, width)
        return pa.chunked_array([rows])
    dtype = getattr(data, "dtype", None)
    held = getattr(getattr(dtype, "categories", None), "dtype", dtype)
    if str(held).startswith(("period[", "interval[")):  # Only pandas has these types.
        data = data.astype("string")
    if isinstance(data, np.ndarray):
        plain = {"StringDType128": object, "bfloat16": np.float32}.get(data.dtype.name)
        data = data.astype(plain or data.dtype.newbyteorder("="), copy=False)
    if is_instance(data, "polars", "Series") and str(dtype) == "Object":
        data = data.to_list()  # It would export the objects' addresses.
    if is_instance(dtype, "polars", "Enum"):  # It would export no sign of its order.
        return pa.chunked_array(data).cast(pa.dictionary(pa.int32(), pa.large_string(), True))
    try:
        if hasattr(data, "__arrow_c_stream__"):
            return pa.chunked_array(data)
        return _exported(pa.array(data, from_pandas=True), name)
    except pa.ArrowInvalid as error:
        if "did not recognize Python value type" not in str(error):
            raise
    # Other objects are equal if Python says so, and are named by the first one's text.
    names: dict[Any, str] = {}
    texts = [
        None if each is None or each != each else names.setdefault(each, str(each)) for each in data
    ]
    return pa.chunked_array([texts])


def dense_vectors(vectors: pa.StructArray) -> pa.Array:
    """Spark stores a vector whole, or else as its size and its entries other than 0."""
    kind, size, indices, values = (pc.struct_field(vectors, name) for name in _SPARK_FIELDS)
    is_sparse = pc.equal(kind, 0).fill_null(False).to_numpy(zero_copy_only=False)
    stored = pc.list_value_length(values).fill_null(0).to_numpy()
    lengths = np.where(is_sparse, size.cast(pa.int64()).fill_null(0), stored)
    ends, rows = np.append(0, np.cumsum(lengths)), np.repeat(np.arange(len(stored)), stored)
    places = np.arange(len(rows)) - (np.cumsum(stored) - stored)[rows]
    if is_sparse.any():
        indices = indices.filter(is_sparse)
        if not np.array_equal(pc.list_value_length(indices), stored[is_sparse]):
            raise ValueError("a sparse vector does not have one index for each value")
        places[is_sparse[rows]] = pc.list_flatten(indices)
    if ((places < 0) | (places >= lengths[rows])).any():
        raise ValueError("a sparse vector has an index beyond its size")
    dense = np.zeros(ends[-1])
    dense[ends[rows] + places] = pc.list_flatten(values)
    return pa.LargeListArray.from_arrays(ends, dense, mask=values.is_null())


def from_arrow(data: Any, kind: Kind, name: str) -> Values:
    """Converts an Arrow-compatible column, or a NumPy array of objects, text or dates."""
    if isinstance(data, np.ndarray) and data.ndim == 2:
        flat = from_arrow(data.reshape(-1), kind, name)
        return Values(flat.array.reshape(data.shape), name, flat.categories)
    column = as_arrow(data)
    if pa.types.is_struct(column.type) or pa.types.is_map(column.type):
        raise ValueError(f'it holds records; name one of their fields, as in "{name}.field"')
    if pa.types.is_dictionary(column.type):
        if kind is not Kind.NUMBER:
            return _categories(column, kind, name)
        column = column.cast(column.type.value_type)
    if hasattr(column.type, "value_field"):
        return _matrix(column, kind, name)
    if kind is Kind.FEATURE and pa.types.is_temporal(column.type):
        is_date = pa.types.is_date(column.type) or pa.types.is_timestamp(column.type)
        return Values(_seconds(column), name, time="date" if is_date else "duration")
    numeric = pa.types.is_integer(column.type) or pa.types.is_boolean(column.type)
    if pa.types.is_floating(column.type) or (numeric and column.null_count == 0):
        return Values(_to_numpy(column), name)
    if pa.types.is_decimal(column.type) and kind in (Kind.NUMBER, Kind.LABEL, Kind.FEATURE):
        # Arrow's direct cast may miss the nearest float, but its reading of text does not.
        return Values(_to_numpy(column.cast(pa.large_string()).cast(pa.float64())), name)
    if pa.types.is_null(column.type) or (numeric and _fits_floats(column, kind)):
        return Values(_to_numpy(column.cast(pa.float64(), safe=False)), name)
    return _categories(column, kind, name)


def _to_numpy(column: pa.ChunkedArray) -> Any:
    # NumPy asks for huge pages, which makes its copy faster than Arrow's.
    chunks = [chunk.to_numpy(zero_copy_only=False) for chunk in column.chunks]
    if not chunks:
        return column.to_numpy()
    return chunks[0] if len(chunks) == 1 else np.concatenate(chunks)


def _seconds(column: pa.ChunkedArray) -> Any:
    """Converts dates, times of day or durations to seconds."""
    if pa.types.is_time(column.type):
        column = column.cast(pa.time64("ns")).cast(pa.int64()).cast(pa.duration("ns"))
    times = _to_numpy(column)
    if times.dtype.kind == "M":
        times = times - np.datetime64(0, "s")
    return times / np.timedelta64(1, "s")


def _fits_floats(column: pa.ChunkedArray, kind: Kind) -> bool:
    """Whether integers with nulls can become floats with NaN, and still mean the same."""
    if pa.types.is_boolean(column.type):
        return kind is Kind.NUMBER
    ends = pc.min_max(column).as_py().values()
    fits = all(abs(end or 0) <= 2**53 for end in ends)
    if kind is Kind.NUMBER and not fits:
        raise ValueError(TOO_LARGE_WITH_NULLS)
    return fits


def _matrix(column: pa.ChunkedArray, kind: Kind, name: str) -> Values:
    lengths = _to_numpy(pc.list_value_length(column).fill_null(-1))
    width = int(lengths.max(initial=0))
    present = lengths >= 0
    if (uneven := np.flatnonzero(present & (lengths != lengths[present.argmax()]))).size:
        raise InputError(f'the lists in column "{name}" differ in length', row=int(uneven[0]))
    flat = from_arrow(pc.list_flatten(column), kind, name)
    width = flat.width if width == 1 else width  # A vector may lie within a batch of one.
    rows = flat.array.reshape(int(present.sum()), width)
    if not present.all():
        missing = np.nan if flat.categories is None else -1
        filled = np.full((len(column), width), missing, np.result_type(rows, missing))
        filled[present] = rows
        rows = filled
    return Values(rows, name, flat.categories)


def _categories(column: pa.ChunkedArray, kind: Kind, name: str) -> Values:
    value_type = getattr(column.type, "value_type", column.type)
    encoded = column if pa.types.is_dictionary(column.type) else column.dictionary_encode()
    encoded = encoded.cast(pa.dictionary(pa.int32(), encoded.type.value_type))
    # Before version 23, pyarrow cannot combine a dictionary column that has no chunks.
    encoded = encoded.combine_chunks() if encoded.num_chunks else pa.nulls(0, encoded.type)
    if encoded.dictionary.null_count:
        encoded = encoded.dictionary_decode().dictionary_encode()
    if kind is Kind.ID:
        ids = hashed_ids(encoded.dictionary).take(encoded.indices)
        return Values(_to_numpy(pa.chunked_array([ids])), name)
    if kind is Kind.NUMBER:
        raise TextError(f'column "{name}" holds {value_type} values where numbers are needed')
    if kind is Kind.KEY:
        return Values(encoded.indices.fill_null(-1).to_numpy(), name, encoded.dictionary)
    if len(encoded.dictionary) > _MAX_NAMES:
        raise InputError(
            f'column "{name}" has more than {_MAX_NAMES} distinct values',
            "group its values into bands, for example with `slice_expr`",
        )
    names = [label_text(value) for value in encoded.dictionary.to_pylist()]
    return Values(encoded.indices.fill_null(-1).to_numpy(), name, names)


def hashed_ids(values: pa.Array) -> pa.Array:
    binary = (pa.types.is_binary, pa.types.is_large_binary, pa.types.is_fixed_size_binary)
    if not any(is_type(values.type) for is_type in binary):
        values = values.cast(pa.large_string())
    _, offsets, letters = pa.concat_arrays([values.cast(pa.large_binary())]).buffers()
    ids = np.empty(len(values))
    _core.text_ids(np.frombuffer(offsets, np.int64), np.frombuffer(letters or b"", np.uint8), ids)
    return pa.array(ids)


def _without_views(chunk: pa.Array) -> pa.Array:
    """Casts string views to plain strings, because few Arrow functions take views."""
    if not pa.types.is_dictionary(chunk.type):
        is_list = hasattr(chunk.type, "value_field")
        return chunk.cast(pa.large_list(pa.large_string()) if is_list else pa.large_string())
    return pa.DictionaryArray.from_arrays(chunk.indices, chunk.dictionary.cast(pa.large_string()))
