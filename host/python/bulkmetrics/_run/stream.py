"""Evaluates rows that are loaded in batches, because they may not fit in memory."""

from typing import Any

from bulkmetrics import _core
from bulkmetrics._columns.request import Request
from bulkmetrics._report import Report
from bulkmetrics._run.call import Call, names_by_role
from bulkmetrics._run.task import LabelSample, sample_of, task_of_samples


def table_of_batch(call: Call, request: Request) -> tuple[_core.Table, list[LabelSample]]:
    """A batch's columns, with a sample of its labels if the task must be guessed from values."""
    if (task := call.stated_task(request)) is not None:
        return call.native(request, task), []
    with call.engine() as engine:
        sample = sample_of(engine, request)
    return call.native(request, "multiclass"), [sample]  # This task accepts any labels.


class Stream:
    def __init__(self, call: Call) -> None:
        self._call = call
        self._batches: _core.Batches | None = None
        self._samples: list[LabelSample] = []

    def add(self, request: Request) -> None:
        """Keeps the rows that the request holds now."""
        self._batches = self._batches or _core.Batches(self._call.read_options.memory_limit)
        table, sample = table_of_batch(self._call, request)
        self._samples += sample
        with self._call.engine() as engine:
            engine.keep(table, self._batches)

    def evaluate(self, request: Request, origin: dict[str, Any]) -> Report:
        """Evaluates the batches that were added or, if none were, the rows of the request."""
        call = self._call
        origin = {**origin, "columns": names_by_role(request)}
        if self._batches is None:
            table = call.native(request, call.infer_task(request))
            return call.run(_core.Engine.evaluate, table, **origin)
        task = call.stated_task(request) or task_of_samples(self._samples, call.built_in)
        call.check_task(task, request)
        return call.run(_core.Engine.evaluate_batches, self._batches, _core.Task[task], **origin)
