"""Reads the runs and judgements of TREC, BEIR, MS MARCO and ranx into one long table."""

import json
import re
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bulkmetrics._columns.tensors import has_member
from bulkmetrics._columns.values import Kind, conversion_errors
from bulkmetrics._errors import InputError, counted, quoted
from bulkmetrics._io.dataset import Dataset
from bulkmetrics._io.ids import Keys, as_text
from bulkmetrics._io.judgements import pair_items
from bulkmetrics._io.options import ReadOptions
from bulkmetrics._io.paths import File, find_files, paths_of
from bulkmetrics._io.reader import reading
from bulkmetrics._io.spool import Batch, joined
from bulkmetrics._io.streams import BLOCK_LETTERS, open_stream, open_text, saved
from bulkmetrics._io.tables import is_table

# The arguments that evaluate the table.
COLUMNS = {
    "task": "ranking",
    "model": "run",
    "group": "query",
    "id": "document",
    "label": "relevance",
    "score": "place from the bottom",
}
# The names that BEIR, ranx, ir_measures and PyTerrier give to the three columns of a table.
_NAMES = (
    ("query-id", "q_id", "query_id", "qid", "query"),
    ("corpus-id", "doc_id", "docno", "docid", "document"),
    ("relevance", "label", "score"),
)
_HASH_TAG_QUERY = r"^#\S+\s+Q?0\s"  # Such a line is no comment.
_NUMBER = r"(?i)^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf)$"


def read_runs(
    runs: Any, qrels: Any, lower_first: bool, options: ReadOptions
) -> tuple[pa.Table, dict[str, Any]]:
    """The table, and the files that a report records."""
    sources, judgements = _sources(runs, "run"), list(_sources(qrels, "the judgements").values())
    judged = joined([_read(each, False, options) for each in judgements])
    files, qrels_files = (
        [each.title for each in given if isinstance(each, File)]
        for given in (sources.values(), judgements)
    )
    direction = "descending" if lower_first else "ascending"
    grades, parts = judged[2].to_numpy(), []
    for number, (name, source) in enumerate(sources.items()):
        run = _read(source, True, options)
        titles = [getattr(source, "title", name), ", ".join(qrels_files) or "the judgements"]
        pairs = pair_items([run[:2], judged[:2]], grades, titles, options)
        found, missed = pairs.retrieved[pairs.is_retrieved], pairs.judged[~pairs.is_retrieved]
        # trec_eval ranks by score, and then by falling document id.
        ranked = pa.table({"score": run[2], "id": run[1]})
        order = pc.sort_indices(ranked, [("score", direction), ("id", "ascending")])
        ids = joined([[each.take(found) for each in run[:2]], [j.take(missed) for j in judged[:2]]])
        owners = np.full(len(pairs.judged), number, np.int32)
        columns = {
            "run": pa.DictionaryArray.from_arrays(owners, list(sources)),
            "query": ids[0],
            "document": ids[1],
            "relevance": np.where(pairs.is_judged, grades[pairs.judged], 0),
            COLUMNS["score"]: np.append(np.argsort(order)[found], np.full(len(missed), -np.inf)),
        }
        parts.append(pa.table(columns))
    origin = {"files": files, "qrels": qrels_files}
    return pa.concat_tables(parts), {name: each for name, each in origin.items() if each}


def _sources(given: Any, name: str) -> dict[str, Any]:
    """Each run by its name, as a file, a table or {query: {document: number}}."""
    if (paths := paths_of(given)) is not None:
        return {str(file.constants["filename"]): file for file in find_files(paths, True)}
    if isinstance(given, list | tuple):
        names = [_own_name(each) or f"{name} {n}" for n, each in enumerate(given, 1)]
        if len(set(names)) < len(names):
            raise InputError(f"the names {quoted(names)} do not tell the runs apart")
        given = dict(zip(names, given, strict=True))
    if not isinstance(given, Mapping) or not any(map(_is_run, given.values())):
        return {_own_name(given) or name: given}
    return {
        f"{key}/{inner}" if len(found) > 1 else str(key): source
        for key, each in given.items()
        for found in [_sources(each, name)]
        for inner, source in found.items()
    }


def _own_name(given: Any) -> str | None:
    """A run of ranx has one."""
    return given.name if has_member(given, "name") else None


def _is_run(given: Any) -> bool:
    """Tells a run from one query's documents, and from a column."""
    if isinstance(given, Mapping):
        return isinstance(next(iter(given.values()), None), Mapping)
    is_column = isinstance(given, list | tuple) or getattr(given, "ndim", 0) == 1
    return not is_column and (
        hasattr(given, "to_dict") or bool(paths_of(given)) or _is_table(given)
    )


def _is_table(given: Any) -> bool:
    is_nested = isinstance(given, Mapping) and all(isinstance(v, Mapping) for v in given.values())
    return not is_nested and paths_of(given) is None and is_table(given)


def _read(source: Any, is_run: bool, options: ReadOptions) -> Batch:
    """The queries and documents as text, and their numbers, of which higher ones rank first."""
    title = getattr(source, "title", "the run" if is_run else "the judgements")
    with tempfile.TemporaryDirectory(prefix="bulkmetrics-") as scratch, reading(title):
        if isinstance(source, File):
            columns = _of_file(source, is_run, options, Path(scratch))
        elif _is_table(source):
            columns = _of_table(source, is_run, options)
        else:
            columns = _of_dicts(source.to_dict() if hasattr(source, "to_dict") else source, title)
    if not columns or not len(columns[0]):
        raise InputError(f"there are no rows in {title}")
    with reading(title):
        numbers = columns[2].cast(pa.float64())
    if np.isnan(numbers.to_numpy()).any():
        raise InputError(f"{title} has a document without a number")
    return [as_text(columns[0]), as_text(columns[1]), numbers]


def _of_dicts(nested: Any, title: str) -> Batch:
    if not isinstance(nested, Mapping) or not all(isinstance(v, Mapping) for v in nested.values()):
        raise InputError(f"{title} is neither a file, a table nor {{query: {{document: number}}}}")
    rows = [(str(q), str(d), n) for q, found in nested.items() for d, n in found.items()]
    with conversion_errors(nested, ""):
        return [pa.chunked_array([column]) for column in zip(*rows, strict=True)]


def _of_table(data: Any, is_run: bool, options: ReadOptions) -> Batch:
    table = Dataset(data, [name for names in _NAMES for name in names], options, Path())
    choices = [*_NAMES[:2], ("score",) if is_run else _NAMES[2]]
    for names, kind in zip(choices, (Kind.KEY, Kind.KEY, Kind.NUMBER), strict=True):
        if (name := next(filter(table.find, names), None)) is None:
            raise InputError(f"{table.title} has none of the columns {quoted(names)}")
        table.take(name, kind)
    return joined(list(table.batches()))


def _of_file(file: File, is_run: bool, options: ReadOptions, scratch: Path) -> Batch:
    file = saved(file, scratch) if file.is_stream else file
    if file.is_delta or open_stream(file).read(4) == b"PAR1":
        return _of_table(file, is_run, options)
    with open_text(file, options.encoding) as text:
        block = text.lines()
        first = block.lstrip().partition("\n")[0]
        names = set(re.split(r'[\s,;"]+', first.lower()))
        if not first.startswith(("#", "{")) and all(names.intersection(each) for each in _NAMES):
            return _of_table(file, is_run, options)
        if first.startswith("{"):
            return _of_dicts(json.loads(block + text.lines(-1)), file.title)
        blocks, line = [], 1
        while block:
            lines = pc.utf8_trim_whitespace(pa.array(block.split("\n")[:-1]))
            is_comment = pc.and_not(
                pc.starts_with(lines, "#"), pc.match_substring_regex(lines, _HASH_TAG_QUERY)
            )
            is_used = pc.and_not(pc.not_equal(lines, ""), is_comment)
            numbers = pc.indices_nonzero(is_used).to_numpy() + line
            blocks.append([pc.utf8_split_whitespace(lines.filter(is_used)), pa.array(numbers)])
            block, line = text.lines(BLOCK_LETTERS), line + len(lines)
    words, numbers = joined(blocks) or ([], [])
    return _of_lines(words, numbers, is_run, file.title) if len(words) else []


def _of_lines(words: Any, numbers: Any, is_run: bool, title: str) -> Batch:
    """TREC's run has 6 fields and may go on, its judgements have 4, and the short forms have 3."""
    sizes = pc.list_value_length(words).to_numpy()
    size = 3 if sizes[0] == 3 else 6 if is_run else 4
    if (odd := np.flatnonzero(np.minimum(sizes, 6) != size)).size:
        raise InputError(
            f"line {numbers[odd[0]]} of {title} has {counted(int(sizes[odd[0]]), 'field')}, where "
            f"such a {'run' if is_run else 'qrels'} file has {size}"
        )
    places = {3: (0, 1, 2), 4: (0, 2, 3), 6: (0, 2, 4)}[size]
    query, document, number = (pc.list_element(words, place) for place in places)
    if (first := pc.index(pc.match_substring_regex(number, _NUMBER), False).as_py()) >= 0:
        word = number[first]
        raise InputError(f'line {numbers[first]} of {title} has "{word}" in place of a number')
    number = number.cast(pa.float64())
    rank, tags = (pc.list_element(words, min(place, size - 1)) for place in (3, 5))
    has_tags = size == 6 and len(tags.unique()) > 1
    if has_tags and Keys([[query, rank, tags]]).size > Keys([[query, rank]]).size:
        raise InputError(
            f"{title} has the runs {quoted(tags.unique().to_pylist())} for the same queries",
            "give each run a file of its own",
        )
    return [query, document, _as_scores(query, number, title) if is_run and size == 3 else number]


def _as_scores(query: Any, number: Any, title: str) -> Any:
    """MS MARCO's runs give ranks, which count from 0 or 1 in each query. Fractions are scores."""
    given, queries = number.to_numpy(), Keys([[query]]).codes[0]
    if (given % 1).any():
        return number
    order = np.argsort(queries, kind="stable")
    places = np.arange(len(order)) - np.searchsorted(queries[order], queries[order])
    ranks = given[np.lexsort([given, queries])]
    steps = np.diff(given[order])[places[1:] > 0]
    is_falling = steps.size and (steps < 0).all()
    if (
        is_falling
        or (given.min(), given.max()) == (0, 1)
        or not np.array_equal(ranks - min(ranks[0], 1), places)
    ):
        raise InputError(
            f"the third field of {title} could be a rank or a score",
            "save the run in TREC's six fields, or list each query from rank 1 on",
        )
    return pc.negate(number)
