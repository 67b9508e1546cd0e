"""Gives each element a row where a table has a list for each query, problem or sentence."""

from typing import Any

import numpy as np
import pyarrow.compute as pc

from bulkmetrics._columns.entries import (
    as_cluster,
    places_in_lists,
    refuse_empty_lists,
    refuse_padding,
)
from bulkmetrics._columns.request import FIRST_AXIS, Request
from bulkmetrics._columns.values import Values
from bulkmetrics._errors import InputError
from bulkmetrics._io.text import is_text


def is_list(column: Any) -> bool:
    return hasattr(column.type, "value_field")


def list_sizes(column: Any, request: Request, follows_lists: bool) -> Any:
    """The lengths of the leading column's lists, or None if each list is part of one row."""
    if not is_list(column):
        return None
    sizes = pc.list_value_length(column).fill_null(0).to_numpy()
    may_be_rows = (sizes == sizes[0]).all() and not follows_lists
    if request.traits.has_positive_class and may_be_rows and sizes[0] == 1:
        return None
    if request.traits.has_class_numbers and not is_text(column.type):
        cells = pc.list_flatten(column).to_numpy()
        if may_be_rows and not ((cells < 0) | (cells > 1)).any():
            return None  # These are one-hot rows.
        if not request.declares_labels:
            refuse_padding(cells, sizes)
    refuse_empty_lists(sizes, request.traits.ranks_items)
    return sizes


def by_element(column: Any, sizes: Any, name: str) -> Any:
    if not is_list(column):
        return column.take(np.arange(len(sizes)).repeat(sizes))
    differs = pc.list_value_length(column).fill_null(0).to_numpy() != sizes
    if differs.any():
        problem = f'the list in column "{name}" is not as long as the others of its row'
        raise InputError(problem, row=int(differs.argmax()))
    return pc.list_flatten(column)


def keep_lists_together(request: Request, sizes: Any, first: int, has_ids: bool) -> None:
    """Makes each list a group or a cluster. `has_ids` says that `id` names the lists."""
    ids = request.roles["id"].values
    for unit in (each for each in request.units if not each.names):
        if has_ids and len(ids) == 1:
            unit.values = [as_cluster(ids[0])]
        elif request.is_long:
            raise InputError(
                "nothing pairs the lists of the models", f"name that with `{unit.role}`"
            )
        else:
            unit.values = [Values(np.arange(first, first + len(sizes)).repeat(sizes), FIRST_AXIS)]
    if has_ids and not request.has_values:
        ids.append(places_in_lists(sizes))
