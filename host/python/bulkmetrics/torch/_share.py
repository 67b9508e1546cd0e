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
from bulkmetrics.torch._roles import PADDING, as_arguments, unpadded_samples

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
    if np.ma.is_masked(column):
        return column.copy()
    array = np.array(column, ndmin=1)
    if array.dtype.kind in "SU":  # NumPy would spell out a NaN among texts.
        return np.array(column, object, ndmin=1)
    return torch.from_numpy(array) if array.dtype.kind in "biuf" else array


def _layout(batch: Batch) -> Any:
    return each_column(
        lambda each: (each.shape[1:], each.dtype, getattr(each, "device", None), type(each)), batch
    )


def _joined(*columns: Any) -> Any:
    if isinstance(columns[0], torch.Tensor):
        return torch.cat(columns)
    library: Any = np.ma if np.ma.is_masked(columns[0]) else np
    return library.concatenate(columns)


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
        self.checkpoints: frozenset[str] = frozenset()  # The names of those that it has loaded.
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
            trial = self.emptied()
            trial.feed(batch)  # A mistake in the call shows at once.
            self.implied = trial.implied
        is_full = self._values >= _MAX_WAITING_VALUES or len(self.waiting) >= _MAX_WAITING_BATCHES
        try:
            if is_full:
                self.flush()
        finally:  # The last batch always waits, as it may repeat rows of another process.
            self.waiting.append(batch)
            self._values += sum(math.prod(each.shape) for each in columns)

    def emptied(self) -> "Share":
        return Share(self.options | {"id": self._id}, self._are_logits)

    def new_accumulator(self, implied: Mapping[str, Any] | None = None) -> Accumulator:
        options = {**(implied or {}), **self.implied, **self.options}
        if options.get("task") == "binary":  # Its two columns have become one by then.
            options.pop("class_axis", None)
        return Accumulator(**options)

    @property
    def has_ids(self) -> bool:
        return any(self._id in batch for batch in self.waiting[:1])

    def flush(self) -> None:
        """A batch that is refused is left out. Its error is raised once the others are kept."""
        errors = []
        for _, alike in itertools.groupby(self.waiting[:], _layout):
            batches = list(alike)
            try:
                self.feed(each_column(_joined, *batches) if batches[1:] else batches[0])
                del self.waiting[: len(batches)]
            except Exception:
                for batch in batches:
                    try:
                        self.feed(batch)
                    except Exception as error:
                        errors.append(error)
                    del self.waiting[0]
        self._values = 0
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
        counts = unpadded_samples(batch["preds"], batch["target"], self.options)
        if counts is not None and not counts.all():
            batch = each_column(lambda each: each[counts], batch)
        if not len(_columns(batch)[0]):
            return
        preds, target = batch.pop("preds"), batch.pop("target")
        known = {key: each for key, each in self.implied.items() if key == "class_axis"}
        columns, implied = as_arguments(preds, target, known | self.options, self._are_logits)
        accumulator = self.accumulator or self.new_accumulator(implied)
        accumulator.update(**(columns | batch))
        self.accumulator, self.implied, self.seen = accumulator, self.implied or implied, seen

    @staticmethod
    def joined(shares: list["Share"]) -> "Share":
        """The shares stay as they are. Batches that still wait may repeat the samples of others."""
        whole = shares[0].emptied()
        whole.implied = next((share.implied for share in shares if share.implied), {})
        for share in shares:
            if whole.checkpoints & share.checkpoints:
                raise InputError(
                    "several ranks loaded the rows of one",
                    "give each rank its own state_dict, or call reset()",
                )
            whole.checkpoints |= share.checkpoints
            if share.accumulator is not None:
                whole.accumulator = (whole.accumulator or whole.new_accumulator()).merge(
                    share.accumulator
                )
                whole.seen = whole.seen.merged(share.seen)
            whole.waiting += share.waiting
        whole.flush()
        return whole
