"""Metrics for PyTorch's training loop, for Lightning, and for Hugging Face's Trainer."""

try:
    from bulkmetrics.torch._metrics import Metrics
    from bulkmetrics.torch._trainer import compute_metrics
except ModuleNotFoundError as error:
    raise ImportError("bulkmetrics.torch needs the extra bulkmetrics[torch]") from error

__all__ = ["Metrics", "compute_metrics"]
