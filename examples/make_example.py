"""Writes churn.csv: made-up customers, and two models' probabilities that each one leaves.

The new model is better overall but worse for tablets in Brazil, so that the report has something
to find. With --rows and a .parquet name it writes a file of any size.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

BATCH_ROWS = 1_000_000
COUNTRIES = pa.array(["BR", "DE", "IN", "US"])
DEVICES = pa.array(["desktop", "phone", "tablet"])


def batches(rows: int) -> Iterator[pa.Table]:
    random = np.random.default_rng(2)
    for first in range(0, rows, BATCH_ROWS):
        size = min(BATCH_ROWS, rows - first)
        country = random.choice(4, size, p=[0.25, 0.2, 0.2, 0.35])
        device = random.choice(3, size, p=[0.3, 0.45, 0.25])
        churned = random.random(size) < 0.3
        shared = random.standard_normal(size)

        probabilities = {}
        for name, signal in (
            ("old", 1.2),
            ("new", np.where((country == 0) & (device == 2), 0.4, 1.5)),
        ):
            noise = 0.9 * shared + np.sqrt(1 - 0.9**2) * random.standard_normal(size)
            logit = np.max(signal) * (noise + signal * (churned - 0.5)) + np.log(0.3 / 0.7)
            probabilities[name] = 1 / (1 + np.exp(-logit))
        yield pa.table(
            {
                "customer": (first + np.arange(size)) // 2,
                "country": COUNTRIES.take(country),
                "device": DEVICES.take(device),
                "churned": churned.astype(np.int8),
                **{name: values.astype(np.float32) for name, values in probabilities.items()},
            }
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", nargs="?", type=Path, default=Path(__file__).with_name("churn.csv"))
    parser.add_argument("--rows", type=int, default=3000)
    arguments = parser.parse_args()
    if arguments.path.suffix == ".parquet":
        with pa.parquet.ParquetWriter(arguments.path, next(batches(1)).schema) as writer:
            for batch in batches(arguments.rows):
                writer.write_table(batch)
        return
    table = pa.concat_tables(batches(arguments.rows))
    for name in ("old", "new"):
        rounded = np.round(table[name].to_numpy().astype(float), 4)
        table = table.set_column(table.column_names.index(name), name, [rounded])
    pa.csv.write_csv(table, arguments.path, pa.csv.WriteOptions(quoting_style="none"))


if __name__ == "__main__":
    main()
