"""Finds the header and the delimiter of a text file from its first lines."""

import csv
import itertools
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from operator import length_hint

from bulkmetrics._errors import InputError
from bulkmetrics._io.reader import name_key

_DELIMITERS = ",;\t| "  # A space stands for any run of spaces and tabs.
_LINES_BEFORE_HEADER = 100
_FEW_LINES = 4
_NUMBER = re.compile(r"[-+.,\deE]*\d")


@dataclass(frozen=True)
class Header:
    delimiter: str
    names: list[str]
    start: int  # Its text is these lines, counted from 0.
    end: int
    may_be_data: bool = False  # A later line with the same text is then a row, and no repeat.


def _candidates(lines: list[str]) -> Iterator[Header]:
    """Reads a record at each line, with each delimiter."""
    uncommented = [(start, line[2:]) for start, line in enumerate(lines) if line.startswith("# ")]
    text = "".join(lines)
    for delimiter in _DELIMITERS:
        if delimiter != "," and delimiter not in text + " " * ("\t" in text):
            continue
        # NumPy writes its header as a comment.
        for start, first in [*uncommented, *enumerate(lines)]:
            following = iter(lines[start + 1 :])
            for names in itertools.islice(
                _records(itertools.chain([first], following), delimiter), 1
            ):
                yield Header(delimiter, names, start, len(lines) - length_hint(following))


def _records(lines: Iterable[str], delimiter: str) -> Iterator[list[str]]:
    if delimiter == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    with suppress(csv.Error):  # A field this long is no name.
        for record in csv.reader(lines, delimiter=delimiter, skipinitialspace=True):
            yield list(map(str.strip, record))


def find_header(head: str, wanted: Collection[str], given: list[str], title: str) -> Header:
    """Takes the first line with the most `wanted` names, and then with the commonest width.

    The `given` names are used unless a line holds several of the wanted ones and no number.
    """
    lines = [line + "\n" for line in head.split("\n")[:-1][:_LINES_BEFORE_HEADER]]
    keys, folded = set(map(name_key, wanted)), name_key("".join(lines))

    def fitness(each: Header) -> tuple[int, bool, int, int]:
        alike = shapes[each.delimiter, len(each.names)] if len(each.names) > 1 else 0
        is_marked = alike > 0 and each.delimiter != " "
        return len(keys.intersection(map(name_key, each.names))), is_marked, alike, -each.start

    # If the first line holds every name that occurs at all, a few more suffice for the delimiter.
    for size in (_FEW_LINES, len(lines)):
        candidates = list(_candidates(lines[:size]))
        shapes = Counter((each.delimiter, len(each.names)) for each in candidates)
        best = max(candidates, key=fitness, default=Header(",", [], 0, 0))
        if best.end == 1 and fitness(best)[0] == sum(key in folded for key in keys) > 0:
            break
    are_numbers = [bool(_NUMBER.fullmatch(each)) for each in best.names]
    if given and (any(are_numbers) or fitness(best)[0] < min(2, max(len(best.names), 1))):
        delimiter = max(_DELIMITERS, key=lambda each: shapes[each, len(given)])
        # A line that starts with "# " is a comment, unless that is the first field of a whole row.
        is_row = (
            not re.match(r"#\s", line) or (delimiter in " \t" and len(line.split()) == len(given))
            for line in lines
        )
        first = next((n for n, found in enumerate(is_row) if found), 0)
        return Header(delimiter, given, first, first)
    alike = [each for each in candidates if each.delimiter == best.delimiter and any(each.names)]
    rows = list(filter(any, _records(lines[best.end :], best.delimiter)))
    cells = {cell for row in rows if row != best.names for cell in row}
    may_be_data = all(_NUMBER.fullmatch(name) or name in cells for name in best.names if name)
    above = [each.names for each in alike if each.end <= best.start and lines[each.start][0] != "#"]
    above = [row for row in above if len(row) == len(best.names)]
    numbers = sum(_numbers_in_common(row, rows[0]) for row in above) if rows else 0
    skips_rows = numbers > 1 or (may_be_data and bool(above))
    if skips_rows or (not fitness(best)[0] and all(are_numbers)):
        where = f" above its first rows, but in line {best.start + 1}" * (not may_be_data)
        raise InputError(
            f"{title} has no header{where}",
            "name its columns with `columns`" if may_be_data else "move that line to the top",
        )
    best = replace(best, may_be_data=may_be_data)
    return _with_unnamed_column(best, rows, "".join(lines[best.end :]))


def _numbers_in_common(row: list[str], other: list[str]) -> int:
    """How many numbers a row has, if the other has its own in the same places."""
    own, others = ([bool(_NUMBER.fullmatch(cell)) for cell in each] for each in (row, other))
    return sum(own) if own == others else 0


def _with_unnamed_column(header: Header, rows: list[list[str]], text: str) -> Header:
    """Rows have one field too many if they end in a delimiter, or start with R's row names."""
    if not rows or any(len(row) != len(header.names) + 1 for row in rows):
        return header
    if not any(row[-1] for row in rows):
        return replace(header, names=[*header.names, ""])
    has_thousands = all(re.search(r"(^|,)-?\d{1,3},\d{3}(\.|,|$)", ",".join(row)) for row in rows)
    may_split_numbers = (
        header.delimiter == "," and text[0] != '"' and ("." not in text or has_thousands)
    )
    if len({row[0] for row in rows}) == len(rows) and not may_split_numbers:
        return replace(header, names=["", *header.names])
    return header
