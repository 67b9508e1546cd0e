"""The kinds of trial in the coverage study. Each simulates one data set, and says what happened."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtr

import bulkmetrics as bm
from bench.coverage.data import Columns, Generator, answers, scores

ONE_THREAD: dict[str, Any] = {"device": "cpu", "threads": 1}
# These warnings say nothing about how far an interval can be trusted.
_OTHER_WARNINGS = {"macro_micro_gap", "absent_classes", "groups_resampled", "floor_may_be_missed"}


class Outcome(NamedTuple):
    name: str
    is_test: bool
    failed: bool  # An interval missed the true value, or a test raised an alarm.
    warned: bool
    width: float = np.nan


Trial = Callable[[np.random.Generator], Iterator[Outcome]]


def _is_warned(report: bm.Report) -> bool:
    return any(each["code"] not in _OTHER_WARNINGS for each in report.warnings)


def _interval(name: str, record: Any, truth: float, report: bm.Report) -> Iterator[Outcome]:
    if not np.isnan(record.low):
        missed = not record.low - 1e-12 <= truth <= record.high + 1e-12
        yield Outcome(name, False, missed, _is_warned(report), record.high - record.low)


def _test(name: str, alarm: Any, report: bm.Report) -> Outcome:
    return Outcome(name, True, bool(alarm), _is_warned(report))


def intervals(
    generator: Generator,
    rows: int,
    metrics: str | dict[str, Any],
    truth: float | None = None,
    population: int = 2_000_000,
    differences: str = "",
) -> Trial:
    """True values are those of a large `population`, unless they all equal `truth`.

    If `differences` is "null" or "real", the two models' difference is judged in place of values.
    If it is "relative", that difference is taken as a share of the first model's value.
    """

    @cache
    def true_value(metric: str) -> float:
        if truth is not None or differences == "null":
            return truth or 0
        return float(record(whole(), metric).value)

    @cache
    def whole() -> bm.Report:
        columns = generator(np.random.default_rng(0), population)
        return bm.evaluate(**columns, metrics=metrics, resamples=0, **ONE_THREAD)

    def record(report: bm.Report, metric: str) -> Any:
        if differences == "relative":
            own = report.comparison(metric)
            return replace(own, value=own.relative, low=own.relative_low, high=own.relative_high)
        return report.comparison(metric) if differences else report.get(metric)

    def trial(random: np.random.Generator) -> Iterator[Outcome]:
        seed = int(random.integers(2**32))
        report = bm.evaluate(**generator(random, rows), metrics=metrics, seed=seed, **ONE_THREAD)
        for metric in metrics.split(",") if isinstance(metrics, str) else metrics:
            yield from _interval(metric, record(report, metric), true_value(metric), report)
            if differences == "null":
                yield _test(f"{metric} test", report.comparison(metric).p_value < 0.05, report)

    return trial


def figures(generator: Generator, rows: int) -> Trial:
    """The first decile and the highest bin of the reliability curve, for calibrated scores."""

    @cache
    def recall() -> float:
        columns = generator(np.random.default_rng(0), 4_000_000)
        return bm.evaluate(**columns, metrics="recall@10%", resamples=0).results[0].value

    def trial(random: np.random.Generator) -> Iterator[Outcome]:
        report = bm.evaluate(**generator(random, rows), metrics="brier", figures=True, **ONE_THREAD)
        decile, bins = report.gains()[0], report.reliability()
        limits = SimpleNamespace(low=decile.recall_low, high=decile.recall_high)
        yield from _interval("first decile", limits, recall(), report)
        for name, place in (("lowest bin", 0), ("highest bin", -1)):
            limits = SimpleNamespace(low=bins["low"][place], high=bins["high"][place])
            yield from _interval(name, limits, bins["predicted"][place], report)

    return trial


def true_probabilities(generator: Generator, rows: int) -> Trial:
    """Do the report, drift or the search find fault with probabilities that are right?"""

    def trial(random: np.random.Generator) -> Iterator[Outcome]:
        tables = [generator(random, rows) for _ in range(2)]
        before, now = ({"y": each["label"], "p": each["score"]["m0"]} for each in tables)
        now |= {"part": random.integers(0, 8, rows), "band": (now["p"] > np.median(now["p"])) * 1}
        options: dict[str, Any] = {"label": "y", "score": "p", "resamples": 200, **ONE_THREAD}
        report = bm.evaluate(now, slices="part", figures=False, **options)
        yield _test("miscalibrated", report.finding("miscalibrated"), report)
        report = bm.drift(before, now, **options)
        yield _test("drift", any(map(report.finding, ("quality_loss", "data_shift"))), report)
        report = bm.find_slices(now, figures=False, **options)
        yield _test("search", report.found_slices, report)

    return trial


def leaderboards(skills: list[float], questions: int) -> Trial:
    """Do the ranges of all models hold together? Equal models hold every rank that they share."""
    generator = answers(skills)

    def trial(random: np.random.Generator) -> Iterator[Outcome]:
        report = bm.evaluate(**generator(random, questions), **ONE_THREAD)
        missed = False
        for entry in report.leaderboard():
            own = skills[int(entry["model"][1:])]
            best, worst = (
                1 + sum(each > own for each in skills),
                sum(each >= own for each in skills),
            )
            missed |= entry["rank_low"] > best or entry["rank_high"] < worst
        yield Outcome("all ranks", False, missed, _is_warned(report))

    return trial


def _in_slices(columns: Columns, count: int) -> Columns:
    units = columns.get("cluster", np.arange(len(columns["label"])))
    return columns | {"slices": {"slice": units % count}}


def sliced_comparisons(generator: Generator, count: int, size: int, metrics: str) -> Trial:
    """Does any slice show a difference between two equally good models?"""

    def trial(random: np.random.Generator) -> Iterator[Outcome]:
        columns = _in_slices(generator(random, count * size), count)
        report = bm.evaluate(**columns, metrics=metrics, **ONE_THREAD)
        clear = {
            each.metric for each in report.comparisons if each.slice and each.p_adjusted < 0.05
        }
        yield from (_test(metric, metric in clear, report) for metric in metrics.split(","))

    return trial


def weak_slices(generator: Generator, count: int, size: int, metrics: str) -> Trial:
    """Is any slice called clearly worse, although all are alike?"""

    def trial(random: np.random.Generator) -> Iterator[Outcome]:
        columns = _in_slices(generator(random, count * size), count)
        report = bm.evaluate(**columns, metrics=metrics, **ONE_THREAD)
        yield _test(metrics.replace(",", " + "), report.finding("weak_slice"), report)

    return trial


def verdicts(generator: Generator, rows: int, *slicings: int, **options: Any) -> Trial:
    """Does the verdict find anything at all, although all models and all slices are alike?"""

    def trial(random: np.random.Generator) -> Iterator[Outcome]:
        columns = generator(random, rows)
        outcome = columns["label"] if "label" in columns else columns["value"]
        items = columns.get("id", np.arange(len(outcome)))
        slices = {
            f"s{n}": random.integers(count, size=items.max() + 1)[items]
            for n, count in enumerate(slicings)
        }
        columns.setdefault("slices", slices)
        report = bm.evaluate(**columns, gaps=True, **options, **ONE_THREAD)
        decisions = report.to_dict()["decisions"]
        listed = (gap for gap in report.gaps if gap.average in (None, "macro") and not gap["class"])
        has_gap = any(gap.low > 0 for gap in listed)
        names_one = decisions["best_model"] is not None or decisions["differences"]
        yield _test("any finding", names_one or has_gap or report.finding("weak_slice"), report)

    return trial


def drift(generator: Generator, before: int, now: int, windows: int, metric: str) -> Trial:
    """Nothing has changed between the reference and the current data."""

    def table(random: np.random.Generator, rows: int) -> tuple[Columns, Columns]:
        columns = generator(random, rows)
        options = {name: each for name, each in columns.items() if isinstance(each, str)}
        arrays = {
            name: each["m0"] if isinstance(each, dict) else each
            for name, each in columns.items()
            if name not in options
        }
        return arrays, options | {name: name for name in arrays}

    def trial(random: np.random.Generator) -> Iterator[Outcome]:
        (reference, options), (current, _) = table(random, before), table(random, now * windows)
        if windows > 1:
            current["week"] = current.get("time", np.arange(now * windows)) // now
            options["window"] = "week"
        report = bm.drift(reference, current, metrics=metric, **options, **ONE_THREAD)
        changes = [
            each
            for each in report.comparisons
            if each.metric == metric and bool(each.slice) == (windows > 1)
        ]
        yield _test(f"{metric} test", any(each.p_adjusted < 0.05 for each in changes), report)
        found = map(report.finding, ("quality_loss", "label_shift", "data_shift"))
        yield _test("any finding", any(found), report)

    return trial


def drift_noise(before: int, now: int) -> Trial:
    def trial(random: np.random.Generator) -> Iterator[Outcome]:
        report = bm.drift(random.normal(size=before), random.normal(size=now), **ONE_THREAD)
        yield from (_test(each.metric, each.value > each.noise, report) for each in report.results)

    return trial


def floors(generator: Generator, rows: int, metric: str, level: float) -> Trial:
    """The floored metric is judged at the threshold that was chosen."""

    @cache
    def curve() -> dict[str, Any]:
        columns = generator(np.random.default_rng(0), 1_000_000)
        return bm.evaluate(**columns, metrics="roc_auc", curves="all", resamples=0).curve()

    def trial(random: np.random.Generator) -> Iterator[Outcome]:
        goal: dict[str, Any] = {f"min_{metric}": level, "figures": False}
        report = bm.best_threshold(**generator(random, rows), **goal, **ONE_THREAD)
        flagged = np.searchsorted(-curve()["threshold"], -report.get("threshold").value, "right")
        truth = curve()["tpr" if metric == "recall" else metric][max(flagged - 1, 0)]
        yield from _interval(metric, report.get(metric), truth, report)

    return trial


def cross_validation(rows: int, features: int, effect: float, folds: int = 5) -> Trial:
    """A classifier by the difference of the class means, whose true AUC is known for each fold."""

    def trial(random: np.random.Generator) -> Iterator[Outcome]:
        label = scores(0.5, 0, 0)(random, rows)["label"]
        inputs = random.normal(size=(rows, features)) + effect * label[:, None]
        inputs -= inputs.mean(axis=0)
        fold, score, truths = np.arange(rows) % folds, np.empty(rows), []
        for held_out in (fold == each for each in range(folds)):
            direction = inputs[~held_out & label].mean(0) - inputs[~held_out & ~label].mean(0)
            direction /= np.linalg.norm(direction)
            score[held_out] = inputs[held_out] @ direction
            truths.append(ndtr(effect * direction.sum() / np.sqrt(2)))
        report = bm.evaluate(label=label, score=score, fold=fold, metrics="roc_auc", **ONE_THREAD)
        yield from _interval("roc_auc", report.get("roc_auc"), float(np.mean(truths)), report)

    return trial
