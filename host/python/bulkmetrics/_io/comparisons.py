"""Refuses SQL that would compare text in another way than people read it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from bulkmetrics._errors import InputError, quoted
from bulkmetrics._io.sql import SqlError, identifier
from bulkmetrics._io.text import is_text

Mention = tuple[str, ...]  # A column's name in SQL, which has several parts within a record.
_EQUALITY = re.compile(r"COMPARE_(NOT_?)?(EQUAL|IN|DISTINCT_FROM)")
_ORDER = re.compile(r"COMPARE_(LESSTHAN|GREATERTHAN|(NOT_)?BETWEEN).*")
_ORDERING_FUNCTIONS = ("min", "max", "least", "greatest", "median")
_TRANSPARENT = ("lower", "upper", "trim", "ltrim", "rtrim", "coalesce", "nullif")
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(r?uary|ch|il|e|y|ust|t?ember|ober)?"
# Dates that do not start with the year, times on a clock of 12 hours, and negative numbers.
_OTHERWISE_ORDERED = (
    r"(?i)^(\d\d?[-/.]\d\d?[-/.]\d{2,4}\b|\d\d?[-/]\d{4}$|q[1-4].?\d{4}$|-\d)|\d ?[ap]m$|"
    rf"^(\d\d?.?)?{_MONTH}\W{{0,2}}\d"
)
_LEVEL = re.compile(rf"(?i){_MONTH}|[a-z]{{3,6}}day|low|medium|high|small|large|easy|hard")
_NUMBER = r"^\s*[+-]?\d*\.?\d+\s*$"


@dataclass(frozen=True)
class Comparison:
    """Columns and constants that are compared as they stand, with no cast or function between."""

    mentions: list[Mention]
    texts: list[str]
    has_numbers: bool
    orders: bool

    @property
    def matches_quoted_decimal(self) -> bool:
        return not self.orders and any(re.fullmatch(r"\d+\.\d+", text) for text in self.texts)

    def check(self, columns: Mapping[Mention, Any]) -> None:
        earlier: list[pa.Array] = []
        for mention in self.mentions:
            if (column := columns.get(mention)) is None:
                continue
            name = ".".join(map(identifier, mention))
            is_levels = _is_plain_text(column) and any(map(_LEVEL.fullmatch, self.texts))
            if self.orders and (is_levels or getattr(column.type, "ordered", False)):
                raise InputError(
                    f"SQL would order the categories of {name} by their spelling",
                    f"list those that you mean, as in {name} IN ('a', 'b')",
                )
            if not _is_plain_text(column) or not (self.orders or self.has_numbers):
                continue
            values = column.cast(pa.large_string()).unique().drop_null()
            if self.has_numbers and (self.orders or not _all(values, r"^\d+$")):
                raise SqlError(f"{name} is text, and is compared with a number", _advice(name))
            earlier = [*earlier, values]
            if self.orders and (odd := _misordered(pa.concat_arrays(earlier), self.texts)):
                raise SqlError(f"SQL would order {quoted(odd)} in {name} as text", _advice(name))


def comparison_in(node: dict[str, Any]) -> Comparison | None:
    """Reads one node of a parsed statement."""
    kind = str(node.get("type"))
    orders = bool(_ORDER.fullmatch(kind)) or node.get("function_name") in _ORDERING_FUNCTIONS
    orders = orders or "null_order" in node
    if not orders and not _EQUALITY.fullmatch(kind):
        return None
    sides = _operands(node)
    mentions = [tuple(map(str.lower, s["column_names"])) for s in sides if "column_names" in s]
    constants = [_constant(side) for side in sides if side["class"] == "CONSTANT"]
    texts = [text for kind, text in constants if kind in ("STRING", "VARCHAR")]
    has_numbers = any(kind in ("INTEGER", "NUMERIC", "DECIMAL") for kind, _ in constants)
    return Comparison(mentions, texts, has_numbers, orders)


def _operands(node: dict[str, Any]) -> list[Any]:
    """A node's operands, and those of the functions among them that leave text much as it is."""
    sides = [node.get(key) for key in ("left", "right", "input", "lower", "upper", "expression")]
    sides += [
        *node.get("children", []),
        *(each["expression"] for each in node.get("arguments", [])),
    ]
    found = []
    for side in filter(None, sides):
        name = side.get("function_name") or side["type"].removeprefix("OPERATOR_").lower()
        found += _operands(side)[:1] if name in _TRANSPARENT else [side]
    return found


def _constant(node: dict[str, Any]) -> tuple[str, Any]:
    """A constant's type and value. DuckDB 2 writes them in the first way, and 1 in the second."""
    if literal := node.get("literal"):
        return literal["kind"], literal["text"]
    return node["value"]["type"]["id"], node["value"].get("value")


def _is_plain_text(column: Any) -> bool:
    return is_text(column.type) and not hasattr(column.type, "value_field")


def _all(values: pa.Array, pattern: str) -> bool:
    return pc.all(pc.match_substring_regex(values, pattern)).as_py() is not False


def _misordered(values: pa.Array, bounds: list[str]) -> list[str]:
    """Values whose order as text is not the one that people read, as that of 9 and 10.

    With `bounds`, only each value's side of those matters.
    """
    if _all(values, r"^[0-9a-f-]{8,}$") and not _all(values, r"^[\d-]+$"):
        return []  # These are hashes, whose digits are no numbers.
    odd = pc.match_substring_regex(values, _OTHERWISE_ORDERED)
    is_number = pc.match_substring_regex(values, _NUMBER)
    if bounds and all(re.match(_NUMBER, bound) for bound in bounds) and pc.any(is_number).as_py():
        odd = pc.or_(odd, pc.invert(is_number))
    for bound in bounds:
        is_below = pc.less(_padded(values), _padded(pa.array([bound]))[0])
        odd = pc.or_(odd, pc.xor(pc.less(values, bound), is_below))
    if bounds or pc.any(odd).as_py():
        return [*values.filter(odd)[:1].to_pylist(), *bounds] if pc.any(odd).as_py() else []
    values = values.sort()
    place = pc.index(pc.greater(_padded(values[:-1]), _padded(values[1:])), True).as_py()
    return list(values[place : place + 2].to_pylist()) if place >= 0 else []


def _padded(values: pa.Array) -> pa.Array:
    """Gives each run of digits one length, so that its order as text is its order as a number."""
    longer = pc.replace_substring_regex(values, r"(\d+)", "0" * 20 + r"\1")
    return pc.replace_substring_regex(longer, r"0*(\d{20})", r"\1")


def _advice(name: str) -> str:
    return (
        f"write TRY_CAST({name} AS DOUBLE) for numbers, "
        # DuckDB 1.5 compares a list of text as text, even after a cast of the whole list.
        f"list_transform(string_split({name}::VARCHAR, '.'), lambda n: n::INT) for versions, "
        f"strptime({name}, '%m/%d/%Y') for such dates, or {name}::VARCHAR for text"
    )


def stray_word(column: Any) -> int | None:
    """The first row that is no number, in a column of text in which at least half of them are."""
    if not _is_plain_text(column):
        return None
    numbers = pc.match_substring_regex(column.cast(pa.large_string()), _NUMBER)
    share = pc.mean(numbers).as_py() or 0
    return pc.index(numbers, False).as_py() if 0.5 <= share < 1 else None
