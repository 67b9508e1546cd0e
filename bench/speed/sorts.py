"""Times whole calls in units of one sort: AUC + AP of 10,000,000 float32 rows without intervals.

Beside each stands the time that the fastest peer takes for the values alone, which a bootstrap
would take again for each resample. It needs the `bench` extra. Name jobs to run only those.
"""

import argparse
import multiprocessing
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from bench.speed import values_by_peers
from bench.speed.measures import ours, peak_bytes, seconds, seconds_in_turn, shown
from bench.speed.workloads import BFloat16, binary, multiclass

ROWS = 10**7
AUC_AND_AP = "roc_auc,average_precision"
DEFAULT_REPORT = {"metrics": None, "figures": True}
Arguments = dict[str, Any]


class Job(NamedTuple):
    name: str
    most_sorts: float
    make: Callable[[], Arguments]


def codes(values: int) -> Any:
    return np.random.default_rng(values).integers(0, values, ROWS, dtype=np.int32)


def one_model(**arguments: Any) -> Arguments:
    label, score = binary(ROWS)
    return {"label": label, "score": score, "metrics": AUC_AND_AP} | arguments


def two_models(**arguments: Any) -> Arguments:
    label, score = binary(ROWS, 0.03)
    other = score * np.random.default_rng(1).uniform(0.8, 1, ROWS).astype("f4")
    return {"label": label, "score": {"a": score, "b": other}} | arguments


def regression(**arguments: Any) -> Arguments:
    target, error = np.random.default_rng(0).standard_normal((2, ROWS), dtype=np.float32)
    return {"label": target, "prediction": target + error / 2} | DEFAULT_REPORT | arguments


def review() -> Arguments:
    slices = {f"of_{values}": codes(values) for values in (3, 8, 30, 200, 1000)}
    return two_models(cluster=codes(10**6), slices=slices, metrics=f"{AUC_AND_AP},log_loss")


def classes() -> Arguments:
    label, scores = multiclass(15_000, 300)
    return {"label": label, "class_scores": scores} | DEFAULT_REPORT


def halves(to_type: Callable[[Any], Any]) -> Arguments:
    data = one_model(resamples=0)
    return data | {"score": to_type(data["score"])}


def one_query(metrics: str) -> Arguments:
    grades = {"label": codes(5), "score": binary(ROWS)[1], "group": np.zeros(ROWS, np.int32)}
    return grades | {"task": "ranking", "metrics": metrics}


JOBS = {
    "slices": Job("AUC + AP in 1,000 slices", 6, lambda: one_model(slices={"s": codes(1000)})),
    "thin": Job("the same in 10,000 slices", 15, lambda: one_model(slices={"s": codes(10**4)})),
    "errors": Job(
        "the default regression report in 1,000 slices",
        5,
        lambda: regression(slices={"s": codes(1000)}),
    ),
    "review": Job("the review", 50, review),
    "point": Job(
        "`tpr_at_fpr@0.01` of two models, 3% positives",
        6,
        lambda: two_models(metrics="tpr_at_fpr@0.01"),
    ),
    "classes": Job("the default report of 15,000 rows x 300 classes", 6, classes),
    "binary": Job("the default binary report", 3.5, lambda: one_model(**DEFAULT_REPORT)),
    "regression": Job("the default regression report", 1.2, regression),
    "float16": Job("AUC + AP of float16 scores", 0.3, lambda: halves(np.float16)),
    "bfloat16": Job("AUC + AP of bfloat16 scores", 0.3, lambda: halves(BFloat16.of)),
    "query": Job("NDCG@10 of one query", 3, lambda: one_query("ndcg@10")),
    "deep": Job("NDCG of all items of one query", 3, lambda: one_query("ndcg")),
}


def bytes_a_row_of_review() -> float:
    return peak_bytes(ours(**review())) / ROWS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=6, help="to spend on timing each job")
    parser.add_argument("jobs", nargs="*", help=", ".join([*JOBS, "memory"]))
    arguments = parser.parse_args()
    unit = ours(**one_model(resamples=0))
    print("| job | time | one sort | sorts | target | a peer's values |\n|---|--:|--:|--:|---|---|")
    for name in arguments.jobs or [*JOBS, "memory"]:
        if name == "memory":
            with multiprocessing.get_context("spawn").Pool(1) as fresh:
                print(f"\nThe review takes {fresh.apply(bytes_a_row_of_review):.1f} bytes a row.")
            continue
        job, given = JOBS[name], JOBS[name].make()
        time, _, sort = seconds_in_turn([ours(**given), unit, unit], arguments.seconds)
        peer, call = values_by_peers.fastest(given)
        target = f"{job.most_sorts:g}" + ("" if time <= job.most_sorts * sort else ", **missed**")
        cells = (
            job.name,
            shown(time),
            shown(sort),
            f"{time / sort:.3g}",
            target,
            f"{peer}, {shown(seconds(call, 0.1))}",
        )
        print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
