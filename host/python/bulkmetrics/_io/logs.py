"""Finds evaluation logs among the data, and the arguments that such logs imply."""

import os
import re
from collections.abc import Collection
from copy import copy
from typing import Any

from bulkmetrics._errors import InputError, quoted
from bulkmetrics._io.paths import find_files, paths_of

# These files sum up the logs beside them.
_SUMMARY = re.compile(r"results_\d{4}-\d\d-\d\dT[\d.-]+\.json|logs\.json|eval-set\.json")


def with_log_arguments(
    data: Any, given: dict[str, Any], declared: Collection[str]
) -> tuple[Any, dict[str, Any]]:
    """Lists the data's files, and adds what the user need not say about logs.

    The role `sample` names a document and what may have scored it twice. `document` is its hash.
    """
    arguments = copy(given)
    if (paths := paths_of(data)) is None or given["qrels"] is not None:
        return data, arguments
    from bulkmetrics._io import harness_logs, inspect_logs

    listed = find_files(paths)
    files = [file for file in listed if not _SUMMARY.fullmatch(os.path.basename(file.title))]
    logs = [file for file in files if harness_logs.is_log(file) or inspect_logs.is_log(file)]
    if not logs and files:
        if all(map(harness_logs.is_renamed_log, files)):
            arguments["sample"] = ["filename", "doc_id", "filter"]
        return listed, arguments
    if others := [file.title for file in files if file not in logs and not file.is_empty]:
        raise InputError(
            f"{quoted(others, 3)} is no log, unlike the rest", "pass a glob of the logs"
        )
    folders = {os.path.dirname(file.title) for file in logs}
    for file in listed if len(listed) > 1 else []:
        if (
            "results_" in os.path.basename(file.title)
            and os.path.dirname(file.title) not in folders
        ):
            raise InputError(f"{file.title} has no samples beside it", "run with --log_samples")
    files = logs
    if files and all(map(harness_logs.is_log, files)):
        files, key = harness_logs.described(files, given["value"]), ["task", "doc_id"]
        arguments["sample"], features = [*key, "filter", "filename"], "doc.*"
    elif files and all(map(inspect_logs.is_log, files)):
        files, key = list(map(inspect_logs.described, files)), ["task", "id"]
        arguments["sample"], features = [*key, "filename"], "metadata.*"
        if any(file.constants["epochs"] != "1" for file in files):
            unit = "cluster" if given["value"] is None else "group"
            if given["cluster"] is None and given["group"] is None:
                arguments[unit] = "problem"
            key += ["epoch"] * (arguments["group"] != "problem")
    else:
        return listed, arguments
    arguments["document"] = "doc_hash"
    if isinstance(given.get("features"), str) and given["features"] == "*":
        arguments["features"] = ["task", features]  # The other columns tell of the answers.
    models, tasks = ({file.constants[name] for file in files} for name in ("model", "task"))
    implied: dict[str, Any] = {"model": "model"} if len(models) > 1 else {}
    if implied or given["model"] is not None or given["training_run"] is not None:
        implied["id"] = key
    if len(tasks) > 1 or ("model" in implied and given["model"] is None):
        implied["slices"] = "task"
    for name in implied.keys() & declared:
        arguments[name] = implied[name] if given[name] is None else given[name]
    return files, arguments
