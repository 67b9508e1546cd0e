"""Tables that are saved as one JSON object, as json.dump, pandas and MLflow write them."""

from collections.abc import Collection
from typing import Any

from bulkmetrics import _core
from bulkmetrics._errors import InputError, quoted
from bulkmetrics._io.options import ReadOptions
from bulkmetrics._io.paths import File
from bulkmetrics._io.reader import name_key

Record = dict[str, Any]


def rows_of(
    document: Any, wanted: Collection[str], file: File, options: ReadOptions
) -> list[Record] | None:
    """The rows of a file's only object, or None if the object is itself one row."""
    if not isinstance(document, dict):
        return None
    if isinstance(document.get("data"), list) and document.keys() <= {"columns", "index", "data"}:
        names = list(map(str, document.get("columns", [])))
        if names:  # This is pandas' orient="split".
            return [dict(zip(names, row, strict=True)) for row in document["data"]]
    if isinstance(document.get("data"), list) and document.keys() <= {"schema", "data"}:
        return list(document["data"])  # This is pandas' orient="table".

    keys = set(map(name_key, wanted))
    used = [value for name, value in document.items() if name_key(name) in keys]
    columns = [value for value in used if isinstance(value, list | dict)]
    if not columns or (len(columns) == 1 < len(used)) or _is_one_row(columns, file, options):
        return None
    return _by_column(document, columns, file.title)


def _is_one_row(columns: list[Any], file: File, options: ReadOptions) -> bool:
    """The lists of a single row are its classes, or its query's items."""
    task = _core.TaskTraits(options.task)
    has_lists = task.has_flag_per_class or task.ranks_items
    if file.is_alone:
        is_flat = all(
            isinstance(each, list) and not any(isinstance(x, list) for x in each[:1])
            for each in columns
        )
        return has_lists and is_flat and len(columns) <= 2
    if options.task is None and ".jsonl" not in file.title:
        raise InputError(
            f"{file.title} is one object of lists, which could be columns or one row's classes",
            "say `task`",
        )
    return has_lists or ".jsonl" in file.title


def _by_column(document: Record, used: list[Any], title: str) -> list[Record]:
    """A column is a list or, from pandas, an object with a key for each row."""
    places = [range(len(column)) if isinstance(column, list) else column.keys() for column in used]
    if any(each != places[0] for each in places):
        raise InputError(f"the columns of {title} have {quoted(map(len, places))} rows")

    def is_column(value: Any) -> bool:
        return isinstance(value, type(used[0])) and len(value) == len(used[0])

    columns = {name: value for name, value in document.items() if is_column(value)}
    shared = {name: value for name, value in document.items() if not isinstance(value, list | dict)}
    if isinstance(used[0], dict):
        return [shared | {n: each.get(at) for n, each in columns.items()} for at in places[0]]
    return [shared | {name: each[at] for name, each in columns.items()} for at in places[0]]
