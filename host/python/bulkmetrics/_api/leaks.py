"""`bulkmetrics.find_leaks`."""

from functools import partial
from typing import Any, Unpack

from bulkmetrics import _core
from bulkmetrics._columns.request import Request
from bulkmetrics._columns.tensors import is_instance
from bulkmetrics._errors import InputError, counted, quoted
from bulkmetrics._io.features import (
    add_features,
    files_to_read_twice,
    refuse_lists,
    refuse_stray_words,
)
from bulkmetrics._io.ids import SharedIds, shared_ids
from bulkmetrics._io.options import key_names
from bulkmetrics._io.paths import paths_of
from bulkmetrics._options import LeakOptions
from bulkmetrics._report import Report
from bulkmetrics._report.document import columns_of
from bulkmetrics._run.call import Call
from bulkmetrics._signatures import show_options


@show_options()
def find_leaks(*tables: Any, **arguments: Unpack[LeakOptions]) -> Report:
    """Look for ids that tables share, and for features that alone give the label away.

    The report has `shared_ids`, `feature_r2` and `feature_auc`, and `findings` name the leaks.
    `where` applies to the features alone.

    Args:
        *tables: The training table or files, then the validation and test ones.
    """
    id = arguments.pop("id", None)  # Elsewhere this option asks for a join.
    call = Call(LeakOptions, arguments)
    call.settings["resamples"] = 0
    gates = {"require": call.settings.pop("require")} if "require" in call.settings else {}
    if not tables or (call.arguments["label"] is None and id is None):
        raise InputError("there is nothing to check", "pass tables, with `id`, `label` or both")
    if len(tables) > 1 and id is None:
        raise InputError("several tables are compared by a column", "pass `id`")
    if len(tables) == 1 and call.arguments["label"] is None:
        raise InputError("ids are compared between tables", "pass another table, or `label`")
    if len(tables) > 1 and call.arguments["label"] is not None:  # The first table is used twice.
        if paths_of(tables[0]):
            files_to_read_twice(tables[0])
        elif is_instance(tables[0], "pyarrow", "RecordBatchReader"):
            tables = (tables[0].read_all(), *tables[1:])
    shared = shared_ids(tables, key_names(id), call.read_options) if len(tables) > 1 else []

    if call.arguments["label"] is None:
        report = Report(_core.Report(), call.settings | {"columns": {}})
        report._data.update(analysis="leaks", task=None, backend="cpu")
    else:
        request = Request(True, call.arguments, labelled=False)
        used = [*key_names(id), *request.names()]
        add_features(tables[0], call.arguments, call.read_options, used, request)
        with call.table(tables[0], request, partial(_task_of, call)) as table:
            refuse_lists(request)
            refuse_stray_words(request)
            report = call.run(_core.Engine.find_leaks, table.native, **table.origin)
    document = report._amend()
    document["settings"].update(gates, id=id)
    document["results"][:0] = map(_result, shared)
    document["findings"][:0] = _findings(shared)
    report._native = _core.Report.of(document)  # Gates may be about the ids, which it lacked.
    report._check_gates()
    return report


def _task_of(call: Call, request: Request) -> str:
    """Labels without a model need no positive class, even if there are two."""
    task = call.infer_task(request)
    return "multiclass" if task == "binary" else task


def _pair(shared: SharedIds) -> dict[str, str]:
    return dict(zip(("first", "second"), shared.tables, strict=False))


def _result(shared: SharedIds) -> dict[str, Any]:
    return dict.fromkeys(columns_of("evaluation", "results")) | {
        "condensed": False,
        "slice": _pair(shared),
        "metric": "shared_ids",
        "rows": shared.out_of,
        "weight": float(shared.out_of),
        "value": float(shared.ids),
    }


def _findings(shared: list[SharedIds]) -> list[dict[str, Any]]:
    found = []
    for each in shared[1:]:  # The first entry is for all tables together, and the rest for pairs.
        if each.ids:
            message = f"{' and '.join(each.tables)} share {counted(each.ids, 'id')}"
            found.append(("shared_ids", f"{message}, such as {quoted(each.examples)}", _pair(each)))
    if shared and not found:
        found = [("no_shared_ids", "no id is in more than one table", {})]
    return [
        {"code": code, "message": message, "model": None, "slice": pair, "feature": None}
        for code, message, pair in found
    ]
