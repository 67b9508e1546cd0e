"""Calls the metrics that are Python functions, with the rows and weights that the engine gives."""

import math
from typing import Any

import numpy as np

from bulkmetrics._run.metric_list import Functions


class FunctionCaller:
    def __init__(self, functions: Functions) -> None:
        self._functions = functions
        self.has_classes = False  # It is set once the task is known.

    def __call__(
        self,
        metric: str,
        model: str,
        slice_name: str,
        classes: list[str],
        rows: int,
        labels: bytes,
        outputs: bytes,
        are_scores: bool,
        weights: bytes,
    ) -> list[float]:
        """The function's value for each row of weights."""
        # Beside scores, a class is the number of its column, whatever the order of the names.
        names = [] if are_scores else classes
        label = self._outcomes(labels, rows, names) if labels else None
        output = _rows_of(outputs, rows) if are_scores else self._outcomes(outputs, rows, names)
        function = self._functions[metric]
        try:
            return [
                float(function(label, output, sample_weight=each)) if each.any() else math.nan
                for each in np.frombuffer(weights).reshape(-1, rows).copy()
            ]
        except Exception as error:
            where = f"the slice {slice_name}" if slice_name else "all rows"
            error.add_note(f'This was raised by the metric "{metric}" of "{model}", for {where}.')
            raise

    def _outcomes(self, numbers: bytes, rows: int, names: list[str]) -> Any:
        if not self.has_classes:
            return _rows_of(numbers, rows)
        places = _rows_of(numbers, rows).astype(np.int64)
        are_numbers = all(name.removeprefix("-").isdecimal() for name in names)
        return (
            np.array(list(map(int, names)) if are_numbers else names)[places] if names else places
        )


def _rows_of(numbers: bytes, rows: int) -> Any:
    matrix = np.frombuffer(numbers).reshape(rows, -1)
    return matrix[:, 0] if matrix.shape[1] == 1 else matrix
