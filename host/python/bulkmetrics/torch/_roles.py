"""Says what a model's outputs are to the engine: scores, class scores, predictions or values."""

from collections.abc import Mapping
from typing import Any

import torch

from bulkmetrics import _core
from bulkmetrics._columns.formulas import formulas_in
from bulkmetrics._columns.values import label_text
from bulkmetrics._errors import InputError
from bulkmetrics._run.metric_list import built_in, read_metrics

PADDING = -100  # PyTorch's losses ignore this label too.


def as_arguments(
    preds: Any, target: Any, options: Mapping[str, Any], are_logits: bool
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The columns for an accumulator's `update`, and the options that they imply.

    `preds` may be a dict of models. `are_logits` is the default of `logits`, if there are scores.
    """
    if target is None or preds is None:
        return {"value": preds, "label": target}, {}
    models = preds if isinstance(preds, Mapping) else {None: preds}
    target = target[:, 0] if target.shape[1:] == (1,) else target
    models = {name: _without_unit_axis(each, target) for name, each in models.items()}
    role = _role_of(next(iter(models.values())), target, options)
    implied: dict[str, Any] = {"logits": True} if are_logits and "score" in role else {}
    task = options.get("task")
    if role == "class_scores" and task == "binary":
        role = "score"
        models = {
            name: _of_positive_class(each, target, {**implied, **options})
            for name, each in models.items()
        }
    elif role == "class_scores":
        task = implied["task"] = "multiclass"
    if _core.TaskTraits(task).has_one_class_per_row:
        implied["ignore_label"] = PADDING
    return {"label": target, role: models.get(None, models)}, implied


def _without_unit_axis(preds: Any, target: Any) -> Any:
    is_column = preds.ndim == target.ndim + 1 and preds.numel() == target.numel()
    return preds.reshape(target.shape) if is_column else preds


def _role_of(preds: Any, target: Any, options: Mapping[str, Any]) -> str:
    traits = _core.TaskTraits(options.get("task"))
    if traits.ranks_items:
        return "score"
    if traits.predicts_numbers or not preds.is_floating_point():
        return "prediction"
    if preds.ndim > target.ndim or traits.has_class_numbers:
        return "class_scores"
    if traits.has_classes:
        return "score"
    spellings, _ = read_metrics(options["metrics"])
    if names := built_in(spellings):
        return "prediction" if any(map(_core.is_regression_metric, names)) else "score"
    reads_scores = any(("score", False) in each.columns for each in formulas_in(spellings))
    is_classifier = reads_scores or options.get("logits") or not target.is_floating_point()
    return "score" if is_classifier else "prediction"


def _of_positive_class(scores: Any, target: Any, options: Mapping[str, Any]) -> Any:
    """Turns the scores of two classes into the logit or the probability of the positive one."""
    axis = -1 if scores.shape[:-1] == target.shape else 1
    if scores.shape[axis] != 2:
        problem = f"a binary task has one or two columns of scores, not {scores.shape[axis]}"
        raise InputError(problem, "check `task`")
    other, own = scores.to(torch.promote_types(scores.dtype, torch.float32)).unbind(axis)
    if label_text(options.get("positive", 1)) in ("0", "false"):
        other, own = own, other
    if options.get("logits"):
        return own - other
    if (((own + other - 1).abs() > 0.02) & (target != options.get("ignore_label", PADDING))).any():
        raise InputError(
            "the two columns of scores do not add up to 1", "if they are logits, say `logits`"
        )
    return own
