"""`bulkmetrics.torch.compute_metrics`."""

from collections.abc import Callable
from typing import Any, Unpack

from bulkmetrics._options import AccumulatorOptions
from bulkmetrics.torch._ranks import report_of
from bulkmetrics.torch._share import Share


def compute_metrics(  # type: ignore[misc]
    metrics: Any,
    **options: Unpack[AccumulatorOptions],
) -> Callable[..., dict[str, float]]:
    """The function that Hugging Face's `Trainer` takes, with or without `batch_eval_metrics`.

    `metrics` and the options are those of `Accumulator`. The function gives `to_flat()`. It takes
    scores for logits, the class -100 for padding, and the first of a model's several outputs.
    """
    return _TrainerMetrics({"metrics": metrics, **options})


class _TrainerMetrics:
    def __init__(self, options: dict[str, Any]) -> None:
        self._share = Share(options, are_logits=True)
        self._share.new_accumulator()  # A wrong option is refused before any training.

    def __call__(self, batch: Any, compute_result: bool = True) -> dict[str, float]:
        """The Trainer has gathered the rows of all ranks already."""
        # Whatever is raised, the next evaluation starts afresh.
        share, self._share = self._share, self._share.emptied()
        preds, target = (
            each[0] if isinstance(each, tuple | list) else each for each in (batch[0], batch[1])
        )
        share.add({"preds": preds, "target": target})
        if not compute_result:
            self._share = share
            return {}
        share.flush()
        return report_of([share]).to_flat()
