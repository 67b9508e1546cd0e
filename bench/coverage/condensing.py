"""Checks that condensed resamples give the intervals of per-row ones.

It takes about 5 minutes on two cores.
"""

import argparse
import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import bulkmetrics as bm

Arguments = dict[str, Any]
AREAS = ["roc_auc", "average_precision", "partial_auc@0.1"]
POINTS = ["ks", "tpr_at_fpr@0.01", "precision_at_recall@0.9"]
SUMS = ["f1", "mcc", "log_loss", "brier"]


def scored(rows: int, share: float = 0.5, signal: float = 1.5, seed: int = 0) -> Arguments:
    random = np.random.default_rng(seed)
    label = random.random(rows) < share
    logit = random.standard_normal(rows) + signal * (label - 0.5)
    return {"label": label, "score": logit, "logits": True, "metrics": AREAS + SUMS}


def paired(data: Arguments, apart: float = 0.5, seed: int = 1) -> Arguments:
    noise = np.random.default_rng(seed).standard_normal(len(data["label"]))
    return data | {"score": {"a": data["score"], "b": data["score"] + apart * noise}}


def tied(data: Arguments) -> Arguments:
    return data | {"score": data["score"].round()}


def in_order(data: Arguments) -> Arguments:
    order = np.argsort(data["score"])
    return data | {"label": data["label"][order], "score": data["score"][order]}


def weighted(data: Arguments, spread: float) -> Arguments:
    return data | {"weight": np.random.default_rng(2).lognormal(0, spread, len(data["label"]))}


def crowded(data: Arguments, width: float) -> Arguments:
    """Only the rows with a score near 0 have any weight to speak of."""
    return data | {"weight": np.exp(-((data["score"] / width) ** 2))}


def zipf_clusters(data: Arguments, exponent: float) -> Arguments:
    """A cluster shifts the scores of its positives, and its size falls with its rank."""
    random, rows = np.random.default_rng(3), len(data["label"])
    sizes = np.arange(1, rows // 3) ** -exponent
    cluster = random.choice(len(sizes), rows, p=sizes / sizes.sum())
    shift = 0.5 * random.standard_normal(len(sizes))[cluster]
    return data | {"cluster": cluster, "score": data["score"] + shift * data["label"]}


def regression(rows: int, degrees: float) -> Arguments:
    random = np.random.default_rng(4)
    target = random.lognormal(2, 0.5, rows)
    guess = target + random.standard_t(degrees, rows)
    return {"label": target, "prediction": guess, "metrics": "all"}


def classes(rows: int, count: int, signal: float) -> Arguments:
    random = np.random.default_rng(5)
    label = random.integers(0, count, rows)
    logits = random.standard_normal((rows, count)) + signal * np.eye(count)[label]
    metrics = "roc_auc,average_precision,f1,log_loss"
    return {"label": label, "class_scores": logits, "logits": True, "metrics": metrics}


def points(data: Arguments) -> Arguments:
    return data | {"metrics": POINTS}


# The sizes are near the smallest at which `auto` condenses, where its errors are largest.
SHAPES: dict[str, Callable[[int], Arguments]] = {
    "balanced": scored,
    "0.1% positives": lambda rows: scored(rows, 0.001, 3),
    "3% positives, a weak model": lambda rows: scored(rows, 0.03, 0.2),
    "AUC 0.999": lambda rows: scored(rows, signal=4.37),
    "heavy ties": lambda rows: tied(scored(rows)),
    "sorted input": lambda rows: in_order(scored(rows)),
    "log-normal weights": lambda rows: weighted(scored(rows), 1.5),
}


def cases() -> Iterator[tuple[str, Arguments]]:
    for name, make in SHAPES.items():
        yield name, make(35_000)
        yield f"{name}, two models", paired(make(100_000))
    yield "0.1% positives", SHAPES["0.1% positives"](2_200_000) | {"metrics": AREAS}
    for name in ("balanced", "AUC 0.999", "heavy ties", "log-normal weights"):
        yield f"{name}, operating points", points(SHAPES[name](540_000))
    for exponent in (0.5, 1.0):
        yield (
            f"Zipf clusters, exponent {exponent}",
            paired(zipf_clusters(scored(100_000), exponent)),
        )
    for width in (0.02, 0.7):
        yield f"weights within {width} of a score", crowded(scored(100_000), width)
    counts = np.random.default_rng(6).geometric(0.3, 30_000)
    yield "counts, two models", paired(scored(30_000)) | {"count": counts}
    yield "regression", regression(35_000, 30)
    yield "regression with outliers", regression(35_000, 2.5)
    yield "3 classes", classes(100_000, 3, 1.5)
    yield "30 classes", classes(35_000, 30, 3)


def gaps(data: Arguments, resamples: int) -> Iterator[tuple[str, float | None]]:
    """For each record, how many standard errors its limits move, or None if it is not condensed."""
    condensed, of_rows = (
        bm.evaluate(**data, resamples=resamples, condense=choice) for choice in ("auto", False)
    )
    records = zip(
        (*condensed.results, *condensed.comparisons),
        (*of_rows.results, *of_rows.comparisons),
        strict=True,
    )
    for one, other in records:
        gap = max(abs(one.low - other.low), abs(one.high - other.high))
        yield one.metric, gap / (other.std_error or 1) if one.condensed else None


def print_agreement(share: float) -> None:
    print("| data | rows | records condensed | largest gap | not condensed |")
    print("|---|--:|--:|--:|---|")
    for name, data in cases():
        found = list(gaps(data, math.ceil(20_000 * share)))
        moved = [(gap, metric) for metric, gap in found if gap is not None]
        left = dict.fromkeys(metric for metric, gap in found if gap is None)
        largest = "{:.3f} ({})".format(*max(moved)) if moved else ""
        counts = f"{len(data['label']):,} | {len(moved)} of {len(found)}"
        print(f"| {name} | {counts} | {largest} | {', '.join(left)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--share", type=float, default=1, help="of the resamples")
    print_agreement(parser.parse_args().share)


if __name__ == "__main__":
    main()
