"""Scenarios for formulas, suites, rare events, budgets and relative changes."""

from typing import Any

import numpy as np

from bench.coverage import trials
from bench.coverage.data import Columns, Generator, clustered, probabilities, scores, weighted
from bench.coverage.trials import Trial, intervals

RATIO = {"wer": "sum(errors) / sum(words)"}
SKEWED = {
    "total": "1000 * mean(cost)",
    "root": "sqrt(mean(cost^2))",
    "per_word": "sum(cost) / sum(words)",
}
QUANTILES = {f"p{100 * share:g}": f"quantile(cost, {share})" for share in (0.5, 0.95, 0.99)}
BUDGETS = "recall@1%,precision@2%,lift@10%"


def utterances(rate: float, spread: float = 0.7) -> Generator:
    """Lengths and costs are log-normal, and each utterance has an error rate of its own."""

    def draw(random: np.random.Generator, rows: int) -> Columns:
        words = np.ceil(random.lognormal(2, 0.7, rows)).astype(int)
        errors = random.binomial(words, random.beta(0.5, 0.5 / rate - 0.5, rows))
        return {
            "data": {"words": words, "errors": errors, "cost": random.lognormal(0, spread, rows)}
        }

    return draw


def two_systems(random: np.random.Generator, rows: int) -> Columns:
    cost = random.lognormal(0, 0.7, rows)
    return {"value": {"m0": cost, "m1": 0.9 * cost * random.lognormal(0, 0.3, rows)}}


def in_groups(generator: Generator, size: int) -> Generator:
    return lambda random, rows: generator(random, rows) | {"group": np.arange(rows) // size}


def suite(sizes: list[int], lead: float = 0) -> Generator:
    """The tasks have these shares of the questions, and accuracies from 0.3 to 0.95."""

    def draw(random: np.random.Generator, rows: int) -> Columns:
        task = np.arange(len(sizes)).repeat(np.array(sizes) * rows // sum(sizes))
        rate, luck = np.linspace(0.3, 0.95, len(sizes))[task], random.random(len(task))
        other = np.where(random.random(len(task)) < 0.5, luck, random.random(len(task)))
        models: dict[str, Any] = {"m0": luck < rate, "m1": other < rate + lead}
        return {"value": models, "slices": {"task": task}, "macro_over": "task"}

    return draw


SCENARIOS: dict[str, Trial] = {
    **{
        f"ratio, {rows:,} rows": intervals(utterances(0.1), rows, RATIO) for rows in (30, 300, 3000)
    },
    "ratio, rare errors": intervals(utterances(0.003), 300, RATIO),
    "ratio, weights, clusters": intervals(clustered(weighted(utterances(0.1))), 300, RATIO),
    "ratio, condensed": intervals(utterances(0.1), 35_000, RATIO, population=20_000_000),
    **{
        f"skewed terms, spread {spread}, {rows:,} rows": intervals(
            utterances(0.1, spread), rows, SKEWED, population=10_000_000
        )
        for spread, rows in ((0.7, 60), (1, 300), (1.5, 3000))
    },
    **{
        f"quantiles, {rows:,} rows": intervals(utterances(0.1), rows, QUANTILES)
        for rows in (50, 300, 3000)
    },
    "quantiles, weights, clusters": intervals(clustered(weighted(utterances(0.1))), 500, QUANTILES),
    "quantiles, two models": intervals(
        two_systems, 500, {"p95": "quantile(value, 0.95)"}, differences="real"
    ),
    "mean of 40 groups": intervals(
        in_groups(utterances(0.1), 5), 200, {"each": "group_mean(sum(errors) / sum(words))"}
    ),
    **{
        f"profit, {count} positives": intervals(
            scores(count / 2000, 1.5, 2), 2000, {"profit": "(40 * tp - fp) / rows", "gini": None}
        )
        for count in (15, 200)
    },
    **{
        f"budgets, {count} positives": intervals(
            scores(count / 5000, 1.5, 2), 5000, BUDGETS, population=6_000_000
        )
        for count in (15, 100, 1000)
    },
    "budgets, ties, weights, clusters": intervals(
        clustered(weighted(scores(0.05, 1.5, 2, "tied"))), 3000, BUDGETS
    ),
    "budgets, a nearly pure top": intervals(
        scores(0.4, 1.5, 1.6), 3000, BUDGETS, population=6_000_000
    ),
    "budgets, two models": intervals(
        scores(0.03, 1.5, 2, models=2, gain=0.2),
        4000,
        BUDGETS,
        differences="real",
        population=6_000_000,
    ),
    "budgets, condensed": intervals(scores(0.03, 1.5, 2), 40_000, BUDGETS, population=20_000_000),
    **{
        f"rare events, slope {slope}, {rows:,} rows": intervals(
            probabilities(slope, -6), rows, "calibration_ratio,ace", population=20_000_000
        )
        for slope, rows in ((0.9, 2000), (0.9, 20_000), (1.2, 20_000))
    },
    "rare events, calibrated": intervals(probabilities(1, -6), 10_000, "ace", 0),
    "rare events, findings": trials.true_probabilities(probabilities(1, -6), 20_000),
    "figures, rare events": trials.figures(probabilities(1, -5), 5000),
    "figures, weights, clusters": trials.figures(clustered(weighted(probabilities(1, -3))), 2000),
    "suite, 57 tasks of 20": intervals(suite([1] * 57), 1140, "mean"),
    "suite, 100 tasks of 4": intervals(suite([1] * 100), 400, "mean"),
    "suite, uneven tasks": intervals(suite([200, 20, 2, 1]), 2230, "mean"),
    "suite, two equal models": intervals(suite([200, 20, 2, 1]), 2230, "mean", differences="null"),
    **{
        f"relative, {rows:,} rows": intervals(two_systems, rows, "mean", differences="relative")
        for rows in (30, 1000)
    },
    "relative, 25 positives": intervals(
        scores(0.0125, 1.5, 2.5, models=2, gain=0.2),
        2000,
        "average_precision,log_loss",
        differences="relative",
    ),
    "relative, suite": intervals(suite([20, 5, 2, 1], 0.04), 560, "mean", differences="relative"),
}
