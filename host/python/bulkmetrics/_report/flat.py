"""Gives each number of a report one name, as experiment trackers want them."""

import hashlib
import itertools
import math
import re
from collections.abc import Iterator

from bulkmetrics._render.selection import Document, Record

_WORDS = str.maketrans({"@": "_at_", "%": "_percent", "^": "_pow_", "<": "under_", ">": "over_"})
_MAX_LENGTH = 230  # MLflow takes 250 characters, and the rest is for a suffix.


def flattened(document: Document, intervals: bool) -> dict[str, float]:
    numbers: dict[str, float] = {}
    has_models = len(document["models"]) > 1
    first_averages: dict[str, str | None] = {}
    for record in (*document["results"], *document["comparisons"]):
        first = first_averages.setdefault(record["metric"], record["average"])
        stem = key_of(*_parts(record, has_models, first))
        ends = ("low", "high") if intervals and record["interval"] else ()
        # Names that differ only in signs that a key cannot hold are numbered.
        keys = itertools.chain([stem], (f"{stem}_{number}" for number in itertools.count(2)))
        key = next(each for each in keys if each not in numbers)
        for name, field in ((key, "value"), *((f"{key}/{end}", end) for end in ends)):
            numbers[name] = math.nan if record[field] is None else float(record[field])
    return numbers


def key_of(*parts: str) -> str:
    # A part of nothing but points would be a step in a path.
    key = "/".join(re.sub(r"[^\w.-]|^\.|^$", "_", part.translate(_WORDS)) for part in parts)
    if len(key) <= _MAX_LENGTH:
        return key
    return f"{key[: _MAX_LENGTH - 9]}_{hashlib.sha256(key.encode()).hexdigest()[:8]}"


def _parts(record: Record, has_models: bool, first_average: str | None) -> Iterator[str]:
    yield record["metric"]
    if has_models and record["model"] is not None:
        yield record["model"]
    if "baseline" in record:
        yield f"minus_{record['baseline']}"
    if record["average"] not in (None, first_average):
        yield record["average"]
    for name in ("feature", "class", "fold"):
        if record.get(name) is not None:
            yield f"{name}_{record[name]}"
    for name, value in record["slice"].items():
        yield f"{name}_{'missing' if value is None else value}"
