"""From the command line's spellings to the arguments of `evaluate`."""

import csv
import os
from collections.abc import Mapping
from typing import Any

from bulkmetrics._errors import InputError
from bulkmetrics._gates import Gate

_OUTPUT_FLAGS = ("files", "format", "html", "require")


def _split(text: str) -> list[str]:
    """Names between commas. One that holds a comma stands in double quotes."""
    return [name.strip() for name in next(csv.reader([text], skipinitialspace=True), [])] or [text]


def _unique(pairs: list[tuple[str, Any]], flag: str) -> dict[str, Any]:
    named = dict(pairs)
    if len(named) < len(pairs):
        raise InputError("two values are given for the same thing", f"check `{flag}`")
    return named


def _column_lists(texts: list[str], flag: str) -> Any:
    """Models written as [MODEL=]A,B,C."""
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


def _expressions(texts: list[str]) -> dict[str, str]:
    parts = [text.partition("=") for text in texts]
    if not all(name.strip() and sign for name, sign, _ in parts):
        raise InputError("a computed slice has no name", "write `slice_expr` as NAME=SQL")
    return _unique([(name.strip(), sql) for name, _, sql in parts], "slice_expr")


def _check_page(path: str, inputs: list[str]) -> None:
    if os.path.isdir(path) or not os.path.isdir(os.path.dirname(os.path.abspath(path))):
        raise InputError(f'"{path}" is a folder, or in one that does not exist', "check `html`")
    if os.path.realpath(path) in map(os.path.realpath, inputs):
        raise InputError(f'the page would replace the input "{path}"', "check `html`")


def arguments_of(flags: Mapping[str, Any], gates: list[Gate]) -> dict[str, Any]:
    """What the gates refer to is added to what is computed."""
    gated_metrics = [gate.metric for gate in gates]
    arguments = {
        name: value
        for name, value in flags.items()
        if name not in _OUTPUT_FLAGS and value is not None
    }
    arguments["label"] = [name for text in flags["label"] for name in _split(text)]
    wide = len(arguments["label"]) > 1
    for name in ("class_scores", "score", "prediction"):
        if flags[name] and (wide or name == "class_scores"):
            arguments[name] = _column_lists(flags[name], name)
    if flags["classes"]:
        arguments["classes"] = _split(flags["classes"])
    if flags["threshold"]:
        models = arguments.get("score") or arguments.get("class_scores") or []
        arguments["threshold"] = _thresholds(flags["threshold"], list(models))
    slices = [tuple(_split(text)) for text in flags["slices"] or []]
    slices += dict.fromkeys(
        gate.slice_columns
        for gate in gates
        if gate.slice_columns and gate.slice_columns not in slices
    )
    arguments["slices"] = slices or None
    if flags["where"] and len(flags["where"]) > 1:
        arguments["where"] = " AND ".join(f"({condition}\n)" for condition in flags["where"])
    elif flags["where"]:
        arguments["where"] = flags["where"][0]
    arguments["slice_expr"] = _expressions(flags["slice_expr"] or [])
    if flags["metrics"] or gated_metrics:
        arguments["metrics"] = ",".join((flags["metrics"] or ["default"]) + gated_metrics)
    if flags["curves"] is not None and flags["curves"].isdecimal():
        arguments["curves"] = int(flags["curves"])
    if flags["html"] is not None:
        _check_page(flags["html"], [*flags["files"], *filter(None, [flags["labels_from"]])])
    arguments["figures"] = flags["html"] is not None
    return arguments
