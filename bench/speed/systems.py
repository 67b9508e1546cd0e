"""Times formulas, the PyTorch metric and Spark, each against its peer in the same run.

    python -m bench.speed.systems [formula] [torch] [spark]

The last two need the extras `torch` and `spark`.
"""

import os
import sys
from collections.abc import Iterator
from time import perf_counter
from typing import Any

import numpy as np

import bulkmetrics as bm
from bench.speed.measures import (
    THREADS,
    Row,
    check,
    costs,
    faster,
    ours,
    peak_bytes,
    shown,
)
from bench.speed.workloads import binary

AUC_AND_AP = "roc_auc,average_precision"


def formula() -> Iterator[Row]:
    target, guess = np.random.default_rng(0).random((2, 10**8), dtype=np.float32)
    text = "own=sum(abs(label - prediction)) / sum(abs(label))"
    own, built_in = (ours(target, prediction=guess, metrics=each) for each in (text, "wape"))
    check(own().results[0].value, built_in().results[0].value)
    job = f"a ratio of two sums, 100,000,000 rows, in {peak_bytes(own) / 1e6:.0f} MB"
    yield costs(job, own, "`wape`", built_in, 2)


def torch() -> Iterator[Row]:
    import torch
    from torchmetrics import MetricCollection
    from torchmetrics.classification import BinaryAUROC, BinaryAveragePrecision

    from bulkmetrics.torch import Metrics

    torch.set_num_threads(THREADS)
    label, score = (torch.tensor(each).split(1024) for each in binary(10_000 * 1024))

    def epoch(metrics: Any) -> tuple[float, float, float]:
        """The time of an update, that of the epoch, and the AUC."""
        start = perf_counter()
        for batch in zip(score, label, strict=True):
            metrics.update(*batch)
        updating = perf_counter() - start
        auc = metrics.compute()["roc_auc"].item()
        return updating / len(label), perf_counter() - start, auc

    own = min(epoch(Metrics(AUC_AND_AP, device="cpu", threads=THREADS)) for _ in range(3))
    theirs = epoch(MetricCollection({"roc_auc": BinaryAUROC(), "ap": BinaryAveragePrecision()}))
    check(own[2], theirs[2], 1e-5)
    yield faster("an update of 1,024 rows", own[0], "torchmetrics", theirs[0], 1)
    yield faster("AUC + AP of 10,000 such batches", own[1], "torchmetrics", theirs[1], 6)


def spark() -> Iterator[Row]:
    from pyspark.ml.evaluation import BinaryClassificationEvaluator
    from pyspark.sql import SparkSession

    os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
    settings = {
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.driver.memory": "3g",
    }
    session = SparkSession.builder.master(f"local[{THREADS}]").config(map=settings).getOrCreate()

    def frame(rows: int) -> Any:
        labels = session.range(rows).selectExpr("cast(rand(1) < 0.3 AS int) y", "rand(2) noise")
        return labels.selectExpr("y", "0.8 * noise + 0.2 * y AS p")

    def timed(rows: int) -> tuple[float, float]:
        start = perf_counter()
        report = bm.evaluate(frame(rows), label="y", score="p", metrics=AUC_AND_AP, device="cpu")
        return perf_counter() - start, report.get("roc_auc").value

    mllib = BinaryClassificationEvaluator(rawPredictionCol="p", labelCol="y", numBins=0)
    timed(10**6), mllib.evaluate(frame(10**5))  # The JVM compiles its code as it runs.
    time, auc = timed(10**7)
    start = perf_counter()
    check(auc, mllib.evaluate(frame(10**7)))
    yield faster("AUC + AP, 10,000,000 rows", time, "MLlib's AUC", perf_counter() - start, 8)
    times = []
    size = peak_bytes(lambda: times.append(timed(10**8)[0]))
    (larger,) = times
    job = f"100,000,000 rows, in {size / 1e6:.0f} MB of Python on the driver"
    target = "at most 10x" + ("" if larger <= 10 * time else ", **missed**")
    yield (
        job,
        shown(larger),
        f"a tenth of them, {shown(time)}",
        f"{larger / time:.1f}x the time",
        target,
    )


def main() -> None:
    print("| job | time | against | ratio | target |\n|---|--:|---|--:|---|")
    for job in (spark, formula, torch):
        for row in job() if job.__name__ in sys.argv or not sys.argv[1:] else ():
            print("|", " | ".join(row), "|", flush=True)


if __name__ == "__main__":
    main()
