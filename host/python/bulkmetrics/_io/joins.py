"""Gives each row of the predictions its row in `labels_from`."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bulkmetrics._columns.request import Request
from bulkmetrics._columns.values import Kind
from bulkmetrics._errors import InputError, NoRowsError, quoted
from bulkmetrics._io.dataset import Dataset
from bulkmetrics._io.ids import key_column, match_rows
from bulkmetrics._io.judgements import Pairs, pair_items
from bulkmetrics._io.options import LABELS, ReadOptions, key_names
from bulkmetrics._io.reader import name_key
from bulkmetrics._io.spool import Batch, joined


class Join:
    """A ranking's labels are judgements, unless they do not say which query they are of."""

    def __init__(self, tables: list[Dataset], request: Request, options: ReadOptions) -> None:
        self._tables, self._request, self._options = tables, request, options
        first, second = tables
        self._key = key_names(options.id)
        query = request.names("group") if request.traits.ranks_items and self._key else []
        # One batch cannot tell which judged items the others retrieved, and an array beside the
        # table has no place for them.
        is_whole = not options.partial and not any(each.values for each in request.sources())
        is_in_both = bool(query) and all(table.find(query[0]) for table in tables)
        self.has_judgements = is_in_both and is_whole
        if self.has_judgements:
            self._key = list(dict.fromkeys([*query, *self._key]))
        self._keys = [[key_column(table, name, options) for name in self._key] for table in tables]
        shared = first.uses.items() if self.has_judgements else ()
        self._shared = {at: second.take(*use) for use, at in shared if second.find(use[0])}
        self.matches: Any = None  # For each row, its row in the labels' table, or -1.
        self.pairs: Pairs | None = None

    def match(self) -> Batch:
        """Finds each row's labels, and gives the columns of their table."""
        first, second = self._tables
        second.traits[LABELS] = first.traits[LABELS]
        keys = joined([[key(batch) for key in self._keys[0]] for batch in first.batches(True)])
        labels = joined(list(second.batches()))
        for table in self._tables:
            if table.rows == 0:
                raise NoRowsError(f"there are no rows in {table.title}")
        sides, titles = [keys, [key(labels) for key in self._keys[1]]], [first.title, second.title]
        if self.has_judgements:
            place = second.uses.get((self._request.label.names[0], Kind.NUMBER))
            grades = np.ones(second.rows) if place is None else labels[place].to_numpy() * 1.0
            self.pairs = pair_items(sides, grades, titles, self._options, self._request.is_long)
            self.matches = self.pairs.judged
        elif self._key:
            self.matches = match_rows(sides, titles, self._key, self._options)
        else:
            self._check_order()
            self.matches = np.arange(first.rows)
        return [column.combine_chunks() for column in labels]

    def _check_order(self) -> None:
        first, second = self._tables
        if first.rows != second.rows:
            raise InputError(
                f"{first.title} has {first.rows} rows and {second.title} has {second.rows}",
                "name the column that matches them with `id`",
            )
        used = {name_key(name) for name, _ in second.uses}
        shared = [each.name for each in second.fields if each.name and first.find(each.name)]
        if others := [name for name in shared if name_key(name) not in used]:
            message = (
                f"labels were matched by row order, although both tables have {quoted(others)}"
            )
            self._options.warn("matched_by_order", message + "; if that is a key, pass it as `id`")

    def with_missed_items(self, batches: Iterable[Batch], labels: Batch) -> Iterator[Batch]:
        """The run's columns for all pairs. A missed item takes its judgement's or its query's."""
        assert self.pairs is not None
        rows, is_retrieved = self.pairs.retrieved, self.pairs.is_retrieved
        owners = self._request.names("model", "training_run")
        batch = joined(list(batches))
        for (name, _), at in self._tables[0].uses.items():
            lacks = (rows < 0) & (name not in owners)
            batch[at] = batch[at].take(pa.array(np.maximum(rows, 0), mask=lacks))
            if at in self._shared:
                missed = labels[self._shared[at]].take(self.matches[~is_retrieved])
                (batch[at],) = joined([[batch[at][: is_retrieved.sum()]], [missed]])
        yield batch

    def graded(self, column: Any, role: str, kept: Any) -> Any:
        """An item that was not judged has the grade 0, and one that was missed the score -inf."""
        if self.pairs is None or role not in ("label", "score"):
            return column
        is_own = self.pairs.is_judged if role == "label" else self.pairs.is_retrieved
        return pc.if_else(
            is_own[kept], column.cast(pa.float64()), 0 if role == "label" else -np.inf
        )

    def check_filter(self, batch: Batch, kept: Any, mentioned: list[int]) -> None:
        """A filter must not hide a miss. `mentioned` are the places of the run's columns in SQL."""
        if self.pairs is None or (self.pairs.is_retrieved & self.pairs.is_judged).all():
            return
        queries = self._keys[0][0](batch)
        if pc.sum(pc.is_in(queries, queries.take(kept).unique())).as_py() not in (None, len(kept)):
            raise InputError(
                "the condition keeps only some of a query's items, which would hide its misses",
                "filter the files beforehand, or cut the run with a metric such as ndcg@10",
            )
        drops_unanswered = (np.delete(self.pairs.retrieved, kept) < 0).any()
        if drops_unanswered and not self._shared.keys() >= set(mentioned):
            raise InputError(
                "the condition needs a column of the run, which lacks some judged queries",
                "give the judgements that column, or leave such queries out with `unmatched=drop`",
            )

    def locate(self, row: int) -> str:
        first, second = self._tables
        label = second.locate(int(self.matches[row]))
        if self.pairs is not None and not self.pairs.is_retrieved[row]:
            return label
        own = first.locate(row if self.pairs is None else int(self.pairs.retrieved[row]))
        is_judged = self.pairs is None or self.pairs.is_judged[row]
        return f"{own}, matched with {label}" if is_judged else own
