"""Simulates the false alarms and the coverage of the slice search and of gaps.

    python -m bench.coverage.slices [DATA SETS]

docs/coverage.md sums up its tables.
"""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy.stats import norm

import bulkmetrics as bm

Arguments = dict[str, Any]


def features_of(random: Generator, rows: int) -> Arguments:
    """Categories of even and uneven sizes, a near-copy of one, and numbers with missing values."""
    shop = random.integers(0, 5, rows)
    return {
        "shop": shop,
        "till": np.where(random.random(rows) < 0.9, shop, random.integers(0, 5, rows)),
        "device": random.integers(0, 4, rows),
        "city": np.minimum(random.zipf(1.5, rows), 25),
        "age": np.where(random.random(rows) < 0.05, np.nan, random.normal(40, 12, rows)),
        "spend": random.lognormal(size=rows),
    }


def errors(random: Generator, rows: int, rate: float) -> Arguments:
    label = random.random(rows) < 0.3
    return {"label": label, "prediction": label ^ (random.random(rows) < rate)}


def heavy_tails(random: Generator, rows: int) -> Arguments:
    return {"label": random.standard_t(2.5, rows), "prediction": np.zeros(rows), "metrics": "mse"}


def uneven_spread(random: Generator, rows: int) -> Arguments:
    features = features_of(random, rows)
    spread = np.where(features["device"] == 0, 5, 1) * np.where(features["shop"] == 0, 3, 1)
    return {"value": random.standard_normal(rows) * spread, "features": features}


def clustered(random: Generator, rows: int) -> Arguments:
    """Users have the features, and differ in their error rates."""
    user = random.integers(0, rows // 20, rows)
    features = {name: each[user] for name, each in features_of(random, rows // 20).items()}
    wrong = random.random(rows) < random.beta(0.5, 3, rows // 20)[user]
    return {"value": wrong, "lower_is_better": True, "cluster": user, "features": features}


def two_models(random: Generator, rows: int) -> Arguments:
    """Both models do badly in the same rows."""
    features = features_of(random, rows)
    chance = np.where(features["shop"] == 0, 0.5, 0.95)
    return {"value": {name: random.random(rows) < chance for name in "ab"}, "features": features}


NOISE: dict[str, Callable[[Generator, int], Arguments]] = {
    "10% errors": partial(errors, rate=0.1),
    "0.5% errors": partial(errors, rate=0.005),
    "95% errors": partial(errors, rate=0.95),
    "log-normal weights": lambda r, rows: (
        errors(r, rows, 0.1) | {"weight": r.lognormal(0, 1.5, rows)}
    ),
    "squared errors with heavy tails": heavy_tails,
    "equal means with uneven spread": uneven_spread,
    "clusters of 20 that share their features": clustered,
    "two equally good models": two_models,
}


def share_with_a_slice(make: Callable[[Generator, int], Arguments], rows: int, runs: int) -> float:
    def finds(seed: int) -> bool:
        random = np.random.default_rng(seed)
        arguments: Arguments = {"features": features_of(random, rows)} | make(random, rows)
        return bool(bm.find_slices(**arguments, resamples=0, seed=seed, device="cpu").found_slices)

    return float(np.mean(list(map(finds, range(runs)))))


def planted(rows: int, rate: float, runs: int) -> tuple[float, float, float]:
    """How often a slice of 5% comes first and is alone, and how often its interval then covers."""
    first, alone, covers = [], [], []
    for seed in range(runs):
        random = np.random.default_rng(seed)
        features = features_of(random, rows)
        is_weak = (features["shop"] == 2) & (features["device"] == 1)
        right = random.random(rows) >= np.where(is_weak, rate, 0.1)
        found = bm.find_slices(
            value=right, features=features, resamples=100, seed=seed
        ).found_slices
        first.append(bool(found) and found[0].slice == {"shop": "2", "device": "1"})
        alone.append(first[-1] and len(found) == 1)
        covers += [found[0].low <= 1 - rate <= found[0].high] if first[-1] else []
    return float(np.mean(first)), float(np.mean(alone)), float(np.mean(covers))


def rates(random: Generator, group: Any, shift: Any, base: float = 0.3) -> tuple[Arguments, Any]:
    label, truth = random.random(len(group)) < 0.4, base + shift
    prediction = random.random(len(group)) < truth[group]
    return {"label": label, "prediction": prediction, "metrics": "recall"}, truth


def odds(random: Generator, group: Any, shift: Any) -> tuple[Arguments, Any]:
    arguments, truth = rates(random, group, shift)
    return arguments | {"metrics": "equalized_odds"}, truth


def weighted(random: Generator, group: Any, shift: Any) -> tuple[Arguments, Any]:
    arguments, truth = rates(random, group, shift)
    return arguments | {"weight": random.lognormal(size=len(group))}, truth


def aucs(random: Generator, group: Any, shift: Any) -> tuple[Arguments, Any]:
    label, truth = random.random(len(group)) < 0.3, 0.85 - shift
    score = random.standard_normal(len(group)) + label * np.sqrt(2) * norm.ppf(truth)[group]
    return {"label": label, "score": score, "metrics": "roc_auc"}, truth


def skewed(random: Generator, group: Any, shift: Any) -> tuple[Arguments, Any]:
    truth = 1 + 5 * shift
    return {"value": random.exponential(truth[group]), "metrics": "mean"}, truth


def users(random: Generator, group: Any, shift: Any) -> tuple[Arguments, Any]:
    user, truth = np.arange(len(group)) // 5, 0.3 + shift
    chance = truth[group] + random.uniform(-0.3, 0.3, len(group))[user]
    return {"value": random.random(len(group)) < chance, "cluster": user, "metrics": "mean"}, truth


GAPS: dict[str, Callable[[Generator, Any, Any], tuple[Arguments, Any]]] = {
    "recall": rates,
    "recall of 3%": partial(rates, base=0.03),
    "equalized odds": odds,
    "weighted recall": weighted,
    "AUC": aucs,
    "mean of skewed values": skewed,
    "mean, in clusters of 5": users,
}
GROUPS = {
    "2 x 500": [500] * 2,
    "5 x 400": [400] * 5,
    "20 x 50": [50] * 20,
    "2,000, 200, 50, 20": [2000, 200, 50, 20],
}


def gap_coverage(name: str, sizes: list[int], gap: float, runs: int) -> tuple[float, float]:
    """That of the gap and of the ratio, if the last group differs from the others."""
    group = np.repeat(np.arange(len(sizes)), sizes)
    covers = []
    for seed in range(runs):
        shift = gap * (np.arange(len(sizes)) == len(sizes) - 1)
        arguments, truth = GAPS[name](np.random.default_rng(seed), group, shift)
        report = bm.evaluate(
            **arguments, slices=group, gaps=True, resamples=400, seed=seed, threads=1
        )
        found, ratio = report.gap(arguments["metrics"]), truth.min() / truth.max()
        if found.ratio is not None:
            covers.append(
                (
                    found.low <= np.ptp(truth) <= found.high,
                    found.ratio_low <= ratio <= found.ratio_high,
                )
            )
    return tuple(np.mean(covers, axis=0))


def print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def main(runs: int) -> None:
    print("| searches over noise that list a slice | 2,000 rows | 20,000 rows |\n|---|--:|--:|")
    for name, make in NOISE.items():
        print_row(name, *(f"{share_with_a_slice(make, rows, runs):.1%}" for rows in (2000, 20_000)))
    print(
        "\n| a planted slice | comes first | and alone | its interval covers |\n|---|--:|--:|--:|"
    )
    for rate in (0.17, 0.2, 0.3):
        print_row(f"{rate:.0%} errors", *(f"{each:.1%}" for each in planted(20_000, rate, runs)))
    print(f"\n| gap in | {' | '.join(GROUPS)} |\n|---|{'--:|' * len(GROUPS)}")
    for name in GAPS:
        cells = []
        for sizes in GROUPS.values():
            (equal, _), (apart, ratio) = (gap_coverage(name, sizes, gap, runs) for gap in (0, 0.15))
            cells.append(" / ".join(f"{100 * each:.1f}" for each in (equal, apart, ratio)))
        print_row(name, *cells)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1000)
