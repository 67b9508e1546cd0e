"""Joins the items that were retrieved to the judgements of their queries, as trec_eval does."""

from typing import Any, NamedTuple

import numpy as np

from bulkmetrics._errors import InputError, counted, quoted
from bulkmetrics._io.ids import Keys
from bulkmetrics._io.options import ReadOptions
from bulkmetrics._io.spool import Batch


class Pairs(NamedTuple):
    """Rows of the run and of the judgements. Where one lacks the item, another of its query stands
    in, and -1 where the run lacks the query."""

    retrieved: Any
    judged: Any
    is_retrieved: Any  # The retrieved items come first.
    is_judged: Any


def pair_items(
    keys: list[Batch], grades: Any, titles: list[str], options: ReadOptions, is_long: bool = False
) -> Pairs:
    """`keys` has the run's columns and then the judgements'. The first of each is the query."""
    items, queries = Keys(keys), Keys([each[:1] for each in keys])
    for side, title in enumerate(titles):
        if missing := int((items.codes[side] < 0).sum()):
            raise InputError(f"{title} has {counted(missing, 'missing id')}")
        if (repeated := items.counts[side] > 1).any() and (side == 1 or not is_long):
            raise InputError(
                f"{title} has {counted(int(repeated.sum()), 'repeated pair')} of query and "
                f"document, such as {quoted(items.examples(side, repeated))}"
            )
    is_asked, is_known = (counts > 0 for counts in queries.counts)
    if not (is_asked & is_known).any():
        raise InputError(f"no query of {titles[0]} is among those judged in {titles[1]}")
    if not (items.counts[0] * items.counts[1]).any():
        found = [items.examples(side, items.counts[side] > 0)[0] for side in (0, 1)]
        options.warn(
            "unjudged_run",
            f"no document of {titles[0]} was judged for its query, so its ids may be spelt "
            f'otherwise: it has "{found[0]}", and {titles[1]} has "{found[1]}"',
        )
    if (unknown := is_asked & ~is_known).any():
        options.warn(
            "unjudged_queries",
            f"left out the queries of {titles[0]} that were not judged, {unknown.sum()} in all: "
            + quoted(queries.examples(0, unknown)),
        )
    if options.unmatched == "drop" and (unasked := is_known & ~is_asked).any():
        count = counted(int(unasked.sum()), "judged query")
        options.warn("unmatched_ids", f"left out what {titles[0]} lacks: {count}")
        is_known = is_known & is_asked

    def first_rows(numbered: Keys, side: int) -> Any:
        rows = np.full(numbered.size, -1)
        rows[numbered.codes[side][::-1]] = np.arange(len(numbered.codes[side]))[::-1]
        return rows

    retrieved = np.flatnonzero(is_known[queries.codes[0]])
    judged = first_rows(items, 1)[items.codes[0][retrieved]]
    # A missed item matters if it is relevant, or if its query would vanish without it.
    matters = ~(grades <= 0)
    matters[first_rows(queries, 1)[is_known & ~is_asked]] = True
    is_missed = items.counts[0][items.codes[1]] == 0
    missed = np.flatnonzero(is_missed & matters & is_known[queries.codes[1]])
    stand_ins = first_rows(queries, 1)[queries.codes[0][retrieved]]
    return Pairs(
        np.append(retrieved, first_rows(queries, 0)[queries.codes[1][missed]]),
        np.append(np.where(judged < 0, stand_ins, judged), missed),
        np.arange(len(retrieved) + len(missed)) < len(retrieved),
        np.append(judged >= 0, np.ones(len(missed), bool)),
    )
