"""How often 95% intervals hold the true value, and 5% tests raise false alarms, by simulation.

    python -m bench.coverage.study ['ECE*' ...] [--data-sets 1000] [--first-seed 1]

Prints docs/coverage.csv. The whole study takes about half an hour on two cores.
"""

import argparse
import csv
import fnmatch
import multiprocessing
import sys
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from bench.coverage import data, formulas, trials
from bench.coverage import dependence as dependent
from bench.coverage.data import (
    class_scores,
    classes,
    clustered,
    probabilities,
    scores,
    weighted,
    with_options,
)
from bench.coverage.trials import Outcome, Trial, intervals

USUAL, PAIR = scores(0.5, 1.5, 1), scores(0.5, 1.5, 0.75, models=2)
RIVALS = scores(0.5, 1.5, 1, models=2, gain=0.2)
BINARY = "roc_auc,average_precision,f1,recall"
RARE = "roc_auc,average_precision,f1,tpr_at_fpr@0.01"
NEAR = "roc_auc,log_loss,f1,ks,tpr_at_fpr@0.1"
MACRO, AREAS = "f1,precision,recall", "average_precision,roc_auc"
SLICED = "roc_auc,accuracy,log_loss"
RANKED = "ndcg@10,mrr,map,hit_rate@5"
FORECAST = (
    "mean_error,pinball@0.9,rmsle,explained_variance,poisson_deviance,gamma_deviance,"
    "median_absolute_error"
)


def macro_areas(generator: data.Generator, rows: int) -> Trial:
    return intervals(generator, rows, AREAS, population=300_000)


def clusters(count: int, size: int, spread: float) -> Trial:
    return intervals(
        data.unequal_clusters(size, spread), count, "roc_auc,accuracy", population=100_000
    )


SCENARIOS: dict[str, Trial] = {
    **{f"balanced, {rows:,} rows": intervals(USUAL, rows, BINARY) for rows in (50, 200, 1500)},
    "condensed, balanced": intervals(USUAL, 35_000, BINARY, population=20_000_000),
    **{f"weights, {rows:,} rows": intervals(weighted(USUAL), rows, BINARY) for rows in (50, 700)},
    **{f"clusters, {rows}": intervals(clustered(USUAL), rows, BINARY) for rows in (50, 700)},
    "groups, 700": intervals(clustered(USUAL, "group"), 700, BINARY),
    **{
        f"condensed, {name}": intervals(
            generator, 35_000, BINARY, population=10_000_000, differences=kind
        )
        for name, generator, kind in (
            ("weights", weighted(USUAL), ""),
            ("clusters", clustered(USUAL), ""),
            ("two models", RIVALS, "real"),
        )
    },
    **{
        f"condensed, two models {apart} apart": intervals(
            scores(0.5, 1.5, 1, models=2, apart=apart), 35_000, AREAS, differences="null"
        )
        for apart in (0.1, 0.0001)
    },
    "3 classes, 200 rows": intervals(classes(3, 0.75), 200, MACRO),
    **{
        f"two models, {rows:,} rows": intervals(RIVALS, rows, BINARY, differences="real")
        for rows in (50, 200, 1500)
    },
    **{
        f"{count} positives": intervals(scores(count / 2000, 1.5, 2.5), 2000, RARE)
        for count in (10, 25, 50, 250)
    },
    "10 positives, skewed": intervals(scores(0.005, 1.5, 3, "skewed"), 2000, RARE),
    "25 positives, AUC 0.98": intervals(scores(0.0125, 3, 2.5), 2000, RARE),
    "25 positives, ties, weights": intervals(
        weighted(scores(0.0125, 1.5, 2.5, "tied")), 2000, RARE
    ),
    "two models, 25 positives": intervals(
        scores(0.0125, 1.5, 2.5, models=2, gain=0.2), 2000, RARE, differences="real"
    ),
    "ECE, calibrated, 1,000 rows": intervals(probabilities(1), 1000, "ece,ece@3,ece@50", 0),
    "ECE, calibrated, 20,000 rows, condensed": intervals(
        with_options(probabilities(1), condense=True), 20_000, "ece", 0
    ),
    "ECE, calibrated, rare positives": intervals(probabilities(1, -4), 2000, "ece", 0),
    "ECE, calibrated, weights, clusters": intervals(
        clustered(weighted(probabilities(1))), 1000, "ece", 0
    ),
    **{
        f"ECE, slope {slope}, {rows:,} rows": intervals(
            probabilities(slope), rows, "ece", population=10_000_000
        )
        for slope, rows in ((1.1, 1000), (1.1, 5000), (1.5, 1000), (1.5, 5000))
    },
    "ECE, two calibrated models": intervals(
        probabilities(1, coarse_rival=True), 5000, "ece", differences="null"
    ),
    "KS, no skill": intervals(scores(0.5, 0, 0), 1000, "ks", 0),
    "KS, no skill, weights, clusters": intervals(
        clustered(weighted(scores(0.2, 0, 0))), 1000, "ks", 0
    ),
    **{
        f"KS, shift {shift}, {shape}": intervals(scores(0.5, shift, 0, shape), 1000, "ks")
        for shift in (0.2, 1)
        for shape in ("normal", "skewed", "tied")
    },
    "KS, shift 1, 10,000 rows": intervals(scores(0.5, 1, 0), 10_000, "ks", population=10_000_000),
    "macro, 20 classes x 100": intervals(classes(20, 0.7), 2000, MACRO),
    "macro, 300 classes x 5": intervals(classes(300, 0.7), 1500, MACRO),
    "macro, 1,000 classes x 10": intervals(classes(1000, 0.7), 10_000, "f1"),
    "macro, 100 classes x 10, accuracy 0.3": intervals(classes(100, 0.3), 1000, MACRO),
    "macro, 100 classes x 10, accuracy 0.98": intervals(classes(100, 0.98), 1000, MACRO),
    "macro, 200 classes, Zipf": intervals(classes(200, 0.7, exponent=1), 3000, MACRO),
    "macro, 100 classes x 10, weights, clusters": intervals(
        clustered(weighted(classes(100, 0.7))), 1000, MACRO
    ),
    "macro, two models": intervals(classes(100, 0.5, 0.9), 1000, "f1", differences="real"),
    "macro, two equal models": intervals(classes(100, 0.7, 0.7), 1000, "f1", differences="null"),
    "macro areas, 60 classes x 5": macro_areas(class_scores(60, 2), 300),
    "macro areas, 30 classes x 10, skewed": macro_areas(class_scores(30, 2, shape="skewed"), 300),
    "macro areas, 30 classes x 10, weak, ties": macro_areas(
        class_scores(30, 0.7, shape="tied"), 300
    ),
    "macro areas, 30 classes x 10, strong": macro_areas(class_scores(30, 3.5), 300),
    "macro areas, 30 classes, Zipf, weights": macro_areas(weighted(class_scores(30, 2, 1)), 500),
    "macro areas, 30 classes x 100, condensed": macro_areas(
        with_options(class_scores(30, 2), condense=True), 3000
    ),
    "macro areas, 12 classes x 80": macro_areas(class_scores(12, 2), 960),
    **{
        f"{law} errors, {rows:,} rows": intervals(
            data.errors(law), rows, "mae,rmse,r2", population=20_000_000
        )
        for law, rows in (
            ("normal", 1000),
            ("t5", 1000),
            ("t3", 1000),
            ("t3", 10_000),
            ("log-normal", 1000),
        )
    },
    "rare blunders": intervals(data.blunders, 2000, "log_loss,brier"),
    "weights, log-normal 1.5": intervals(weighted(USUAL, 1.5), 3000, BINARY),
    "weights, Pareto": intervals(weighted(USUAL, 0), 3000, BINARY, population=10_000_000),
    "weights, Pareto, heavy rows harder": intervals(data.heavy_and_hard, 5000, "accuracy", 0.71448),
    **{
        f"weights, recall {recall}": intervals(weighted(scores(0.5, shift, 0)), 1500, "recall")
        for recall, shift in ((0.99, 2.33), (0.998, 2.88))
    },
    "clusters, recall 0.995": intervals(clustered(scores(0.5, 2.58, 0)), 1000, "recall"),
    "clusters, 10 equal": clusters(10, 30, 0),
    "clusters, 30 unequal": clusters(30, 30, 1),
    "clusters, 300 unequal": clusters(300, 8, 1.5),
    "clusters, 30 unequal, two models": intervals(
        data.unequal_clusters(30, 1), 30, "roc_auc,accuracy", differences="null"
    ),
    **{
        f"two models {apart} apart": intervals(
            scores(0.3, 1.5, 1, models=2, apart=apart), 1000, NEAR, differences="null"
        )
        for apart in (0.01, 0.001)
    },
    **{
        f"disagreements, {fixed} to {broken}": intervals(
            data.disagreements(fixed / 2000, broken / 2000),
            2000,
            "accuracy",
            (fixed - broken) / 2000,
            differences="real",
        )
        for fixed, broken in ((1, 0), (4, 1), (20, 5))
    },
    **{
        f"two models in {count} slices of {size}": trials.sliced_comparisons(
            PAIR, count, size, SLICED
        )
        for count, size in ((50, 10), (30, 30), (20, 100))
    },
    "two models in 50 slices of 10, weights": trials.sliced_comparisons(
        weighted(PAIR), 50, 10, SLICED
    ),
    **{
        f"weak slices, {count} of {size}, {metrics}": trials.weak_slices(
            USUAL, count, size, metrics
        )
        for count, size in ((50, 10), (20, 100))
        for metrics in ("roc_auc", "all")
    },
    "weak slices, rare positives": trials.weak_slices(scores(0.05, 2, 2), 30, 60, "default"),
    "weak slices, weights, clusters": trials.weak_slices(
        clustered(weighted(USUAL)), 30, 20, "default"
    ),
    "weak slices, 20 classes": trials.weak_slices(classes(20, 0.7), 20, 50, "default"),
    **{
        f"weak slices, {law} errors": trials.weak_slices(data.errors(law), 30, 30, "default")
        for law in ("normal", "log-normal")
    },
    "drift of AUC, 10 windows": trials.drift(USUAL, 1000, 100, 10, "roc_auc"),
    "drift of ECE": trials.drift(probabilities(1), 10_000, 1000, 1, "ece"),
    "drift of macro F1": trials.drift(classes(100, 0.7), 3000, 500, 1, "f1"),
    "drift of RMSE, log-normal": trials.drift(data.errors("log-normal"), 500, 5000, 1, "rmse"),
    **{
        f"drift of {metric.upper()}, log-normal, 12 windows": trials.drift(
            data.errors("log-normal"), 3000, 150, 12, metric
        )
        for metric in ("mae", "rmse")
    },
    **{f"drift noise, {rows} rows": trials.drift_noise(5000, rows) for rows in (50, 250)},
    **{
        f"floor of {level} on {metric}": trials.floors(probabilities(1), 1500, metric, level)
        for metric, level in (
            ("precision", 0.7),
            ("precision", 0.9),
            ("recall", 0.9),
            ("recall", 0.99),
        )
    },
    "floor on precision, weights, clusters": trials.floors(
        clustered(weighted(probabilities(1))), 1000, "precision", 0.7
    ),
    "floor on recall, weights, clusters": trials.floors(
        clustered(weighted(probabilities(1))), 1000, "recall", 0.9
    ),
    **{
        f"cross-validation, {count} features": trials.cross_validation(500, count, effect)
        for count, effect in ((5, 0.5), (100, 0.04))
    },
    **{
        f"benchmark, {count} problems x 10, skill {skill}": intervals(
            data.answers([skill], 10), count, "mean,pass@5", population=400_000
        )
        for count, skill in ((30, 0), (164, 0), (164, -6))
    },
    **{
        f"ranking, {count} queries, {share:.0%} relevant": intervals(
            data.queries(share, 1.5), count, RANKED, population=200_000
        )
        for count, share in ((25, 0.3), (50, 0.05), (500, 0.05))
    },
    "ranking, 50 queries, equal models": intervals(
        data.queries(0.1, 1.5, 2), 50, RANKED, differences="null"
    ),
    "leaderboard, 8 equal models x 200": trials.leaderboards([0] * 8, 200),
    "leaderboard, 8 close models x 800": trials.leaderboards([0, 0, 0, 0.1, 0.2, 0.2, 0.5, 1], 800),
    **{
        f"forecasts, {rows:,} rows": intervals(data.forecasts, rows, FORECAST)
        for rows in (100, 1000)
    },
    **{f"verification, {rows:,} rows": intervals(USUAL, rows, "eer,iou") for rows in (50, 1000)},
    "verification, weights, clusters": intervals(clustered(weighted(USUAL)), 700, "eer,iou"),
}
# The bias factors in interval_method.cpp were fitted to the scenarios above, and not to these.
HELD_OUT: dict[str, Trial] = {
    **{
        f"mean, {law}, {rows} rows": intervals(data.values(law), rows, "mean")
        for law, rows in (
            ("normal", 2),
            ("normal", 20),
            ("uniform", 4),
            ("uniform", 60),
            ("gamma 0.3", 50),
            ("Weibull 0.5", 100),
            ("Poisson 0.2", 40),
            ("marks 0 or 10", 25),
            ("ratings", 30),
            ("near 1", 40),
        )
    },
    **{
        f"mean, {law}, {name}": intervals(change(data.values(law)), rows, "mean")
        for law, rows in (("Weibull 0.5", 300), ("ratings", 100))
        for name, change in (
            ("weights", weighted),
            ("clusters", clustered),
            ("condensed", lambda each: with_options(each, condense=True)),
        )
    },
    "mean, 150 users, 1% fail": intervals(data.failing_users(30, 0.01), 150, "mean", 0.99 * 0.997),
    "mean, 600 users, 0.3% fail": intervals(data.failing_users(8, 0.003), 600, "mean", 0.997**2),
    "clusters, 4 equal": clusters(4, 40, 0),
    "bias, KS, shift 0.5, 400 rows": intervals(scores(0.15, 0.5, 0, "skewed"), 400, "ks"),
    "bias, ECE, slope 0.7, 2,500 rows": intervals(
        probabilities(0.7, 0.5), 2500, "ece@8", population=10_000_000
    ),
    "bias, macro, 40 classes x 8": intervals(classes(40, 0.55), 320, MACRO),
    "bias, macro, 500 classes, Zipf 0.6": intervals(classes(500, 0.85, exponent=0.6), 6000, MACRO),
    "bias, macro areas, 20 classes x 15": macro_areas(class_scores(20, 1.3, 0.4), 300),
    **{
        f"time, errors {memory}": intervals(
            dependent.forecasts(memory), 1000, "mae,rmse,mean_error"
        )
        for memory in ("none", "AR 0.7", "AR 0.9", "MA 12", "weekly")
    },
    **{
        f"time, errors {memory}, two models": intervals(
            dependent.forecasts(memory, 2), 1000, "mae", differences="null"
        )
        for memory in ("none", "AR 0.7", "AR 0.9", "weekly")
    },
    "time, errors AR 0.98 in noise": intervals(
        dependent.forecasts("AR 0.98", noise=2), 5000, "mae,mean_error"
    ),
    "time, errors AR 0.9, weights": intervals(weighted(dependent.forecasts("AR 0.9")), 1000, "mae"),
    "time, errors AR 0.9, condensed": intervals(
        dependent.forecasts("AR 0.9"), 40_000, "mae", np.sqrt(2 / np.pi)
    ),
    "time, 200 days x 20": intervals(dependent.days("AR 0.7", 20), 4000, SLICED),
    "time, 200 days x 20, users": intervals(
        dependent.days("AR 0.7", 20, rows_a_user=40), 4000, SLICED
    ),
    "time, 200 days x 20, two models": intervals(
        dependent.days("AR 0.7", 20, 2), 4000, SLICED, differences="null"
    ),
    **{
        f"time, {days} days x 20, two models": intervals(
            dependent.days("AR 0.7", 20, 2), 20 * days, "roc_auc", differences="null"
        )
        for days in (14, 30, 60)
    },
    "time, drift, 10 windows": trials.drift(dependent.forecasts("AR 0.9"), 5000, 500, 10, "mae"),
    **{
        f"runs, {count} of spread {spread}": intervals(
            dependent.training_runs([count], spread), 500, "mean", 0
        )
        for count, spread in ((2, 0.15), (3, 0.05), (3, 0.5), (5, 0.15))
    },
    **{
        f"runs, {first} against {second}": intervals(
            dependent.training_runs([first, second], 0.3, True),
            500,
            "roc_auc,accuracy",
            differences="null",
        )
        for first, second in ((3, 3), (2, 6))
    },
    "verdict, three slicings": trials.verdicts(USUAL, 1500, 2, 3, 10),
    "verdict, two models": trials.verdicts(PAIR, 1500, 2, 5),
    "verdict, two models, weights, clusters": trials.verdicts(clustered(weighted(PAIR)), 500, 2, 5),
    "verdict, five models": trials.verdicts(
        scores(0.5, 1.5, 0.75, models=5), 800, 4, metrics=SLICED
    ),
    "verdict, 8 classes": trials.verdicts(classes(8, 0.7), 1500, 2, 6),
    "verdict, t5 errors": trials.verdicts(data.errors("t5"), 1500, 2, 12),
    "verdict, time": trials.verdicts(dependent.days("AR 0.7", 20, 2), 2000, 3, metrics=SLICED),
    "verdict, runs": trials.verdicts(dependent.training_runs([3, 3], 0.15), 500, 2, 4),
    "verdict, 12 players": trials.verdicts(dependent.battles(12, 1), 600),
    "verdict, 3 players, partly condensed": trials.verdicts(
        dependent.battles(3, 2), 45_000, resamples=200
    ),
}
SCENARIOS |= HELD_OUT | formulas.SCENARIOS


class Rates(NamedTuple):
    is_test: bool
    failed: float
    silent: float  # The share of the data sets with a failure and no warning.
    warned: float
    width: float


def outcomes_of(scenario: str, seed: int) -> Iterator[Outcome]:
    return SCENARIOS[scenario](np.random.default_rng([seed, len(scenario)]))


def rates(scenario: str, seeds: range) -> dict[str, Rates]:
    by_name: dict[str, list[Outcome]] = defaultdict(list)
    for seed in seeds:
        for outcome in outcomes_of(scenario, seed):
            by_name[outcome.name].append(outcome)
    found = {}
    for name, outcomes in by_name.items():
        failed, warned, width = np.array([each[2:] for each in outcomes], float).T
        silent = np.mean(failed * (1 - warned))
        found[name] = Rates(
            outcomes[0].is_test, failed.mean(), silent, warned.mean(), float(np.median(width))
        )
    return found


HEADER = ("scenario", "quantity", "covers", "false_alarms", "fails_unwarned", "warned", "width")


def rows_of(scenario: str, seeds: range) -> list[tuple[str, ...]]:
    """All but the median width are percentages of the data sets."""
    rows: list[tuple[str, ...]] = []
    for name, rate in rates(scenario, seeds).items():
        covers, fails, silent, warned = (
            f"{100 * share:.1f}"
            for share in (1 - rate.failed, rate.failed, rate.silent, rate.warned)
        )
        own = (
            ("", fails, silent, warned, "")
            if rate.is_test
            else (covers, "", silent, warned, f"{rate.width:.4g}")
        )
        rows.append((scenario, name, *own))
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", default=["*"])
    parser.add_argument("--data-sets", type=int, default=1000)
    parser.add_argument("--first-seed", type=int, default=1)
    options = parser.parse_args()
    names = [
        name for name in SCENARIOS if any(fnmatch.fnmatch(name, each) for each in options.patterns)
    ]
    seeds = range(options.first_seed, options.first_seed + options.data_sets)
    table = csv.writer(sys.stdout, lineterminator="\n")
    table.writerow(HEADER)
    with multiprocessing.Pool() as pool:
        for rows in pool.imap(partial(rows_of, seeds=seeds), names):
            table.writerows(rows)
            sys.stdout.flush()


if __name__ == "__main__":
    main()
