"""Times the writing of a report on 100,000 slices, against Python's own `json` on its dict.

python -m bench.speed.reports
"""

import json
import sys
import timeit

import numpy as np

import bulkmetrics as bm
from bench.speed.workloads import binary

SLICES = 100_000
TARGET = 0.5  # Writing either format may take this share of the time of `json.dumps`.


def main() -> int:
    label, score = binary(20 * SLICES)
    slices = {"shop": np.arange(len(label)) % SLICES}

    def fresh() -> bm.Report:
        return bm.evaluate(label=label, score=score, slices=slices, resamples=100)

    document = fresh().to_dict()
    dumps = timeit.timeit(lambda: json.dumps(document), number=1)
    print("| format | time | against `json.dumps` | target |\n|---|--:|--:|--:|")
    ratios = []
    for name in ("json", "csv"):
        time = min(timeit.timeit(getattr(fresh(), f"to_{name}"), number=1) for _ in range(3))
        ratios.append(time / dumps)
        print(f"| {name.upper()} | {time:.2f} s | {ratios[-1]:.2f}x | at most {TARGET}x |")
    return int(max(ratios) > TARGET)


if __name__ == "__main__":
    sys.exit(main())
