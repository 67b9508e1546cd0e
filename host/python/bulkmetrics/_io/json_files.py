"""Reads the wanted fields of JSON records. Single values are read as text, like those of CSV."""

import json
import re
from collections.abc import Collection, Iterable, Iterator
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from bulkmetrics._errors import InputError, quoted
from bulkmetrics._io import sql
from bulkmetrics._io.json_tables import rows_of
from bulkmetrics._io.options import ReadOptions
from bulkmetrics._io.paths import File
from bulkmetrics._io.reader import Field, Reader, Task, inner_columns, name_key
from bulkmetrics._io.streams import BLOCK_LETTERS, open_text

_SPARK_VECTOR = {"type": "BIGINT", "size": "BIGINT", "indices": ["BIGINT"], "values": ["DOUBLE"]}
_NUMBERS = ("UBIGINT", "BIGINT", "DOUBLE")
_SURROGATES = re.compile(r"(\\\\|\\ud[89ab]..\\ud[c-f]..)|\\ud[89a-f]..", re.I)
_BETWEEN_RECORDS = re.compile(r"[\s,\[\]]*")


class JsonReader(Reader):
    is_untyped = True
    is_sparse = True
    reads_numbers = True

    def __init__(
        self, file: File, head: str, wanted: Collection[str], options: ReadOptions
    ) -> None:
        self._file, self._options, self._wanted = file, options, wanted
        first, _, rest = head.strip().partition("\n")
        self._has_lines = bool(rest) and (first[0] == "#" or first[0] + first.rstrip()[-1] == "{}")
        self._types: dict[tuple[str, ...], Any] = {}  # DuckDB names them, by the path of keys.
        # Records may differ in their keys, so one that the first lack is looked for in all.
        lacking = set(map(name_key, wanted)) - set(file.constants)
        for block in self._blocks(len(head)):
            self._note_keys(_records_in(block)[1])
            lacking -= {name_key(".".join(path)) for path in self._types}
            if not lacking:
                break
        fields = (
            Field(".".join(path), path, not isinstance(kind, str))
            for path, kind in self._types.items()
        )
        super().__init__(file.title, fields)

    def read(self, fields: list[Field]) -> Iterator[Task]:
        shape: dict[str, Any] = {}
        for field in sorted(fields, key=lambda each: len(each.path)):
            level = shape
            for key in field.path[:-1]:
                level = level.setdefault(key, {})
            kind = self._types[field.path]
            # A list of numbers is read as a printed array, since later records may print theirs.
            is_text = field.is_number and isinstance(kind, list) and not isinstance(kind[0], list)
            level[field.path[-1]] = "VARCHAR" if is_text else _to_read(kind, field.is_nested)
        if len(set(map(str.lower, shape))) < len(shape):
            raise InputError(f"some of {quoted(shape)} in {self.title} differ only in letter case")
        expression = f"TRY(from_json(record, {sql.literal(json.dumps(shape))}))"
        line = 1
        for block in self._blocks(BLOCK_LETTERS):
            yield partial(self._parse, block, line, expression, fields)
            line += block.count("\n")

    def _blocks(self, first_letters: int) -> Iterator[str]:
        """Blocks of text in which each record is one line."""
        with open_text(self._file, self._options.encoding) as text:
            block = text.lines(first_letters if self._has_lines else -1).removeprefix("\ufeff")
            while block:
                yield block if self._has_lines else "\n".join(self._split(block))
                block = text.lines(BLOCK_LETTERS)

    def _split(self, document: str) -> Iterable[str]:
        """The records of a JSON array, or of a file in which each has several lines."""
        if document.lstrip().startswith("[") and not document.rstrip().endswith("]"):
            raise InputError(f"{self._file.title} ends before its array does")
        end, span = 0, (len(document) - len(document.lstrip()), len(document.rstrip()))
        while (found := _BETWEEN_RECORDS.match(document, end)) and found.end() < len(document):
            record, end = json.JSONDecoder().raw_decode(document, found.end())
            is_whole = (found.end(), end) == span
            if is_whole and (rows := rows_of(record, self._wanted, self._file, self._options)):
                yield from map(json.dumps, rows)
            else:
                yield document[found.end() : end].replace("\n", " ")

    def _note_keys(self, records: pa.Array) -> None:
        query = "SELECT json_group_structure(record::JSON) FROM rows WHERE json_valid(record)"
        structure = sql.query(query, pa.table({"record": records}))[0][0].as_py()
        waiting: list[tuple[tuple[str, ...], Any]] = [((), json.loads(structure or "{}"))]
        for path, kind in waiting:
            if path and self._types.get(path, "NULL") == "NULL":
                self._types[path] = kind
            if isinstance(kind, dict):
                waiting += [((*path, key), inner) for key, inner in kind.items()]

    def _parse(self, block: str, line: int, expression: str, fields: list[Field]) -> list[Any]:
        places, records = _records_in(block)
        _, (parsed,) = sql.select({"record": records}, [expression])
        if parsed.null_count:
            line += places[pc.index(parsed.is_null(), True).as_py()].as_py()
            unit = "line" if self._has_lines else "record"
            raise InputError(f"{unit} {line} of {self.title} is not one whole JSON object")
        outermost = dict(zip([each.name for each in parsed.type], parsed.flatten(), strict=True))
        columns = inner_columns(outermost, fields)
        for place, field in enumerate(fields):
            # In JSON, 1.0 and 1 are one number, so they must be one slice.
            if (
                self._types[field.path] in _NUMBERS
                and not field.is_number
                and _any_end_in_zero(columns[place])
            ):
                columns[place] = pc.replace_substring_regex(columns[place], r"^(-?\d+)\.0$", r"\1")
        return columns


def _any_end_in_zero(column: pa.ChunkedArray) -> bool:
    return bool(pc.any(pc.ends_with(column, ".0")).as_py())


def _records_in(block: str) -> tuple[pa.Array, pa.Array]:
    """The lines that are neither blank nor comments, and the place of each among all lines."""
    if "\\u" in block:  # DuckDB refuses half of a surrogate pair, as in text that was cut off.
        block = _SURROGATES.sub(lambda found: found[1] or r"\ufffd", block)
    lines = pc.split_pattern(pa.array([block], pa.large_string()), "\n").flatten()
    lines = pc.utf8_ltrim(lines, " \t\ufeff")
    is_record = pc.and_not(pc.not_equal(lines, ""), pc.starts_with(lines, "#"))
    return pc.indices_nonzero(is_record), lines.filter(is_record)


def _to_read(kind: Any, is_nested: bool) -> Any:
    """The type to read a field as. Later records may have fractions where the first had none."""
    if isinstance(kind, list):
        return [_to_read(kind[0], True)]
    if isinstance(kind, dict) and {"type", "values"} <= kind.keys() <= _SPARK_VECTOR.keys():
        return _SPARK_VECTOR
    if isinstance(kind, dict):
        return {key: _to_read(inner, True) for key, inner in kind.items()}
    return "DOUBLE" if is_nested and kind in _NUMBERS else "VARCHAR"
