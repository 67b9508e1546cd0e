"""Turns labels and outputs of any shape into rows. Each entry of the first axis, such as an image,
a sentence or a query, is called an image here, and each of its elements a pixel."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

import numpy as np

from bulkmetrics import _core
from bulkmetrics._columns.arrays import values_of
from bulkmetrics._columns.entries import (
    as_cluster,
    places_in_lists,
    refuse_empty_lists,
    refuse_padding,
)
from bulkmetrics._columns.request import FIRST_AXIS, Request
from bulkmetrics._columns.values import Converted, Kind, Values, conversion_errors
from bulkmetrics._errors import InputError
from bulkmetrics._run.call import Call
from bulkmetrics._run.shapes import (
    Shape,
    array_files,
    as_array,
    by_model,
    entries_of,
    refuse_other_meanings,
    squeezed,
    with_classes_last,
    without_class_axis,
)

# A grid is the shape of all images together or, if they differ, of each as a batch of one.
_Grid = list[Shape]
_LISTS_EXAMINED = 1000
_BY_PIXEL = (
    "label",
    "score",
    "prediction",
    "value",
    "weight",
    "count",
    "cluster",
    "group",
    "id",
    "slices",
    "time",
    "arrays",
)


@contextmanager
def request_of(call: Call, by_name: bool, first_image: int = 0) -> Iterator[Request]:
    """Yields the call's request. Inside the `with`, an error about a row names its image."""
    if call.arguments["class_axis"] is not None:
        call.arguments |= without_class_axis(call.arguments)
    grid = None if by_name else _grid_of(call.arguments, follows_images=first_image > 0)
    if grid is None:
        yield call.request(by_name)
        return
    request, rows_of_image = _as_rows(call, grid, first_image)
    try:
        yield request
    except InputError as error:
        if error.row is None:
            raise
        where = np.searchsorted(np.cumsum(rows_of_image), error.row, "right")
        problem = f"{error.problem}, first at index {where} of the first axis"
        raise InputError(problem, error.advice) from None


def _as_rows(call: Call, grid: _Grid, first_image: int) -> tuple[Request, Any]:
    """The request, and the number of its rows that each image has."""
    arguments = call.arguments
    is_search = "features" in arguments
    for name in (*_BY_PIXEL, "class_scores", *["features"] * is_search):
        arguments[name] = _flat(arguments.get(name), grid, name, call)
    request = call.request(False)
    sizes = np.repeat([math.prod(shape[1:]) for shape in grid], [shape[0] for shape in grid])
    refuse_empty_lists(sizes, request.traits.ranks_items)
    if request.traits.has_class_numbers and not request.declares_labels:
        _refuse_padded_tokens(request.label.values[0], grid, sizes)
    request.entries = images = len(sizes)

    has_intervals = arguments["resamples"] or arguments["interval"] in ("wilson", "delong")
    ids = request.roles["id"].values
    if [part.shape for part in ids] == [(images,)] and request.is_long:
        # Each model has each image, and their pixels pair by their places.
        for unit in request.units:
            unit.values = unit.values or [as_cluster(ids[0])]
        ids += [places_in_lists(sizes)] * (not request.has_values)
    for unit in request.units:
        if not unit and (has_intervals or is_search or unit.role == "group"):
            numbers = np.arange(first_image, first_image + images, dtype=np.int32)
            unit.values = [Values(numbers, FIRST_AXIS)]

    others = [each for each in [*request.roles.values(), *request.slices] if each.role != "label"]
    are_by_image = all(part.shape == (images,) for each in others for part in each.values)
    counted = _count_pairs(call, request, sizes) if are_by_image and not request.is_long else None
    rows_of_image = sizes if counted is None else counted[0]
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


def _refuse_padded_tokens(label: Values, grid: _Grid, sizes: Any) -> None:
    if len(squeezed(grid[0])) <= 2 and label.categories is None:
        head = replace(label, array=label.array[: sizes[:_LISTS_EXAMINED].sum()])
        refuse_padding(head.on_host(), sizes[:_LISTS_EXAMINED])


def _grid_of(arguments: Mapping[str, Any], follows_images: bool) -> _Grid | None:
    leading, task = arguments["label"], arguments["task"]
    if (value := arguments["value"]) is not None:
        leading = next(iter(value.values()), None) if isinstance(value, Mapping) else value
        task = "mean"
    traits = _core.TaskTraits(task)
    if traits.has_flag_per_class:
        return None
    if (label := as_array(leading)) is None:
        entries = entries_of(leading) if task else []
        if entries and entries[0].size and traits.has_classes:
            refuse_other_meanings(entries[0][None], task, arguments)
        return [(1, *each.shape) for each in entries] or None
    shape = tuple(label.shape)
    outputs = (as_array(each) for each in by_model(arguments["class_scores"]).values())
    is_column = shape[1:] == (1,) and not follows_images  # It may be sequences of one token.
    is_column = is_column and all(each is None or each.ndim < 3 for each in outputs)
    if len(shape) < 2 or is_column or 0 in shape:
        return None
    if task is None and len(shape) > 2:
        raise InputError(f"the labels have {len(shape)} dimensions", "say which `task` this is")
    may_be_one_hot = traits.has_class_numbers and len(shape) == 2 and not follows_images
    if may_be_one_hot and arguments["ignore_label"] is None and arguments["class_axis"] is None:
        scores = as_array(arguments["class_scores"])
        is_text = isinstance(label, np.ndarray) and label.dtype.kind in "OSU"
        if (scores is None or scores.ndim == 2) and not (is_text or label.max() > 1):
            return None  # These labels are one-hot rows.
    if task is not None:
        refuse_other_meanings(label, task, arguments)
    return None if task is None else [shape]


def _flat(given: Any, grid: _Grid, name: str, call: Call) -> Any:
    if isinstance(given, Mapping):
        return {key: _flat(each, grid, name, call) for key, each in given.items()}
    paths, is_output = array_files(given), name in ("score", "prediction", "value")
    if paths and is_output and not isinstance(given, str):
        return {path: _flat(path, grid, name, call) for path in paths}
    if grid[1:]:
        arrays = [each[None] for each in entries_of(given)]
    else:
        arrays = [each for each in [as_array(given)] if each is not None]
    if name == "class_scores" and len(arrays) == len(grid):
        for each in zip(arrays, grid, strict=True) if grid[1:] and not call.score_axis else ():
            with suppress(InputError):  # One image whose shape shows the axis settles it for all.
                with_classes_last(*each, call)
        parts = [with_classes_last(*each, call) for each in zip(arrays, grid, strict=True)]
    elif [squeezed(each.shape) for each in arrays] == list(map(squeezed, grid)):
        parts = [each.reshape(-1) for each in arrays]
    elif name == "slices" and isinstance(given, list | tuple) and entries_of(given):
        return type(given)(_flat(each, grid, name, call) for each in given)
    elif arrays and (arrays[0].ndim > 1 or is_output):
        own, shape = next(
            ((tuple(a.shape), s) for a, s in zip(arrays, grid, strict=False) if a.shape != s),
            ((len(arrays),), (len(grid),)),
        )
        advice = "pass a score for each class as `class_scores`, or one-hot masks with `class_axis`"
        raise InputError(
            f"the labels have the shape {shape}, but {name} has {own}",
            advice if len(own) > len(shape) else "",
        )
    else:
        return given
    with conversion_errors(given, name):
        flat = np.concatenate(parts) if parts[1:] else parts[0]
    # A file keeps its name, so that the report records it and no output replaces it.
    is_named = paths and name != "class_scores"
    return Converted(values_of(flat, Kind.LABEL, paths[0])) if is_named else flat


def _count_pairs(call: Call, request: Request, sizes: Any) -> tuple[Any, Any] | None:
    """Replaces the pixels by each image's pairs of label and prediction, if those are all there is.

    It gives the number of rows of each image, and the count of each row.
    """
    model = request.models[0]
    is_plain = len(request.models) == 1 and not model.scores and not request.roles["count"]
    if not is_plain or not request.traits.has_one_class_per_row:
        return None
    sources = (request.label, model.predictions)
    parts = [source.values[0] for source in sources]
    size, images = parts[0].shape[0], len(sizes)
    if parts[1].shape != (size,):
        return None
    buffers = [part.buffer() for part in parts]
    with call.engine() as engine:
        is_countable = all(part.categories is None for part in parts) and np.ptp(sizes) == 0
        counted = engine.count_grid(buffers[0], buffers[1], images) if is_countable else None
    if counted is None:  # An accumulator's batches must all have counts, or all lack them.
        return sizes, np.ones(size, np.uint8)
    image, *pairs, count = np.frombuffer(counted, np.int64).reshape(-1, 4).T
    for source, buffer, column in zip(sources, buffers, pairs, strict=True):
        source.values = [Values(column.astype(buffer.type), source.values[0].name)]
    return np.bincount(image, minlength=images), count
