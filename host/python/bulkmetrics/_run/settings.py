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
# A report records any other option only if it differs from its default.
_ALWAYS_RECORDED = (
    *("metrics", "resamples", "seed", "confidence", "interval", "scheme", "missing"),
    *("condense", "keep_resamples", "figures"),
)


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


def _read_by_type(option: str, kind: type[Any], value: Any) -> Any:
    if issubclass(kind, enum.Enum):
        return as_choice(kind, option, value)
    if kind is bool:
        return bool(value)
    if value is None and declarations(EvaluateOptions)[option].default is None:
        return None
    return (
        label_text(value)
        if kind is str
        else {int: as_integer, float: as_float}[kind](option, value)
    )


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
    metrics = list(map(_core.main_name, as_names(arguments["metrics"])))
    for metric in with_rates(metrics):
        _check_spelling(metric)
    averages = as_names(arguments["average"]) or list(_core.Average.__members__)
    # These have spellings of their own. Any other option is read by its type in the engine.
    values: dict[str, Any] = {
        "metrics": with_rates(metrics),
        "averages": [as_choice(_core.Average, "average", name) for name in averages],
        "seed": as_integer("seed", arguments["seed"], 2**64 - 1),
        "confidence": confidence,
        "condense": _condense(arguments["condense"]),
        "bands": _points("bands", arguments["bands"], _BAND_POINTS),
        "curves": _points("curves", arguments["curves"], _PLOT_POINTS),
        "memory_limit": size_in_bytes(arguments["memory_limit"]),
        "gaps": bool(arguments["gaps"]) or "equalized_odds" in metrics,
        "for_gates": for_gates,
    }
    for name, kind in _core.option_types.items():
        if name not in values:
            values[name] = _read_by_type(name, kind, arguments[name])
    if arguments["figures"] is None:
        values["figures"] = not metrics and values["resamples"] > 0

    settings = {"average": averages, "logits": bool(arguments["logits"])}
    declared = declarations(EvaluateOptions)
    for name, value in values.items():
        recorded = value.name if isinstance(value, enum.Enum) else value
        is_optional = name in declared and name not in ("bands", "curves")
        if name in _ALWAYS_RECORDED or (is_optional and recorded != declared[name].default):
            settings[name] = recorded
    settings["condense"] = "auto" if settings["condense"] == "auto" else bool(arguments["condense"])
    if arguments["require"]:
        settings["require"] = as_conditions(arguments["require"])
    if class_names := _class_names(arguments["classes"]):
        settings["class_names"] = class_names
    return settings, _core.Options(values)
