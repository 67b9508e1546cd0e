"""The report's stored forms: JSON, and a table of records."""

import csv
import json
import math
import os
import stat
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from bulkmetrics import _core
from bulkmetrics._errors import InputError

SCHEMA = 1

_TEXT = ["model", "slice", "fold", "metric", "class", "average"]
# These map each column of a section's table to its Arrow type.
COLUMNS = {
    **dict.fromkeys(_TEXT, "string"),
    "rows": "int64",
    **dict.fromkeys(["weight", "value", "unweighted", "low", "high", "std_error"], "float64"),
    "interval": "string",
    "valid_resamples": "int64",
    "note": "string",
}
_ONLY_IN_RESULTS = ("fold", "rows", "weight", "unweighted")
_COMPARISON_COLUMNS = {
    **{name: kind for name, kind in COLUMNS.items() if name not in _ONLY_IN_RESULTS},
    "baseline": "string",
    "p_value": "float64",
    "p_adjusted": "float64",
}
_QUANTITY = dict.fromkeys(["model", "metric", "class", "average"], "string")
_SECTIONS = {
    "results": COLUMNS,
    "comparisons": _COMPARISON_COLUMNS,
    "leaderboard": _QUANTITY
    | dict.fromkeys(["value", "low", "high"], "float64")
    | dict.fromkeys(["rank", "rank_low", "rank_high"], "int64"),
    "found_slices": dict.fromkeys(["model", "baseline", "slice", "metric"], "string")
    | dict.fromkeys(["rows", "held_out_rows"], "int64")
    | dict.fromkeys(["value", "low", "high", "rest", "p_value", "p_adjusted"], "float64")
    | {"where": "string"},
    "gaps": _QUANTITY
    | {"by": "string"}
    | dict.fromkeys(["value", "low", "high", "ratio", "ratio_low", "ratio_high"], "float64")
    | dict.fromkeys(["lowest", "highest", "note"], "string"),
    "folds": {**_QUANTITY, "mean": "float64", "std": "float64", "count": "int64"},
    "estimates_632": _QUANTITY
    | dict.fromkeys(
        ["apparent", "out_of_bag", "no_information", "point632", "point632_plus"], "float64"
    ),
}
# The results of some analyses have these columns too.
_EXTRA_COLUMNS = {
    "drift": {"feature": "string", "noise": "float64", "reference": "float64"},
    "leaks": {"feature": "string"},
}
_ARRAYS = {
    "results": ["resamples"],
    "confusion": ["matrix"],
    "curves": ["threshold", "tp", "fp", "fpr", "tpr", "precision", "cost"],
    "bands": ["grid", "value", "low", "high"],
    "reliability": ["predicted", "observed", "weight"],
    "residuals": ["predicted", "mean", "deviation", "edges", "weight"],
}
_LATER_SECTIONS = (
    *("folds", "estimates_632", "findings", "leaderboard", "found_slices", "gaps", "gates"),
    "vanished_slices",
)
_PLACE = {"model", "slice"}
_REQUIRED = {
    "report": {"version", "task", "backend", "backend_note", "weighted", "classes"},
    "settings": {"columns", "confidence", "resamples", "scheme"},
    "decisions": {"best_model", "rivals", "untested", "differences"},
    **{section: set(columns) for section, columns in _SECTIONS.items()},
    **{
        section: {*_PLACE, *_ARRAYS[section]}
        for section in ("confusion", "reliability", "residuals")
    },
    "curves": {*_PLACE, "class", *_ARRAYS["curves"]} - {"cost"},
    "bands": {*_PLACE, "class", "curve", "resamples", *_ARRAYS["bands"]},
    "weakest_slices": {*_PLACE, "metric", "class", "average", "rows", "value", "rest"},
    "findings": {*_PLACE, "code", "message", "feature"},
    "warnings": {"code", "message"},
    "gates": {"condition", "passed", "failures", "exempt"},
}


def columns_of(document: Mapping[str, Any], section: str) -> dict[str, str]:
    """The name and Arrow type of each column of a section's table."""
    extra = _EXTRA_COLUMNS.get(document["analysis"], {}) if section == "results" else {}
    # A newer column comes last, so that those of the first release keep their places.
    newer = {"condensed": "bool"} if section in ("results", "comparisons") else {}
    return _SECTIONS[section] | extra | newer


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
    if schema > SCHEMA:
        raise InputError(
            f"the report has schema {schema}, and this release reads up to {SCHEMA}",
            "upgrade bulkmetrics",
        )
    try:
        document = _restored(jsonable(dict(stored)))
        native = _core.Report.of(document)
        if "decisions" not in document:  # Earlier releases stored only the words for these.
            document["decisions"] = native.decide_verdict(document["settings"]["confidence"])
        _require_fields(document)
    except (AttributeError, LookupError, RuntimeError, TypeError, ValueError) as error:
        raise InputError(f"the report is damaged ({type(error).__name__}: {error})") from None
    return document, native


def _restored(document: dict[str, Any]) -> dict[str, Any]:
    document.setdefault("analysis", "evaluation")
    for section in _LATER_SECTIONS:
        document.setdefault(section, [])
    for record in (each for name in (*_SECTIONS, "weakest_slices") for each in document[name]):
        for name in ("value", "unweighted", "low", "high", "std_error", "rest", "z"):
            if isinstance(record.get(name), str):  # JSON holds an infinite number as text.
                record[name] = float(record[name])
    for section, fields in _ARRAYS.items():
        for record in document.setdefault(section, []):
            for name in record.keys() & fields:
                record[name] = np.array(record[name], dtype=float)
    for model in document["models"]:
        model["threshold"] = None if model["threshold"] is None else float(model["threshold"])
    return document


def _require_fields(document: dict[str, Any]) -> None:
    """Raises a `KeyError` for a field that every release wrote, and that the document lacks."""
    records = {
        "report": [document],
        "settings": [document["settings"]],
        "decisions": [document["decisions"]],
    }
    for section, fields in _REQUIRED.items():
        for record in records[section] if section in records else document[section]:
            if lacking := fields - record.keys():
                raise KeyError(f"{min(lacking)} in {section}")


def with_class_names(document: dict[str, Any]) -> dict[str, Any]:
    """The document with each class's label replaced by the name that the user gave it."""
    if not (names := document["settings"].get("class_names")):
        return document

    def renamed(entry: Any) -> Any:
        has_name = isinstance(entry, dict) and entry.get("class") in names
        return entry | {"class": names[entry["class"]]} if has_name else entry

    sections = {key: each for key, each in document.items() if isinstance(each, list)}
    shown = document | {key: list(map(renamed, each)) for key, each in sections.items()}
    return shown | {"classes": [names.get(label, label) for label in document["classes"]]}


def cell(record: Mapping[str, Any], column: str) -> Any:
    """A record's field as a table holds it, where the slice becomes JSON text."""
    value = record.get(column)
    return json.dumps(value, ensure_ascii=False) if isinstance(value, dict) else value


def write_csv(document: Mapping[str, Any], stream: TextIO) -> None:
    columns, records = columns_of(document, "results"), document["results"]
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow(columns)
    writer.writerows(
        [_not_a_formula(cell(record, column)) for column in columns] for record in records
    )


def _not_a_formula(value: Any) -> Any:
    """A spreadsheet runs text that starts like a formula, unless an apostrophe comes first."""
    if not isinstance(value, str):
        return value
    value = "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in value)
    unsigned = value[1:] if value.startswith(("+", "-")) else value
    is_number = unsigned.replace(".", "", 1).isdigit()
    is_formula = value.lstrip().startswith(("=", "+", "-", "@")) and not is_number
    return f"'{value}" if is_formula else value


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
