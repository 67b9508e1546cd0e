"""Reads the wanted fields of JSON records. Single values are read as text, like those of CSV."""

import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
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
_FIRST_RECORDS = 1000
_SMALL_BLOCK = 1 << 17  # Python parses this many letters in the time that DuckDB takes to start.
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
        for number, block in enumerate(self._blocks(len(head))):
            records = _records_in(block)[1]
            self._note_keys(records[: _FIRST_RECORDS * (number == 0)])
            if lacking := lacking - {name_key(".".join(path)) for path in self._types}:
                self._note_keys(records.filter(_may_have(records, lacking)))
            if not (lacking := lacking - {name_key(".".join(path)) for path in self._types}):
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
        texts = records.to_pylist()
        parsed = _parsed(texts) or [each for text in texts for each in _parsed([text])]
        waiting: list[tuple[tuple[str, ...], Any]] = [((), _structure(parsed))]
        for path, kind in waiting:
            if path and self._types.get(path, "NULL") == "NULL":
                self._types[path] = kind
            if isinstance(kind, dict):
                waiting += [((*path, key), inner) for key, inner in kind.items()]

    def _parse(self, block: str, line: int, expression: str, fields: list[Field]) -> list[Any]:
        places, records = _records_in(block)
        is_small = len(block) < _SMALL_BLOCK and not any(field.is_nested for field in fields)
        if is_small and (few := _parsed(records.to_pylist())):
            columns = [_texts_at(few, field.path) for field in fields]
        else:
            _, (parsed,) = sql.select({"record": records}, [expression])
            if parsed.null_count:
                line += places[pc.index(parsed.is_null(), True).as_py()].as_py()
                unit = "line" if self._has_lines else "record"
                raise InputError(f"{unit} {line} of {self.title} is not one whole JSON object")
            names = [each.name for each in parsed.type]
            columns = inner_columns(dict(zip(names, parsed.flatten(), strict=True)), fields)
        for place, field in enumerate(fields):
            # In JSON, 1.0 and 1 are one number, so they must be one slice.
            if (
                self._types[field.path] == "DOUBLE"
                and not field.is_number
                and _any_end_in_zero(columns[place])
            ):
                columns[place] = pc.replace_substring_regex(columns[place], r"^(-?\d+)\.0$", r"\1")
        return columns


def _parsed(records: list[str]) -> list[dict[str, Any]]:
    """It gives none of them unless each is one whole object."""
    with suppress(ValueError, RecursionError):
        found = json.loads(f"[{','.join(records)}]")
        return found if len(found) == len(records) and set(map(type, found)) == {dict} else []
    return []


def _structure(values: list[Any]) -> Any:
    """The type that holds all of these values, in the form that DuckDB's from_json takes."""
    values = [value for value in values if value is not None]
    types = set(map(type, values))
    if types == {list}:
        return [_structure([each for value in values for each in value])]
    if types != {dict}:
        return "NULL" if not types else "DOUBLE" if types <= {int, float} else "VARCHAR"
    by_key = defaultdict(list)
    for value in values:
        for key, each in value.items():
            by_key[key].append(each)
    return {key: _structure(each) for key, each in by_key.items()}


def _may_have(records: pa.Array, names: set[str]) -> Any:
    """Flags the records with a key that ends in the same plain letters as one of the names."""
    ends = (re.split(r"[^a-z0-9_-]", name)[-1] for name in names)
    return pc.match_substring_regex(records, rf'(?i)(\\u....|\b)({"|".join(ends)})\s*"\s*:')


def _texts_at(records: list[Any], path: tuple[str, ...]) -> pa.ChunkedArray:
    for key in path:
        records = [each.get(key) if isinstance(each, dict) else None for each in records]
    texts = [each if isinstance(each, str | None) else _as_text(each) for each in records]
    return pa.chunked_array([texts], pa.large_string())


def _as_text(value: Any) -> str:
    return repr(value) if type(value) in (int, float) else json.dumps(value, separators=(",", ":"))


def _any_end_in_zero(column: pa.ChunkedArray) -> bool:
    return bool(pc.any(pc.ends_with(column, ".0")).as_py())


def _records_in(block: str) -> tuple[pa.Array, pa.Array]:
    """The lines that are neither blank nor comments, and the place of each among all lines."""
    if "\\u" in block:  # DuckDB refuses half of a surrogate pair, as in text that was cut off.
        block = _SURROGATES.sub(lambda found: found[1] or r"\ufffd", block)
    lines = pc.split_pattern(pa.array([block], pa.large_string()), "\n").flatten()
    lines = pc.utf8_ltrim(lines, " \t\ufeff")
    is_record = pc.and_not(pc.binary_length(lines).cast(pa.bool_()), pc.starts_with(lines, "#"))
    return pc.indices_nonzero(is_record), lines.filter(is_record)


def _to_read(kind: Any, is_nested: bool) -> Any:
    """The type to read a field as. Later records may have fractions where the first had none."""
    if isinstance(kind, list):
        return [_to_read(kind[0], True)]
    if isinstance(kind, dict) and {"type", "values"} <= kind.keys() <= _SPARK_VECTOR.keys():
        return _SPARK_VECTOR
    if isinstance(kind, dict):
        return {key: _to_read(inner, True) for key, inner in kind.items()}
    return "DOUBLE" if is_nested and kind == "DOUBLE" else "VARCHAR"
