"""Times calls with condensed resamples against the same calls without intervals, on two threads.

It takes a few minutes. Name jobs to run only those.
"""

import argparse
from collections.abc import Iterator
from typing import Any

import numpy as np

from bench.speed.measures import Row, check, costs, faster, ours, seconds
from bench.speed.workloads import binary, multiclass, pixels

AUC_AND_AP = "roc_auc,average_precision"


def against_values(job: str, data: dict[str, Any], most: float, resamples: int = 1000) -> Row:
    call = ours(**data, resamples=resamples)
    if not call().results[-1].condensed:
        raise AssertionError(f"{job} was not condensed")
    return costs(job, call, "without intervals", ours(**data, resamples=0), most)


def one_model() -> Iterator[Row]:
    label, _ = binary(10**7)
    logit = np.random.default_rng(1).standard_normal(10**7, dtype=np.float32) + label
    plain = {"label": label, "score": logit, "metrics": AUC_AND_AP}
    yield against_values("AUC + AP, 10,000,000 rows", plain, 1.5)
    yield against_values("the same with 10,000 resamples", plain, 2.5, 10_000)
    report = {"label": label, "score": binary(10**7)[1], "metrics": None, "figures": True}
    yield against_values("default report with figures, 10,000,000 rows", report, 2.5)


def paired() -> Iterator[Row]:
    rows, random = 10**7, np.random.default_rng(1)
    label, score = binary(rows)
    data = {
        "label": label,
        "score": {"a": score, "b": score * random.uniform(0.9, 1, rows).astype("f4")},
        "weight": random.random(rows),
        "cluster": random.integers(0, 500_000, rows),
        "metrics": AUC_AND_AP,
    }
    job = "AUC + AP of two models, weights, 500,000 clusters, 10,000,000 rows"
    yield against_values(job, data, 2.5)


def sums() -> Iterator[Row]:
    target, guess = np.random.default_rng(0).random((2, 10**8), dtype=np.float32)
    regression = {"label": target, "prediction": guess, "metrics": "mae,rmse,r2"}
    yield against_values("MAE, RMSE and R², 100,000,000 rows", regression, 3)
    losses = {"label": target < guess, "score": guess, "metrics": "log_loss"}
    yield against_values("log loss, 100,000,000 rows", losses, 3)


def classes() -> Iterator[Row]:
    label, scores = multiclass(50_000, 1000)
    data = {"label": label, "class_scores": scores, "metrics": None}
    yield against_values("default report, 50,000 rows x 1,000 classes", data, 8)


def images() -> Iterator[Row]:
    data = pixels(10**8, 19, 500) | {"metrics": "accuracy,precision,recall,f1"}
    job = "confusion metrics, 100,000,000 pixels, 19 classes, 500 images as clusters"
    yield against_values(job, data, 3)


def scipy() -> Iterator[Row]:
    from bench.speed import rivals  # Only this job needs the `bench` extra.

    label, score = binary(10**7)
    call = ours(label, score=score)
    auc = call().get("roc_auc")
    peer_time, low, high = rivals.time_interval("SciPy", label, score)
    check((low + high) / 2, auc.value, 3 * auc.std_error)
    yield faster("AUC, 10,000,000 rows", seconds(call), "SciPy, scaled", peer_time, 30_000)


def main() -> None:
    jobs = {job.__name__: job for job in (one_model, paired, sums, classes, images, scipy)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", help=", ".join(jobs))
    print("| job | with intervals | against | ratio | target |\n|---|--:|---|--:|---|")
    for name in parser.parse_args().jobs or jobs:
        for row in jobs[name]():
            print("|", " | ".join(row), "|", flush=True)


if __name__ == "__main__":
    main()
