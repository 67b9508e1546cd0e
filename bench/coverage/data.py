"""Generators of predictions for the coverage study. Each takes a random source and a number of
rows, and gives the columns for `evaluate`."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import expit

Columns = dict[str, Any]
Generator = Callable[[np.random.Generator, int], Columns]


def scores(
    share: float,
    shift: float,
    cut: float,
    shape: str = "normal",
    models: int = 1,
    gain: float = 0,
    apart: float = 0.6,
) -> Generator:
    """Positives score `shift` higher, and `gain` more in a second model, which is `apart`."""

    def draw(random: np.random.Generator, rows: int) -> Columns:
        label = random.random(rows) < share

        def noise() -> Any:
            return (
                random.exponential(size=rows) - 1 if shape == "skewed" else random.normal(size=rows)
            )

        shared = noise() * np.sqrt(1 - apart**2)
        drawn = {
            f"m{n}": shared + apart * noise() + (shift + n * gain) * label for n in range(models)
        }
        if shape == "tied":
            drawn = {name: np.round(score * 2) / 2 for name, score in drawn.items()}
        return {
            "label": label,
            "score": {name: expit(score - cut) for name, score in drawn.items()},
        }

    return draw


def probabilities(slope: float, centre: float = -1, coarse_rival: bool = False) -> Generator:
    """A slope of 1 is calibrated. So is the rival, which knows only the sign of the evidence."""
    population = np.random.default_rng(0).normal(size=1_000_000)
    halves = [
        expit(centre + 1.5 * population[side]).mean() for side in (population < 0, population >= 0)
    ]

    def draw(random: np.random.Generator, rows: int) -> Columns:
        evidence = random.normal(size=rows)
        logit = centre + 1.5 * evidence
        rival = {"m1": np.where(evidence < 0, *halves)} if coarse_rival else {}
        return {
            "label": random.random(rows) < expit(logit),
            "score": {"m0": expit(slope * logit)} | rival,
        }

    return draw


def blunders(random: np.random.Generator, rows: int) -> Columns:
    """Very confident scores, with one label in a thousand flipped."""
    score = np.clip(expit(12 * random.normal(size=rows)), 1e-15, 1 - 1e-15)
    return {"label": random.random(rows) < 0.001 + 0.998 * score, "score": score}


def _classes(random: np.random.Generator, rows: int, count: int, exponent: float) -> Any:
    shares = np.arange(1.0, count + 1) ** -exponent
    return random.choice(count, rows, p=shares / shares.sum())


def classes(count: int, *accuracies: float, exponent: float = 0) -> Generator:
    """Class shares follow Zipf's law with this exponent. There is a model for each accuracy."""

    def draw(random: np.random.Generator, rows: int) -> Columns:
        label = _classes(random, rows, count, exponent)
        predictions = {
            f"m{n}": (label + random.integers(1, count, rows) * (random.random(rows) > right))
            % count
            for n, right in enumerate(accuracies)
        }
        return {"label": label, "prediction": predictions, "task": "multiclass", "average": "macro"}

    return draw


def class_scores(count: int, shift: float, exponent: float = 0, shape: str = "normal") -> Generator:
    def draw(random: np.random.Generator, rows: int) -> Columns:
        label = _classes(random, rows, count, exponent)
        noise = random.standard_exponential if shape == "skewed" else random.standard_normal
        matrix = noise((rows, count), np.float32)
        matrix[np.arange(rows), label] += shift
        return {
            "label": label,
            "class_scores": np.round(matrix * 2) if shape == "tied" else matrix,
            "average": "macro",
        }

    return draw


def disagreements(fixed: float, broken: float) -> Generator:
    """The second model mends and spoils these shares of the rows."""

    def draw(random: np.random.Generator, rows: int) -> Columns:
        label, chance = random.random(rows) < 0.5, random.random(rows)
        both = np.abs(chance - 0.5) < 0.05
        wrong = {"m0": both | (chance < fixed), "m1": both | (chance > 1 - broken)}
        return {"label": label, "prediction": {name: label ^ each for name, each in wrong.items()}}

    return draw


def errors(law: str) -> Generator:
    def draw(random: np.random.Generator, rows: int) -> Columns:
        error = random.standard_t(int(law[1:]), rows) if law[0] == "t" else random.normal(size=rows)
        error *= random.lognormal(size=rows) if law == "log-normal" else 1
        prediction = random.normal(10, 3, rows)
        return {"label": prediction + error, "prediction": prediction}

    return draw


def unequal_clusters(size: int, spread: float) -> Generator:
    """Two equally good models whose skill varies by cluster. `rows` counts the clusters."""

    def draw(random: np.random.Generator, count: int) -> Columns:
        sizes = np.ceil(size * random.lognormal(-(spread**2) / 2, spread, count)).astype(int)
        cluster = np.repeat(np.arange(count), sizes)
        label = random.random(len(cluster)) < 0.5
        skills = random.normal(0.75, 0.35, (2, count))[:, cluster]
        drawn = expit(random.normal(size=skills.shape) + np.where(label, skills, -skills))
        return {"label": label, "score": {"m0": drawn[0], "m1": drawn[1]}, "cluster": cluster}

    return draw


def weighted(generator: Generator, spread: float = 0.7) -> Generator:
    """Adds log-normal weights, or for a spread of 0 those of a Pareto law with index 1.5."""

    def draw(random: np.random.Generator, rows: int) -> Columns:
        weight = random.lognormal(0, spread, rows) if spread else 1 + random.pareto(1.5, rows)
        return generator(random, rows) | {"weight": weight}

    return draw


def heavy_and_hard(random: np.random.Generator, rows: int) -> Columns:
    """Pareto weights, of which the largest 1% belong to rows that are guessed."""
    columns = weighted(scores(0.5, 1.5, 0.75), 0)(random, rows)
    is_heavy = columns["weight"] > 100 ** (1 / 1.5)
    return columns | {"score": np.where(is_heavy, random.random(rows), columns["score"]["m0"])}


def clustered(generator: Generator, role: str = "cluster") -> Generator:
    """Repeats each row one to four times, as a cluster."""

    def draw(random: np.random.Generator, rows: int) -> Columns:
        cluster = np.repeat(np.arange(rows), random.integers(1, 5, rows))

        def repeated(column: Any) -> Any:
            if isinstance(column, dict):
                return {name: repeated(each) for name, each in column.items()}
            return column if isinstance(column, str) else column[cluster]

        return dict(repeated(generator(random, rows))) | {role: cluster}

    return draw


def with_options(generator: Generator, **options: Any) -> Generator:
    return lambda random, rows: generator(random, rows) | options


def answers(skills: list[float], samples: int = 1) -> Generator:
    """Models answer questions of varying difficulty, each `samples` times."""

    def draw(random: np.random.Generator, questions: int) -> Columns:
        ease = np.repeat(2 * random.normal(size=questions), samples)
        values = {
            f"m{n}": random.random(len(ease)) < expit(ease + each) for n, each in enumerate(skills)
        }
        return {"value": values} | (
            {"group": np.arange(len(ease)) // samples} if samples > 1 else {}
        )

    return draw


def queries(share: float, shift: float, models: int = 1) -> Generator:
    """Each query has 20 items with tied scores, and `share` of them are relevant."""

    def draw(random: np.random.Generator, count: int) -> Columns:
        grades = (random.random((count, 20)) < share) * random.integers(1, 4, (count, 20))
        evidence = shift * np.minimum(grades, 1) + random.normal(size=grades.shape)
        drawn = {
            f"m{n}": np.round(2 * evidence + random.normal(size=grades.shape))
            for n in range(models)
        }
        return {"task": "ranking", "label": grades, "score": drawn}

    return draw


def forecasts(random: np.random.Generator, rows: int) -> Columns:
    """Labels follow a gamma law about a level that the forecast knows roughly."""
    level = random.lognormal(1, 0.5, rows)
    return {
        "label": level * random.gamma(4, 0.25, rows),
        "prediction": level * random.lognormal(0, 0.2, rows),
    }


def values(law: str) -> Generator:
    """Values for a plain mean."""

    def draw(random: np.random.Generator, rows: int) -> Columns:
        drawn: dict[str, Callable[[], Any]] = {
            "normal": lambda: random.normal(size=rows),
            "uniform": lambda: random.random(rows),
            "gamma 0.3": lambda: random.gamma(0.3, size=rows),
            "Weibull 0.5": lambda: random.weibull(0.5, rows),
            "Poisson 0.2": lambda: random.poisson(0.2, rows),
            "marks 0 or 10": lambda: 10 * (random.random(rows) < 0.95),
            "ratings": lambda: random.choice([1, 3, 4, 5], rows, p=[0.04, 0.04, 0.17, 0.75]),
            "near 1": lambda: random.beta(1, 0.05, rows),
        }
        return {"value": drawn[law]()}

    return draw


def failing_users(size: int, share: float) -> Generator:
    """Users have `size` rows each, which are nearly all right, but this share of users has none."""

    def draw(random: np.random.Generator, users: int) -> Columns:
        chance = np.where(random.random(users) < share, 0, 0.997).repeat(size)
        return {
            "value": random.random(users * size) < chance,
            "cluster": np.arange(users).repeat(size),
        }

    return draw
