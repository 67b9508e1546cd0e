"""Exact model metrics with confidence intervals, for very large sets of predictions.

>>> import bulkmetrics as bm
>>> bm.evaluate(label=[0, 0, 1, 1], score=[0.1, 0.4, 0.35, 0.8]).get("roc_auc").value
0.75
"""

import importlib
from typing import TYPE_CHECKING, Any

from bulkmetrics._errors import DeviceError, InputError, StorageError

if TYPE_CHECKING:
    from bulkmetrics import metrics
    from bulkmetrics._accumulator import Accumulator
    from bulkmetrics._api.bias_variance import bias_variance
    from bulkmetrics._api.cross_validate import cross_validate
    from bulkmetrics._api.curves import learning_curve, validation_curve
    from bulkmetrics._api.drift import drift
    from bulkmetrics._api.evaluate import evaluate
    from bulkmetrics._api.leaks import find_leaks
    from bulkmetrics._api.slices import find_slices
    from bulkmetrics._api.threshold import best_threshold
    from bulkmetrics._core import gpu_count
    from bulkmetrics._out_of_bag import OutOfBagBootstrap
    from bulkmetrics._records import Comparison, Result
    from bulkmetrics._report import Report
    from bulkmetrics._run.engine import release_memory

    __version__: str

__all__ = [
    "Accumulator",
    "Comparison",
    "DeviceError",
    "InputError",
    "OutOfBagBootstrap",
    "Report",
    "Result",
    "StorageError",
    "best_threshold",
    "bias_variance",
    "cross_validate",
    "drift",
    "evaluate",
    "find_leaks",
    "find_slices",
    "gpu_count",
    "learning_curve",
    "metrics",
    "release_memory",
    "validation_curve",
]

# Imported when first used, so that `bulkmetrics --help` does not wait for NumPy.
_MODULES = {
    "Accumulator": "_accumulator",
    "Comparison": "_records",
    "Report": "_report",
    "Result": "_records",
    "evaluate": "_api.evaluate",
    "best_threshold": "_api.threshold",
    "bias_variance": "_api.bias_variance",
    "cross_validate": "_api.cross_validate",
    "drift": "_api.drift",
    "find_leaks": "_api.leaks",
    "find_slices": "_api.slices",
    "learning_curve": "_api.curves",
    "validation_curve": "_api.curves",
    "OutOfBagBootstrap": "_out_of_bag",
    "gpu_count": "_core",
    "release_memory": "_run.engine",
}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return importlib.import_module("bulkmetrics._core").version
    if name in ("metrics", "torch"):
        return importlib.import_module(f"bulkmetrics.{name}")
    if name not in _MODULES:
        raise AttributeError(f"module 'bulkmetrics' has no attribute {name!r}")
    globals()[name] = getattr(importlib.import_module(f"bulkmetrics.{_MODULES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
