"""Columns for data whose entries, such as images or sentences, each become several rows."""

from typing import Any

import numpy as np

from bulkmetrics._columns.arrays import values_of
from bulkmetrics._columns.values import Kind, Values
from bulkmetrics._errors import InputError


def as_cluster(ids: Values) -> Values:
    """Ids that pair the models' entries also name their clusters or groups."""
    if ids.categories is None:
        return ids
    import pyarrow as pa

    codes = pa.array(ids.on_host(), mask=ids.on_host() < 0)
    return values_of(pa.array(ids.categories).take(codes), Kind.ID, ids.name)[0]


def places_in_lists(sizes: Any) -> Values:
    places = np.arange(sizes.sum()) - (np.cumsum(sizes) - sizes).repeat(sizes)
    return Values(places, "the place in the list")


def refuse_empty_lists(sizes: Any, ranks_items: bool) -> None:
    if not sizes.all():
        advice = "list a query's relevant items even if it retrieved none, with the score -inf"
        advice = advice if ranks_items else "remove it"
        raise InputError("a list is empty or missing", advice, int(sizes.argmin()))


def refuse_padding(labels: Any, sizes: Any) -> None:
    """The label -1 is also a class, so only its places in the lists can show it to be padding."""
    is_pad = labels == -1
    if not is_pad.any():
        return
    steps = np.diff(is_pad.astype(np.int8))[places_in_lists(sizes).array[1:] > 0]
    if steps.any() and (steps.min() == 0 or steps.max() == 0):
        raise InputError(
            "the label -1 stands only at one end of the lists, as padding does",
            "pass `ignore_label=-1`, or list it in `classes`",
        )
