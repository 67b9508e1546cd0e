"""The rows that one process has seen. Small batches wait, and reach the accumulator together."""

import itertools
import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch

from bulkmetrics._accumulator import Accumulator
from bulkmetrics._errors import InputError
from bulkmetrics.torch._repeats import SeenIds
from bulkmetrics.torch._roles import PADDING, as_arguments

# The columns of one update: "preds", "target" and its keywords. Each may be a dict of columns.
Batch = dict[str, Any]

_MAX_WAITING_VALUES = 1 << 22
_MAX_WAITING_BATCHES = 1024


def each_column(function: Callable[..., Any], *batches: Any) -> Any:
    """Applies the function to the same column of all batches, for every column."""
    if isinstance(batches[0], Mapping):
        return {key: each_column(function, *(each[key] for each in batches)) for key in batches[0]}
    return None if batches[0] is None else function(*batches)


def _columns(batch: Batch) -> list[Any]:
    columns: list[Any] = []
    each_column(columns.append, batch)
    return columns


def _owned(column: Any) -> Any:
    """A copy, since the loop may write the next batch into the same memory."""
    if isinstance(column, torch.Tensor):
        return column.detach().clone() if column.ndim else column.detach().reshape(1).clone()
    array = np.array(column, ndmin=1)
    return torch.from_numpy(array) if array.dtype.kind in "biuf" else array.astype(object)


def _layout(batch: Batch) -> Any:
    return each_column(lambda each: (each.shape[1:], each.dtype, each.device), batch)


def _joined(*columns: Any) -> Any:
    return torch.cat(columns) if isinstance(columns[0], torch.Tensor) else np.concatenate(columns)


def on_host(batch: Batch) -> Batch:
    return dict(
        each_column(lambda each: each.cpu() if isinstance(each, torch.Tensor) else each, batch)
    )


class Share:
    def __init__(self, options: Mapping[str, Any], are_logits: bool = False) -> None:
        self.options, self._are_logits = dict(options), are_logits
        self._id = self.options.pop("id", "id")
        self.implied: dict[str, Any] = {}  # The first batch may imply further options.
        self.accumulator: Accumulator | None = None
        self.seen = SeenIds()
        self.waiting: list[Batch] = []
        self._values = 0

    def add(self, batch: Batch) -> None:
        batch = each_column(_owned, batch)
        columns = _columns(batch)
        if len({each.shape[0] for each in columns}) != 1:
            lengths = each_column(
                len, {key: each for key, each in batch.items() if each is not None}
            )
            raise InputError(f"the columns of a batch differ in length: {lengths}")
        if self.accumulator is None and not self.waiting:
            self.emptied().feed(batch)  # A mistake in the call shows at once.
        is_full = self._values >= _MAX_WAITING_VALUES or len(self.waiting) >= _MAX_WAITING_BATCHES
        try:
            if is_full:
                self.flush()
        finally:  # The last batch always waits, as it may repeat rows of another process.
            self.waiting.append(batch)
            self._values += sum(math.prod(each.shape) for each in columns)

    def emptied(self) -> "Share":
        return Share(self.options | {"id": self._id}, self._are_logits)

    @property
    def has_ids(self) -> bool:
        return any(self._id in batch for batch in self.waiting[:1])

    def flush(self) -> None:
        """A batch that is refused is left out. Its error is raised once the others are kept."""
        waiting, self.waiting, self._values, errors = self.waiting, [], 0, []
        for _, alike in itertools.groupby(waiting, _layout):
            batches = list(alike)
            try:
                self.feed(each_column(_joined, *batches) if batches[1:] else batches[0])
            except (InputError, TypeError):
                for batch in batches:
                    try:
                        self.feed(batch)
                    except (InputError, TypeError) as error:
                        errors.append(error)
        if errors:
            errors[0].add_note(f"This is about an earlier batch. Batches left out: {len(errors)}.")
            raise errors[0]

    def feed(self, batch: Batch) -> None:
        batch, seen = dict(batch), self.seen
        if (ids := batch.pop(self._id, None)) is not None:
            is_new, seen = seen.with_batch(
                ids, batch["target"], self.options.get("ignore_label", PADDING)
            )
            if not is_new.all():
                batch = each_column(lambda each: each[is_new], batch)
        preds, target = batch.pop("preds"), batch.pop("target")
        if not len(next(iter(_columns({"preds": preds, "target": target, **batch})))):
            return
        columns, implied = as_arguments(preds, target, self.options, self._are_logits)
        accumulator = self.accumulator or Accumulator(**(implied | self.options))
        accumulator.update(**(columns | batch))
        self.accumulator, self.implied, self.seen = accumulator, implied, seen
