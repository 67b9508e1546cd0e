"""How often 95% intervals hold the true value, on simulated data whose true values are known.

Prints the table in docs/intervals.md. The whole study takes about 35 minutes on two cores.
"""

import argparse
import math
import multiprocessing
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import integrate, stats

import bulkmetrics as bm

SIGNAL, RIVAL_SIGNAL, CORRELATION = 1.5, 1.7, 0.8
THRESHOLD = 1.0
RECALLS = np.array([0.85, 0.75, 0.65])  # A wrong prediction is always the next class.
CLUSTER_ROWS = 5
WEIGHT_SPREAD = 0.7
OUTLIER_SCALE = 10.0
METRICS = ["AUC", "AP", "F1", "macro F1", "MAE", "AUC difference"]
CAUTIONS = {
    "few_positives",
    "few_negatives",
    "few_rows",
    "small_classes",
    "few_clusters",
    "outliers",
}


@dataclass(frozen=True)
class Setting:
    name: str
    rows: int
    data_sets: int = 10_000

    @property
    def is_rare(self) -> bool:
        return self.name == "2% positives"

    @property
    def prevalence(self) -> float:
        return 0.02 if self.is_rare else 0.5

    @property
    def priors(self) -> Any:
        return np.array([0.49, 0.49, 0.02] if self.is_rare else [1 / 3] * 3)

    @property
    def effective_positives(self) -> float:
        kish = math.exp(WEIGHT_SPREAD**2) if self.name == "weighted" else 1
        return (
            self.rows * self.prevalence / kish / (CLUSTER_ROWS if "clustered" in self.name else 1)
        )


BY_ROW, BY_CLUSTER = "clustered, rows resampled", "clustered, clusters resampled"
SETTINGS = [
    *(Setting("balanced", rows) for rows in (50, 200, 500, 1500)),
    Setting("balanced", 100_000, 1000),
    *(Setting("2% positives", rows) for rows in (500, 2500, 10_000)),
    Setting("2% positives", 25_000, 4000),
    Setting("2% positives", 100_000, 1000),
    *(Setting("weighted", rows) for rows in (50, 700, 2500)),
    Setting(BY_ROW, 1500),
    *(Setting(BY_CLUSTER, rows) for rows in (250, 2000, 7500)),
]


def true_values(setting: Setting) -> list[float]:
    share, above = setting.prevalence, stats.norm.sf

    def precision(threshold: float) -> float:
        hits = share * above(threshold - SIGNAL)
        return float(hits / (hits + (1 - share) * above(threshold)))

    auc, rival_auc = stats.norm.cdf(np.array([SIGNAL, RIVAL_SIGNAL]) / math.sqrt(2))
    average_precision = integrate.quad(
        lambda t: precision(t) * stats.norm.pdf(t - SIGNAL), -10, 12
    )[0]
    f1 = stats.hmean([precision(THRESHOLD), above(THRESHOLD - SIGNAL)])
    hits, misses = setting.priors * RECALLS, setting.priors * (1 - RECALLS)
    macro_f1 = np.mean(2 * hits / (2 * hits + misses + np.roll(misses, 1)))
    mae = math.sqrt(2 / math.pi) * (1 + (OUTLIER_SCALE - 1) * share * setting.is_rare)
    return [auc, average_precision, f1, macro_f1, mae, rival_auc - auc]


def intervals(setting: Setting, seed: int) -> list[tuple[float, float, bool]]:
    """For each metric in one simulated data set: its limits, and whether it drew a warning."""
    random = np.random.default_rng([seed, setting.rows])
    together = CLUSTER_ROWS if "clustered" in setting.name else 1
    cluster = np.arange(setting.rows) // together
    units = setting.rows // together

    def noise() -> Any:
        """Standard normal. The rows of a cluster share their class and half of their noise."""
        return (
            random.standard_normal(units)[cluster] + random.standard_normal(setting.rows)
        ) / math.sqrt(2)

    label = (random.random(units) < setting.prevalence)[cluster]
    error = noise()
    score = error + SIGNAL * label
    rival = CORRELATION * error + math.sqrt(1 - CORRELATION**2) * noise() + RIVAL_SIGNAL * label
    classes = random.choice(3, units, p=setting.priors)[cluster]
    predicted = (classes + (noise() > stats.norm.ppf(RECALLS)[classes])) % 3
    residual = error * np.where(label & setting.is_rare, OUTLIER_SCALE, 1)

    shared: dict[str, Any] = {"seed": seed, "device": "cpu", "threads": 1}
    if setting.name == "weighted":
        shared["weight"] = random.lognormal(0, WEIGHT_SPREAD, setting.rows)
    if setting.name == BY_CLUSTER:
        shared["cluster"] = cluster
    binary = bm.evaluate(
        label=label,
        score=score,
        threshold=THRESHOLD,
        metrics="roc_auc,average_precision,f1",
        **shared,
    )
    multiclass = bm.evaluate(
        label=classes,
        prediction=predicted,
        task="multiclass",
        metrics="f1",
        average="macro",
        **shared,
    )
    regression = bm.evaluate(
        label=residual, prediction=np.zeros(setting.rows), metrics="mae", **shared
    )
    paired = bm.evaluate(label=label, score={"a": score, "b": rival}, metrics="roc_auc", **shared)
    return [
        (result.low, result.high, any(each["code"] in CAUTIONS for each in report.warnings))
        for report in (binary, multiclass, regression, paired)
        for result in report.comparisons or report.results
    ]


def coverage(setting: Setting, processes: int = 1) -> dict[str, tuple[float, float]]:
    """For each metric, the share of its intervals that cover, and the share with a warning."""
    jobs = [(setting, seed) for seed in range(setting.data_sets)]
    if processes == 1:
        found = [intervals(*job) for job in jobs]
    else:
        with multiprocessing.Pool(processes) as pool:
            found = pool.starmap(intervals, jobs, chunksize=50)
    low, high, warned = np.array(found).transpose(2, 1, 0)
    shares = {}
    for place, (metric, truth) in enumerate(zip(METRICS, true_values(setting), strict=True)):
        defined = ~np.isnan(low[place])
        covers = (low[place] <= truth) & (truth <= high[place])
        shares[metric] = (float(covers[defined].mean()), float(warned[place][defined].mean()))
    return shares


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--share", type=float, default=1, help="of the data sets to simulate")
    share = parser.parse_args().share
    print("| setting | rows | effective positives | data sets |", " | ".join(METRICS), "|")
    print("|---" + "|--:" * (3 + len(METRICS)) + "|")
    for full in SETTINGS:
        setting = Setting(full.name, full.rows, math.ceil(full.data_sets * share))
        shares = coverage(setting, multiprocessing.cpu_count()).values()
        cells = [
            f"{100 * covered:.1f}" + (" w" if warned > 0.5 else "") for covered, warned in shares
        ]
        sizes = f"{setting.rows:,} | {setting.effective_positives:,.0f} | {setting.data_sets:,}"
        print(f"| {setting.name} | {sizes} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
