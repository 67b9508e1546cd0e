"""Gives a column of text its type, from all of its rows and by one set of rules for every file."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bulkmetrics._columns.arrow import dense_vectors
from bulkmetrics._columns.values import Kind
from bulkmetrics._errors import InputError, quoted
from bulkmetrics._io import sql
from bulkmetrics._io.options import QUOTED, ReadOptions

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
# pandas writes a negative duration as -1 days +23:00:00.
_TIME = "TRY_CAST(replace(text, 'days +', 'days ') AS {})"
_PROBE = 64  # Casting is slow where it fails, so it is tried on this many values first.
_MAX_SPELLINGS = 200_000


def is_text(kind: pa.DataType) -> bool:
    inner = getattr(kind, "value_type", kind)
    return bool(pa.types.is_string(inner) or pa.types.is_large_string(inner))


def _matches(text: Any, pattern: str) -> Any:
    return pc.match_substring_regex(text, pattern)


def _any(flags: Any) -> bool:
    return bool(pc.any(flags).as_py())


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
    traits: set[str]

    def observe(self, text: pa.Array) -> pa.Array:
        """Notes what the values look like, and gives a smaller form of them to keep."""
        if self.kind is Kind.NUMBER:
            return self._required_numbers(text)
        encoded = text.dictionary_encode()
        if self.options.traits is None and not {"names", "settled"} <= self.traits:
            self._note_traits(_without(encoded.dictionary, _MISSING + _MAYBE_MISSING).drop_null())
        return encoded

    def observe_plain(self, numbers: pa.ChunkedArray) -> pa.ChunkedArray:
        """The same for numbers that a reader has converted, whose decimal mark was a point."""
        if "mark ." not in self.traits and _any(pc.not_equal(numbers, pc.floor(numbers))):
            self.traits.add("mark .")
        return numbers

    def _note_traits(self, present: pa.Array) -> None:
        numbers = self._numbers(present)
        words = present.filter(numbers.is_null())
        tests = {
            "words": lambda: len(words) > 0,
            "names": lambda: _any(pc.invert(_matches(words, "(?i)^(true|false|yes|no)$"))),
        }
        if self.kind in (Kind.SLICE, Kind.ID):
            self.traits.add("settled")
        else:
            tests["codes"] = lambda: _any(_matches(present, _CODE))
        if self.kind is Kind.LABEL:
            tests["single values"] = lambda: _any(pc.invert(_matches(present, _FLAG_ARRAY)))
        if self.kind is None:
            tests["fractions"] = lambda: _any(pc.invert(_matches(present, r"^[+-]?\d{1,18}$")))
        for name in ("TIMESTAMPTZ", "INTERVAL") if self.kind in (None, Kind.FEATURE) else ():
            tests[f"not {name}"] = lambda name=name: (  # type: ignore[misc]
                len(words) < len(present) or self._times(words, _TIME.format(name)).null_count > 0
            )
        self.traits.update([name for name in tests.keys() - self.traits if tests[name]()])
        has_classes = self.kind is Kind.LABEL and self.options.classifies
        if (has_classes or QUOTED in self.traits) and len(self.traits) < _MAX_SPELLINGS:
            fractions = present.filter(pc.not_equal(numbers, pc.floor(numbers)))
            self.traits.update(f"={each}" for each in fractions.to_pylist())

    def check(self) -> None:
        """Refuses numbers that could be read in two ways."""
        if self.options.decimal is None and self._is_numeric():
            advice = "say `decimal=,` or `decimal=.`, and save numbers without thousands separators"
            if {"mark .", "mark ,"} <= self.traits:
                problem = f'column "{self.name}" has numbers with points and numbers with commas'
                raise InputError(problem, advice)
            mark = "." if self.has_semicolons else ","
            if f"mark {mark}" in self.traits and "sure mark" not in self.traits:
                problem = f"1{mark}234 could be a fraction or over a thousand"
                raise InputError(f'in column "{self.name}", {problem}', advice)
        if self._is_numeric() and self._twins:
            raise InputError(
                f'in column "{self.name}", {quoted(self._twins)} could be one class or several',
                "list the classes in `classes`, or spell each in one way",
            )

    @cached_property
    def _twins(self) -> list[str]:
        """The spellings of the first number that has several, such as 3.1 and 3.10."""
        spellings = defaultdict(list)
        for trait in sorted(self.traits):
            if trait.startswith("="):
                spellings[float(trait[1:].replace(",", "."))].append(trait[1:])
        return next((each for each in spellings.values() if len(each) > 1), [])

    def _is_numeric(self) -> bool:
        if self.kind in (Kind.NUMBER, Kind.SLICE, Kind.ID):
            return self.kind is Kind.NUMBER
        if QUOTED in self.traits and self._twins:
            return False
        # A declared class such as "none" or "250.10" would be lost among numbers.
        declared = pa.array(self._declared(), pa.string())
        is_lost = _without(declared, _MISSING + _MAYBE_MISSING).null_count > 0
        is_lost = is_lost or _any(_matches(declared, r"^-?\d*(\.\d*[1-9]0+|\d[eE]\d+)$"))
        return not is_lost and self.traits.isdisjoint(["words", "codes"])

    def _declared(self) -> list[str]:
        return self.options.declared_labels if self.kind is Kind.LABEL else []

    def typed(self, kept: pa.Array) -> pa.Array:
        if not pa.types.is_dictionary(kept.type):
            return kept
        return self._typed_values(kept.dictionary).take(kept.indices)

    def _typed_values(self, text: pa.Array) -> Any:
        traits, is_data = self.traits, self.kind in (None, Kind.FEATURE)
        if self._is_numeric():
            if self.kind is None and "fractions" not in traits:
                present = _without(text, _MISSING + _MAYBE_MISSING)
                return pc.utf8_ltrim(present, "+").cast(pa.int64())
            return self._numbers(text)
        if self.kind is Kind.LABEL and "words" in traits and "single values" not in traits:
            return self._required_numbers(text)
        if is_data and "words" in traits:
            present = _without(text, _MISSING + _MAYBE_MISSING)
            if "names" not in traits:
                return _matches(present, "(?i)^(true|yes|1)$")
            if "not TIMESTAMPTZ" not in traits:
                return self._times(present, _TIME.format("TIMESTAMPTZ") + "::TIMESTAMP")
            if self.kind is Kind.FEATURE and "not INTERVAL" not in traits:
                micros = self._times(present, f"epoch_us({_TIME.format('INTERVAL')})")
                return micros.cast(pa.duration("us"))
        maybe = _MAYBE_MISSING if "names" not in traits else ["na"] * (self.kind is Kind.LABEL)
        declared = {name.lower() for name in self._declared()}
        return _without(text, [each for each in _MISSING + maybe if each not in declared])

    @staticmethod
    def _times(text: pa.Array, expression: str) -> Any:
        return sql.select({"text": text}, [expression])[1][0].combine_chunks()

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
        for mark in marks:
            is_open = (
                mark == ("." if self.has_semicolons else ",") and "sure mark" not in self.traits
            )
            if f"mark {mark}" in self.traits and not is_open:
                continue
            marked = numbers.filter(pc.match_substring(numbers, mark))
            if len(marked):
                self.traits.add(f"mark {mark}")
            if is_open and _any(pc.invert(_matches(marked, _GROUPED.format(mark)))):
                self.traits.add("sure mark")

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
