"""Writes the made-up files that docs/workflow.md works through, by default to build/examples."""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

random = np.random.default_rng(0)


def loans(rows: int, first_id: int, month: Any) -> dict[str, Any]:
    """From month 5 on, borrowers are older. In month 6 the model also gets worse."""
    age = random.normal(40 + 6 * (month >= 5), 10, rows).round()
    risk = random.standard_normal(rows)
    default = random.random(rows) < 1 / (1 + np.exp(1.5 - 2 * risk))

    def model(noise: Any) -> Any:
        seen = (risk + noise * random.standard_normal(rows)) / np.sqrt(1 + noise**2)
        return (1 / (1 + np.exp(1.5 - 2 * seen))).round(4)

    return {
        "loan": first_id + np.arange(rows),
        "month": np.broadcast_to(month, rows),
        "fold": 1 + np.arange(rows) % 5,
        "age": age,
        "region": random.choice(["north", "south", "west"], rows),
        "reminders": np.where(default, random.integers(2, 6, rows), random.random(rows) < 0.1),
        "default": default.astype(int),
        "old": model(0.7),
        "new": model(np.where(month >= 6, 1.2, 0.3)),
    }


def wave(rows: int) -> tuple[Any, Any]:
    x = random.uniform(-1, 1, rows)
    return x, np.sin(3 * x) + random.normal(0, 0.3, rows)


def fitted(x: Any, y: Any, degree: int) -> Any:
    return np.polynomial.Legendre.fit(x, y, degree, domain=[-1, 1])


def trials() -> Iterator[pa.Table]:
    """Polynomials of several degrees, each fitted five times to each number of rows."""
    for size in (20, 40, 80, 160):
        for fold in range(1, 6):
            parts = {"train": wave(size), "validation": wave(50)}
            for degree in (1, 2, 3, 5, 7, 12):
                for split, (x, y) in parts.items():
                    tags = {"size": size, "degree": degree, "fold": fold, "split": split}
                    columns = {"y": y, "predicted": fitted(*parts["train"], degree)(x)}
                    yield pa.table({name: [tag] * len(x) for name, tag in tags.items()} | columns)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=Path("build/examples"))
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    x, y = wave(500)
    tables = {
        "spring": pa.table(loans(5000, 0, np.array(3))),
        "summer": pa.table(loans(9000, 4990, np.repeat([4, 5, 6], 3000))),
        "trials": pa.concat_tables(trials()),
        "runs": pa.table({"y": y} | {f"run_{run}": fitted(*wave(30), 7)(x) for run in range(20)}),
    }
    for name, table in tables.items():
        pa.csv.write_csv(table, folder / f"{name}.csv")


if __name__ == "__main__":
    main()
