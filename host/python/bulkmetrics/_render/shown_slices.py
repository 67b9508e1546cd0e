"""Chooses the slices and models that a table or a plot shows, when there is no room for all."""

import re
from collections import defaultdict
from operator import itemgetter

from bulkmetrics._render.selection import Document, Record, is_significant, ranked, slice_key

MAX_IN_SERIES = (
    100  # More numbers than this are taken for ids, and of more dates the last are shown.
)
_NUMBER = r"[+-]?(\d*\.?\d+(e[+-]?\d+)?|inf)"
_DATE = re.compile(r"\d{4}-(\d\d|W\d\d?|Q\d)([-T ].*)?")
_NUMBER_OR_RANGE = re.compile(rf"{_NUMBER}|[(\[]{_NUMBER}, ?{_NUMBER}[)\]]")


def by_slicing(document: Document) -> dict[tuple[str, ...], list[Record]]:
    """The first result of each slice, under the columns that it is a slice of."""
    firsts: dict[object, Record] = {}
    for record in filter(itemgetter("slice"), document["results"]):
        firsts.setdefault(slice_key(record), record)
    slicings = defaultdict(list)
    for record in firsts.values():
        slicings[tuple(record["slice"])].append(record)
    return slicings


def count_slices(document: Document) -> int:
    return sum(map(len, by_slicing(document).values()))


def series(document: Document) -> dict[str, list[Record]]:
    """The slicings whose slices have an order, such as days or deciles, by their columns."""
    found = {}
    for (name, *others), slices in by_slicing(document).items():
        values = [each["slice"][name] for each in slices if each["slice"][name] is not None]
        if others or len(values) < 5 or document["found_slices"]:
            continue
        are_numbers = len(values) <= MAX_IN_SERIES and all(map(_NUMBER_OR_RANGE.fullmatch, values))
        if are_numbers or all(map(_DATE.fullmatch, values)):
            found[name] = slices
    return found


def notable_slices(document: Document, most: int, with_series: bool = True) -> list[Record]:
    """A result of each slice or, if they are too many, of the weakest and then of the largest.

    A series has room of its own, so that it loses no slice in the middle.
    """
    slices = {slice_key(each): each for own in by_slicing(document).values() for each in own}
    in_series = [list(map(slice_key, each)) for each in series(document).values()]
    others = slices.keys() - {key for keys in in_series for key in keys}
    weakest = sorted(document["weakest_slices"], key=lambda each: each.get("p_adjusted") or 0)
    wanted = [
        *(each for each in weakest if is_significant(document, each)),
        *(each for each in document["results"] if each.get("clearly_worse")),
        *weakest[: most // 2],
        *sorted(slices.values(), key=lambda each: -each["rows"]),
    ]
    shown = list(dict.fromkeys(key for key in map(slice_key, wanted) if key in others))[:most]
    for keys in in_series if with_series else ():
        shown += keys[-max(most, MAX_IN_SERIES) :]
    chosen = set(shown)
    return [record for key, record in slices.items() if key in chosen]


def notable_models(document: Document, most: int) -> list[str]:
    """The models from the best down, or as they were given if the report does not rank them."""
    names = [each["model"] for each in ranked(document)]
    return list(dict.fromkeys([*names, *map(itemgetter("name"), document["models"])]))[:most]
