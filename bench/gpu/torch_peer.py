"""Times torchmetrics and bulkmetrics on the same torch tensors, and prints JSON."""

import argparse
import json
from collections.abc import Callable
from typing import Any

import torch
from torchmetrics.classification import BinaryAUROC
from torchmetrics.functional.classification import binary_auroc, binary_average_precision
from torchmetrics.wrappers import BootStrapper

import bulkmetrics as bm
from bench.speed.measures import seconds
from bench.speed.workloads import binary

TIMED_RESAMPLES = 4  # BootStrapper keeps a copy of the rows for each, so its time is scaled up.


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", type=int)
    parser.add_argument("resamples", type=int)
    arguments = parser.parse_args()
    device = "cuda" if torch.cuda.is_available() else "cpu"
    label, score = (torch.from_numpy(array).to(device) for array in binary(arguments.rows))
    target = label.long()

    def their_values() -> list[float]:
        return [
            float(metric(score, target, validate_args=False))
            for metric in (binary_auroc, binary_average_precision)
        ]

    def their_interval() -> float:
        wrapper = BootStrapper(BinaryAUROC(validate_args=False), num_bootstraps=TIMED_RESAMPLES).to(
            device
        )
        wrapper.update(score, target)
        return float(wrapper.compute()["std"])

    def ours(metrics: str, resamples: int) -> Callable[[], Any]:
        return lambda: (
            bm.evaluate(
                label=label, score=score, metrics=metrics, resamples=resamples, device=device
            ).results
        )

    values = ours("roc_auc,average_precision", 0)
    found = [result.value for result in values()]
    torch.testing.assert_close(found, their_values(), atol=1e-3, rtol=0)  # Theirs are float32.
    times = {
        "bulkmetrics AUC + AP": seconds(values),
        "torchmetrics AUC + AP": seconds(their_values),
        "bulkmetrics AUC interval": seconds(ours("roc_auc", arguments.resamples)),
        "torchmetrics AUC interval, scaled": seconds(their_interval)
        * arguments.resamples
        / TIMED_RESAMPLES,
    }
    print(json.dumps({"device": device, **vars(arguments), "seconds": times}))


if __name__ == "__main__":
    main()
