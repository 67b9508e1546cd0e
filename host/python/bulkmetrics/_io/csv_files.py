"""Reads the wanted fields of delimited text, as they are written."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cached_property, partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from bulkmetrics._errors import InputError, counted
from bulkmetrics._io.csv_header import find_header
from bulkmetrics._io.options import ReadOptions
from bulkmetrics._io.paths import File
from bulkmetrics._io.reader import Field, Reader, Task
from bulkmetrics._io.streams import BLOCK_LETTERS, Text, open_text
from bulkmetrics._io.totals import ends_in_total

_MIN_BLOCK_ROWS = 1000  # With fewer, a wide file's time would go on handling its many columns.
_MAX_BLOCK_LETTERS = 1 << 27
# These match a quoted field but for its closing mark. Marks within it are doubled, or escaped.
_DOUBLED = r'"(?:[^"]++|"")*+'
_ESCAPED = r'"(?:[^"\\]++|\\(?s:.))*+'
_TOTAL = r"(?i)(?<![^\n,;\t| \"])(?:(?:grand|sub) ?)?(?:totals?|sum):?(?![^\n,;\t| \"])"
_CUT_OFF = re.compile(f"{_DOUBLED}|{_ESCAPED}")


class CsvReader(Reader):
    is_untyped = True

    def __init__(
        self, file: File, head: str, wanted: Collection[str], options: ReadOptions
    ) -> None:
        self._file, self._options = file, options
        self._header = header = find_header(head, wanted, options.columns, file.title)
        self._repeat = "\n".join(head.split("\n", header.end)[header.start : header.end])
        line_length = len(head) // head.count("\n")
        self._letters = min(max(BLOCK_LETTERS, _MIN_BLOCK_ROWS * line_length), _MAX_BLOCK_LETTERS)
        self.has_semicolons = header.delimiter == ";"
        self.reads_numbers = options.decimal == "." or not (options.decimal or self.has_semicolons)
        super().__init__(file.title, (Field(name, (n,)) for n, name in enumerate(header.names)))

        # Arrow's parser lets a stray quotation mark swallow rows, so these check the quoting first.
        edge = r" \t\n" if header.delimiter == " " else re.escape(header.delimiter) + r"\n"
        start, end = f"(?<![^{edge}])", f"(?=[{edge}])"
        within = rf'(?<=[^{edge} ])"[^{edge}]*+'
        self._regular = re.compile(rf'(?:[^"]*+(?:{start}{_DOUBLED}"{end}|{within}))*+[^"]*+')
        # This matches a field that starts with a quotation mark, unless it also ends in one.
        self._unclosed = re.compile(rf'{start}(?!"(?:[^"{edge}]|"")*+" *{end})"[^{edge}]*+')
        self._irregular = re.compile(rf'({_DOUBLED}") *?{end}|({_ESCAPED}") *?{end}')

    def read(self, fields: list[Field]) -> Iterator[Task]:
        block = ""
        for block, line in self._blocks():
            yield partial(self._parse, block, line, fields)
        self._check_total(block.rstrip(f" \t\n{self._header.delimiter}"), fields)

    def _blocks(self) -> Iterator[tuple[str, int]]:
        """Each run of records, and the number of its first line."""
        line, blank_lines = self._header.end + 1, ""
        with open_text(self._file, self._options.encoding) as text:
            text.skip(self._header.end)
            while following := self._records(text, line + len(blank_lines)):
                # Blank lines wait for the next block, so that those at the file's end are left out.
                following = blank_lines + following
                if rows := following.rstrip("\n"):
                    yield rows, line
                    line += rows.count("\n") + 1
                blank_lines = following[len(rows) + bool(rows) :]

    def _records(self, text: Text, line: int) -> str:
        """The next whole records, with each quoted field written in the standard way."""
        block, parts, done = text.lines(self._letters), [], 0
        at = 0 if '"' in block else len(block)
        if at == 0 and self._unclosed.search(block) and self._are_lines_rows:
            return self._unclosed.sub(lambda field: '"' + field[0].replace('"', '""') + '"', block)
        while (at := self._end_of_regular(block, at)) < len(block):
            before = block[done:at].rstrip(" ") if self._header.delimiter != " " else block[done:at]
            if before[-1:] not in f" \t\n{self._header.delimiter}":
                at += 1  # This is a quotation mark within a field, after a space.
            elif _CUT_OFF.fullmatch(block, at) and (more := text.lines(len(block) - at)):
                block += more
            elif found := self._irregular.match(block, at):
                parts += [before, found[1] or re.sub(r'(\\\\)|\\(")', r"\1\2\2", found[2])]
                done = at = found.end()
            else:
                line += block.count("\n", 0, at)
                raise InputError(f"a quote in line {line} of {self.title} is not closed properly")
        return "".join([*parts, block[done:]])

    @cached_property
    def _are_lines_rows(self) -> bool:
        """Whether every line with a quote has all fields with quotes ignored, as tokens have."""
        delimiter = self._header.delimiter
        # A comma before a space is prose, unless the header is written in that way.
        has_prose = delimiter in ",;" and f"{delimiter} " not in self._repeat
        with open_text(self._file, self._options.encoding) as text:
            text.skip(self._header.end)
            while block := text.lines():
                for line in re.findall(r'(?m)^[^"\n]*+".*', block):
                    fields = line.split(delimiter.strip(" ") or None)
                    if len(fields) != len(self.fields) or (has_prose and f"{delimiter} " in line):
                        return False
        return True

    def _end_of_regular(self, block: str, at: int) -> int:
        found = self._regular.match(block, at)
        return found.end() if found else at

    def _parse(self, block: str, line: int, fields: list[Field]) -> list[Any]:
        rows = self._without_filler(block)
        if self.reads_numbers and len({field.path for field in fields}) == len(fields):
            with suppress(pa.ArrowInvalid):
                types = [pa.float64() if field.is_number else pa.string() for field in fields]
                return self._columns(rows, fields, types, [])
            self.reads_numbers = False  # Some numbers are not plain, so the rules of text apply.

        misfits: list[Any] = []
        try:
            return self._columns(rows, fields, [pa.string()] * len(fields), misfits)
        except pa.ArrowInvalid:
            if not misfits:
                raise
        row = misfits[0]
        line += (b"\n" + rows.to_pybytes()).partition(f"\n{row.text}\n".encode())[0].count(b"\n")
        raise InputError(
            f"line {line} of {self.title} has {counted(row.actual_columns, 'field')}, "
            f'not {row.expected_columns}: "{row.text[:80]}"'
        )

    def _columns(
        self, rows: pa.Buffer, fields: list[Field], types: list[Any], misfits: list[Any]
    ) -> list[Any]:
        """Adds to `misfits` the row that has too few or too many fields, if there is one."""

        def refuse(row: Any) -> str:
            misfits.append(row)
            return "error"

        wanted = [str(field.path[0]) for field in fields]
        table = pa.csv.read_csv(
            pa.BufferReader(rows),
            pa.csv.ReadOptions(
                use_threads=False,
                block_size=min(len(rows) + 1, 2**31 - 1),
                column_names=list(map(str, range(len(self.fields)))),
            ),
            pa.csv.ParseOptions(
                delimiter=self._header.delimiter,
                newlines_in_values=True,
                ignore_empty_lines=len(self.fields) > 1,
                invalid_row_handler=refuse,
            ),
            pa.csv.ConvertOptions(
                check_utf8=False,
                column_types=dict(zip(wanted, types, strict=True)),
                null_values=["", "NA"],  # This does not apply to text.
                include_columns=wanted,
            ),
        )
        return list(table.columns)

    def _without_filler(self, block: str) -> pa.Buffer:
        """Empties the blank rows and the repeated headers of files that were joined end to end."""
        delimiter, block = self._header.delimiter, f"\n{block}\n"
        for repeated in [self._repeat] * (not self._header.may_be_data) + ["\ufeff" + self._repeat]:
            while self._repeat and f"\n{repeated}\n" in block:
                block = block.replace(f"\n{repeated}\n", "\n\n")
        text = pa.array([block], pa.large_string()).cast(pa.large_binary())
        if delimiter == " ":
            text = pc.replace_substring_regex(text, r'(?m)^[ \t]+|[ \t]+$|("[^"\n]*")', r"\1")
            text = pc.replace_substring_regex(text, r'([ \t])[ \t]*|("[^"\n]*")', r"\1\2")
            text = pc.replace_substring(text, "\t", " ")
        if len(self.fields) == 1:  # An empty row is then a missing value, and must keep its place.
            return text[0].as_buffer()[1:]
        blank = rf'\n(?:[ \t{delimiter}]|"")+\n'
        while pc.match_substring_regex(text, blank)[0].as_py():
            text = pc.replace_substring_regex(text, blank, "\n\n")
        return text[0].as_buffer()[1:]

    def _check_total(self, block: str, fields: list[Field]) -> None:
        """Reads the file once more if its last row is called a total, to see whether it is one."""
        above, _, last = block[-(1 << 16) :].rpartition("\n")
        if not (found := re.search(_TOTAL, last)) or re.search(_TOTAL, above):
            return
        fields = list({field.path: field._replace(is_number=False) for field in fields}.values())
        blocks = [self._parse(*each, fields) for each in self._blocks()]
        columns = [np.concatenate([*map(_numbers, parts)]) for parts in zip(*blocks, strict=True)]
        self.ends_in_total = ends_in_total(columns)
        if not self.ends_in_total:
            self._options.warn(
                "total_row",
                f'the last row of {self.title} is named "{found[0]}", but does not sum the others '
                "and so is taken for data",
            )


def _numbers(text: Any) -> Any:
    """A column's plain numbers, with NaN for anything else."""
    text = pc.replace_substring(pc.utf8_trim_whitespace(text), ",", ".")
    is_number = pc.match_substring_regex(text, r"(?i)^-?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$")
    return pc.if_else(is_number, text, None).cast(pa.float64()).to_numpy()
