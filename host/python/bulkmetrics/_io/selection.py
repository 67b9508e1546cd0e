"""Applies `compute`, `where` and `slice_expr`, the user's SQL expressions."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bulkmetrics._errors import InputError, quoted
from bulkmetrics._io import sql
from bulkmetrics._io.comparisons import Comparison, Mention, comparison_in
from bulkmetrics._io.options import ReadOptions

_SEED_STEP = 0x9E3779B1


class Selection:
    def __init__(self, options: ReadOptions) -> None:
        self._options = options
        self.mentions: list[Mention] = []
        self.comparisons: list[Comparison] = []
        self.needs_all_rows = False
        self._where = self._parse(options.where) if options.where else "true"
        self._computed = {name: self._parse(text) for name, text in options.compute.items()}
        self._expressions = [
            *map(sql.identifier, options.compute),
            *map(self._parse, options.slice_expr.values()),
        ]

    def _parse(self, text: str) -> str:
        """Refuses anything but one expression. The line break ends a trailing comment."""
        for statement in (f"SELECT {text}", f"SELECT ({text}\n)"):
            (trees,) = sql.query(f"SELECT json_serialize_sql({sql.literal(statement)})")
            if (tree := json.loads(trees[0].as_py()))["error"] or len(tree["statements"]) != 1:
                reason = tree.get("error_message", "it is more than one")
                raise InputError(f'cannot read the expression "{text}": {reason}')
        nodes = list(_nodes(tree))
        self.mentions += [tuple(node["column_names"]) for node in nodes if "column_names" in node]
        self.comparisons += filter(None, map(comparison_in, nodes))
        parts = {str(node.get(key)) for node in nodes for key in ("class", "type", "function_name")}
        if "SUBQUERY" not in parts and parts & {"unnest", "unlist"}:
            raise InputError(f'the expression "{text}" does not give one value for each row')
        self.needs_all_rows |= bool(parts & {"WINDOW", "BASE_TABLE", "random"})
        if "WINDOW" in parts and self._options.partial:
            raise InputError(
                "a window function needs all rows in one place",
                "compute the column beforehand, and pass it as `slices`",
            )
        return f"({text}\n)"

    def columns(self, find: Callable[[str], str | None]) -> dict[Mention, str]:
        """The column that each mention leads to. Other names may be the expression's own."""
        found: dict[Mention, str] = {}
        for mention in self.mentions:
            for parts in range(len(mention), 0, -1):
                if (column := find(".".join(mention[:parts]))) is not None:
                    if found.setdefault(tuple(map(str.lower, mention[:parts])), column) != column:
                        twins = quoted([found[tuple(map(str.lower, mention[:parts]))], column])
                        raise InputError(f"SQL cannot tell {twins} apart by their letter case")
                    break
        return found

    def apply(
        self, columns: Mapping[Mention, Any], rows: int, lacks: Callable[[str], InputError]
    ) -> tuple[Any, list[pa.ChunkedArray]]:
        """The numbers of the rows that are kept, and their computed columns."""
        seed = self._options.seed + self._options.part * _SEED_STEP
        table = _as_records({mention: _for_sql(each) for mention, each in columns.items()})
        ordered = {mention for each in self.comparisons if each.orders for mention in each.mentions}
        compared = dict(columns)
        for name in [name for name in self._computed if (name.lower(),) in ordered]:
            with suppress(sql.SqlError):  # It may fail in rows that the condition leaves out.
                found = sql.select(
                    table, [sql.identifier(name)], "true", rows, seed, self._computed
                )
                compared[name.lower(),] = found[1][0]
        for comparison in self.comparisons:
            comparison.check(compared)
        try:
            return sql.select(table, self._expressions, self._where, rows, seed, self._computed)
        except sql.SqlError as error:
            if unknown := re.search(r'Referenced \w+ "(.*?)" (was )?not found', error.problem):
                raise lacks(unknown[1]) from None
            raise sql.SqlError(f"cannot compute an SQL expression: {error.problem}") from None


def _nodes(tree: Any) -> Iterator[dict[str, Any]]:
    """Every node of a parsed statement."""
    if isinstance(tree, dict):
        yield tree
        tree = list(tree.values())
    for branch in tree if isinstance(tree, list) else []:
        yield from _nodes(branch)


def _for_sql(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """DuckDB lacks float16, and holds NaN to be the largest number and not a missing one."""
    if column.type == pa.float16():
        column = column.cast(pa.float32())
    if pa.types.is_floating(getattr(getattr(column.type, "value_field", None), "type", pa.null())):
        lists = column.combine_chunks()
        ends = np.cumsum(np.append(0, pc.list_value_length(lists).fill_null(0)))
        return pa.LargeListArray.from_arrays(ends, _for_sql(lists.flatten()), mask=lists.is_null())
    is_float = pa.types.is_floating(column.type)
    return pc.if_else(pc.is_nan(column), None, column) if is_float else column


def _as_records(columns: Mapping[Mention, Any]) -> dict[str, Any]:
    """Gathers fields such as a.b and a.c in a record a, where SQL looks for them."""
    groups: dict[str, dict[Mention, Any]] = defaultdict(dict)
    for mention, column in columns.items():
        groups[mention[0]][mention[1:]] = column
    return {
        name: inner[()] if () in inner else pa.table(_as_records(inner)).to_struct_array()
        for name, inner in groups.items()
    }
