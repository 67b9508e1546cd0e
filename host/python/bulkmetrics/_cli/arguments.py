"""Converts the text of the flags to the arguments of the public functions."""

import csv
import os
from collections.abc import Mapping
from typing import Any

from bulkmetrics._columns.request import is_array_file, texts_in
from bulkmetrics._errors import InputError
from bulkmetrics._io.paths import find_files, paths_of
from bulkmetrics._report.document import refuse_to_replace

_STANDARD_INPUT, _STANDARD_OUTPUT = 0, 1


def _split(text: str) -> list[str]:
    """Splits names at commas. A name that holds a comma stands in double quotes."""
    return [name.strip() for name in next(csv.reader([text], skipinitialspace=True), [])] or [text]


def _unique(pairs: list[tuple[str, Any]], flag: str) -> dict[str, Any]:
    named = dict(pairs)
    if len(named) < len(pairs):
        raise InputError("two values are given for the same thing", f"check `{flag}`")
    return named


def _column_lists(texts: list[str], flag: str) -> Any:
    """Reads models that are written as [MODEL=]A,B,C."""
    pairs = []
    for number, text in enumerate(texts, 1):
        name, sign, columns = text.partition("=")
        named = sign and "," not in name and '"' not in name
        pairs.append((name, _split(columns)) if named else (f"model {number}", _split(text)))
    return pairs[0][1] if len(pairs) == 1 and pairs[0][0] == "model 1" else _unique(pairs, flag)


def _thresholds(texts: list[str], models: list[str]) -> Any:
    pairs = []
    for text in texts:
        name, _, value = text.rpartition("=")
        try:
            pairs.append((name, float(value)))
        except ValueError:
            raise InputError(
                f'"{value}" is not a number', "write `threshold` as T or MODEL=T"
            ) from None
    named = _unique(pairs, "threshold")
    common = named.pop("", None)
    return dict.fromkeys(models, common) | named if named else common


def _expressions(texts: list[str], flag: str, value: str = "SQL") -> dict[str, str]:
    parts = [text.partition("=") for text in texts]
    if not all(name.strip() and sign for name, sign, _ in parts):
        what = "a computed column" if value == "SQL" else "a direction"
        raise InputError(f"{what} has no name", f"write `{flag}` as NAME={value}")
    return _unique([(name.strip(), sql) for name, _, sql in parts], flag)


def check_outputs(page: str | None, tables: list[Any], arguments: Mapping[str, Any]) -> None:
    """Refuses, before any work is done, a page or a standard output that is one of the inputs."""
    if page is not None and (
        os.path.isdir(page) or not os.path.isdir(os.path.dirname(os.path.abspath(page)))
    ):
        raise InputError(f'"{page}" is a folder, or in one that does not exist', "check `html`")
    tables = [*tables, *map(arguments.get, ("test", "labels_from", "qrels"))]
    paths = [str(path) for table in tables for path in paths_of(table) or []]
    local = [path for path in paths if "://" not in path.removeprefix("file://")]
    inputs: list[int | str] = list(filter(is_array_file, texts_in(arguments)))
    for file in find_files(local, any_extension=True) if local else []:
        inputs.append(_STANDARD_INPUT if file.path == "-" else file.path)
    for output in (page, _STANDARD_OUTPUT):
        if output is not None:
            refuse_to_replace(output, inputs)


def arguments_of(flags: Mapping[str, Any], config: Mapping[str, Any]) -> dict[str, Any]:
    """The flags that were given replace the config file's options, which need no conversion."""
    arguments = {**config, **flags}
    for name in flags.keys() & {"label", "features", "categorical", "runs"}:
        arguments[name] = [part for text in flags[name] for part in _split(text)]
    wide = len(list(texts_in(arguments.get("label")))) > 1
    for name in flags.keys() & {"class_scores", "score", "prediction"}:
        if wide or name == "class_scores":
            arguments[name] = _column_lists(flags[name], name)
    for name in flags.keys() & {"classes", "columns"}:
        arguments[name] = _split(flags[name])
    if len(key := _split(flags.get("id", ""))) > 1:
        arguments["id"] = key
    if "threshold" in flags:
        models = arguments.get("score") or arguments.get("class_scores") or []
        models = [models] if isinstance(models, str) else list(models)
        arguments["threshold"] = _thresholds(flags["threshold"], models)
    if "slices" in flags:
        arguments["slices"] = [tuple(_split(text)) for text in flags["slices"]]
    for name in flags.keys() & {"compute", "slice_expr"}:
        arguments[name] = _expressions(flags[name], name)
    if "better" in flags:
        texts = [part.strip() for text in flags["better"] for part in text.split(",")]
        arguments["better"] = _expressions(texts, "better", "lower")
    if where := flags.get("where"):
        joined = " AND ".join(f"({each}\n)" for each in where)  # A line break ends an SQL comment.
        arguments["where"] = where[0] if len(where) == 1 else joined
    if flags.get("curves", "").isdecimal():
        arguments["curves"] = int(flags["curves"])
    return arguments
