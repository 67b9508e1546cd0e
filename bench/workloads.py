"""The data that the benchmarks share, and how they take a time."""

import math
import time
from collections.abc import Callable
from typing import Any

import numpy as np


def binary(rows: int, share: float = 0.5) -> tuple[Any, Any]:
    """Labels, and float32 scores that are sigmoid(N(0, 1) + 1.5 label)."""
    random = np.random.default_rng(0)
    label = random.random(rows) < share
    logit = random.standard_normal(rows, dtype=np.float32) + np.float32(1.5) * label
    return label, 1 / (1 + np.exp(-logit))


def multiclass(rows: int, classes: int) -> tuple[Any, Any]:
    """Labels, and the float32 softmax of N(0, 1) with 2 added for the true class."""
    random = np.random.default_rng(0)
    label = random.integers(0, classes, rows)
    scores = random.standard_normal((rows, classes), dtype=np.float32)
    scores[np.arange(rows), label] += 2
    np.exp(scores, out=scores)
    scores /= scores.sum(axis=1, keepdims=True)
    return label, scores


def seconds_in_turn(calls: list[Callable[[], object]], budget: float) -> list[float]:
    """The fastest time of each. Taking turns lets all of them meet the same load on the machine."""
    fastest, end = [math.inf] * len(calls), time.perf_counter() + budget
    while time.perf_counter() < end:
        for place, call in enumerate(calls):
            start = time.perf_counter()
            call()
            fastest[place] = min(fastest[place], time.perf_counter() - start)
    return fastest


def seconds(call: Callable[[], object], budget: float = 3) -> float:
    """The fastest of as many calls as start within the budget."""
    return seconds_in_turn([call], budget)[0]
