import builtins
import enum
from collections.abc import Callable, Sequence
from typing import Any

version: str
compiler: str

Compare = enum.Enum("Compare", ["first", "best", "all"])
Gain = enum.Enum("Gain", ["linear", "exponential"])
Interval = enum.Enum("Interval", ["auto", "percentile", "bca", "wilson", "delong"])
Scheme = enum.Enum("Scheme", ["poisson", "multinomial", "stratified"])
Condense = enum.Enum("Condense", ["auto", "always", "never"])
Missing = enum.Enum("Missing", ["error", "drop", "mask"])
Average = enum.Enum("Average", ["macro", "micro", "weighted", "class"])
Simpler = enum.Enum("Simpler", ["auto", "lower", "higher"])
Device = enum.Enum("Device", ["auto", "cpu", "cuda"])

def gpu_count() -> int: ...
def metric_names() -> list[str]: ...
def metric_aliases() -> dict[str, str]: ...
def main_name(name: str, /) -> str: ...
def match_columns(
    leaders: Sequence[str], declared: Sequence[str], names: Sequence[str], /
) -> list[int]: ...
def is_loss(metric: str, /) -> bool: ...
def is_regression_metric(name: str, /) -> bool: ...
def label_key(label: str, /) -> str: ...
def free_memory() -> int: ...
def text_ids(offsets: Any, letters: Any, ids: Any, /) -> None: ...
def device_holding(address: int, /) -> int | None: ...
def instruction_set() -> str: ...
def cuda_build() -> CudaBuild | None: ...
def cuda_problem() -> str: ...
def driver_version() -> int: ...
def describe_card(gpu: int, /) -> Card: ...
def poisson_counts(rows: int, seed: int, resample: int, /) -> list[int]: ...
def reference_values(
    task: Task,
    columns: int,
    logits: bool,
    rows: Sequence[tuple[Sequence[float], Sequence[float], float, int]],
    queries: Sequence[tuple[str, str, int]],
    /,
) -> list[float]: ...

class Task(enum.Enum): ...  # type: ignore[misc]  # The engine names the members.

class TaskTraits:
    def __init__(self, name: object) -> None: ...
    has_classes: bool
    has_class_numbers: bool
    has_flag_per_class: bool
    has_one_class_per_row: bool
    has_positive_class: bool
    needs_labels: bool
    predicts_numbers: bool
    ranks_items: bool
    predicts_labels: bool
    arguments: list[str]
    reduced_groups: str  # What the groups are called, if each counts as one row.

class CudaBuild:
    version: int
    architectures: list[int]

class Card:
    name: str
    architecture: int
    multiprocessors: int
    bytes: int

class Block:
    def __init__(self, values: Any, name: str, categories: Sequence[str] | None = None) -> None: ...
    @staticmethod
    def at(
        owner: object,
        address: int,
        gpu: int | None,
        type: tuple[int, int],
        shape: Sequence[int],
        strides: Sequence[int],
        name: str,
        categories: Sequence[str] | None,
    ) -> Block: ...
    @property
    def shape(self) -> list[int]: ...
    @property
    def type(self) -> str: ...
    def copy_to_host(self, target: Any) -> None: ...
    def wait_for_stream(self, stream: int, /) -> None: ...
    def with_nans(self, valid: Block, /) -> tuple[object, int]: ...

class ForGates:
    def __init__(
        self, metrics: Sequence[str], slicings: Sequence[Sequence[str]], gaps: bool
    ) -> None: ...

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
        condense: Condense,
        keep_resamples: bool,
        bands: int,
        missing: Missing,
        curves: int,
        figures: bool,
        train_rows: float | None,
        memory_limit: int | None,
        compare: Compare,
        ignore_label: str | None,
        lower_is_better: bool,
        gain: Gain,
        relevant_from: float,
        gaps: bool,
        min_rows: int | None,
        for_gates: ForGates,
    ) -> None: ...

class ThresholdGoal:
    def __init__(
        self,
        cost_fp: float,
        cost_fn: float,
        beta: float | None,
        min_precision: float | None,
        min_recall: float | None,
    ) -> None: ...

class Table:
    def __init__(
        self,
        task: Task,
        roles: dict[str, list[Block]],
        models: Sequence[tuple[str, Sequence[Block], Sequence[Block], float | None, str]],
        slices: Sequence[Sequence[Block]],
        classes: Sequence[str],
        positive: str | None,
        logits: bool,
        runs: bool,
    ) -> None: ...

class Condition:
    def __init__(self, text: str, /) -> None: ...
    @property
    def metric(self) -> str: ...
    @property
    def slice_columns(self) -> list[str]: ...
    @property
    def is_of_gaps(self) -> bool: ...

class Report:
    @staticmethod
    def of(document: dict[str, Any], /) -> Report: ...
    def check(
        self, condition: str, min_rows: int | None, class_names: dict[str, str]
    ) -> dict[str, Any]: ...
    def decide_verdict(self, confidence: float, /) -> dict[str, Any]: ...
    def reverse_thresholds(self) -> None: ...
    def note_vanished_slices(self, keys: Sequence[Sequence[tuple[str, str | None]]], /) -> None: ...
    def document(self) -> dict[str, Any]: ...
    def set_backend(self, backend: str, failures: Sequence[str], /) -> None: ...
    def add_632_estimates(self, apparent: Report, no_information: Report, /) -> None: ...

_Progress = Callable[[float], object] | None

class Accumulator:
    def __init__(self, options: Options, device: Device, gpu: int | None, threads: int) -> None: ...
    @staticmethod
    def load(
        saved: builtins.bytes, device: Device, gpu: int | None, threads: int
    ) -> Accumulator: ...
    def update(self, table: Table, /) -> None: ...
    def merge(self, other: Accumulator, cluster_offset: int, /) -> None: ...
    def result(self, progress: _Progress) -> Report: ...
    def reset(self) -> None: ...
    def rows(self) -> int: ...
    def release_memory(self) -> None: ...
    def save(self) -> builtins.bytes: ...
    def bytes(self) -> int: ...

class Batches:
    def __init__(self, memory_limit: int | None) -> None: ...

class Engine:
    def __init__(self, device: Device, gpu: int | None, threads: int) -> None: ...
    def evaluate(self, table: Table, options: Options, progress: _Progress) -> Report: ...
    def best_threshold(
        self,
        table: Table,
        test: Table | None,
        goal: ThresholdGoal,
        options: Options,
        progress: _Progress,
    ) -> Report: ...
    def drift(
        self, reference: Table, current: Table, bins: int, options: Options, progress: _Progress
    ) -> Report: ...
    def curve(
        self, table: Table, learning: bool, simpler: Simpler, options: Options, progress: _Progress
    ) -> Report: ...
    def bias_variance(self, table: Table, options: Options, progress: _Progress) -> Report: ...
    def find_leaks(self, table: Table, options: Options, progress: _Progress) -> Report: ...
    def find_slices(
        self,
        table: Table,
        depth: int,
        top: int,
        times: Sequence[str],
        durations: Sequence[str],
        options: Options,
        progress: _Progress,
    ) -> Report: ...
    def count_grid(self, labels: Block, predictions: Block, images: int) -> bytes | None: ...
    def sample(self, block: Block, rows: int | None, max_distinct: int) -> bytes: ...
    def keep(self, table: Table, batches: Batches, /) -> None: ...
    def evaluate_batches(
        self, batches: Batches, task: Task, options: Options, progress: _Progress
    ) -> Report: ...
    def pack(self, table: Table, /) -> tuple[bytes, int, bytes]: ...
    def run_task(
        self, task: bytes, arguments: bytes, inputs: Sequence[bytes], task_bytes: int, /
    ) -> tuple[bytes, list[bytes], str, str]: ...
    def evaluate_on_cluster(
        self,
        scheduler: object,
        partitions: Sequence[tuple[object, int, bytes]],
        task: Task,
        task_bytes: int,
        min_tasks: int,
        options: Options,
        progress: _Progress,
    ) -> Report: ...
