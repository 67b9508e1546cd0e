"""`bulkmetrics.find_slices`."""

from typing import Any, Unpack

from bulkmetrics import _core
from bulkmetrics._columns.values import column_names
from bulkmetrics._errors import InputError
from bulkmetrics._io.features import add_features, refuse_lists, refuse_stray_words
from bulkmetrics._options import SliceSearchOptions
from bulkmetrics._report import Report
from bulkmetrics._run.call import Call
from bulkmetrics._run.grids import request_of
from bulkmetrics._run.settings import as_integer
from bulkmetrics._signatures import show_options


@show_options()
def find_slices(data: Any = None, **arguments: Unpack[SliceSearchOptions]) -> Report:
    """Search every combination of up to `depth` conditions for where a model does worst.

    The search goes by the first of `metrics` that is a mean over rows, or else by accuracy, MAE,
    the mean or NDCG@10. With several models, it looks for where each falls behind the first.
    Slices are chosen on half of the rows, and then tested and measured on the other half. They are
    the report's slices, and `found_slices` lists them.

    Args:
        data: A table or files, as for `evaluate`.
    """
    call = Call(SliceSearchOptions, arguments, data)
    data = call.data
    size = {name: as_integer(name, call.arguments[name]) for name in ("depth", "top")}
    has_arrays = column_names(call.arguments["features"]) is not None
    if data is None and not has_arrays:
        raise InputError("there is no table of features", "give `features` as {name: array}")
    with request_of(call, data is not None) as request:
        if not has_arrays:
            add_features(data, call.arguments, call.read_options, request.names(), request)
        with call.table(data, request) as table:
            refuse_lists(request)
            refuse_stray_words(request)
            times, durations = (
                [part.name for part in request.roles["feature"].values if part.time == kind]
                for kind in ("date", "duration")
            )
            search = (table.native, size["depth"], size["top"], times, durations)
            report = call.run(_core.Engine.find_slices, *search, **table.origin, **size)
    if where := call.arguments["where"]:
        closed = f"({where}\n)" if "--" in where else f"({where})"  # A line break ends a comment.
        for found in report._amend()["found_slices"]:
            found["where"] = f"{closed} AND {found['where']}"
    return report
