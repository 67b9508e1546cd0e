"""Reads the `metrics` argument: names, formulas and functions, in any of their spellings."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from bulkmetrics import _core
from bulkmetrics._columns.formulas import formulas_in
from bulkmetrics._errors import InputError, metric_suggestion

Functions = dict[str, Callable[..., Any]]

_METRICS = _core.metric_names()
_STEMS = {re.split(r"[@^]", name)[0] for name in _METRICS}
_QUOTED_OR_SIGN = re.compile(r'"[^"]*"|[(),]')


def read_metrics(given: Any) -> tuple[list[str], Functions]:
    """Each metric as the engine spells it, and the functions among them by name."""
    spellings = []
    functions: Functions = {}
    for name, entry in _entries(given):
        if name is not None and (not name.strip() or re.search(r'[=(),"]', name)):
            raise InputError(f'"{name}" cannot be the name of a metric', "check `metrics`")
        if callable(entry) and name is not None:
            if functions.setdefault(name, entry) is not entry:
                raise InputError(f'two functions are named "{name}"', "give `metrics` as a dict")
            entry = _core.function_text
        spellings.append(_core.main_name(entry) if name is None else f"{name}={entry}")
    formulas_in(spellings)  # A mistake in a formula is reported before any file is read.
    return spellings, functions


def _entries(given: Any) -> Iterator[tuple[str | None, Any]]:
    """Each metric, with the name that the caller gave it."""
    if isinstance(given, str):
        yield from ((None, each.strip()) for each in _split(given))
    elif isinstance(given, Mapping):
        for name, entry in given.items():
            if not isinstance(entry, str | None) and not callable(entry):
                raise InputError(f'metric "{name}" is no formula or function', "check `metrics`")
            yield (None, str(name)) if entry is None or entry == name else (str(name), entry)
    elif callable(given):
        yield getattr(getattr(given, "func", given), "__name__", "function").strip("<>"), given
    elif isinstance(given, Iterable) and not isinstance(given, bytes):
        for each in given:
            yield from _entries(each)
    elif given is not None:
        raise InputError(f"{given!r} is no name, formula or function", "check `metrics`")


def _split(text: str) -> Iterator[str]:
    """Splits at the commas that stand outside brackets and quotes."""
    start = depth = 0
    for sign in _QUOTED_OR_SIGN.finditer(text):
        depth += {"(": 1, ")": -1}.get(sign[0], 0)
        if sign[0] == "," and depth == 0:
            yield text[start : sign.start()]
            start = sign.end()
    yield text[start:]


def with_rates(metrics: list[str]) -> list[str]:
    """Replaces equalized odds, which exist only as a gap between slices, by their two rates."""
    rates = {"equalized_odds": ["recall", "fpr"]}
    return [each for name in metrics for each in rates.get(name, [name])]


def is_in_catalogue(metric: str) -> bool:
    stem = re.split(r"[@^]", metric)[0]
    return stem in _STEMS or (stem[:1] == "f" and stem[1:2].isdigit())


def built_in(metrics: list[str]) -> list[str]:
    """The built-in metrics that are asked for, by themselves or within formulas."""
    names = [name for name in metrics if not _core.spells_formula(name)]
    names += [name for formula in formulas_in(metrics) for name in formula.metrics]
    return list(filter(is_in_catalogue, names))


def check_spelling(metrics: list[str], task: str | None) -> None:
    """Refuses an unknown name. Without a task, it does so only if it can suggest another."""
    for name in with_rates(metrics):
        if name in ("all", "default") or _core.spells_formula(name) or is_in_catalogue(name):
            continue
        hint = metric_suggestion(name, [*_METRICS, *_core.metric_aliases()])
        if hint.endswith("?"):
            raise InputError(f'there is no metric "{name}"; {hint}')
        if task is not None:
            hint = metric_suggestion(name, _core.metrics_of_task(_core.Task[task]))
            raise InputError(
                f'there is no metric "{name}"; for a {task} task {hint}', "check `metrics`"
            )
