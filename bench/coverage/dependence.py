"""Generators for the coverage study whose rows are not independent: series, runs and pairings."""

from typing import Any

import numpy as np
from scipy.signal import lfilter
from scipy.special import expit

from bench.coverage.data import Columns, Generator

_WARM_UP = 1000
# These are the coefficients of a moving average, and those of an autoregression.
_MEMORIES = {
    "none": ([1.0], [1.0]),
    "AR 0.7": ([1.0], [1, -0.7]),
    "AR 0.9": ([1.0], [1, -0.9]),
    "AR 0.98": ([1.0], [1, -0.98]),
    "MA 12": ([1.0] * 12, [1.0]),
    "weekly": ([1.0], [1, -0.3, 0, 0, 0, 0, 0, -0.5]),
}


def series(random: np.random.Generator, steps: int, memory: str) -> Any:
    """A stationary normal series with a variance of 1."""
    response = lfilter(*_MEMORIES[memory], np.eye(1, _WARM_UP)[0])
    shocks = random.normal(size=steps + _WARM_UP)
    return lfilter(*_MEMORIES[memory], shocks)[_WARM_UP:] / np.linalg.norm(response)


def forecasts(memory: str, models: int = 1, noise: float = 0) -> Generator:
    """Equally good forecasts, in shuffled rows. `noise` adds errors that have no memory."""

    def draw(random: np.random.Generator, rows: int) -> Columns:
        label, time = random.normal(size=rows), random.permutation(rows)
        errors = [
            series(random, rows, memory)[time] + noise * random.normal(size=rows)
            for _ in range(models)
        ]
        predictions = {f"m{n}": label + error for n, error in enumerate(errors)}
        return {"label": label, "prediction": predictions, "time": time}

    return draw


def days(memory: str, rows_a_day: int, models: int = 1, rows_a_user: int = 0) -> Generator:
    """Each classifier's skill drifts from day to day, and may differ from user to user."""

    def draw(random: np.random.Generator, rows: int) -> Columns:
        label, day = random.random(rows) < 0.4, np.arange(rows) // rows_a_day
        user = random.integers(rows // rows_a_user if rows_a_user else 1, size=rows)
        scores = {}
        for model in range(models):
            skill = 1.5 + 0.5 * series(random, day[-1] + 1, memory)[day]
            skill += 0.7 * random.normal(size=user.max() + 1)[user] * bool(rows_a_user)
            scores[f"m{model}"] = expit(skill * (label - 0.5) + random.normal(size=rows))
        users = {"cluster": user} if rows_a_user else {}
        return {"label": label, "score": scores, "time": day} | users

    return draw


def training_runs(runs: list[int], spread: float, scored: bool = False) -> Generator:
    """A long table of equal recipes with so many runs each. Values have a true mean of 0."""

    def draw(random: np.random.Generator, rows: int) -> Columns:
        model = np.repeat(np.arange(len(runs)), runs)
        label, item = random.random(rows) < 0.5, random.normal(size=rows)
        luck = spread * random.normal(size=(len(model), 1))
        noise = item + random.normal(size=(len(model), rows))
        outputs = (
            {
                "label": np.tile(label, len(model)),
                "score": expit(noise + (2 + luck) * (label - 0.5)).ravel(),
            }
            if scored
            else {"value": (noise + luck).ravel()}
        )
        return outputs | {
            "model": model.repeat(rows),
            "training_run": np.concatenate([np.arange(each) for each in runs]).repeat(rows),
            "id": np.tile(np.arange(rows), len(model)),
        }

    return draw


def battles(players: int, uneven: float = 0) -> Generator:
    """Equal players meet in pairs. Each battle is a cluster, and each player a slice."""

    def draw(random: np.random.Generator, rows: int) -> Columns:
        shares = np.arange(1.0, players + 1) ** -uneven
        first = random.choice(players, rows, p=shares / shares.sum())
        won = random.random(rows) < 0.5
        return {
            "value": np.r_[won, ~won],
            "cluster": np.tile(np.arange(rows), 2),
            "slices": {
                "player": np.r_[first, (first + random.integers(1, players, rows)) % players]
            },
        }

    return draw
