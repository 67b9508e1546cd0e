"""The fastest way that we know to get the values of each job in `sorts.py` from other libraries."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from bench.speed.measures import Call
from bench.speed.workloads import BFloat16

Arguments = dict[str, Any]


def fastest(job: Arguments) -> tuple[str, Call]:
    """The library's name, and the call."""
    if "prediction" in job:
        return "polars", partial(_errors, job)
    if job.get("task") == "ranking":
        return "NumPy", partial(_ndcg, job)
    if "tpr_at_fpr" in (job["metrics"] or ""):
        return "NumPy", partial(_recall_at_rate, job)
    return "scors", partial(_areas, job)


def _errors(job: Arguments) -> None:
    import polars as pl

    table = pl.DataFrame({"y": job["label"], "p": job["prediction"], **job.get("slices", {})})
    error = pl.col("p") - pl.col("y")
    moments = {
        "mae": error.abs().mean(),
        "mse": (error * error).mean(),
        "spread": pl.col("y").var(),
    }
    table.select(**moments)
    for name in job.get("slices", ()):
        table.group_by(name).agg(**moments)


def _ndcg(job: Arguments) -> float:
    rows = len(job["label"])
    cutoff = int(job["metrics"].partition("@")[2] or rows)
    top = np.argpartition(-job["score"], cutoff)[:cutoff] if cutoff < rows else np.arange(rows)
    discounts = 1 / np.log2(np.arange(cutoff) + 2)
    found = job["label"][top[np.argsort(-job["score"][top])]] @ discounts
    return float(found / (np.sort(job["label"])[::-1][:cutoff] @ discounts))


def _recall_at_rate(job: Arguments) -> list[float]:
    label, share = job["label"].astype(bool), 1 - float(job["metrics"].partition("@")[2])
    return [
        (each[label] > np.quantile(each[~label], share)).mean() for each in job["score"].values()
    ]


def _columns(job: Arguments) -> Iterator[tuple[Any, Any]]:
    """Flags and float32 scores for each model or class."""
    if "class_scores" in job:
        return ((job["label"] == at, each.copy()) for at, each in enumerate(job["class_scores"].T))
    score = job["score"]
    if isinstance(score, BFloat16):
        score = (score.bits.astype(np.uint32) << 16).view(np.float32)
    scores = score.values() if isinstance(score, dict) else [score]
    return ((job["label"], each.astype(np.float32, copy=False)) for each in scores)


def _areas(job: Arguments) -> None:
    """Each column is sorted once, and its slices keep that order."""
    import scors

    for label, score in _columns(job):
        order = scors.argsort(score)
        label, score = label[order], score[order]
        parts: list[Any] = [slice(None)]
        for codes in job.get("slices", {}).values():
            by_slice = np.argsort(codes.astype(np.uint16)[order], kind="stable")
            parts += np.split(by_slice, np.bincount(codes).cumsum()[:-1])
        for rows in parts:
            for metric in (scors.roc_auc, scors.average_precision):
                metric(label[rows], score[rows], order=scors.Order.ASCENDING)
