"""Sets the coverage and width of condensed intervals beside those of per-row ones.

Each slice of a call is one data set, so the slices have the sizes from which `auto` condenses them.
"""

import argparse
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

import bulkmetrics as bm

Columns = dict[str, Any]
Maker = Callable[[np.random.Generator, int], Columns]
BINARY = "roc_auc,average_precision,partial_auc@0.1,tpr_at_fpr@0.05,f1,log_loss"
POPULATION = 6_000_000
ROWS_IN_CALL = 100_000


@dataclass(frozen=True)
class Scenario:
    rows: int
    make: Maker
    options: dict[str, Any] = field(default_factory=lambda: {"metrics": BINARY, "logits": True})


def two_models(share: float = 0.3, signal: float = 1.5, units: Maker | None = None) -> Maker:
    """`units` gives weights or clusters. Heavy rows are harder, and clusters differ in skill."""

    def make(random: np.random.Generator, rows: int) -> Columns:
        columns = units(random, rows) if units else {}
        label = random.random(rows) < share
        lift = np.full(rows, signal)
        if "cluster" in columns:
            lift += 0.7 * random.standard_normal(rows)[columns["cluster"]]
        if "weight" in columns:
            lift -= 0.3 * (columns["weight"] > 2)
        noise, own = random.standard_normal((2, rows))
        first = noise + lift * (label - 0.5)
        return columns | {"label": label, "a": first, "b": first + 0.5 * own}

    return make


def log_normal(spread: float) -> Maker:
    return lambda random, rows: {"weight": random.lognormal(0, spread, rows)}


def pareto(random: np.random.Generator, rows: int) -> Columns:
    return {"weight": 1 + random.pareto(2.2, rows)}


def zipf(exponent: float, size: int = 4) -> Maker:
    def make(random: np.random.Generator, rows: int) -> Columns:
        shares = np.arange(1.0, rows // size) ** -exponent
        return {"cluster": random.choice(len(shares), rows, p=shares / shares.sum())}

    return make


def errors(law: Callable[[np.random.Generator, int], Any]) -> Maker:
    def make(random: np.random.Generator, rows: int) -> Columns:
        label, error = random.lognormal(1, 0.5, rows), law(random, rows)
        return {
            "label": label,
            "a": label + error,
            "b": label + 0.9 * error + random.normal(0, 0.3, rows),
        }

    return make


def classes(count: int, exponent: float) -> Maker:
    def make(random: np.random.Generator, rows: int) -> Columns:
        shares = np.arange(1.0, count + 1) ** -exponent
        label = random.choice(count, rows, p=shares / shares.sum())
        logits = random.standard_normal((rows, count), np.float32)
        logits[np.arange(rows), label] += 2
        return {"label": label, "class_scores": logits}

    return make


REGRESSION = {"task": "regression", "metrics": "mae,rmse,r2"}
MACRO = {"metrics": "roc_auc,average_precision,log_loss", "average": "macro", "logits": True}
BCA = {"metrics": BINARY, "logits": True, "interval": "bca"}
SCENARIOS = {
    "30% positives": Scenario(600, two_models()),
    "10% positives": Scenario(1000, two_models(0.1)),
    "3% positives": Scenario(1000, two_models(0.03)),
    "3% positives, a weak model": Scenario(3000, two_models(0.03, 0.4)),
    "1% positives": Scenario(8000, two_models(0.01, 2.5)),
    "AUC 0.99": Scenario(1000, two_models(signal=3.3)),
    "AUC 0.999": Scenario(4000, two_models(signal=4.37)),
    "log-normal weights": Scenario(1000, two_models(units=log_normal(1))),
    "wide log-normal weights": Scenario(3000, two_models(units=log_normal(1.7))),
    "Pareto weights": Scenario(2000, two_models(units=pareto)),
    "clusters of 10": Scenario(1000, two_models(units=zipf(0, 10))),
    "Zipf clusters, exponent 0.7": Scenario(3000, two_models(units=zipf(0.7))),
    "Zipf clusters, exponent 1": Scenario(5000, two_models(units=zipf(1))),
    "BCa, 10% positives": Scenario(1000, two_models(0.1), BCA),
    "normal errors": Scenario(
        600, errors(lambda random, rows: random.normal(size=rows)), REGRESSION
    ),
    "errors of t3": Scenario(
        2000, errors(lambda random, rows: random.standard_t(3, rows)), REGRESSION
    ),
    "log-normal errors": Scenario(
        2000, errors(lambda random, rows: random.lognormal(0, 1, rows)), REGRESSION
    ),
    "rare blunders": Scenario(
        3000,
        errors(
            lambda random, rows: random.normal(size=rows) * (1 + 29 * (random.random(rows) < 0.002))
        ),
        REGRESSION,
    ),
    "5 classes": Scenario(600, classes(5, 0), MACRO),
    "20 Zipf classes": Scenario(2000, classes(20, 1), MACRO),
}


def arguments_of(scenario: Scenario, random: np.random.Generator, data_sets: int) -> Columns:
    parts = [scenario.make(random, scenario.rows) for _ in range(data_sets)]
    columns: Columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    number = np.arange(data_sets).repeat(scenario.rows)
    if "cluster" in columns:
        columns["cluster"] += number * scenario.rows
    if "a" in columns:
        output = "prediction" if "task" in scenario.options else "score"
        columns[output] = {name: columns.pop(name) for name in "ab"}
    return columns | scenario.options | {"slices": {"data_set": number}, "figures": False}


def records_of(report: bm.Report) -> list[tuple[str, Any]]:
    """Those of the first model and of the differences."""
    first = report.results[0].model
    own = [(each.metric, each) for each in report.results if each.model == first]
    return own + [(f"difference in {each.metric}", each) for each in report.comparisons]


def outcomes(
    scenario: Scenario, data_sets: int, seed: int, condense: Any = "auto"
) -> dict[str, Any]:
    """For each quantity and data set: is it condensed, does each cover, and the widths' ratio."""
    random = np.random.default_rng(seed)
    population = arguments_of(scenario, random, POPULATION // scenario.rows)
    population.update(slices=None, cluster=None, resamples=0)
    whole = bm.evaluate(**population)
    truth = {name: each.value for name, each in records_of(whole)}
    found = defaultdict(list)
    in_call = max(ROWS_IN_CALL // scenario.rows, 32)
    for call in range(-(-data_sets // in_call)):
        arguments = arguments_of(scenario, random, in_call)
        arguments["seed"] = call
        both = (records_of(bm.evaluate(**arguments, condense=each)) for each in (condense, False))
        for (name, own), (_, other) in zip(*both, strict=True):
            if own.slice and other.high > other.low:
                covers = [each.low <= truth[name] <= each.high for each in (own, other)]
                found[name].append(
                    (own.condensed, *covers, (own.high - own.low) / (other.high - other.low))
                )
    return {name: np.array(rows, float) for name, rows in found.items()}


def print_row(name: str, found: dict[str, Any]) -> None:
    means = {quantity: 100 * rows.mean(axis=0) for quantity, rows in found.items()}
    condensed, own, other, _ = np.mean(list(means.values()), axis=0)
    worst = min(means, key=lambda quantity: means[quantity][1] - means[quantity][2])
    widths = [np.median(rows[:, 3]) for rows in found.values()]
    cells = [
        f"{name}, {SCENARIOS[name].rows:,} rows",
        f"{condensed:.0f}",
        f"{own:.1f}",
        f"{other:.1f}",
        f"{means[worst][2] - means[worst][1]:.1f} ({worst})",
        f"{min(widths):.2f} to {max(widths):.2f}",
    ]
    print("|", " | ".join(cells), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-sets", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("scenarios", nargs="*", default=list(SCENARIOS), help="by default all")
    arguments = parser.parse_args()
    print("| each slice | condensed, % | cover, % | per row, % | largest loss, points | width |")
    print("|---|--:|--:|--:|---|---|")
    for name in arguments.scenarios:
        print_row(name, outcomes(SCENARIOS[name], arguments.data_sets, arguments.seed))


if __name__ == "__main__":
    main()
