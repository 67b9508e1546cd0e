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
_DAY_OR_MONTH_FIRST = (
    r"(?i)^(\d\d?[-/.]\d\d?[-/.]\d{2,4}\b|\d\d?[-/]\d{4}$|q[1-4].?\d{4}$)|\d ?[ap]m$|"
    r"^(\d\d?.?)?(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\W{0,2}\d"
)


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
        texts = self.texts
        for mention in self.mentions:
            if (column := columns.get(mention)) is None:
                continue
            name = ".".join(map(identifier, mention))
            if self.orders and getattr(column.type, "ordered", False):
                raise InputError(
                    f"SQL would order the categories of {name} by their spelling",
                    f"list those that you mean, as in {name} IN ('a', 'b')",
                )
            if not _is_plain_text(column) or not (self.orders or self.has_numbers):
                continue
            values = column.cast(pa.large_string()).unique().drop_null()
            if self.has_numbers and (self.orders or not _all(values, r"^\d+$")):
                raise SqlError(f"{name} is text, and is compared with a number", _advice(name))
            values = pa.concat_arrays([values, pa.array(texts, pa.large_string())])
            if self.orders and (odd := _misordered(values)):
                raise SqlError(f"SQL would order {quoted(odd)} in {name} as text", _advice(name))
            texts = [*texts, *values[:1].to_pylist()]


def comparison_in(node: dict[str, Any]) -> Comparison | None:
    """Reads one node of a parsed statement."""
    kind = str(node.get("type"))
    orders = bool(_ORDER.fullmatch(kind)) or node.get("function_name") in _ORDERING_FUNCTIONS
    orders = orders or "null_order" in node
    if not orders and not _EQUALITY.fullmatch(kind):
        return None
    sides: list[Any] = [
        node.get(key) for key in ("left", "right", "input", "lower", "upper", "expression")
    ]
    sides += [
        *node.get("children", []),
        *(each["expression"] for each in node.get("arguments", [])),
    ]
    sides = list(filter(None, sides))
    mentions = [tuple(map(str.lower, s["column_names"])) for s in sides if "column_names" in s]
    constants = [_constant(side) for side in sides if side["class"] == "CONSTANT"]
    texts = [text for kind, text in constants if kind in ("STRING", "VARCHAR")]
    has_numbers = any(kind in ("INTEGER", "NUMERIC", "DECIMAL") for kind, _ in constants)
    return Comparison(mentions, texts, has_numbers, orders)


def _constant(node: dict[str, Any]) -> tuple[str, Any]:
    """A constant's type and value. DuckDB 2 writes them in the first way, and 1 in the second."""
    if literal := node.get("literal"):
        return literal["kind"], literal["text"]
    return node["value"]["type"]["id"], node["value"].get("value")


def _is_plain_text(column: Any) -> bool:
    return is_text(column.type) and not hasattr(column.type, "value_field")


def _all(values: pa.Array, pattern: str) -> bool:
    return pc.all(pc.match_substring_regex(values, pattern)).as_py() is not False


def _misordered(values: pa.Array) -> list[str]:
    """Values whose order as text is in doubt, as that of 9 and 10, or of 12/30/2023."""
    dates = values.filter(pc.match_substring_regex(values, _DAY_OR_MONTH_FIRST))
    if len(dates):
        return list(dates[:1].to_pylist())
    # Digits sort rightly in ISO dates, in hashes, and wherever they stand in the same places.
    is_hash = pc.match_substring_regex(values, r"^[0-9a-f-]{24,}$")
    values = values.filter(pc.and_not(pc.match_substring_regex(values, r"^\D{0,12}\d"), is_hash))
    shapes = pc.replace_substring_regex(values, r"^(\d{4})-\d\d\b.*", r"\1")
    shapes = pc.replace_substring_regex(shapes, r"\d", "0")
    kinds = shapes.unique()[:2]
    return [values[pc.index(shapes, each).as_py()].as_py() for each in kinds if len(kinds) > 1]


def _advice(name: str) -> str:
    return (
        f"write TRY_CAST({name} AS DOUBLE) for numbers, string_split({name}, '.')::INT[] for "
        f"versions, strptime({name}, '%m/%d/%Y') for such dates, or {name}::VARCHAR for text"
    )


def stray_word(column: Any) -> int | None:
    """The first row that is no number, in a column of text in which at least half of them are."""
    if not _is_plain_text(column):
        return None
    numbers = pc.match_substring_regex(column.cast(pa.large_string()), r"^\s*[+-]?\d*\.?\d+\s*$")
    share = pc.mean(numbers).as_py() or 0
    return pc.index(numbers, False).as_py() if 0.5 <= share < 1 else None
