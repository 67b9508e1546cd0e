"""Turns labels and outputs of any shape into rows. Each entry of the first axis, such as an image,
a sentence or a query, is called an image here, and each of its elements a pixel."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

import numpy as np

from bulkmetrics._columns.arrays import values_of
from bulkmetrics._columns.request import Request, is_array_file, is_long, load_array
from bulkmetrics._columns.tensors import is_tensor
from bulkmetrics._columns.values import Converted, Kind, Values
from bulkmetrics._errors import InputError
from bulkmetrics._run.call import Call

FIRST_AXIS = "the first axis"  # This names the column that numbers the images.
_Shape = tuple[int, ...]
_BY_PIXEL = (
    "label",
    "score",
    "prediction",
    "weight",
    "count",
    "cluster",
    "group",
    "id",
    "slices",
    "time",
)


@contextmanager
def request_of(call: Call, by_name: bool, first_image: int = 0) -> Iterator[tuple[Request, int]]:
    """Yields the call's request, and its number of images, which is 0 for plain rows.

    Inside the `with`, an error about a row names its image.
    """
    shape = None if by_name else _grid_shape(call.arguments, follows_images=first_image > 0)
    if shape is None:
        yield call.request(by_name), 0
        return
    request, rows_of_image = _as_rows(call, shape, first_image)
    try:
        yield request, shape[0]
    except InputError as error:
        if error.row is None:
            raise
        ends = np.cumsum(np.broadcast_to(rows_of_image, shape[0]))
        where = f"first at index {np.searchsorted(ends, error.row, 'right')} of the first axis"
        raise InputError(f"{error.problem}, {where}", error.advice) from None


def _as_rows(call: Call, shape: _Shape, first_image: int) -> tuple[Request, Any]:
    """The request, and the number of its rows that each image has."""
    arguments = call.arguments
    arguments.update({name: _flat(arguments[name], shape, name) for name in _BY_PIXEL})
    is_search = "features" in arguments
    if is_search:
        arguments["features"] = _flat(arguments["features"], shape, "features")
    arguments["class_scores"] = _flat_class_scores(arguments["class_scores"], shape)
    request = call.request(False)
    images, pixels = shape[0], math.prod(shape[1:])
    unit = request.roles["group" if arguments["task"] == "ranking" else "cluster"]
    has_intervals = arguments["resamples"] or arguments["interval"] in ("wilson", "delong")
    ids = request.roles["id"].values
    is_paired = is_long(arguments) and [part.shape for part in ids] == [(images,)]
    if is_paired:  # Each model has each image, and their pixels pair by their places.
        unit.values = unit.values or [ids[0]]
        ids.append(Values(np.tile(np.arange(pixels), images), "the pixel"))
    if not unit and (has_intervals or is_search or unit.role == "group"):
        numbers = np.arange(first_image, first_image + images, dtype=np.int32)
        unit.values = [Values(numbers, FIRST_AXIS)]

    others = [each for each in [*request.roles.values(), *request.slices] if each.role != "label"]
    are_by_image = all(part.shape == (images,) for each in others for part in each.values)
    counted = (
        _count_pairs(call, request, images) if are_by_image and not is_long(arguments) else None
    )
    rows_of_image = pixels if counted is None else counted[0]
    for source in others:
        source.values = [
            replace(part, array=part.on_host().repeat(rows_of_image))
            if part.shape == (images,)
            else part
            for part in source.values
        ]
    if counted is not None:
        request.roles["count"].values = [Values(counted[1])]
    return request, rows_of_image


def _array_files(given: Any) -> list[str]:
    listed = given if isinstance(given, list | tuple) else [given]
    return list(map(str, listed)) if all(map(is_array_file, listed)) else []


def _as_array(given: Any) -> Any:
    """The array or tensor that a value is, or None if it is a name, a table or a flat list."""
    if paths := _array_files(given):
        return load_array(paths[0]) if len(paths) == 1 else None
    if isinstance(given, list | tuple) and len(given) and np.ndim(given[0]) > 0:
        with suppress(ValueError):  # Lists of several lengths are refused later.
            return np.asarray(given)
    is_array = isinstance(given, np.ndarray) or is_tensor(given)
    return given if is_array and hasattr(given, "reshape") else None


def _grid_shape(arguments: Mapping[str, Any], follows_images: bool) -> _Shape | None:
    label, task = _as_array(arguments["label"]), arguments["task"]
    shape = () if label is None else tuple(label.shape)
    if len(shape) < 2 or shape[1:] == (1,) or task in ("multilabel", "mean") or 0 in shape:
        return None
    if task is None and len(shape) > 2:
        raise InputError(f"the labels have {len(shape)} dimensions", "say which `task` this is")
    may_be_one_hot = task == "multiclass" and len(shape) == 2 and not follows_images
    if may_be_one_hot and arguments["ignore_label"] is None:
        scores = _as_array(arguments["class_scores"])
        is_text = isinstance(label, np.ndarray) and label.dtype.kind in "OSU"
        if (scores is None or scores.ndim == 2) and not (is_text or label.max() > 1):
            return None  # These labels are one-hot rows.
    return None if task is None else shape


def _flat(given: Any, shape: _Shape, name: str) -> Any:
    if isinstance(given, Mapping):
        return {key: _flat(each, shape, name) for key, each in given.items()}
    paths, array = _array_files(given), _as_array(given)
    if paths and name in ("score", "prediction") and not isinstance(given, str):
        return {path: _flat(path, shape, name) for path in paths}
    if array is not None and tuple(array.shape) == shape:
        # A file keeps its name, so that the report records it and no output replaces it.
        flat = array.reshape(-1)
        return Converted(values_of(flat, Kind.LABEL, paths[0])) if paths else flat
    if name == "slices" and isinstance(given, list | tuple) and len(given) and np.ndim(given[0]):
        return type(given)(_flat(each, shape, name) for each in given)
    if array is not None and (array.ndim > 1 or name in ("score", "prediction")):
        raise InputError(
            f"the labels have the shape {shape}, but {name} has {tuple(array.shape)}",
            "pass a score for each class as `class_scores`" if array.ndim > len(shape) else "",
        )
    return given


def _flat_class_scores(given: Any, shape: _Shape) -> Any:
    """The classes lie along the last axis or, as in PyTorch, along the second."""
    if isinstance(given, Mapping):
        return {key: _flat_class_scores(each, shape) for key, each in given.items()}
    if (array := _as_array(given)) is None:
        return given
    own = tuple(array.shape)
    is_last, is_second = own[:-1] == shape, own[:1] + own[2:] == shape
    if is_last == is_second:
        raise InputError(
            f"the shapes {shape} and {own} do not tell which axis of the scores holds the classes",
            "flatten the labels and `class_scores`, and pass `cluster`",
        )
    for axis in range(1, len(shape)) if is_second else ():
        array = array.swapaxes(axis, axis + 1)
    return array.reshape(math.prod(shape), -1)


def _count_pairs(call: Call, request: Request, images: int) -> tuple[Any, Any] | None:
    """Replaces the pixels by each image's pairs of label and prediction, if those are all there is.

    It gives the number of rows of each image, and the count of each row.
    """
    model = request.models[0]
    is_plain = len(request.models) == 1 and not model.scores and not request.roles["count"]
    if not is_plain or call.arguments["task"] not in ("binary", "multiclass"):
        return None
    sources = (request.label, model.predictions)
    parts = [source.values[0] for source in sources]
    size = parts[0].shape[0]
    if parts[1].shape != (size,):
        return None
    blocks = [part.block() for part in parts]
    with call.engine() as engine:
        is_text = any(part.categories is not None for part in parts)
        counted = None if is_text else engine.count_grid(blocks[0], blocks[1], images)
    if counted is None:  # An accumulator's batches must all have counts, or all lack them.
        return size // images, np.ones(size, np.uint8)
    image, *pairs, count = np.frombuffer(counted, np.int64).reshape(-1, 4).T
    for source, block, column in zip(sources, blocks, pairs, strict=True):
        source.values = [Values(column.astype(block.type), source.values[0].name)]
    return np.bincount(image, minlength=images), count
