"""Works out what the axes of arrays mean, and refuses shapes that could mean several things."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from bulkmetrics import _core
from bulkmetrics._columns.request import is_array_file, load_array
from bulkmetrics._columns.tensors import is_tensor
from bulkmetrics._columns.values import conversion_errors
from bulkmetrics._errors import InputError
from bulkmetrics._run.call import Call

Shape = tuple[int, ...]
# These are the same whether the targets are pooled, or evaluated one by one and averaged.
_MEANS_OVER_CELLS = {"mae", "mse", "mape", "mean_error", "pinball"}
_BRIGHT = 128  # Some channel of a palette's colours reaches this, and few masks have such a class.
_MANY_ROWS = 10  # Fewer rows of tokens could be one-hot by chance.
_PIXELS_EXAMINED = 1 << 22


def array_files(given: Any) -> list[str]:
    listed = given if isinstance(given, list | tuple) else [given]
    return list(map(str, listed)) if all(map(is_array_file, listed)) else []


def _holds_arrays(given: Any) -> bool:
    is_objects = getattr(given, "ndim", 0) == 1 and str(getattr(given, "dtype", "")) == "object"
    first = next(iter(given), None) if isinstance(given, list | tuple) or is_objects else None
    return isinstance(first, list | tuple) or getattr(first, "ndim", 0) > 0


def entries_of(given: Any) -> list[Any]:
    """The arrays in a list or a series of them, or none for anything else."""
    with conversion_errors(given, ""):
        return [np.asarray(each) for each in given] if _holds_arrays(given) else []


def as_array(given: Any) -> Any:
    """The array or tensor that a value is. Names, tables, and flat or ragged lists give None."""
    if paths := array_files(given):
        return load_array(paths[0]) if len(paths) == 1 else None
    if _holds_arrays(given):
        try:
            return np.asarray(list(given))
        except ValueError:
            return None
    is_array = isinstance(given, np.ndarray) or is_tensor(given)
    return given if is_array and hasattr(given, "reshape") else None


def squeezed(shape: Shape) -> Shape:
    """The shape without a channel axis, or any other of size 1 but the first."""
    return (*shape[:1], *(size for size in shape[1:] if size != 1))


def _moved_last(array: Any, axis: int) -> Any:
    for place in range(axis % array.ndim, array.ndim - 1):
        array = array.swapaxes(place, place + 1)
    return array


def with_classes_last(scores: Any, shape: Shape, call: Call) -> Any:
    """Each pixel's scores. The classes lie on the last axis or, as in PyTorch, on the second."""
    own = tuple(scores.shape)
    fits = {-1: own[:-1], 1: own[:1] + own[2:]}
    axes = [axis for axis, rest in fits.items() if squeezed(rest) == squeezed(shape)]
    if len(axes) > 1 and squeezed(shape)[1:]:
        axes = [-1] if call.arguments["class_axis"] is not None else [call.score_axis or 0]
    elif len(axes) > 1:
        axes = [-1 if own[-1] > 1 else 1]
    if axes in ([], [0]):
        raise InputError(
            f"the shapes {shape} and {own} do not tell which axis of the scores holds the classes",
            "say it with `class_axis`",
        )
    call.score_axis = axes[0]
    return _moved_last(scores, axes[0]).reshape(math.prod(shape), -1)


def without_class_axis(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Moves the scores' classes to the last axis, and turns one-hot masks into class numbers."""
    axis, names = arguments["class_axis"], ("label", "prediction", "class_scores")
    models = {name: by_model(arguments[name]) for name in names}
    given = [each for name in names for each in models[name].values()]
    dimensions = max((array.ndim for each in given for array in _batches(each)[:1]), default=0)
    if arguments["task"] not in (None, "multiclass") or dimensions < 2:
        raise InputError("class_axis is for the arrays of a multiclass task", "leave it out")
    if not isinstance(axis, int | np.integer) or not -dimensions <= axis < dimensions:
        raise InputError(
            f"arrays of {dimensions} dimensions have no axis {axis}", "check `class_axis`"
        )

    def converted(name: str, given: Any) -> Any:
        if not (batches := _batches(given)) or batches[0].ndim < dimensions:
            return given
        done = [without_axis(name, each) for each in batches]
        return [each[0] for each in done] if done[1:] else done[0]

    def without_axis(name: str, array: Any) -> Any:
        array = _moved_last(array, int(axis))
        if name == "class_scores" or array.shape[-1] == 1:
            return array if name == "class_scores" else array[..., 0]
        if not _is_one_hot(array):
            raise InputError(
                f"along axis {axis}, the {name} does not hold one 1 among zeros everywhere",
                "pass class numbers, or scores as `class_scores`",
            )
        return array.argmax(-1) if isinstance(array, np.ndarray) else (array * 1).argmax(-1)

    found = {n: {key: converted(n, each) for key, each in models[n].items()} for n in names}
    return {name: each.get(None, each or None) for name, each in found.items()} | {
        "task": "multiclass"
    }


def _batches(given: Any) -> list[Any]:
    """The whole array or, if its images differ in size, each as a batch of one."""
    array = as_array(given)
    return [each[None] for each in entries_of(given)] if array is None else [array]


def by_model(given: Any) -> Mapping[Any, Any]:
    return given if isinstance(given, Mapping) else {} if given is None else {None: given}


def _is_one_hot(array: Any) -> bool:
    return bool(((array == 1).sum(-1) == 1).all() and ((array != 0).sum(-1) == 1).all())


def refuse_other_meanings(label: Any, task: str, arguments: Mapping[str, Any]) -> None:
    """Refuses labels whose cells may not be the pixels or tokens that they would be taken for."""
    traits = _core.TaskTraits(task)
    if traits.predicts_labels and traits.predicts_numbers and label.ndim == 2:
        names = {name.partition("@")[0] for name in arguments["metrics"]}
        if not names or not all(map(_core.spells_formula, names - _MEANS_OVER_CELLS)):
            raise InputError(
                "a matrix could hold several targets, whose R2 and RMSE are not the pooled ones",
                "evaluate each column alone, or pool them by adding an axis: label[..., None]",
            )
    is_text = isinstance(label, np.ndarray) and label.dtype.kind in "OSU"
    if not traits.has_one_class_per_row or is_text or arguments["class_axis"] is not None:
        return
    head = label[: max(_PIXELS_EXAMINED // math.prod(label.shape[1:]), 1)]
    head = head.reshape(squeezed(tuple(head.shape)))
    least = 4 if traits.has_positive_class else 2 if len(head) >= _MANY_ROWS else 3
    if head.ndim < least or arguments["class_scores"] is not None:
        return
    for axis in (1, -1):
        cells = _moved_last(head, axis)
        if _looks_one_hot(cells[:_MANY_ROWS]) and _looks_one_hot(cells):
            axis = [at for at, size in enumerate(label.shape) if at and size > 1][min(axis, 0)]
            axis = -1 if axis == label.ndim - 1 else axis
            advice = (
                f"say `class_axis={axis}` in a multiclass task, or flatten them if they are not"
            )
            raise InputError(f"the labels look one-hot along axis {axis}", advice)
        is_image = (
            cells.shape[-1] in (3, 4)
            and head.ndim > 2
            and (head.ndim > 3 or min(head.shape[:2]) > 4)
        )
        if is_image and arguments["classes"] is None and _has_colours(cells, arguments):
            raise InputError(
                f"the labels look like colours, with {cells.shape[-1]} channels along axis {axis}",
                "turn each colour into its class's number, or list the numbers in `classes`",
            )


def _has_colours(cells: Any, arguments: Mapping[str, Any]) -> bool:
    ignored = arguments["ignore_label"]
    is_bright = (cells >= _BRIGHT) & (cells != (ignored if isinstance(ignored, int) else -1))
    is_bright |= (cells > 0) & (cells < 1)  # Colours may be scaled to lie between 0 and 1.
    return bool((is_bright.any(-1) & (cells != cells[..., :1]).any(-1)).any())


def _looks_one_hot(cells: Any) -> bool:
    """Void pixels have no class."""
    ones = (cells == 1).sum(-1)
    is_sparse = (ones <= 1).all() and ((cells != 0).sum(-1) == ones).all()
    return bool(
        is_sparse and ones.sum() > (0.5 if cells.ndim > 2 else 0.99) * math.prod(ones.shape)
    )
