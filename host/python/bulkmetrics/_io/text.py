"""Gives a column of text its type, from all of its rows and by one set of rules for every file."""

import re
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bulkmetrics._columns.arrow import dense_vectors
from bulkmetrics._columns.values import Kind
from bulkmetrics._errors import InputError, quoted
from bulkmetrics._io import sql
from bulkmetrics._io.options import ReadOptions, Seen, Trait

_MISSING = ["", "n/a", "#n/a", "<na>", "nan", "null", "\\n"]
# These can also name a country or a class, so they count as missing only among numbers or booleans.
_MAYBE_MISSING = ["na", "none", "-", "?"]
_NUMBER = r"(?i)^[+-]?((\d+[{0}]?\d*|[{0}]\d+)(e[+-]?\d+)?|inf|infinity|nan)$"
# Codes such as 007, and integers too long for a float, would not survive as numbers.
_CODE = r"^(0\d+|-?\d{16,})$"
# In a number like 1,234 the mark could be a thousands separator or a decimal one.
_GROUPED = r"^[+-]?[1-9]\d{{0,2}}[{}]\d{{3}}$"
# These match printed arrays, such as [0.1 0.9] or tensor([0.1, 0.9]), and all but their numbers.
_ARRAY = r"(?s)^([\[{]|[A-Za-z][\w.]*\(|\(\S+, ).*[\])}]$"
_WRAPPING = r",\s*(dtype|device|grad_fn|requires_grad)=[^,)]*|[A-Za-z][\w.]*\(|[\[\](){}]"
# Spark prints a sparse vector as its size, its indices and its values: (3,[0,2],[0.1,0.9]).
_SPARSE = r"^\((?P<size>\d{1,5}), ?(?P<indices>\[[\d, ]*\]), ?(?P<values>\[.*\])\)$"
_FLAG_ARRAY = r"(?i)^\[([\s,]*([01](\.0*)?|true|false|nan|none|null)\b\.?)+\s*\]$"
_DATE = r"^\d{4}[-/]\d\d?[-/]\d"
# pandas writes a duration as 2 days 01:00:00 or -1 days +23:00:00, and Python as 1:00:00.
_DURATION = r"^(-?\d+ days?(,? \+?\d+:\d\d:[\d.]+)?|\d+:\d\d:[\d.]+)$"
_TIME = "TRY_CAST(text AS TIMESTAMPTZ)::TIMESTAMP"
_MICROS = "epoch_us(TRY_CAST(regexp_replace(text, '[,+]', '') AS INTERVAL))"
_OVERSPELT = r"^-?\d*(\.\d*[1-9]0+|\d[eE]\d+)$"  # No number would be printed in this way.
_AS_WRITTEN = (Kind.SLICE, Kind.KEY, Kind.ID)
_MARKS = {".": Trait.POINTS, ",": Trait.COMMAS}
_PROBE = 64  # Casting is slow where it fails, so it is tried on this many values first.
_MAX_SPELLINGS = 200_000
_MAX_VERSIONS = 100
_FEW_VALUES = 4


def is_text(kind: pa.DataType) -> bool:
    inner = getattr(kind, "value_type", kind)
    return bool(pa.types.is_string(inner) or pa.types.is_large_string(inner))


def _matches(text: Any, pattern: str) -> Any:
    return pc.match_substring_regex(text, pattern)


def _any(flags: Any) -> bool:
    return bool(pc.any(flags).as_py())


def _if_few(values: pa.Array) -> tuple[str, ...] | None:
    return tuple(values.to_pylist()) if len(values) <= _FEW_VALUES else None


def _are_times(text: Any, shape: str, expression: str) -> bool:
    """DuckDB alone would take "3D" for three days, and "epoch" for a date."""
    return not _any(pc.invert(_matches(text, shape))) and not _times(text, expression).null_count


def _times(text: pa.Array, expression: str) -> Any:
    return sql.select({"text": text}, [expression])[1][0].combine_chunks() if len(text) else text


def _without(text: Any, spellings: list[str]) -> Any:
    """Trims the values, and makes nulls of those that are spelt in one of these ways."""
    trimmed = pc.utf8_trim(text, " \t\xa0")
    return pc.if_else(pc.is_in(pc.ascii_lower(trimmed), pa.array(spellings)), None, trimmed)


@dataclass(frozen=True)
class TextColumn:
    """One use of a column. `observe` sees every batch, and only then is `typed` called on each."""

    name: str
    kind: Kind | None
    options: ReadOptions
    has_semicolons: bool
    seen: Seen
    # Many small files hold the same few labels, which are examined and typed only once.
    _examined: set[tuple[str, ...] | None] = field(default_factory=set)
    _typed: dict[tuple[str, ...] | None, Any] = field(default_factory=dict)

    def observe(self, text: pa.Array) -> pa.Array:
        """Notes what the values look like, and gives a smaller form of them to keep."""
        if self.kind is Kind.NUMBER:
            return self._required_numbers(text)
        encoded = text.dictionary_encode()
        is_settled = self.kind in _AS_WRITTEN and Trait.NAMES in self.seen.traits
        few = _if_few(encoded.dictionary)
        if self.options.traits is None and not is_settled and not (few and few in self._examined):
            self._examined.add(few)
            self._note_traits(_without(encoded.dictionary, _MISSING + _MAYBE_MISSING).drop_null())
        return encoded

    def observe_plain(self, numbers: pa.ChunkedArray) -> pa.ChunkedArray:
        """The same for numbers that a reader has converted, whose decimal mark was a point."""
        if Trait.POINTS not in self.seen.traits and _any(pc.not_equal(numbers, pc.floor(numbers))):
            self.seen.traits.add(Trait.POINTS)
        return numbers

    def _note_traits(self, present: pa.Array) -> None:
        numbers, traits = self._numbers(present), self.seen.traits
        words = present.filter(numbers.is_null())
        tests: dict[Trait, Callable[[], bool]] = {
            Trait.WORDS: lambda: len(words) > 0,
            Trait.NAMES: lambda: _any(pc.invert(_matches(words, "(?i)^(true|false|yes|no)$"))),
        }
        if self.kind not in _AS_WRITTEN:
            tests[Trait.CODES] = lambda: _any(_matches(present, _CODE))
        if self.kind is Kind.LABEL:
            tests[Trait.NOT_FLAG_ARRAYS] = lambda: _any(pc.invert(_matches(present, _FLAG_ARRAY)))
        if is_data := self.kind in (None, Kind.FEATURE):
            tests |= {
                Trait.QUANTITIES: lambda: _any(pc.not_equal(numbers, pc.sign(pc.abs(numbers)))),
                Trait.FRACTIONS: lambda: _any(pc.invert(_matches(present, r"^[+-]?\d{1,18}$"))),
                Trait.NOT_TIMES: lambda: not _are_times(present, _DATE, _TIME),
                Trait.NOT_DURATIONS: lambda: not _are_times(present, _DURATION, _MICROS),
            }
        traits.update([trait for trait in tests.keys() - traits if tests[trait]()])
        has_classes = self.kind is Kind.LABEL and self.options.classifies
        most = _MAX_SPELLINGS if has_classes or Trait.QUOTED in traits else _MAX_VERSIONS * is_data
        if most and len(self.seen.fractions) <= most:
            fractions = present.filter(pc.not_equal(numbers, pc.floor(numbers)))
            self.seen.fractions.update(fractions[: most + 1].to_pylist())

    def check(self) -> None:
        """Refuses numbers that could be read in two ways."""
        traits = self.seen.traits
        if self.options.decimal is None and self._is_numeric:
            advice = "say `decimal=,` or `decimal=.`, and save numbers without thousands separators"
            if {Trait.POINTS, Trait.COMMAS} <= traits:
                problem = f'column "{self.name}" has numbers with points and numbers with commas'
                raise InputError(problem, advice)
            mark = "." if self.has_semicolons else ","
            if _MARKS[mark] in traits and Trait.SURE_MARK not in traits:
                problem = f"1{mark}234 could be a fraction or over a thousand"
                raise InputError(f'in column "{self.name}", {problem}', advice)
        if self.kind is Kind.LABEL and self._is_numeric and (twins := self._twins()):
            raise InputError(
                f'in column "{self.name}", {quoted(twins)} could be one class or several',
                "list the classes in `classes`, or spell each in one way",
            )

    def _twins(self) -> list[str]:
        """The spellings of the first number that has several, such as 3.1 and 3.10."""
        spellings = defaultdict(list)
        for each in sorted(self.seen.fractions):
            spellings[float(each.replace(",", "."))].append(each)
        return next((each for each in spellings.values() if len(each) > 1), [])

    def _may_be_versions(self) -> bool:
        """Nothing that writes numbers writes both 3.9 and 3.10."""
        spellings = self.seen.fractions
        if len(spellings) > _MAX_VERSIONS or Trait.USED_AS_NUMBERS in self.seen.traits:
            return False
        parts = [each.partition(".")[::2] for each in spellings]
        early = {major for major, minor in parts if len(minor) == 1}
        late = {major for major, minor in parts if minor in ("10", "20", "30")}
        return bool(early & late) and all(len(minor) <= 2 and minor >= "1" for _, minor in parts)

    @cached_property
    def _is_numeric(self) -> bool:
        if self.kind is Kind.NUMBER or self.kind in _AS_WRITTEN:
            return self.kind is Kind.NUMBER
        is_quoted = Trait.QUOTED in self.seen.traits
        if self.kind is not Kind.LABEL and (
            self._twins() if is_quoted else self._may_be_versions()
        ):
            return False
        # A declared class such as "none" or "250.10" would be lost among numbers.
        is_lost = any(
            name.strip().lower() in _MISSING + _MAYBE_MISSING or re.match(_OVERSPELT, name)
            for name in self._declared()
        )
        return not is_lost and self.seen.traits.isdisjoint([Trait.WORDS, Trait.CODES])

    def _declared(self) -> list[str]:
        return self.options.declared_labels if self.kind is Kind.LABEL else []

    def typed(self, kept: pa.Array) -> pa.Array:
        if not pa.types.is_dictionary(kept.type):
            return kept
        if not (few := _if_few(kept.dictionary)) or few not in self._typed:
            self._typed[few] = self._typed_values(kept.dictionary)
        return self._typed[few].take(kept.indices)

    def _typed_values(self, text: pa.Array) -> Any:
        traits = self.seen.traits
        if self._is_numeric:
            if self.kind is None and Trait.FRACTIONS not in traits:
                present = _without(text, _MISSING + _MAYBE_MISSING)
                return pc.utf8_ltrim(present, "+").cast(pa.int64())
            return self._numbers(text)
        if (
            Trait.WORDS in traits
            and self.kind is Kind.LABEL
            and Trait.NOT_FLAG_ARRAYS not in traits
        ):
            return self._required_numbers(text)
        if Trait.WORDS in traits and self.kind in (None, Kind.FEATURE):
            present = _without(text, _MISSING + _MAYBE_MISSING)
            if traits.isdisjoint([Trait.NAMES, Trait.QUANTITIES]):
                return _matches(present, r"(?i)^(true|yes|1[.,]?0*)$")
            if Trait.NOT_TIMES not in traits:
                return _times(present, _TIME).cast(pa.timestamp("us"))
            if Trait.NOT_DURATIONS not in traits and self.kind is Kind.FEATURE:
                return _times(present, _MICROS).cast(pa.int64()).cast(pa.duration("us"))
        maybe = _MAYBE_MISSING if Trait.NAMES not in traits else ["na"] * (self.kind is Kind.LABEL)
        declared = {name.lower() for name in self._declared()}
        return _without(text, [each for each in _MISSING + maybe if each not in declared])

    def _numbers(self, text: pa.Array) -> pa.Array:
        """The values as numbers, with a null for anything else."""
        decimal = self.options.decimal
        with suppress(pa.ArrowInvalid):
            if decimal != ",":
                text[:_PROBE].cast(pa.float64())
                numbers = text.cast(pa.float64())
                self._note_marks(text, ".")
                return numbers
        text = pc.utf8_trim(text, " \t\xa0")
        text = pc.if_else(_matches(text, _NUMBER.format(decimal or ".,")), text, None)
        self._note_marks(text, ".,")
        return pc.utf8_ltrim(pc.replace_substring(text, ",", "."), "+").cast(pa.float64())

    def _note_marks(self, numbers: pa.Array, marks: str) -> None:
        traits, doubtful = self.seen.traits, "." if self.has_semicolons else ","
        for mark in marks:
            is_open = mark == doubtful and Trait.SURE_MARK not in traits
            if _MARKS[mark] in traits and not is_open:
                continue
            marked = numbers.filter(pc.match_substring(numbers, mark))
            if len(marked):
                traits.add(_MARKS[mark])
            if is_open and _any(pc.invert(_matches(marked, _GROUPED.format(mark)))):
                traits.add(Trait.SURE_MARK)

    def _required_numbers(self, text: pa.Array) -> pa.Array:
        """Numbers or lists of them. Anything else that is not missing is an error."""
        if hasattr(text.type, "value_field"):
            return self._lists(text)
        numbers = self._numbers(text)
        if numbers.null_count == text.null_count:
            return numbers if numbers.null_count < len(text) else pa.nulls(len(text))
        present = _without(text, _MISSING + _MAYBE_MISSING)
        if _any(_matches(present, _SPARSE)):
            return self._sparse_vectors(present)
        if _any(_matches(present, _ARRAY)):
            bare = pc.replace_substring_regex(present, _WRAPPING, " ")
            has_commas = self.options.decimal == "," or _any(_matches(bare, r"\d,\d+;? +-?\d"))
            bare = pc.replace_substring_regex(bare, ";|, " if has_commas else ",", " ")
            return self._lists(pc.ascii_split_whitespace(pc.ascii_trim_whitespace(bare)))
        flags = pc.index_in(pc.ascii_lower(present), pa.array(["false", "true"]))
        numbers = pc.coalesce(numbers, flags.cast(pa.float64()))
        if (row := pc.index(pc.and_(numbers.is_null(), present.is_valid()), True).as_py()) >= 0:
            value = present[row].as_py()[:80]
            hint = "print arrays in full, or save Parquet" if value == "..." else ""
            raise InputError(f'column "{self.name}" has "{value}" in place of a number', hint, row)
        return numbers if numbers.null_count < len(text) else pa.nulls(len(text))

    def _sparse_vectors(self, text: pa.Array) -> pa.Array:
        """Spark's printed vectors, of which some may be dense."""
        size, indices, values = pc.extract_regex(text, _SPARSE).flatten()
        # A vector of zeros lists nothing, which would be read as one missing value.
        indices, values = (pc.replace_substring(each, "[]", "[0]") for each in (indices, values))
        fields = {
            "type": size.is_null().cast(pa.int8()),
            "size": size,
            "indices": self._required_numbers(indices),
            "values": self._required_numbers(pc.coalesce(values, text)),
        }
        return dense_vectors(pa.StructArray.from_arrays(fields.values(), list(fields)))

    def _lists(self, lists: pa.Array) -> pa.Array:
        ends = np.cumsum(np.append(0, pc.list_value_length(lists).fill_null(0)))
        try:
            numbers = self._required_numbers(pc.list_flatten(lists)).cast(pa.float64())
        except InputError as error:
            row = int(np.searchsorted(ends, error.row or 0, "right")) - 1
            raise InputError(error.problem, error.advice, row) from None
        return pa.LargeListArray.from_arrays(ends, numbers, mask=lists.is_null())
