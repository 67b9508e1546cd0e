"""How often the intervals of `best_threshold` hold the population's values.

Scores are calibrated, so the best threshold is known.
"""

from typing import Any

import numpy as np
from scipy import special, stats

import bulkmetrics as bm

DATA_SETS = 1000
SETTINGS = [(200, -1.5, 5), (2000, -1.5, 5), (2000, -1.5, 1), (2000, -6, 20), (300, -4, 1)]
POPULATION = stats.norm.ppf((np.arange(10**6) + 0.5) / 10**6)


def true_values(rows: int, score: Any, cost_fn: float) -> dict[str, float]:
    """From the population's rising scores, each of which is its row's chance of being positive."""
    cost = rows * np.minimum(1 - score, cost_fn * score).mean()
    hits = np.cumsum(score[::-1])
    return {
        "threshold": 1 / (1 + cost_fn),
        "cost": cost,
        "saving": rows * np.where(score >= 0.5, 1 - score, cost_fn * score).mean() - cost,
        "f1": np.max(2 * hits / (hits[-1] + np.arange(1, len(hits) + 1))),
    }


def covers(
    rows: int, centre: float, cost_fn: float, truth: dict[str, float], seed: int
) -> list[bool]:
    random = np.random.default_rng(seed)
    score = special.expit(centre + 2 * random.normal(size=rows))
    data = {"label": random.random(rows) < score, "score": score, "seed": seed, "figures": False}
    by_cost, by_f1 = bm.best_threshold(cost_fn=cost_fn, **data), bm.best_threshold(beta=1, **data)
    results = [(by_f1 if metric == "f1" else by_cost).get(metric) for metric in truth]
    return [each.low <= truth[each.metric] <= each.high for each in results]


def main() -> None:
    print("| rows | μ | positives | `cost_fn` | `threshold` | `cost` | `saving` | `f1` |")
    print("|--:" * 8 + "|")
    for rows, centre, cost_fn in SETTINGS:
        score = special.expit(centre + 2 * POPULATION)
        truth = true_values(rows, score, cost_fn)
        shares = np.mean(
            [covers(rows, centre, cost_fn, truth, seed) for seed in range(DATA_SETS)], 0
        )
        cells = " | ".join(f"{share:.0%}" for share in shares)
        print(f"| {rows:,} | {centre} | {rows * score.mean():.0f} | {cost_fn} | {cells} |")


if __name__ == "__main__":
    main()
