"""Checks the options that are not columns, and converts them for the engine."""

import enum
import operator
import re
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any, TypeVar

import numpy as np

from bulkmetrics import _core
from bulkmetrics._columns.values import label_text
from bulkmetrics._errors import InputError
from bulkmetrics._options import EvaluateOptions
from bulkmetrics._run.metric_list import with_rates
from bulkmetrics._signatures import declarations

_Choice = TypeVar("_Choice", bound=enum.Enum)
_PLOT_POINTS = 512
_BAND_POINTS = 101
_MAX_INT64 = 2**63 - 1
_SIZE = re.compile(r"\s*(\d*\.?\d+(?:e\d{1,2})?)\s*(?:([kmgt])(i?))?b?\s*", re.IGNORECASE)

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


def as_names(option: str, given: Any) -> list[str]:
    """Reads names from a list, or from one string with commas."""
    if given is None:
        return []
    if not isinstance(given, Iterable):
        raise InputError(f"{given!r} is not a list of names", f"check `{option}`")
    names = given.split(",") if isinstance(given, str) else given
    return [str(name).strip() for name in names]


def as_conditions(given: Any) -> list[str]:
    listed = [] if given is None else [given] if isinstance(given, str) else given
    if not isinstance(listed, list | tuple) or not all(isinstance(each, str) for each in listed):
        raise InputError("a requirement is a text", "write `require` like roc_auc.low>=0.8")
    return list(listed)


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


def _confidence(value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError):
        problem = "the confidence level is not a number"
        raise InputError(problem, "write 95% as `confidence=0.95`") from None


def _better(given: Any) -> dict[str, _core.Better]:
    if not isinstance(given, Mapping | None):
        raise InputError("the directions are not a dict of formulas' names", "check `better`")
    return {
        str(name): as_choice(_core.Better, "better", each) for name, each in (given or {}).items()
    }


# These options have spellings of their own. Any other is read by its type in the engine.
_READERS: dict[str, Callable[[Any], Any]] = {
    "metrics": lambda given: list(given or ()),
    "better": _better,
    "seed": partial(as_integer, "seed", maximum=2**64 - 1),
    "confidence": _confidence,
    "condense": _condense,
    "bands": partial(_points, "bands", usual=_BAND_POINTS),
    "curves": partial(_points, "curves", usual=_PLOT_POINTS),
    "memory_limit": size_in_bytes,
}


def _read(option: str, value: Any) -> Any:
    kind = _core.option_types[option]
    if option in _READERS:
        return _READERS[option](value)
    if issubclass(kind, enum.Enum):
        return as_choice(kind, option, value)
    if kind is bool:
        return bool(value)
    if value is None and _DECLARED[option] is None:
        return None
    if kind is str:
        return label_text(value)
    return as_integer(option, value) if kind is int else as_float(option, value)


def _recorded(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _recorded(each) for name, each in value.items()}
    if isinstance(value, _core.Condense) and value.name != "auto":
        return value.name == "always"
    return value.name if isinstance(value, enum.Enum) else value


_DECLARED = {
    name: each.default
    for name, each in declarations(EvaluateOptions).items()
    if name in _core.option_types
}
_DEFAULTS = {name: _read(name, default) for name, default in _DECLARED.items()}
_DEFAULT_SETTINGS = {name: _recorded(_DEFAULTS[name]) for name in _ALWAYS_RECORDED}
_AVERAGES = list(_core.Average.__members__)


def read_settings(
    arguments: Mapping[str, Any], for_gates: _core.ForGates, function: object
) -> tuple[dict[str, Any], _core.Options]:
    """The options as the report records them, and as the engine takes them."""
    # Only those that were given are read, or each new option would slow every small call.
    given = {
        name: _read(name, arguments[name])
        for name, default in _DECLARED.items()
        if arguments[name] is not default
    }
    if "equalized_odds" in given.get("metrics", ()):
        given |= {"metrics": with_rates(given["metrics"]), "gaps": True}
    if arguments["figures"] is None:
        given["figures"] = not given.get("metrics") and given.get("resamples") != 0
    averages = as_names("average", arguments["average"]) or _AVERAGES
    settings = _DEFAULT_SETTINGS | {"average": averages, "logits": bool(arguments["logits"])}
    for name, value in given.items():
        if value != _DEFAULTS[name] and name not in ("bands", "curves"):
            settings[name] = _recorded(value)
    if arguments["require"]:
        settings["require"] = as_conditions(arguments["require"])
    if class_names := _class_names(arguments["classes"]):
        settings["class_names"] = class_names
    given["averages"] = [as_choice(_core.Average, "average", name) for name in averages]
    if function is not None:
        given["function"] = function
    return settings, _core.Options(_DEFAULTS | given | {"for_gates": for_gates})
