"""Gives text columns their types. A column is typed from all its rows, never from a sample."""

from dataclasses import dataclass

from bulkmetrics._columns.values import Kind
from bulkmetrics._errors import InputError
from bulkmetrics._io.sql import literal, literals

_MISSING = ["", "n/a", "#n/a", "<na>", "nan", "null", "\\n"]
# These can also name a country or a class, so they count as missing only among numbers or booleans.
_MAYBE_MISSING = ["na", "none", "-", "?"]
_FLAGS = ["true", "false", "yes", "no"]
_TIMES = ["TIMESTAMPTZ", "INTERVAL"]

_CODE = r"0\d+|-?\d{16,}"
_COMMA_NUMBER = r"[+-]?\d*,\d+([eE][+-]?\d+)?"
# In a number like 1,234 the mark could be a thousands separator or a decimal one.
_GROUPED = r"[+-]?[1-9]\d{{0,2}}[{}]\d{{3}}"


@dataclass(frozen=True)
class TextColumn:
    """Builds the SQL that tests and casts one column of text."""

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
        # DuckDB's cast would accept 2024_01, and would accept 1.234 where the mark is a comma.
        barred = f"contains({self.sql}, '_')"
        if self.decimal == ",":
            barred += f" OR contains({self.sql}, '.')"
        plain = f"TRY_CAST({self.sql} AS DOUBLE)"
        has_comma = "false" if self.decimal == "." else self._matches(_COMMA_NUMBER)
        return (
            f"CASE WHEN {barred} THEN NULL WHEN {plain} IS NOT NULL THEN {plain} "
            f"WHEN {has_comma} THEN TRY_CAST(replace({self.trimmed}, ',', '.') AS DOUBLE) "
            f"ELSE TRY_CAST({self.trimmed} AS DOUBLE) END"
        )

    @property
    def is_word(self) -> str:
        """The condition that a value is neither a number nor missing."""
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
    semicolons: bool  # Semicolons between fields suggest that the decimal mark is a comma.

    def typed(self, kind: Kind | None, declared_labels: list[str]) -> str:
        """SQL that casts the column for one use, where None means in an SQL expression."""
        column, rows = self.column, self.rows
        numeric = not (rows["words"] or rows["codes"])
        if kind is Kind.NUMBER and rows["lists"]:
            return f"CAST({column.present} AS DOUBLE[])"
        declared = {name.lower() for name in declared_labels} if kind is Kind.LABEL else set()
        # A declared class such as "none" would be lost among numbers, so the column stays text.
        numeric = numeric and declared.isdisjoint(_MISSING + _MAYBE_MISSING)
        if kind is Kind.NUMBER or (numeric and kind in (Kind.LABEL, Kind.FEATURE)):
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
        return column.without([spelling for spelling in spellings if spelling not in declared])

    def _number(self) -> str:
        rows, name = self.rows, self.column.name
        if self.column.decimal is None:
            advice = "say `decimal=,` or `decimal=.`, and save numbers without thousands separators"
            if rows["points"] and rows["commas"]:
                raise InputError(
                    f'column "{name}" has numbers with points and numbers with commas', advice
                )
            mark, marks = (".", "points") if self.semicolons else (",", "commas")
            if rows[marks] and not rows[f"sure_{marks}"]:
                raise InputError(
                    f'in column "{name}", 1{mark}234 could be a fraction or over a thousand',
                    advice,
                )
        return self.column.number
