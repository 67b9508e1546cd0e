"""The report's stored forms: JSON, and a table of records."""

import json
import math
import os
import stat
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from bulkmetrics import _core
from bulkmetrics._errors import InputError

_ARROW_TYPES = {"flag": "bool", "integer": "int64", "number": "float64"}
_SECTIONS = {field.name: field.fields for field in _core.report_fields if field.type == "section"}
# The engine declares all other fields.
_SETTINGS = {"columns", "confidence", "resamples", "scheme"}
_GATE = {"condition", "passed", "failures", "exempt"}
_slice_text = json.JSONEncoder(ensure_ascii=False).encode


def columns_of(analysis: str, section: str) -> dict[str, str]:
    """The name and Arrow type of each column of a section's table."""
    fields = (field for field in _SECTIONS[section] if field.is_column(analysis))
    return {field.name: _ARROW_TYPES.get(field.type, "string") for field in fields}


def jsonable(value: Any) -> Any:
    """A copy that is valid JSON, where NaN is null and an infinity is "inf" or "-inf"."""
    if isinstance(value, float):
        return value if math.isfinite(value) else None if math.isnan(value) else str(value)
    if isinstance(value, dict):
        return {key: jsonable(item) for key, item in value.items()}
    if isinstance(value, np.ndarray):
        return value.tolist() if np.isfinite(value).all() else jsonable(value.tolist())
    return [jsonable(item) for item in value] if isinstance(value, list) else value


def json_text(document: dict[str, Any]) -> str:
    try:
        return json.dumps(document, allow_nan=False, default=jsonable)
    except ValueError:  # Only an infinite number makes the slow copy necessary.
        return json.dumps(jsonable(document))


def from_jsonable(stored: Any) -> tuple[dict[str, Any], _core.Report]:
    """The document that was stored, and the engine's report on which gates are judged."""
    schema = stored.get("schema") if isinstance(stored, Mapping) else None
    if not isinstance(schema, int) or "results" not in stored:
        raise InputError("this is not a bulkmetrics report")
    if schema > _core.schema:
        raise InputError(
            f"the report has schema {schema}, and this release reads up to {_core.schema}",
            "upgrade bulkmetrics",
        )
    try:
        document = {"analysis": "evaluation", "gates": []} | jsonable(dict(stored))
        _restore(document, _core.report_fields)
        _require(document, {"version"})
        _require(document["settings"], _SETTINGS)
        for gate in document["gates"]:
            _require(gate, _GATE)
        native = _core.Report.of(document)
        if "decisions" not in document:  # Earlier releases stored only the words for these.
            document["decisions"] = native.decide_verdict(document["settings"]["confidence"])
    except (AttributeError, LookupError, RuntimeError, TypeError, ValueError) as error:
        raise InputError(f"the report is damaged ({type(error).__name__}: {error})") from None
    return document, native


def _restore(record: dict[str, Any], fields: list[_core.Field]) -> None:
    """Undoes what JSON did to a record, and raises a `KeyError` if it lacks a required field."""
    for field in fields:
        name, kind = field.name, field.type
        if name not in record and not field.is_required:
            if kind in ("section", "list"):
                record[name] = []
        elif kind in ("section", "record"):
            own = field.fields
            for each in record[name] if kind == "section" else [record[name]]:
                _restore(each, own)
        elif kind == "numbers":
            record[name] = np.array(record[name], dtype=float)
        elif isinstance(record[name], str) and kind == "number":
            record[name] = float(record[name])  # JSON holds an infinite number as text.


def _require(record: Mapping[str, Any], names: set[str]) -> None:
    if lacking := names - record.keys():
        raise KeyError(min(lacking))


def cell(record: Mapping[str, Any], column: str) -> Any:
    """A record's field as a table holds it, where the slice becomes JSON text."""
    value = record.get(column)
    return _slice_text(value) if isinstance(value, dict) else value


def csv_cell(value: str | dict[str, Any]) -> str:
    """A spreadsheet runs text that starts like a formula, unless an apostrophe comes first."""
    text = _slice_text(value) if isinstance(value, dict) else value
    if not text.isprintable():
        text = "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)
    unsigned = text[1:] if text.startswith(("+", "-")) else text
    if (
        text.lstrip().startswith(("=", "+", "-", "@"))
        and not unsigned.replace(".", "", 1).isdigit()
    ):
        text = f"'{text}"
    return '"' + text.replace('"', '""') + '"' if '"' in text or "," in text else text


def inputs_of(settings: Mapping[str, Any]) -> Iterator[str]:
    """The files that a report was made from."""
    for name in ("files", "labels_from", "reference", "test", "qrels"):
        yield from settings[name] if isinstance(settings.get(name), list) else []
    for lists in settings.get("columns", {}).values():
        yield from (name for names in lists for name in names if name.endswith(".npy"))


def refuse_to_replace(output: int | str | os.PathLike[str], inputs: Iterable[int | str]) -> None:
    """Each is a path or a file descriptor. They are compared as files, whatever their names."""
    for source in inputs:
        with suppress(OSError):
            written = os.stat(output)
            if stat.S_ISREG(written.st_mode) and os.path.samestat(written, os.stat(source)):
                name = "the input" if isinstance(source, int) else f'the input "{source}"'
                raise InputError(f"the output would replace {name}", "write it to another file")


def replace_file(path: str | os.PathLike[str], text: str) -> None:
    """Writes the whole file or leaves the old one, whatever happens meanwhile."""
    target = Path(os.path.realpath(path))
    if target.exists() and not target.is_file():  # A pipe or a device has nothing to replace.
        target.write_text(text, encoding="utf-8")
        return
    with tempfile.TemporaryDirectory(prefix=".bulkmetrics-", dir=target.parent) as folder:
        draft = Path(folder) / target.name
        draft.write_text(text, encoding="utf-8")
        if target.exists():
            draft.chmod(target.stat().st_mode)
        draft.replace(target)
