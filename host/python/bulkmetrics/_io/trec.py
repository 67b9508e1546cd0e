"""Reads TREC's run and qrels files into one table, with a score column for each run."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bulkmetrics._errors import InputError, counted, quoted
from bulkmetrics._io.dataset import reading
from bulkmetrics._io.ids import Keys
from bulkmetrics._io.options import ReadOptions
from bulkmetrics._io.paths import File, find_files, paths_of
from bulkmetrics._io.streams import BLOCK_LETTERS, open_text, saved

# These name the fields of a line. Those without a name are not used.
_QRELS = ("query", "", "document", "number")
_RUN = ("query", "", "document", "", "number", "")


def read_trec(
    runs: Any, qrels: Any, options: ReadOptions
) -> tuple[pa.Table, dict[str, Any], dict[str, Any]]:
    """The table, the arguments that name its columns, and the files that a report records."""
    run_paths, qrels_paths = paths_of(runs), paths_of(qrels)
    if run_paths is None or qrels_paths is None:
        raise InputError("runs and qrels are files in TREC's formats", "check `qrels`")
    files, qrels_files = find_files(run_paths, with_empty=True), find_files(qrels_paths)
    if empty := [file.title for file in files if file.is_empty]:
        raise InputError(f"there are no rows in {quoted(empty)}")
    judged = pa.concat_tables(_read(each, _QRELS, options) for each in qrels_files)
    tables = [judged]
    for file in files:
        run = _read(file, _RUN, options)
        is_judged = pc.is_in(run["query"], judged["query"].unique())
        if not pc.any(is_judged).as_py():
            raise InputError(f"no query of {file.title} is among those judged", "check `qrels`")
        if others := run["query"].filter(pc.invert(is_judged)).unique().to_pylist():
            message = f"left out the queries of {file.title} that were not judged"
            options.warn("unjudged_queries", f"{message}, {len(others)} in all: {quoted(others)}")
        tables.append(run.filter(is_judged))

    keys = Keys([[each["query"], each["document"]] for each in tables])
    titles = [", ".join(each.title for each in qrels_files), *(each.title for each in files)]
    for number, (title, counts) in enumerate(zip(titles, keys.counts, strict=True)):
        if (repeated := counts > 1).any():
            line = tables[number]["line"][int(repeated[keys.codes[number]].argmax())]
            raise InputError(
                f"{title} has {counted(int(repeated.sum()), 'repeated pair')} of query and "
                f"document, such as {quoted(keys.examples(number, repeated))}, first in line {line}"
            )

    def spread(number: int, values: Any, otherwise: float) -> Any:
        column = np.full(keys.size, otherwise, np.float64)
        column[keys.codes[number]] = values
        return column

    firsts = np.unique(np.concatenate(keys.codes), return_index=True)[1]
    table = pa.concat_tables(tables).select(["query", "document"]).take(firsts)
    table = table.append_column("relevance", [spread(0, judged["number"].to_numpy(), 0)])
    for number, run in enumerate(tables[1:], 1):
        table = table.append_column(f"run {number}", [spread(number, _places(run), -np.inf)])
    scores = {each.constants["filename"]: f"run {at}" for at, each in enumerate(files, 1)}
    columns = {"task": "ranking", "label": "relevance", "group": "query", "score": scores}
    return table, columns, {"files": titles[1:], "qrels": [each.title for each in qrels_files]}


def _places(run: pa.Table) -> Any:
    """Scores without ties. trec_eval ranks float32 scores, and then by falling document id."""
    run = run.append_column("score", run["number"].cast(pa.float32(), safe=False))
    order = pc.sort_indices(run, [("score", "ascending"), ("document", "ascending")]).to_numpy()
    return np.argsort(order)


def _read(file: File, fields: tuple[str, ...], options: ReadOptions) -> pa.Table:
    blocks, first_line = [], 1
    with tempfile.TemporaryDirectory(prefix="bulkmetrics-") as scratch, reading(file.title):
        local = saved(file, Path(scratch)) if file.is_stream else file
        with open_text(local, options.encoding) as text:
            while block := text.lines(BLOCK_LETTERS):
                lines = pc.utf8_trim_whitespace(pa.array(block.split("\n")[:-1]))
                used = np.flatnonzero(pc.binary_length(lines).to_numpy())
                blocks.append(_parsed(lines.take(used), used + first_line, fields, file.title))
                first_line += len(lines)
    if not sum(map(len, blocks)):
        raise InputError(f"there are no rows in {file.title}")
    return pa.concat_tables(blocks)


def _parsed(lines: pa.Array, numbers: Any, fields: tuple[str, ...], title: str) -> pa.Table:
    words = pc.utf8_split_whitespace(lines)
    sizes = pc.list_value_length(words).to_numpy()
    if (odd := np.flatnonzero(sizes != len(fields))).size:
        raise InputError(
            f"line {numbers[odd[0]]} of {title} has {counted(int(sizes[odd[0]]), 'field')}, where "
            f"a TREC {'run' if fields == _RUN else 'qrels'} file has {len(fields)}"
        )
    columns = {name: pc.list_element(words, at) for at, name in enumerate(fields) if name}
    is_number = pc.match_substring_regex(
        columns["number"], r"^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf)$", ignore_case=True
    )
    if (first := pc.index(is_number, False).as_py()) >= 0:
        word = columns["number"][first]
        raise InputError(f'line {numbers[first]} of {title} has "{word}" in place of a number')
    return pa.table(columns | {"number": columns["number"].cast(pa.float64()), "line": numbers})
