"""Checks a back end's values on made-up data against the naive reference."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bulkmetrics import _core
from bulkmetrics._api.evaluate import evaluate
from bulkmetrics._records import Result

_TOLERANCE = 1e-10
_SEED = 11
_CLASSES = 4
_ROWS = 2_000
_LARGE_ROWS = 100_000  # This makes a GPU use many blocks, and its sort for large arrays.
_RESAMPLES = 136  # The kernels draw up to 128 at a time, so this takes more than one pass.
_REPLAYED = (0, _RESAMPLES - 1)
# Resampled counts are rescaled, and the resamples of `ace` keep the observed bins.
_NOT_REPLAYED = ("tp", "fp", "fn", "tn", "ace")


@dataclass(frozen=True)
class Check:
    what: str
    actual: float
    expected: float

    @property
    def agrees(self) -> bool:
        if math.isnan(self.expected):
            return math.isnan(self.actual)
        return math.isclose(self.actual, self.expected, rel_tol=_TOLERANCE, abs_tol=_TOLERANCE)


class _Sample:
    """Seeded rows for a task, with tied scores, groups and three slices."""

    def __init__(self, task: Any, rows: int, weighted: bool) -> None:
        random = np.random.default_rng(_SEED)
        self.task, self.weighted = task, weighted
        self.traits = traits = _core.TaskTraits(task)
        self.width = _CLASSES if traits.has_classes and not traits.has_positive_class else 1
        self.labels: NDArray[Any]
        if traits.has_class_numbers:
            self.labels = random.integers(0, _CLASSES, (rows, 1))
            has_class = self.labels == np.arange(_CLASSES)
        else:
            self.labels = has_class = random.random((rows, self.width)) < 0.3
        self.scores = np.round(random.normal(1.5 * has_class - 0.5) * 256) / 256
        if traits.predicts_numbers and traits.needs_labels:
            self.labels = random.normal(self.scores)
        self.weights = random.lognormal(size=rows) if weighted else np.ones(rows)
        self.groups = random.integers(0, 20, rows)
        self.parts = random.integers(0, 3, rows)
        if traits.reduced_groups:  # The rows of a group share their weight and slice.
            self.groups = np.arange(rows) // 10
            self.weights, self.parts = self.weights[self.groups], self.parts[self.groups]
        if not traits.needs_labels:
            self.scores = has_class.astype(float)
        self.logits = traits.has_classes

    def __str__(self) -> str:
        return f"{self.task}, {len(self.labels)} {'weighted ' if self.weighted else ''}rows"

    def evaluate(self, device: str, **options: Any) -> Sequence[Result]:
        role = "class_scores" if self.traits.has_class_numbers else "score"
        if self.traits.predicts_numbers:
            role = "prediction" if self.traits.needs_labels else "value"
        columns: dict[str, Any] = {role: self.scores.astype(np.float32)}
        return evaluate(
            label=self.labels if self.traits.needs_labels else None,
            task=self.task,
            logits=self.logits,
            weight=self.weights if self.weighted else None,
            slices={"part": self.parts},
            seed=_SEED,
            device=device,
            **columns,
            **options,
        ).results

    def reference(self, results: Sequence[Result], counts: NDArray[Any]) -> list[float]:
        """The right values of results of one slice, with each row written out `counts` times."""
        part = results[0].slice.get("part")
        in_slice = True if part is None else self.parts == int(part)
        taken = np.repeat(np.arange(len(counts)), counts * in_slice)
        columns = (self.labels.astype(float), self.scores, self.weights, self.groups)
        rows = list(zip(*(column[taken].tolist() for column in columns), strict=True))
        queries = [(each.metric, each.average or "", int(each.class_ or 0)) for each in results]
        return _core.reference_values(_core.Task[self.task], self.width, self.logits, rows, queries)


def checks_on(device: str) -> Iterator[Check]:
    for task in _core.Task.__members__:
        replayed = () if _core.TaskTraits(task).reduced_groups else _REPLAYED
        for weighted in (False, True):
            yield from _against_reference(_Sample(task, _ROWS, weighted), device, "all", replayed)
    large = _Sample("binary", _LARGE_ROWS, False)
    yield from _against_reference(large, device, ["roc_auc", "average_precision"], replayed=())
    if device != "cpu":
        yield from _against_cpu(_Sample("binary", _ROWS, False), device)


def _against_reference(
    sample: _Sample, device: str, metrics: Any, replayed: Sequence[int]
) -> Iterator[Check]:
    """Checks the values in every slice, and some resamples of the whole data."""
    rows = len(sample.labels)
    groups = sample.groups if "group" in sample.traits.arguments else None
    results = sample.evaluate(device, metrics=metrics, group=groups, resamples=0)
    for part in dict.fromkeys(each.slice.get("part") for each in results):
        some = [each for each in results if each.slice.get("part") == part]
        for result, expected in zip(some, sample.reference(some, np.ones(rows, int)), strict=True):
            yield Check(f"{sample}, {_name(result)}", result.value, expected)
    if not replayed:
        return
    results = sample.evaluate(
        device, metrics=metrics, resamples=_RESAMPLES, interval="percentile", keep_resamples=True
    )
    whole = [each for each in results if not each.slice and each.metric not in _NOT_REPLAYED]
    for resample in replayed:
        counts = np.array(_core.poisson_counts(rows, _SEED, resample))
        for result, expected in zip(whole, sample.reference(whole, counts), strict=True):
            actual = math.nan if result.resamples is None else float(result.resamples[resample])
            yield Check(f"{sample}, {_name(result)}, resample {resample}", actual, expected)


def _against_cpu(sample: _Sample, device: str) -> Iterator[Check]:
    """The reference has no intervals, but a seed gives the same ones on every back end."""
    designs: dict[str, dict[str, Any]] = {
        "Poisson": {},
        "multinomial": {"scheme": "multinomial"},
        "clustered": {"group": sample.groups},
    }
    for design, options in designs.items():
        actual, expected = (
            sample.evaluate(each, metrics="default", resamples=_RESAMPLES, **options)
            for each in (device, "cpu")
        )
        for result, on_cpu in zip(actual, expected, strict=True):
            for limit in ("low", "high"):
                what = f"{sample}, {_name(result)}, {design} {limit} limit against the CPU's"
                yield Check(what, getattr(result, limit), getattr(on_cpu, limit))


def _name(result: Result) -> str:
    details = {"average": result.average, "class": result.class_, **result.slice}
    return " ".join([result.metric, *(f"{key}={each}" for key, each in details.items() if each)])
