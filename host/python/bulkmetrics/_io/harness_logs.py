"""The samples that lm-evaluation-harness logs: a folder for each model, a file for each task."""

import json
import os
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from bulkmetrics._errors import InputError
from bulkmetrics._io.paths import File
from bulkmetrics._io.reader import reading
from bulkmetrics._io.streams import open_stream, open_text

_NAME = re.compile(r"samples_(?P<task>.+)_\d{4}-\d\d-\d\dT[\d.-]+\.jsonl(\.\w+)?")
_START = b'{"doc_id":'


def is_log(file: File) -> bool:
    return not file.is_stream and bool(_NAME.fullmatch(os.path.basename(file.title)))


def is_renamed_log(file: File) -> bool:
    """Its name tells nothing, but its answer filters must still be kept apart."""
    if ".jsonl" not in file.title or file.is_stream or file.is_empty:
        return False
    with reading(file.title):
        if open_stream(file).read(len(_START)) != _START:
            return False
    with reading(file.title), open_text(file, "utf-8") as text:
        return "filter" in json.loads(text.lines(1).partition("\n")[0])


def described(files: list[File], value: Any) -> list[File]:
    """Gives each file its model and task. A task that lacks the value has nothing to evaluate."""
    names = value.values() if isinstance(value, Mapping) else value or []
    names = [value] if isinstance(value, str) else [n for n in names if isinstance(n, str)]
    lacks = [not file.is_empty and not _has_all(file, names) for file in files]
    return [
        replace(
            file,
            is_empty=file.is_empty or (lacking and not all(lacks)),
            # Earlier releases of the harness logged no filter and no hash.
            constants={"model": file.constants["folder"], "filter": None, "doc_hash": None}
            | {"task": _NAME.sub(r"\g<task>", os.path.basename(file.title))}
            | file.constants,
        )
        for file, lacking in zip(files, lacks, strict=True)
    ]


def _has_all(file: File, names: list[str]) -> bool:
    with reading(file.title), open_text(file, "utf-8") as text:
        record = json.loads(text.lines(1).partition("\n")[0])
    for name in names:
        if isinstance(record.get(name), list):
            raise InputError(
                f'in {file.title}, "{name}" holds the parts of a metric of all documents together, '
                "and is no mean",
                "check `value`",
            )
    return all(name.partition(".")[0].lower() in map(str.lower, record) for name in names)
