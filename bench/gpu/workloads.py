"""The jobs that the GPU check times, with their data and their targets for an H100."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

import bulkmetrics as bm
from bench.gpu.arrays import SIMULATED
from bench.speed import workloads

Columns = dict[str, Any]
MILLION = 10**6
_PIECE = 2 * MILLION  # Rows that one thread draws at a time.


@dataclass(frozen=True)
class Job:
    name: str
    rows: int
    columns: Callable[[int], Columns]  # Makes them on the host for a number of rows.
    options: dict[str, Any] = field(default_factory=dict)
    target_ms: float | None = None
    call: Callable[..., bm.Report | float] = bm.evaluate
    from_host: bool = False
    slow_on_cpu: bool = False  # Then it is compared with the CPU on a hundredth of the rows.
    # The simulator's estimate for an H100, and the fewest rows that show the job's shape there.
    estimate_ms: float | None = None
    estimated_rows: int = 760_000


def _in_pieces(rows: int, draw: Callable[[int, int], tuple[Any, Any]]) -> list[Any]:
    """Two long columns from all cores. `draw` takes a number of rows and a seed."""
    sizes = [min(_PIECE, rows - first) for first in range(0, rows, _PIECE)]
    with ThreadPoolExecutor() as threads:
        pieces = threads.map(draw, sizes, range(len(sizes)))
        return list(threads.map(np.concatenate, zip(*pieces, strict=True)))


def _ids(rows: int, count: int) -> Any:
    return np.random.default_rng(count).integers(0, min(count, rows // 10), rows, np.int32)


def binary(rows: int, share: float = 0.5) -> Columns:
    label, score = _in_pieces(rows, lambda size, seed: workloads.binary(size, share, seed))
    return {"label": label, "score": score}


def rare(rows: int) -> Columns:
    return binary(rows, 0.03)


def doubles(rows: int) -> Columns:
    """Scores that use all the bits of a float64, and so have no ties."""
    columns = binary(rows)
    return columns | {"score": columns["score"] * np.linspace(0.999, 1, rows)}


def narrowed(rows: int) -> Columns:
    columns = binary(rows)
    return columns | {"score": columns["score"].astype(np.float16)}


def wide_labels(rows: int) -> Columns:
    columns = binary(rows)
    return columns | {"label": columns["label"].astype(np.int64)}


def weighted(rows: int) -> Columns:
    return binary(rows) | {"weight": np.random.default_rng(rows).random(rows, np.float32)}


def sliced(count: int) -> Callable[[int], Columns]:
    return lambda rows: binary(rows) | {"slices": {"part": _ids(rows, count)}}


def clustered(rows: int) -> Columns:
    return binary(rows) | {"cluster": _ids(rows, rows // 100)}


def grouped(rows: int) -> Columns:
    return binary(rows) | {"group": _ids(rows, rows // 20)}


def paired(rows: int) -> Columns:
    columns = binary(rows)
    old = columns["score"]
    return columns | {"score": {"old": old, "new": (2 * old + old[::-1]) / 3}}


def multiclass(classes: int) -> Callable[[int], Columns]:
    def columns(rows: int) -> Columns:
        label, scores = workloads.multiclass(rows, 3 if SIMULATED else classes)
        return {"label": label, "class_scores": scores}

    return columns


def multilabel(rows: int) -> Columns:
    flat = binary(rows * (3 if SIMULATED else 100), 0.05)
    return {
        "label": flat["label"].reshape(rows, -1),
        "class_scores": flat["score"].reshape(rows, -1),
    }


def byte_classes(rows: int, classes: int = 19) -> Columns:
    """Four predictions in five copy the label, and the others are guesses."""

    def draw(size: int, seed: int) -> tuple[Any, Any]:
        random = np.random.default_rng(seed)
        label, guess = random.integers(0, classes, (2, size), np.uint8)
        return label, np.where(random.integers(0, 5, size, np.uint8), label, guess)

    label, prediction = _in_pieces(rows, draw)
    return {"label": label, "prediction": prediction}


def regression(rows: int) -> Columns:
    def draw(size: int, seed: int) -> tuple[Any, Any]:
        label, error = np.random.default_rng(seed).standard_normal((2, size), np.float32)
        return label, label + error

    label, prediction = _in_pieces(rows, draw)
    return {"label": label, "prediction": prediction}


def with_features(rows: int) -> Columns:
    """The scores say nothing in one slice of two conditions."""
    columns, random = binary(rows), np.random.default_rng(1)
    features = {f"f{n}": random.integers(0, 10, rows, np.uint8) for n in range(12)}
    columns["label"][(features["f0"] == 1) & (features["f1"] == 2)] = False
    return columns | {"features": features}


def queries(rows: int) -> Columns:
    return binary(rows) | {"group": np.arange(rows, dtype=np.int32) // 100}


def long_queries(rows: int) -> Columns:
    grades = np.random.default_rng(5).integers(0, 5, rows, np.int8)
    return binary(rows) | {"label": grades, "group": np.arange(rows, dtype=np.int32) // 100_000}


def reviewed(rows: int) -> Columns:
    return paired(rows) | {"weight": weighted(rows)["weight"], "cluster": _ids(rows, rows // 100)}


def answers(values: int) -> Columns:
    random = np.random.default_rng(0)
    return {
        "value": {f"model {n}": random.random(values // 100) < 0.5 + n / 1000 for n in range(100)}
    }


def more_classes(scores: int) -> Columns:
    classes = max(scores // 50_000, 3)
    label, class_scores = workloads.multiclass(scores // classes, classes)
    return {"label": label, "class_scores": class_scores}


def images(pixels: int) -> Columns:
    count = max(pixels // MILLION, 2)
    return {name: each.reshape(count, -1) for name, each in byte_classes(pixels).items()}


def brain_floats(rows: int) -> Columns:
    columns = binary(rows)
    return columns | {"score": workloads.BFloat16.of(columns["score"])}


def in_batches(count: int, label: Any, score: Any, **options: Any) -> bm.Report:
    accumulator = bm.Accumulator(**options)
    size = len(label) // (2 if SIMULATED else count)
    for first in range(0, len(label), size):
        accumulator.update(label=label[first : first + size], score=score[first : first + size])
    return accumulator.result()


def drift_of_halves(label: Any, score: Any, **options: Any) -> bm.Report:
    half = len(label) // 2
    return bm.drift({"score": score[:half]}, {"score": score[half:]}, score="score", **options)


def drop_in(function: Callable[..., float], metric: str) -> Callable[..., float]:
    """A drop-in cannot be told a device, so `evaluate` gives the CPU's value."""

    def call(label: Any, device: str, resamples: int, **output: Any) -> float:
        if device != "cpu":
            return function(label, *output.values())
        report = bm.evaluate(label=label, metrics=metric, resamples=0, device=device, **output)
        return report.get(metric).value

    return call


VALUES = {"resamples": 0}
AUC_AP = VALUES | {"metrics": "roc_auc,average_precision"}
CONDENSED_AUC = {"metrics": "roc_auc"}
AUC = CONDENSED_AUC | {"condense": False}
AUC_2000 = AUC | {"resamples": 2000}
CLASSES = {"task": "multiclass"}
Heavy = partial(Job, slow_on_cpu=True)
FromHost = partial(Job, from_host=True)

AREAS = {"metrics": "roc_auc,average_precision"}
RATIO = "own=sum(abs(label - prediction)) / sum(abs(label))"
RANKED = {"task": "ranking"}
HUNDRED_MILLION, BILLION = 100 * MILLION, 1000 * MILLION

# These have default intervals unless they say otherwise.
# `bench.gpu.estimates` holds each to its estimate.
ESTIMATED = [
    Job("AUC + AP, with intervals", HUNDRED_MILLION, binary, AREAS, 5, estimate_ms=4.2),
    Heavy(
        "AUC + AP x 10,000", BILLION, binary, AREAS | {"resamples": 10_000}, 32, estimate_ms=31.2
    ),
    Heavy("default report", HUNDRED_MILLION, binary, {}, 8, estimate_ms=8.9),
    Heavy(
        "two models, weights, clusters",
        HUNDRED_MILLION,
        reviewed,
        AREAS,
        40,
        estimate_ms=35.8,
        estimated_rows=MILLION,
    ),
    Heavy("regression report", HUNDRED_MILLION, regression, {}, 3, estimate_ms=4.3),
    Heavy("log loss", HUNDRED_MILLION, binary, {"metrics": "log_loss"}, 2, estimate_ms=2.0),
    Job(
        "100 models, all pairs",
        10 * MILLION,
        answers,
        {"compare": "all"},
        15,
        estimate_ms=19.1,
        estimated_rows=10 * MILLION,
    ),
    Job(
        "default report, 1,000 classes",
        50 * MILLION,
        more_classes,
        {},
        15,
        estimate_ms=10.1,
        estimated_rows=1_200_000,
    ),
    Job(
        "NDCG@10, queries of 100,000",
        HUNDRED_MILLION,
        long_queries,
        RANKED | {"metrics": "ndcg@10"},
        2,
        estimate_ms=2.8,
        estimated_rows=1_600_000,
    ),
    Job(
        "NDCG, queries of 100,000",
        HUNDRED_MILLION,
        long_queries,
        RANKED | {"metrics": "ndcg"},
        15,
        estimate_ms=8.2,
        estimated_rows=1_600_000,
    ),
    Heavy(
        "IoU by image",
        BILLION,
        images,
        CLASSES | {"metrics": "iou", "ignore_label": 255},
        2,
        estimate_ms=2.5,
        estimated_rows=8 * MILLION,
    ),
    Heavy(
        "slice search, 12 features",
        HUNDRED_MILLION,
        with_features,
        {},
        60,
        bm.find_slices,
        estimate_ms=69.2,
    ),
    Heavy(
        "best_threshold",
        HUNDRED_MILLION,
        binary,
        {},
        10,
        bm.best_threshold,
        estimate_ms=9.3,
        estimated_rows=1_200_000,
    ),
    Heavy(
        "drift between two halves", HUNDRED_MILLION, binary, {}, 5, drift_of_halves, estimate_ms=3.8
    ),
    Heavy(
        "AUC + AP in 1,000 slices",
        HUNDRED_MILLION,
        sliced(1000),
        AREAS,
        15,
        estimate_ms=15.0,
        estimated_rows=1_600_000,
    ),
    Heavy(
        "AUC + AP, bfloat16",
        BILLION,
        brain_floats,
        AREAS,
        4,
        estimate_ms=4.9,
        estimated_rows=4 * MILLION,
    ),
    Heavy("a ratio of two sums", HUNDRED_MILLION, regression, {"metrics": RATIO}, estimate_ms=4.1),
    Heavy(
        "recall@1% and ace", HUNDRED_MILLION, rare, {"metrics": "recall@1%,ace"}, estimate_ms=43.8
    ),
]

# Those with a target come first, in case the time runs out. Resamples are 1,000 unless named.
# Those of `AUC` are drawn for each row, and all others are condensed by default.
JOBS = [
    *ESTIMATED,
    Job("regression values", 100 * MILLION, regression, VALUES, 4),
    Job("AUC x 1,000, 100,000 slices", 10 * MILLION, sliced(100_000), AUC, 150),
    Job("group_auc, groups of 20", 100 * MILLION, grouped, {"metrics": "group_auc"}, 40),
    Job("AUC x 1,000, clusters of 100", 100 * MILLION, clustered, AUC, 120),
    Job("confusion values, 19 classes", 1000 * MILLION, byte_classes, CLASSES | VALUES, 5),
    FromHost("AUC + AP from the host", 100 * MILLION, binary, AUC_AP, 28),
    Job("AUC x 1,000, multinomial", MILLION, binary, AUC | {"scheme": "multinomial"}, 15),
    Job("AUC + AP, 100 slices", 100 * MILLION, sliced(100), AUC_AP, 10),
    Job("AUC + AP, weights", 100 * MILLION, weighted, AUC_AP, 11),
    Job("AUC x 2,000", 100 * MILLION, binary, AUC_2000, 400),
    Heavy("AUC x 2,000, kept", 100 * MILLION, binary, AUC_2000 | {"keep_resamples": True}, 400),
    Heavy("AUC x 10,000, 3% positives", 1000 * MILLION, rare, AUC | {"resamples": 10_000}, 5000),
    *(Job("AUC + AP", 10**power, binary, AUC_AP) for power in (4, 6, 8, 9)),
    Job("AUC + AP, float64", 100 * MILLION, doubles, AUC_AP),
    Job("AUC + AP, float16", 100 * MILLION, narrowed, AUC_AP),
    Job("AUC + AP, 100,000 slices", 100 * MILLION, sliced(100_000), AUC_AP),
    *(Job("AUC x 1,000", 10**power, binary, AUC) for power in (4, 6)),
    Heavy("AUC x 2,000, 3% positives", 100 * MILLION, rare, AUC_2000),
    Heavy("AUC x 2,000, float64", 100 * MILLION, doubles, AUC_2000),
    Heavy("AUC x 1,000, weights", 100 * MILLION, weighted, AUC),
    Heavy("AUC x 1,000, two models", 100 * MILLION, paired, AUC),
    Job("AUC x 1,000, 100 slices", 10 * MILLION, sliced(100), AUC),
    Job("AUC x 1,000, 10,000 slices", 10 * MILLION, sliced(10_000), AUC),
    Job("AUC with DeLong", 10 * MILLION, binary, AUC | VALUES | {"interval": "delong"}),
    Heavy("AP x 1,000", 100 * MILLION, binary, {"metrics": "average_precision"}),
    Job("default report", MILLION, binary),
    Job("AUC x 1,000, two models, condensed", 100 * MILLION, paired, CONDENSED_AUC),
    Heavy("all metrics", 10 * MILLION, binary, {"metrics": "all", "threshold": 0.5}),
    Job("default values, 1,000 classes", 50_000, multiclass(1000), VALUES),
    Heavy("default report, 10 classes", 10 * MILLION, multiclass(10)),
    Heavy("default report, 100 labels", MILLION, multilabel),
    Heavy("confusion report, 19 classes", 1000 * MILLION, byte_classes, CLASSES),
    # Their times on the CPU show from what size the GPU pays.
    *(FromHost("AUC + AP from the host", 10**power, binary, AUC_AP) for power in (4, 5, 6, 7)),
    *(FromHost("AUC x 1,000 from the host", 10**power, binary, AUC) for power in (4, 5, 7)),
    FromHost("AUC + AP from the host, int64 labels", 100 * MILLION, wide_labels, AUC_AP),
    FromHost(
        "AUC x 1,000 from the host, in parts",
        100 * MILLION,
        binary,
        AUC | {"memory_limit": "500MB"},
        slow_on_cpu=True,
    ),
    Job(
        "Accumulator, 1,000 batches", MILLION, binary, AUC | VALUES, call=partial(in_batches, 1000)
    ),
    Job(
        "Accumulator, 100 batches",
        100 * MILLION,
        binary,
        AUC | VALUES,
        call=partial(in_batches, 100),
    ),
    Job(
        "NDCG@10, queries of 100", 20 * MILLION, queries, {"task": "ranking", "metrics": "ndcg@10"}
    ),
    Job("best_threshold values", 100 * MILLION, binary, VALUES, call=bm.best_threshold),
    *(
        Job(function.__name__, 100 * MILLION, columns, VALUES, call=drop_in(function, metric))
        for function, metric, columns in (
            (bm.metrics.roc_auc_score, "roc_auc", binary),
            (bm.metrics.f1_score, "f1", partial(byte_classes, classes=2)),
            (bm.metrics.mean_squared_error, "mse", regression),
        )
    ),
]
