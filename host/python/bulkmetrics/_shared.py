"""The arguments of `evaluate` that each entry point takes. No imports, so `--help` is quick."""

_READING = (
    "missing",
    "where",
    "encoding",
    "decimal",
    "device",
    "threads",
    "memory_limit",
    "progress",
)
_JOINING = ("labels_from", "id")
_INTERVALS = ("resamples", "confidence", "seed", "interval", "scheme", "keep_resamples")
_ROWS = ("weight", "count", "cluster")
_SLICES = ("slices", "slice_expr")
_BINARY = ("label", "score", "task", "positive", "logits", "threshold", "group", "metrics")
_MODELS = (*_BINARY, "class_scores", "classes", "prediction", "average")
_FOLDS = ("fold", "repeat")
_USUAL = (*_ROWS, *_INTERVALS, *_JOINING, *_READING)

_EVALUATING = (*_MODELS, *_SLICES, *_FOLDS, "train_rows", "curves", "bands", "figures", *_USUAL)

SHARED = {
    "evaluate": (*_EVALUATING, "scheduler"),
    "Accumulator": _EVALUATING,
    "best_threshold": (*_BINARY, *_SLICES, "curves", "figures", *_USUAL),
    "drift": (*_MODELS, *_SLICES, *_USUAL),
    "learning_curve": (*_MODELS, *_FOLDS, *_USUAL),
    "validation_curve": (*_MODELS, *_FOLDS, *_USUAL),
    "bias_variance": ("label", *_SLICES, *_USUAL),
    "find_leaks": ("label", "task", "count", *_READING),
}
