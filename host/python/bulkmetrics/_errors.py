"""The package's exceptions and shared wording. Pickles and the C++ binding name this module."""

import difflib
import re
from collections.abc import Callable, Iterable

_OPTION = re.compile(r"`([a-z_]+)(?:=([^`]*))?`")
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+(?=>)")  # Python shows it for a function or an object.


def _as_argument(name: str, value: str | None) -> str:
    if value is None:
        return f"{name}="
    return (
        f"{name}={value}" if value.lstrip("-").replace(".", "").isdigit() else f'{name}="{value}"'
    )


def spell_options(text: str, spell: Callable[[str, str | None], str]) -> str:
    """Rewrites each `name` or `name=value` in backquotes, for Python or for the command line."""
    return _OPTION.sub(lambda option: spell(option[1], option[2]), text)


class InputError(ValueError):
    """The data or the arguments cannot be evaluated.

    `row` is the first offending row of in-memory data, counted from 0, or None. `input` is 1 if the
    fault is in the second of two tables, the current or the test one, and otherwise 0.
    """

    def __init__(
        self, problem: str, advice: str = "", row: int | None = None, input: int = 0
    ) -> None:
        problem = _ADDRESS.sub("", problem)
        super().__init__(problem, advice, row, input)
        self.problem = problem
        self.advice = advice
        self.row = row
        self.input = input

    def __str__(self) -> str:
        return self._message(_as_argument)

    def _message(self, spell: Callable[[str, str | None], str]) -> str:
        """The whole message, with the options in the advice written by `spell`."""
        where = "" if self.row is None else f", first in row {self.row} (counting from 0)"
        advice = spell_options(self.advice, spell)
        return self.problem + where + (f"; {advice}" if advice else "")


class NoRowsError(InputError):
    """A table has no rows, or none that meet the condition."""


class NoColumnError(InputError):
    """A call names no labels, no values or no model."""


class TextError(InputError):
    """A column holds text where numbers are needed."""


class StorageError(OSError):
    """Rows that do not fit in memory could not be kept in a temporary file either."""


class DeviceError(RuntimeError):
    """A CUDA call failed."""


def quoted(names: Iterable[object], maximum: int = 8) -> str:
    """Lists names like `"a", "b" and 7 more`."""
    texts = [f'"{name}"' for name in names]
    return ", ".join(texts[:maximum]) + (
        f" and {len(texts) - maximum} more" if len(texts) > maximum else ""
    )


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" + ("" if count == 1 else "s")


def suggestion(name: str, known: Iterable[str]) -> str:
    """Suggests the known names nearest to a misspelt one, or else lists the first few."""
    folded = {other.casefold(): other for other in known}
    nearest = difflib.get_close_matches(name.casefold(), folded)
    if nearest:
        return "did you mean " + " or ".join(f'"{folded[other]}"' for other in nearest) + "?"
    return f"there are {quoted(folded.values(), 30)}"


def metric_suggestion(name: str, known: Iterable[str]) -> str:
    """Suggests only what a slip of the keys would explain, as a like name may be another metric."""

    def is_slip(typed: str, word: str) -> bool:
        is_near = difflib.SequenceMatcher(None, typed, word).ratio() >= 0.8
        is_long = len(word) >= 6 and abs(len(typed) - len(word)) <= 1
        return (is_long and is_near) or (len(words) > 1 and sorted(typed) == sorted(word))

    known = list(dict.fromkeys(known))
    words = re.split(r"[-_ ]", name.casefold().partition("@")[0])
    for other in known:
        theirs = other.partition("@")[0].split("_")
        if len(theirs) == len(words) and all(map(is_slip, words, theirs)):
            return f'did you mean "{other}"?'
    return f"there are {quoted(known, 60)}"
