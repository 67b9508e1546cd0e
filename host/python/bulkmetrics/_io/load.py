"""Fills a request's named columns from a table in memory or from files."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from bulkmetrics._columns.arrays import is_nested, values_of
from bulkmetrics._columns.request import KEY_ROLES, Request, Source
from bulkmetrics._columns.tensors import is_tensor
from bulkmetrics._errors import InputError, TextError
from bulkmetrics._io.options import BatchSink, ReadOptions
from bulkmetrics._io.paths import paths_of
from bulkmetrics._io.tables import TableReader
from bulkmetrics._io.totals import refuse_total


@contextmanager
def load_columns(
    data: Any, request: Request, options: ReadOptions, sink: BatchSink | None = None
) -> Iterator[dict[str, Any]]:
    """Loads the columns, and yields what the report records about where they came from.

    If rows from files would crowd the memory, the request is filled with one batch after another
    and passed to `sink` each time. It is then left with the last batch.
    """
    if not any(request.roles[role] for role in KEY_ROLES):
        with _loaded(data, request, options, sink) as origin:
            refuse_total(_summed_columns(request))
            yield origin
        return
    from bulkmetrics._io.long_format import paired_models

    with _loaded(data, request, options, None) as origin, paired_models(request, options):
        yield origin


def _summed_columns(request: Request) -> list[Any]:
    """The targets, predictions and values, which a total would sum. Text is no such column."""
    sources = [request.label, *(model.predictions for model in request.models)]
    parts = [part for source in sources for part in source.values] or request.roles[
        "formula"
    ].values
    return [part.array if part.categories is None else None for part in parts]


@contextmanager
def _loaded(
    data: Any, request: Request, options: ReadOptions, sink: BatchSink | None
) -> Iterator[dict[str, Any]]:
    if data is None and options.selects_rows:
        raise InputError("SQL, labels_from and id need a table", "pass it as `data`")
    is_loaded = data is None
    if not is_loaded and paths_of(data) is None:
        reader = TableReader(data, request.names())
        if options.selects_rows or reader.lazy or _leads_with_lists(reader, request):
            _take_tensors(reader, request)
            data = reader.lazy or data
        else:
            with suppress(TextError):  # Numbers that are held as text are read as in a file.
                _take(reader, list(request.sources()))
                is_loaded = True
    if is_loaded:
        yield {}
        return
    from bulkmetrics._io.query import query_columns

    with query_columns(data, request, options, sink) as origin:
        yield origin


def _leads_with_lists(reader: TableReader, request: Request) -> bool:
    source = request.leading
    return bool(source and is_nested(reader.columns([reader.require(source.names[0])])[0]))


def _take(reader: TableReader, sources: list[Source]) -> None:
    """Takes the columns where they lie, without a copy. If one is refused, none is taken."""
    named = [(source, name) for source in sources for name in source.names]
    columns = reader.columns([reader.require(name) for _, name in named])
    taken = [
        values_of(each, source.kind, name)
        for (source, name), each in zip(named, columns, strict=True)
    ]
    for (source, _), values in zip(named, taken, strict=True):
        source.values += values


def _take_tensors(reader: TableReader, request: Request) -> None:
    """Tensors of scores bypass Arrow, which lacks bfloat16, so that thresholds round as ever."""
    for source in (model.scores for model in request.models):
        fields = list(map(reader.find, source.names))
        if all(field and is_tensor(reader.outline[field.path[0]]) for field in fields):
            _take(reader, [source])
            source.names = []
