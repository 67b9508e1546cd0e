"""`bulkmetrics.torch.Metrics`."""

import copy
import math
from collections.abc import Iterator
from typing import Any, Self, Unpack

import torch
import torchmetrics

from bulkmetrics._errors import InputError, quoted
from bulkmetrics._options import AccumulatorOptions
from bulkmetrics._report import Report
from bulkmetrics._report.flat import key_of
from bulkmetrics._run.metric_list import read_metrics, with_rates
from bulkmetrics.torch._ranks import is_distributed, is_true_anywhere, report_of, report_of_all
from bulkmetrics.torch._share import Share
from bulkmetrics.torch._stored import as_tensor, restored

# The values of a single batch need none of these.
_NOT_FOR_BATCH = ("interval", "scheme", "bands", "curves", "figures", "keep_resamples", "require")


class _Metric(torchmetrics.Metric):  # type: ignore[misc]
    """The engine keeps the state, so torchmetrics has nothing to gather or to cache."""

    full_state_update = False
    is_differentiable = False
    update_called = True  # A process without rows still has a result.

    def __init__(self) -> None:
        super().__init__(sync_on_compute=False, compute_with_cache=False)


class Metrics(_Metric):
    """Takes the place of a torchmetrics collection, with exact values and their intervals.

    `metrics` and the options are those of `Accumulator`. Under `torch.distributed`, `compute` and
    `report` give every rank the result of all ranks' rows, and all ranks must call them.

    Args:
        prefix, postfix: They are added to the keys of `compute`.
        process_group: The ranks whose rows belong together; by default all.
        sync_on_compute: With False, each rank reports its own rows and waits for no other.
    """

    def __init__(  # type: ignore[misc]
        self,
        metrics: Any,
        *,
        prefix: str = "",
        postfix: str = "",
        process_group: Any = None,
        sync_on_compute: bool = True,
        **options: Unpack[AccumulatorOptions],
    ) -> None:
        super().__init__()
        given: dict[str, Any] = {"metrics": metrics, **options}
        self._share = Share(
            {name: each for name, each in given.items() if each is not None} | {"metrics": metrics}
        )
        self._share.new_accumulator()  # A wrong option is refused before any training.
        self.prefix, self.postfix, self.process_group = prefix, postfix, process_group
        self._syncs, self._is_persistent = sync_on_compute, False
        self._report: Report | None = None
        self._error: Exception | None = None
        names = (each.partition("=")[0].strip() for each in with_rates(read_metrics(metrics)[0]))
        self.parts = torch.nn.ModuleList(_Part(self, key_of(name)) for name in names)

    def update(self, preds: Any = None, target: Any = None, **columns: Any) -> None:
        """Add a batch. `columns` are those of `Accumulator.update`, and `id` for each sample.

        A sample whose id was seen before, on any rank, is left out. Batches are checked together,
        so a bad value may be refused by a later call. With several ranks, that is `compute`.
        """
        self._report = None
        try:
            self._share.add({"preds": preds, "target": target, **columns})
        except Exception as error:
            if not self._is_shared():
                raise
            self._error = self._error or error

    def forward(self, preds: Any = None, target: Any = None, **columns: Any) -> dict[str, Any]:
        """Add a batch, and give the values of that batch alone."""
        share = self._share.emptied()
        share.options = {k: v for k, v in share.options.items() if k not in _NOT_FOR_BATCH}
        share.options["resamples"] = 0
        if "class_axis" in self._share.implied:
            share.options["class_axis"] = self._share.implied["class_axis"]
        try:
            share.add({"preds": preds, "target": target, **columns})
            values = report_of([share]).to_flat()
        except Exception:  # A batch may be all padding. A bad one is refused by `update`.
            values = {}
        self.update(preds, target, **columns)
        values = values or {part.key: math.nan for part in self.parts if part.is_named}
        for part in self.parts:
            part._forward_cache = self._tensor(values.get(part.key, math.nan))
        self._forward_cache = {self._name(key): self._tensor(each) for key, each in values.items()}
        return dict(self._forward_cache)

    def compute(self) -> dict[str, Any]:
        """The report's `to_flat()`, as tensors."""
        values = self.report().to_flat()
        return {self._name(key): self._tensor(value) for key, value in values.items()}

    def report(self) -> Report:
        """The whole report on the rows so far. More batches may follow."""
        if self._is_shared():
            if is_true_anywhere(self._report is None, self.process_group):
                error, self._error, self._report = self._error, None, None
                self._report = report_of_all(self._share, error, self.process_group)
        elif self._report is None:
            self._share.flush()
            self._report = report_of([self._share])
        assert self._report is not None
        return self._report

    def reset(self) -> None:
        """Forget all batches."""
        super().reset()
        self._share, self._report, self._error = self._share.emptied(), None, None

    def items(self) -> Iterator[tuple[str, Any]]:
        """Each metric that was named, so that Lightning's `log_dict` takes this object itself."""
        if not self.parts or not all(part.is_named for part in self.parts):
            raise InputError("the metrics' names are not known beforehand", "log compute() instead")
        return ((self._name(part.key), part) for part in self.parts)

    def clone(self, prefix: str | None = None, postfix: str | None = None) -> Self:
        """A copy with rows of its own, such as one for validation."""
        other = copy.deepcopy(self, {id(self.process_group): self.process_group})
        other.prefix, other.postfix = prefix or self.prefix, postfix or self.postfix
        return other

    def persistent(self, mode: bool = True) -> None:
        """Say whether `state_dict` holds this rank's rows. By default it does not."""
        self._is_persistent = mode

    def _save_to_state_dict(
        self, destination: dict[str, Any], prefix: str, keep_vars: bool
    ) -> None:
        if self._is_persistent:
            destination[prefix + "rows"] = as_tensor(self._share)

    def _load_from_state_dict(self, state_dict: dict[str, Any], prefix: str, *others: Any) -> None:
        if prefix + "rows" in state_dict:
            share = restored(self._share.emptied(), state_dict.pop(prefix + "rows"))
            self.reset()
            self._share = share
        super()._load_from_state_dict(state_dict, prefix, *others)

    def _is_shared(self) -> bool:
        return self._syncs and is_distributed(self.process_group)

    def _name(self, key: str) -> str:
        return f"{self.prefix}{key}{self.postfix}"

    def _tensor(self, value: float) -> Any:
        dtype = torch.float32 if self.device.type == "mps" else torch.float64
        return torch.tensor(value, dtype=dtype, device=self.device)


class _Part(_Metric):
    """One value of a `Metrics`, which Lightning computes and resets at the end of an epoch."""

    def __init__(self, whole: Metrics, key: str) -> None:
        super().__init__()
        self._whole = [whole]  # In a list it is no submodule, which would make a cycle.
        self.key, self.is_named = key, key not in ("all", "default")

    def update(self) -> None:
        """The rows go to the whole."""

    def compute(self) -> Any:
        whole = self._whole[0]
        if self.key not in (values := whole.report().to_flat()):
            problem = f"{self.key} has no single value, and the keys are {quoted(values)}"
            raise InputError(problem, "log compute() instead")
        return whole._tensor(values[self.key])

    def reset(self) -> None:
        super().reset()
        self._whole[0].reset()
