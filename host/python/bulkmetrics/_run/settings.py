"""Checks the options that are not columns, and converts them for the engine."""

import enum
import operator
import re
from collections.abc import Mapping
from typing import Any, TypeVar

import numpy as np

from bulkmetrics import _core
from bulkmetrics._columns.values import label_text
from bulkmetrics._errors import InputError, metric_suggestion
from bulkmetrics._options import EvaluateOptions
from bulkmetrics._signatures import declarations

_Choice = TypeVar("_Choice", bound=enum.Enum)
_PLOT_POINTS = 512
_BAND_POINTS = 101
_MAX_INT64 = 2**63 - 1
_SIZE = re.compile(r"\s*(\d*\.?\d+(?:e\d{1,2})?)\s*(?:([kmgt])(i?))?b?\s*", re.IGNORECASE)
_METRICS = _core.metric_names()


def as_choice(kind: type[_Choice], option: str, value: Any) -> _Choice:
    try:
        return kind[value]
    except (KeyError, TypeError):
        takes = ", ".join(kind.__members__)
        raise InputError(f'there is no {option} "{value}"', f"`{option}` takes {takes}") from None


def as_integer(option: str, value: Any, maximum: int = _MAX_INT64) -> int:
    if not hasattr(value, "__index__") and not (isinstance(value, float) and value.is_integer()):
        raise InputError(f"{value!r} is not a whole number", f"check `{option}`")
    number = int(value) if isinstance(value, float) else operator.index(value)
    if not 0 <= number <= maximum:
        raise InputError(f"{number} is negative or too large", f"check `{option}`")
    return number


def as_float(option: str, value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError):
        raise InputError(f"{value!r} is not a number", f"check `{option}`") from None


def size_in_bytes(value: Any) -> int | None:
    """Reads a number of bytes, or text such as 4GB or 512 MiB."""
    if value is None:
        return None
    if isinstance(value, str):
        match = _SIZE.fullmatch(value)
        if match is None:
            raise InputError(f'"{value}" is not a size', "write it like `memory_limit=4GB`")
        power = " kmgt".index((match[2] or " ").lower())
        value = float(match[1]) * (1024 if match[3] else 1000) ** power
    size = as_float("memory_limit", value)
    if not size >= 1:
        raise InputError("the memory limit must be at least one byte", "check `memory_limit`")
    return int(min(size, _MAX_INT64 // 2))


def as_names(given: Any) -> list[str]:
    """Reads names from a list, or from one string with commas."""
    if given is None:
        return []
    names = given.split(",") if isinstance(given, str) else given
    return [str(name).strip() for name in names]


def as_conditions(given: Any) -> list[str]:
    listed = [] if given is None else [given] if isinstance(given, str) else given
    if not isinstance(listed, list | tuple) or not all(isinstance(each, str) for each in listed):
        raise InputError("a requirement is a text", "write `require` like roc_auc.low>=0.8")
    return list(listed)


def with_rates(metrics: list[str]) -> list[str]:
    """Replaces equalized odds, which exist only as a gap between slices, by their two rates."""
    rates = {"equalized_odds": ["recall", "fpr"]}
    return [each for name in metrics for each in rates.get(name, [name])]


def is_in_catalogue(metric: str) -> bool:
    stem = metric.partition("@")[0]
    is_f_score = stem[:1] == "f" and stem[1:2].isdigit()
    return is_f_score or any(stem == name.partition("@")[0] for name in _METRICS)


def _check_spelling(metric: str) -> None:
    if metric not in ("all", "default") and not is_in_catalogue(metric):
        hint = metric_suggestion(metric, [*_METRICS, *_core.metric_aliases()])
        hint = hint if hint.endswith("?") else metric_suggestion(metric, _METRICS)
        raise InputError(f'there is no metric "{metric}"; {hint}')


def _points(option: str, value: Any, usual: int) -> int:
    if value is None or isinstance(value, bool):
        return usual if value else 0
    return _MAX_INT64 if value == "all" and option == "curves" else as_integer(option, value)


def _condense(value: Any) -> _core.Condense:
    if isinstance(value, bool | np.bool_):
        return _core.Condense.always if value else _core.Condense.never
    if not isinstance(value, str) or value != "auto":
        raise InputError(f'{value!r} is not True, False or "auto"', "check `condense`")
    return _core.Condense.auto


def _class_names(classes: Any) -> dict[str, str]:
    """The name to show for each label, if the classes are a dict of such names."""
    given = classes.items() if isinstance(classes, Mapping) else ()
    return {label_text(label): name for label, name in given if isinstance(name, str)}


def read_settings(
    arguments: Mapping[str, Any], for_gates: _core.ForGates
) -> tuple[dict[str, Any], _core.Options]:
    """The options as the report records them, and as the engine takes them."""
    try:
        confidence = float(arguments["confidence"])
    except (TypeError, ValueError):
        raise InputError(
            "the confidence level is not a number", "write 95% as `confidence=0.95`"
        ) from None
    condense = _condense(arguments["condense"])
    settings = {
        "metrics": list(map(_core.main_name, as_names(arguments["metrics"]))),
        "average": as_names(arguments["average"]) or list(_core.Average.__members__),
        "resamples": as_integer("resamples", arguments["resamples"]),
        "seed": as_integer("seed", arguments["seed"], 2**64 - 1),
        "confidence": confidence,
        **{option: arguments[option] for option in ("interval", "scheme", "missing")},
        "logits": bool(arguments["logits"]),
        "condense": "auto" if condense.name == "auto" else bool(arguments["condense"]),
        "keep_resamples": bool(arguments["keep_resamples"]),
    }
    names = settings["metrics"]
    has_gaps = bool(arguments["gaps"]) or "equalized_odds" in names
    settings["metrics"] = with_rates(names)
    for metric in settings["metrics"]:
        _check_spelling(metric)
    is_default = not settings["metrics"] and settings["resamples"] > 0
    settings["figures"] = is_default if arguments["figures"] is None else bool(arguments["figures"])
    if arguments["train_rows"] is not None:
        settings["train_rows"] = as_float("train_rows", arguments["train_rows"])
    if arguments["memory_limit"] is not None:
        settings["memory_limit"] = size_in_bytes(arguments["memory_limit"])
    ignored, min_rows = arguments["ignore_label"], arguments["min_rows"]
    particular = {
        "compare": arguments["compare"],
        "ignore_label": None if ignored is None else label_text(ignored),
        "lower_is_better": bool(arguments["lower_is_better"]),
        "gain": arguments["gain"],
        "relevant_from": as_float("relevant_from", arguments["relevant_from"]),
        "gaps": has_gaps,
        "min_rows": None if min_rows is None else as_integer("min_rows", min_rows),
    }
    if arguments["require"]:
        settings["require"] = as_conditions(arguments["require"])
    if class_names := _class_names(arguments["classes"]):
        settings["class_names"] = class_names
    declared = declarations(EvaluateOptions)
    settings |= {name: each for name, each in particular.items() if each != declared[name].default}
    options = _core.Options(
        metrics=settings["metrics"],
        averages=[as_choice(_core.Average, "average", name) for name in settings["average"]],
        resamples=settings["resamples"],
        seed=settings["seed"],
        confidence=confidence,
        interval=as_choice(_core.Interval, "interval", settings["interval"]),
        scheme=as_choice(_core.Scheme, "scheme", settings["scheme"]),
        condense=condense,
        keep_resamples=settings["keep_resamples"],
        bands=_points("bands", arguments["bands"], _BAND_POINTS),
        missing=as_choice(_core.Missing, "missing", settings["missing"]),
        curves=_points("curves", arguments["curves"], _PLOT_POINTS),
        figures=settings["figures"],
        train_rows=settings.get("train_rows"),
        memory_limit=settings.get("memory_limit"),
        compare=as_choice(_core.Compare, "compare", particular["compare"]),
        ignore_label=particular["ignore_label"],
        lower_is_better=particular["lower_is_better"],
        gain=as_choice(_core.Gain, "gain", particular["gain"]),
        relevant_from=particular["relevant_from"],
        gaps=has_gaps,
        min_rows=particular["min_rows"],
        for_gates=for_gates,
    )
    return settings, options
