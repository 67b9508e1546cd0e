"""Columns for data whose entries, such as images or sentences, each become several rows."""

from typing import Any

import numpy as np

from bulkmetrics._columns.arrays import values_of
from bulkmetrics._columns.values import Kind, Values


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
