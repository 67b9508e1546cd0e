"""Giving text columns their types. A column is typed from all of its rows, never from a sample."""

from dataclasses import dataclass

from bulkmetrics._columns.values import Kind
from bulkmetrics._errors import InputError
from bulkmetrics._io.sql import literal, literals

_MISSING = ["", "n/a", "#n/a", "<na>", "nan", "null", "\\n"]
# Also a country, a class or an answer, so missing only among numbers or true and false.
_MAYBE_MISSING = ["na", "none", "-", "?"]
_FLAGS = ["true", "false", "yes", "no"]
_TIMES = ["TIMESTAMPTZ", "INTERVAL"]

_CODE = r"0\d+|-?\d{16,}"
_COMMA_NUMBER = r"[+-]?\d*,\d+([eE][+-]?\d+)?"
# What a thousands separator and a decimal mark can both explain, as in 1,234.
_GROUPED = r"[+-]?[1-9]\d{{0,2}}[{}]\d{{3}}"


@dataclass(frozen=True)
class TextColumn:
    """SQL for one column of text."""

    name: str
    sql: str
    decimal: str | None

    @property
    def trimmed(self) -> str:
        return f"trim({self.sql}, ' ' || chr(9) || chr(160))"

    def is_none_of(self, spellings: list[str]) -> str:
        # DuckDB would turn IN into a join, which need not keep the order of the rows.
        return f"list_position({literals(spellings)}, lower({self.trimmed})) IS NULL"

    def without(self, spellings: list[str]) -> str:
        return f"CASE WHEN {self.is_none_of(spellings)} THEN {self.trimmed} END"

    @property
    def present(self) -> str:
        return self.without(_MISSING + _MAYBE_MISSING)

    @property
    def number(self) -> str:
        # The cast would read 2024_01 as a number, and where commas are decimal 1.234 is not one.
        barred = f"contains({self.sql}, '_')" + (
            f" OR contains({self.sql}, '.')" if self.decimal == "," else ""
        )
        plain = f"TRY_CAST({self.sql} AS DOUBLE)"
        has_comma = "false" if self.decimal == "." else self._matches(_COMMA_NUMBER)
        return (
            f"CASE WHEN {barred} THEN NULL WHEN {plain} IS NOT NULL THEN {plain} "
            f"WHEN {has_comma} THEN TRY_CAST(replace({self.trimmed}, ',', '.') AS DOUBLE) "
            f"ELSE TRY_CAST({self.trimmed} AS DOUBLE) END"
        )

    @property
    def is_word(self) -> str:
        """A condition: the value is neither a number nor missing."""
        return f"CASE WHEN {self.number} IS NULL THEN {self.present} IS NOT NULL ELSE false END"

    def time(self, sql_type: str) -> str:
        # pandas writes a negative duration as -1 days +23:00:00.
        return f"TRY_CAST(replace({self.present}, 'days +', 'days ') AS {sql_type})"

    def _matches(self, pattern: str) -> str:
        return f"regexp_full_match({self.trimmed}, {literal(pattern)})"

    def counters(self, kind: Kind | None) -> dict[str, str]:
        """Conditions whose row counts decide the column's type."""

        def marked(mark: str, condition: str = "true") -> str:
            return f"CASE WHEN contains({self.sql}, '{mark}') THEN {condition} END"

        conditions = {
            "words": self.is_word,
            "names": f"CASE WHEN {self.is_word} THEN {self.is_none_of(_FLAGS)} END",
            "lists": f"starts_with({self.sql}, '[') AND ends_with({self.sql}, ']')",
            "points": marked("."),
            "sure_points": marked(
                ".", f"starts_with({self.sql}, '0') OR NOT {self._matches(_GROUPED.format('.'))}"
            ),
            "commas": marked(","),
            "sure_commas": marked(",", f"NOT {self._matches(_GROUPED.format(','))}"),
            # Codes such as 007, and integers too long for a float, would not survive as numbers.
            "codes": f"CASE WHEN NOT contains({self.sql}, '.') THEN {self._matches(_CODE)} END",
        }
        if kind is None:
            conditions["fractions"] = (
                f"{self.present} IS NOT NULL AND NOT {self._matches(r'[+-]?[0-9]{1,18}')}"
            )
        for name in _TIMES if kind is Kind.FEATURE else _TIMES[:1] if kind is None else []:
            conditions[f"not {name}"] = f"{self.present} IS NOT NULL AND {self.time(name)} IS NULL"
        return conditions


@dataclass(frozen=True)
class TextProfile:
    """A text column and how many of its rows meet each of its counters."""

    column: TextColumn
    rows: dict[str, int]
    semicolons: bool  # The file is written as in countries with decimal commas.

    def typed(self, kind: Kind | None, declared_labels: list[str]) -> str:
        """SQL for the column in one use; None is that in an expression."""
        column, rows = self.column, self.rows
        numeric = not (rows["words"] or rows["codes"])
        if kind is Kind.NUMBER and rows["lists"]:
            return f"CAST({column.present} AS DOUBLE[])"
        if kind is Kind.NUMBER or (
            numeric and kind is Kind.LABEL and not self._declares_missing(declared_labels)
        ):
            return self._number()
        if kind is Kind.FEATURE and numeric:
            return self._number()
        if kind is Kind.FEATURE and rows["words"] and not rows["names"]:
            return f"CAST({column.present} AS BOOLEAN)"
        for name in _TIMES if kind is Kind.FEATURE and rows["words"] else []:
            if not rows[f"not {name}"]:
                return f"epoch({column.time(name)})"
        if kind is None and numeric:
            return self._number() if rows["fractions"] else f"CAST({column.present} AS BIGINT)"
        if kind is None and not rows["not TIMESTAMPTZ"]:
            return f"{column.time('TIMESTAMPTZ')}::TIMESTAMP"
        if kind is None and rows["words"] and not rows["names"]:
            return f"CAST({column.present} AS BOOLEAN)"
        spellings = _MISSING + (
            _MAYBE_MISSING if not rows["names"] else ["na"] if kind is Kind.LABEL else []
        )
        kept = {name.lower() for name in declared_labels} if kind is Kind.LABEL else set()
        return column.without([spelling for spelling in spellings if spelling not in kept])

    @staticmethod
    def _declares_missing(declared_labels: list[str]) -> bool:
        return any(name.lower() in _MISSING + _MAYBE_MISSING for name in declared_labels)

    def _number(self) -> str:
        rows, name = self.rows, self.column.name
        if self.column.decimal is None:
            advice = "say `decimal=,` or `decimal=.`, and save numbers without thousands separators"
            if rows["points"] and rows["commas"]:
                raise InputError(
                    f'column "{name}" has numbers with points and numbers with commas', advice
                )
            mark = "." if self.semicolons else ","
            marked, sure = (
                ("points", "sure_points") if self.semicolons else ("commas", "sure_commas")
            )
            if rows[marked] and not rows[sure]:
                raise InputError(
                    f'in column "{name}", 1{mark}234 could be a fraction or over a thousand',
                    advice,
                )
        return self.column.number
