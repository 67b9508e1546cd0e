import enum
from collections.abc import Callable, Sequence
from typing import Any

version: str

Task = enum.Enum("Task", ["binary", "multiclass", "multilabel", "regression"])
Interval = enum.Enum("Interval", ["auto", "percentile", "bca", "wilson", "delong"])
Scheme = enum.Enum("Scheme", ["poisson", "multinomial", "stratified"])
Missing = enum.Enum("Missing", ["error", "drop"])
Average = enum.Enum("Average", ["macro", "micro", "weighted", "class"])
Device = enum.Enum("Device", ["auto", "cpu", "cuda"])

def gpu_count() -> int: ...
def metric_names() -> list[str]: ...

class Block:
    def __init__(self, values: Any, name: str, categories: Sequence[str] | None = None) -> None: ...
    @property
    def width(self) -> int: ...

class Options:
    def __init__(
        self,
        metrics: Sequence[str],
        averages: Sequence[Average],
        resamples: int,
        seed: int,
        confidence: float,
        interval: Interval,
        scheme: Scheme,
        keep_resamples: bool,
        bands: int,
        missing: Missing,
        curves: int,
        figures: bool,
    ) -> None: ...

class Report:
    def document(self) -> dict[str, Any]: ...

class Engine:
    def __init__(self, device: Device, gpu: int | None, threads: int) -> None: ...
    def evaluate(
        self,
        task: Task,
        labels: Sequence[Block],
        models: Sequence[tuple[str, Sequence[Block], Sequence[Block], float | None]],
        classes: Sequence[str],
        positive: str | None,
        logits: bool,
        weight: Sequence[Block],
        count: Sequence[Block],
        cluster: Sequence[Block],
        group: Sequence[Block],
        slices: Sequence[Sequence[Block]],
        options: Options,
        progress: Callable[[float], object] | None,
    ) -> Report: ...
