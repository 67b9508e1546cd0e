"""Exact model metrics with confidence intervals, for very large sets of predictions.

>>> import bulkmetrics as bm
>>> bm.evaluate(label=[0, 0, 1, 1], score=[0.1, 0.4, 0.35, 0.8]).get("roc_auc").value
0.75
"""

import importlib
from typing import TYPE_CHECKING, Any

from bulkmetrics._errors import DeviceError, InputError

if TYPE_CHECKING:
    from bulkmetrics import metrics
    from bulkmetrics._core import gpu_count
    from bulkmetrics._engine import release_memory
    from bulkmetrics._evaluate import evaluate
    from bulkmetrics._records import Comparison, Result
    from bulkmetrics._report import Report

    __version__: str

__all__ = [
    "Comparison",
    "DeviceError",
    "InputError",
    "Report",
    "Result",
    "evaluate",
    "gpu_count",
    "metrics",
    "release_memory",
]

# Imported when first used, so that `bulkmetrics --help` does not wait for NumPy.
_HOMES = {
    "Comparison": "_records",
    "Report": "_report",
    "Result": "_records",
    "evaluate": "_evaluate",
    "gpu_count": "_core",
    "release_memory": "_engine",
}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return importlib.import_module("bulkmetrics._core").version
    if name == "metrics":
        return importlib.import_module("bulkmetrics.metrics")
    if name not in _HOMES:
        raise AttributeError(f"module 'bulkmetrics' has no attribute {name!r}")
    globals()[name] = getattr(importlib.import_module(f"bulkmetrics.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
