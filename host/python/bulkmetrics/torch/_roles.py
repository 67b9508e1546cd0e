"""Says what a model's outputs are to the engine: scores, class scores, predictions or values."""

import math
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
    first = next(iter(models.values()))
    if target.shape[1:] == (1,) and first.ndim < 3 and first.shape != target.shape:
        target = target[:, 0]
    models = {name: _without_unit_axis(each, target) for name, each in models.items()}
    first = next(iter(models.values()))
    role, task = _role_of(first, target, options), options.get("task")
    implied: dict[str, Any] = {"logits": True} if are_logits and "score" in role else {}
    if role == "class_scores" and task == "binary":
        role, axis = "score", _class_axis(first, target, options.get("class_axis"))
        implied |= {"class_axis": axis} if first.ndim > 2 else {}
        models = {
            name: _of_positive_class(each.movedim(axis, -1), target, {**implied, **options})
            for name, each in models.items()
        }
        if target.ndim > 1:  # The further axis tells sequences of one token from a column.
            target, models = target[..., None], {n: each[..., None] for n, each in models.items()}
    elif role == "class_scores" or (
        _has_class_numbers(first, target, options) and _are_tokens(target)
    ):
        task = implied["task"] = "multiclass"
    is_binary = task is None and role == "score" and target.shape[1:] in ((), (1,))
    if is_binary or _core.TaskTraits(task).has_one_class_per_row:
        implied["ignore_label"] = PADDING
    return {"label": target, role: models.get(None, models)}, implied


def unpadded_samples(preds: Any, target: Any, options: Mapping[str, Any]) -> Any:
    """Flags the samples that are no padding, if padding would pass for a class when the task is
    guessed. Otherwise it gives None."""
    first = next(iter(preds.values())) if isinstance(preds, Mapping) else preds
    if "ignore_label" in options or not _has_class_numbers(first, target, options):
        return None
    return (target != PADDING).cpu().numpy() if target.ndim == 1 else None


def _is_floating(column: Any) -> bool:
    return isinstance(column, torch.Tensor) and column.is_floating_point()


def _has_class_numbers(preds: Any, target: Any, options: Mapping[str, Any]) -> bool:
    """Whether whole numbers without a task are classes, as the metrics' names tell."""
    are_whole = all(isinstance(x, torch.Tensor) and not _is_floating(x) for x in (preds, target))
    names = built_in(read_metrics(options["metrics"])[0]) if are_whole else []
    return "task" not in options and bool(names) and not any(map(_core.is_regression_metric, names))


def _are_tokens(target: Any) -> bool:
    """A matrix of zeros and ones would be a multilabel task."""
    return target.ndim > 1 and bool(((target < 0) | (target > 1)).any())


def _without_unit_axis(preds: Any, target: Any) -> Any:
    is_column = preds.ndim == target.ndim + 1 and math.prod(preds.shape) == math.prod(target.shape)
    return preds.reshape(target.shape) if is_column else preds


def _role_of(preds: Any, target: Any, options: Mapping[str, Any]) -> str:
    traits = _core.TaskTraits(options.get("task"))
    if traits.ranks_items:
        return "score"
    if traits.predicts_numbers or not _is_floating(preds):
        return "prediction"
    if preds.ndim > target.ndim or traits.has_class_numbers:
        return "class_scores"
    if traits.has_classes:
        return "score"
    spellings, _ = read_metrics(options["metrics"])
    if names := built_in(spellings):
        return "prediction" if any(map(_core.is_regression_metric, names)) else "score"
    reads_scores = any(("score", False) in each.columns for each in formulas_in(spellings))
    is_classifier = reads_scores or options.get("logits") or not _is_floating(target)
    return "score" if is_classifier else "prediction"


def _class_axis(scores: Any, target: Any, known: int | None) -> int:
    """It is the last or the second. `known` was given, or shown by earlier batches."""
    own, shape = tuple(scores.shape), tuple(target.shape)
    axes = [axis for axis, rest in ((-1, own[:-1]), (1, own[:1] + own[2:])) if rest == shape]
    if known is not None and known % len(own) in [axis % len(own) for axis in axes]:
        return known
    if not axes or (axes[1:] and len(own) > 2):
        raise InputError(
            f"the shapes {shape} and {own} do not tell which axis of the scores holds the classes",
            "say it with `class_axis`" if axes else "",
        )
    return axes[0]


def _of_positive_class(scores: Any, target: Any, options: Mapping[str, Any]) -> Any:
    """Turns the scores of two classes into the logit or the probability of the positive one."""
    if scores.shape[-1] != 2:
        problem = f"a binary task has one or two columns of scores, not {scores.shape[-1]}"
        raise InputError(problem, "check `task`")
    other, own = scores.to(torch.promote_types(scores.dtype, torch.float32)).unbind(-1)
    if label_text(options.get("positive", 1)) in ("0", "false"):
        other, own = own, other
    if options.get("logits"):
        return own - other
    counts = torch.as_tensor(target != options.get("ignore_label", PADDING), device=own.device)
    if (((own + other - 1).abs() > 0.02) & counts).any():
        raise InputError(
            "the two columns of scores do not add up to 1", "if they are logits, say `logits`"
        )
    return own
